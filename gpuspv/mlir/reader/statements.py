"""Statements: an op with the names of its results.

Kernels say the same few things about different values. So what the parser makes of a line is
remembered under the line's text with its values' and blocks' names, and a constant's literal, taken
out. A line that reads the same then costs one look-up and a check of its operands' types.
"""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from xdsl.ir import Attribute, Block, SSAValue

from gpuspv.diagnostics import CompileError, Source
from gpuspv.mlir.analysis.contents import names_of, note_contents
from gpuspv.mlir.ir import limits
from gpuspv.mlir.ir.locations import location_notes
from gpuspv.mlir.ir.op import Op, UnknownOp
from gpuspv.mlir.ir.rows import UNKNOWN, Row
from gpuspv.mlir.ir.types import is_scalar
from gpuspv.mlir.reader.ops import OpParser
from gpuspv.mlir.reader.skipping import holds_kernel, skip_op
from gpuspv.mlir.syntax.literals import FLOAT
from gpuspv.mlir.syntax.regions import LABEL, VALUE_NAME, Mention, Untyped
from gpuspv.mlir.syntax.scanner import BLANK, INTEGER, DeferredError, pattern

Results = Sequence[tuple[int, int]]
"""For each name left of the `=`, its position in the statement and how many results it has."""


class _ExplainedError(CompileError):
    """Has its op's location already, so the ops around that one add nothing."""


@dataclass(slots=True, eq=False, repr=False)
class Meaning:
    """What a line means, whatever its values are called."""

    row: Row
    results: Results
    operands: list[tuple[int, str, Attribute]]
    """Each operand's position among the line's names, its `#N` and its type."""
    result_types: Sequence[Attribute]
    properties: dict[str, Attribute]
    attributes: dict[str, Attribute]
    aliases: list[tuple[str, Attribute]]
    repeats: list[int] | None
    """Which of the names are the same, where that matters."""
    contents: set[str]
    is_plain: bool
    """Whether it is `%name = op`, and its row needs nothing more done."""


# The parser looks one token ahead, so the token after a line belongs to the line's key.
_line = pattern(rf"([^\n/]{{0,500}}+){BLANK}(?=([\w.]{{1,100}}+|.|$))").match
_split_at_names = pattern(VALUE_NAME).split
_constant_literal = pattern(
    rf'(.*?arith\.constant(?: |"\(\) <\{{value = ))'
    rf"(?:(-?(?:{FLOAT}|{INTEGER}))|dense<[^>\"%]*+>)( : .*)"
).match
_EQUALS = " = "
_plain_start = pattern(rf"{_EQUALS}\S").match
_MOST_MEANINGS = 20_000
_meanings: dict[tuple[str, ...], Meaning] = {}


