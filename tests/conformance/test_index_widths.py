"""`index` has 64 bits on every target, and takes 32 where that gives the same."""

import re
from contextlib import suppress
from itertools import product

import numpy as np
import pytest

from tests.conformance.scalars import I32, INDEX
from tests.conformance.semantics import UndefinedError, arith_rules
from tests.lowering.sources import built, kernel
from tests.support.kernels import BARE_VULKAN, OPENCL, TARGETS, run_kernel, target_id
from tests.support.rows import RowKernel
from tests.support.tools import ROOT

on_targets = pytest.mark.parametrize("target", TARGETS, ids=target_id)

WORDS = [I32.wrap(word) for word in (0, 1, 3, 31, 40, -1, -2, -7, 2**31, 2**31 - 1, 2**31 + 1)]
# Ways to make an index from a word, whose ranges end where the width may change.
SHAPES = {
    "signed": ("index_cast", "addi", 0, I32.signed),
    "unsigned": ("index_castui", "addi", 0, int),
    "natural": ("index_cast", "andi", 2**31 - 1, lambda word: word & 2**31 - 1),
    "small": ("index_cast", "andi", 31, lambda word: word & 31),
    "quarter": ("index_cast", "shrsi", 2, lambda word: I32.signed(word) >> 2),
    "below": ("index_cast", "addi", -1, lambda word: I32.signed(word) - 1),
    "above": ("index_castui", "addi", 1, lambda word: word + 1),
}


def shaped(rows, shape, words):
    cast, name, number, _ = SHAPES[shape]
    index = rows.emit(f"arith.{cast} {rows.load(I32, I32.array(words))} : i32 to index")
    return rows.emit(
        f"arith.{name} {index}, {rows.emit(INDEX.constant([INDEX.wrap(number)]))} : index"
    )


@pytest.mark.parametrize(
    "target",
    [BARE_VULKAN, *(pytest.param(each, marks=pytest.mark.system) for each in TARGETS[1:])],
    ids=target_id,
)
@pytest.mark.parametrize("first", SHAPES)
def test_every_op_on_operands_of_known_range(first, target):
    rules = [rule for rule in arith_rules(INDEX) if rule.operands == (INDEX, INDEX)]
    rows, checks = RowKernel(len(WORDS) ** 2, 0), []
    for second, rule in product(SHAPES, rules):
        cases = {}
        for words in product(WORDS, WORDS):
            operands = (SHAPES[s][-1](word) for s, word in zip((first, second), words, strict=True))
            with suppress(UndefinedError):
                cases[words] = rule.compute(*map(INDEX.wrap, operands))[0]
        columns = zip((first, second), zip(*cases, strict=True), strict=True)
        op = rows.emit(rule.text([shaped(rows, *column) for column in columns]), len(rule.results))
        checks.append((second, rule, rows.store(rule.results[0], f"{op}#0"), cases))
    buffers = rows.buffers_after(target)
    for second, rule, row, cases in checks:
        actual = rule.results[0].values(buffers[rule.results[0]][row])
        assert dict(zip(cases, actual, strict=False)) == cases, (second, rule.syntax)


def results_of(body, target, *arguments, beside=""):
    """Run a body that makes the index `%result` from the index arguments `%a`, `%b` and `%c`."""
    declared = "".join(f"%{name}: index, " for name, _ in zip("abc", arguments, strict=False))
    body = f"""%c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    {body}
    memref.store %result, %out[] : memref<index>"""
    source = kernel(f"{declared}%out: memref<index>", body, beside=beside)
    return run_kernel(source, target, [*arguments, np.zeros((), np.int64)])[-1]


LOOP = """%result = scf.for %i = {} to %b step {} iter_args(%sum = %c0) -> index {{
  %next = arith.addi %sum, %i : index
  scf.yield %next : index
}}"""


