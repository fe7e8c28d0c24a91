"""Prints errors, and finds those of the sources that a failed build did not reach."""

from __future__ import annotations

import sys
from collections.abc import Iterable
from typing import Protocol

from gpuspv.diagnostics import CompileError, Diagnostic

# A fraction of a second's work, so that a failing build still ends at once.
_MOST_SOURCES = 50
_MOST_BYTES = 250_000


class Unchecked(Protocol):
    """A stale source that SCons has not asked for."""

    @property
    def text(self) -> bytes: ...

    def is_done(self) -> bool: ...

    def check(self) -> None: ...


class Failures:
    """The errors of one build. Each shows once, even if two builder calls share its source."""

    def __init__(self) -> None:
        self._shown: set[Diagnostic] = set()

    def report(self, error: CompileError) -> None:
        if new := [each for each in error.diagnostics if each not in self._shown]:
            self._shown.update(new)
            _say(CompileError(*new).for_stderr())

    def blame_a_source(self) -> bool:
        """Return False if nothing failed, or only a worker did, as it does after Ctrl-C."""
        return any(diagnostic.place for diagnostic in self._shown)


def check_some(sources: Iterable[Unchecked]) -> None:
    """Report the errors of the sources that are compiled already, and of a few more."""
    count = size = skipped = 0
    # Asked of all at the start, or waiting for one would let the workers finish the next.
    for source, was_done in [(source, source.is_done()) for source in sources]:
        if not was_done:
            if count == _MOST_SOURCES or size + len(source.text) > _MOST_BYTES:
                skipped += 1
                continue
            count += 1
            size += len(source.text)
        source.check()
    if skipped:
        _say(f"note: {skipped} of the changed sources went unchecked; `scons -k` checks them all")


def _say(text: str) -> None:
    """Print after the steps before it, and in one piece, since other threads print."""
    sys.stdout.flush()
    sys.stderr.write(text + "\n")
