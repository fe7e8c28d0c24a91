"""Shares out the steps of mapped loops among the blocks and threads of a launch.

Every step runs exactly once, whatever the launch's sizes: a processor takes every n-th step, and
those that a mapping does not name stay idle.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import reduce
from math import prod
from operator import and_, mul
from typing import Any, cast

from xdsl.ir import Region

from gpuspv.mlir.analysis.lookup import ancestors
from gpuspv.mlir.builder import Builder, Value
from gpuspv.mlir.ir import types
from gpuspv.mlir.ir.effects import Effect
from gpuspv.mlir.ir.op import Op, ops_of
from gpuspv.mlir.syntax.enums import keywords
from gpuspv.passes.tensors.buffers import element_bytes
from gpuspv.passes.tensors.loop_nests import (
    BLOCKS,
    QUERIES,
    THREADS,
    DimensionGroup,
    LaunchAxis,
    LoopRange,
    effects_of,
    groups_of,
    is_for_subgroups,
    launch_axes_of,
    only_loop_in,
    ranges_of,
)
from gpuspv.passes.tensors.mapping import (
    is_mapped,
    processors_of,
    unmap,
)

_SHARED_BYTES = 16384
"""What every device has."""
_ALLOCATIONS = ("memref.alloc", "memref.alloca")


def _has_loops(op: Op) -> bool:
    return any(map(is_mapped, op.nested()))


def _writes(op: Op) -> bool:
    return not effects_of(op) <= {Effect.READS, Effect.ALLOCATES}


def _knows_its_threads(ops: Sequence[Op]) -> bool:
    """Tell whether code was written for all of a block's threads to run it."""
    inner = [each for op in ops for each in op.nested()]
    launches = [op for op in ancestors(ops[0]) if op.name == "gpu.launch"]
    ids = {id for launch in launches for id in launch.body.blocks[0].args[3:6]}
    names = ("gpu.thread_id", "gpu.global_id", "gpu.lane_id", "gpu.subgroup", "gpu.all_reduce")
    return any(op.name.startswith(names) or not ids.isdisjoint(op.inputs) for op in inner)


def _around_loops(ops: Sequence[Op]) -> Iterator[Op]:
    """Yield the ops that a whole workgroup runs between its mapped loops."""
    for op in ops:
        if not _has_loops(op):
            yield op
        elif not is_mapped(op):
            for region in op.regions:
                for block in region.blocks:
                    yield from _around_loops(ops_of(block))


def _can_share(ops: Sequence[Op]) -> bool:
    """Tell whether one thread can do the writes between the loops, and all can see them."""
    around = list(_around_loops(ops))
    allocated = [op.results[0].type for op in around if op.name in _ALLOCATIONS]
    shapes = [(types.sizes_of(type), types.element_of(type)) for type in allocated]
    if any(None in sizes for sizes, _ in shapes):
        return False
    total = sum(prod(filter(None, sizes)) * element_bytes(element) for sizes, element in shapes)
    return total <= _SHARED_BYTES and not any(op.results and _writes(op) for op in around)


def _guard(ops: Sequence[Op], condition: Value) -> None:
    if condition.known is None:
        b = condition.builder
        body = b.region((), lambda: None)
        b.op("scf.if", condition, type=[], regions=[body, Region()])
        for op in ops:
            op.move_before(cast(Op, body.block.last_op))