@on_targets
@pytest.mark.parametrize(
    ("start", "stop", "step"),
    [(0, 2_000_000_000, 1_500_000_000), (-(2**31), 2**31 - 1, 2**30), (5, -3, 1)],
)
def test_a_loop_may_step_past_a_word(start, stop, step, target):
    expected = sum(range(start, stop, step))
    assert results_of(LOOP.format("%a", "%c"), target, start, stop, step) == expected
    constants = f"%from = arith.constant {start} : index\n%by = arith.constant {step} : index\n"
    assert results_of(constants + LOOP.format("%from", "%by"), target, 0, stop) == expected


SQUARE = """func.func @square(%x: index) -> index {
  %y = arith.muli %x, %x : index
  return %y : index
}"""
FLOWS = {
    "resize": (
        "%result = affine.apply affine_map<(d) -> ((d * 60000) floordiv 70000)>(%a)",
        59_999,
        51_427,
    ),
    "sentinel": (
        "%end = arith.constant 0x7FFFFFFFFFFFFFFF : index\n%result = arith.minsi %end, %a : index",
        -9,
        -9,
    ),
    "calls": (
        """%low = func.call @square(%a) : (index) -> index
        %word = arith.index_cast %low : index to i32
        %again = arith.index_castui %word : i32 to index
        %result = func.call @square(%again) : (index) -> index""",
        70_000,
        (70_000**2 % 2**32) ** 2,
    ),
    "while": (
        """%limit = arith.constant 2147483647 : index
        %result = scf.while (%x = %c1) : (index) -> index {
          %more = arith.cmpi slt, %x, %limit : index
          scf.condition(%more) %x : index
        } do {
        ^bb0(%x: index):
          %seven = arith.constant 7 : index
          %next = arith.muli %x, %seven : index
          scf.yield %next : index
        }""",
        0,
        7**12,
    ),
    "branches": (
        """cf.br ^loop(%a, %c0 : index, index)
        ^loop(%x: index, %steps: index):
          %twice = arith.addi %x, %x : index
          %counted = arith.addi %steps, %c1 : index
          %more = arith.cmpi sgt, %twice, %c0 : index
          cf.cond_br %more, ^loop(%twice, %counted : index, index), ^done(%counted : index)
        ^done(%result: index):""",
        1,
        63,
    ),
    "switch": (
        """%key = arith.muli %a, %a : index
        %result = scf.index_switch %key -> index
        case 0 { scf.yield %c0 : index }
        case 4294967296 { scf.yield %c1 : index }
        default { scf.yield %a : index }""",
        2**16,
        1,
    ),
    "vector": (
        """%row = vector.broadcast %a : index to vector<3xindex>
        %result = vector.reduction <mul>, %row : vector<3xindex> into index""",
        -70_000,
        -(70_000**3),
    ),
    "mask": (
        """%count = arith.muli %a, %a : index
        %mask = vector.create_mask %count : vector<4xi1>
        %last = vector.extract %mask[3] : i1 from vector<4xi1>
        %result = arith.index_castui %last : i1 to index""",
        2**16,
        1,
    ),
    "padding": (
        """%cells = memref.alloca() : memref<2xindex>
        memref.store %c1, %cells[%c0] : memref<2xindex>
        %far = arith.muli %a, %a : index
        %read = vector.transfer_read %cells[%far], %far : memref<2xindex>, vector<1xindex>
        %result = vector.extract %read[0] : index from vector<1xindex>""",
        2**16,
        2**32,
    ),
}


@on_targets
@pytest.mark.parametrize("name", FLOWS)
def test_an_index_keeps_64_bits_on_its_way(name, target):
    body, argument, expected = FLOWS[name]
    assert results_of(body, target, argument, beside=SQUARE) == expected


