"""Parallel loops, as nests of `scf.for`: one thread runs their steps in order."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from itertools import islice

from gpuspv.mlir.analysis.lookup import innermost
from gpuspv.mlir.builder import Operand, Value
from gpuspv.mlir.dialects.affine import bound_groups, reduction_kinds
from gpuspv.mlir.ir.op import Op
from gpuspv.passes.expand.affine import greatest, least, results_of
from gpuspv.passes.expand.builder import Expander
from gpuspv.passes.expand.combining import combine, identity

Accumulate = Callable[[Op, Sequence[Value]], Sequence[Operand]]
"""Takes the body's terminator and the totals so far, and returns the new totals."""


def _nest(
    b: Expander,
    op: Op,
    bounds: Iterable[tuple[Operand, Operand, Operand]],
    initial: Sequence[Operand],
    accumulate: Accumulate,
) -> Sequence[Operand]:
    levels = list(bounds)

    def within(counters: list[Value], totals: Sequence[Value]) -> Sequence[Operand]:
        if len(counters) == len(levels):
            return accumulate(b.splice(op.body.block, counters), totals)
        first, end, step = levels[len(counters)]
        return b.loop(
            first, end, step, lambda i, *carried: within([*counters, i], carried), *totals
        )

    return within([], b.values(initial))


def scf_parallel(b: Expander, op: Op) -> Sequence[Operand]:
    def accumulate(reduce: Op, totals: Sequence[Value]) -> Sequence[Operand]:
        steps = zip(reduce.regions, totals, reduce.inputs, strict=True)
        return [b.splice(region.block, [total, term]).inputs[0] for region, total, term in steps]

    firsts, ends, steps, initial = op.segments()
    return _nest(b, op, zip(firsts, ends, steps, strict=True), initial, accumulate)


def forall(b: Expander, op: Op) -> Sequence[Operand]:
    if op.get("mapping") is not None and innermost(op, "gpu.module"):
        raise op.error(
            "'scf.forall' has a mapping to threads or blocks, which has not been applied",
            "apply it first, for example with transform.gpu.map_nested_forall_to_threads",
        )
    names = "staticLowerBound", "staticUpperBound", "staticStep"
    firsts, ends, steps = map(b.mixed, [op] * 3, names, op.segments())
    return _nest(b, op, zip(firsts, ends, steps, strict=True), [], lambda ending, totals: [])


def affine_parallel(b: Expander, op: Op) -> Sequence[Operand]:
    lower_map, kinds = op.affine_map("lowerBoundsMap"), reduction_kinds(op)
    split = lower_map.num_dims + lower_map.num_symbols
    lower = iter(results_of(b, op, "lowerBoundsMap", op.inputs[:split]))
    upper = iter(results_of(b, op, "upperBoundsMap", op.inputs[split:]))
    firsts = [greatest(b, islice(lower, count)) for count in bound_groups(op, "lower")]
    ends = [least(b, islice(upper, count)) for count in bound_groups(op, "upper")]
    initial = [identity(b, kind, type) for kind, type in zip(kinds, op.result_types, strict=True)]

    def accumulate(ending: Op, totals: Sequence[Value]) -> Sequence[Operand]:
        return list(map(combine, kinds, totals, b.values(ending.inputs)))

    return _nest(b, op, zip(firsts, ends, op.integers("steps"), strict=True), initial, accumulate)
