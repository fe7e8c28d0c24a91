"""Which barriers must order accesses to buffers, as well as to workgroup memory.

Two accesses to buffers conflict if either writes, since any two arguments may be one buffer. Where
there are barriers between them, one is enough to order them: the first.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from enum import IntFlag
from functools import cache
from typing import cast

from xdsl.dialects.builtin import MemRefType, UnrankedMemRefType
from xdsl.ir import Block, BlockArgument, Region, SSAValue

from gpuspv.lowering.core.context import Context
from gpuspv.lowering.memory.aliasing import RUN_ONCE
from gpuspv.mlir.analysis.kernels import FAULTS
from gpuspv.mlir.ir.effects import Effect
from gpuspv.mlir.ir.op import Op, ops_of
from gpuspv.mlir.ir.types import space_of

_TOUCH_NO_MEMORY = (Effect.PURE, Effect.GUARDED, Effect.ALLOCATES, Effect.NESTED)
_OWN_MEMORY = ("memref.alloc", "memref.alloca", "memref.get_global", "gpu.dynamic_shared_memory")


class _BufferUse(IntFlag):
    NONE = 0
    READ = 1
    WRITE = 2


class _Stretch:
    """Straight-line code that has no barrier."""

    def __init__(self, *before: _Stretch) -> None:
        self.own = _BufferUse.NONE
        self.before = list(before)
        self.after: list[_Stretch] = []
        """Those that follow with no barrier in between."""
        for stretch in before:
            stretch.after.append(self)

    def leads_to(self, other: _Stretch) -> None:
        self.after.append(other)
        other.before.append(self)


class _Fences:
    """Of a whole module."""

    needless: set[Op] | None = None


def orders_buffers(context: Context, barrier: Op) -> bool:
    backend, fences = context.backend, context.backend.state(_Fences)
    if fences.needless is None:
        types_tell = not backend.survey.has("memref.memory_space_cast")
        fences.needless = _ControlFlow(
            backend.module.symbols, types_tell
        ).barriers_with_no_conflict()
    return barrier not in fences.needless


class _ControlFlow:
    """The order in which a module's code can run. A function may return to any of its callers."""

    def __init__(self, symbols: Mapping[str, Op], types_tell: bool) -> None:
        self._types_tell = types_tell
        """Whether a memref's type can be trusted if it says that it is no buffer."""
        self._is_buffer = cache(self._may_be_buffer)
        self._stretches: list[_Stretch] = []
        self._barriers: list[tuple[_Stretch, Op, _Stretch]] = []
        functions = {name: op for name, op in symbols.items() if op.regions}
        self._ends = {name: (self._stretch(), self._stretch()) for name in functions}
        for name, function in functions.items():
            self._add_region(function.regions[0], *self._ends[name])

    def barriers_with_no_conflict(self) -> set[Op]:
        since_barrier, to_come = self._spread(forwards=True), self._spread(forwards=False)

        def conflict(a: _BufferUse, b: _BufferUse) -> bool:
            return bool(a and b and _BufferUse.WRITE in a | b)

        return {
            barrier
            for before, barrier, after in self._barriers
            if not conflict(since_barrier[before], to_come[after])
        }

    def _spread(self, forwards: bool) -> dict[_Stretch, _BufferUse]:
        """Accesses spread forwards as far as a barrier, and backwards without end."""
        known = {stretch: stretch.own for stretch in self._stretches}
        waiting = [stretch for stretch in self._stretches if stretch.own]
        while waiting:
            stretch = waiting.pop()
            for neighbour in stretch.after if forwards else stretch.before:
                if known[stretch] not in known[neighbour]:
                    known[neighbour] |= known[stretch]
                    waiting.append(neighbour)
        return known

    def _stretch(self, *before: _Stretch) -> _Stretch:
        self._stretches.append(_Stretch(*before))
        return self._stretches[-1]

    def _add_region(self, region: Region, start: _Stretch, end: _Stretch) -> None:
        starts = {block: self._stretch() for block in region.blocks}
        for block, first in starts.items():
            if block is region.first_block:
                start.leads_to(first)
            last, successors = self._add_block(block, first), cast(Op, block.last_op).successors
            for following in [starts[successor] for successor in successors] or [end]:
                last.leads_to(following)

    def _add_block(self, block: Block, current: _Stretch) -> _Stretch:
        for op in ops_of(block)[:-1]:
            if op.name == "gpu.barrier":
                before, current = current, self._stretch()
                current.before.append(before)
                self._barriers.append((before, op, current))
            elif op.name == "func.call":
                start, end = self._ends[op.string("callee") or ""]
                current.leads_to(start)
                current = self._stretch(end)
            elif op.effect not in _TOUCH_NO_MEMORY and op.name != "scf.while":
                current.own |= self._access(op)
            if op.regions:
                current = self._add_regions(op, current)
        return current

    def _add_regions(self, op: Op, before: _Stretch) -> _Stretch:
        """Any region may be skipped, and those of a loop may follow each other in any order."""
        start = self._stretch(before)
        end = self._stretch(start)
        for region in op.regions:
            self._add_region(region, start, end)
        if op.name not in RUN_ONCE:
            end.leads_to(start)
        return self._stretch(end)

    def _access(self, op: Op) -> _BufferUse:
        if not any(map(self._is_buffer, _memrefs(op.inputs))):
            return _BufferUse.NONE
        return (
            _BufferUse.READ if op.effect in (Effect.READS, Effect.CONVERGENT) else _BufferUse.WRITE
        )

    def _may_be_buffer(self, memref: SSAValue) -> bool:
        while isinstance(op := memref.owner, Op):
            if op.name in _OWN_MEMORY:
                return op.name == "memref.get_global" and op.string("name") == FAULTS
            viewed = _memrefs(op.inputs)
            if len(viewed) != 1 or op.regions or op.name == "func.call":
                break
            (memref,) = viewed
        if _is_attribution(memref):
            return False
        space = space_of(cast(MemRefType, memref.type))
        return not (self._types_tell and space in ("workgroup", "private"))


def _memrefs(values: Iterable[SSAValue]) -> list[SSAValue]:
    return [value for value in values if type(value.type) in (MemRefType, UnrankedMemRefType)]


def _is_attribution(value: SSAValue) -> bool:
    if not isinstance(value, BlockArgument) or value.block.prev_block is not None:
        return False
    function = cast(Op, value.block.parent_op())
    return function.name == "gpu.func" and value.index >= len(function.function_type.inputs)