class Distribution:
    def __init__(
        self, sizes: dict[LaunchAxis, Value], ranges: dict[Op, list[LoopRange]] | None = None
    ) -> None:
        """Both are known where the launch was made for the loop."""
        self._sizes, self._ranges = sizes, ranges or {}

    def in_device_code(self, loop: Op, taken: frozenset[LaunchAxis]) -> None:
        if launch_axes_of(loop) <= THREADS:
            Builder.after(loop).op("gpu.barrier")
        self.distribute(loop, taken)

    def distribute(self, loop: Op, taken: frozenset[LaunchAxis], by_lanes: bool = False) -> None:
        """Replace a loop. `taken` are the axes that the loops around it have shared out."""
        b, groups, block = Builder.before(loop), groups_of(loop), loop.body.block
        ranges = self._ranges.get(loop) or ranges_of(b, loop)
        taken = taken | launch_axes_of(loop)
        for_subgroups = any(is_for_subgroups(loop, group) for group in groups)
        in_order = [n for n, processor in enumerate(processors_of(loop)) if processor is None]
        inner = only_loop_in(block)
        unmap(loop)
        for group in [*groups, *(DimensionGroup([n], "", ()) for n in in_order)]:
            count = reduce(mul, b.values(ranges[n].steps for n in group.dimensions))
            level = "subgroup" if is_for_subgroups(loop, group) else group.level
            position = self._steps(b, *self._place(b, level, group.axes, by_lanes), count)
            for n in group.dimensions:
                first, step, length = b.values(ranges[n])
                is_last = n == group.dimensions[-1]
                number = position if is_last else position.remui(length)
                block.args[n].replace_all_uses_with((first + number * step).ssa)
                position = position if is_last else position.divui(length)
        body = ops_of(block)[:-1]
        for op in body:
            op.move_before(cast(Op, b.anchor))
        repeats = b.anchor is not loop
        loop.replace_by(())
        if for_subgroups:
            for each in filter(is_mapped, [each for op in body for each in op.nested()]):
                self.distribute(each, taken, by_lanes=True)
        elif inner is not None and taken.isdisjoint(launch_axes_of(inner)):
            self.distribute(inner, taken)
        elif body:
            self._finish(body, taken, repeats)

    def _place(
        self, b: Builder, level: str, axes: Sequence[str], by_lanes: bool
    ) -> tuple[Value, Value]:
        """Return this processor's number, and how many there are."""
        if level == "subgroup":
            return b.value("gpu.subgroup_id"), b.value("gpu.num_subgroups")
        if by_lanes and axes:
            is_first = len(axes) > 1 or axes[0] == "x"
            names = ("gpu.lane_id", "gpu.subgroup_size")
            number, count = map(b.value, names) if is_first else b.values([0, 1])
            return number, count
        number, count = b.values([0, 1])
        level = "block" if level == "block" else "thread"
        for axis in axes:
            size = self._size(b, level, axis)
            number, count = number + self._id(b, level, axis) * count, count * size
        return number, count

    def _id(self, b: Builder, level: str, axis: str) -> Value:
        size = self._sizes.get((level, axis))
        is_alone = size is not None and size.known == 1
        return b.constant(0) if is_alone else b.value(QUERIES[level][0], dimension=axis)

    def _size(self, b: Builder, level: str, axis: str) -> Value:
        known = self._sizes.get((level, axis))
        return b.value(QUERIES[level][1], dimension=axis) if known is None else b.wrap(known)

    def _steps(self, b: Builder, first: Value, stride: Value, count: Value) -> Value:
        """Move the builder into a loop over this processor's steps, and return its counter."""
        if stride.ssa is count.ssa or (count.known is not None and count.known == stride.known):
            return first
        region = b.region([types.INDEX], lambda _: None)
        b.op("scf.for", first, count, stride, regions=[region])
        b.block, b.anchor = region.block, cast(Op, region.block.last_op)
        return b.wrap(region.block.args[0])

    def _is_first(self, b: Builder, launch_axes: frozenset[LaunchAxis]) -> Value:
        tests = (self._id(b, *each).eq(0) for each in sorted(launch_axes))
        return reduce(and_, tests, b.constant(1, types.I1))

    def _finish(self, body: list[Op], taken: frozenset[LaunchAxis], repeats: bool) -> None:
        """Deal with the innermost body of a nest, which several threads may still reach."""
        idle = (BLOCKS - taken) if taken & BLOCKS else frozenset()
        inner = [each for op in body for each in op.nested() if is_mapped(each)]
        for loop in inner:
            if taken & THREADS or launch_axes_of(loop) & BLOCKS:
                unmap(loop)
        is_whole_block = taken.isdisjoint(THREADS)
        knows_threads = is_whole_block and _knows_its_threads(body)
        shares = is_whole_block and any(map(is_mapped, inner)) and _can_share(body)
        if not (knows_threads or shares):
            idle |= THREADS - taken
            for loop in inner:
                unmap(loop)
        _guard(body, self._is_first(Builder.before(body[0]), idle))
        if knows_threads:
            for loop in inner:
                if is_mapped(loop):
                    self.in_device_code(loop, frozenset())
        elif shares:
            self._share(body, repeats)

    def _share(self, ops: Sequence[Op], repeats: bool) -> None:
        """Have a workgroup run code as one: with common memory, one writer, and barriers."""
        ending, unsynchronized = ops[-1].next_op, set[Effect]()
        for op in ops:
            b, effects = Builder.before(op), effects_of(op)
            if op.name in _ALLOCATIONS:
                _move_to_workgroup(b, op)
                continue
            if op.name == "memref.dealloc":
                b.replace(op)
                continue
            is_written = not unsynchronized <= {Effect.READS}
            if (effects and is_written) or (_writes(op) and unsynchronized):
                b.op("gpu.barrier")
                unsynchronized.clear()
            unsynchronized |= effects
            if is_mapped(op):
                self.distribute(op, frozenset())
            elif _has_loops(op):
                for block in [block for region in op.regions for block in region.blocks]:
                    if inner := ops_of(block)[:-1]:
                        self._share(inner, repeats=True)
                unsynchronized.clear()
            elif _writes(op):
                _guard([op], self._is_first(b, THREADS))
        if repeats and unsynchronized:
            Builder.before(ending).op("gpu.barrier")


def _move_to_workgroup(b: Builder, allocation: Op) -> None:
    type: Any = allocation.results[0].type
    if types.space_of(type) != "workgroup":
        space = keywords("gpu.address_space", "workgroup")
        shared = types.memref_type(type.element_type, types.shape_of(type), type.layout, space)
        memory = b.value("memref.alloc", [], allocation.group("symbols"), type=shared)
        b.replace(allocation, [b.value("memref.memory_space_cast", memory, type=type)])
