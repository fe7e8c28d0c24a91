"""The generic form holds the kind of an atomic or a reduction as a number, which MLIR 22 changed.

A number is read only if it means the same either way, or if the version that printed it is known.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from xdsl.dialects.builtin import ArrayAttr, IntegerAttr

from gpuspv.mlir.dialects.properties import ATOMIC_KIND
from gpuspv.mlir.ir import types
from gpuspv.mlir.ir.constants import integer_attribute
from gpuspv.mlir.ir.rows import Draft, Step
from gpuspv.mlir.syntax.regions import RegionParser
from gpuspv.mlir.syntax.scanner import pattern

_RENUMBERED_IN = 22
_OLD = [
    *("addf", "addi", "assign", "maximumf", "maxs", "maxu", "minimumf", "mins", "minu"),
    *("mulf", "muli", "ori", "andi", "maxnumf", "minnumf"),
]
_NEW = ATOMIC_KIND.cases

_STATED = r"(?m)^[ \t]*//[ \t]*mlir-version:[ \t]*(\d{1,3})\b"
_ATOMIC = r'"memref\.atomic_rmw"\([^()]*+\)\s*+<?\{kind = (\d{1,2})\b[^{}]*+\}>?\s*+: \(([bfi])'


def renumber(property: str) -> Step:
    """Return the upgrade of an op whose property holds a kind, or a list of one for each result."""

    def upgrade(parser: RegionParser, draft: Draft) -> None:
        written = draft.attributes.get(property)
        items = written.data if isinstance(written, ArrayAttr) else (written,)
        numbers = [item.value.data for item in items if isinstance(item, IntegerAttr)]
        if draft.written_types is None or len(numbers) != len(items):
            return
        on_floats = [types.is_float(types.element_of(type)) for type in draft.written_types[1]]
        if _is_old(parser, draft, list(zip(numbers, on_floats, strict=False))):
            kinds = [_NEW.index(_OLD[n]) if 0 <= n < len(_OLD) else len(_NEW) for n in numbers]
            renumbered = [integer_attribute(kind, types.I64) for kind in kinds]
            is_list = isinstance(written, ArrayAttr)
            draft.attributes[property] = ArrayAttr(renumbered) if is_list else renumbered[0]

    return upgrade


def _is_old(parser: RegionParser, draft: Draft, kinds: Sequence[tuple[int, bool]]) -> bool:
    differing = [number for number, _ in kinds if _OLD[number:][:1] != _NEW[number:][:1]]
    if not differing:
        return False
    parser.repeatable = False
    parser.mlir_version = parser.mlir_version or _version_of_file(parser)
    version = parser.mlir_version or _version_that_fits(kinds)
    if not version and _fits(_NEW, kinds):
        number = differing[0]
        raise parser.error(
            f"kind {number} is {_OLD[number]} up to MLIR 21 and {_NEW[number]} from MLIR 22 on, "
            "and this file does not say which version printed it",
            "print it in custom form, add a line such as '// mlir-version: 22', "
            "or give --mlir-version (mlir_version= in SCons and Python)",
            at=draft.start,
        )
    return 0 < version < _RENUMBERED_IN


def _version_of_file(parser: RegionParser) -> int:
    if stated := pattern(_STATED).search(parser.text):
        return int(stated[1])
    if parser.printed_by("MLIR 19"):
        return 19
    found = pattern(_ATOMIC).findall(parser.text)
    return _version_that_fits([(int(number), letter != "i") for number, letter in found])


def _version_that_fits(kinds: Sequence[tuple[int, bool]]) -> int:
    """MLIR prints only valid ops, so a float's kind on an integer rules a numbering out."""
    is_old, is_new = _fits(_OLD, kinds), _fits(_NEW, kinds)
    return 0 if is_old == is_new else _RENUMBERED_IN - is_old


def _fits(names: Sequence[str], kinds: Iterable[tuple[int, bool]]) -> bool:
    return all(
        0 <= number < len(names)
        and (names[number] == "assign" or names[number].endswith("f") == on_floats)
        for number, on_floats in kinds
    )
