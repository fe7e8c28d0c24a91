"""Splits a long reduction with few results over two launches, so that it fills a device."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from gpuspv.passes.tensors.expressions import Expr, rewrite, substitute, walk
from gpuspv.passes.tensors.graph import Graph, Work
from gpuspv.passes.tensors.indices import ZERO, Axis, Index, estimated_points, points
from gpuspv.passes.tensors.kernel import Kernel
from gpuspv.passes.tensors.products import Dimension
from gpuspv.passes.tensors.scalars import Loop, Reduce, choose, within

_LONG = 1 << 15
"""The terms of a reduction that one workgroup is too slow for."""
_SHORTEST_PART = 2048
_FEW_ROWS = 256
_MOST_PARTS = 256


def split_reductions(graph: Graph, work: Work) -> Iterator[Work]:
    """Yield the kernels that compute partial results, and then what is left of the work."""
    while (loop := _first_long_reduction(work.kernel)) is not None:
        rows = [axis for axis in work.kernel.rows if axis in loop.free]
        part = Axis(_parts(loop))
        partials = graph.temporary(loop.type, [axis.extent for axis in (part, *rows)])
        indices = [axis.index for axis in (part, *rows)]
        store = partials.store(indices, _partial(loop, part))
        yield replace(work, kernel=Kernel((part, *rows), (store,)), is_copy=False)
        total = Reduce.of([part], loop.combiner, loop.initial, partials[indices])
        roots = rewrite(work.kernel.roots, lambda expr, _: total if expr is loop else None)  # noqa: B023
        work = replace(work, kernel=work.kernel.with_roots(roots))
    yield work


def _first_long_reduction(kernel: Kernel) -> Reduce | None:
    # One workgroup would still have to write a row's columns, so a softmax would gain little.
    if not kernel.loops or kernel.columns or kernel.effects or kernel.ordered:
        return None
    rows = points(kernel.rows).number
    if not rows or rows > _FEW_ROWS:
        return None
    for loop in kernel.loops:
        # A dynamic length is taken to be long only if the kernel has just one row.
        length = points(loop.axes).number
        is_long = rows == 1 if length is None else length >= _LONG
        is_alone = not any(isinstance(expr, Loop) for expr in walk(loop.operands[1:]))
        if isinstance(loop, Reduce) and is_long and is_alone:
            return loop
    return None


def _parts(loop: Reduce) -> int:
    """Return a count that divides the outermost axis, if there is a good one."""
    if points(loop.axes).number is None:
        return _MOST_PARTS // 4
    most = min(_MOST_PARTS, estimated_points(loop.axes) // _SHORTEST_PART)
    outermost = loop.axes[0].extent
    return next((n for n in range(most, most // 2, -1) if outermost % n is ZERO), most)


def _partial(loop: Reduce, part: Axis) -> Expr:
    divides = loop.axes[0].extent % part.extent is ZERO
    divided = Dimension(loop.axes[:1] if divides else loop.axes)
    step = Axis(divided.size.ceildiv(part.extent))
    position: Index = part.index * step.extent + step.index
    (term,) = substitute([loop.term], divided.at(position))
    if not divides:
        term = choose([within(position, divided.size)], term, loop.identity)
    axes = step, *loop.axes[len(divided.axes) :]
    return Reduce.of(axes, loop.combiner, loop.identity, term)
