"""Keeps the stack frame of a long function small, and its C quick to compile.

A network is one function with a launch and some views for each layer.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

from gpuspv.host.expressions import MEMREF, ZEROS
from gpuspv.host.tree import Assignment, Definition, Line, Text
from gpuspv.mlir.ir.op import Op

LONG = 500
"""The lines from which a function counts as long."""


def only_launches_in_loops(function: Op) -> bool:
    """Tell whether each step of every loop launches, which takes far longer than its own code."""
    for op in function.nested():
        if op.successors:
            return False
        is_loop = op.name in ("scf.for", "scf.while")
        if is_loop and all(inner.name != "gpu.launch_func" for inner in op.nested()):
            return False
    return True


def share_memref_variables(lines: list[Line]) -> list[Line]:
    """Give each memref outside all loops a variable that nothing reads any more."""
    if any(line.statement[-1] == "label" for line in lines):
        return lines
    last_use = {name: at for at, line in enumerate(lines) for name in _names(line.statement)}
    renamed: dict[str, str] = {}
    freed_at: defaultdict[int, list[str]] = defaultdict(list)
    free: list[str] = []
    shared = []
    for at, (depth, statement) in enumerate(lines):
        if depth == 0 and isinstance(statement, Definition) and statement.type == MEMREF:
            name = statement.name
            if free and statement.value != ZEROS:  # C takes that only as an initialiser.
                renamed[name], statement = free.pop(), Assignment(name, statement.value)
            freed_at[last_use[name]].append(renamed.get(name, name))
        shared.append(Line(depth, _renamed(statement, renamed)))
        free += freed_at.pop(at, ())
    return shared


def _names(node: tuple[object, ...]) -> Iterator[str]:
    for field in node:
        if isinstance(field, str):
            yield field
        elif isinstance(field, tuple) and type(field) is not Text:
            yield from _names(field)


def _renamed(node: Any, names: Mapping[str, str]) -> Any:
    if isinstance(node, str):
        return names.get(node, node)
    if not isinstance(node, tuple) or type(node) is Text:
        return node
    return tuple.__new__(type(node), [_renamed(field, names) for field in node])
