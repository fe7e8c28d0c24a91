"""The memory plan: copies that can be left out, writes that need a temporary, and the arena."""

from __future__ import annotations

from bisect import bisect_left, insort
from collections.abc import Iterator, Sequence
from dataclasses import replace

from gpuspv.passes.tensors.buffers import Buffer
from gpuspv.passes.tensors.expressions import Expr, walk
from gpuspv.passes.tensors.graph import Graph, Handover, Work
from gpuspv.passes.tensors.indices import Index
from gpuspv.passes.tensors.kernel import Kernel, Store
from gpuspv.passes.tensors.scalars import Load, Memory
from gpuspv.passes.tensors.siblings import joined

ALIGNMENT = 256
"""The largest that any Vulkan device may ask of a buffer's offset."""

Step = Work | Handover


def plan(graph: Graph, steps: Sequence[Step]) -> list[tuple[Step, list[Buffer]]]:
    """Return the steps to run, each with the graph's buffers that no later one needs."""
    steps = joined(_without_moves(graph, steps))
    steps = [part for step in steps for part in _staged(graph, step)]
    last_uses = {buffer.root: n for n, step in enumerate(steps) for buffer in step.buffers}
    ended: list[list[Buffer]] = [[] for _ in steps]
    for buffer, position in last_uses.items():
        if buffer.owner is graph and not buffer.escapes:
            ended[position].append(buffer)
    return list(zip(steps, ended, strict=True))


def _without_moves(graph: Graph, steps: Sequence[Step]) -> Iterator[Step]:
    """Leave out each copy of a buffer that is not needed afterwards, and use that one instead."""
    last_uses = {buffer: n for n, step in enumerate(steps) for buffer in step.buffers}
    for position, step in enumerate(steps):
        if isinstance(step, Work) and step.is_copy:
            ((target, indices, value),) = step.kernel.stores
            if isinstance(value, Load) and value.operands == indices:
                source, last = value.detail, last_uses[value.detail]
                is_free = (
                    source.owner is graph and not source.escapes and source.size is target.size
                )
                is_last = last == position or (
                    last == position + 1 and _updates(steps[last], target)
                )
                if is_free and is_last:
                    target.moved_to = source
                    source.root.escapes |= target.escapes
                    continue
        yield step


def _updates(step: Step, target: Buffer) -> bool:
    """Tell whether a step writes into a copy, and could be staged if it reads the original."""
    if isinstance(step, Handover) or step.kernel.ordered:
        return False
    return any(store.buffer is target for store in step.kernel.stores)


def _staged(graph: Graph, step: Step) -> Iterator[Step]:
    """Split a kernel that would overwrite what its other threads have yet to read."""
    if isinstance(step, Handover) or not _reads_what_it_writes(step.kernel):
        yield step
        return
    kernel = step.kernel
    indices, shape = [axis.index for axis in kernel.axes], [axis.extent for axis in kernel.axes]
    first: list[Store] = []
    second: list[Store] = []

    def kept(value: Expr) -> Expr:
        temporary = graph.temporary(value.type, shape)
        first.append(temporary.store(indices, value))
        return temporary[indices]

    for store in kernel.stores:
        position = (Index.of(kept(i)) if _loads_from(i, store.buffer) else i for i in store.indices)
        second.append(Store(store.buffer, tuple(position), kept(store.value)))
    yield replace(step, kernel=replace(kernel, stores=tuple(first)))
    yield replace(step, kernel=Kernel(kernel.axes, tuple(second)))


def _loads_from(index: Index, buffer: Buffer) -> bool:
    return any(isinstance(e, Load | Memory) and e.detail.root is buffer.root for e in walk([index]))


def _reads_what_it_writes(kernel: Kernel) -> bool:
    if kernel.ordered or not kernel.axes:
        return False
    written = {store.buffer.root: store.indices for store in kernel.stores}
    reads = (expr for expr in kernel.expressions if isinstance(expr, Load | Memory))
    return any(written.get(read.detail.root, read.operands) != read.operands for read in reads)


class Arena:
    """Hands out the ranges of one allocation, in the order in which the program needs them."""

    def __init__(self) -> None:
        self.size = 0
        self._taken: list[tuple[int, int]] = []

    def take(self, size: int) -> int:
        """Return the start of the smallest gap that is large enough, or else of the free end."""
        size = -(-max(size, 1) // ALIGNMENT) * ALIGNMENT
        ends = [0, *(end for _, end in self._taken)]
        gaps = ((start - end, end) for (start, _), end in zip(self._taken, ends, strict=False))
        _, start = min((gap for gap in gaps if gap[0] >= size), default=(0, ends[-1]))
        insort(self._taken, (start, start + size))
        self.size = max(self.size, start + size)
        return start

    def release(self, start: int) -> None:
        del self._taken[bisect_left(self._taken, (start,))]
