"""The values that a source template is rendered with."""

from __future__ import annotations

import ast
import math
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NewType

from gpuspv.diagnostics import CompileError, Diagnostic

Defines = NewType("Defines", str)
"""A dictionary as Python text, which can be hashed, signed and sent to a worker."""

NO_DEFINES = Defines("{}")

_WORDS = {"true": True, "false": False, "True": True, "False": False}
_LITERAL = r"""(?s)-?(0|[1-9]\d*)(\.\d*)?([eE][-+]?\d+)?|[\[({"'].*"""


def freeze(values: Mapping[str, Any] | None) -> Defines:
    if values is None:
        return NO_DEFINES
    if not isinstance(values, Mapping):
        raise _error(f"defines are a dictionary such as {{'TILE': 16}}, not {values!r}")
    for name, value in values.items():
        if not (isinstance(name, str) and name.isidentifier()):
            raise _error(f"{name!r} cannot be the name of a define", "use letters, digits and '_'")
        if not _is_plain(value):
            note = "use text, finite numbers, True, False, None, lists and dictionaries"
            raise _error(f"the define {name} cannot be {value!r}", note)
    return Defines(repr(dict(sorted(values.items()))))


def thaw(defines: Defines) -> dict[str, Any]:
    values: dict[str, Any] = ast.literal_eval(defines)
    return values


def parse_assignment(text: str) -> tuple[str, Any]:
    """Read `KEY=VALUE` from a command line. What is no number, truth value or list stays text."""
    name, equals, value = text.partition("=")
    if not equals or value in _WORDS:
        return name, _WORDS.get(value, True)
    if re.fullmatch(_LITERAL, value):
        with suppress(ValueError, SyntaxError, TypeError):
            return name, ast.literal_eval(value)
    return name, value


def _is_plain(value: object) -> bool:
    """Return whether a value's text is the same in every process, and can be read back."""
    if type(value) is dict:
        return all(map(_is_plain, value.items()))
    if type(value) is list or type(value) is tuple:
        return all(map(_is_plain, value))
    if type(value) is float:
        return math.isfinite(value)
    return value is None or type(value) in (str, int, bool)


def _error(message: str, *notes: str) -> CompileError:
    return CompileError(Diagnostic(message, notes=notes))
