"""Errors that say where they happened and what to change."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import lru_cache
from itertools import accumulate
from typing import NamedTuple

_LINE_WIDTH = 200
"""A longer source line is shown only around the caret."""
_MESSAGE_WIDTH = 2000
_CHUNK = 1024

CUT = "..."
"""Stands in a source's text for the digits of a blob."""


class Place(NamedTuple):
    """A position in a file, counted from 1, with the text of its line."""

    file: str
    line: int
    column: int
    text: str
    hidden: int = 0
    """How many characters of a long line come before `text`."""


class Source(NamedTuple):
    """The text of one input, under the name that messages give it."""

    name: str
    text: str
    origin: Callable[[int], tuple[str, int]] | None = None
    """If a template made the text: the file and line that each of its lines came from."""
    blobs: Mapping[int, bytes] = {}
    """The long hexadecimal constants, by the offset of the `CUT` that stands for each."""

    def __hash__(self) -> int:
        return hash(self.text)

    def blobs_between(self, start: int, end: int) -> Iterator[int]:
        while self.blobs and (found := self.text.find(CUT, start, end)) >= 0:
            if found in self.blobs:
                yield found
            start = found + 1

    def written_length(self, start: int, end: int) -> int:
        """Return how long a piece of the text is in the file."""
        if not self.blobs:
            return end - start
        cut = (2 * len(self.blobs[at]) - len(CUT) for at in self.blobs_between(start, end))
        return end - start + sum(cut)

    def written(self, start: int, end: int) -> str:
        """Return a piece of the text with its blobs' digits."""
        pieces: list[str] = []
        for at in self.blobs_between(start, end):
            pieces += self.text[start:at], self.blobs[at].hex().upper()
            start = at + len(CUT)
        return "".join([*pieces, self.text[start:end]])

    def file_and_line(self, offset: int) -> tuple[str, int]:
        """Return where an offset was written. It is quick enough to ask of every op."""
        chunk, rest = divmod(offset, _CHUNK)
        line = _first_lines(self.text)[chunk] + self.text.count("\n", offset - rest, offset)
        return self.origin(line) if self.origin else (self.name, line)

    def place(self, offset: int) -> Place:
        text = self.text
        start = text.rfind("\n", 0, offset) + 1
        end = text.find("\n", offset)
        end = len(text) if end < 0 else end
        first = max(start, min(offset - _LINE_WIDTH // 2, end - _LINE_WIDTH))
        shown = text[first : min(end, first + _LINE_WIDTH)].rstrip("\r")
        if first + _LINE_WIDTH < end:
            shown += "..."
        file, line = self.file_and_line(start)
        before = self.written_length(start, offset)
        return Place(file, line, before + 1, shown, before - (offset - first))

    def error(self, offset: int, message: str, *notes: str) -> CompileError:
        return CompileError(Diagnostic(message, self.place(offset), notes))


@lru_cache(maxsize=16)  # A module may hold ops from several imports.
def _first_lines(text: str) -> list[int]:
    """Return the number of the line on which each chunk of a text starts."""
    counts = (text.count("\n", at, at + _CHUNK) for at in range(0, len(text), _CHUNK))
    return list(accumulate(counts, initial=1))


class Diagnostic(NamedTuple):
    """One error. Notes give the fix, the target, or where the IR came from."""

    message: str
    place: Place | None = None
    notes: tuple[str, ...] = ()

    def render(self, colour: bool = False) -> str:
        label = "\x1b[1;31merror:\x1b[0m" if colour else "error:"
        message = _harmless(self.message)
        if self.place is None:
            lines = [f"gpuspv: {label} {message}"]
        else:
            file, line, column, text, hidden = self.place
            cut = "..." if hidden else ""
            indent = _blank(_harmless(cut + text[: column - 1 - hidden]))
            heading = f"{_harmless(file)}:{line}:{column}: {label} {message}"
            lines = [heading, _harmless(cut + text), f"{indent}^"]
        return "\n".join([*lines, *(f"note: {_harmless(note)}" for note in self.notes)])


class CompileError(Exception):
    """Bad input. Front ends print it, never its traceback."""

    def __init__(self, *diagnostics: Diagnostic) -> None:
        super().__init__(*diagnostics)
        self.diagnostics = diagnostics

    def __str__(self) -> str:
        return self.render()

    def render(self, colour: bool = False) -> str:
        return "\n".join(diagnostic.render(colour) for diagnostic in self.diagnostics)

    def for_stderr(self) -> str:
        """Return the text, in colour only on a terminal."""
        return self.render(sys.stderr.isatty() and not os.environ.get("NO_COLOR"))

    def with_note(self, note: str) -> CompileError:
        return CompileError(*(d._replace(notes=(*d.notes, note)) for d in self.diagnostics))


def suggest(word: str, known: Iterable[str]) -> tuple[str, ...]:
    """Return a note that names the nearest known word, if one is near."""
    from difflib import get_close_matches

    nearest = get_close_matches(word[:_LINE_WIDTH], list(known), n=1)
    return tuple(f"did you mean '{near}'?" for near in nearest)


def _harmless(text: str) -> str:
    """Escape what a terminal would obey or could not show, and shorten very long lines."""
    lines = (
        line if len(line) <= _MESSAGE_WIDTH else f"{line[:_MESSAGE_WIDTH]}..."
        for line in text.split("\n")
    )
    shown = "\n".join(lines)
    return "".join(c if c.isprintable() or c in "\t\n" else ascii(c)[1:-1] for c in shown)


def _blank(text: str) -> str:
    """Return white space that a terminal draws as wide as the text."""
    from unicodedata import combining, east_asian_width

    def space(character: str) -> str:
        if character == "\t":
            return character
        return "  " if east_asian_width(character) in "WF" else " "

    return "".join(space(character) for character in text if not combining(character))
