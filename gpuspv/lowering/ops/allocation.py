"""Memory that a kernel declares for itself."""

from __future__ import annotations

from math import prod
from typing import Any

from xdsl.dialects.builtin import DenseIntOrFPElementsAttr, MemRefType

from gpuspv.lowering.context import Context
from gpuspv.lowering.memory.descriptor import Memref, allocate, describe, vector_shape
from gpuspv.lowering.memory.tables import declare_table
from gpuspv.lowering.ops.constants import scalar_constant
from gpuspv.lowering.rules import rule
from gpuspv.mlir.constants import element_bits
from gpuspv.mlir.ir import Op
from gpuspv.mlir.types import layout_of, shape_of
from gpuspv.spirv.requirements import UnsupportedError
from gpuspv.spirv.values import Value


@rule("memref.alloc", "memref.alloca")
def variable(context: Context, op: Op, *sizes: Value) -> Memref:
    key = (op, context.call_stack)
    if key not in context.made:
        name = f"{op.name.partition('.')[2]}_{len(context.made)}"
        context.made[key] = allocate(context, op.results[0].type, sizes, name)
    memref: Memref = context.made[key]
    return memref


@rule("gpu.dynamic_shared_memory")
def dynamic_shared_memory(context: Context, op: Op) -> Memref | None:
    return context.dynamic_shared_memory


@rule("memref.get_global")
def get_global(context: Context, op: Op) -> Memref:
    name, type_ = op.string("name") or "", op.results[0].type
    assert isinstance(type_, MemRefType)
    declaration = context.backend.module.symbols[name]
    if declaration not in context.made:
        make = _table if declaration.get("constant") is not None else _global_variable
        context.made[declaration] = make(context, declaration, type_, name)
    memref: Memref = context.made[declaration]
    return memref


def _global_variable(
    context: Context, declaration: Op, type_: MemRefType[Any], name: str
) -> Memref:
    if layout_of(type_).space != "workgroup":
        raise UnsupportedError(
            f"uses @{name}, but a kernel's global must be constant or in workgroup memory",
            "mark it `constant`, or pass it to the kernel as an argument",
        )
    if isinstance(declaration.get("initial_value"), DenseIntOrFPElementsAttr):
        raise UnsupportedError(
            f"uses @{name}, but workgroup memory cannot have an initial value",
            "declare it `uninitialized`, and fill it in the kernel",
        )
    return allocate(context, type_, [], name)


def _table(context: Context, declaration: Op, type_: MemRefType[Any], name: str) -> Memref:
    backend, kind, layout = context.backend, context.kind(type_), layout_of(type_)
    contents = declaration.get("initial_value")
    if not isinstance(contents, DenseIntOrFPElementsAttr):
        raise UnsupportedError(f"uses the constant @{name}, which has no value in this file")
    if declaration not in backend.made:
        patterns = element_bits(contents)
        if kind.name == "index":
            for pattern in set(patterns):
                scalar_constant(kind, pattern)  # Refuses one that does not fit.
        repeats = prod(shape_of(type_)) if len(patterns) == 1 else 1
        backend.made[declaration] = declare_table(backend, contents.data.data * repeats, name)
    storage = backend.table(context, backend.made[declaration])
    # The value lists the elements in row-major order, whatever the layout says.
    layout = layout._replace(strides=None, offset=0)
    return describe((storage,), kind, vector_shape(type_.element_type), layout, [])
