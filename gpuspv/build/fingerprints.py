"""Digests of the code and templates that outputs are made with.

They cover contents only, so every installation of one version agrees and can share a cache.
"""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path

import gpuspv
from gpuspv import templates
from gpuspv.build.files import read_file

PACKAGE = Path(gpuspv.__file__).parent

# No artefact depends on these parts of the package.
_AFTER_THE_COMPILER = {"cli", "glue", "runner", "runtime", "templates"}
_VERSION_CONTROL = {".git", ".hg", ".svn"}


def of_bytes(data: bytes) -> str:
    import hashlib  # `gpuspv compile` has no use for it.

    return hashlib.sha256(data).hexdigest()[:32]


def of_data(data: object) -> str:
    return of_bytes(json.dumps(data).encode())


def of_file(path: str | Path) -> str:
    return of_bytes(read_file(path))


def of_folders(folders: Iterable[Path]) -> str:
    return of_data([_of_files(folder, files_in(folder)) for folder in folders])


@cache
def of_compiler() -> str:
    return _of_files(PACKAGE, files_in(PACKAGE, skipped=_AFTER_THE_COMPILER))


@cache
def of_glue() -> str:
    return of_data([of_compiler(), of_renderer(), of_folders([Path(templates.DIRECTORY)])])


@cache
def of_renderer() -> str:
    return of_data([of_folders([PACKAGE / "glue"]), _version("jinja2")])


@cache
def of_runtime() -> str:
    return of_folders([PACKAGE / "runtime"])


@cache
def of_xdsl() -> str:
    return _version("xdsl")


@cache
def of_program(name: str) -> str:
    from shutil import which

    path = which(name)
    return "missing" if path is None else of_file(path)


def files_in(folder: str | Path, skipped: Iterable[str] = ()) -> Iterator[str]:
    """Yield the path of each file that can be read through `folder`, following links."""
    ignored = {"__pycache__", *_VERSION_CONTROL, *skipped}

    def walk(parent: str, above: frozenset[str]) -> Iterator[str]:
        for entry in os.scandir(parent):
            if entry.name in ignored:
                continue
            if entry.is_symlink():  # It may lead nowhere, or round in a circle.
                if os.path.isfile(entry.path):
                    yield entry.path
                elif os.path.isdir(real := os.path.realpath(entry.path)) and real not in above:
                    yield from walk(entry.path, above | {real})
            elif entry.is_dir():
                yield from walk(entry.path, above)
            elif entry.is_file():
                yield entry.path

    return walk(os.fspath(folder), frozenset([os.path.realpath(folder)]))


def _of_files(folder: Path, files: Iterable[str]) -> str:
    import hashlib

    start, digest = len(str(folder)), hashlib.sha256()
    for name, file in sorted((file[start:].replace(os.sep, "/"), file) for file in files):
        data = read_file(file)
        digest.update(b"%s\0%d\0" % (os.fsencode(name), len(data)))
        digest.update(data)
    return digest.hexdigest()[:32]


def _version(distribution: str) -> str:
    """Read it off the name of the metadata: `importlib.metadata` would slow a null build by 5%."""
    for folder in filter(os.path.isdir, sys.path):
        for name in map(str.lower, os.listdir(folder)):
            if name.startswith(f"{distribution}-") and name.endswith("-info"):
                return name
    return "not installed"
