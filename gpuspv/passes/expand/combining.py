"""The arithmetic of reductions, which unlike `arith` also take types such as `ui8`."""

from __future__ import annotations

from xdsl.dialects.builtin import IntegerType
from xdsl.ir import Attribute

from gpuspv.mlir.builder import Value
from gpuspv.mlir.ir import types
from gpuspv.mlir.ir.combining import combining_op, identity_bits
from gpuspv.passes.expand.builder import Expander


def _signless_type(type: Attribute) -> Attribute:
    scalar = types.element_of(type)
    is_integer = isinstance(scalar, IntegerType)
    return (
        types.with_element(type, types.integer_type(types.bit_width(scalar)))
        if is_integer
        else type
    )


def with_signedness(value: Value, type: Attribute) -> Value:
    """Give a value a type that differs from its own at most in signedness."""
    if value.type is type:
        return value
    return value.builder.value("builtin.unrealized_conversion_cast", [value], type=type)


def signless(value: Value) -> Value:
    return with_signedness(value, _signless_type(value.type))


def identity(b: Expander, keyword: str, type: Attribute) -> Value:
    """Return what an empty reduction gives."""
    scalar = types.element_of(type)
    bits = identity_bits(keyword, types.scalar_name(scalar), types.bit_width(scalar))
    return with_signedness(b.from_bits(bits, _signless_type(type)), type)


def combine(keyword: str, total: Value, term: Value, fastmath: Attribute | None = None) -> Value:
    """Apply a combining kind, in any dialect's spelling."""
    if keyword == "assign":
        return term
    b, is_float = total.builder, total.is_float
    name = combining_op(keyword, is_float)
    if is_float:
        return b.value(name, total, term, fastmath=fastmath)
    return with_signedness(b.value(name, signless(total), signless(term)), total.type)


def convert(value: Value, scalar: Attribute) -> Value:
    """Convert each lane to another scalar type, reading integers as signed."""
    source = types.element_of(value.type)
    if source is scalar:
        return value
    widens = types.bit_width(scalar) > types.bit_width(source)
    if value.is_float and types.is_float(scalar):
        if types.bit_width(scalar) == types.bit_width(source):
            value = value.cast("extf", types.FLOATS["f32"])
        return value.cast("extf" if widens else "truncf", scalar)
    if value.is_float or types.is_float(scalar):
        value = value.cast("index_cast", types.I64) if source is types.INDEX else value
        name = "fptosi" if value.is_float else "sitofp"
    elif types.INDEX in (source, scalar):
        name = "index_cast"
    else:
        name = "extsi" if widens else "trunci"
    converted = signless(value).cast(name, _signless_type(scalar))
    return with_signedness(converted, types.with_element(value.type, scalar))