@on_targets
def test_indices_in_buffers_and_vector_arguments(target):
    body = """%c0 = arith.constant 0 : index
    %x = vector.load %data[%c0] : memref<2xindex>, vector<2xindex>
    %sum = arith.addi %x, %pair : vector<2xindex>
    vector.store %sum, %data[%c0] : memref<2xindex>, vector<2xindex>"""
    source = kernel("%pair: vector<2xindex>, %data: memref<2xindex>", body)
    _, data = run_kernel(source, target, [np.int64([-1, 1]), np.int64([2**32 + 5, 2**40])])
    assert data.tolist() == [2**32 + 4, 2**40 + 1]


@pytest.mark.parametrize("predicate", ["slt", "ult", "eq"])
@pytest.mark.parametrize("target", [OPENCL], ids=target_id)
def test_an_id_is_compared_with_an_argument_of_any_size(predicate, target):
    body = f"""%id = gpu.global_id x
    %holds = arith.cmpi {predicate}, %id, %a : index
    %result = arith.index_castui %holds : i1 to index"""
    for bound in 0, 2**32, -(2**32):
        expected = {"slt": bound > 0, "ult": bound != 0, "eq": bound == 0}[predicate]
        assert results_of(body, target, bound) == expected


def test_printing_an_index():
    body = """%square = arith.muli %a, %a : index
    %negative = arith.subi %a, %square : index
    gpu.printf "%x %d\\n", %a, %negative : index, index"""
    output = run_kernel(kernel("%a: index", body), "vulkan1.3", [-70_000]).output
    assert output == "fffffffffffeee90 -4900070000\n"


GRID_STRIDE = """%block = gpu.block_id x
%size = gpu.block_dim x
%thread = gpu.thread_id x
%blocks = gpu.grid_dim x
%first = arith.muli %block, %size : index
%id = arith.addi %first, %thread : index
%threads = arith.muli %blocks, %size : index
scf.for %i = %id to %count step %threads {
  %row = arith.divui %i, %width : index
  %column = arith.remsi %i, %width : index
  %x = memref.load %data[%row, %column] : memref<?x?xf32>
  memref.store %x, %data[%column, %row] : memref<?x?xf32>
}"""
ORDINARY = {path.stem: path.read_text() for path in ROOT.glob("benchmarks/kernels/*.mlir")} | {
    "grid_stride": kernel("%data: memref<?x?xf32>, %count: index, %width: index", GRID_STRIDE, "")
}


@pytest.mark.parametrize("name", sorted(ORDINARY))
def test_ordinary_kernels_have_no_64_bit_arithmetic_on_vulkan(name):
    record, _ = built(ORDINARY[name], f"{BARE_VULKAN}+Int64")
    assert "Int64" not in record["capabilities"]


def test_opencl_compares_an_id_with_a_size_in_32_bits():
    _, text = built(ORDINARY["saxpy"], OPENCL)
    [operands] = re.findall(r"OpULessThan \S+ (\S+) (\S+)", text)
    [word] = re.findall(r"(\S+) = OpTypeInt 32", text)
    assert all(f"{operand} = OpUConvert {word} " in text for operand in operands)


@pytest.mark.parametrize("name", ["divui", "remsi", "floordivsi", "ceildivui"])
@pytest.mark.parametrize("target", [OPENCL], ids=target_id)
def test_an_id_is_divided_by_an_argument_of_any_size_in_32_bits(name, target):
    body = f"""%id = gpu.global_id x
    %result = arith.{name} %id, %a : index
    memref.store %result, %out[%id] : memref<8xindex>"""
    source = kernel("%a: index, %out: memref<8xindex>", body, "workgroup_size = [8, 1, 1]")
    rule = next(rule for rule in arith_rules(INDEX) if rule.syntax.startswith(f"arith.{name} "))
    for divisor in 3, -3, 2**31, 2**32 + 3, -(2**32) - 3:
        _, out = run_kernel(source, target, [divisor, np.zeros(8, np.int64)])
        assert INDEX.values(out) == [rule.compute(i, INDEX.wrap(divisor))[0] for i in range(8)]
    assert not re.search(r"Op[SU](Div|Mod) %ulong", built(source, target)[1])
