"""Inlines private functions on tensors, so that fusion sees across their calls."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence

from xdsl.ir import SSAValue

from gpuspv.mlir.builder import Builder
from gpuspv.mlir.ir import types
from gpuspv.mlir.ir.op import Op, UnknownOp, ops_of

_SMALL = 200
"""The ops that a function may have, and still be copied to each of several calls."""


def inline_calls(symbols: Mapping[str, Op], functions: Sequence[Op]) -> None:
    calls = {f: [op for op in f.nested() if op.name == "func.call"] for f in functions}
    uses = Counter(call.string("callee") for each in calls.values() for call in each)
    sizes: dict[Op, int] = {}
    entered: set[Op] = set()
    waiting = [(function, False) for function in reversed(functions)]
    while waiting:  # Callees come first. One that is still open is part of a recursion.
        function, is_ready = waiting.pop()
        names = [call.string("callee") or "" for call in calls[function]]
        if not is_ready:
            if function not in entered:
                entered.add(function)
                waiting.append((function, True))
                waiting += ((symbols[name], False) for name in names if symbols[name] in calls)
            continue
        for call, name in zip(calls[function], names, strict=True):
            size = sizes.get(symbols[name])
            if size and (size <= _SMALL or uses[name] == 1) and call.get("no_inline") is None:
                _inline(call, symbols[name])
        if _is_inlinable(function):
            sizes[function] = len(function.nested())


def _is_inlinable(function: Op) -> bool:
    signature, body = function.function_type, function.body
    has_tensors = any(map(types.is_tensor, (*signature.inputs, *signature.outputs)))
    is_straight = body.first_block is not None and body.first_block is body.last_block
    is_private = function.string("sym_visibility") == "private"
    if not (has_tensors and is_straight and is_private) or function.get("no_inline") is not None:
        return False
    # Its stack memory would last as long as its caller's, and its launches would change names.
    barred = ("memref.alloca", "gpu.launch", UnknownOp.name)
    return not any(op.name in barred for op in function.nested())


def _inline(call: Op, callee: Op) -> None:
    block, b = callee.body.block, Builder.before(call)
    values: dict[SSAValue, SSAValue] = dict(zip(block.args, call.inputs, strict=True))
    *ops, ending = ops_of(block)
    for op in ops:
        b.insert(op.clone(values))
    call.replace_by([values[value] for value in ending.inputs])
