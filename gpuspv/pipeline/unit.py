"""A source, from its text to what the passes have made of it."""

from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from gpuspv.abi import stems
from gpuspv.diagnostics import Source
from gpuspv.mlir import reader
from gpuspv.mlir.analysis.device import DeviceModule
from gpuspv.mlir.ir.op import Op

if TYPE_CHECKING:
    from gpuspv.mlir.passes import ModuleOp


class Unit(NamedTuple):
    """One source, after the passes that all targets share."""

    source: Source
    stem: str
    roots: list[Op]
    modules: list[DeviceModule]

    @property
    def file_name(self) -> str:
        """The source's name without its folder, which would make outputs differ by checkout."""
        return os.path.basename(self.source.name)


def as_source(source: os.PathLike[str] | str | Source | ModuleOp) -> Source:
    if isinstance(source, Source):
        return source
    if isinstance(source, str) and ("\n" in source or "{" in source) and not os.path.isfile(source):
        return reader.decode("<text>", source.encode(errors="surrogateescape"))
    if isinstance(source, str | os.PathLike):
        return reader.load(Path(source))
    return reader.source_of(source)


def stem_of(source: Source) -> str:
    """Sources that are not files have names such as `<text>`."""
    is_file = not (source.name.startswith("<") and source.name.endswith(">"))
    return stems.stem_of(source.name) if is_file else source.name[1:-1]
