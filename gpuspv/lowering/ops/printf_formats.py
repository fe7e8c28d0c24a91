"""C's printf formats, and the part of them that each API's printf understands."""

from __future__ import annotations

import re
from typing import NamedTuple

from gpuspv.spirv.requirements import UnsupportedError

_DIRECTIVE = re.compile(
    r"%(?P<flags>[-+ #0]*)(?P<width>\*|[0-9]*)(?P<precision>\.(?:\*|[0-9]*))?"
    r"(?P<length>hh|h|ll|l|j|z|t|L)?(?P<letter>.?)",
    re.DOTALL,
)
_FLOAT_LETTERS = frozenset("aAeEfFgG")
_LETTERS = _FLOAT_LETTERS | frozenset("diouxXc")
_NARROWED_BITS = {"hh": 8, "h": 16}
_MOST_DIGITS = 3


class Conversion(NamedTuple):
    written: str
    flags: str
    size: str
    """The width and precision."""
    bits: int
    """How many of an integer's bits are printed, at most."""
    letter: str

    @property
    def is_float(self) -> bool:
        return self.letter in _FLOAT_LETTERS

    @property
    def is_signed(self) -> bool:
        return self.letter in "di"

    def spell(self, is_long: bool) -> str:
        """Both APIs mark a 64-bit integer, and nothing else, with `l`."""
        return f"%{self.flags}{self.size}{'l' if is_long else ''}{self.letter}"


def parse(text: str) -> list[str | Conversion]:
    """Split a format into conversions and the text between them, where `%%` stays doubled."""
    if "\0" in text:
        raise UnsupportedError("has a NUL character, which would end the text early")
    pieces: list[str | Conversion] = []
    end = 0
    for match in _DIRECTIVE.finditer(text):
        if match[0] != "%%":
            pieces += text[end : match.start()], _conversion(match)
            end = match.end()
    return [piece for piece in (*pieces, text[end:]) if piece]


def _conversion(match: re.Match[str]) -> Conversion:
    written, letter = match[0], match["letter"]
    if letter not in _LETTERS:
        raise UnsupportedError(
            f"has {written!r} in its format, which is not a conversion of a number",
            "use one of d, i, u, o, x, X, c, f, F, e, E, g, G, a and A, or %% for a percent sign",
        )
    width, precision = match["width"], match["precision"] or ""
    if "*" in written or max(len(width), len(precision[1:])) > _MOST_DIGITS:
        raise UnsupportedError(
            f"has {written!r} in its format, which devices cannot print",
            f"write the width and precision as numbers below {10**_MOST_DIGITS}",
        )
    flags = "".join(dict.fromkeys(match["flags"]))
    bits = 8 if letter == "c" else _NARROWED_BITS.get(match["length"], 64)
    return Conversion(written, flags, width + precision, bits, letter)


def escape(text: str) -> str:
    return text.replace("%", "%%")
