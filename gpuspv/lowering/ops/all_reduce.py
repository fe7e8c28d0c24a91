"""`gpu.all_reduce`, through workgroup memory."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from math import isqrt

from gpuspv.lowering.collectives import lanes
from gpuspv.lowering.collectives.active_count import count_active
from gpuspv.lowering.collectives.predication import under
from gpuspv.lowering.collectives.reducing import Reduction, Widening
from gpuspv.lowering.core.context import Context
from gpuspv.lowering.core.device_type import on_cpu
from gpuspv.lowering.core.kinds import Kind
from gpuspv.lowering.core.rules import rule
from gpuspv.lowering.memory.access import load_scalar, store_scalar
from gpuspv.lowering.memory.descriptor import Index
from gpuspv.lowering.memory.storage import Storage
from gpuspv.mlir.ir.op import Op
from gpuspv.spirv.builder import LoopHints, Pace
from gpuspv.spirv.grammar import ENUMS
from gpuspv.spirv.values import Value

Combine = Callable[[Value, Value], Value]
FoldRound = Callable[[Value, Callable[[Value], None]], None]
"""Folds a number of cells, and has one invocation pass the result to a function."""

# How many terms the memory holds. A workgroup that has more takes several rounds.
_MOST_TERMS = 1024
_MOST_TERMS_IF_UNKNOWN = 256
_MOST_TERMS_FOR_ONE_FOLD = 32


@rule("gpu.all_reduce")
def all_reduce(context: Context, op: Op, value: Value) -> Value:
    if lanes.invocations(context).known == 1:
        return value
    kind, keywords = context.kind(op.inputs[0].type), op.words("op")
    if not keywords:
        return _by_region(context, op, Widening(context, kind), value)
    reduction = Reduction(context, keywords[0], kind)
    scratch, term = _Scratch(context, reduction.kind, reduction.combine), reduction.term(value)
    has_own = context.spirv.needs.allows(lanes.ARITHMETIC) and reduction.is_in_arithmetic
    if has_own and not lanes.prefers_plain_ops(context):
        return reduction.narrow(_over_subgroups(context, scratch, reduction, term))
    if context.spirv.is_opencl or not scratch.takes_one_round:
        return reduction.narrow(_over_invocations(context, scratch, term))
    # A CPU pays for each barrier, and a GPU for the threads that idle during a run.
    (total,) = context.spirv.if_else(
        on_cpu(context.spirv).ne(0),
        lambda: [_over_invocations(context, scratch, term)],
        lambda: [_as_tree(context, op, scratch, reduction, term)],
    )
    return reduction.narrow(total)


def _as_tree(
    context: Context, op: Op, scratch: _Scratch, reduction: Reduction, term: Value
) -> Value:
    """The lower half of the invocations take in the terms of the upper half, again and again."""
    spirv, number, count = context.spirv, lanes.invocation_number(context), scratch.capacity

    def halve(state: list[Value]) -> list[Value]:
        span, total = state

        def take_in() -> list[Value]:
            merged = reduction.combine(total, scratch.load(number + span))
            scratch.store(number, merged)
            return [merged]

        has_partner = number < (span if count.bit_count() == 1 else _least(span, count - span))
        (total,) = spirv.if_else(has_partner, take_in, lambda: [total])
        scratch.barrier()
        return [span >> 1, total]

    scratch.store(number, term)
    scratch.barrier()
    initial = [number.type.constant(1 << (count - 1).bit_length() - 1), term]
    spirv.loop(initial, lambda state: (state[0].ne(0), state), halve, LoopHints(has_pure_test=True))
    total = scratch.load(0)
    is_only_one = context.backend.survey.named([op.name]) == [op]
    if not (is_only_one and op.parent is context.kernel.op.body.first_block):
        scratch.barrier()  # The next reduction overwrites the first cell.
    return total


def _by_region(context: Context, op: Op, widening: Widening, value: Value) -> Value:
    def combine(a: Value, b: Value) -> Value:
        operands = [widening.narrow(a), widening.narrow(b)]
        return widening.widen(context.lower_region(op.regions[0], operands, op.results)[0])

    scratch = _Scratch(context, widening.kind, combine)
    term, predicate = widening.widen(value), context.predicate
    if predicate is None:
        return widening.narrow(_over_invocations(context, scratch, term))
    # A region has no neutral value, so the terms of the threads that take part close ranks.
    count, position = (n.resize(context.index.type) for n in count_active(context, predicate))
    position = count.eq(lanes.invocations(context)).select(
        lanes.invocation_number(context), position
    )
    with under(context, None):
        return widening.narrow(_in_runs(context, scratch, term, predicate, position, count))


def _over_invocations(context: Context, scratch: _Scratch, term: Value) -> Value:
    always, number = context.spirv.boolean().constant(True), lanes.invocation_number(context)
    return _in_runs(context, scratch, term, always, number, lanes.invocations(context))


def _in_runs(
    context: Context, scratch: _Scratch, term: Value, has_term: Value, position: Value, terms: Value
) -> Value:
    """A few invocations each fold a run of the terms, and the first folds their results.

    That takes three barriers, where a tree takes one for each level. It also keeps the terms in
    order, so a region need not be commutative.
    """
    spirv, index, number = context.spirv, context.index.type, lanes.invocation_number(context)
    # An odd length keeps the runs in different memory banks.
    run = 1 if scratch.capacity <= _MOST_TERMS_FOR_ONE_FOLD else isqrt(scratch.capacity) | 1

    def fold(start: Value, stop: Value, step: int) -> Value:
        return scratch.fold(scratch.load(start), (start + step, stop, index.constant(step)))

    def fold_round(count: Value, add_to_total: Callable[[Value], None]) -> None:
        if run > 1:
            start = number * run
            stop = _least(start + run, count)
            spirv.if_else(start < count, lambda: scratch.store(start, fold(start, stop, 1)))
            scratch.barrier()
        spirv.if_else(number.eq(0), lambda: add_to_total(fold(index.constant(0), count, run)))

    return scratch.reduce(term, has_term, position, terms, fold_round)


def _over_subgroups(
    context: Context, scratch: _Scratch, reduction: Reduction, term: Value
) -> Value:
    """Each subgroup reduces its terms, and the first reduces their results."""
    spirv = context.spirv
    subgroup, subgroups = lanes.builtin(context, "SubgroupId"), lanes.subgroup_count(context)
    is_elected = lanes.across(context, "GroupNonUniformElect", spirv.boolean())

    def count_lanes(operation: str) -> Value:
        operands = ENUMS["GroupOperation"][operation], spirv.u32.constant(1).id
        return lanes.across(context, "GroupNonUniformIAdd", spirv.u32, *operands)

    def fold_round(count: Value, add_to_total: Callable[[Value], None]) -> None:
        # No subgroup instruction is in a branch, where lanes need not meet again after a loop.
        # The lanes are counted, since Vulkan does not promise that a subgroup is full.
        is_first = subgroup.eq(0)
        bounds = count_lanes("ExclusiveScan"), is_first.select(count, 0), count_lanes("Reduce")
        part = reduction.natively(lanes.ARITHMETIC, scratch.fold(reduction.identity(), bounds))
        spirv.if_else(is_first & is_elected, lambda: add_to_total(part))

    part = reduction.natively(lanes.ARITHMETIC, term)
    return scratch.reduce(part, is_elected, subgroup, subgroups, fold_round)


class _Cells(dict[Kind, Storage]):
    """The workgroup memory of a kernel's reductions."""


