"""What a mapped loop asks for: its bounds, and which of a launch's axes take its dimensions."""

from __future__ import annotations

from collections.abc import Sequence
from math import prod
from typing import Any, NamedTuple

from xdsl.ir import Block

from gpuspv.mlir.builder import Builder, Value
from gpuspv.mlir.ir import types
from gpuspv.mlir.ir.effects import Effect
from gpuspv.mlir.ir.folding import integer_of
from gpuspv.mlir.ir.op import Op, ops_of
from gpuspv.passes.tensors.mapping import (
    AXES,
    is_mapped,
    processors_of,
)

QUERIES = {"block": ("gpu.block_id", "gpu.grid_dim"), "thread": ("gpu.thread_id", "gpu.block_dim")}
_FORALL_BOUNDS = ("staticLowerBound", "staticUpperBound", "staticStep")
_COMPUTES = (Effect.PURE, Effect.GUARDED, Effect.NESTED)

LaunchAxis = tuple[str, str]
"""`block` or `thread`, and an axis."""

BLOCKS = frozenset(("block", axis) for axis in AXES)
THREADS = frozenset(("thread", axis) for axis in AXES)


class LoopRange(NamedTuple):
    first: Value
    step: Value
    steps: Value


class DimensionGroup(NamedTuple):
    """Dimensions of a loop that are numbered together, the fastest first, and who takes them."""

    dimensions: list[int]
    level: str
    axes: Sequence[str]

    @property
    def launch_axes(self) -> set[LaunchAxis]:
        return {("block" if self.level == "block" else "thread", axis) for axis in self.axes}


def groups_of(loop: Op) -> list[DimensionGroup]:
    listed = sorted((each, n) for n, each in enumerate(processors_of(loop)) if each)
    groups = []
    for on_blocks in (True, False):
        chosen = [(each, n) for each, n in listed if (each.level == "block") == on_blocks]
        if all(each.level in QUERIES and each.axis in AXES for each, _ in chosen):
            groups += [DimensionGroup([n], each.level, [each.axis]) for each, n in chosen]
        else:
            groups.append(DimensionGroup([n for _, n in chosen], chosen[0][0].level, AXES))
    return groups


def launch_axes_of(loop: Op) -> set[LaunchAxis]:
    return {launch_axis for group in groups_of(loop) for launch_axis in group.launch_axes}


def _bounds(loop: Op) -> list[list[Any]]:
    """Return the first values, the ends and the steps, as numbers where they are constants."""
    groups: list[list[Any]] = [list(group) for group in loop.segments()[:3]]
    if loop.name == "scf.forall":
        for group, name in zip(groups, _FORALL_BOUNDS, strict=True):
            given = iter(group)
            group[:] = [next(given) if n == types.DYNAMIC else n for n in loop.integers(name)]
    known = [[v if isinstance(v, int) else integer_of(v) for v in group] for group in groups]
    pairs = (zip(*each, strict=True) for each in zip(groups, known, strict=True))
    return [[value if number is None else number for value, number in each] for each in pairs]


def ranges_of(b: Builder, loop: Op) -> list[LoopRange]:
    ranges = []
    for first, end, step in zip(*map(b.values, _bounds(loop)), strict=True):
        count = b.value("arith.ceildivsi", end - first, step).max(0)
        ranges.append(LoopRange(first, step, count))
    return ranges


def fixed_count(loop: Op, group: DimensionGroup) -> int | None:
    bounds = [[each[n] for each in _bounds(loop)] for n in group.dimensions]
    if not all(isinstance(bound, int) for each in bounds for bound in each):
        return None
    return prod(len(range(first, end, max(step, 1))) for first, end, step in bounds)


def is_for_subgroups(loop: Op, group: DimensionGroup) -> bool:
    """Tell whether each step needs all the lanes of a subgroup."""
    has_collectives = any(
        op.name.startswith(("gpu.subgroup", "gpu.shuffle")) for op in loop.nested()
    )
    return group.level.startswith("warp") and has_collectives


def effects_of(op: Op) -> set[Effect]:
    return {inner.effect for inner in op.nested()}.difference(_COMPUTES)


def only_loop_in(block: Block) -> Op | None:
    """Return the mapped loop that is all that a block does, apart from arithmetic."""
    busy = [op for op in ops_of(block)[:-1] if effects_of(op)]
    return busy[0] if len(busy) == 1 and is_mapped(busy[0]) else None
