"""Expands `exp`, `sinh` and `cosh` of `f64` into basic arithmetic."""

from __future__ import annotations

from gpuspv.lowering.quirks import Quirk
from gpuspv.spirv.values import Value

QUIRK = Quirk("opencl", "PoCL 7.1", "Gives infinity or NaN for the largest finite results")


def covers(function: str, x: Value) -> bool:
    is_faulty = function in ("exp", "sinh", "cosh") and x.type.bits == 64
    return is_faulty and QUIRK.applies(x.type.builder)
