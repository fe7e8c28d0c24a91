"""The lanes of a subgroup: which there are, and how a value moves between them."""

from __future__ import annotations

from collections.abc import Callable
from math import prod

from gpuspv.lowering.core.context import Context
from gpuspv.lowering.core.kinds import Kind
from gpuspv.lowering.memory.access import decode, encode
from gpuspv.lowering.numerics import floats
from gpuspv.lowering.quirks import ballot_arithmetic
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
        raise UnsupportedError(error.message, *advice, *notes) from None


def builtin(context: Context, name: str) -> Value:
    """Load a built-in about subgroups, which has 32 bits on both APIs."""
    if not context.spirv.is_opencl:
        require(context, "GroupNonUniform")
    return context.backend.builtin(context, name, context.spirv.u32)


def own_lane(context: Context) -> Value:
    return builtin(context, "SubgroupLocalInvocationId")


def full_size(context: Context) -> Value:
    """Return the size of a full subgroup. The last of a workgroup may have fewer lanes."""
    return builtin(context, "SubgroupMaxSize" if context.spirv.is_opencl else "SubgroupSize")


def actual_size(context: Context) -> Value:
    # Vulkan has no built-in for it, and PoCL's is wrong. Only the last subgroup can be short.
    size = full_size(context)
    remaining = invocations(context).resize(size.type) - builtin(context, "SubgroupId") * size
    return size.extended("UMin", "u_min", remaining)


def may_be_cut_short(context: Context) -> bool:
    """Tell whether PoCL would miscount an OpenCL kernel's subgroups and their lanes."""
    size, threads = context.kernel.subgroup_size, context.kernel.signature.workgroup_size
    if size is None or not context.spirv.is_opencl:
        return False
    return threads is None or prod(threads) % size != 0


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
    if ballot_arithmetic.QUIRK.applies(spirv):
        return ballot_arithmetic.has_lane(votes, lane)
    return across(context, "GroupNonUniformBallotBitExtract", spirv.boolean(), votes.id, lane.id)


def first_active_lane(context: Context) -> Value:
    """Return the first of the lanes that the current op is meant for."""
    votes = ballot(context)
    if ballot_arithmetic.QUIRK.applies(context.spirv):
        return ballot_arithmetic.first_lane(votes)
    return across(context, "GroupNonUniformBallotFindLSB", context.spirv.u32, votes.id)
