"""The MLIR text of types and attributes."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence

from xdsl.dialects import builtin
from xdsl.ir import Attribute

from gpuspv.mlir.ir.attributes import AsyncValueType
from gpuspv.mlir.ir.constants import element_bits, float_value
from gpuspv.mlir.ir.types import (
    I1,
    NONE,
    bit_width,
    element_of,
    is_complex,
    is_float,
    shape_of,
    signed,
    static,
)

BARE_NAME = r"[A-Za-z_][A-Za-z0-9_$.]*+"

_ESCAPES = {byte: f"\\{byte:02X}" for byte in range(256) if not 32 <= byte < 127 or byte in b'"\\'}
_SIGNS = {"SIGNLESS": "i", "SIGNED": "si", "UNSIGNED": "ui"}
_SHAPED = {builtin.VectorType: "vector", builtin.TensorType: "tensor", builtin.MemRefType: "memref"}


def quote(text: str | bytes) -> str:
    """Return a string literal."""
    data = text.encode(errors="surrogateescape") if isinstance(text, str) else text
    return f'"{data.decode("latin-1").translate(_ESCAPES)}"'


def spell(value: Attribute) -> str:
    """Return the text of a type or an attribute."""
    if is_float(value):
        return value.name
    match value:  # The commonest come first: each case that fails costs an ABC check.
        case builtin.IntegerType():
            return f"{_SIGNS[value.signedness.data.name]}{value.bitwidth}"
        case builtin.IntegerAttr() | builtin.FloatAttr():
            number = _element(element_bits(value)[0], value.type)
            return number if value.type == I1 else f"{number} : {spell(value.type)}"
        case builtin.IndexType() | builtin.UnitAttr():
            return value.name
        case builtin.VectorType() | builtin.TensorType() | builtin.MemRefType():
            sizes = "".join(f"{_size(size)}x" for size in static(shape_of(value)))
            return f"{_SHAPED[type(value)]}<{sizes}{_contents(value)}>"
        case builtin.UnrankedMemRefType():
            return f"memref<*x{_contents(value)}>"
        case builtin.UnrankedTensorType():
            return f"tensor<*x{_contents(value)}>"
        case builtin.ComplexType():
            return f"complex<{spell(value.element_type)}>"
        case builtin.FunctionType():
            return f"({spell_all(value.inputs)}) -> ({spell_all(value.outputs)})"
        case AsyncValueType():
            return f"!async.value<{spell(value.data)}>"
        case builtin.DenseIntOrFPElementsAttr():
            return f"dense<{_dense(value)}> : {spell(value.type)}"
        case builtin.DenseArrayBase():
            numbers = ", ".join(map(str, value.get_values()))
            return f"array<{spell(value.elt_type)}{': ' * bool(numbers)}{numbers}>"
        case builtin.StringAttr():
            return quote(value.data)
        case builtin.SymbolRefAttr():
            parts = (value.root_reference, *value.nested_references)
            return "::".join(f"@{_name(part.data)}" for part in parts)
        case builtin.ArrayAttr():
            return f"[{spell_all(value.data)}]"
        case builtin.DictionaryAttr():
            return spell_dictionary(value.data)
        case builtin.StridedLayoutAttr():
            strides = ", ".join(map(_size, value.get_strides()))
            offset = "" if value.get_offset() == 0 else f", offset: {_size(value.get_offset())}"
            return f"strided<[{strides}]{offset}>"
        case builtin.AffineMapAttr():
            return f"affine_map<{value.data}>"
        case builtin.AffineSetAttr():
            return f"affine_set<{value.data}>"
    return str(value)


def spell_all(values: Iterable[Attribute]) -> str:
    return ", ".join(map(spell, values))


def spell_dictionary(entries: Mapping[str, Attribute]) -> str:
    fields = (
        _name(key) if isinstance(value, builtin.UnitAttr) else f"{_name(key)} = {spell(value)}"
        for key, value in sorted(entries.items())
    )
    return f"{{{', '.join(fields)}}}"


def _name(name: str) -> str:
    return name if re.fullmatch(BARE_NAME, name) else quote(name)


def _size(size: int | None) -> str:
    return "?" if size is None else str(size)


def _contents(shaped: Attribute) -> str:
    extras = (getattr(shaped, name, NONE) for name in ("layout", "memory_space"))
    parts = [element_of(shaped), *(extra for extra in extras if extra != NONE)]
    return ", ".join(spell(part).removesuffix(" : i64") for part in parts)


def _element(bits: int, scalar: Attribute) -> str:
    width = bit_width(scalar)
    if is_float(scalar):
        decimal = repr(float_value(bits, scalar.name))
        return decimal if "." in decimal else f"0x{bits:0{width // 4}X}"
    if scalar == I1:
        return "true" if bits else "false"
    return str(signed(bits, scalar))


def _dense(value: builtin.DenseIntOrFPElementsAttr[builtin.AnyDenseElement]) -> str:
    bits, scalar = element_bits(value), element_of(value.type)
    if is_complex(scalar):
        return f'"0x{value.data.data.hex().upper()}"' if bits else ""
    if len(bits) <= 1:
        return "".join(_element(only, scalar) for only in bits)
    if len(bits) > 64 and bit_width(scalar) in (8, 16, 32, 64):
        return f'"0x{value.data.data.hex().upper()}"'
    rows: Sequence[str] = [_element(element, scalar) for element in bits]
    for size in reversed(shape_of(value.type)):
        rows = [f"[{', '.join(rows[at : at + size])}]" for at in range(0, len(rows), size)]
    return rows[0]
