"""All that decides what a program is built into."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from gpuspv.build import fingerprints, sources
from gpuspv.build.defines import freeze
from gpuspv.build.sources import SourceFile
from gpuspv.build.toolchain import Toolchain
from gpuspv.diagnostics import CompileError, Diagnostic
from gpuspv.options import Options

AnyPath = str | os.PathLike[str]

LIBRARY = "program"
"""The name of the library that a program is built as."""


class Request(NamedTuple):
    source: SourceFile
    imports: tuple[SourceFile, ...]
    targets: list[str]
    options: Options
    link: list[str]
    toolchain: Toolchain

    @property
    def name(self) -> str:
        return self.source.name

    def key(self) -> str:
        tools = [self.toolchain.key(), fingerprints.of_glue(), fingerprints.of_xdsl()]
        tools.append(fingerprints.of_folders([Path(__file__).parent]))
        if self.options.optimize:
            tools.append(fingerprints.of_program("spirv-opt"))
        files = [file.digest() for file in (self.source, *self.imports)]
        return fingerprints.of_data([files, self.targets, self.options, self.link, tools])


def make_request(
    path: AnyPath,
    targets: Iterable[str] | str | None,
    options: Options,
    link: Iterable[AnyPath] | AnyPath,
    imports: Iterable[AnyPath] | AnyPath = (),
    defines: Mapping[str, Any] | None = None,
) -> Request:
    linked = [link] if isinstance(link, str | os.PathLike) else list(link)
    try:
        for file in linked:
            open(file, "rb").close()
    except OSError as error:
        raise CompileError(
            Diagnostic(f"cannot read '{error.filename}': {error.strerror}")
        ) from None
    values = freeze(defines)
    return Request(
        sources.load(path, values),
        sources.load_imports(imports, values),
        [targets] if isinstance(targets, str) else list(targets or ()),
        options,
        [os.path.abspath(file) for file in linked],
        Toolchain.from_environment(),
    )
