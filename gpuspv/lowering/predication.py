"""Branches around collective ops, turned inside out so that every invocation reaches the op.

    if c { before; reduce(x); after }

becomes

    if c { before };  reduce(x if c, else neutral);  if c { after }

`gpu.all_reduce` needs that for its barriers. So do subgroup ops on OpenCL: its older instructions
demand all lanes, and PoCL takes the whole workgroup down one side of a branch that holds one.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from itertools import groupby
from typing import Any, cast

from xdsl.ir import Block, SSAValue

from gpuspv.lowering.carrying import Carrier
from gpuspv.lowering.context import Context
from gpuspv.lowering.convergence import Flow, flow_of
from gpuspv.mlir.ir import Op, ops_of
from gpuspv.spirv.values import Value

_SUBGROUP_OPS = frozenset({"gpu.subgroup_reduce", "gpu.shuffle", "gpu.rotate"})
_CANDIDATES = _SUBGROUP_OPS | {"gpu.all_reduce", "scf.if", "affine.if"}


def must_predicate(context: Context, branch: Op, condition: Value) -> bool:
    if context.predicate is not None:
        return True
    if condition.known is not None or not _is_for_everyone(context, branch):
        return False
    if flow_of(context, branch, "Subgroup") is Flow.DIVERGENT:  # Too late to gather everyone.
        return False
    return any(flow_of(context, value, "Workgroup") is not Flow.UNIFORM for value in branch.inputs)


def _is_for_everyone(context: Context, op: Op) -> bool:
    """Tell whether an op is one of these collectives, or an `if` that leads to one."""
    if op.name not in _CANDIDATES:
        return False
    if op.name in _SUBGROUP_OPS:
        return context.spirv.is_opencl
    if op.name == "gpu.all_reduce":  # A region has no neutral value.
        return op.get("uniform") is None and op.get("op") is not None
    known = context.backend.leads_to_collective
    if op not in known:
        blocks = (block for region in op.regions for block in region.blocks)
        known[op] = any(_is_for_everyone(context, inner) for b in blocks for inner in ops_of(b))
    return known[op]


def lower_predicated(context: Context, branch: Op, condition: Value) -> list[Any]:
    carrier, outer = Carrier(context, branch.results), context.predicate
    yielded: list[list[Value]] = []
    for region, is_taken in zip(branch.regions, (condition, ~condition), strict=True):
        for block in region.blocks:
            _lower_block(context, block, is_taken if outer is None else is_taken & outer)
            yielded.append(carrier.flatten(context.lowered(cast("Op", block.last_op).inputs)))
    context.predicate = outer
    if not branch.results:
        return []
    return carrier.rebuild(context.spirv.if_else(condition, lambda: yielded[0], lambda: yielded[1]))


def _lower_block(context: Context, block: Block, predicate: Value) -> None:
    ops = ops_of(block)
    last_user = {id(v): op for op in ops for inner in op.nested() for v in inner.inputs}
    for is_for_everyone, group in groupby(ops[:-1], partial(_is_for_everyone, context)):
        run = list(group)
        context.predicate = predicate if is_for_everyone else None
        if is_for_everyone:
            context.predicated.update(run)
            context.lower_ops(run[0], run[-1].next_op)
            continue
        inside = {None, *run}
        # A constant needs no carrying, and stays known without it.
        results = (result for op in run if op.name != "arith.constant" for result in op.results)
        escaping = [result for result in results if last_user.get(id(result)) not in inside]
        _lower_guarded(context, run, escaping, predicate)


def _lower_guarded(
    context: Context, run: list[Op], escaping: Sequence[SSAValue], guard: Value
) -> None:
    """Lower ops under a guard. Where it fails, the values that are used later are zero."""
    spirv, carrier = context.spirv, Carrier(context, escaping)

    def lower_run() -> list[Value]:
        context.lower_ops(run[0], run[-1].next_op)
        return carrier.flatten(context.lowered(escaping))

    flat = spirv.if_else(guard, lower_run, lambda: [spirv.null(type_) for type_ in carrier.types])
    context.values.update(zip(map(id, escaping), carrier.rebuild(flat), strict=True))
