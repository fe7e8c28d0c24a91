"""The text of each fault, and its number in the lists that kernels give the runtime."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping

from xdsl.dialects.builtin import ArrayAttr, StringAttr

from gpuspv.mlir.analysis.kernels import FAULTS
from gpuspv.mlir.analysis.lookup import written_at
from gpuspv.mlir.ir.op import Op

MESSAGE = "gpuspv.message"


def is_fault(op: Op) -> bool:
    return op.name == "cf.assert" or MESSAGE in op.attributes


def number_messages(functions: Mapping[str, Op]) -> dict[Op, int]:
    """Give each kernel the list of the messages that it can reach, and number every fault.

    A fault has one number in all kernels that share its function, so a list may have gaps.
    """
    ops = {function: function.nested() for function in functions.values()}
    lists: dict[Op, list[str]] = {op: [] for op in ops if op.name == "gpu.func"}
    lists_with = defaultdict(list)
    callees = {function: _callees(inside, functions) for function, inside in ops.items()}
    for kernel, messages in lists.items():
        for function in _reached(kernel, callees):
            lists_with[function].append(messages)
    numbers: dict[Op, int] = {}
    for function in sorted(ops, key=lambda each: -len(lists_with[each])):
        start = max(map(len, lists_with[function]), default=0)
        own: dict[str, int] = {}
        for fault in filter(is_fault, ops[function]):
            numbers[fault] = own.setdefault(_message_of(fault), start + len(own) + 1)
        for messages in lists_with[function] if own else ():
            messages += [*[""] * (start - len(messages)), *own]
    for kernel, messages in lists.items():
        kernel.attributes[FAULTS] = ArrayAttr(map(StringAttr, messages))
    return numbers


def _callees(ops: list[Op], functions: Mapping[str, Op]) -> set[Op]:
    names = (op.string("callee") or "" for op in ops if op.name == "func.call")
    return {functions[name] for name in names if name in functions}


def _reached(kernel: Op, callees: Mapping[Op, set[Op]]) -> set[Op]:
    waiting, found = [kernel], {kernel}
    while waiting:
        new = callees[waiting.pop()] - found
        found |= new
        waiting += new
    return found


def _message_of(op: Op) -> str:
    file, line, column = written_at(op)
    place = _literal(f"{file}:{line}:{column}: ") if op.source else ""
    if op.name == "cf.assert":
        return f"{place}assertion failed: {_literal(op.string('msg') or '')}"
    return f"{place}{op.string(MESSAGE)}"


def _literal(text: str) -> str:
    return text.replace("{", "{{").replace("}", "}}")
