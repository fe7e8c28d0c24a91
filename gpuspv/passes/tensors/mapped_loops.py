"""Turns each mapped `scf.forall` and `scf.parallel` into ids, and in host code into a launch.

Every step runs exactly once, whatever the launch's sizes: a processor takes every n-th step, and
those that a mapping does not name stay idle.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import reduce
from math import prod
from operator import and_, mul
from typing import Any, NamedTuple, cast

from xdsl.ir import Block, Region

from gpuspv.mlir.analysis.lookup import ancestors
from gpuspv.mlir.builder import Builder, Value
from gpuspv.mlir.ir import types
from gpuspv.mlir.ir.effects import Effect
from gpuspv.mlir.ir.folding import integer_of
from gpuspv.mlir.ir.op import Op, UnknownOp, home_of, ops_of
from gpuspv.mlir.ir.symbols import SYMBOL_TABLES, symbol_table
from gpuspv.mlir.syntax.enums import keywords
from gpuspv.passes.tensors.buffers import element_bytes
from gpuspv.passes.tensors.mapping import (
    AXES,
    empty_launch,
    is_mapped,
    processors_of,
    reached_from,
    unmap,
)

# What every device has.
_MOST_THREADS = 128
_MOST_THREADS_IN_Z = 64
_SHARED_BYTES = 16384

_USUAL_THREADS = 32
_COMPUTES = (Effect.PURE, Effect.GUARDED, Effect.NESTED)
_ALLOCATIONS = ("memref.alloc", "memref.alloca")
_QUERIES = {"block": ("gpu.block_id", "gpu.grid_dim"), "thread": ("gpu.thread_id", "gpu.block_dim")}
_FORALL_BOUNDS = ("staticLowerBound", "staticUpperBound", "staticStep")

Unit = tuple[str, str]
"""`block` or `thread`, and an axis."""

_BLOCKS = frozenset(("block", axis) for axis in AXES)
_THREADS = frozenset(("thread", axis) for axis in AXES)


def map_loops(module: Op) -> None:
    for op in ops_of(module.body.block):
        if op.name in SYMBOL_TABLES:
            map_loops(op)
    code = [op for op in ops_of(module.body.block) if op.name not in SYMBOL_TABLES]
    ops = [op for outer in code for op in outer.nested()]
    if not (loops := list(filter(is_mapped, ops))):
        return
    for op in (op for loop in loops for op in loop.nested()):
        if isinstance(op, UnknownOp):
            raise op.problem
    symbols = symbol_table(module)
    for function in reached_from(loops, symbols):
        _unmap_inside(function)
    on_device = {*reached_from((op for op in ops if op.name == "gpu.launch"), symbols)}
    for loop in loops:
        if is_mapped(loop):  # Or else it went with a loop around it.
            around = ancestors(loop)
            if any(op in on_device or op.row.regions.on_device for op in around):
                _Distribution({}).in_device_code(loop, frozenset())
            else:
                _launch(loop)


class _Range(NamedTuple):
    first: Value
    step: Value
    steps: Value


class _Group(NamedTuple):
    """Dimensions of a loop that are numbered together, the fastest first, and who takes them."""

    dimensions: list[int]
    level: str
    axes: Sequence[str]

    @property
    def units(self) -> set[Unit]:
        return {("block" if self.level == "block" else "thread", axis) for axis in self.axes}


def _groups(loop: Op) -> list[_Group]:
    listed = sorted((each, n) for n, each in enumerate(processors_of(loop)) if each)
    groups = []
    for on_blocks in (True, False):
        chosen = [(each, n) for each, n in listed if (each.level == "block") == on_blocks]
        if all(each.level in _QUERIES and each.axis in AXES for each, _ in chosen):
            groups += [_Group([n], each.level, [each.axis]) for each, n in chosen]
        else:
            groups.append(_Group([n for _, n in chosen], chosen[0][0].level, AXES))
    return groups


def _units(loop: Op) -> set[Unit]:
    return {unit for group in _groups(loop) for unit in group.units}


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


def _ranges(b: Builder, loop: Op) -> list[_Range]:
    ranges = []
    for first, end, step in zip(*map(b.values, _bounds(loop)), strict=True):
        count = b.value("arith.ceildivsi", end - first, step).max(0)
        ranges.append(_Range(first, step, count))
    return ranges


def _fixed_count(loop: Op, group: _Group) -> int | None:
    bounds = [[each[n] for each in _bounds(loop)] for n in group.dimensions]
    if not all(isinstance(bound, int) for each in bounds for bound in each):
        return None
    return prod(len(range(first, end, max(step, 1))) for first, end, step in bounds)


def _launch(loop: Op) -> None:
    b = Builder.before(loop)
    one = b.constant(1)
    sizes = dict.fromkeys(_BLOCKS, one)
    sizes |= {("thread", axis): b.constant(size) for axis, size in _block_for(loop).items()}
    ranges: dict[Op, list[_Range]] = {}
    nested: Op | None = loop
    while nested is not None and not any(_is_inside(v, loop) for v in nested.inputs):
        ranges[nested] = _ranges(b, nested)
        for group in _groups(nested):
            if group.level == "block" and sizes["block", group.axes[0]] is one:
                counts = (ranges[nested][n].steps for n in group.dimensions)
                sizes["block", group.axes[0]] = reduce(mul, counts)
        nested = _only_loop_in(nested.body.block)
    loop.move_before(empty_launch(b, [sizes[level, axis] for level in _QUERIES for axis in AXES]))
    _Distribution(sizes, ranges).distribute(loop, frozenset())


def _is_inside(value: Any, loop: Op) -> bool:
    return loop in ancestors(cast(Op, home_of(value).parent_op()))


def _block_for(loop: Op) -> dict[str, int]:
    """Return a block with a thread for each step of the loops inside, if any device has that."""
    sizes = dict.fromkeys(AXES, 1)
    for inner in filter(is_mapped, loop.nested()):
        for group in _groups(inner):
            if group.level != "block":
                count = _fixed_count(inner, group) or _USUAL_THREADS
                count *= _USUAL_THREADS if _is_for_subgroups(inner, group) else 1
                sizes[group.axes[0]] = max(sizes[group.axes[0]], count)
    if not any(op.name == "gpu.barrier" for op in loop.nested()):
        sizes["z"] = min(sizes["z"], _MOST_THREADS_IN_Z)
        while prod(sizes.values()) > _MOST_THREADS:
            longest = max(reversed(AXES), key=sizes.__getitem__)
            sizes[longest] = -(-sizes[longest] // 2)
    return sizes


def _is_for_subgroups(loop: Op, group: _Group) -> bool:
    """Tell whether each step needs all the lanes of a subgroup."""
    has_collectives = any(
        op.name.startswith(("gpu.subgroup", "gpu.shuffle")) for op in loop.nested()
    )
    return group.level.startswith("warp") and has_collectives


def _unmap_inside(outer: Op) -> None:
    for op in filter(is_mapped, outer.nested()):
        unmap(op)


def _has_loops(op: Op) -> bool:
    return any(map(is_mapped, op.nested()))


def _effects(op: Op) -> set[Effect]:
    return {inner.effect for inner in op.nested()}.difference(_COMPUTES)


def _writes(op: Op) -> bool:
    return not _effects(op) <= {Effect.READS, Effect.ALLOCATES}


def _only_loop_in(block: Block) -> Op | None:
    """Return the mapped loop that is all that a block does, apart from arithmetic."""
    busy = [op for op in ops_of(block)[:-1] if _effects(op)]
    return busy[0] if len(busy) == 1 and is_mapped(busy[0]) else None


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


class _Distribution:
    def __init__(
        self, sizes: dict[Unit, Value], ranges: dict[Op, list[_Range]] | None = None
    ) -> None:
        """Both are known where the launch was made for the loop."""
        self._sizes, self._ranges = sizes, ranges or {}

    def in_device_code(self, loop: Op, taken: frozenset[Unit]) -> None:
        if _units(loop) <= _THREADS:
            Builder.after(loop).op("gpu.barrier")
        self.distribute(loop, taken)

    def distribute(self, loop: Op, taken: frozenset[Unit], by_lanes: bool = False) -> None:
        """Replace a loop. `taken` are the units that the loops around it have shared out."""
        b, groups, block = Builder.before(loop), _groups(loop), loop.body.block
        ranges = self._ranges.get(loop) or _ranges(b, loop)
        taken = taken | _units(loop)
        for_subgroups = any(_is_for_subgroups(loop, group) for group in groups)
        in_order = [n for n, processor in enumerate(processors_of(loop)) if processor is None]
        inner = _only_loop_in(block)
        unmap(loop)
        for group in [*groups, *(_Group([n], "", ()) for n in in_order)]:
            count = reduce(mul, b.values(ranges[n].steps for n in group.dimensions))
            level = "subgroup" if _is_for_subgroups(loop, group) else group.level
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
        elif inner is not None and taken.isdisjoint(_units(inner)):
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
        for axis in axes:
            unit = "block" if level == "block" else "thread", axis
            size = self._size(b, unit)
            number, count = number + self._id(b, unit) * count, count * size
        return number, count

    def _id(self, b: Builder, unit: Unit) -> Value:
        is_alone = unit in self._sizes and self._sizes[unit].known == 1
        return b.constant(0) if is_alone else b.value(_QUERIES[unit[0]][0], dimension=unit[1])

    def _size(self, b: Builder, unit: Unit) -> Value:
        known = self._sizes.get(unit)
        return b.value(_QUERIES[unit[0]][1], dimension=unit[1]) if known is None else b.wrap(known)

    def _steps(self, b: Builder, first: Value, stride: Value, count: Value) -> Value:
        """Move the builder into a loop over this processor's steps, and return its counter."""
        if stride.ssa is count.ssa or (count.known is not None and count.known == stride.known):
            return first
        region = b.region([types.INDEX], lambda _: None)
        b.op("scf.for", first, count, stride, regions=[region])
        b.block, b.anchor = region.block, cast(Op, region.block.last_op)
        return b.wrap(region.block.args[0])

    def _is_first(self, b: Builder, units: frozenset[Unit]) -> Value:
        tests = (self._id(b, unit).eq(0) for unit in sorted(units))
        return reduce(and_, tests, b.constant(1, types.I1))

    def _finish(self, body: list[Op], taken: frozenset[Unit], repeats: bool) -> None:
        """Deal with the innermost body of a nest, which several threads may still reach."""
        idle = (_BLOCKS - taken) if taken & _BLOCKS else frozenset()
        inner = [each for op in body for each in op.nested() if is_mapped(each)]
        for loop in inner:
            if taken & _THREADS or _units(loop) & _BLOCKS:
                unmap(loop)
        is_whole_block = taken.isdisjoint(_THREADS)
        knows_threads = is_whole_block and _knows_its_threads(body)
        shares = is_whole_block and any(map(is_mapped, inner)) and _can_share(body)
        if not (knows_threads or shares):
            idle |= _THREADS - taken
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
            b, effects = Builder.before(op), _effects(op)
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
                _guard([op], self._is_first(b, _THREADS))
        if repeats and unsynchronized:
            Builder.before(ending).op("gpu.barrier")


def _move_to_workgroup(b: Builder, allocation: Op) -> None:
    type: Any = allocation.results[0].type
    if types.space_of(type) != "workgroup":
        space = keywords("gpu.address_space", "workgroup")
        shared = types.memref_type(type.element_type, types.shape_of(type), type.layout, space)
        memory = b.value("memref.alloc", [], allocation.group("symbols"), type=shared)
        b.replace(allocation, [b.value("memref.memory_space_cast", memory, type=type)])
