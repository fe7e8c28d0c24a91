"""Counting the threads of a workgroup for which a condition holds."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

from gpuspv.lowering.collectives import lanes
from gpuspv.lowering.core.context import Context
from gpuspv.lowering.memory import access
from gpuspv.lowering.memory.storage import Storage
from gpuspv.spirv.builder import LoopHints, Pace, Test
from gpuspv.spirv.values import Value


class ActiveCount(NamedTuple):
    threads: Value
    position: Value
    """A number below that count, which no other active thread has."""


class Counters:
    """The words of workgroup memory in which a kernel counts its threads."""

    def __init__(self) -> None:
        self.cells: dict[str, Storage] = {}
        self.loop_depth = 0


def count_active(context: Context, is_active: Value) -> ActiveCount:
    """All threads must reach this."""
    cell, one = _cleared_cell(context, "active_count"), context.spirv.u32.constant(1)
    (position,) = context.spirv.provided(is_active, lambda: [cell("AtomicIAdd", one)])
    context.backend.barrier("WorkgroupMemory")
    return ActiveCount(cell("AtomicLoad"), position)


def repeat_while_any(context: Context, initial: Sequence[Value], once: Test) -> list[Value]:
    """Have all threads take a step, and another for as long as any of them asks for one.

    A thread asks by storing the next step's number. If no thread does, the cell still has the
    current one. So the cell is never cleared, and a step needs only one barrier.
    """
    spirv, counters = context.spirv, context.state(Counters)
    cell = _cleared_cell(context, f"step_{counters.loop_depth}")

    def step(state: list[Value]) -> tuple[Value, list[Value]]:
        number, *own = state
        asks, following = once(own)
        next_number = number + 1
        spirv.provided(asks, lambda: [cell("AtomicExchange", next_number)])
        context.backend.barrier("WorkgroupMemory")
        return cell("AtomicLoad").ne(number), [next_number, *following]

    counters.loop_depth += 1
    _, *results = spirv.loop(
        [spirv.u32.constant(0), *initial], step, hints=LoopHints(Pace.LOCKSTEP)
    )
    counters.loop_depth -= 1
    return results


def _cleared_cell(context: Context, purpose: str) -> Callable[..., Value]:
    """Return a function that applies an atomic instruction to a word that all threads share."""
    backend, cells = context.backend, context.state(Counters).cells
    kind = backend.kind("i32")
    if purpose not in cells:
        name = f"{context.kernel.signature.name}_{purpose}"
        cells[purpose] = backend.variable(context, "workgroup", kind, 1, name)
    cell, zero = cells[purpose], kind.type.constant(0)
    backend.barrier("WorkgroupMemory")  # A thread may still be reading it from its last use.
    is_first = lanes.invocation_number(context).eq(0)
    context.spirv.if_else(is_first, lambda: access.store_scalar(cell, kind, 0, zero))
    backend.barrier("WorkgroupMemory")
    return lambda instruction, *operands: lanes.atomic_word(cell, zero, instruction, *operands)
