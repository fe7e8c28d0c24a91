"""Inlines private functions on tensors, so that fusion sees across their calls."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from xdsl.ir import SSAValue

from gpuspv.mlir.builder import Builder
from gpuspv.mlir.ir import types
from gpuspv.mlir.ir.op import Op, UnknownOp, ops_of

_SMALL = 200
"""The ops that a function may have, and still be copied to each of several calls."""


def inline_calls(symbols: Mapping[str, Op], functions: Sequence[Op]) -> None:
    """Small functions go in from the bottom up. Large ones, which have one call, go in from the
    top down, so that a chain of them copies each op once."""
    calls = {f: [op for op in f.nested() if op.name == "func.call"] for f in functions}
    uses = Counter(_callee(call, symbols) for each in calls.values() for call in each)
    sizes: dict[Op, int] = {}
    large: set[Op] = set()
    for function in _callees_first(calls, symbols):
        still_to_come = 0
        for call in calls[function]:
            callee = _callee(call, symbols)
            size = sizes.get(callee) if call.get("no_inline") is None else None
            if size and size <= _SMALL:
                _inline(call, callee)
            elif size and uses[callee] == 1:
                large.add(callee)
                still_to_come += size
        if _is_inlinable(function):
            sizes[function] = len(function.nested()) + still_to_come
    ops = [op for f in functions if large and f not in large for op in f.nested()]
    for op in ops:  # It grows as callees are copied.
        if op.name == "func.call" and (callee := _callee(op, symbols)) in large:
            ops += (inner for made in _inline(op, callee) for inner in made.nested())


def _callee(call: Op, symbols: Mapping[str, Op]) -> Op:
    return symbols[call.string("callee") or ""]


def _callees_first(calls: Mapping[Op, Sequence[Op]], symbols: Mapping[str, Op]) -> Iterator[Op]:
    """In a recursion, one function comes before its callee, which is then not inlined there."""
    entered: set[Op] = set()
    waiting = [(function, False) for function in reversed(list(calls))]
    while waiting:
        function, is_ready = waiting.pop()
        if is_ready:
            yield function
        elif function not in entered:
            entered.add(function)
            waiting.append((function, True))
            callees = (_callee(call, symbols) for call in calls[function])
            waiting += ((callee, False) for callee in callees if callee in calls)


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


def _inline(call: Op, callee: Op) -> list[Op]:
    block, b = callee.body.block, Builder.before(call)
    values: dict[SSAValue, SSAValue] = dict(zip(block.args, call.inputs, strict=True))
    *ops, ending = ops_of(block)
    copies = [b.insert(op.clone(values)) for op in ops]
    call.replace_by([values[value] for value in ending.inputs])
    return copies
