"""64-bit integers on a target without Int64, where edge values alone prove too little."""

import random

import numpy as np
import pytest

from tests.conformance.scalars import F32, I64
from tests.conformance.semantics import arith_rule, cast_rules
from tests.lowering.sources import built, kernel
from tests.support.kernels import BARE_VULKAN, run_kernel, target_id
from tests.support.rows import RowKernel

SUBGROUPS = "arithmetic=vulkan1.1+GroupNonUniformArithmetic"
SHUFFLES = "shuffles=vulkan1.1+GroupNonUniformShuffle"
REDUCTIONS = {name: f"{name}i" for name in ("add", "mul", "and", "or", "xor")} | {
    name: name for name in ("minsi", "minui", "maxsi", "maxui")
}


def number(rng):
    """Return a number of any length, whose 16-bit digits are often extreme."""
    digits = (rng.choice([0, 1, 0x7FFF, 0x8000, 0xFFFF, rng.getrandbits(16)]) for _ in range(4))
    pattern = rng.choice([sum(d << 16 * i for i, d in enumerate(digits)), rng.getrandbits(64)])
    return pattern >> rng.choice([0, 16, 32, rng.randrange(64)])


@pytest.mark.parametrize("target", [BARE_VULKAN], ids=target_id)
def test_long_division_and_rounding(target):
    rng = random.Random(0)
    pairs = [(number(rng), number(rng) or 7) for _ in range(4096)]
    pairs += [(I64.wrap(a // b * b - rng.randrange(2)), b) for a, b in pairs]
    pairs = [(a, b) for a, b in pairs if I64.signed(b) != -1]
    rules = [arith_rule(name, I64) for name in ("divui", "remui", "divsi", "remsi")]
    rules += [rule for rule in cast_rules(I64, F32) if "itofp" in rule.syntax]
    rows = RowKernel(len(pairs), 0)
    operands = [rows.load(I64, I64.array(column)) for column in zip(*pairs, strict=True)]
    places = [rows.store(*rule.results, rows.emit(rule.text(operands))) for rule in rules]
    buffers = rows.buffers_after(target)
    for rule, row in zip(rules, places, strict=True):
        [t] = rule.results
        expected = [rule.compute(*pair[: len(rule.operands)])[0] for pair in pairs]
        assert t.values(buffers[t][row, : len(pairs)]) == expected, rule.syntax


@pytest.mark.parametrize(
    ("op", "target"),
    [
        pytest.param(op, target, id=f"{op}-{target_id(target)}")
        for op, targets in {
            "all_reduce": (BARE_VULKAN, SUBGROUPS),
            "subgroup_reduce": (SUBGROUPS, SHUFFLES),
        }.items()
        for target in targets
    ],
)
def test_reductions(op, target):
    # A product over a subgroup takes shuffles, or else Int64.
    kinds = [k for k in REDUCTIONS if (k, op, target) != ("mul", "subgroup_reduce", SUBGROUPS)]
    region = "{}" if op == "all_reduce" else ""
    lines = ["%t = gpu.thread_id x", "%x = memref.load %in[%t] : memref<4xi64>"]
    for row, kind in enumerate(kinds):
        lines += [
            f"%{kind} = gpu.{op} {kind} %x uniform {region} : (i64) -> i64",
            f"affine.store %{kind}, %out[{row}, symbol(%t)] : memref<9x4xi64>",
        ]
    arguments, abi = "%in: memref<4xi64>, %out: memref<9x4xi64>", "workgroup_size = [4, 1, 1]"
    source = kernel(arguments, "\n".join(lines), abi)
    terms = [0x5_FFFF_FFFF, 0x5_7FFF_8001, I64.wrap(-0x2_8000_0001), I64.wrap(-0x2_0000_0003)]
    _, out = run_kernel(source, target, [I64.array(terms), np.zeros((9, 4), np.int64)])
    for kind, row in zip(kinds, out, strict=False):
        total = terms[0]
        for term in terms[1:]:
            [total] = arith_rule(REDUCTIONS[kind], I64).compute(total, term)
        assert I64.values(row) == [total] * 4, kind


SWITCH = """%at = gpu.thread_id x
%loaded = memref.load %data[%at] : memref<3xi64>
%key = arith.addi %loaded, %added : i64
%second = vector.extract %pair[1] : i64 from vector<2xi64>
%chosen = scf.execute_region -> i64 {
  cf.switch %key : i64, [
    default: ^done(%key : i64), 5: ^done(%added : i64), 4294967301: ^done(%second : i64)
  ]
^done(%result: i64):
  scf.yield %result : i64
}
memref.store %chosen, %data[%at] : memref<3xi64>"""


@pytest.mark.parametrize("target", [BARE_VULKAN], ids=target_id)
def test_arguments_and_a_switch(target):
    arguments = "%unaligning: i32, %added: i64, %pair: vector<2xi64>, %data: memref<3xi64>"
    source = kernel(arguments, SWITCH, "workgroup_size = [3, 1, 1]")
    data = np.int64([5 - 2**33, 5 - 2**32, 5])
    *_, data = run_kernel(source, target, [np.int32(1), 2**33, np.int64([1, -(2**40)]), data])
    assert data.tolist() == [2**33, -(2**40), 2**33 + 5]
    assert built(source, target)[0]["capabilities"] == ["Shader"]


@pytest.mark.parametrize("form", ["%d", "%u", "%x", "%X", "%o", "%22d", "%022d", "%25.21d"])
def test_printing(form):
    numbers = [0, -7, 2**31, 10**9, -(10**18), 10**18 + 1, 2**63 - 1, -(2**63), -4_000_000_005]
    body = f"""affine.for %i = 0 to {len(numbers)} {{
      %x = affine.load %data[%i] : memref<?xi64>
      gpu.printf "<{form}|{form}>\\n", %x, %x : i64, i64
    }}"""
    source = kernel("%data: memref<?xi64>", body)
    output = run_kernel(source, "vulkan1.3", [np.int64(numbers)]).output
    texts = [form % (x if form.endswith("d") else I64.wrap(x)) for x in numbers]
    assert output.splitlines() == [f"<{text}|{text}>" for text in texts]
