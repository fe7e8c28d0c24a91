"""Whether all the invocations of a subgroup or workgroup reach an op together."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from typing import Literal, cast

from xdsl.dialects.builtin import MemRefType
from xdsl.ir import Block, BlockArgument, OpResult, SSAValue

from gpuspv.lowering.core.context import Context
from gpuspv.lowering.quirks import unconditional_barriers
from gpuspv.mlir.ir.op import Op
from gpuspv.mlir.ir.types import layout_of

Scope = Literal["Subgroup", "Workgroup"]


Cause = Op | SSAValue | None
"""An op stands for the fact that it is reached, and a value for what it holds. None is something
that may differ between invocations."""

_OWN_RESULTS = frozenset(
    {
        "func.call",
        "gpu.lane_id",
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


class _Uniformity(defaultdict[Scope, dict[Cause, bool]]):
    """What has been found for one kernel."""

    def __init__(self) -> None:
        super().__init__(dict)


class Subgroups:
    """Which of its two forms is being lowered, in a loop whose subgroups take different steps."""

    go_apart: bool | None = None


def collectives(context: Context) -> set[Op]:
    """Return the ops that all threads of a workgroup are brought to, and those that lead there."""
    spirv, survey = context.spirv, context.backend.survey
    if unconditional_barriers.QUIRK.applies(spirv):
        return set() if context.state(Subgroups).go_apart else survey.leading_to(_any_op)
    return survey.leading_to(_needs_all_on_opencl if spirv.is_opencl else _needs_all_on_vulkan)


def _any_op(op: Op) -> bool:
    return True


def _needs_all_on_opencl(op: Op) -> bool:
    """The instructions of `Groups` demand every lane."""
    return not is_reached_by_all(op) if op.name == "gpu.barrier" else op.get("uniform") is None


def _needs_all_on_vulkan(op: Op) -> bool:
    return op.name in ("gpu.all_reduce", "gpu.barrier") and not is_reached_by_all(op)


def is_reached_by_all(op: Op) -> bool:
    """Tell whether the program promises that all threads of a workgroup reach an op, or none."""
    if op.name == "gpu.barrier":  # The threads that an assertion has stopped miss a partial one.
        return "gpuspv.partial" not in op.attributes
    return op.name == "gpu.all_reduce" and op.get("uniform") is not None


def all_lanes_reach(context: Context, op: Op) -> bool:
    """Tell whether a subgroup op will be run by whole subgroups."""
    if op.get("uniform") is not None or op in collectives(context):
        return True
    return _is_uniform(context, op, "Subgroup")


def needs_only_its_subgroup(context: Context, loop: Op) -> bool:
    """Tell whether a loop's collectives are all subgroup ops that whole subgroups reach anyway."""
    return all(
        op.name not in ("func.call", "gpu.all_reduce", "gpu.barrier")
        and (bool(op.regions) or "uniform" in op.properties or _is_uniform(context, op, "Subgroup"))
        for op in collectives(context).intersection(loop.nested())
    )


def is_run_alike(context: Context, op: Op) -> bool:
    """Tell whether all threads or none reach a branch or loop, and take one way through it."""
    return _is_uniform(context, op, "Workgroup") and is_steered_alike(context, op)


def is_steered_alike(context: Context, op: Op) -> bool:
    """Tell whether the threads that reach a branch or loop all take one way through it."""
    return all(_is_uniform(context, value, "Workgroup") for value in _controls(op))


def _is_uniform(context: Context, start: Op | SSAValue, scope: Scope) -> bool:
    """Search back through all that decides whether an op is reached, or what a value is."""
    known = context.state(_Uniformity)[scope]
    needed_by: dict[Cause, Cause] = {start: None}
    waiting = [] if start in known else [start]
    while waiting:
        effect = waiting.pop()
        for cause in _causes(context, effect, scope):
            if cause is None or known.get(cause) is False:
                spoilt: Cause = effect
                while spoilt is not None:
                    known[spoilt], spoilt = False, needed_by[spoilt]
                return False
            if cause not in needed_by and cause not in known:
                needed_by[cause] = effect
                waiting.append(cause)
    if start not in known:
        known.update(dict.fromkeys(needed_by, True))
    return known[start]


