"""Inlines every call if a function names workgroup memory."""

from __future__ import annotations

from xdsl.dialects.builtin import MemRefType

from gpuspv.lowering.quirks import Quirk
from gpuspv.mlir.analysis.device import DeviceModule
from gpuspv.mlir.ir.types import space_of

QUIRK = Quirk("opencl", "PoCL 7.1", "Gives a called function its own copy of workgroup memory")


def is_named_by_a_function(module: DeviceModule) -> bool:
    functions = (op for op in module.symbols.values() if op.name == "func.func")
    types = (result.type for f in functions for op in f.nested() for result in op.results)
    return any(isinstance(t, MemRefType) and space_of(t) == "workgroup" for t in types)
