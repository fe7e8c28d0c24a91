"""Conversions between scalar types."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from functools import partial
from typing import Any

from xdsl.dialects.builtin import MemRefType, VectorType
from xdsl.ir import Attribute

from gpuspv.lowering.core.context import Context
from gpuspv.lowering.core.kinds import Kind
from gpuspv.lowering.core.rules import rule
from gpuspv.lowering.core.vectors import Vector, chunkwise
from gpuspv.lowering.numerics import floats
from gpuspv.lowering.numerics.integers import magnitude, signed_maximum
from gpuspv.lowering.numerics.packing import decode, encode
from gpuspv.lowering.quirks import unsigned_halves
from gpuspv.mlir.ir.op import Op
from gpuspv.mlir.ir.types import I32, I64, INDEX, is_scalar, layout_of, scalar_name, shape_of
from gpuspv.spirv.requirements import UnsupportedError
from gpuspv.spirv.subroutines import lanewise
from gpuspv.spirv.values import Value

_F32_BIAS = 127


def _integer_cast(is_signed: bool, source: Kind, target: Kind, value: Value) -> Value:
    extends_sign = is_signed and target.bits > source.bits
    return target.from_integer(source.widen(value, extends_sign), extends_sign)


def integer_to_float(is_signed: bool, source: Kind, target: Kind, value: Value) -> Value:
    value = source.widen(value, is_signed)
    is_unsigned_word = not is_signed and source.bits == target.bits == 32
    if is_unsigned_word and unsigned_halves.QUIRK.applies(target.type.builder):
        return unsigned_halves.to_float(value, target.type)
    if target.bits > 16:
        return value.convert("ConvertSToF" if is_signed else "ConvertUToF", target.type)
    single = target.type.builder.floating(32)
    if target.name == "f16" or source.bits <= 24:  # f32 holds all that these can reach.
        near = value.convert("ConvertSToF" if is_signed else "ConvertUToF", single)
    elif is_signed:
        size = _with_sticky_bit(magnitude(value))
        near = value.slt(0).select(-size, size)
    else:
        near = _with_sticky_bit(value)
    return floats.round_to(target, near)


def _with_sticky_bit(value: Value) -> Value:
    """Convert to f32 without rounding: one bit stands for all that lie far below bf16's."""
    single = value.type.builder.floating(32)
    exponent = (floats.sign_word(value.convert("ConvertUToF", single)) >> 23) - _F32_BIAS
    dropped = signed_maximum(exponent - 16, 0).resize(value.type.element)
    low_bits = (1 << dropped) - 1
    sticky = (value & low_bits) + low_bits
    return ((value | sticky) & ~low_bits).convert("ConvertUToF", single)


def _float_to_integer(is_signed: bool, source: Kind, target: Kind, value: Value) -> Value:
    carrier = target.type if target.type.bits >= 32 else target.type.builder.u32
    whole = floats.widen(value).convert("ConvertFToS" if is_signed else "ConvertFToU", carrier)
    return target.from_integer(whole)


def promote(source: Kind, target: Kind, value: Value) -> Value:
    """Convert to a type that is at least as wide, reading integers as signed."""
    if source is target:
        return value
    if source.is_float:
        return floats.round_to(target, value)
    return (integer_to_float if target.is_float else _integer_cast)(True, source, target, value)


def bitcast(source: Kind, target: Kind, value: Value) -> Value:
    return value if source is target else decode(target, encode(source, value))


_CASTS: dict[tuple[str, ...], Callable[[Kind, Kind, Value], Value]] = {
    ("arith.extsi", "arith.index_cast", "index.casts"): partial(_integer_cast, True),
    ("arith.extui", "arith.index_castui", "index.castu"): partial(_integer_cast, False),
    ("arith.trunci",): partial(_integer_cast, False),
    ("arith.sitofp",): partial(integer_to_float, True),
    ("arith.uitofp",): partial(integer_to_float, False),
    ("arith.fptosi",): partial(_float_to_integer, True),
    ("arith.fptoui",): partial(_float_to_integer, False),
    ("arith.extf",): promote,
    ("arith.bitcast",): bitcast,
}


