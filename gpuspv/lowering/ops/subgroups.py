"""Subgroup ids, and the ops that move values between lanes.

On OpenCL a plain shuffle comes before the more special instructions, which PoCL cannot link.
"""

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

_BUILTINS = {
    "gpu.lane_id": "SubgroupLocalInvocationId",
    "gpu.subgroup_id": "SubgroupId",
    "gpu.num_subgroups": "NumSubgroups",
}
_RELATIVE = "GroupNonUniformShuffleRelative"
_ROTATE = "GroupNonUniformRotateKHR"
_NOT_NUMBERS = (MemRefType, UnrankedMemRefType, MmaMatrixType)


@rule(*_BUILTINS)
def position(context: Context, op: Op) -> Value:
    if op.name == "gpu.num_subgroups" and lanes.may_be_cut_short(context):
        return (lanes.invocations(context) - 1) // size(context, op) + 1
    return lanes.builtin(context, _BUILTINS[op.name]).resize(context.index.type)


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
    # A source below lane 0 has wrapped round, and so is not below the width either.
    return [_moved(context, op, move, value), (lane < width) & (source < width)]


def _has_relative_shuffle(context: Context, offset: Value) -> bool:
    """Tell whether to use, or else to ask for, the instructions that shuffle up and down."""
    allows, is_opencl = context.spirv.needs.allows, context.spirv.is_opencl
    if not allows(SHUFFLE):
        return allows(_RELATIVE) or not is_opencl
    # They take no negative offset.
    return allows(_RELATIVE) and not is_opencl and offset.known is not None and offset.known < 2**31


@rule("gpu.rotate")
def rotate(context: Context, op: Op, value: Value | Vector) -> list[Value | Vector]:
    spirv, allows = context.spirv, context.spirv.needs.allows
    offset, width = op.integer("offset") or 0, op.integer("width") or 1
    is_native = allows(_ROTATE) and not (spirv.is_opencl and allows(SHUFFLE))
    lanes.require(context, _ROTATE if is_native else SHUFFLE)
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
    if source is None and allows(BALLOT):
        return lanes.first_active_lane(context)
    lane = least_of(context, op, lanes.own_lane(context) if source is None else source)
    return lane.eq(-1).select(0, lane)


def _broadcaster(context: Context, op: Op, source: Value | None) -> Move:
    """Choose how to read one lane, which by default is the first that is running."""
    spirv, allows = context.spirv, context.spirv.needs.allows
    # Before SPIR-V 1.5 the instruction takes only a constant lane.
    is_expressible = source is None or source.known is not None or spirv.needs.at_least((1, 5))
    if spirv.is_opencl or not (is_expressible and allows(BALLOT)):
        is_uniform = all_lanes_reach(context, op)
        lane = spirv.u32.constant(0) if source is None and is_uniform else source
        if lane is None and allows(SHUFFLE) and allows(BALLOT):
            lane = lanes.first_active_lane(context)
        if lane is not None and is_uniform and allows(GROUPS):
            return lanes.mover(context, "GroupBroadcast", lane)
        if lane is not None and (allows(SHUFFLE) or not is_expressible):
            return _from_lane(context, lane)
    lanes.require(context, BALLOT)
    if source is None:
        return lanes.mover(context, "GroupNonUniformBroadcastFirst")
    return lanes.mover(context, "GroupNonUniformBroadcast", source)
