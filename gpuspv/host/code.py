"""Host code as trees that the templates print.

A tree is a number, the name of a variable, `{"text": ...}` for a string, or `[form, *operands]`.
`templates/host/forms.j2` spells each form; one that it does not list calls the runtime function
`gpuspv_<form>`.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import reduce
from typing import Any

Tree = int | str | list[Any] | dict[str, str]

CALL = "call"
"""The parameter through which every generated function reaches its `gpuspv_call`."""
CONTEXT: Tree = ["context", CALL]
INT64: Tree = ["int64"]

_INT64_MIN = -(1 << 63)


def number(value: int) -> Tree:
    """Return an integer literal, wrapped to 64 bits."""
    value = (value - _INT64_MIN) % (1 << 64) + _INT64_MIN
    return ["int64_min"] if value == _INT64_MIN else value


def add(left: Tree, right: Tree) -> Tree:
    if isinstance(left, int) and isinstance(right, int):
        return number(left + right)
    if 0 in (left, right):
        return right if left == 0 else left
    return ["addi", left, right]


def multiply(left: Tree, right: Tree) -> Tree:
    if isinstance(left, int) and isinstance(right, int):
        return number(left * right)
    if 0 in (left, right):
        return 0
    if 1 in (left, right):
        return right if left == 1 else left
    return ["muli", left, right]


def dot(lefts: Iterable[Tree], rights: Iterable[Tree], start: Tree = 0) -> Tree:
    return reduce(add, map(multiply, lefts, rights), start)


def join(form: str, operands: Iterable[Tree]) -> Tree:
    """Combine one or more operands from the left with a form that takes two."""
    return reduce(lambda left, right: [form, left, right], operands)


def listed(items: Iterable[Tree]) -> Tree:
    return ["list", *items]


def array(type: Tree, items: Sequence[Tree]) -> Tree:
    return ["array", type, listed(items)] if items else ["null"]


def address(variable: Tree) -> Tree:
    return ["address_of", variable]


class Body:
    """The statements of one C function, in order, each with its depth of nesting."""

    def __init__(self) -> None:
        self.depth = 0
        self._lines: list[tuple[int, Tree]] = []
        self._variables = 0
        self._declared: dict[int, tuple[str, bool]] = {}  # by line: the name, and if it may go
        self._read: set[str] = set()

    def name(self, hint: str) -> str:
        """Return a new name. One underscore before a number keeps it from all others in C."""
        first, *others = hint.split("_")
        self._variables += 1
        return f"{first}{''.join(map(str.capitalize, others))}_{self._variables}"

    def emit(self, form: str, *operands: Tree) -> None:
        self._note_reads(operands)
        self._lines.append((self.depth, [form, *operands]))

    def check(self, function: str, *operands: Tree) -> None:
        """Call a runtime function that takes the call and can fail."""
        self.emit("try", [function, CALL, *operands])

    def require(self, condition: Tree, message: str, status: str = "program_error") -> None:
        self.emit("require", condition, CONTEXT, [status], {"text": message})

    def let(self, type: Tree, value: Tree, hint: str, optional: bool = False) -> str:
        """Declare a variable. An `optional` one is left out if nothing reads it."""
        return self.declare("let", type, value, hint=hint, optional=optional)

    def let_array(self, type: Tree, items: Sequence[Tree], hint: str) -> str:
        """Declare an array, with one item on each line."""
        name = self.declare("begin_array", type, hint=hint)
        self.depth += 1
        for item in items:
            self.emit("array_item", item)
        self.depth -= 1
        self.emit("end_array")
        return name

    def declare(self, form: str, *operands: Tree, hint: str, optional: bool = False) -> str:
        name = self.name(hint)
        self._note_reads(operands)
        self._declared[len(self._lines)] = name, optional
        self._lines.append((self.depth, [form, name, *operands]))
        return name

    def assign(self, variable: Tree, value: Tree) -> None:
        self._note_reads([value] if isinstance(variable, str) else [variable, value])
        self._lines.append((self.depth, ["assign", variable, value]))

    @contextmanager
    def block(self, form: str, *operands: Tree) -> Iterator[None]:
        self.emit(form, *operands)
        self.depth += 1
        yield
        self.depth -= 1
        self.emit("end")

    def otherwise(self) -> None:
        """Go from the first branch of the open block to its second."""
        self._lines.append((self.depth - 1, ["else"]))

    def finish(self, parameters: Iterable[str]) -> list[tuple[int, Tree]]:
        """Return the lines, in which no variable draws a warning for being unused."""
        lines: list[tuple[int, Tree]] = [
            (0, ["unused", name]) for name in parameters if name not in self._read
        ]
        for position, (depth, tree) in enumerate(self._lines):
            name, optional = self._declared.get(position, (None, False))
            if name is None or name in self._read:
                lines.append((depth, tree))
            elif not optional:
                lines += [(depth, tree), (depth, ["unused", name])]
        return lines

    def _note_reads(self, trees: Iterable[Tree]) -> None:
        for tree in trees:
            if isinstance(tree, str):
                self._read.add(tree)
            elif isinstance(tree, list):
                self._note_reads(tree[1:])
