"""Counting the threads of a workgroup for which a condition holds."""

from __future__ import annotations

from typing import NamedTuple

from gpuspv.lowering.collectives import lanes
from gpuspv.lowering.core.context import Context
from gpuspv.lowering.memory import access
from gpuspv.lowering.memory.storage import Storage
from gpuspv.spirv.values import Value


class ActiveCount(NamedTuple):
    threads: Value
    position: Value
    """A number below that count, which no other active thread has."""


class Counters:
    """The workgroup memory in which a kernel counts its threads."""

    cell: Storage | None = None


def count_active(context: Context, is_active: Value) -> ActiveCount:
    """All threads must reach this."""
    backend, spirv, counters = context.backend, context.spirv, context.state(Counters)
    kind = backend.kind("i32")
    if counters.cell is None:
        name = f"{context.kernel.signature.name}_active_count"
        counters.cell = backend.variable(context, "workgroup", kind, 1, name)
    cell, zero, one = counters.cell, kind.type.constant(0), kind.type.constant(1)

    def take_position() -> list[Value]:
        pointer = cell.pointer(cell.atomic_cell(32), context.index.type.constant(0))
        return [access.atomic("AtomicIAdd", cell, pointer, one)]

    is_first = lanes.invocation_number(context).eq(0)
    spirv.if_else(is_first, lambda: access.store_scalar(cell, kind, 0, zero))
    backend.barrier("WorkgroupMemory")
    (position,) = spirv.provided(is_active, take_position)
    backend.barrier("WorkgroupMemory")
    count = access.load_scalar(cell, kind, 0)
    backend.barrier("WorkgroupMemory")  # The next call clears the cell.
    return ActiveCount(count, position)
