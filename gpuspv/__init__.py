"""Compile MLIR kernels and models to SPIR-V for Vulkan and OpenCL."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from gpuspv.abi.manifest import Artefact
    from gpuspv.build.in_memory import compile
    from gpuspv.diagnostics import CompileError
    from gpuspv.runner import load

__version__ = "0.1.0"
__all__ = ["Artefact", "CompileError", "compile", "load"]

# A null SCons build imports this package, and must not pay for xDSL.
_DEFINED_IN = {
    "Artefact": "gpuspv.abi.manifest",
    "CompileError": "gpuspv.diagnostics",
    "compile": "gpuspv.build.in_memory",
    "load": "gpuspv.runner",
}


def __getattr__(name: str) -> Any:
    if name not in _DEFINED_IN:
        raise AttributeError(f"module 'gpuspv' has no attribute '{name}'")
    return getattr(import_module(_DEFINED_IN[name]), name)
