"""`gpu.all_reduce`, through workgroup memory.

Every invocation stores a term. A few invocations each fold a run of the terms, and the first
folds their results. That takes three barriers, where a tree takes one for each level. Terms are
combined in the order of their invocations, so a region need not be commutative.
"""

from __future__ import annotations

from collections.abc import Callable
from math import isqrt

from gpuspv.lowering import lanes
from gpuspv.lowering.context import Context
from gpuspv.lowering.convergence import Flow, flow_at
from gpuspv.lowering.kinds import Kind
from gpuspv.lowering.memory.access import load_scalar, store_scalar
from gpuspv.lowering.memory.storage import Storage
from gpuspv.lowering.reducing import Reduction, Widening
from gpuspv.lowering.rules import rule
from gpuspv.mlir.ir import Op
from gpuspv.spirv.requirements import UnsupportedError
from gpuspv.spirv.values import Value

Combine = Callable[[Value, Value], Value]

# How many terms the memory holds. A workgroup that has more takes several rounds.
_MOST_TERMS = 1024
_MOST_TERMS_IF_UNKNOWN = 256
_MOST_TERMS_FOR_ONE_FOLD = 32


@rule("gpu.all_reduce")
def all_reduce(context: Context, op: Op, value: Value) -> Value:
    if flow_at(context, op, "Workgroup") is Flow.DIVERGENT:
        raise UnsupportedError(
            "may be skipped by some threads, but here every thread has to reach it",
            "move it out, and have the other threads pass a neutral value such as 0",
            "or mark it `uniform`, if all of a workgroup's threads do reach it together",
        )
    if lanes.invocations(context).known == 1:
        return value
    kind, keywords = context.kind(op.inputs[0].type), op.words("op")
    if not keywords:
        return _by_region(context, op, Widening(context, kind), value)
    reduction = Reduction(context, keywords[0], kind)
    scratch, term = _Scratch(context, reduction.kind, reduction.combine), reduction.term(value)
    if context.spirv.needs.allows(lanes.ARITHMETIC) and not context.spirv.is_opencl:
        total = scratch.reduce_subgroups(reduction.natively(lanes.ARITHMETIC, term))
    else:
        total = scratch.reduce_invocations(term)
    return reduction.narrow(total)


def _by_region(context: Context, op: Op, widening: Widening, value: Value) -> Value:
    def combine(a: Value, b: Value) -> Value:
        operands = [widening.narrow(a), widening.narrow(b)]
        return widening.widen(context.lower_region(op.regions[0], operands, op.results)[0])

    scratch = _Scratch(context, widening.kind, combine)
    return widening.narrow(scratch.reduce_invocations(widening.widen(value)))


def _invocation_number(context: Context) -> Value:
    backend, number = context.backend, None
    for axis in (2, 1, 0):
        size = backend.workgroup_size(context, axis)
        if size.known != 1:
            position = backend.grid_position(context, "LocalInvocationId", axis)
            number = position if number is None else number * size + position
    assert number is not None
    return number


class _Scratch:
    """Cells for the terms, then one for the total. A kernel's reductions of one kind share them.

    No barrier is needed between two reductions: the terms are read before the last barrier of
    one, and the total is written after the first barrier of the next.
    """

    def __init__(self, context: Context, kind: Kind, combine: Combine) -> None:
        self._context = context
        self._kind = kind
        self._combine = combine
        self._number = _invocation_number(context)
        self._invocations = lanes.invocations(context)
        known = self._invocations.known
        self._capacity = _MOST_TERMS_IF_UNKNOWN if known is None else min(known, _MOST_TERMS)
        key = ("all_reduce", kind.name)
        if key not in context.made:
            name, cells = f"{context.kernel.signature.name}_reduce_{kind.name}", self._capacity + 1
            context.made[key] = context.backend.variable(context, "workgroup", kind, cells, name)
        self._storage: Storage = context.made[key]

    def reduce_invocations(self, term: Value) -> Value:
        # An odd length keeps the runs in different memory banks.
        run = 1 if self._capacity <= _MOST_TERMS_FOR_ONE_FOLD else isqrt(self._capacity) | 1
        always = self._context.spirv.boolean().constant(True)
        return self._reduce(term, always, self._number, self._invocations, run)

    def reduce_subgroups(self, term: Value) -> Value:
        """Reduce terms that are each the same throughout a subgroup."""
        context = self._context
        position, count = (lanes.builtin(context, name) for name in ("SubgroupId", "NumSubgroups"))
        is_elected = lanes.across(context, "GroupNonUniformElect", context.spirv.boolean())
        return self._reduce(term, is_elected, position, count, run=1)

    def _reduce(
        self, term: Value, has_term: Value, position: Value, count: Value, run: int
    ) -> Value:
        spirv, index, capacity = self._context.spirv, self._context.index.type, self._capacity
        zero = index.constant(0)

        def one_round(first: Value, _: list[Value]) -> list[Value]:
            cell = position - first
            spirv.if_else(has_term & (cell < capacity), lambda: self._store(cell, term))
            self._fold_round(_least(count - first, capacity), run, first.ne(0))
            return []

        if self._invocations.known == capacity:
            spirv.if_else(has_term, lambda: self._store(position, term))
            self._fold_round(count, run, zero.ne(0))
        else:
            spirv.count((zero, count, index.constant(capacity)), [], one_round)
        return self._load(index.constant(capacity))

    def _fold_round(self, count: Value, run: int, has_total: Value) -> None:
        """Fold the first `count` cells into the total."""
        spirv, index = self._context.spirv, self._context.index.type
        total_cell = index.constant(self._capacity)

        def fold_run() -> None:
            self._store(start, self._fold(start, _least(start + run, count), 1))

        def fold_all() -> None:
            part = self._fold(index.constant(0), count, run)
            (total,) = spirv.if_else(
                has_total, lambda: [self._combine(self._load(total_cell), part)], lambda: [part]
            )
            self._store(total_cell, total)

        self._barrier()
        if run > 1:
            start = self._number * run
            spirv.if_else(start < count, fold_run)
            self._barrier()
        spirv.if_else(self._number.eq(0), fold_all)
        self._barrier()

    def _fold(self, start: Value, stop: Value, step: int) -> Value:
        return self._context.spirv.count(
            (start + step, stop, start.type.constant(step)),
            [self._load(start)],
            lambda cell, totals: [self._combine(totals[0], self._load(cell))],
        )[0]

    def _load(self, cell: Value) -> Value:
        return load_scalar(self._storage, self._kind, cell)

    def _store(self, cell: Value, value: Value) -> None:
        store_scalar(self._storage, self._kind, cell, value)

    def _barrier(self) -> None:
        self._context.backend.barrier("WorkgroupMemory")


def _least(a: Value, b: Value | int) -> Value:
    return (a < b).select(a, b)
