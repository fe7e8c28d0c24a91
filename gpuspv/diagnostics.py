"""Errors that say where they happened and what to change."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple


class Place(NamedTuple):
    """A position in a file, counted from 1, with the text of its line."""

    file: str
    line: int
    column: int
    text: str


class Source(NamedTuple):
    """The text of one input, under the name that messages give it."""

    name: str
    text: str

    def place(self, offset: int) -> Place:
        start = self.text.rfind("\n", 0, offset) + 1
        end = self.text.find("\n", offset)
        line = self.text[start : end if end >= 0 else None].rstrip("\r")
        return Place(self.name, self.text.count("\n", 0, start) + 1, offset - start + 1, line)


class Diagnostic(NamedTuple):
    """One error. Notes give the fix, the target, or where the IR came from."""

    message: str
    place: Place | None = None
    notes: tuple[str, ...] = ()

    def render(self, colour: bool = False) -> str:
        label = "\x1b[1;31merror:\x1b[0m" if colour else "error:"
        if self.place is None:
            lines = [f"gpuspv: {label} {self.message}"]
        else:
            file, line, column, text = self.place
            indent = "".join(c if c == "\t" else " " for c in text[: column - 1])
            lines = [f"{file}:{line}:{column}: {label} {self.message}", text, f"{indent}^"]
        return "\n".join([*lines, *(f"note: {note}" for note in self.notes)])


class CompileError(Exception):
    """Bad input. Front ends print it, never its traceback."""

    def __init__(self, *diagnostics: Diagnostic) -> None:
        super().__init__(*diagnostics)
        self.diagnostics = diagnostics

    def __str__(self) -> str:
        return self.render()

    def render(self, colour: bool = False) -> str:
        return "\n".join(diagnostic.render(colour) for diagnostic in self.diagnostics)

    def with_note(self, note: str) -> CompileError:
        return CompileError(*(d._replace(notes=(*d.notes, note)) for d in self.diagnostics))


def suggest(word: str, known: Iterable[str]) -> tuple[str, ...]:
    """Return a note that names the nearest known word, if one is near."""
    from difflib import get_close_matches

    return tuple(f"did you mean '{near}'?" for near in get_close_matches(word, list(known), n=1))
