"""`gpuspv.compile`: the compiler, with templates, imports and the target `native`."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from gpuspv import compiler
from gpuspv.abi.manifest import Artefact
from gpuspv.build import sources
from gpuspv.build.defines import freeze
from gpuspv.build.native import resolve_native

if TYPE_CHECKING:
    from gpuspv.mlir.passes import ModuleOp


def compile(
    source: os.PathLike[str] | str | ModuleOp,
    targets: Iterable[str] | str | None = None,
    *,
    imports: Iterable[sources.AnyPath] | sources.AnyPath = (),
    defines: Mapping[str, Any] | None = None,
    **options: int,
) -> list[Artefact]:
    """Compile a file, MLIR text or an xDSL module, in memory.

    Returns one artefact for each `gpu.module` and target, in that order. Without `targets`, the
    source chooses them. `imports` are files that define what its modules only declare, and
    `defines` are for templates. `options` are the fields of `Options`. Raises one `CompileError`
    that holds every error.
    """
    texts = [targets] if isinstance(targets, str) else targets or ()
    values = freeze(defines)
    imported = sources.imported(sources.load_imports(imports, values))
    text = None
    if isinstance(source, str | os.PathLike) and sources.is_template(os.fspath(source)):
        text = sources.load(source, values).source()
    return compiler.compile(text or source, resolve_native(texts), imports=imported, **options)