class StatementParser(OpParser):
    def __init__(self, source: Source) -> None:
        super().__init__(source)
        self.links: list[Op] = []
        """The ops whose rows have a `link` that is yet to run."""
        self._used: set[Meaning] = set()
        self._contents: set[str] = set()

    def contents(self) -> set[str]:
        """Return the names of the ops and types that have been read."""
        return self._contents.union(*(meaning.contents for meaning in self._used))

    def statements(self, block: Block, stop: int) -> None:
        text, used = self.text, self._used
        while (start := self.pos) < stop and text[start] not in "}^#!{":
            line: Any = _line(text, start)
            body, follower = line.groups()
            end = line.end()
            if " loc(" in body:
                body, follower = body.partition(" loc(")[0], "loc"
                end = start + len(body) + 1
            literal = _constant_literal(body) if "arith.constant" in body else None
            general = f"{literal[1]}0{literal[3]}" if literal else body
            has_labels = "^" in body
            parts = _split_at_names(pattern(LABEL).sub("\n", general) if has_labels else general)
            names, key = parts[1::2], (follower, *parts[::2])
            meaning = _meanings.get(key)
            operands = None if meaning is None else self._operands(meaning, names)
            if meaning is None or operands is None:
                self._statement(block, key, names, end)
                continue
            used.add(meaning)
            op = Op(
                meaning.row, operands, meaning.result_types, meaning.properties, meaning.attributes
            )
            op.source = self.source
            if has_labels:
                labels = pattern(LABEL).finditer(text, start, start + len(body))
                op.successors = [self.block_named(label) for label in labels]
            if literal:
                self.pos = start + literal.end(1)
                op.properties["value"] = self._constant(literal[2], meaning.result_types[0])
            self.pos = end
            if follower == "loc":
                op.location_offset = self.location()
            if meaning.is_plain:
                op.offset = start + len(names[0]) + len(_EQUALS)
                op.append_to(block)
                self.define(names[0], op.results[0], start)
            else:
                after_results = body.partition("=")[2].lstrip() if meaning.results else body
                op.offset = start + len(body) - len(after_results)
                self._add(block, op.row, op, meaning.results, names, start)

    def _constant(self, number: str | None, type: Attribute) -> Attribute:
        if number and is_scalar(type):
            return self.typed_number(number, type, self.pos)
        return self.attribute()

    def _operands(self, meaning: Meaning, names: list[str]) -> list[SSAValue] | None:
        """Return a known line's operands, or None if something differs this time."""
        values = self.values
        operands: list[SSAValue] = []
        for position, suffix, type in meaning.operands:
            value = values.get(names[position] + suffix)
            if value is None or value.type is not type:
                return None
            operands.append(value)
        for name, definition in meaning.aliases:
            if name not in self.aliases or self.aliases[name].value is not definition:
                return None
        return operands if meaning.repeats is None or meaning.repeats == _repeats(names) else None

    def _statement(self, block: Block, key: tuple[str, ...], names: list[str], end: int) -> None:
        start, depth, links = self.pos, self.depth, len(self.links)
        self.mentions = []
        mentions = self.mentions
        self.used_aliases.clear()
        self.repeatable, self.tells_names_apart = True, False
        results = self._results()
        written = [mention.name for mention in mentions]
        offset = self.pos
        name, generic = self.op_name()
        after_name = self.pos
        if name == "spirv.module":
            skip_op(self)
            return
        try:
            row, op, operands = (self._module_op if name == "gpu.module" else self.op)(
                name, generic, offset
            )
        except DeferredError as problem:
            self.pos, self.depth = after_name, depth
            del self.links[links:]
            self._defer(block, problem.with_traceback(None), offset, results, written)
            return
        except CompileError as error:
            self.pos = after_name
            raise self._explained(error) from None
        if results and (count := _count(results)) != len(op.results):
            raise op.error(f"'{name}' has {len(op.results)} results, but {count} are named")
        self._contents |= names_of([op])
        fills_line = end == (self.pos if op.location_offset is None else op.location_offset)
        if fills_line and len(mentions) == len(names) and self.repeatable:
            self._remember(key, row, op, results, operands, names)
        self._add(block, row, op, results, written, start)

    def _module_op(self, name: str, generic: bool, offset: int) -> tuple[Row, Op, list[Mention]]:
        """Read a `gpu.module`, and note what it holds apart from the rest of the file."""
        outer = self._used, self._contents
        self._used, self._contents = set(), set()
        try:
            row, op, operands = self.op(name, generic, offset)
            note_contents(op, self.contents() | names_of([op]))
        finally:
            outer[1].update(self.contents())
            self._used, self._contents = outer
        return row, op, operands

    def _results(self) -> Results:
        def result() -> tuple[int, int]:
            mention = self.new_name()
            count = self.integer() if self.take(":") else 1
            if not 1 <= count <= limits.RESULTS:
                message = f"a name stands for 1 to {limits.RESULTS} results"
                raise self.error(message, at=mention.offset)
            return mention.position, count

        if not self.at("%"):
            return ()
        results = self.separated(result)
        self.expect("=")
        return results

    def _remember(
        self,
        key: tuple[str, ...],
        row: Row,
        op: Op,
        results: Results,
        operands: list[Mention],
        names: list[str],
    ) -> None:
        if op.regions or "".join(key).count("\n") != len(op.successors):
            return
        is_spaced = bool(results) and _plain_start(key[2]) is not None and not key[1]
        if len(_meanings) >= _MOST_MEANINGS:
            _meanings.clear()
        _meanings[key] = Meaning(
            row,
            results,
            [
                (mention.position, mention.suffix, value.type)
                for mention, value in zip(operands, op.inputs, strict=True)
            ],
            [value.type for value in op.results],
            dict(op.properties),
            dict(op.attributes),
            [(name, self.aliases[name].value) for name in self.used_aliases],
            _repeats(names) if self.tells_names_apart else None,
            names_of([op]),
            len(op.results) == 1 and is_spaced and not (row.replace or row.link or row.terminator),
        )

    def _add(
        self, block: Block, row: Row, op: Op, results: Results, names: list[str], start: int
    ) -> None:
        if row.replace is None:
            op.append_to(block)
        else:
            replacements = row.replace(op)
            op.drop_all_references()
            block.add_ops(replacements)
            self._contents |= names_of(op for each in replacements for op in each.nested())
            op = replacements[-1] if replacements else op
        if len(op.results) == 1 and results:
            (result,) = op.results
            self.define(names[0], result, start)
        elif results:
            self._define_all(results, names, op.results, start)
        if row.link is not None:
            self.links.append(op)
        if row.terminator and not self.at(("}", "^")) and self.pos < len(self.text):
            raise op.error(f"'{op.name}' must be the last op of its block")

    def _define_all(
        self, results: Results, names: list[str], values: Sequence[SSAValue | Untyped], start: int
    ) -> None:
        keys = (
            f"{names[position]}#{index}" if index else names[position]
            for position, count in results
            for index in range(count)
        )
        for key, value in zip(keys, values, strict=True):
            self.define(key, value, start)

    def _explained(self, error: CompileError) -> CompileError:
        """Add what the location of the op being read says to an error in that op."""
        if isinstance(error, _ExplainedError):
            return error
        location = None
        with suppress(CompileError):
            location = skip_op(self)
        return _with_origin(error, self.text, location)

    def _defer(
        self,
        block: Block,
        problem: DeferredError,
        offset: int,
        results: Results,
        names: list[str],
    ) -> None:
        """Pass over an op that cannot be compiled, unless a kernel depends on it."""
        source = self.source
        try:
            location = skip_op(self)
        except CompileError:
            raise _with_origin(problem.located(source), source.text, None) from None
        op = UnknownOp(UNKNOWN)
        op.source, op.offset = source, offset
        op.explain = lambda: _with_origin(problem.located(source), source.text, location)
        if self.on_device or holds_kernel(self.text, offset, self.pos):
            raise op.problem from None
        block.add_op(op)
        self._define_all(results, names, [Untyped(op)] * _count(results), offset)


def _with_origin(error: CompileError, text: str, location: int | None) -> CompileError:
    [diagnostic] = error.diagnostics
    origins = () if location is None else location_notes(text, location)
    notes = tuple(dict.fromkeys(diagnostic.notes + origins))
    return _ExplainedError(diagnostic._replace(notes=notes))


def _count(results: Results) -> int:
    return results[0][1] if len(results) == 1 else sum(size for _, size in results)


def _repeats(names: list[str]) -> list[int]:
    return [names.index(name) for name in names]
