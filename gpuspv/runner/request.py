"""All that decides what a program is built into."""

from __future__ import annotations

import os
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from gpuspv.build import fingerprints
from gpuspv.build.toolchain import Toolchain
from gpuspv.diagnostics import CompileError, Diagnostic
from gpuspv.options import Options
from gpuspv.templates import DIRECTORY as TEMPLATES

AnyPath = str | os.PathLike[str]

ENTRY = Path(TEMPLATES, "runner", "entry.c")
"""What Python calls in every program."""

LIBRARY = "program"
"""The name of the library that a program is built as."""


class Request(NamedTuple):
    name: str
    text: bytes
    """Read once, so that what is hashed is what is compiled."""
    targets: list[str]
    options: Options
    link: list[str]
    toolchain: Toolchain

    def key(self) -> str:
        tools = [self.toolchain.key(), fingerprints.of_glue(), fingerprints.of_xdsl()]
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
        Toolchain.from_environment(),
    )
