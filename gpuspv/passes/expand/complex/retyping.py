"""Replaces `complex<T>` with `vector<2xT>`, which lies in memory in the same way."""

from __future__ import annotations

from math import prod
from typing import Any, cast

from xdsl.dialects.builtin import (
    DenseIntOrFPElementsAttr,
    FunctionType,
    MemRefType,
    UnrankedMemRefType,
)
from xdsl.ir import Attribute, SSAValue
from xdsl.rewriter import Rewriter

from gpuspv.abi.host import COMPLEX_ARGUMENTS, COMPLEX_RESULTS
from gpuspv.mlir.builder import Builder
from gpuspv.mlir.ir import types
from gpuspv.mlir.ir.attributes import AsyncValueType
from gpuspv.mlir.ir.constants import dense_array, dense_attribute
from gpuspv.mlir.ir.op import Op


def retype(root: Op) -> None:
    for op in list(root.nested()):
        values: list[SSAValue] = [*op.results]
        values += (each for region in op.regions for block in region.blocks for each in block.args)
        if op.name == "memref.get_global" and _holds_complex(op.results[0].type):
            _view_global(op)
            continue
        for value in values:
            if (type := _converted(value.type)) is not value.type:
                Rewriter.replace_value_with_new_type(value, type)
        if op.name == "memref.global" and _holds_complex(op.properties["type"]):
            _flatten_global(op)
        elif isinstance(op.properties.get("function_type"), FunctionType):
            _retype_function(op)


def _converted(type: Attribute) -> Attribute:
    if types.is_complex(type):
        return types.vector_type(types.element_of(type), [2])
    if isinstance(type, AsyncValueType):
        return types.async_value_type(_converted(type.data))
    if not _holds_complex(type):
        return type
    element = _converted(types.element_of(type))
    if isinstance(type, MemRefType):
        return types.memref_type(element, types.shape_of(type), type.layout, type.memory_space)
    return types.unranked_memref_type(element, cast("UnrankedMemRefType[Any]", type).memory_space)


def _holds_complex(type: Attribute) -> bool:
    is_memref = type.__class__ in (MemRefType, UnrankedMemRefType)
    return is_memref and types.is_complex(types.element_of(type))


def _retype_function(function: Op) -> None:
    """Note which types were complex, for callers that have such a type too."""
    sides = function.function_type.inputs.data, function.function_type.outputs.data
    for name, side in zip((COMPLEX_ARGUMENTS, COMPLEX_RESULTS), sides, strict=True):
        if changed := [at for at, type in enumerate(side) if _converted(type) is not type]:
            function.attributes[name] = dense_array(changed)
    inputs, outputs = (list(map(_converted, side)) for side in sides)
    function.properties["function_type"] = types.function_type(inputs, outputs)


def _as_parts(op: Op, memref: Attribute) -> Attribute:
    """MLIR has no constants of vectors, so a global gets a last dimension of two instead."""
    type = cast("MemRefType[Any]", memref)
    if type.layout != types.NONE:
        raise op.error("a global of complex numbers cannot have a layout", "take a view of it")
    part, shape = types.element_of(type.element_type), (*types.shape_of(type), 2)
    return types.memref_type(part, shape, space=type.memory_space)


def _flatten_global(op: Op) -> None:
    type = op.properties["type"] = _as_parts(op, op.properties["type"])
    value, part, shape = op.get("initial_value"), types.element_of(type), types.shape_of(type)
    if isinstance(value, DenseIntOrFPElementsAttr):
        data, size = value.data.data, types.byte_size(part)
        if len(data) == 2 * size and data[:size] != data[size:]:  # No longer a splat.
            data *= prod(shape[:-1])
        op.properties["initial_value"] = dense_attribute(types.tensor_type(part, shape), data)


def _view_global(op: Op) -> None:
    (result,), b = op.results, Builder.before(op)
    parts = Op(op.row, (), [_as_parts(op, result.type)], op.properties, op.attributes)
    view = b.value("vector.type_cast", b.insert(parts).results[0], type=_converted(result.type))
    b.replace(op, [view])