def _register(names: tuple[str, ...], convert: Callable[[Kind, Kind, Value], Value]) -> None:
    @rule(*names)
    def cast(context: Context, op: Op, value: Value | Vector) -> Value | Vector:
        source, target = context.kind(op.inputs[0].type), context.kind(op.results[0].type)
        if isinstance(value, Value):
            return convert(source, target, value)
        return Vector([convert(source, target, chunk) for chunk in value.chunks])


for _names, _convert in _CASTS.items():
    _register(_names, _convert)


@rule("builtin.unrealized_conversion_cast")
def unrealized_cast(context: Context, op: Op, *values: Any) -> Any:
    """Take the casts that have one meaning: a change of signedness, and to or from `index`."""
    if len(values) == len(op.results) == 1:
        source, target = op.inputs[0].type, op.results[0].type
        if _without_signedness(source) == _without_signedness(target):
            return values[0]
        if {source, target} in ({INDEX, I32}, {INDEX, I64}):
            return _integer_cast(True, context.kind(source), context.kind(target), values[0])
    raise UnsupportedError(
        "can only change signedness, or cast between index and i32 or i64",
        "finish the conversion that left it, then run --reconcile-unrealized-casts",
    )


def _without_signedness(type_: Attribute) -> Hashable:
    if isinstance(type_, MemRefType):
        return layout_of(type_), _without_signedness(type_.element_type)
    if isinstance(type_, VectorType):
        return shape_of(type_), _without_signedness(type_.element_type)
    return scalar_name(type_) if is_scalar(type_) else type_


@rule("arith.truncf")
def truncate_float(context: Context, op: Op, value: Value | Vector) -> Value | Vector:
    source, target = context.kind(op.inputs[0].type), context.kind(op.results[0].type)
    mode = (*op.words("roundingmode"), "to_nearest_even")[0]
    if mode == "to_nearest_even":
        return chunkwise(partial(floats.round_to, target), value)  # type: ignore[no-any-return]
    rounding = partial(_round_directed, mode, source, target)
    if mode == "to_nearest_away":
        rounding = partial(_round_ties_away, target)
    return chunkwise(partial(lanewise, rounding), value)  # type: ignore[no-any-return]


def _round_ties_away(target: Kind, value: Value) -> Value:
    """Setting the lowest bit moves a tie away from zero, and no other value across one."""
    if value.type.bits == 64:
        low, high = floats.words(value)
        nudged = floats.from_words(value.type, low | 1, high)
    else:
        nudged = (floats.sign_word(value) | 1).bitcast(value.type)
    return floats.round_to(target, floats.is_finite(value).select(nudged, value))


def _round_directed(mode: str, source: Kind, target: Kind, value: Value) -> Value:
    """Choose between the two neighbours of a value in the narrower type."""

    integer = value.type.builder.integer(value.type.bits)

    def size_bits(number: Value) -> Value:
        """These are ordered like the sizes, and no driver can assume that they are finite."""
        return number.bitcast(integer) & (1 << integer.bits - 1) - 1

    def size_of(pattern: Value) -> Value:
        return size_bits(floats.round_to(source, floats.from_bits(target, pattern)))

    size, nearest = size_bits(value), floats.to_bits(target, floats.round_to(target, value))
    inner = (size_of(nearest) > size).select(nearest - 1, nearest)
    outer = (size_of(inner) < size).select(inner + 1, inner)
    if mode == "toward_zero":
        chosen = inner
    else:
        is_negative = floats.is_negative(value)
        chosen = (is_negative if mode == "downward" else ~is_negative).select(outer, inner)
    return floats.from_bits(target, floats.is_nan(value).select(nearest, chosen))
