"""All that decides what a program is built into."""

from __future__ import annotations

import os
from collections.abc import Iterable
from pathlib import Path
from shutil import which
from typing import NamedTuple

from gpuspv import runtime
from gpuspv.diagnostics import CompileError, Diagnostic
from gpuspv.options import Options
from gpuspv.scons import fingerprints
from gpuspv.templates import DIRECTORY as TEMPLATES

AnyPath = str | os.PathLike[str]

SCAFFOLD = Path(TEMPLATES, "runner")
"""The SConstruct and the C that every build starts from."""

LIBRARY = "program"
"""What that SConstruct names the library."""

_TOOLCHAIN_VARIABLES = ("CC", "CXX", "CFLAGS", "LDFLAGS")


class Request(NamedTuple):
    name: str
    text: bytes
    """Read once, so that what is hashed is what is compiled."""
    targets: list[str]
    options: Options
    link: list[str]
    toolchain: dict[str, str]

    def runtime_key(self) -> str:
        compiler = which((self.toolchain["CC"].split() or ["cc"])[0])
        stamp = compiler and (os.path.realpath(compiler), os.stat(compiler).st_mtime_ns)
        recipe = fingerprints.of_folders([runtime.DIRECTORY, SCAFFOLD])
        return fingerprints.of_data([recipe, self.toolchain, stamp])

    def key(self) -> str:
        tools = [self.runtime_key(), fingerprints.of_glue(), fingerprints.of_xdsl()]
        tools.append(fingerprints.of_folders([Path(__file__).parent]))
        if self.options.optimize:
            tools.append(fingerprints.of_program("spirv-opt"))
        source = fingerprints.of_bytes(self.text)
        return fingerprints.of_data([source, self.targets, self.options, self.link, tools])


def make_request(
    path: AnyPath,
    targets: Iterable[str] | str | None,
    options: Options,
    link: Iterable[AnyPath] | AnyPath,
) -> Request:
    linked = [link] if isinstance(link, str | os.PathLike) else list(link)
    try:
        text = Path(path).read_bytes()
        for file in linked:
            open(file, "rb").close()
    except OSError as error:
        raise CompileError(
            Diagnostic(f"cannot read '{error.filename}': {error.strerror}")
        ) from None
    return Request(
        os.fspath(path),
        text,
        [targets] if isinstance(targets, str) else list(targets or ()),
        options,
        [os.path.abspath(file) for file in linked],
        {name: os.environ.get(name, "") for name in _TOOLCHAIN_VARIABLES},
    )
