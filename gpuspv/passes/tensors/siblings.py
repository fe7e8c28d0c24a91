"""Joins kernels that stand at one op and share work, as the results of one `linalg.generic` do."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

from gpuspv.passes.tensors.buffers import Buffer
from gpuspv.passes.tensors.fusion import MOST_BUFFERS
from gpuspv.passes.tensors.graph import Handover, Work
from gpuspv.passes.tensors.kernel import Kernel
from gpuspv.passes.tensors.scalars import Apply, Load


def joined(steps: Iterable[Work | Handover]) -> list[Work | Handover]:
    result: list[Work | Handover] = []
    for step in steps:
        last = result[-1] if result else None
        if isinstance(step, Work) and isinstance(last, Work) and step.anchor is last.anchor:
            kernel = _both(last.kernel, step.kernel)
            if kernel is not None:
                result[-1] = replace(last, kernel=kernel, is_copy=False)
                continue
        result.append(step)
    return result


def _both(first: Kernel, second: Kernel) -> Kernel | None:
    shapes = ([(a.extent, a in kernel.rows) for a in kernel.axes] for kernel in (first, second))
    if next(shapes) != next(shapes) or len({*first.buffers, *second.buffers}) > MOST_BUFFERS:
        return None
    for one, other in ((first, second), (second, first)):
        if (
            one.effects
            or one.ordered
            or not _written(one).isdisjoint(b.root for b in other.buffers)
        ):
            return None
    pairs = zip(second.axes, first.axes, strict=True)
    second = second.at({own: other.index for own, other in pairs})
    shared = set(first.expressions).intersection(second.expressions)
    if not any(isinstance(expr, Apply | Load) for expr in shared):
        return None
    return replace(first, stores=first.stores + second.stores)


def _written(kernel: Kernel) -> set[Buffer]:
    return {store.buffer.root for store in kernel.stores}
