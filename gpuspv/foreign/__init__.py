"""`.spv` files as sources: other compilers' kernels, typed by reading their interfaces."""

from __future__ import annotations

from typing import TYPE_CHECKING

from gpuspv.garbage import paused_collection

if TYPE_CHECKING:
    from gpuspv.foreign.module import ForeignModule
    from gpuspv.options import Options


def is_binary(name: str) -> bool:
    return name.endswith(".spv")


def compile(name: str, data: bytes, options: Options) -> ForeignModule:
    """Return the one module and artefact of the file `name`, or raise `CompileError`."""
    from gpuspv.foreign.module import read_module

    with paused_collection():
        return read_module(name, data, options)
