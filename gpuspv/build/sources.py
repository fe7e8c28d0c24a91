"""A source or an import as plain data: its bytes, and what it is rendered with if a template."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

from gpuspv.abi.stems import TEMPLATE_SUFFIX
from gpuspv.build import fingerprints
from gpuspv.build.defines import NO_DEFINES, Defines
from gpuspv.diagnostics import CompileError, Diagnostic, Source
from gpuspv.source_files import check_file_size, read_within_limit

AnyPath = str | os.PathLike[str]

Includes = tuple[tuple[str, bytes | None], ...]
"""The files that a template asked for, in order, by their paths from it. None: there is none."""


class SourceFile(NamedTuple):
    """Read once, so that what is signed is what is compiled."""

    name: str
    data: bytes
    defines: Defines = NO_DEFINES
    includes: Includes = ()

    def source(self) -> Source:
        """Return the text to compile. It reads no file."""
        if is_template(self.name):
            from gpuspv.build import rendering

            return rendering.render(self.name, self.data, self.defines, dict(self.includes).get)
        from gpuspv.mlir import reader

        return reader.decode(self.name, self.data)

    def digest(self) -> str:
        """It covers the file's name, which messages in an artefact show, but not its folder."""
        files = ((os.path.basename(self.name), self.data), *self.includes)
        return fingerprints.of_data(
            [self.defines, [(name, digest_of(data)) for name, data in files]]
        )

    def paths(self) -> list[str]:
        """Return the files that it was read from."""
        found = (name for name, data in self.includes if data is not None)
        return [self.name, *(beside(self.name, name) for name in found)]


def is_template(name: str) -> bool:
    return name.endswith(TEMPLATE_SUFFIX)


def beside(file: str, path: str) -> str:
    return os.path.normpath(os.path.join(os.path.dirname(file), path))


def digest_of(data: bytes | None) -> str:
    return "missing" if data is None else fingerprints.of_bytes(data)


def load(path: AnyPath, defines: Defines) -> SourceFile:
    name = os.fspath(path)
    try:
        check_file_size(name, os.stat(name).st_size)
        data = read_within_limit(name)
        if not is_template(name):
            return SourceFile(name, data)
        includes = find_includes(
            name, data, defines, lambda each: read_if_there(beside(name, each))
        )
    except OSError as error:
        raise CompileError(Diagnostic(f"cannot read {name}: {error.strerror}")) from None
    return SourceFile(name, data, defines, includes)


def load_imports(paths: Iterable[AnyPath] | AnyPath, defines: Defines) -> tuple[SourceFile, ...]:
    """A file that is named twice counts once."""
    distinct: dict[str, AnyPath] = {}
    for path in [paths] if isinstance(paths, str | os.PathLike) else paths:
        distinct.setdefault(os.path.realpath(path), path)
    return tuple(load(path, defines) for path in distinct.values())


@lru_cache(maxsize=4)
def imported(files: tuple[SourceFile, ...]) -> list[Source]:
    """Return the same objects for each source of a build, so that each import is parsed once."""
    return [file.source() for file in files]


def find_includes(
    name: str, data: bytes, defines: Defines, read: Callable[[str], bytes | None]
) -> Includes:
    """Render a template to learn what it reads, since that may depend on the defines."""
    from gpuspv.build import rendering

    found: dict[str, bytes | None] = {}

    def note(path: str) -> bytes | None:
        if path not in found:
            found[path] = read(path)
        return found[path]

    with suppress(CompileError):  # Compiling it reports the error.
        rendering.render(name, data, defines, note)
    return tuple(found.items())


def read_if_there(path: str) -> bytes | None:
    try:
        return read_within_limit(path)
    except OSError:
        return None
