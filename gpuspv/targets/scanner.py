"""MLIR's tokens, as far as a target needs them, with located errors."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from typing import TypeVar

from gpuspv.diagnostics import CompileError, Diagnostic, Source, suggest

T = TypeVar("T")

_TOKEN = re.compile(r"(?:\s|//[^\n]*)*+(#[\w$.-]+|[\w$.]+|.|)", re.ASCII)
_INTEGER = re.compile(r"0x[0-9a-fA-F]{1,16}|[0-9]{1,20}")
_MOST_CHOICES_SHOWN = 12


class TargetScanner:
    """Holds one token of look-ahead, which is empty at the end of the text."""

    def __init__(self, source: Source, offset: int, aliases: Mapping[str, int]) -> None:
        self.source = source
        self._aliases = aliases
        self._seek(offset)

    def _seek(self, offset: int) -> None:
        match = _TOKEN.match(self.source.text, offset)
        assert match is not None
        self.end = offset  # of what has been taken
        self.offset = match.start(1)
        self.token = match[1]

    def take(self) -> str:
        token = self.token
        self._seek(self.offset + len(token))
        return token

    def accept(self, token: str) -> bool:
        found = self.token == token
        if found:
            self.take()
        return found

    def expect(self, token: str) -> None:
        if not self.accept(token):
            raise self.unexpected(f"'{token}'")

    def error(self, message: str, *notes: str, offset: int | None = None) -> CompileError:
        place = self.source.place(self.offset if offset is None else offset)
        return CompileError(Diagnostic(message, place, notes))

    def unexpected(self, wanted: str, *notes: str) -> CompileError:
        found = repr(self.token) if self.token else "the end of the text"
        return self.error(f"expected {wanted}, found {found}", *notes)

    def choice(self, what: str, known: Collection[str]) -> str:
        """Take one of the known words."""
        if self.token in known:
            return self.take()
        notes = self._suggest(known)
        if len(known) <= _MOST_CHOICES_SHOWN:
            notes.append(f"the choices are {', '.join(known)}")
        if self.token[:1].isalnum():
            raise self.error(f"unknown {what} '{self.token}'", *notes)
        raise self.unexpected(f"the {what}", *notes)

    def _suggest(self, known: Collection[str]) -> list[str]:
        """Prefer a word that the token starts, in any case, to one that only looks like it."""
        start = self.token.lower()
        completions = sorted(word for word in known if start and word.lower().startswith(start))
        if completions:
            return [f"did you mean '{min(completions, key=len)}'?"]
        return list(suggest(self.token, known))

    def integer(self, what: str, least: int, most: int = 2**31 - 1) -> int:
        if _INTEGER.fullmatch(self.token):
            value = int(self.token, 16 if "x" in self.token else 10)
            if least <= value <= most:
                self.take()
                return value
        raise self.unexpected(f"an integer from {least} to {most} for {what}")

    def items(self, closing: str) -> Iterator[None]:
        """Yield once for each item of a comma-separated list, then take its closing bracket."""
        if self.accept(closing):
            return
        yield
        while self.accept(","):
            yield
        if not self.accept(closing):
            raise self.unexpected(f"',' or '{closing}'")

    def list_of(self, item: Callable[[], T]) -> list[T]:
        with self._through_aliases():
            self.expect("[")
            return [item() for _ in self.items("]")]

    @contextmanager
    def attribute(self, name: str) -> Iterator[None]:
        """Take `#spirv.name<`, however it is spelt. The body takes the closing `>`."""
        with self._through_aliases():
            long_form = self.accept("#spirv")
            if long_form:
                self.expect("<")
            self.expect(name if long_form else f"#spirv.{name}")
            self.expect("<")
            yield
            if long_form:
                self.expect(">")

    @contextmanager
    def _through_aliases(self) -> Iterator[None]:
        """Read what an alias stands for, then go on after the alias."""
        use, resume = self.offset, self.offset + len(self.token)
        # Following only earlier definitions keeps a cycle from looping.
        while self._aliases.get(self.token, self.offset) < self.offset:
            self._seek(self._aliases[self.token])
        followed = self.offset != use
        yield
        if followed:
            self._seek(resume)
