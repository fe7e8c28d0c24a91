"""Subgroup ids, and the ops that move values between lanes."""

from __future__ import annotations

from typing import cast

from xdsl.dialects.builtin import MemRefType, UnrankedMemRefType

from gpuspv.lowering.collectives import lanes
from gpuspv.lowering.collectives.convergence import all_lanes_reach
from gpuspv.lowering.collectives.lanes import BALLOT, GROUPS, SHUFFLE, Move
from gpuspv.lowering.collectives.predication import guarded
from gpuspv.lowering.core.context import Context
from gpuspv.lowering.core.rules import rule
from gpuspv.lowering.core.vectors import Vector, lanes_of
from gpuspv.lowering.ops.subgroup_reduce import least_of
from gpuspv.mlir.ir.attributes import MmaMatrixType
from gpuspv.mlir.ir.op import Op
from gpuspv.spirv.requirements import UnsupportedError
from gpuspv.spirv.values import Value

_BUILTINS = {"gpu.lane_id": "SubgroupLocalInvocationId", "gpu.subgroup_id": "SubgroupId"}
_RELATIVE = "GroupNonUniformShuffleRelative"
_ROTATE = "GroupNonUniformRotateKHR"
_NOT_NUMBERS = (MemRefType, UnrankedMemRefType, MmaMatrixType)


@rule(*_BUILTINS)
def position(context: Context, op: Op) -> Value:
    return lanes.builtin(context, _BUILTINS[op.name]).resize(context.index.type)


@rule("gpu.num_subgroups")
def count(context: Context, op: Op) -> Value:
    return lanes.subgroup_count(context).resize(context.index.type)


@rule("gpu.subgroup_size")
def size(context: Context, op: Op) -> Value:
    return lanes.full_size(context).resize(context.index.type)


def _moved(context: Context, op: Op, move: Move, value: Value | Vector) -> Value | Vector:
    kind = context.kind(op.inputs[0].type)
    scalars = [lanes.moved(kind, move, scalar) for scalar in lanes_of(value)]
    return Vector.of(scalars) if isinstance(value, Vector) else scalars[0]


def _from_lane(context: Context, source: Value) -> Move:
    lanes.require(context, SHUFFLE)
    return lanes.mover(context, "GroupNonUniformShuffle", source)


@rule("gpu.shuffle")
def shuffle(
    context: Context, op: Op, value: Value | Vector, offset: Value, width: Value
) -> list[Value | Vector]:
    (mode,) = op.words("mode")
    is_relative = mode in ("up", "down") and _has_relative_shuffle(context, offset)
    lanes.require(context, _RELATIVE if is_relative else SHUFFLE)
    lane = lanes.own_lane(context)
    if mode == "idx":
        source, move = offset, _from_lane(context, offset)
    elif mode == "xor":
        source, move = lane ^ offset, lanes.mover(context, "GroupNonUniformShuffleXor", offset)
    else:
        source = lane - offset if mode == "up" else lane + offset
        if is_relative:
            move = lanes.mover(context, f"GroupNonUniformShuffle{mode.title()}", offset)
        else:
            move = _from_lane(context, source)
    if width.known is not None:
        lanes.require_lanes(context, _lanes_named(mode, offset.known, width.known))
    # A source below lane 0 has wrapped round, and so is not below the width either.
    is_valid = (lane < width) & (source < width)
    if op.results[1].first_use is not None:
        size = lanes.actual_size if context.spirv.is_opencl else lanes.full_size
        is_valid &= source < size(context)
    return [_moved(context, op, move, value), is_valid]


def _lanes_named(mode: str, offset: int | None, width: int) -> int:
    """Return how many lanes a subgroup needs, to shuffle as one of the full width would."""
    if mode == "xor" and offset is not None and width.bit_count() == 1:
        return min(width, 1 << offset.bit_length())
    return width


def _has_relative_shuffle(context: Context, offset: Value) -> bool:
    """Tell whether to use, or else to ask for, the instructions that shuffle up and down."""
    allows, prefers_plain = context.spirv.needs.allows, lanes.prefers_plain_ops(context)
    if not allows(SHUFFLE):
        return allows(_RELATIVE) or not prefers_plain
    is_natural = offset.known is not None and offset.known < 2**31  # They take no negative one.
    return allows(_RELATIVE) and is_natural and not prefers_plain


@rule("gpu.rotate")
def rotate(context: Context, op: Op, value: Value | Vector) -> list[Value | Vector]:
    spirv, allows = context.spirv, context.spirv.needs.allows
    offset, width = op.integer("offset") or 0, op.integer("width") or 1
    is_native = allows(_ROTATE) and not (lanes.prefers_plain_ops(context) and allows(SHUFFLE))
    lanes.require(context, _ROTATE if is_native else SHUFFLE)
    lanes.require_lanes(context, width)
    lane = lanes.own_lane(context)
    if is_native:
        context.features.add("shaderSubgroupRotateClustered")
        move = lanes.mover(context, _ROTATE, *map(spirv.u32.constant, (offset, width)))
    else:
        move = _from_lane(context, (lane + offset) & (width - 1) | lane & -width)
    return [_moved(context, op, move, value), lane < width]


@rule("gpu.subgroup_broadcast")
def broadcast(
    context: Context, op: Op, value: Value | Vector, source: Value | None = None
) -> Value | Vector:
    if isinstance(op.inputs[0].type, _NOT_NUMBERS):
        raise UnsupportedError("can broadcast only scalars and vectors")
    if source is not None and source.known is not None:
        lanes.require_lanes(context, source.known + 1)
    if context.predicate is not None and (source is None or source.known is None):
        if not any(map(context.spirv.needs.allows, (GROUPS, SHUFFLE))):
            # The ballot instructions are made for lanes that have parted.
            (result,) = guarded(context, lambda: [broadcast(context, op, value, source)])
            return cast("Value | Vector", result)
        source = _lane_for_all(context, op, source)
    return _moved(context, op, _broadcaster(context, op, source), value)


def _lane_for_all(context: Context, op: Op, source: Value | None) -> Value:
    """Return the lane to read, also in the lanes that run the op though it is not for them."""
    allows = context.spirv.needs.allows
    if source is not None and allows(SHUFFLE) and not allows(GROUPS):
        return source
    lane = least_of(context, op, lanes.own_lane(context) if source is None else source)
    return lane.eq(-1).select(0, lane)


def _broadcaster(context: Context, op: Op, source: Value | None) -> Move:
    """Choose how to read one lane, which by default is the first that is running."""
    spirv, allows = context.spirv, context.spirv.needs.allows
    # The instruction takes a lane that is not a constant only as a feature of Vulkan 1.2.
    is_dynamic = source is not None and source.known is None
    is_expressible = not is_dynamic or (spirv.needs.at_least((1, 5)) and not allows(SHUFFLE))
    if lanes.prefers_plain_ops(context) or not (is_expressible and allows(BALLOT)):
        is_uniform = all_lanes_reach(context, op)
        lane = spirv.u32.constant(0) if source is None and is_uniform else source
        if lane is not None and is_uniform and allows(GROUPS):
            return lanes.mover(context, "GroupBroadcast", lane)
        if lane is not None and (allows(SHUFFLE) or not is_expressible):
            return _from_lane(context, lane)
    lanes.require(context, BALLOT)
    if source is None:
        return lanes.mover(context, "GroupNonUniformBroadcastFirst")
    if is_dynamic:
        context.features.add("subgroupBroadcastDynamicId")
    return lanes.mover(context, "GroupNonUniformBroadcast", source)
