"""Every `arith` and `index` op, on every type and pair of types, with edge values."""

import random
import re

import numpy as np
import pytest

from tests.conformance import scalars
from tests.conformance.edges import edge_values
from tests.conformance.semantics import (
    Rule,
    arith_rule,
    arith_rules,
    cast_rules,
    index_dialect_rules,
    scaling_rules,
)
from tests.conformance.table import Table
from tests.lowering.sources import built
from tests.support.kernels import (
    BARE_VULKAN,
    OPENCL,
    RICH_VULKAN,
    TARGETS,
    is_vulkan,
    run_kernel,
    target_id,
)


def types_on(target):
    every = (*scalars.INTEGERS, scalars.INDEX, *scalars.FLOATS)
    return [t for t in every if target != BARE_VULKAN or t != scalars.F64]


def constant_rules(t, lanes):
    def constant(value):
        return Rule(t.constant([value], lanes), (), (t,), lambda: value)

    normal = [value for value in edge_values(t) if t == scalars.F16 or not t.is_subnormal(value)]
    return [constant(value) for value in normal[:: 3 if t.bits > 1 else 1]]


def rules_for(t, lanes, target):
    rules = [*arith_rules(t), *constant_rules(t, lanes)]
    if t.name == "index":
        rules += index_dialect_rules(t)
    for result in types_on(target):
        rules += [*cast_rules(t, result), *scaling_rules(t, result)]
    return [rule for rule in rules if not (lanes and rule.syntax.startswith("index."))]


@pytest.mark.parametrize(
    ("t", "lanes", "target"),
    [
        pytest.param(t, lanes, target, id=f"{t.type(lanes)}-{target_id(target)}")
        for target in TARGETS
        for t in types_on(target)
        for lanes in (0, 2)
    ],
)
def test_every_op_on_edge_values(t, lanes, target):
    table = Table(rules_for(t, lanes, target), lanes, flushes_subnormals=is_vulkan(target))
    mistakes = table.mistakes_on(target)
    assert not mistakes, "\n".join(mistakes)


@pytest.mark.parametrize("name", ["i1", "i8", "i32", "i64", "f16", "f32"])
@pytest.mark.parametrize("target", TARGETS, ids=target_id)
def test_every_op_on_constants(name, target):
    rules = rules_for(scalars.named(name), 0, target)
    table = Table(rules, 0, is_vulkan(target), random.Random(name + target_id(target)))
    mistakes = table.mistakes_on(target)
    assert not mistakes, "\n".join(mistakes)


@pytest.mark.system
@pytest.mark.parametrize("name", ["i32", "i64", "f32"])
@pytest.mark.parametrize("target", [BARE_VULKAN, OPENCL], ids=target_id)
def test_every_op_on_constants_that_only_the_driver_sees(name, target):
    t = scalars.named(name)
    rules = [
        *arith_rules(t),
        *(rule for other in types_on(target) for rule in cast_rules(t, other)),
    ]
    table = Table(rules * 4, 0, is_vulkan(target), random.Random(name), hides_constants=True)
    mistakes = table.mistakes_on(target)
    assert not mistakes, "\n".join(mistakes)


@pytest.mark.parametrize("target", TARGETS, ids=target_id)
def test_a_float_compared_with_itself(target):
    compares = [rule for rule in arith_rules(scalars.F32) if "cmpf" in rule.syntax]
    rules = [
        Rule(rule.syntax.replace("{1}", "{0}"), (scalars.F32,), rule.results, twice(rule.function))
        for rule in compares
    ]
    table = Table(rules, 2, is_vulkan(target))
    assert not table.mistakes_on(target)
    if is_vulkan(target):  # A driver may fold any float instruction that would find the NaN.
        assert not re.search("OpF(Ord|Unord)", built(table.source(), target)[1])


def twice(function):
    return lambda x: function(x, x)


def test_vulkan_finds_nan_and_ends_a_remainder_without_float_instructions():
    names = ("remf", "minnumf", "maxnumf")
    table = Table([arith_rule(name, scalars.F32) for name in names], 0, True)
    _, text = built(table.source(), RICH_VULKAN)
    assert not re.search(r"\b[NF](Min|Max)\b", text)
    loop = text[text.index("OpLoopMerge") : text.index("OpConvertUToF")]
    assert not re.search(r"OpF(Ord|Unord|Add|Sub|Mul)", loop)


UNSAFE_TO_REWRITE = """
gpu.module @kernels {
  gpu.func @rewrites(%in: memref<4x!t>, %out: memref<6x!t>) kernel {
    %big = affine.load %in[0] : memref<4x!t>
    %small = affine.load %in[1] : memref<4x!t>
    %near_one = affine.load %in[2] : memref<4x!t>
    %square = affine.load %in[3] : memref<4x!t>
    %one = arith.constant 1.0 : !t
    %huge = arith.constant HUGE : !t

    %sum = arith.addf %big, %small : !t
    %absorbed = arith.subf %sum, %big : !t
    affine.store %absorbed, %out[0] : memref<6x!t>

    %up = arith.addf %small, %huge : !t
    %down = arith.subf %up, %huge : !t
    affine.store %down, %out[1] : memref<6x!t>

    %product = arith.mulf %near_one, %near_one : !t
    %residue = arith.subf %product, %square : !t
    affine.store %residue, %out[2] : memref<6x!t>

    %once = arith.addf %big, %one : !t
    %twice = arith.addf %once, %one : !t
    affine.store %twice, %out[3] : memref<6x!t>

    %lanes = vector.from_elements %big, %small, %small, %small : vector<4x!t>
    %in_order = vector.reduction <add>, %lanes : vector<4x!t> into !t
    affine.store %in_order, %out[4] : memref<6x!t>

    %pair = vector.broadcast %near_one : !t to vector<2x!t>
    %squares = vector.broadcast %square : !t to vector<2x!t>
    %products = arith.mulf %pair, %pair : vector<2x!t>
    %residues = arith.subf %products, %squares : vector<2x!t>
    %second = vector.extract %residues[1] : !t from vector<2x!t>
    affine.store %second, %out[5] : memref<6x!t>
    gpu.return
  }
}
"""


@pytest.mark.parametrize(
    ("t", "target"),
    [
        pytest.param(t, target, id=f"{t.name}-{target_id(target)}")
        for target in TARGETS
        for t in types_on(target)
        if t.is_float
    ],
)
def test_floats_are_neither_reassociated_nor_fused(t, target):
    big, near_one = 2.0**t.precision, 1 + 2.0 ** -(t.precision // 2 + 1)
    inputs = t.array([big, 0.75, near_one, t.round(near_one * near_one)])
    source = f"!t = {t.name}" + UNSAFE_TO_REWRITE.replace("HUGE", t.literal(big))
    _, out = run_kernel(source, target, [inputs, np.full(6, 77, t.dtype)], block=(1, 1, 1))
    assert t.values(out) == [0, 0, 0, big, big, 0]