def _causes(context: Context, effect: Op | SSAValue, scope: Scope) -> Iterator[Cause]:
    if isinstance(effect, Op):
        return _causes_of_reaching(context, effect)
    if isinstance(effect, OpResult):
        return _causes_of_result(context, effect, scope)
    return _causes_of_argument(context, cast("BlockArgument", effect))


def _causes_of_reaching(context: Context, op: Op) -> Iterator[Cause]:
    block, parent = cast("Block", op.parent), cast("Op", op.enclosing)
    if block.prev_block is not None or parent.name in ("gpu.all_reduce", *_OWN_RESULTS):
        yield None
    elif parent.name in ("gpu.func", "func.func"):
        yield from context.backend.survey.calls_of(parent)
    else:
        yield parent
        yield from _controls(parent)


def _causes_of_result(context: Context, result: OpResult, scope: Scope) -> Iterator[Cause]:
    op = cast("Op", result.op)
    if cast("Block", op.parent).prev_block is not None:
        yield None  # Threads may have left a loop of blocks with the results of different steps.
    elif op.name in ("gpu.thread_id", "gpu.global_id"):
        size = context.kernel.signature.workgroup_size
        if size is None or size["xyz".index(op.words("dimension")[0])] > 1:
            yield None
    elif (op.name, scope) == ("gpu.subgroup_id", "Workgroup"):
        yield None
    elif op.name in _SUBGROUP_RESULTS:
        if scope == "Workgroup" or op.get("cluster_size") is not None:
            yield None
    elif op.name in _OWN_RESULTS or (op.name == "memref.get_global" and _is_private(result)):
        yield None
    elif op.name != "gpu.all_reduce":
        yield from _controls(op)
        yield from _carried(op, result.index)


def _is_private(memref: SSAValue) -> bool:
    return isinstance(memref.type, MemRefType) and layout_of(memref.type).space == "private"


def _causes_of_argument(context: Context, argument: BlockArgument) -> Iterator[Cause]:
    block, position = argument.block, argument.index
    op = cast("Op", block.parent_op())
    if block.prev_block is not None:
        yield None
    elif op is context.kernel.op:
        if context.kernel.is_private(position):
            yield None
    elif op.name in ("gpu.func", "func.func"):
        yield from (call.inputs[position] for call in context.backend.survey.calls_of(op))
    elif op.name == "scf.for":
        yield from _carried(op, position - 1) if position else _controls(op)
    elif op.name != "scf.while":
        yield None
    elif block.parent is op.regions[0]:
        yield from (op.inputs[position], _terminator(op, 1).inputs[position])
    else:
        yield from _carried(op, position)


def _controls(op: Op) -> tuple[SSAValue, ...]:
    """Return the values that steer an op: for one without regions, all its operands."""
    if op.name == "scf.while":
        return _terminator(op, 0).inputs[:1]
    if op.name == "scf.for":
        return op.inputs[: len(op.inputs) - len(op.results)]
    return op.inputs


def _carried(op: Op, position: int) -> Iterator[Cause]:
    """Yield what an op's regions can hand on as one of its results."""
    if op.name == "scf.while":
        yield _terminator(op, 0).inputs[position + 1]
        return
    if op.name == "scf.for":
        yield op.inputs[position - len(op.results)]
    for number, region in enumerate(op.regions):
        is_plain = region.first_block is region.last_block
        handed_on = _terminator(op, number).inputs if is_plain else ()
        yield handed_on[position] if handed_on else None


def _terminator(op: Op, region: int) -> Op:
    return cast("Op", op.regions[region].blocks[0].last_op)
