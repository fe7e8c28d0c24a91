"""Parallel loops within a kernel, which each invocation runs in order."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial, reduce
from itertools import islice
from math import prod
from typing import Any, cast

from xdsl.ir import Block

from gpuspv.lowering.collectives import loops
from gpuspv.lowering.core.context import Context
from gpuspv.lowering.core.rules import rule
from gpuspv.lowering.core.vectors import Vector, chunkwise
from gpuspv.lowering.memory.carrying import Carrier
from gpuspv.lowering.memory.descriptor import vector_shape
from gpuspv.lowering.numerics import floats
from gpuspv.lowering.numerics.combining import combine
from gpuspv.lowering.ops.affine import results_of
from gpuspv.lowering.ops.constants import mixed_indices
from gpuspv.lowering.ops.integer_arithmetic import signed_maximum, signed_minimum
from gpuspv.mlir.dialects.affine import bound_groups, reduction_kinds
from gpuspv.mlir.ir.combining import identity_bits
from gpuspv.mlir.ir.op import Op
from gpuspv.spirv.builder import Bounds
from gpuspv.spirv.requirements import UnsupportedError
from gpuspv.spirv.values import Value


def _nest(
    context: Context,
    op: Op,
    levels: Sequence[Bounds],
    initial: Sequence[Any],
    reducers: Sequence[Callable[[Any, Any], Any]],
) -> list[Any]:
    carrier = Carrier(context, op.results)

    def within(outer: list[Value], state: list[Value]) -> list[Value]:
        if len(outer) < len(levels):
            bounds = levels[len(outer)]
            return loops.count(context, op, bounds, state, lambda i, s: within([*outer, i], s))
        terms = context.lower_block(op.regions[0].blocks[0], outer)
        triples = zip(reducers, carrier.rebuild(state), terms, strict=True)
        return carrier.flatten([reducer(total, term) for reducer, total, term in triples])

    return carrier.rebuild(within([], carrier.flatten(initial)))


@rule("scf.parallel")
def parallel(context: Context, op: Op, *operands: Any) -> list[Any]:
    *bounds, initial = map(context.lowered, op.segments())

    def reduce_in(block: Block, total: Any, term: Any) -> Any:
        return context.lower_block(block, [total, term])[0]

    reduction = cast("Op", op.regions[0].blocks[0].last_op)
    reducers = [partial(reduce_in, region.blocks[0]) for region in reduction.regions]
    return _nest(context, op, list(zip(*bounds, strict=True)), initial, reducers)


@rule("scf.forall")
def forall(context: Context, op: Op, *operands: Value) -> list[Any]:
    if op.get("mapping") is not None:
        raise UnsupportedError(
            "has a mapping to threads or blocks, which has not been applied",
            "apply it first, for example with transform.gpu.map_nested_forall_to_threads",
        )
    dynamic, index = iter(operands), context.index.type
    starts, stops, steps = (
        [index.coerce(bound) for bound in mixed_indices(op, f"static{name}", dynamic)]
        for name in ("LowerBound", "UpperBound", "Step")
    )
    return _nest(context, op, list(zip(starts, stops, steps, strict=True)), [], [])


@rule("affine.parallel")
def affine_parallel(context: Context, op: Op, *operands: Value) -> list[Any]:
    lower_map = op.affine_map("lowerBoundsMap")
    lower = iter(results_of(context, lower_map, operands))
    rest = operands[lower_map.num_dims + lower_map.num_symbols :]
    upper = iter(results_of(context, op.affine_map("upperBoundsMap"), rest))
    starts = [reduce(signed_maximum, islice(lower, n)) for n in bound_groups(op, "lower")]
    stops = [reduce(signed_minimum, islice(upper, n)) for n in bound_groups(op, "upper")]
    steps = [context.index.type.constant(step) for step in op.integers("steps")]
    initial: list[Value | Vector] = []
    reducers = []
    for keyword, result in zip(reduction_kinds(op), op.results, strict=True):
        if keyword == "assign":
            raise UnsupportedError("cannot reduce with 'assign'")
        kind, shape = context.kind(result.type), vector_shape(result.type)
        start = floats.constant(kind, identity_bits(keyword, kind.name, kind.bits))
        initial.append(Vector.splat(start, prod(shape)) if shape else start)
        reducers.append(partial(chunkwise, partial(combine, context, keyword, kind)))
    return _nest(context, op, list(zip(starts, stops, steps, strict=True)), initial, reducers)
