"""`gpuspv.compile`: the compiler, with the target `native`."""

from __future__ import annotations

import os
from collections.abc import Iterable
from typing import TYPE_CHECKING

from gpuspv import compiler
from gpuspv.abi.manifest import Artefact
from gpuspv.build.native import resolve_native

if TYPE_CHECKING:
    from gpuspv.mlir.passes import ModuleOp


def compile(
    source: os.PathLike[str] | str | ModuleOp,
    targets: Iterable[str] | str | None = None,
    **options: int,
) -> list[Artefact]:
    """Compile a file, MLIR text or an xDSL module, in memory.

    Returns one artefact for each `gpu.module` and target, in that order. Without `targets`, the
    source chooses them. `options` are the fields of `Options`. Raises one `CompileError` that
    holds every error.
    """
    texts = [targets] if isinstance(targets, str) else targets or ()
    return compiler.compile(source, resolve_native(texts), **options)
