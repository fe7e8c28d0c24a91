"""Calls `sin`, `cos` and `tan` of an `f32` vector lane by lane."""

from __future__ import annotations

from gpuspv.lowering.quirks import Quirk
from gpuspv.spirv.values import Value

QUIRK = Quirk("opencl", "PoCL 7.1", "Gets a small lane wrong when another is large")


def covers(function: str, x: Value) -> bool:
    is_faulty = function in ("sin", "cos", "tan") and x.type.bits == 32
    return is_faulty and QUIRK.applies(x.type.builder)
