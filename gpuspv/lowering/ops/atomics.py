"""Atomic read-modify-write ops."""

from __future__ import annotations

from gpuspv.lowering.core.context import Context
from gpuspv.lowering.core.rules import rule
from gpuspv.lowering.memory.atomics import Shortcut, Update, update
from gpuspv.lowering.memory.descriptor import Memref
from gpuspv.lowering.numerics.combining import apply, combining_op
from gpuspv.mlir.ir.op import Op
from gpuspv.spirv.requirements import UnsupportedError
from gpuspv.spirv.values import Value


@rule("memref.atomic_rmw")
def atomic(context: Context, op: Op, value: Value, memref: Memref, *indices: Value) -> Value:
    (keyword,) = op.words("kind")
    name = None if keyword == "assign" else combining_op(keyword, memref.kind)

    def compute(old: Value) -> Value:
        return value if name is None else apply(context, name, memref.kind, old, value)

    return _update(context, memref, indices, compute, Shortcut(name, value))


@rule("memref.generic_atomic_rmw")
def generic_atomic(context: Context, op: Op, memref: Memref, *indices: Value) -> Value:
    def compute(old: Value) -> Value:
        new: Value = context.lower_block(op.regions[0].blocks[0], [old])[0]
        return new

    return _update(context, memref, indices, compute, None)


def _update(
    context: Context,
    memref: Memref,
    indices: tuple[Value, ...],
    compute: Update,
    shortcut: Shortcut | None,
) -> Value:
    if memref.vector:
        raise UnsupportedError("cannot update a whole vector atomically")
    index = context.index.type.coerce(memref.address(indices))
    return memref.in_storage(lambda s: [update(s, memref.kind, index, compute, shortcut)])[0]
