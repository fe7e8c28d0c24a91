"""The lanes of a subgroup: which there are, and how a value moves between them."""

from __future__ import annotations

from collections.abc import Callable

from gpuspv.lowering.core.context import Context
from gpuspv.lowering.core.kinds import Kind
from gpuspv.lowering.memory.access import atomic
from gpuspv.lowering.memory.storage import Storage
from gpuspv.lowering.numerics import floats
from gpuspv.lowering.numerics.packing import decode, encode
from gpuspv.lowering.quirks import plain_subgroup_ops, short_last_subgroup
from gpuspv.spirv.requirements import UnsupportedError
from gpuspv.spirv.values import Type, Value
from gpuspv.targets.capabilities import lowest_version
from gpuspv.targets.presets import lowest_preset

ARITHMETIC = "GroupNonUniformArithmetic"
BALLOT = "GroupNonUniformBallot"
CLUSTERED = "GroupNonUniformClustered"
SHUFFLE = "GroupNonUniformShuffle"
GROUPS = "Groups"
"""OpenCL's older instructions, which every lane has to reach together."""

Move = Callable[[Value], Value]
"""Takes a 32-bit word from another lane."""

_MOST_THREADS = 1024
"""Of a workgroup whose size the launch chooses, if the target does not say."""


class _LaneCounts:
    """Workgroup memory with a word for each subgroup."""

    cells: Storage | None = None


def require(context: Context, capability: str, *notes: str) -> None:
    """Require a capability, and name a later preset if this version cannot have it."""
    env, needed = context.backend.env, lowest_version(capability)
    try:
        context.spirv.needs.require(capability)
    except UnsupportedError as error:
        advice = error.notes
        if env.version < needed:
            preset = lowest_preset(env.api, needed)
            advice = (f"use {preset}+{capability}: it takes SPIR-V {needed[0]}.{needed[1]}",)
        raise error.reworded(error.message, *advice, *notes) from None


def builtin(context: Context, name: str) -> Value:
    """Load a built-in about subgroups, which has 32 bits on both APIs."""
    if context.spirv.is_opencl:
        context.features.add("subgroups")
    else:
        require(context, "GroupNonUniform")
    return context.backend.builtin(context, name, context.spirv.u32)


def own_lane(context: Context) -> Value:
    return builtin(context, "SubgroupLocalInvocationId")


def full_size(context: Context) -> Value:
    """Return the size of a full subgroup. Any subgroup may have fewer lanes."""
    return builtin(context, "SubgroupMaxSize" if context.spirv.is_opencl else "SubgroupSize")


def prefers_plain_ops(context: Context) -> bool:
    """Tell whether `Groups` and plain shuffles come before the more special instructions."""
    return plain_subgroup_ops.QUIRK.applies(context.spirv)


def may_be_miscounted(context: Context) -> bool:
    is_worked_around = short_last_subgroup.QUIRK.applies(context.spirv)
    return is_worked_around and short_last_subgroup.may_occur(context.kernel)


def subgroup_count(context: Context) -> Value:
    reported = builtin(context, "NumSubgroups")
    if not may_be_miscounted(context):
        return reported
    return short_last_subgroup.subgroups(reported, _threads(context), full_size(context))


def are_all_full(context: Context) -> Value:
    return (subgroup_count(context) * full_size(context)).eq(_threads(context))


def actual_size(context: Context) -> Value:
    """Return how many lanes this subgroup has. On Vulkan, they must all reach this together."""
    if not context.spirv.is_opencl:
        return _counted_size(context)
    reported = builtin(context, "SubgroupSize")
    if not may_be_miscounted(context):
        return reported
    subgroup, subgroups = (builtin(context, name) for name in ("SubgroupId", "NumSubgroups"))
    return short_last_subgroup.lanes(reported, _threads(context), subgroup, subgroups)


def _counted_size(context: Context) -> Value:
    """Vulkan has no built-in for it, and does not say which threads make up a subgroup."""
    spirv, backend, counts = context.spirv, context.backend, context.state(_LaneCounts)
    if counts.cells is None:
        most = invocations(context).known or backend.env.limit("max_compute_workgroup_invocations")
        name, kind = f"{context.kernel.signature.name}_lane_counts", backend.kind("i32")
        counts.cells = backend.variable(context, "workgroup", kind, most or _MOST_THREADS, name)
    own_cell, scope = builtin(context, "SubgroupId"), spirv.scope("Subgroup")
    semantics = spirv.semantics(spirv.barrier_order, "WorkgroupMemory")
    atomic_word(counts.cells, own_cell, "AtomicExchange", spirv.u32.constant(0))
    spirv.statement("ControlBarrier", scope, scope, semantics)
    atomic_word(counts.cells, own_cell, "AtomicUMax", own_lane(context) + 1)
    spirv.statement("ControlBarrier", scope, scope, semantics)
    size = atomic_word(counts.cells, own_cell, "AtomicLoad")
    spirv.statement("ControlBarrier", scope, scope, semantics)  # The next count clears the cell.
    return size


def atomic_word(words: Storage, index: Value, instruction: str, *operands: Value) -> Value:
    pointer = words.pointer(words.atomic_cell(32), index.resize(words.context.index.type))
    return atomic(instruction, words, pointer, *operands)


def require_lanes(context: Context, count: int) -> None:
    """Have the runtime refuse a device whose subgroups lack a lane that the kernel names."""
    needed = min(count, invocations(context).known or _MOST_THREADS)
    context.min_subgroup_size = max(context.min_subgroup_size, needed)


def _threads(context: Context) -> Value:
    return invocations(context).resize(context.spirv.u32)


def invocations(context: Context) -> Value:
    """Return how many invocations a workgroup has, as an index."""
    x, y, z = (context.backend.workgroup_size(context, axis) for axis in range(3))
    return x * y * z


def invocation_number(context: Context) -> Value:
    backend, number = context.backend, None
    for axis in (2, 1, 0):
        size = backend.workgroup_size(context, axis)
        if size.known != 1:
            position = backend.grid_position(context, "LocalInvocationId", axis)
            number = position if number is None else number * size + position
    return context.index.type.constant(0) if number is None else number


def across(context: Context, instruction: str, type_: Type, *operands: int) -> Value:
    """Emit a group instruction whose scope is the subgroup."""
    return context.spirv.emit(instruction, type_, context.spirv.scope("Subgroup"), *operands)


def mover(context: Context, instruction: str, *operands: Value) -> Move:
    ids = [operand.id for operand in operands]
    return lambda word: across(context, instruction, word.type, word.id, *ids)


def moved(kind: Kind, move: Move, value: Value) -> Value:
    """Move a scalar as 32-bit words, since other widths are an optional device feature."""
    carrier = value.type
    if carrier.bits == 64:
        return floats.from_words(carrier, *map(move, floats.words(value)))
    if carrier.bits == 32:
        return move(value.bitcast(carrier.builder.u32)).bitcast(carrier)
    return decode(kind, move(encode(kind, value)))


def ballot(context: Context) -> Value:
    """Return four words with a bit for each lane that the current op is meant for."""
    spirv = context.spirv
    vote = context.narrowed(spirv.boolean().constant(True))
    return across(context, "GroupNonUniformBallot", spirv.vector(spirv.u32, 4), vote.id)


def is_in_ballot(context: Context, votes: Value, lane: Value) -> Value:
    spirv = context.spirv
    return across(context, "GroupNonUniformBallotBitExtract", spirv.boolean(), votes.id, lane.id)
