"""Counting the threads of a workgroup for which a condition holds."""

from __future__ import annotations

from typing import NamedTuple

from gpuspv.lowering.collectives import lanes
from gpuspv.lowering.core.context import Context
from gpuspv.lowering.memory import access
from gpuspv.spirv.values import Value


class Roll(NamedTuple):
    present: Value
    position: Value
    """A number below that count, which no other thread that is present has."""


def roll_call(context: Context, is_present: Value) -> Roll:
    """All threads must reach this."""
    backend, spirv = context.backend, context.spirv
    kind = backend.kind("i32")
    if context.roll_call_cell is None:
        name = f"{context.kernel.signature.name}_roll_call"
        context.roll_call_cell = backend.variable(context, "workgroup", kind, 1, name)
    cell, zero, one = context.roll_call_cell, kind.type.constant(0), kind.type.constant(1)

    def answer() -> list[Value]:
        pointer = cell.pointer(cell.atomic_cell(32), context.index.type.constant(0))
        return [access.atomic("AtomicIAdd", cell, pointer, one)]

    is_first = lanes.invocation_number(context).eq(0)
    spirv.if_else(is_first, lambda: access.store_scalar(cell, kind, 0, zero))
    backend.barrier("WorkgroupMemory")
    (position,) = spirv.provided(is_present, answer)
    backend.barrier("WorkgroupMemory")
    count = access.load_scalar(cell, kind, 0)
    backend.barrier("WorkgroupMemory")  # The next call clears the cell.
    return Roll(count, position)
