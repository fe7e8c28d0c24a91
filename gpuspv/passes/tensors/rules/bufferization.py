"""The ops between tensors and memory: the bufferization dialect, and globals."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce
from operator import or_
from typing import Any, cast

from xdsl.dialects.builtin import MemRefType, StringAttr, TensorType
from xdsl.ir import SSAValue

from gpuspv.mlir.builder import Builder, Value
from gpuspv.mlir.dialects import create
from gpuspv.mlir.ir import types
from gpuspv.mlir.ir.op import Op
from gpuspv.mlir.syntax.attributes import UNIT
from gpuspv.passes.tensors.graph import Tensor
from gpuspv.passes.tensors.memrefs import as_memref, stays_unchanged
from gpuspv.passes.tensors.rules.elements import constant_tensor
from gpuspv.passes.tensors.translation import Translation, rule


def _cast(b: Builder, memref: SSAValue, type: Any) -> SSAValue:
    """Give a row-major memref the memory space and the layout of a type."""
    if memref.type is not type and type.memory_space != types.NONE:
        moved = types.memref_type(
            type.element_type, types.shape_of(memref.type), space=type.memory_space
        )
        memref = b.op("memref.memory_space_cast", memref, type=moved).results[0]
    return memref if memref.type is type else b.op("memref.cast", memref, type=type).results[0]


def _allocated_like(b: Builder, op: Op, shape: Sequence[Value]) -> SSAValue:
    """Allocate an op's result, whose type may have a layout."""
    type: Any = op.results[0].type
    if not isinstance(type, MemRefType):
        raise op.error(f"'{op.name}' needs to know its result's rank")
    sizes = [size for size, n in zip(shape, types.sizes_of(type), strict=True) if n is None]
    plain = types.memref_type(type.element_type, types.shape_of(type))
    (strides, offset), (wanted, start) = (
        types.strides_of(each) or ((), 0) for each in (plain, type)
    )
    if any(w not in (None, s) for w, s in zip((*wanted, start), (*strides, offset), strict=True)):
        return b.op("memref.alloc", sizes, type=type).results[0]
    return _cast(b, b.op("memref.alloc", sizes, type=plain).results[0], type)


def _snapshot(t: Translation, op: Op, memref: SSAValue) -> Tensor:
    """Return a memref's contents as they are now."""
    owner = memref.owner
    if isinstance(owner, Op) and owner.name == "memref.get_global":
        definition = t.function.symbols[owner.string("name") or ""]
        value = definition.get("initial_value")
        if definition.get("constant") is not None and hasattr(value, "type"):
            return constant_tensor(t, op, value)
    t.pending.flush(op)
    if "restrict" in op.properties and stays_unchanged(op, memref):
        return t.memref(op, memref)
    return t.graph.copy(op, t.memref(op, memref))


def _write(t: Translation, op: Op, source: Tensor, memref: SSAValue) -> None:
    t.pending.flush(op)
    target = t.memref(op, memref)
    for pair in zip(source.shape, target.shape, strict=True):
        t.require_equal(op, *pair)
    t.graph.write(op, source, target)


@rule("bufferization.to_tensor")
def _to_tensor(t: Translation, op: Op) -> Tensor:
    if not isinstance(op.results[0].type, TensorType):
        raise op.error(f"'{op.name}' needs to know this memref's rank", "memref.cast it")
    return _snapshot(t, op, op.inputs[0])


@rule("bufferization.to_buffer")
def _to_buffer(t: Translation, op: Op) -> None:
    source, b = t.tensor(op, op.inputs[0]), Builder.before(op)
    memref = _allocated_like(b, op, [t.emit(b, size) for size in source.shape])
    t.function.replacements[op.results[0]] = memref
    _write(t, op, source, memref)


@rule("bufferization.materialize_in_destination")
def _materialize(t: Translation, op: Op) -> Tensor | None:
    source = t.tensor(op, op.inputs[0])
    if op.results:
        return source
    _write(t, op, source, op.inputs[1])
    return None


@rule("bufferization.dealloc_tensor")
def _dealloc_tensor(t: Translation, op: Op) -> None:
    """A tensor's memory is freed after its last use."""


@rule("bufferization.clone")
def _clone(t: Translation, op: Op) -> None:
    (source,), b = op.inputs, Builder.before(op)
    shape = [b.value("memref.dim", source, n) for n in range(len(types.shape_of(source.type)))]
    memref = t.function.replacements[op.results[0]] = _allocated_like(b, op, shape)
    t.pending.flush(b.op("memref.copy", source, memref))


@rule("bufferization.dealloc")
def _dealloc(t: Translation, op: Op) -> None:
    """Free each memory that is owned and not retained, once; and say which retained are owned."""
    b = Builder.before(op)
    never = b.constant(0, types.I1)
    t.pending.flush(cast(Op, never.ssa.owner))
    memrefs, conditions, retained = map(b.values, op.segments())
    addresses = [b.value("memref.extract_aligned_pointer_as_index", m) for m in memrefs + retained]
    kept = addresses[len(memrefs) :]

    def is_owned(address: Value, count: int) -> Value:
        owners = zip(addresses[:count], conditions, strict=False)
        found = (address.eq(other) & condition for other, condition in owners)
        return reduce(or_, found, never)

    for position, (memref, condition) in enumerate(zip(memrefs, conditions, strict=True)):
        address = addresses[position]
        stays = reduce(or_, map(address.eq, kept), is_owned(address, position))
        b.if_else(condition & ~stays, lambda memref=memref: b.op("memref.dealloc", memref).results)
    for result, address in zip(op.results, kept, strict=True):
        t.function.replacements[result] = is_owned(address, len(memrefs)).ssa


@rule("ml_program.global_load", "ml_program.global_load_const", "ml_program.global_store")
def _access_global(t: Translation, op: Op) -> Tensor | None:
    value = (op.inputs or op.results)[0]
    name = {"name": op.properties["global"]}
    getter = create("memref.get_global", (), [as_memref(value.type)], name)
    memref = Builder.before(op).insert(getter).results[0]
    if op.results:
        return _snapshot(t, op, memref)
    _write(t, op, t.tensor(op, value), memref)
    return None


def lower_global(op: Op) -> None:
    """Turn an `ml_program.global` into a `memref.global`."""
    properties = {
        "sym_name": op.properties["sym_name"],
        "sym_visibility": StringAttr("private"),
        "type": as_memref(op.properties["type"]),
        "initial_value": op.properties.get("value", UNIT),
        **({} if "is_mutable" in op.properties else {"constant": UNIT}),
    }
    b = Builder.before(op)
    b.insert(create("memref.global", properties=properties))
    b.replace(op)
