"""`gpu.subgroup_reduce`, by the target's own instruction or from those that it has."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from gpuspv.lowering.collectives import lanes
from gpuspv.lowering.collectives.convergence import all_lanes_reach
from gpuspv.lowering.collectives.lanes import ARITHMETIC, BALLOT, CLUSTERED, GROUPS, SHUFFLE
from gpuspv.lowering.collectives.reducing import Reduction
from gpuspv.lowering.core.context import Context
from gpuspv.lowering.core.rules import rule
from gpuspv.lowering.core.vectors import Vector, lanes_of
from gpuspv.mlir.ir.op import Op
from gpuspv.spirv.builder import LoopHints, Pace, Step
from gpuspv.spirv.values import Value

Method = Callable[[list[Value]], list[Value]]
"""Reduces each of some widened scalars."""

_MARK_UNIFORM = "or mark the op `uniform`, if all of a subgroup's lanes reach it together"


class _Cluster(NamedTuple):
    size: int | None
    """None is the whole subgroup."""
    stride: int

    def number(self, lane: Value) -> Value:
        """Return the number of the cluster that a lane is in."""
        if self.size is None:
            return lane.type.constant(0)
        return lane // self.size & -self.stride | lane & (self.stride - 1)


@rule("gpu.subgroup_reduce")
def subgroup_reduce(context: Context, op: Op, value: Value | Vector) -> Value | Vector:
    cluster = _Cluster(op.integer("cluster_size"), op.integer("cluster_stride") or 1)
    if cluster.size == 1:
        return value
    if cluster.size is not None:
        lanes.require_lanes(context, cluster.size * cluster.stride)
    reduction = Reduction(context, op.words("op")[0], context.kind(op.inputs[0].type))
    method = _choose_method(context, op, reduction, cluster)
    totals = method([reduction.term(scalar) for scalar in lanes_of(value)])
    scalars = [reduction.narrow(total) for total in totals]
    return Vector.of(scalars) if isinstance(value, Vector) else scalars[0]


def least_of(context: Context, op: Op, number: Value) -> Value:
    """Return the least of an unsigned word, over the lanes that an op is meant for."""
    reduction = Reduction(context, "minui", context.backend.kind("i32"))
    return _choose_method(context, op, reduction, _Cluster(None, 1))([reduction.term(number)])[0]


def _choose_method(context: Context, op: Op, reduction: Reduction, cluster: _Cluster) -> Method:
    allows, is_opencl = context.spirv.needs.allows, context.spirv.is_opencl

    def natively(capability: str) -> Method:
        return lambda values: [reduction.natively(capability, v, cluster.size) for v in values]

    own = ARITHMETIC if cluster.size is None else CLUSTERED
    has_own = cluster.stride == 1 and allows(own) and reduction.is_in_arithmetic
    if has_own and not lanes.prefers_plain_ops(context):
        return natively(own)
    is_uniform = all_lanes_reach(context, op)
    is_whole = cluster.size is None and not lanes.may_be_miscounted(context)
    if is_uniform and allows(GROUPS) and reduction.is_in_groups and is_whole:
        return natively(GROUPS)
    if is_uniform and allows(SHUFFLE):
        return partial(_by_shuffles, context, reduction, cluster)
    if is_uniform and allows(GROUPS):
        return partial(_lane_by_lane, context, reduction, cluster, "GroupBroadcast")
    if allows(SHUFFLE) and allows(BALLOT) and not allows(ARITHMETIC):
        return partial(_lane_by_lane, context, reduction, cluster, "GroupNonUniformShuffle")
    if cluster.size is not None and not has_own and allows(ARITHMETIC):
        return partial(_cluster_by_cluster, context, reduction, cluster)
    if is_opencl and not has_own:
        lanes.require(context, GROUPS)
    notes = [_MARK_UNIFORM] if allows(GROUPS) or allows(SHUFFLE) else []
    lanes.require(context, own if cluster.stride == 1 else ARITHMETIC, *notes)
    return natively(own)


def _by_shuffles(
    context: Context, reduction: Reduction, cluster: _Cluster, values: list[Value]
) -> list[Value]:
    """Reduce in a subgroup whose lanes are all here, though it may not be full."""
    spirv, arguments = context.spirv, (context, reduction, cluster)

    def in_any_subgroup() -> list[Value]:
        if not spirv.is_opencl and spirv.needs.allows(BALLOT):
            return _lane_by_lane(*arguments, "GroupNonUniformShuffle", values)
        if not spirv.is_opencl and spirv.needs.allows(ARITHMETIC) and reduction.is_in_arithmetic:
            return _cluster_by_cluster(*arguments, values)
        return _by_doubling(*arguments, values, lanes.actual_size(context))

    if spirv.is_opencl:
        return in_any_subgroup()
    in_full_subgroup = partial(_by_doubling, *arguments, values, lanes.full_size(context))
    return spirv.if_else(lanes.are_all_full(context), in_full_subgroup, in_any_subgroup)


def _by_doubling(
    context: Context,
    reduction: Reduction,
    cluster: _Cluster,
    values: list[Value],
    present: Value,
) -> list[Value]:
    """Merge neighbouring runs of lanes, so that each step doubles what a lane has seen."""
    spirv, lane = context.spirv, lanes.own_lane(context)

    def merge(distance: Value, totals: list[Value]) -> list[Value]:
        # The first lane of the other run is there if any of it is.
        source = (lane ^ distance) & ~(distance - cluster.stride)
        is_present = source < present
        move = lanes.mover(context, "GroupNonUniformShuffle", is_present.select(source, lane))
        merged = (reduction.combine(t, lanes.moved(reduction.kind, move, t)) for t in totals)
        return [is_present.select(new, old) for new, old in zip(merged, totals, strict=True)]

    if cluster.size is not None:
        for step in range(cluster.size.bit_length() - 1):
            values = merge(spirv.u32.constant(cluster.stride << step), values)
        return values
    return _repeat(merge, values, 1, lambda distance: distance << 1, lanes.full_size(context))


def _lane_by_lane(
    context: Context, reduction: Reduction, cluster: _Cluster, instruction: str, values: list[Value]
) -> list[Value]:
    """Have every lane read each lane in turn. With a shuffle, any lanes may be idle."""
    own_cluster = cluster.number(lanes.own_lane(context))
    if instruction == "GroupBroadcast":
        present, stand_in = lanes.actual_size(context), context.spirv.u32.constant(0)
        has_lane = present.__gt__
    else:
        has_lane = partial(lanes.is_in_ballot, context, lanes.ballot(context))
        stand_in = lanes.own_lane(context)

    def add_lane(source: Value, totals: list[Value]) -> list[Value]:
        is_present = has_lane(source)
        counts = cluster.number(source).eq(own_cluster) & is_present
        move = lanes.mover(context, instruction, is_present.select(source, stand_in))
        terms = [lanes.moved(reduction.kind, move, value) for value in values]
        pairs = zip(totals, terms, strict=True)
        return [counts.select(reduction.combine(total, term), total) for total, term in pairs]

    totals = [reduction.identity()] * len(values)
    return _repeat(add_lane, totals, 0, lambda source: source + 1, lanes.full_size(context))


def _cluster_by_cluster(
    context: Context, reduction: Reduction, cluster: _Cluster, values: list[Value]
) -> list[Value]:
    """Reduce the whole subgroup once for each cluster, with the other lanes neutral."""
    own_cluster = cluster.number(lanes.own_lane(context))

    def reduce_cluster(number: Value, totals: list[Value]) -> list[Value]:
        is_own = own_cluster.eq(number)
        terms = [is_own.select(value, reduction.identity()) for value in values]
        pairs = zip(totals, terms, strict=True)
        return [is_own.select(reduction.natively(ARITHMETIC, term), old) for old, term in pairs]

    count = cluster.number(lanes.full_size(context) - 1) + 1
    return _repeat(reduce_cluster, values, 0, lambda number: number + 1, count)


def _repeat(
    step: Step, totals: list[Value], start: int, advance: Callable[[Value], Value], stop: Value
) -> list[Value]:
    """Take at least one step, so that no branch goes round the subgroup instructions."""

    def once(state: list[Value]) -> tuple[Value, list[Value]]:
        following = advance(state[0])
        return following < stop, [following, *step(state[0], state[1:])]

    initial = [stop.type.constant(start), *totals]
    return stop.type.builder.loop(initial, once, hints=LoopHints(Pace.SUBGROUP))[1:]
