"""Tokens. The position always rests on the first character of one."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Sequence
from functools import cache
from typing import TypeVar

from gpuspv.diagnostics import CompileError, Source, suggest
from gpuspv.mlir.ir import limits
from gpuspv.mlir.ir.spelling import BARE_NAME

T = TypeVar("T")

BLANK = r"\s*+(?://[^\n]*+\s*+)*+"
STRING = r'"((?:[^"\\\n]++|\\.)*+)"'
INTEGER = r"0x[0-9a-fA-F]++|\d++"
SUFFIX_NAME = r"(?:\d++|[\w$.-]++)"
"""What follows `%`, `^`, `#` or `!`."""

_WORD = f"({BARE_NAME})"
_SIGNED_INTEGER = rf"(-?){BLANK}({INTEGER})(?!\.)"
_NOISE = r'"(?:[^"\\\n]++|\\.)*+"?|//[^\n]*+'
_BRACKETS = rf"([(\[{{])|([)\]}}])|{_NOISE}"
_ANGLE_BRACKETS = rf"(<)|(>(?!=))|->|{_NOISE}"
_ESCAPED = {b'"': b'"', b"\\": b"\\", b"n": b"\n", b"t": b"\t"}
_LONGEST_INTEGER = 1000


class DeferredError(Exception):
    """Well-formed MLIR, perhaps, that gpuspv cannot compile. In host code it is deferred.

    There may be thousands, so their lines and advice are worked out only when one is shown.
    """

    def __init__(self, offset: int, message: str, advice: Callable[[], Sequence[str]]) -> None:
        self.offset, self.message, self.advice = offset, message, advice

    def located(self, source: Source) -> CompileError:
        return source.error(self.offset, self.message, *self.advice())


@cache
def pattern(text: str) -> re.Pattern[str]:
    """Compile on first use: most runs need few of the patterns."""
    return re.compile(text, re.ASCII)


@cache
def _token(text: str) -> Callable[[str, int], re.Match[str] | None]:
    return pattern(f"(?:{text}){BLANK}").match


_blank = _token("")


class Scanner:
    def __init__(self, source: Source) -> None:
        self.source = source
        self.text = source.text
        self.pos = 0
        self.depth = 0
        self.deepest = 0
        self.move_to(self.text.startswith("\ufeff"))

    def error(self, message: str, *notes: str, at: int | None = None) -> CompileError:
        return self.source.error(self.pos if at is None else at, message, *notes)

    def unsupported(self, at: int, message: str, *notes: str) -> DeferredError:
        return DeferredError(at, message, lambda: notes)

    def expected(self, what: str, *notes: str) -> CompileError:
        found = pattern(r"(?s)[%^#!@]?[\w$.]{1,40}|.").match(self.text, self.pos)
        if found is None:
            end = len(self.text.rstrip())
            return self.error(f"expected {what}, but the file ends", *notes, at=end)
        return self.error(f"expected {what}, but found '{found[0]}'", *notes)

    def token_after(self, offset: int) -> int:
        """Return where the first token at or after an offset starts."""
        return _blank(self.text, offset).end()  # type: ignore[union-attr]

    def move_to(self, offset: int) -> None:
        self.pos = self.token_after(offset)

    def at(self, prefix: str | tuple[str, ...]) -> bool:
        return self.text.startswith(prefix, self.pos)

    def peek(self, token: str) -> re.Match[str] | None:
        return _token(token)(self.text, self.pos)

    def match(self, token: str) -> re.Match[str] | None:
        """Take a token given as a regular expression, if it is next."""
        found = _token(token)(self.text, self.pos)
        if found:
            self.pos = found.end()
        return found

    def take(self, literal: str) -> bool:
        """Take punctuation or a whole keyword, if it is next."""
        text, pos = self.text, self.pos
        if not text.startswith(literal, pos):
            return False
        end = pos + len(literal)
        if literal[-1].isalnum() and ((after := text[end : end + 1]).isalnum() or after == "_"):
            return False
        self.pos = _blank(text, end).end()  # type: ignore[union-attr]
        return True

    def expect(self, *literals: str) -> None:
        for literal in literals:
            if not self.take(literal):
                raise self.expected(f"'{literal}'")

    def word(self, what: str = "a name") -> str:
        found = self.match(_WORD)
        if found is None:
            raise self.expected(what)
        return found[1]

    def one_of(self, words: Collection[str]) -> str:
        """Take one of some keywords, which may be quoted."""
        start = self.pos
        found = self.match(rf'("?)({BARE_NAME})\1')
        if found and found[2] in words:
            return found[2]
        self.pos = start
        nearest = suggest(found[2], words) if found else ()
        raise self.expected(f"one of {', '.join(words)}", *nearest)

    def integer(self) -> int:
        """Take a signed integer that fits 64 bits."""
        found = self.match(_SIGNED_INTEGER)
        if found is None:
            raise self.expected("an integer")
        value = self.number(found[2], found.start()) * (-1 if found[1] else 1)
        if not -(1 << 63) <= value < 1 << 63:
            raise self.error("this integer does not fit 64 bits", at=found.start())
        return value

    def number(self, digits: str, at: int) -> int:
        if len(digits) > _LONGEST_INTEGER:
            raise self.error("this integer is too large", at=at)
        return int(digits, 16 if "x" in digits else 10)

    def string(self) -> str:
        found = self.match(STRING)
        if found is None:
            if self.at('"'):
                raise self.error("this string has no closing '\"' on its line")
            raise self.expected("a string")
        if "\\" not in found[1]:
            return found[1]

        def unescape(escape: re.Match[bytes]) -> bytes:
            if escape[1]:
                return bytes.fromhex(escape[1].decode())
            if escape[2] not in _ESCAPED:
                note = 'the escapes are \\n, \\t, \\", \\\\ and two hex digits, such as \\0D'
                raise self.error("unknown escape in this string", note, at=found.start())
            return _ESCAPED[escape[2]]

        data = re.sub(rb"\\(?:([0-9a-fA-F]{2})|(.))", unescape, _encode(found[1]))
        return data.decode(errors="surrogateescape")

    def name(self, what: str) -> str:
        """Take a bare or quoted name."""
        return self.string() if self.at('"') else self.word(what)

    def symbol(self) -> str:
        if not self.at("@"):
            raise self.expected("a symbol such as @name")
        self.pos += 1
        return self.name("a name after '@'")

    def separated(self, item: Callable[[], T]) -> list[T]:
        """Take one or more items with commas between them."""
        items = [item()]
        while self.take(","):
            items.append(item())
        return items

    def enclosed(self, brackets: str, item: Callable[[], T]) -> list[T]:
        """Take any number of items with commas between them, in brackets such as `[]`."""
        opening, closing = brackets[0], brackets[1]
        self.expect(opening)
        if self.take(closing):
            return []
        items = self.separated(item)
        if not self.take(closing):
            raise self.expected(f"',' or '{closing}'")
        return items

    def skip_brackets(self) -> int:
        """Pass the bracket that is next and all up to its partner. Return where that ends."""
        opening, depth = self.text[self.pos], 0
        parts = pattern(_ANGLE_BRACKETS if opening == "<" else _BRACKETS)
        for part in parts.finditer(self.text, self.pos):
            if part.lastindex:
                depth += 1 if part.lastindex == 1 else -1
                if depth == 0:
                    self.move_to(part.end())
                    return part.end()
        raise self.error(f"this '{opening}' is never closed")

    def location(self) -> int | None:
        """Pass a `loc(...)`, if one is next, and return its offset."""
        start = self.pos
        if not self.take("loc"):
            return None
        if not self.at("("):
            raise self.expected("'('")
        self.skip_brackets()
        return start

    def descend(self, levels: int = 1) -> None:
        """Go deeper into something nested. The caller takes `levels` off `depth` afterwards."""
        self.depth += levels
        if self.depth > self.deepest:
            self.deepest = self.depth
            if self.depth > limits.NESTING:
                raise self.error(f"this is nested deeper than the limit of {limits.NESTING}")


def _encode(text: str) -> bytes:
    return text.encode(errors="surrogateescape")