class _Scratch:
    """Cells for the terms, then one for the total. A kernel's reductions of one kind share them.

    No barrier is needed between two reductions: the terms are read before the last barrier of
    one, and the total is written after the first barrier of the next.
    """

    def __init__(self, context: Context, kind: Kind, combine: Combine) -> None:
        self._context = context
        self._kind = kind
        self._combine = combine
        known = lanes.invocations(context).known
        self.capacity = _MOST_TERMS_IF_UNKNOWN if known is None else min(known, _MOST_TERMS)
        self.takes_one_round = known == self.capacity
        shared = context.state(_Cells)
        if kind not in shared:
            name, cells = f"{context.kernel.signature.name}_reduce_{kind.name}", self.capacity + 1
            shared[kind] = context.backend.variable(context, "workgroup", kind, cells, name)
        self._storage = shared[kind]

    def reduce(
        self, term: Value, has_term: Value, position: Value, count: Value, fold_round: FoldRound
    ) -> Value:
        """Store `count` terms by their positions, as many at a time as fit, and fold them."""
        spirv, index, capacity = self._context.spirv, self._context.index.type, self.capacity

        def one_of_several_rounds(state: list[Value]) -> tuple[Value, list[Value]]:
            (first,) = state
            cell = position - first
            spirv.if_else(has_term & (cell < capacity), lambda: self.store(cell, term))
            self.barrier()
            fold_round(_least(count - first, capacity), partial(self._add_to_total, first.ne(0)))
            self.barrier()
            following = first + capacity
            return following < count, [following]

        if self.takes_one_round:
            spirv.if_else(has_term, lambda: self.store(position, term))
            self.barrier()
            fold_round(count, partial(self.store, capacity))
            self.barrier()
        else:
            spirv.loop([index.constant(0)], one_of_several_rounds, hints=LoopHints(Pace.LOCKSTEP))
        return self.load(capacity)

    def _add_to_total(self, has_total: Value, part: Value) -> None:
        (total,) = self._context.spirv.if_else(
            has_total, lambda: [self._combine(self.load(self.capacity), part)], lambda: [part]
        )
        self.store(self.capacity, total)

    def fold(self, first: Value, bounds: tuple[Value, Value, Value]) -> Value:
        """Combine a value with the cells from a start to a stop, in steps."""
        return self._context.spirv.count(
            bounds, [first], lambda cell, totals: [self._combine(totals[0], self.load(cell))]
        )[0]

    def load(self, cell: Index) -> Value:
        return load_scalar(self._storage, self._kind, cell)

    def store(self, cell: Index, value: Value) -> None:
        store_scalar(self._storage, self._kind, cell, value)

    def barrier(self) -> None:
        self._context.backend.barrier("WorkgroupMemory")


def _least(a: Value, b: Value | int) -> Value:
    return (a < b).select(a, b)
