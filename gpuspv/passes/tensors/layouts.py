"""Orders each product's loops, and lays its constant weights out as those loops read them.

The weights become panels: up to 64 neighbouring results' values for one step of the reduction,
then their values for the next step. That suits a GPU's coalesced loads and a CPU's vectors and
prefetcher alike, so one copy serves all targets.
"""

from __future__ import annotations

from collections.abc import Sequence
from io import BytesIO
from math import prod
from typing import Any

from gpuspv.mlir.ir.constants import UNSIGNED_CODES
from gpuspv.passes.tensors.buffers import Buffer
from gpuspv.passes.tensors.expressions import Expr, rewrite, walk
from gpuspv.passes.tensors.indices import Axis, Index, flatten
from gpuspv.passes.tensors.kernel import Kernel
from gpuspv.passes.tensors.products import Dimension, product_in
from gpuspv.passes.tensors.scalars import Load, Reduce, Within, load

_PANEL_WIDTHS = (64, 32, 16, 8)
_NARROWEST = 4
_MOST_PADDING = 1.25
_SHORT_LOOP = 8

_Run = tuple[int, int]
"""A count of elements, and the distance between them."""


class Layouts:
    """Remembers what it has laid out, so that kernels which read weights alike share them."""

    def __init__(self) -> None:
        self._panels: dict[tuple[Any, ...], Buffer] = {}

    def arranged(self, kernel: Kernel) -> Kernel:
        product = product_in(kernel.simplified()) if kernel.loops else None
        if product is None:
            return kernel
        orders: dict[Expr, Sequence[Axis]] = {}
        loads: dict[Expr, Expr] = {}
        for loop, left, right in product.contractions:
            orders[loop] = _loop_order(loop)
            for factor, side in ((left, product.m), (right, product.n)):
                for expr in walk([factor]):
                    if isinstance(expr, Load) and expr.detail.data is not None:
                        loads[expr] = self._from_panels(expr, product.batch, side, orders[loop])

        def rule(expr: Any, operands: tuple[Expr, ...]) -> Expr | None:
            return expr.over(orders[expr], operands) if expr in orders else loads.get(expr)

        return product.kernel.with_roots(rewrite(product.kernel.roots, rule))

    def _from_panels(
        self, weight: Load, batch: Dimension, side: Dimension, reduced: Sequence[Axis]
    ) -> Expr:
        buffer, (position,) = weight.detail, weight.operands
        outer = [axis for axis in (*batch.axes, *side.axes) if axis in weight.free]
        inner = [axis for axis in reduced if axis in weight.free]
        runs = [_run(position, axis) for axis in (*outer, *inner)]
        is_plain = all(isinstance(factor, Axis) for factor in position.operands)
        is_matrix = inner and not weight.free.isdisjoint(side.axes)
        if not (is_matrix and is_plain and all(count for count, _ in runs)):
            return weight
        is_repeated = prod(count for count, _ in runs) > buffer.size.estimate
        is_inside = position.is_below(buffer.size)
        if is_repeated or not is_inside or buffer.element_bytes not in UNSIGNED_CODES:
            return weight
        *others, along = outer
        count = along.extent.estimate
        frugal = (w for w in _PANEL_WIDTHS if -(-count // w) * w <= count * _MOST_PADDING)
        width = next(frugal, _NARROWEST)
        shape = [axis.extent for axis in others] + [along.extent.ceildiv(width)]
        shape += [*(axis.extent for axis in inner), Index.of(width)]
        indices = [axis.index for axis in others] + [along.index // width]
        indices += [*(axis.index for axis in inner), along.index % width]
        key = buffer, position.constant, len(others), *runs
        if key not in self._panels:
            data = _panels(buffer, position.constant, runs, len(others), width)
            size = Index.of(len(data) // buffer.element_bytes)
            self._panels[key] = Buffer(buffer.element, size, data=data)
        return load(self._panels[key], [flatten(indices, shape)])


def _loop_order(loop: Reduce) -> Sequence[Axis]:
    """Put a long axis innermost, and leave the tests of a padded window to the outer loops."""
    tests = (expr for expr in walk([loop.term]) if isinstance(expr, Within))
    tested = frozenset().union(*(test.free for test in tests))
    free = [axis for axis in loop.axes if axis not in tested]
    last = loop.axes[-1]
    if not free or (last in free and last.extent.estimate >= _SHORT_LOOP):
        return loop.axes
    longest = max(reversed(free), key=lambda axis: axis.extent.estimate)
    return [*(axis for axis in loop.axes if axis is not longest), longest]


def _run(position: Index, axis: Axis) -> _Run:
    """The count is zero unless it is known, and the axis steps through memory evenly."""
    stride = position.stride(axis)
    step = 0 if stride is None else stride.number or 0
    return (axis.extent.number or 0) if step else 0, step


def _panels(buffer: Buffer, first: int, runs: Sequence[_Run], along: int, width: int) -> bytes:
    """The result is the only copy that this makes, since a matrix may be most of a model."""
    source = memoryview(buffer.data or b"").cast(UNSIGNED_CODES[buffer.element_bytes])
    count, step = runs[along]
    rows = _offsets(runs[along + 1 :])
    result = BytesIO()
    for origin in _offsets(runs[:along]):
        for column in range(0, count, width):
            taken = min(width, count - column)
            padding = bytes((width - taken) * source.itemsize)
            corner, reach = first + origin + column * step, taken * step
            for row in rows:
                start = corner + row
                stop = start + reach if start + reach >= 0 else None
                result.write(source[start:stop:step].tobytes() + padding)
    return result.getvalue()


def _offsets(runs: Sequence[_Run]) -> list[int]:
    offsets = [0]
    for count, step in runs:
        offsets = [offset + n * step for offset in offsets for n in range(count)]
    return offsets
