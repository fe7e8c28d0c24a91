"""Works out what the builder's callers leave out of an op: types, segments and properties."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import lru_cache
from types import NoneType
from typing import Any, NamedTuple

from xdsl.ir import Attribute

from gpuspv.diagnostics import Source
from gpuspv.mlir.ir import types
from gpuspv.mlir.ir.attributes import Keywords
from gpuspv.mlir.ir.constants import dense_array
from gpuspv.mlir.ir.rows import Row
from gpuspv.mlir.ir.signatures import bind
from gpuspv.mlir.syntax.attributes import UNIT, AttributeParser


class Typing(NamedTuple):
    """What follows from an op's name and the types of its operands."""

    row: Row
    numbers: list[tuple[int, Attribute]]
    """The position of each operand that is a plain number, and its type."""
    results: list[Attribute]
    segments: Attribute | None
    given: object
    """Keeps the given types alive, so that their ids can be a key to this."""


GROUPS, NUMBERS = (list, tuple), (int, float)

_WRITTEN = frozenset((str, bool, NoneType, Keywords))
"""The kinds of property that are quick to hash."""


def infer_types(row: Row, operands: Sequence[Any], type: Any) -> Typing:
    """`operands` and `type` are as for `Builder.op`."""
    groups = [each if isinstance(each, GROUPS) else (each,) for each in operands]
    groups += [()] * (len(row.operands) - len(groups))
    found = [[each.type for each in group if not isinstance(each, NUMBERS)] for group in groups]
    variables, numbers = bind(row.operands, found), []
    slots = (
        (slot, each) for slot, group in zip(row.operands, groups, strict=True) for each in group
    )
    for position, (slot, each) in enumerate(slots):
        if isinstance(each, NUMBERS):
            is_typed = not slot.is_list and (slot.fixed or slot.variable in variables)
            wanted = slot.types(variables, 1)[0] if is_typed else types.INDEX
            numbers.append((position, wanted))
            variables.setdefault(slot.variable, wanted)
    if type is None:
        type = [each for slot in row.results for each in slot.types(variables, 1)]
    results = [type] if isinstance(type, Attribute) else list(type)
    segments = dense_array(list(map(len, groups)), types.I32) if row.has_segments else None
    return Typing(row, numbers, list(map(types.interned, results)), segments, (found, results))


def stored_properties(row: Row, given: Mapping[str, Any]) -> dict[str, Attribute]:
    """Return properties as an op holds them, in a dictionary that others may share."""
    is_quick = _WRITTEN.issuperset(map(type, given.values()))
    return (_known_properties if is_quick else _properties)(row, *given.items())


def _properties(row: Row, *given: tuple[str, Any]) -> dict[str, Attribute]:
    parsed = {name: _property(row, name, value) for name, value in given}
    return row.accept_properties({name: each for name, each in parsed.items() if each is not None})


_known_properties = lru_cache(maxsize=4096)(_properties)


def _property(row: Row, name: str, value: Any) -> Attribute | None:
    if value is None or isinstance(value, Attribute):
        return value
    if isinstance(value, bool) and row.properties[name].accept(UNIT) is not None:
        return UNIT if value else None
    text = str(list(value) if isinstance(value, tuple) else value)
    return _parsed(row, name, text if isinstance(value, str) else text.lower())


@lru_cache(maxsize=4096)
def _parsed(row: Row, name: str, text: str) -> Attribute:
    return row.properties[name].parse(AttributeParser(Source("", text)))
