"""Shares the runtime's objects between the user's projects, through the user's cache.

Compiling the runtime is most of a small library's first build, and mostly gives the same objects.
A command is looked up only if all that it reads and writes is known: it runs GCC or Clang itself,
with flags from a short list.
"""

from __future__ import annotations

import os
import re
import shlex
import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from shutil import which
from typing import NamedTuple

from gpuspv import runtime
from gpuspv.build import cache, fingerprints, toolchain
from gpuspv.build.dependencies import Dependencies
from gpuspv.diagnostics import CompileError

_SHELL_SYNTAX = re.compile(r"[][$`\\;|&<>*?(){}~!#\n]")
_COMPILER = re.compile(r"([\w.]+-)*(gcc|clang)(-[\d.]+)?")
_PLAIN_FLAG = re.compile(
    r"-(c|w|pipe|pthread|pedantic(-errors)?|O\w?|g[0-3]?|m(32|64)|std=\w+|W[\w=-]+|[DUI].+"
    r"|fPIC|fvisibility=\w+|f(function|data)-sections"
    r"|f(no-)?(omit-frame-pointer|strict-aliasing|stack-protector(-\w+)?))"
)
_COMPILER_VARIABLE = re.compile(
    "|".join([*toolchain.READ_BY_THE_COMPILER, r"(COMPILER_)?PATH|(GCC|CCC|CLANG|LD)_\w+"])
)


class Copy(NamedTuple):
    """A library's copy of one unit of the runtime. Paths are as the command spells them."""

    folder: str
    source: str
    library_header: str
    """The name of the one header in `folder` that is not the runtime's."""


def make(command: str, variables: Mapping[str, str], copy: Copy) -> int | None:
    """Do what a shell command would, and return its status; or None if it is not a plain one."""
    if sys.platform != "linux" or _SHELL_SYNTAX.search(command):
        return None
    try:
        program, output_flag, target, *flags, source = shlex.split(command)
        compiler = which(program, path=variables.get("PATH", os.defpath))
        is_plain = output_flag == "-o" and all(map(_PLAIN_FLAG.fullmatch, flags))
        if not (is_plain and source == copy.source and compiler and _is_gcc_or_clang(compiler)):
            return None
        key = _key(compiler, flags, variables, copy)
        entry = cache.find(key)
        # The header of a library that is called `math` stands in for the system's math.h.
        if entry and copy.library_header not in entry.facts["headers"]:
            Path(target).write_bytes(entry.file.read_bytes())
            return 0
        return _compile([program, "-o", target, *flags, source], variables, copy, key)
    except (OSError, ValueError, RuntimeError):  # The shell can do without a cache or a home.
        return None


def _is_gcc_or_clang(program: str) -> bool:
    """Return False for a wrapper, which may do anything."""
    with open(program, "rb") as file:
        is_binary = file.read(4) == b"\x7fELF"
    return is_binary and bool(_COMPILER.fullmatch(os.path.basename(os.path.realpath(program))))


def _key(compiler: str, flags: list[str], variables: Mapping[str, str], copy: Copy) -> str:
    has_paths = any(flag.startswith("-g") for flag in flags)  # They are in the debug information.
    own = f"-I{os.path.join(copy.folder, 'include')}"
    inputs = [
        [compiler, toolchain.stamp_of(compiler)],
        ["-I" if flag == own else flag for flag in flags],
        sorted(item for item in variables.items() if _COMPILER_VARIABLE.fullmatch(item[0])),
        [os.getcwd(), copy.source] if has_paths else os.path.basename(copy.source),
        [fingerprints.of_file(copy.source), fingerprints.of_runtime()],
    ]
    return f"object-{fingerprints.of_data(inputs)}"


def _compile(command: list[str], variables: Mapping[str, str], copy: Copy, key: str) -> int:
    with cache.scratch() as scratch:
        dependencies, rule = Dependencies(scratch, copy.folder), scratch / "object.d"
        finished = toolchain.run_tool([*command, *toolchain.reporting_reads(rule)], variables)
        sys.stderr.write(finished.messages)
        if finished.status == 0 and not finished.messages:  # A warning is shown every time.
            _, *headers = toolchain.note_reads(dependencies, rule, finished.report)
            copied = (path for path in headers if not dependencies.counts(path))
            if all(_is_runtime_header(Path(path)) for path in copied):
                names = sorted(set(map(os.path.basename, headers)))
                with suppress(CompileError):
                    cache.store(key, Path(command[2]), {"headers": names}, dependencies)
        return finished.status


def _is_runtime_header(path: Path) -> bool:
    return path.name in runtime.HEADERS and path.read_bytes() == runtime.read(path.name)
