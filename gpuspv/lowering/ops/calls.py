"""Calls of device functions."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from xdsl.dialects.builtin import MemRefType, UnrankedMemRefType

from gpuspv.lowering.collectives.convergence import collectives
from gpuspv.lowering.core.context import Context
from gpuspv.lowering.core.rules import rule
from gpuspv.lowering.memory.carrying import Carrier
from gpuspv.lowering.ops import unfit_calls
from gpuspv.lowering.quirks import inlined_workgroup_memory, unconditional_barriers
from gpuspv.mlir.ir.op import Op
from gpuspv.mlir.ir.types import space_of
from gpuspv.spirv.builder import Function
from gpuspv.spirv.requirements import UnsupportedError
from gpuspv.spirv.values import Value

_MAX_PARAMETERS = 255
_MAX_INLINED_OPS = 2_000_000


class _Functions(dict[Op, Function]):
    """A kernel's callees that are not inlined."""


class _Inlining:
    """Of a whole module."""

    ops = 0
    takes_every_call: bool | None = None


@rule("func.call")
def call(context: Context, op: Op, *arguments: Any) -> list[Any]:
    if context.backend.module.has_chosen_variants:
        return unfit_calls.or_zeros(context, op, lambda: _call(context, op, arguments))
    return _call(context, op, arguments)


def _call(context: Context, op: Op, arguments: Sequence[Any]) -> list[Any]:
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
    parameters, results = (
        Carrier(context, callee.regions[0].blocks[0].args),
        Carrier(context, op.results),
    )
    if max(len(parameters.types), len(results.types)) > _MAX_PARAMETERS:
        _count_inlined_ops(context, callee)
        return _lower_body(context, op, callee, arguments)

    def body(flat: list[Value]) -> list[Value]:
        return results.flatten(_lower_body(context, op, callee, parameters.rebuild(flat)))

    functions = context.state(_Functions)
    if callee not in functions:
        functions[callee] = context.spirv.define(name, parameters.types, body)
    returned = context.spirv.call(functions[callee], parameters.flatten(arguments))
    return results.rebuild(returned)


def _must_inline(context: Context, op: Op) -> bool:
    """Tell whether the callee depends on more of its caller than values."""
    if context.predicate is not None:
        return True
    if unconditional_barriers.QUIRK.applies(context.spirv) and op in collectives(context):
        return True
    types = (value.type for value in (*op.inputs, *op.results))
    passes_memory = any(isinstance(type_, MemRefType | UnrankedMemRefType) for type_ in types)
    if passes_memory or context.dynamic_shared_memory is not None:
        return True
    inlining = context.backend.state(_Inlining)
    if inlining.takes_every_call is None:
        inlining.takes_every_call = _functions_reach_kernel_memory(context)
    return inlining.takes_every_call


def _functions_reach_kernel_memory(context: Context) -> bool:
    """Tell whether a function may use memory that only a kernel's own code can."""
    if context.backend.large_tables.are_named_by_functions:
        return True
    module = context.backend.module
    types = (op.properties["type"] for op in module.symbols.values() if op.name == "memref.global")
    if any(isinstance(t, MemRefType) and space_of(t) == "private" for t in types):
        return True
    is_copied = inlined_workgroup_memory.QUIRK.applies(context.spirv)
    return is_copied and inlined_workgroup_memory.is_named_by_a_function(module)


def _count_inlined_ops(context: Context, callee: Op) -> None:
    inlining = context.backend.state(_Inlining)
    inlining.ops += sum(1 for _ in callee.nested())
    if inlining.ops > _MAX_INLINED_OPS:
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
