"""Control flow around collective ops, turned inside out so that every thread reaches the op.

    if c { before; reduce(x); after }

becomes

    if c { before };  reduce(x if c, else neutral);  if c { after }

`gpu.all_reduce` needs that for its barriers. On OpenCL so do subgroup ops, whose older instructions
demand all lanes.

So every thread runs every op of `collectives`, and `Context.predicate` says for which of them it is
meant. In the others, all values are zero or otherwise harmless.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import groupby
from typing import Any

from xdsl.ir import Block, SSAValue

from gpuspv.lowering.collectives.convergence import collectives, is_run_alike, is_steered_alike
from gpuspv.lowering.core.context import Context, walk_in_order
from gpuspv.lowering.memory.carrying import map_parts
from gpuspv.lowering.quirks import unconditional_barriers, unguarded_loops
from gpuspv.mlir.ir.op import Op, ops_of
from gpuspv.spirv.values import Value


def must_predicate(
    context: Context, op: Op, goes_alike: Callable[[Context, Op], bool] = is_steered_alike
) -> bool:
    """Tell whether all threads must be taken through a branch or loop, whatever their own way."""
    if op not in collectives(context):
        return False
    if context.predicate is not None or unconditional_barriers.QUIRK.applies(context.spirv):
        return True
    return not goes_alike(context, op)


@contextmanager
def under(context: Context, predicate: Value | None) -> Iterator[None]:
    """Lower ops for the threads where a run-time predicate holds, or with None for all."""
    outer = context.predicate, context.walk
    context.predicate = predicate
    context.walk = walk_in_order if predicate is None else _walk_predicated
    yield
    context.predicate, context.walk = outer


def _walk_predicated(context: Context, block: Block) -> None:
    for is_for_all, group in groupby(ops_of(block)[:-1], partial(_is_run_by_all, context)):
        run = list(group)
        if is_for_all:
            context.lower_ops(run[0], run[-1].next_op)
        else:
            escaping = _escaping(run)
            values = guarded(context, partial(_lower_run, context, run, escaping))
            context.values.update(zip(escaping, values, strict=True))


def _is_run_by_all(context: Context, op: Op) -> bool:
    if op in collectives(context):
        return True
    is_counted = op.name == "scf.for" and unguarded_loops.QUIRK.applies(context.spirv)
    return is_counted and is_run_alike(context, op)


def _escaping(run: list[Op]) -> list[SSAValue]:
    inside = {inner for op in run for inner in op.nested()}
    # A constant needs no carrying, and stays known without it.
    results = (result for op in run if op.name != "arith.constant" for result in op.results)
    return [r for r in results if any(use.operation not in inside for use in r.uses)]


def _lower_run(context: Context, run: list[Op], escaping: list[SSAValue]) -> list[Any]:
    context.lower_ops(run[0], run[-1].next_op)
    return context.lowered(escaping)


def guarded(context: Context, lower: Callable[[], list[Any]]) -> list[Any]:
    """Run code that holds no collective only where the predicate holds, and return its values."""
    predicate = context.predicate
    if predicate is None:
        return lower()
    values: list[Any] = []

    def run_time_parts() -> list[Value]:
        parts: list[Value] = []

        def note(part: Value) -> Value:
            parts.append(part)
            return part

        with under(context, None):
            values.extend(map_parts(value, note) for value in lower())
        return parts

    merged = iter(context.spirv.provided(predicate, run_time_parts))
    return [map_parts(value, lambda _: next(merged)) for value in values]
