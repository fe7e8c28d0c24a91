"""Errors, progress and tables. Colour and progress go only to a terminal."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Iterator, Sequence
from typing import TypeVar

import click

from gpuspv.diagnostics import CompileError, Diagnostic

T = TypeVar("T")


def report(error: CompileError) -> None:
    print(error.for_stderr(), file=sys.stderr)


def file_error(error: OSError) -> CompileError:
    where = f"{error.filename}: " if error.filename else ""
    return CompileError(Diagnostic(f"{where}{error.strerror or error}"))


def with_progress(items: Iterable[T], length: int) -> Iterator[T]:
    if not sys.stderr.isatty():
        yield from items
        return
    with click.progressbar(items, length, "Compiling", show_pos=True, file=sys.stderr) as counted:
        yield from counted


def table(rows: Sequence[Sequence[object]], indent: str = "") -> str:
    """Align rows in columns."""
    cells = [[str(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    lines = ("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)
    return "\n".join(indent + line for line in lines)
