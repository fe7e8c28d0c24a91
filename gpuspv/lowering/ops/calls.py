"""Calls of device functions."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from xdsl.dialects.builtin import MemRefType, UnrankedMemRefType

from gpuspv.lowering.core.carrying import Carrier
from gpuspv.lowering.core.context import Context
from gpuspv.lowering.core.rules import rule
from gpuspv.mlir.ir.op import Op
from gpuspv.spirv.requirements import UnsupportedError
from gpuspv.spirv.values import Value

_MAX_PARAMETERS = 255
_MAX_INLINED_OPS = 2_000_000


@rule("func.call")
def call(context: Context, op: Op, *arguments: Any) -> list[Any]:
    name = op.string("callee") or ""
    callee = context.backend.module.symbols[name]
    if callee.regions[0].first_block is None:
        raise UnsupportedError(f"calls @{name}, which has no body in this gpu.module")
    if any(caller.string("callee") == name for caller in context.call_stack):
        raise UnsupportedError(
            f"calls @{name} recursively, which neither Vulkan nor OpenCL allows",
            "write the recursion as a loop",
        )
    if _must_inline(context, op):
        _count_inlined_ops(context, callee)
        return _lower_body(context, op, callee, arguments)
    parameters, results = Carrier(context, op.inputs), Carrier(context, op.results)
    if max(len(parameters.types), len(results.types)) > _MAX_PARAMETERS:
        _count_inlined_ops(context, callee)
        return _lower_body(context, op, callee, arguments)

    def body(flat: list[Value]) -> list[Value]:
        return results.flatten(_lower_body(context, op, callee, parameters.rebuild(flat)))

    if callee not in context.functions:
        context.functions[callee] = context.spirv.define(name, parameters.types, body)
    returned = context.spirv.call(context.functions[callee], parameters.flatten(arguments))
    return results.rebuild(returned)


def _must_inline(context: Context, op: Op) -> bool:
    """Tell whether the callee depends on more of its caller than values."""
    is_collective_on_opencl = context.spirv.is_opencl and op in context.backend.collectives
    if is_collective_on_opencl or context.predicate is not None:
        return True
    types = (value.type for value in (*op.inputs, *op.results))
    passes_memory = any(isinstance(type_, MemRefType | UnrankedMemRefType) for type_ in types)
    has_own_memory = context.dynamic_shared_memory is not None or context.backend.inlines_every_call
    return passes_memory or has_own_memory


def _count_inlined_ops(context: Context, callee: Op) -> None:
    context.backend.inlined_ops += sum(1 for _ in callee.nested())
    if context.backend.inlined_ops > _MAX_INLINED_OPS:
        raise UnsupportedError(
            f"takes the module past {_MAX_INLINED_OPS:,} inlined ops",
            "a function is inlined at every call if it takes or returns memrefs, and may be if it "
            "holds a barrier, a reduction or a subgroup op",
        )


def _lower_body(context: Context, op: Op, callee: Op, arguments: Sequence[Any]) -> list[Any]:
    caller = context.values, context.call_stack
    context.values = {}
    context.call_stack = (*context.call_stack, op)
    results = context.lower_region(callee.regions[0], arguments, op.results)
    context.values, context.call_stack = caller
    return results
