"""Which memories a memref can look into, found before the ops that choose one are lowered."""

from __future__ import annotations

from collections.abc import Sequence
from typing import cast

from xdsl.dialects.builtin import MemRefType, UnrankedMemRefType
from xdsl.ir import Block, BlockArgument, OpResult, Region, SSAValue

from gpuspv.lowering.core.context import Context
from gpuspv.lowering.core.rules import find_rule
from gpuspv.lowering.memory.descriptor import Memref
from gpuspv.lowering.memory.storage import Storage
from gpuspv.mlir.analysis.dominance import Dominators
from gpuspv.mlir.analysis.value_flow import ValueFlow
from gpuspv.mlir.ir.op import Op
from gpuspv.spirv.requirements import UnsupportedError
from gpuspv.spirv.values import Value

Calls = tuple[Op, ...]
Place = tuple[SSAValue, Calls]
"""A value, and the calls that lead to its function."""

_ALLOCATIONS = frozenset({"memref.alloc", "memref.alloca"})
# Their rules give the same memory however often, and however early, they are called.
_MEMORY_SOURCES = _ALLOCATIONS | {"memref.get_global", "gpu.dynamic_shared_memory"}
_MAX_PLACES = 200_000


def possible_storages(context: Context, destination: SSAValue) -> tuple[Storage, ...]:
    """Follow a memref back through views, control flow and calls."""
    found: dict[Storage, None] = {}
    # While a function is being inlined, what it returns to belongs to its caller.
    waiting: list[Place] = [
        (destination, tuple(call for call in context.call_stack if call is not destination.owner))
    ]
    seen = set(waiting)
    while waiting:
        value, calls = waiting.pop()
        owner = value.owner
        if calls == context.call_stack and value in context.values:
            found.update(dict.fromkeys(context.values[value].storages))
        elif isinstance(owner, Op) and owner.name in _MEMORY_SOURCES:
            if owner.name in _ALLOCATIONS:
                # An op in a called function stands where its outermost call does.
                _check_made_once((*calls[len(context.call_stack) :], owner)[0], destination)
            found.update(dict.fromkeys(_memory_of(context, owner, calls).storages))
        else:
            places = [place for place in _places(context, value, calls) if place not in seen]
            seen.update(places)
            waiting += places
        if len(seen) > _MAX_PLACES:
            raise UnsupportedError(f"passes on a memref by more than {_MAX_PLACES:,} routes")
    return tuple(found)


def _check_made_once(allocation: Op, destination: SSAValue) -> None:
    """An allocation is one variable, so two iterations of a loop cannot each have their own."""
    if not isinstance(destination, BlockArgument) or destination.first_use is None:
        return
    header = destination.block
    region, loop = cast("Region", header.parent), cast("Op", header.parent_op())
    if header is region.first_block:
        is_repeated = region is loop.regions[0] and loop.is_ancestor(allocation)
    else:
        home = region.find_ancestor_block_in_region(cast("Block", allocation.parent))
        is_repeated = home is not None and Dominators(region).dominates(header, home)
    if is_repeated:
        raise UnsupportedError(
            "passes memory that one iteration allocates on to the next",
            "allocate it before the loop: once, or twice to swap the two",
        )


def _memory_of(context: Context, op: Op, calls: Calls) -> Memref:
    sizes = [context.values.get(size) or _constant_size(context, size) for size in op.inputs]
    current, context.call_stack = context.call_stack, calls
    memref: Memref = find_rule(op.name)(context, op, *sizes)
    context.call_stack = current
    return memref


def _constant_size(context: Context, size: SSAValue) -> Value:
    owner = size.owner
    if not (isinstance(owner, Op) and owner.name in ("arith.constant", "index.constant")):
        raise UnsupportedError("passes on an allocation whose size is not a constant")
    return cast("Value", find_rule(owner.name)(context, owner))


def _places(context: Context, value: SSAValue, calls: Calls) -> list[Place]:
    """Return the memrefs that a memref can be, or be a view of."""
    # Each call is inlined, so a function's values are followed for one call at a time.
    if isinstance(value, BlockArgument):
        parent = cast("Op", value.block.parent_op())
        if parent.name == "func.func" and value.block is parent.regions[0].first_block:
            return [(calls[-1].inputs[value.index], calls[:-1])]
    elif cast("Op", value.owner).name == "func.call":
        if value.owner in calls:  # Recursion, which the call itself refuses.
            return []
        calls = (*calls, cast("Op", value.owner))
    sources = ValueFlow(context.backend.module).sources(value)
    if sources is None:
        sources = _operands_behind(cast("OpResult", value))
    return [(source, calls) for source in sources]


def _operands_behind(result: OpResult) -> Sequence[SSAValue]:
    op = cast("Op", result.op)
    if op.name == "arith.select":
        return op.inputs[1:]
    if op.name == "memref.distinct_objects":
        return [op.inputs[result.index]]
    return [v for v in op.inputs[:1] if isinstance(v.type, MemRefType | UnrankedMemRefType)]
