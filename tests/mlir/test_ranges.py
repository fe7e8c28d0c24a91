"""The ranges of integers: that they hold, and that they are tight enough to be of use."""

from itertools import combinations_with_replacement, product

import pytest

from gpuspv import compiler
from gpuspv.mlir.analysis.intervals import INT32, TRANSFERS, Range, comparison, full_range
from gpuspv.mlir.analysis.ranges import Ranges
from tests.conformance.scalars import integer
from tests.conformance.semantics import UndefinedError, arith_rule
from tests.lowering.sources import kernel

T = integer(3)
EVERY_RANGE = [Range(*ends) for ends in combinations_with_replacement(range(-4, 4), 2)]
PREDICATES = ["eq", "ne", *(sign + order for sign in "su" for order in ("lt", "le", "gt", "ge"))]


def assert_holds(rule, transfer):
    results = {}
    for pair in product(range(-4, 4), repeat=2):
        try:
            results[pair] = rule.results[0].signed(rule.compute(*map(T.wrap, pair))[0])
        except UndefinedError:
            continue
    for a, b in product(EVERY_RANGE, repeat=2):
        low, high = transfer(a, b)
        pairs = product(range(a.low, a.high + 1), range(b.low, b.high + 1))
        assert all(low <= results[pair] <= high for pair in pairs if pair in results), (a, b)


@pytest.mark.parametrize("name", TRANSFERS)
def test_an_op_stays_in_its_range_for_all_ranges_of_three_bits(name):
    rule = arith_rule(name.removeprefix("arith."), T)
    assert_holds(rule, lambda a, b: TRANSFERS[name](a, b, T.bits).wrapped(T.bits))


@pytest.mark.parametrize("predicate", PREDICATES)
def test_a_comparison_is_decided_only_where_it_is_certain(predicate):
    rule = arith_rule(f"cmpi {predicate},", T)
    assert_holds(rule, lambda a, b: comparison(predicate, a, b, T.bits))


def range_of(body, extent_bits=32, abi="workgroup_size = [64, 1, 1]", beside=""):
    """Return the range of `%x`."""
    constants = "\n".join(f"%c{n} = arith.constant {n} : index" for n in (0, 1, 10, 64))
    body = f"{constants}\n{body}\nmemref.store %x, %out[] : memref<index>"
    arguments = "%n: index, %word: i32, %data: memref<?x7xf32>, %out: memref<index>"
    [module] = compiler.read(kernel(arguments, body, abi, beside)).modules
    [store] = [op for op in module.op.nested() if op.name == "memref.store"]
    return Ranges(module, extent_bits).of(store.inputs[0])


WHILE = """%x = scf.while (%i = %c0) : (index) -> index {{
  %more = arith.cmpi {}, %i, %n : index
  scf.condition(%more) %i : index
}} do {{
^bb0(%i: index):
  %next = arith.addi %i, %c1 : index
  scf.yield %next : index
}}"""
FOR = """%x = scf.for %i = %c1 to %c64 step %c10 iter_args(%last = %c10) -> index {{
  %next = arith.{} %i, %last : index
  scf.yield %next : index
}}"""
CASES = {
    "thread": ("%x = gpu.thread_id x", (0, 63)),
    "block": ("%x = gpu.block_id x", (0, 2**25 - 2)),
    "stated": ("%x = gpu.block_id y upper_bound 12", (0, 11)),
    "argument": ("%x = arith.addi %n, %c1 : index", (INT32.low + 1, 2**31)),
    "size": ("%x = memref.dim %data, %c0 : memref<?x7xf32>", (0, INT32.high)),
    "cast": ("%x = arith.index_castui %word : i32 to index", (0, 2**32 - 1)),
    "modulo": (
        "%t = gpu.global_id x\n%x = affine.apply affine_map<(d) -> (d mod 10)>(%t)",
        (0, 9),
    ),
    "settling": (FOR.format("minsi"), (0, 63)),
    "growing": (FOR.format("addi"), full_range(64)),
    "tested": (WHILE.format("slt"), (0, INT32.high)),
    "untested": (WHILE.format("ne"), full_range(64)),
}


@pytest.mark.parametrize("name", CASES)
def test_the_range_of_a_value(name):
    body, expected = CASES[name]
    assert range_of(body) == expected


def test_a_function_takes_the_ranges_of_its_calls():
    beside = """func.func @twice(%a: index) -> index {
      %b = arith.addi %a, %a : index
      return %b : index
    }"""
    body = """%y = func.call @twice(%c1) : (index) -> index
    %z = func.call @twice(%c64) : (index) -> index
    %x = arith.maxsi %y, %z : index"""
    assert range_of(body, beside=beside) == (2, 128)


def test_a_size_is_bounded_only_as_far_as_the_api_bounds_it():
    assert range_of(CASES["size"][0], extent_bits=64) == (0, 2**63 - 1)


def test_a_long_chain_takes_no_recursion():
    steps = [f"%v{i + 1} = arith.addi %v{i}, %v0 : index" for i in range(3000)]
    body = ["%v0 = gpu.thread_id x", *steps, "%x = arith.addi %v3000, %c1 : index"]
    assert range_of("\n".join(body)) == (1, 63 * 3001 + 1)


def test_ops_in_unreachable_blocks_may_depend_on_each_other():
    body = """gpu.return
    ^first:
      %y = arith.addi %x, %x : index
      cf.br ^second
    ^second:
      %x = arith.addi %y, %n : index"""
    assert range_of(body) == full_range(64)
