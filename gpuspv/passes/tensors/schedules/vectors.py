"""Rewrites a kernel to compute neighbouring points as vectors, for a CPU's single thread."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from typing import Any

from xdsl.ir import Attribute

from gpuspv.mlir.ir import types
from gpuspv.passes.tensors.emitter import Emitter
from gpuspv.passes.tensors.expressions import Expr, rewrite, substitute
from gpuspv.passes.tensors.indices import ZERO, Axis, Index, estimated_points
from gpuspv.passes.tensors.kernel import Kernel, Store
from gpuspv.passes.tensors.scalars import Apply, Operator, Pick, Reduce

LANES = 4
"""The longest vector that needs no capability."""
CACHE_LINE = 16
"""In elements. A loop down columns takes this many, so that it uses all of what it fetches."""
_LONG_LOOP = 32


def widened(operator: Operator, lanes: int) -> Operator:
    """Return the op that does the same to each lane of vectors."""
    if lanes == 1:
        return operator
    results = [types.vector_type(result, [lanes]) for result in operator.results]
    return Operator(operator.name, results, operator.properties, operator.written)


def run_in_vectors(
    emitter: Emitter, kernel: Kernel, axis: Axis, first: Index, count: Index, unit: int = 1
) -> None:
    """Do some points along an axis, a multiple of `unit`: vectors, and then the rest."""
    is_long = any(estimated_points(loop.axes) > _LONG_LOOP for loop in kernel.loops)
    lanes = CACHE_LINE if is_long and count.bounds[1] >= CACHE_LINE else LANES
    vector, rest = Axis(count // lanes), Axis(count % lanes)
    if vector.extent is not ZERO:
        work = _along_parallel_axis(kernel, axis, first + vector.index * lanes, lanes)
        emitter.run(work, [vector])
    if rest.extent is not ZERO and unit % lanes:
        emitter.run(kernel.at({axis: first + vector.extent * lanes + rest.index}), [rest])


def _along_parallel_axis(kernel: Kernel, axis: Axis, first: Index, lanes: int) -> Kernel:
    """Return the work of some points, from `first` on."""
    places = [{axis: first + lane} for lane in range(lanes)]
    vectors = _vectors([store.value for store in kernel.stores], axis, first, lanes)
    stores = [
        Store(store.buffer, tuple(map(Index.of, substitute(store.indices, place))), value)
        for store, vector in zip(kernel.stores, vectors, strict=True)
        for place, value in zip(places, _lanes(vector), strict=True)
    ]
    axes = tuple(each for each in kernel.axes if each is not axis)
    return replace(kernel, axes=axes, stores=tuple(stores))


def along_reductions(kernel: Kernel) -> Kernel:
    """Give each reduction vectors of partial results, and a loop for the terms left over."""

    def rule(loop: Any, operands: tuple[Expr, ...]) -> Expr | None:
        if not isinstance(loop, Reduce) or not loop.axes or not _is_lane(loop.type):
            return None
        (initial, term), (*outer, last) = operands, loop.axes
        if last.extent.estimate < 2 * LANES:
            return None
        rounds, rest = Axis(last.extent // LANES), Axis(last.extent % LANES)
        (terms,) = _vectors([term], last, rounds.index * LANES, LANES)
        identity = _packed([loop.identity] * LANES)
        totals = Reduce.of([*outer, rounds], widened(loop.combiner, LANES), identity, terms)
        total: Expr = reduce(loop.combiner, _lanes(totals), initial)
        if rest.extent is ZERO:
            return total
        (left_over,) = substitute([term], {last: rounds.extent * LANES + rest.index})
        return Reduce.of([*outer, rest], loop.combiner, total, left_over)

    return kernel.with_roots(rewrite(kernel.roots, rule))


def _vectors(roots: Sequence[Expr], axis: Axis, first: Index, lanes: int) -> list[Expr]:
    def inside(expr: Expr) -> Sequence[Expr]:
        return expr.operands if axis in expr.free and _has_vector_form(expr) else ()

    def rule(expr: Any, operands: tuple[Expr, ...]) -> Expr:
        if not operands:
            return _packed([substitute([expr], {axis: first + n})[0] for n in range(lanes)])
        if isinstance(expr, Reduce):
            return Reduce.of(expr.axes, widened(expr.combiner, lanes), *operands)
        return widened(expr.detail, lanes)(*operands)

    return rewrite(roots, rule, inside)


def _has_vector_form(expr: Expr) -> bool:
    if isinstance(expr, Apply):
        if len(expr.detail.results) != 1 or expr.detail.name.startswith("index."):
            return False
    elif not isinstance(expr, Reduce):
        return False
    return all(_is_lane(each.type) for each in (expr, *expr.operands))


def _is_lane(type: Attribute) -> bool:
    return type is not types.INDEX


def _packed(lanes: Sequence[Expr]) -> Expr:
    type = types.vector_type(lanes[0].type, [len(lanes)])
    return Operator.named("vector.from_elements", type)(*lanes)


def _lanes(vector: Expr) -> list[Expr]:
    element, (count,) = types.element_of(vector.type), types.shape_of(vector.type)
    parts = Operator("vector.to_elements", [element] * count, {})(vector)
    return [Pick.make(element, (parts,), lane) for lane in range(count)]
