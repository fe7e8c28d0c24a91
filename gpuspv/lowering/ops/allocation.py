"""Memory that a kernel declares for itself."""

from __future__ import annotations

from typing import Any

from xdsl.dialects.builtin import DenseIntOrFPElementsAttr, MemRefType

from gpuspv.lowering.core.context import Context
from gpuspv.lowering.core.kinds import Kind
from gpuspv.lowering.core.rules import rule
from gpuspv.lowering.memory.descriptor import Globals, Memref, allocate, describe, vector_shape
from gpuspv.lowering.memory.storage import Storage
from gpuspv.lowering.memory.tables import Splat, TableBuffers, declare_table
from gpuspv.mlir.ir.op import Op
from gpuspv.mlir.ir.types import layout_of, memref_type, shape_of, strides_of
from gpuspv.spirv.requirements import UnsupportedError
from gpuspv.spirv.values import Value


class _Allocations(dict[tuple[Op, tuple[Op, ...]], Memref]):
    """By the op that allocates, and the call stack that reaches it."""


class _TableVariables(dict[Op, Value]):
    """The tables that are part of a module's SPIR-V, by their `memref.global`."""


@rule("memref.alloc", "memref.alloca")
def variable(context: Context, op: Op, *sizes: Value) -> Memref:
    allocations, key = context.state(_Allocations), (op, context.call_stack)
    if key not in allocations:
        name = f"{op.name.partition('.')[2]}_{len(allocations)}"
        allocations[key] = allocate(context, op.results[0].type, sizes, name)
    return allocations[key]


@rule("gpu.dynamic_shared_memory")
def dynamic_shared_memory(context: Context, op: Op) -> Memref | None:
    return context.dynamic_shared_memory


@rule("memref.get_global")
def get_global(context: Context, op: Op) -> Memref:
    name, type_ = op.string("name") or "", op.results[0].type
    assert isinstance(type_, MemRefType)
    declaration = context.backend.module.symbols[name]
    memrefs = context.state(Globals)
    if name not in memrefs:
        make = _table if _is_table(declaration, type_) else _global_variable
        memrefs[name] = make(context, declaration, type_, name)
    return memrefs[name]


def _is_table(declaration: Op, type_: MemRefType[Any]) -> bool:
    """A global that has a value need not say `constant`, as long as no kernel writes it."""
    is_readable = _has_value(declaration) and layout_of(type_).space != "workgroup"
    return is_readable or declaration.get("constant") is not None


def _has_value(declaration: Op) -> bool:
    return isinstance(declaration.get("initial_value"), DenseIntOrFPElementsAttr)


def _global_variable(
    context: Context, declaration: Op, type_: MemRefType[Any], name: str
) -> Memref:
    if layout_of(type_).space not in ("workgroup", "private"):
        raise UnsupportedError(
            f"uses @{name}, but a kernel's global must be constant, "
            "or in workgroup or private memory",
            "give it a value, or pass it to the kernel as an argument",
        )
    if _has_value(declaration):
        raise UnsupportedError(
            f"uses @{name}, but workgroup memory cannot have an initial value",
            "declare it `uninitialized`, and fill it in the kernel",
        )
    return allocate(context, type_, [], name)


def _table(context: Context, declaration: Op, type_: MemRefType[Any], name: str) -> Memref:
    kind, layout = context.kind(type_), layout_of(type_)
    contents = declaration.get("initial_value")
    if not isinstance(contents, DenseIntOrFPElementsAttr):
        raise UnsupportedError(f"uses the constant @{name}, which has no value in this file")
    if strides_of(type_) != strides_of(memref_type(type_.element_type, shape_of(type_))):
        raise UnsupportedError(
            f"uses @{name}, which has both a value and a layout that is not row-major",
            "remove the layout, and take a view of the table",
        )
    storage = context.state(TableBuffers).get(declaration)
    if storage is None:
        storage = _embedded(context, declaration, kind, contents.data.data)
    return describe((storage,), kind, vector_shape(type_.element_type), layout, [])


def _embedded(context: Context, declaration: Op, kind: Kind, data: bytes) -> Storage:
    backend, is_splat = context.backend, len(data) == kind.bytes
    variables = backend.state(_TableVariables)
    if declaration not in variables:
        repeats = Splat.BYTES // kind.bytes if is_splat else 1
        name = declaration.string("sym_name") or ""
        variables[declaration] = declare_table(backend, data * repeats, name)
    storage = backend.table(context, variables[declaration])
    return Splat(storage) if is_splat else storage
