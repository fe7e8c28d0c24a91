"""Inlines the calls that pass or return a view, so that a check sees what the view came from.

The lowering would inline them anyway.
"""

from __future__ import annotations

from xdsl.ir import SSAValue

from gpuspv.mlir.builder import Builder
from gpuspv.mlir.ir import types
from gpuspv.mlir.ir.op import Op
from gpuspv.mlir.ir.symbols import symbol_table
from gpuspv.passes.dead_code import remove_dead_symbols
from gpuspv.passes.expand.builder import terminator_of
from gpuspv.passes.faults.origins import is_memref, is_parameter

_MOST_OPS = 100_000
"""Past this many copied ops, calls stay, and their views must lie wholly in bounds."""

_WHOLE = ("memref.alloc", "memref.alloca", "memref.get_global")


def inline_calls_with_views(module: Op) -> None:
    symbols, room = symbol_table(module), _MOST_OPS
    waiting = [(call, frozenset[Op]()) for call in _calls_in(module)]
    while waiting and room > 0:
        call, callers = waiting.pop()
        callee = symbols[call.string("callee") or ""]
        can_inline = callee.body.blocks and callee not in callers  # The lowering refuses the rest.
        if can_inline and any(map(_may_be_view, (*call.inputs, *call.results))):
            copy = _as_region(call, callee)
            waiting += ((inner, callers | {callee}) for inner in _calls_in(copy))
            room -= len(copy.nested())
            if len(copy.body.blocks) == 1:
                copy.inline(0)
    if room < _MOST_OPS:
        remove_dead_symbols(module)


def _calls_in(root: Op) -> list[Op]:
    return [op for op in root.nested() if op.name == "func.call"]


def _may_be_view(value: SSAValue) -> bool:
    """One of rank 0 may be the base of a larger memref."""
    if not is_memref(value):
        return False
    if value.type.name == "memref" and not types.shape_of(value.type):
        return True
    return not is_parameter(value) and getattr(value.owner, "name", "") not in _WHOLE


def _as_region(call: Op, callee: Op) -> Op:
    """Replace a call with an `scf.execute_region` that holds a copy of its callee."""
    body = callee.body.clone()
    entry = body.blocks[0]
    for argument, value in reversed(list(zip(entry.args, call.inputs, strict=True))):
        argument.replace_all_uses_with(value)
        entry.erase_arg(argument)
    for ending in map(terminator_of, body.blocks):
        if ending.name == "func.return":
            Builder.before(ending).op("scf.yield", list(ending.inputs))
            ending.replace_by(())
    copy = Builder.before(call).op("scf.execute_region", type=call.result_types, regions=[body])
    call.replace_by(copy.results)
    return copy
