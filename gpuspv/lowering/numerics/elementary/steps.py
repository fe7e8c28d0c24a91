"""The small steps that the expansions share."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence

from gpuspv.lowering.numerics import floats
from gpuspv.lowering.numerics.elementary.formats import format_of
from gpuspv.spirv.values import Operand, Type, Value

Table = Mapping[int, Sequence[float]]
"""Numbers for each width of float."""


def multiply_add(a: Value, b: Operand, c: Operand) -> Value:
    """Return a * b + c in one instruction, which may round once or twice."""
    return a.type.builder.exact(a.extended("Fma", "fma", b, c))


def polynomial(x: Value, table: Table) -> Value:
    *lower, highest = table[x.type.bits]
    total = x.type.constant(highest)
    for coefficient in reversed(lower):
        total = multiply_add(total, x, coefficient)
    return total


def unless_rare(
    is_rare: Value, usual: Sequence[Value], general: Callable[[], list[Value]]
) -> list[Value]:
    """Compute results again, by a longer way, for the operands that the short one gets wrong."""
    spirv = is_rare.type.builder
    variables = [spirv.variable(value.type) for value in usual]

    def keep(values: Sequence[Value]) -> None:
        for variable, value in zip(variables, values, strict=True):
            spirv.store(variable, value)

    keep(usual)  # So that the branch has one arm, which is the cheapest to skip.
    spirv.if_else(is_rare, lambda: keep(general()))
    return [spirv.load(variable) for variable in variables]


def is_beyond(x: Value, limit: float) -> Value:
    """Tell whether |x| exceeds a limit, or is NaN."""
    return ~(floats.absolute(x) <= limit)


def clamp(x: Value, lowest: Operand, highest: Operand) -> Value:
    """Limit a number. What becomes of NaN is left open."""
    return x.extended("FClamp", "fclamp", lowest, highest)


def nearest_whole(x: Value, factor: float = 1) -> Value:
    """Round x * factor. Near a tie, either neighbour may come out."""
    return floats.floor(multiply_add(x, factor, 0.5))


def to_integer(x: Value) -> Value:
    return x.convert("ConvertFToS", x.type.builder.u32)


def to_float(number: Value, type_: Type) -> Value:
    return number.convert("ConvertSToF", type_)


def keep_nan(x: Value, result: Value) -> Value:
    return floats.is_nan(x).select(x, result)


def odd_function(x: Value, size: Value) -> Value:
    """Finish a function that is odd, and whose slope at zero is one, from its value at |x|."""
    is_tiny = floats.absolute(x) < 2.0 ** -format_of(x).precision
    return (is_tiny | floats.is_nan(x)).select(x, floats.copy_sign(size, x))
