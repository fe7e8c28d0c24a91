"""`gpuspv.compile`: the compiler, with templates, imports and the target `native`."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from gpuspv import foreign
from gpuspv.abi.manifest import Artefact
from gpuspv.build import sources
from gpuspv.build.defines import freeze
from gpuspv.build.native import resolve_native
from gpuspv.garbage import paused_collection
from gpuspv.options import options_from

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
    name = os.fspath(source) if isinstance(source, str | os.PathLike) else ""
    if "\n" in name:  # It is the text itself.
        name = ""
    if foreign.is_binary(name):
        data = sources.load(name, values).data
        return [foreign.compile(name, data, options_from(options)).artefact]
    with paused_collection():  # Importing makes many objects, and no garbage.
        from gpuspv import compiler

    text = sources.load(name, values).source() if sources.is_template(name) else None
    return compiler.compile(text or source, resolve_native(texts), imports=imported, **options)
