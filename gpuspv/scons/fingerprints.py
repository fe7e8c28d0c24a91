"""Digests of the code and templates that outputs are made with.

They cover contents only, so every installation of one version agrees and can share a cache.
"""

from __future__ import annotations

import hashlib
import json
import os
from collections.abc import Iterable, Iterator
from functools import cache
from importlib.metadata import version
from pathlib import Path
from shutil import which

import gpuspv

PACKAGE = Path(gpuspv.__file__).parent

# No artefact depends on these parts of the package.
_AFTER_THE_COMPILER = {"cli", "glue", "runner", "runtime", "templates"}


def of_bytes(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]


def of_data(data: object) -> str:
    return of_bytes(json.dumps(data).encode())


def of_folders(folders: Iterable[Path]) -> str:
    return of_data([_of_files(folder, _files(folder)) for folder in folders])


@cache
def of_compiler() -> str:
    return _of_files(PACKAGE, _files(PACKAGE, skipped=_AFTER_THE_COMPILER))


@cache
def of_glue() -> str:
    from gpuspv import templates

    folders = [PACKAGE / "glue", Path(templates.__file__).parent]
    return of_data([of_compiler(), of_folders(folders), version("jinja2")])


@cache
def of_xdsl() -> str:
    return version("xdsl")


@cache
def of_program(name: str) -> str:
    path = which(name)
    return "missing" if path is None else of_bytes(Path(path).read_bytes())


def _files(folder: Path, skipped: Iterable[str] = ()) -> Iterator[str]:
    ignored = {"__pycache__", *skipped}
    for parent, folders, files in os.walk(folder, followlinks=True):
        folders[:] = [name for name in folders if name not in ignored and name[0] != "."]
        yield from (os.path.join(parent, name) for name in files if name[0] != ".")


def _of_files(folder: Path, files: Iterable[str]) -> str:
    start = len(str(folder))
    digests = {}
    for file in files:
        with open(file, "rb", buffering=0) as stream:
            digests[file[start:].replace(os.sep, "/")] = of_bytes(stream.read())
    return of_data(sorted(digests.items()))
