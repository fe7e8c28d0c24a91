"""What an op's `loc(...)` says. The reader only skips it; an error looks inside."""

from __future__ import annotations

import re

SPLIT_MARKER = r"(?m)^[ \t]*// -----[ \t\r]*$"
"""Separates the independent parts of a file, as in LLVM's tests."""

_PART = r'"((?:[^"\\\n]|\\.)*+)"(?:\s*:\s*(\d+)(?:\s*:\s*(\d+))?)?|(#[\w$.-]+)|([()])'
_MOST_PLACES = 4
_MOST_ALIASES = 32


def location_notes(text: str, offset: int) -> tuple[str, ...]:
    """Return a note for each place, or else each name, in the location at `offset`."""
    start = max((marker.end() for marker in _markers(text, 0, offset)), default=0)
    places: list[str] = []
    names: list[str] = []
    followed: set[str] = set()

    def visit(position: int) -> None:
        depth = 0
        for part in re.compile(_PART).finditer(text, position):
            string, line, column, alias, bracket = part.groups()
            if line:
                places.append(":".join(filter(None, (string, line, column))))
            elif string:
                names.append(f"'{string}'")
            elif alias and alias not in followed and len(followed) < _MOST_ALIASES:
                followed.add(alias)
                definition = re.compile(rf"{re.escape(alias)}\s*=\s*loc").search(text, start)
                if definition:
                    visit(definition.end())
            elif bracket:
                depth += 1 if bracket == "(" else -1
                if depth == 0:
                    return

    visit(offset)
    origins = list(dict.fromkeys(places or names))[:_MOST_PLACES]
    return tuple(f"this op comes from {origin}" for origin in origins)


def _markers(text: str, start: int, end: int) -> list[re.Match[str]]:
    return list(re.compile(SPLIT_MARKER).finditer(text, start, end))
