"""The custom forms of ops.

A row's syntax is a sequence of steps, each a function or a string of words with spaces between:

    %name        the group of operands with that name
    @name        the property with that name
    !name        nothing is read, but that unit property is set
    Variable     the type, or list of types, for that variable of the signature
    attrs        an optional attribute dictionary; `attributes` has that keyword before it
    region       a region whose entry block has no arguments, or its own label
    (? ... ?)    an optional part, there if its first word or `%` is
    other words  themselves
"""

from __future__ import annotations

from collections.abc import Callable, Iterator

from xdsl.ir import Attribute

from gpuspv.mlir.ir import types
from gpuspv.mlir.ir.constants import dense_array
from gpuspv.mlir.ir.rows import Draft, Row, Step
from gpuspv.mlir.ir.signatures import LIST_KINDS
from gpuspv.mlir.ir.spelling import spell
from gpuspv.mlir.syntax.attributes import UNIT
from gpuspv.mlir.syntax.regions import Argument, RegionParser


def steps_of(row: Row) -> list[Step]:
    if row.steps is None:
        split = ([part] if callable(part) else part.split() for part in row.syntax)
        row.steps = _compile(row, iter([word for part in split for word in part]))
    return row.steps


def attrs(parser: RegionParser, draft: Draft) -> None:
    if parser.at("{") and not parser.at("{-#"):
        draft.attributes.update(parser.dictionary())


def attributes(parser: RegionParser, draft: Draft) -> None:
    if parser.take("attributes"):
        draft.attributes.update(parser.dictionary())


def mixed(group: str, property: str, brackets: str = "[]") -> Step:
    """Read a list of values and integers, such as `[%i, 4]`."""

    def step(parser: RegionParser, draft: Draft) -> None:
        dynamic = draft.operands[group] = []

        def item() -> int:
            if not parser.at("%"):
                return parser.integer()
            dynamic.append(parser.mention())
            return types.DYNAMIC

        draft.properties[property] = dense_array(parser.enclosed(brackets, item))

    return step


def functional(inputs: str, outputs: str) -> Step:
    """Read `(a, b) -> c`. Each side names variables, or one that takes the whole list."""

    def bind(parser: RegionParser, draft: Draft, names: str, found: list[Attribute]) -> None:
        if names.startswith(LIST_KINDS):
            draft.variables[names] = found
        elif len(names.split()) == len(found):
            for name, type in zip(names.split(), found, strict=True):
                _bind(parser, draft, name, draft.start, type)
        else:
            counts = f"{len(inputs.split())} operand and {len(outputs.split())} result types"
            raise parser.error(f"'{draft.row.name}' takes {counts}", at=draft.start)

    def step(parser: RegionParser, draft: Draft) -> None:
        written = parser.function_type()
        bind(parser, draft, inputs, written[0])
        bind(parser, draft, outputs, written[1])

    return step


def arrow(variable: str) -> Step:
    """Read an optional `-> a` or `-> (a, b)`."""

    def step(parser: RegionParser, draft: Draft) -> None:
        draft.variables[variable] = parser.result_types() if parser.take("->") else []

    return step


def infer(variable: str, rule: Callable[[Draft], object]) -> Step:
    """Work out a variable that the custom form leaves unwritten."""

    def step(parser: RegionParser, draft: Draft) -> None:
        draft.variables[variable] = rule(draft)

    return step


def assignments(parser: RegionParser, draft: Draft, group: str) -> Callable[..., list[Argument]]:
    """Read `(%a = %x, %b = %y)`. Return what makes the block arguments, given their types."""
    start = parser.pos

    def assignment() -> Argument:
        name = parser.new_name()
        parser.expect("=")
        draft.operands.setdefault(group, []).append(parser.mention())
        return Argument(name, types.NONE)

    names = parser.enclosed("()", assignment)

    def typed(found: list[Attribute]) -> list[Argument]:
        if len(found) != len(names):
            raise parser.error(f"there are {len(names)} values but {len(found)} types", at=start)
        return [name._replace(type=type) for name, type in zip(names, found, strict=True)]

    return typed


def _compile(row: Row, words: Iterator[str | Step]) -> list[Step]:
    steps = []
    for word in words:
        if word == "?)":
            break
        if word == "(?":
            steps.append(_optional(row, words))
        else:
            steps.append(word if callable(word) else _step(row, word))
    return steps


def _optional(row: Row, words: Iterator[str | Step]) -> Step:
    first = next(words)
    assert isinstance(first, str)
    is_operand = first.startswith("%")
    steps = [_step(row, first)] * is_operand + _compile(row, words)

    def step(parser: RegionParser, draft: Draft) -> None:
        if parser.at("%") if is_operand else parser.take(first):
            for inner in steps:
                inner(parser, draft)

    return step


def _step(row: Row, word: str) -> Step:
    name = word[1:]
    if word in _NAMED_STEPS:
        return _NAMED_STEPS[word]
    if word[0] == "%":
        arity = next(slot.arity for slot in row.operands if slot.name == name)
        if arity == "*":
            return lambda parser, draft: draft.operands.update({name: parser.operands()})
        return lambda parser, draft: draft.operands.update({name: [parser.mention()]})
    if word[0] == "@":
        parse = row.properties[name].parse
        return lambda parser, draft: draft.properties.update({name: parse(parser)})
    if word[0] == "!":
        return lambda parser, draft: draft.properties.update({name: UNIT})
    if word.startswith(LIST_KINDS):
        return lambda parser, draft: draft.variables.update({word: parser.type_list()})
    if word[0].isupper():
        return lambda parser, draft: _bind(parser, draft, word, parser.pos, parser.type())
    return lambda parser, draft: parser.expect(word)


def _bind(parser: RegionParser, draft: Draft, variable: str, start: int, type: Attribute) -> None:
    earlier = draft.variables.setdefault(variable, type)
    if earlier is not type and earlier != type:
        raise parser.error(f"expected {spell(earlier)} again, not {spell(type)}", at=start)


def _region(parser: RegionParser, draft: Draft) -> None:
    parser.region(draft)


_NAMED_STEPS: dict[str, Step] = {"attrs": attrs, "attributes": attributes, "region": _region}
