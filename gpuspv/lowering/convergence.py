"""Whether all the invocations of a subgroup or workgroup reach an op together."""

from __future__ import annotations

from collections.abc import Iterator
from enum import IntEnum
from typing import Literal, cast

from xdsl.dialects.builtin import MemRefType
from xdsl.ir import Block, BlockArgument, OpResult, SSAValue

from gpuspv.lowering.context import Context
from gpuspv.mlir.ir import Op
from gpuspv.mlir.types import layout_of

Scope = Literal["Subgroup", "Workgroup"]


class Flow(IntEnum):
    UNIFORM = 0
    UNKNOWN = 1
    DIVERGENT = 2
    """It follows a branch or loop that depends on which invocation is running."""


Cause = Op | SSAValue | Flow
"""An op stands for the fact that it is reached, and a value for what it holds."""

_UNKNOWN_RESULTS = frozenset(
    {
        "func.call",
        "gpu.rotate",
        "gpu.shuffle",
        "gpu.subgroup_mma_extract_thread_local",
        "memref.alloc",
        "memref.alloca",
        "memref.atomic_rmw",
        "memref.generic_atomic_rmw",
    }
)
_SUBGROUP_RESULTS = frozenset({"gpu.subgroup_broadcast", "gpu.subgroup_reduce"})
_LOOPS = frozenset({"scf.for", "affine.for"})


def flow_at(context: Context, op: Op, scope: Scope) -> Flow:
    return Flow.UNIFORM if op.get("uniform") is not None else flow_of(context, op, scope)


def flow_of(context: Context, start: Cause, scope: Scope) -> Flow:
    """Search back through all that decides whether an op is reached, or what a value is."""
    settled = context.known_uniform[scope]
    flow = Flow.UNIFORM
    seen: set[Cause] = set()
    waiting: list[Cause] = [start]
    while waiting and flow is not Flow.DIVERGENT:
        cause = waiting.pop()
        if isinstance(cause, Flow):
            flow = max(flow, cause)
        elif cause not in seen and cause not in settled:
            seen.add(cause)
            if isinstance(cause, Op):
                waiting += _causes_of_reaching(context, cause)
            elif isinstance(cause, OpResult):
                waiting += _causes_of_result(context, cause, scope)
            else:
                waiting += _causes_of_argument(context, cast("BlockArgument", cause))
    if flow is Flow.UNIFORM:
        settled |= seen
    return flow


def _causes_of_reaching(context: Context, op: Op) -> Iterator[Cause]:
    block, parent = cast("Block", op.parent), cast("Op", op.enclosing)
    if block.prev_block is not None or parent.name in ("gpu.all_reduce", *_UNKNOWN_RESULTS):
        yield Flow.UNKNOWN
    elif parent.name in ("gpu.func", "func.func"):
        yield from context.backend.survey.calls_of(parent)
    else:
        yield parent
        if op not in context.predicated:
            yield from _controls(parent)


def _causes_of_result(context: Context, result: OpResult, scope: Scope) -> Iterator[Cause]:
    op = cast("Op", result.op)
    if op.name in ("gpu.thread_id", "gpu.global_id"):
        size = context.kernel.signature.workgroup_size
        if size is None or size["xyz".index(op.words("dimension")[0])] > 1:
            yield Flow.DIVERGENT
    elif op.name == "gpu.lane_id" or (op.name, scope) == ("gpu.subgroup_id", "Workgroup"):
        yield Flow.DIVERGENT
    elif op.name in _SUBGROUP_RESULTS:
        if scope == "Workgroup" or op.get("cluster_size") is not None:
            yield Flow.UNKNOWN
    elif op.name in _UNKNOWN_RESULTS or (op.name == "memref.get_global" and _is_private(result)):
        yield Flow.UNKNOWN
    elif op.name != "gpu.all_reduce":
        yield from _controls(op)
        yield from _carried(op, result.index)


def _is_private(memref: SSAValue) -> bool:
    return isinstance(memref.type, MemRefType) and layout_of(memref.type).space == "private"


def _causes_of_argument(context: Context, argument: BlockArgument) -> Iterator[Cause]:
    block, position = argument.block, argument.index
    op = cast("Op", block.parent_op())
    if block.prev_block is not None:
        yield Flow.UNKNOWN
    elif op is context.kernel.op:
        if context.kernel.is_private(position):
            yield Flow.UNKNOWN
    elif op.name in ("gpu.func", "func.func"):
        yield from (call.inputs[position] for call in context.backend.survey.calls_of(op))
    elif op.name in _LOOPS:
        yield from _carried(op, position - 1) if position else _controls(op)
    elif op.name != "scf.while":
        yield Flow.UNKNOWN
    elif block.parent is op.regions[0]:
        yield from (op.inputs[position], _terminator(op, 1).inputs[position])
    else:
        yield from _carried(op, position)


def _controls(op: Op) -> tuple[SSAValue, ...]:
    """Return the values that steer an op: for one without regions, all its operands."""
    if op.name == "scf.while":
        return _terminator(op, 0).inputs[:1]
    if op.name in _LOOPS:
        return op.inputs[: len(op.inputs) - len(op.results)]
    return op.inputs


def _carried(op: Op, position: int) -> Iterator[Cause]:
    """Yield what an op's regions can hand on as one of its results."""
    if op.name == "scf.while":
        yield _terminator(op, 0).inputs[position + 1]
        return
    if op.name in _LOOPS:
        yield op.inputs[position - len(op.results)]
    for number, region in enumerate(op.regions):
        is_plain = region.first_block is region.last_block
        handed_on = _terminator(op, number).inputs if is_plain else ()
        yield handed_on[position] if handed_on else Flow.UNKNOWN


def _terminator(op: Op, region: int) -> Op:
    return cast("Op", op.regions[region].blocks[0].last_op)
