"""Collects the statements of one C function."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Literal

from gpuspv.host.expressions import CALL, CONTEXT, runtime
from gpuspv.host.tree import (
    Assignment,
    Constant,
    Declaration,
    Definition,
    Expression,
    Keyword,
    Line,
    Require,
    Simple,
    StackMark,
    Statement,
    Text,
    Type,
    Variable,
)


class StatementList:
    """Statements in order, each with its depth of nesting."""

    def __init__(self) -> None:
        self.depth = 0
        self._lines: list[Line] = []
        self._variables = 0
        self._declared: dict[int, tuple[Variable, bool]] = {}  # by line: the name, and if it may go
        self._read: set[Variable] = set()

    def name(self, hint: str) -> Variable:
        """Return a new name. One underscore before a number keeps it from all others in C."""
        first, *others = hint.split("_")
        self._variables += 1
        return f"{first}{''.join(map(str.capitalize, others))}_{self._variables}"

    def emit(self, statement: Statement) -> None:
        self._note_reads(statement)
        self._lines.append(Line(self.depth, statement))

    def do(self, expression: Expression) -> None:
        self.emit(Simple(expression, "do"))

    def attempt(self, call: Expression) -> None:
        """Return the status of a call if it fails."""
        self.emit(Simple(call, "try"))

    def check(self, function: str, *operands: Expression) -> None:
        """Call a runtime function that takes the call and can fail."""
        self.attempt(runtime(function, CALL, *operands))

    def require(
        self,
        condition: Expression,
        message: str,
        status: Literal["program_error", "argument_error"] = "program_error",
    ) -> None:
        self.emit(Require(condition, CONTEXT, Constant(status), Text(message)))

    def let(self, type: Type, value: Expression, hint: str, optional: bool = False) -> Variable:
        """Define a variable. An `optional` one is left out if nothing reads it."""
        self._note_reads((value,))
        return self._introduce(Definition(self.name(hint), type, value), optional)

    def let_array(self, type: Type, items: Sequence[Expression], hint: str) -> Variable:
        """Define an array, with one item on each line."""
        name = self._introduce(Declaration(self.name(hint), type, "begin_array"))
        self.depth += 1
        for item in items:
            self.emit(Simple(item, "array_item"))
        self.depth -= 1
        self.emit(Keyword("end_array"))
        return name

    def declare(self, type: Type, hint: str) -> Variable:
        return self._introduce(Declaration(self.name(hint), type))

    def mark_stack(self) -> Variable:
        """Return what `unwind` needs to free the allocas that follow."""
        self._read.add(CALL)
        return self._introduce(StackMark(self.name("top"), CALL))

    def unwind(self, mark: Variable) -> None:
        self.do(runtime("unwind", CALL, mark))

    def assign(self, target: Expression, value: Expression) -> None:
        self._note_reads((value,) if isinstance(target, str) else (target, value))
        self._lines.append(Line(self.depth, Assignment(target, value)))

    @contextmanager
    def block(self, head: Statement) -> Iterator[None]:
        self.emit(head)
        self.depth += 1
        yield
        self.depth -= 1
        self.emit(Keyword("end"))

    def otherwise(self) -> None:
        """Go from the first branch of the open block to its second."""
        self._lines.append(Line(self.depth - 1, Keyword("else")))

    def finish(self, parameters: Iterable[Variable]) -> list[Line]:
        """Return the lines, in which no variable draws a warning for being unused."""
        lines = [Line(0, Simple(name, "unused")) for name in parameters if name not in self._read]
        for position, line in enumerate(self._lines):
            name, optional = self._declared.get(position, (None, False))
            if name is None or name in self._read:
                lines.append(line)
            elif not optional:
                lines += [line, Line(line.depth, Simple(name, "unused"))]
        return lines

    def _introduce(
        self, statement: Declaration | Definition | StackMark, optional: bool = False
    ) -> Variable:
        self._declared[len(self._lines)] = statement.name, optional
        self._lines.append(Line(self.depth, statement))
        return statement.name

    def _note_reads(self, fields: tuple[object, ...]) -> None:
        """Forms and function names are noted too, which does no harm."""
        for field in fields:
            if isinstance(field, str):
                self._read.add(field)
            elif isinstance(field, tuple) and type(field) is not Text:
                self._note_reads(field)
