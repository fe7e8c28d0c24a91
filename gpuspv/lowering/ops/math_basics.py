"""The float ops of `math` that take an instruction or a few."""

from __future__ import annotations

import math
from collections.abc import Callable

from gpuspv.lowering.core.context import Context
from gpuspv.lowering.core.kinds import Kind
from gpuspv.lowering.core.rules import elementwise
from gpuspv.lowering.numerics import floats
from gpuspv.lowering.numerics.combining import apply
from gpuspv.spirv.builder import subroutine
from gpuspv.spirv.values import Value

_SMALLEST_NORMAL_WORDS = {
    "f16": floats.F16_SMALLEST_NORMAL,
    "bf16": 1 << 23,
    "f32": 1 << 23,
    "f64": 1 << 20,
}


@elementwise("math.fma")
def fused_multiply_add(context: Context, kind: Kind, a: Value, b: Value, c: Value) -> Value:
    if kind.bits == 16:
        a, b, c = map(floats.widen, (a, b, c))
        if "afn" not in context.fast_math:
            compute = _multiply_add_to_odd if kind.name == "f16" else _multiply_add_bf16
            return floats.round_to(kind, compute(a, b, c))
    result = a.extended("Fma", "fma", b, c)
    if not context.spirv.is_opencl and "reassoc" not in context.fast_math:
        context.spirv.decorate(result.id, "NoContraction")
    return floats.round_to(kind, result)


@subroutine
def _multiply_add_to_odd(a: Value, b: Value, c: Value) -> Value:
    """Compute so that rounding the f32 result is as good as rounding once. a * b must be exact."""
    total, error = floats.exact_sum(a * b, c)
    bits = floats.sign_word(total)
    toward_zero = bits - ((bits ^ floats.sign_word(error)) >> 31)
    is_inexact = floats.is_finite(total) & error.ne(0)
    return is_inexact.select(toward_zero | 1, bits).bitcast(a.type)


@subroutine
def _multiply_add_bf16(a: Value, b: Value, c: Value) -> Value:
    """Do the same for factors whose product may leave the range of f32."""
    # Halving keeps the product finite wherever the sum is.
    is_large = (floats.absolute(a) >= 1) & (floats.absolute(c) >= 1)
    shrink = is_large.select(0.5, 1, a.type)
    total = _multiply_add_to_odd(a * shrink, b, c * shrink) * is_large.select(2, 1, a.type)
    # An overflow does not cancel an infinite addend, and an underflow keeps its sign.
    is_addend = floats.is_finite(a) & floats.is_finite(b) & ~floats.is_finite(c)
    is_product = a.ne(0) & b.ne(0) & c.eq(0) & ~floats.is_nan(c)
    return is_addend.select(c, is_product.select(a * b, total))


def _register_exponential(name: str) -> None:
    @elementwise(f"math.{name}")
    def exponential(context: Context, kind: Kind, x: Value) -> Value:
        if kind.bits < 64 or context.spirv.is_opencl:
            return floats.round_to(kind, floats.widen(x).extended(name.title(), name))
        from gpuspv.lowering.numerics.elementary.exponential import exp, exp2

        return exp(x) if name == "exp" else exp2(x)


_register_exponential("exp")
_register_exponential("exp2")


def _nan_below_zero(context: Context, x: Value, root: Value) -> Value:
    """Vulkan leaves the root of a negative number undefined."""
    if context.spirv.is_opencl or "nnan" in context.fast_math:
        return root
    return (x < 0).select(math.nan, root)


@elementwise("math.sqrt")
def square_root(context: Context, kind: Kind, x: Value) -> Value:
    x = floats.widen(x)
    return floats.round_to(kind, _nan_below_zero(context, x, floats.square_root(x)))


@elementwise("math.rsqrt")
def reciprocal_square_root(context: Context, kind: Kind, x: Value) -> Value:
    x = floats.widen(x)
    if context.spirv.is_opencl:
        return floats.round_to(kind, x.extended(None, "rsqrt"))
    root = 1 / floats.square_root(x) if kind.bits == 64 else x.extended("InverseSqrt", None)
    if "ninf" not in context.fast_math:
        root = x.eq(0).select(floats.copy_sign(x.type.constant(math.inf), x), root)
    return floats.round_to(kind, _nan_below_zero(context, x, root))


def _narrow(kind: Kind, value: Value) -> Value:
    """Undo `floats.widen` for a result that needs no rounding."""
    if value.type.element is kind.type:
        return value
    return floats.convert_lanes(value, kind.type)


def _register_exact(name: str, glsl: str, opencl: str) -> None:
    @elementwise(f"math.{name}")
    def exact(context: Context, kind: Kind, x: Value) -> Value:
        if context.spirv.is_opencl:  # PoCL cannot link functions of f16.
            x = floats.widen(x)
        return _narrow(kind, x.extended(glsl, opencl))


_register_exact("absf", "FAbs", "fabs")
_register_exact("ceil", "Ceil", "ceil")
_register_exact("floor", "Floor", "floor")


def _register_rounding(
    name: str, glsl: str | None, opencl: str, goes_up: Callable[[Value, Value], Value] | None
) -> None:
    """`goes_up` takes the whole part of the operand's size, and its fraction."""

    @elementwise(f"math.{name}")
    def rounding(context: Context, kind: Kind, x: Value) -> Value:
        x = floats.widen(x)
        if context.spirv.is_opencl or (glsl and kind.bits < 64):
            return _narrow(kind, x.extended(glsl, opencl))
        size = floats.absolute(x)
        whole = floats.floor(size)
        if goes_up is not None:
            whole = goes_up(whole, size - whole).select(whole + 1, whole)
        return _narrow(kind, floats.copy_sign(whole, x))


def _goes_up_to_even(whole: Value, fraction: Value) -> Value:
    return (fraction > 0.5) | (fraction.eq(0.5) & ~floats.is_whole(whole * 0.5))


_register_rounding("trunc", "Trunc", "trunc", None)
_register_rounding("roundeven", "RoundEven", "rint", _goes_up_to_even)
# Vulkan's Round may break a tie either way.
_register_rounding("round", None, "round", lambda whole, fraction: fraction >= 0.5)


@elementwise("math.copysign")
def copy_sign(context: Context, kind: Kind, size: Value, sign: Value) -> Value:
    return _narrow(kind, floats.copy_sign(floats.widen(size), sign))


@elementwise("math.clampf")
def clamp(context: Context, kind: Kind, x: Value, lowest: Value, highest: Value) -> Value:
    capped = apply(context, "arith.minimumf", kind, x, highest)
    return apply(context, "arith.maximumf", kind, capped, lowest)


@elementwise("math.isnan")
def is_nan(context: Context, kind: Kind, x: Value) -> Value:
    return floats.is_nan(x)


@elementwise("math.isfinite")
def is_finite(context: Context, kind: Kind, x: Value) -> Value:
    return floats.is_finite(floats.widen(x))


@elementwise("math.isinf")
def is_infinite(context: Context, kind: Kind, x: Value) -> Value:
    return ~(floats.is_finite(floats.widen(x)) | floats.is_nan(x))


@elementwise("math.isnormal")
def is_normal(context: Context, kind: Kind, x: Value) -> Value:
    x = floats.widen(x)
    size = floats.sign_word(x) & floats.MAGNITUDE
    return floats.is_finite(x) & (size >= _SMALLEST_NORMAL_WORDS[kind.name])
