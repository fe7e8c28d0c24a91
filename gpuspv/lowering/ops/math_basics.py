"""The float ops of `math` that take an instruction or a few."""

from __future__ import annotations

import math
from collections.abc import Callable

from gpuspv.lowering.core.context import Context
from gpuspv.lowering.core.kinds import Kind
from gpuspv.lowering.core.rules import elementwise
from gpuspv.lowering.numerics import floats
from gpuspv.lowering.numerics.combining import apply
from gpuspv.lowering.quirks import (
    expanded_exponentials,
    rounding_by_floor,
    selected_nans,
    widened_half_functions,
)
from gpuspv.spirv.values import Value

_MAY_APPROXIMATE = frozenset({"afn", "nnan", "ninf"})
_SMALLEST_NORMAL_WORDS = {
    "f16": floats.F16_SMALLEST_NORMAL,
    "bf16": 1 << 23,
    "f32": 1 << 23,
    "f64": 1 << 20,
}


def may_approximate(context: Context, kind: Kind) -> bool:
    return kind.bits < 64 and context.fast_math >= _MAY_APPROXIMATE


def _on_opencl(context: Context, kind: Kind, function: str) -> str:
    return f"native_{function}" if may_approximate(context, kind) else function


@elementwise("math.fma")
def fused_multiply_add(context: Context, kind: Kind, a: Value, b: Value, c: Value) -> Value:
    spirv, flags = context.spirv, context.fast_math
    a, b, c = map(floats.widen, (a, b, c))
    # Like upstream's, the products of `vector` ops are fused only where that costs nothing.
    is_loose = spirv.is_opencl or context.op.name != "math.fma" or "contract" in flags
    if "afn" in flags or (is_loose and kind.bits > 16):
        result = a.extended("Fma", "fma", b, c)
        return floats.round_to(kind, result if "reassoc" in flags else spirv.exact(result))
    from gpuspv.lowering.numerics.elementary.fused_multiply_add import fma, fma_bf16, fma_f16

    return floats.round_to(kind, {"f16": fma_f16, "bf16": fma_bf16}.get(kind.name, fma)(a, b, c))


def _register_exponential(name: str) -> None:
    @elementwise(f"math.{name}")
    @selected_nans.keeping_nan
    def exponential(context: Context, kind: Kind, x: Value) -> Value:
        x, is_opencl = floats.widen(x), context.spirv.is_opencl
        if expanded_exponentials.covers(name, x) or (kind.bits == 64 and not is_opencl):
            from gpuspv.lowering.numerics.elementary.exponential import exp, exp2

            return exp(x) if name == "exp" else exp2(x)
        result = x.extended(name.title(), _on_opencl(context, kind, name))
        return floats.round_to(kind, _keeping_nan(context, x, result))


def _keeping_nan(context: Context, x: Value, result: Value) -> Value:
    """Vulkan leaves open what its functions make of NaN."""
    if context.spirv.is_opencl or "nnan" in context.fast_math:
        return result
    return floats.is_nan(x).select(x, result)


_register_exponential("exp")
_register_exponential("exp2")


def _nan_below_zero(context: Context, x: Value, root: Value) -> Value:
    """Vulkan leaves the root of a negative number undefined, and that of NaN open."""
    if context.spirv.is_opencl or "nnan" in context.fast_math:
        return root
    return (x >= 0).select(root, math.nan)


@elementwise("math.sqrt")
def square_root(context: Context, kind: Kind, x: Value) -> Value:
    x = floats.widen(x)
    root = x.extended("Sqrt", _on_opencl(context, kind, "sqrt"))
    return floats.round_to(kind, _nan_below_zero(context, x, root))


@elementwise("math.rsqrt")
def reciprocal_square_root(context: Context, kind: Kind, x: Value) -> Value:
    x = floats.widen(x)
    if context.spirv.is_opencl:
        return floats.round_to(kind, x.extended(None, _on_opencl(context, kind, "rsqrt")))
    root = 1 / floats.square_root(x) if kind.bits == 64 else x.extended("InverseSqrt", None)
    if "ninf" not in context.fast_math:
        root = x.eq(0).select(floats.copy_sign(x.type.constant(math.inf), x), root)
    return floats.round_to(kind, _nan_below_zero(context, x, root))


def _narrow(kind: Kind, value: Value) -> Value:
    """Undo `floats.widen` for a result that needs no rounding."""
    if value.type.element is kind.type:
        return value
    return floats.convert_half(value, kind.type)


def _register_exact(name: str, glsl: str, opencl: str) -> None:
    def exact(context: Context, kind: Kind, x: Value) -> Value:
        if widened_half_functions.QUIRK.applies(context.spirv):
            x = floats.widen(x)
        return _narrow(kind, x.extended(glsl, opencl))

    elementwise(f"math.{name}")(exact if name == "absf" else selected_nans.keeping_nan(exact))


_register_exact("absf", "FAbs", "fabs")
_register_exact("ceil", "Ceil", "ceil")
_register_exact("floor", "Floor", "floor")


def _register_rounding(
    name: str, glsl: str | None, opencl: str, goes_up: Callable[[Value, Value], Value] | None
) -> None:
    """`goes_up` takes the whole part of the operand's size, and its fraction."""

    @elementwise(f"math.{name}")
    @selected_nans.keeping_nan
    def rounding(context: Context, kind: Kind, x: Value) -> Value:
        x = floats.widen(x)
        is_faulty = kind.bits == 64 and rounding_by_floor.QUIRK.applies(context.spirv)
        if context.spirv.is_opencl or (glsl and not is_faulty):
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
