"""The ops of `math` that OpenCL has as instructions, and that Vulkan needs expanded.

Vulkan has instructions for some, but only for f32, and it lets them be far off or undefined for
ordinary operands. They stand in when an op's fast-math flags allow that, as do OpenCL's `native_`
functions.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import reduce
from operator import mul

from gpuspv.lowering.core.context import Context
from gpuspv.lowering.core.kinds import Kind
from gpuspv.lowering.core.rules import elementwise
from gpuspv.lowering.numerics import floats
from gpuspv.lowering.numerics.elementary import (
    error_function,
    exponential,
    logarithm,
    power,
    trigonometric,
)
from gpuspv.lowering.numerics.elementary.steps import clamp
from gpuspv.lowering.ops.math_basics import may_approximate
from gpuspv.lowering.ops.math_integers import at_least_a_word
from gpuspv.lowering.quirks import expanded_exponentials, scalar_trigonometry, selected_nans
from gpuspv.spirv.values import Value

Function = Callable[..., Value]

_MULTIPLIED_OUT = (1, 2, 3, 4)
"""The constant exponents for which a product is quicker than a power, and nearly as precise."""

# Each op has its name in OpenCL too.
_EXPANSIONS: dict[str, Function] = {
    "acos": trigonometric.acos,
    "acosh": logarithm.acosh,
    "asin": trigonometric.asin,
    "asinh": logarithm.asinh,
    "atan": trigonometric.atan,
    "atan2": trigonometric.atan2,
    "atanh": logarithm.atanh,
    "cbrt": power.cbrt,
    "cos": trigonometric.cos,
    "cosh": exponential.cosh,
    "erf": error_function.erf,
    "erfc": error_function.erfc,
    "expm1": exponential.expm1,
    "log": logarithm.log,
    "log10": logarithm.log10,
    "log1p": logarithm.log1p,
    "log2": logarithm.log2,
    "sin": trigonometric.sin,
    "sinh": exponential.sinh,
    "tan": trigonometric.tan,
    "tanh": exponential.tanh,
}

_APPROXIMATIONS: dict[str, Function] = {
    "cos": lambda x: x.extended("Cos", "native_cos"),
    "log": lambda x: x.extended("Log", "native_log"),
    "log10": lambda x: x.extended("Log2", "native_log2") * math.log10(2),
    "log2": lambda x: x.extended("Log2", "native_log2"),
    "sin": lambda x: x.extended("Sin", "native_sin"),
    "tan": lambda x: x.extended("Tan", "native_tan"),
    "atan": lambda x: x.extended("Atan", "atan"),
    # A driver may divide one exponential by another, and both overflow.
    "tanh": lambda x: clamp(x, -10, 10).extended("Tanh", "tanh"),
}


def _call_opencl(name: str, x: Value, *others: Value) -> Value:
    if expanded_exponentials.covers(name, x):
        return _EXPANSIONS[name](x)
    if scalar_trigonometry.covers(name, x):
        return x.type.builder.join([lane.extended(None, name) for lane in x.split()])
    return x.extended(None, name, *others)


def _evaluate(name: str, context: Context, kind: Kind, *operands: Value) -> Value:
    first, *others = map(floats.widen, operands)
    if name in _APPROXIMATIONS and may_approximate(context, kind):
        result = _APPROXIMATIONS[name](first)
    elif context.spirv.is_opencl:
        result = _call_opencl(name, first, *others)
    else:
        result = _EXPANSIONS[name](first, *others)
    return floats.round_to(kind, result)


def _register(name: str) -> None:
    @elementwise(f"math.{name}")
    @selected_nans.keeping_nan
    def function(context: Context, kind: Kind, *operands: Value) -> Value:
        return _evaluate(name, context, kind, *operands)


for _name in _EXPANSIONS:
    _register(_name)


@elementwise("math.sincos")
def sine_and_cosine(context: Context, kind: Kind, x: Value) -> tuple[Value, Value]:
    if context.spirv.is_opencl or may_approximate(context, kind):
        return _evaluate("sin", context, kind, x), _evaluate("cos", context, kind, x)
    sine, cosine = trigonometric.sincos(floats.widen(x))
    return floats.round_to(kind, sine), floats.round_to(kind, cosine)


def _multiplied_out(base: Value, exponent: Value) -> Value | None:
    count = exponent.uniform_number()
    if count is None or count not in _MULTIPLIED_OUT:
        return None
    return reduce(mul, [base] * int(count))


@elementwise("math.powf")
def real_power(context: Context, kind: Kind, base: Value, exponent: Value) -> Value:
    base = floats.widen(base)
    if product := _multiplied_out(base, exponent):
        return floats.round_to(kind, product)
    exponent = floats.widen(exponent)
    if may_approximate(context, kind):
        return floats.round_to(kind, power.approximate_powf(base, exponent))
    if context.spirv.is_opencl:
        return floats.round_to(kind, base.extended(None, "pow", exponent))
    return floats.round_to(kind, power.powf(base, exponent))


@elementwise("math.fpowi")
def whole_power(context: Context, kind: Kind, base: Value, exponent: Value) -> Value:
    base, exponent_kind = floats.widen(base), context.kind(context.op.inputs[1].type)
    # With fewer bits, the patterns of those exponents may be negative numbers.
    if exponent_kind.bits > 3 and (product := _multiplied_out(base, exponent)):
        return floats.round_to(kind, product)
    count = at_least_a_word(exponent_kind, exponent, is_signed=True)
    if context.spirv.is_opencl and count.type.bits == 32:
        return floats.round_to(kind, base.extended(None, "pown", count))
    return floats.round_to(kind, power.fpowi(base, count))
