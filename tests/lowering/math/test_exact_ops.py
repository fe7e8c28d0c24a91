"""The ops of `math`, and the scaling conversions, that have exactly one right result."""

import math
from fractions import Fraction
from functools import cache

import numpy as np
import pytest

from gpuspv.lowering.numerics.elementary import fused_multiply_add
from tests.conformance import scalars
from tests.conformance.scalars import BF16, F16, F32, F64
from tests.conformance.semantics import Rule, require
from tests.conformance.table import Table
from tests.lowering.math import samples
from tests.lowering.math.batch import ONLY_FLOAT64, Batch, on_floats
from tests.lowering.math.bounds import mistakes
from tests.lowering.math.references import involves_subnormal, widened
from tests.support.kernels import BARE_VULKAN, RICH_VULKAN, TARGETS, is_vulkan, target_id


def check_rules(rules, lanes, target):
    table = Table(rules, lanes, flushes_subnormals=is_vulkan(target))
    found = table.mistakes_on(target)
    assert not found, "\n".join(found)


def integer_rules(t):
    def power(base, exponent):
        base, exponent = t.signed(base), t.signed(exponent)
        if exponent >= 0:
            return pow(base, exponent, 1 << t.bits)
        require(base != 0)
        return base ** (exponent % 2) if abs(base) == 1 else 0

    unary = {
        "absi": lambda x: abs(t.signed(x)),
        "ctlz": lambda x: t.bits - x.bit_length(),
        "cttz": lambda x: (x & -x).bit_length() - 1 if x else t.bits,
        "ctpop": int.bit_count,
    }
    rules = [Rule(f"math.{name} {{0}} : {{T}}", (t,), (t,), unary[name]) for name in unary]
    if t.name != "index":
        rules.append(Rule("math.ipowi {0}, {1} : {T}", (t, t), (t,), power))
    return rules


@pytest.mark.parametrize("lanes", [0, 3])
@pytest.mark.parametrize("target", TARGETS, ids=target_id)
def test_integer_ops_on_every_width(target, lanes):
    types = [*scalars.INTEGERS, scalars.INDEX]
    check_rules([rule for t in types for rule in integer_rules(t)], lanes, target)


def as_floats(columns):
    with np.errstate(invalid="ignore"):
        return [column.astype(float).tolist() for column in columns]


def clamp(x, lowest, highest):
    def order(value):
        return value, math.copysign(1, value)

    if any(map(math.isnan, (x, lowest, highest))):
        return math.nan
    return max(min(x, highest, key=order), lowest, key=order)


@cache
def fused(t):
    """Return each a * b + c, rounded once."""

    def compute(a, b, c):
        if not all(map(math.isfinite, (a, b, c))):
            return c if math.isfinite(a) and math.isfinite(b) else a * b + c
        exact = Fraction(a) * Fraction(b) + Fraction(c)
        if exact == 0:
            return a * b + c
        if abs(exact) >= 2 ** (t.max_exponent + 1):
            return math.inf if exact > 0 else -math.inf
        near = float(exact)
        if t.is_wide or near == exact:
            return t.round(near)
        # Of the two f64s around the sum, the odd one is no tie of a narrower type.
        other = math.nextafter(near, math.inf if exact > near else -math.inf)
        return t.round(near if F64.to_bits(near) % 2 else other)

    return np.array(list(map(compute, *as_floats(samples.triples(t)))))


@on_floats()
@pytest.mark.parametrize("lanes", [0, 3])
def test_clampf_and_fma(t, lanes, target):
    operands = samples.triples(t)
    batch = Batch(len(operands[0]), lanes)
    a, b, c = (batch.load(t, column) for column in operands)
    batch.add(f"math.clampf {a} to [{b}, {c}] : {t.type(lanes)}", t, "clampf")
    batch.add(f"math.fma {a}, {b}, {c} : {t.type(lanes)}", t, "fma")
    results = batch.run(target)

    clamped = np.array(list(map(clamp, *as_floats(operands))))
    found = mistakes("clampf", t, target, operands, results["clampf"], clamped, 0)
    wanted = fused(t)
    if is_vulkan(target) and t == BF16:
        with np.errstate(all="ignore"):
            product = widened(operands[0]) * widened(operands[1])
        wanted = np.where(involves_subnormal(t, product), widened(results["fma"]), wanted)
    found += mistakes("fma", t, target, operands, results["fma"], wanted, 0)
    assert not found, "\n".join(found)


@on_floats([(F32, BARE_VULKAN), (F64, ONLY_FLOAT64), (F64, RICH_VULKAN)])
def test_fma_for_a_driver_that_rounds_twice(t, target, monkeypatch):
    monkeypatch.setattr(fused_multiply_add, "multiply_add", lambda a, b, c: a * b + c)
    test_clampf_and_fma(t, 0, target)


def scaling_rule(source, scale, result, mode=""):
    widens = source.bits < result.bits

    def compute(value, factor):
        factor = abs(F32.round(factor))
        if not math.isfinite(factor):
            return math.nan
        require(factor >= F32.smallest_normal)
        power = 2.0 ** (math.frexp(factor)[1] - 1)
        if widens:
            return value * power
        quotient = source.round(value / power)
        require(not source.is_subnormal(quotient) and (quotient != 0 or value == 0))
        return result.round(quotient, mode or "to_nearest_even")

    name = "scaling_extf" if widens else "scaling_truncf"
    syntax = f"arith.{name} {{0}}, {{1}} {mode} : {{S}}, {{T}} to {{R}}"
    return Rule(syntax, (source, scale), (result,), compute)


@pytest.mark.parametrize("lanes", [0, 3])
@pytest.mark.parametrize("target", TARGETS, ids=target_id)
def test_scaling_takes_only_the_exponent_of_any_scale(target, lanes):
    rules = [scaling_rule(F16, BF16, F32), scaling_rule(F32, F16, BF16, "toward_zero")]
    if target != BARE_VULKAN:
        rules += [scaling_rule(BF16, F32, F64), scaling_rule(F64, F64, F16)]
    check_rules(rules, lanes, target)
