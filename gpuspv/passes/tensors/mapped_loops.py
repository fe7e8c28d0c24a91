"""Turns each mapped `scf.forall` and `scf.parallel` into ids, and in host code into a launch."""

from __future__ import annotations

from functools import reduce
from math import prod
from operator import mul
from typing import Any, cast

from gpuspv.mlir.analysis.lookup import ancestors
from gpuspv.mlir.builder import Builder
from gpuspv.mlir.ir.op import Op, UnknownOp, home_of, ops_of
from gpuspv.mlir.ir.symbols import SYMBOL_TABLES, symbol_table
from gpuspv.passes.tensors.distribution import Distribution
from gpuspv.passes.tensors.loop_nests import (
    BLOCKS,
    QUERIES,
    LoopRange,
    fixed_count,
    groups_of,
    is_for_subgroups,
    only_loop_in,
    ranges_of,
)
from gpuspv.passes.tensors.mapping import (
    AXES,
    empty_launch,
    is_mapped,
    reached_from,
    unmap,
)

# What every device has.
_MOST_THREADS = 128
_MOST_THREADS_IN_Z = 64

_USUAL_THREADS = 32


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
                Distribution({}).in_device_code(loop, frozenset())
            else:
                _launch(loop)


def _launch(loop: Op) -> None:
    b = Builder.before(loop)
    one = b.constant(1)
    sizes = dict.fromkeys(BLOCKS, one)
    sizes |= {("thread", axis): b.constant(size) for axis, size in _block_for(loop).items()}
    ranges: dict[Op, list[LoopRange]] = {}
    nested: Op | None = loop
    while nested is not None and not any(_is_inside(v, loop) for v in nested.inputs):
        ranges[nested] = ranges_of(b, nested)
        for group in groups_of(nested):
            if group.level == "block" and sizes["block", group.axes[0]] is one:
                counts = (ranges[nested][n].steps for n in group.dimensions)
                sizes["block", group.axes[0]] = reduce(mul, counts)
        nested = only_loop_in(nested.body.block)
    loop.move_before(empty_launch(b, [sizes[level, axis] for level in QUERIES for axis in AXES]))
    Distribution(sizes, ranges).distribute(loop, frozenset())


def _is_inside(value: Any, loop: Op) -> bool:
    return loop in ancestors(cast(Op, home_of(value).parent_op()))


def _block_for(loop: Op) -> dict[str, int]:
    """Return a block with a thread for each step of the loops inside, if any device has that."""
    sizes = dict.fromkeys(AXES, 1)
    for inner in filter(is_mapped, loop.nested()):
        for group in groups_of(inner):
            if group.level != "block":
                count = fixed_count(inner, group) or _USUAL_THREADS
                count *= _USUAL_THREADS if is_for_subgroups(inner, group) else 1
                sizes[group.axes[0]] = max(sizes[group.axes[0]], count)
    if not any(op.name == "gpu.barrier" for op in loop.nested()):
        sizes["z"] = min(sizes["z"], _MOST_THREADS_IN_Z)
        while prod(sizes.values()) > _MOST_THREADS:
            longest = max(reversed(AXES), key=sizes.__getitem__)
            sizes[longest] = -(-sizes[longest] // 2)
    return sizes


def _unmap_inside(outer: Op) -> None:
    for op in filter(is_mapped, outer.nested()):
        unmap(op)
