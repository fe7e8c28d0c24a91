"""Negates both operands of a float division if either is a constant +0."""

from __future__ import annotations

from collections.abc import Callable

from gpuspv.lowering.quirks import Quirk
from gpuspv.spirv.subroutines import lanewise
from gpuspv.spirv.values import Value

QUIRK = Quirk("vulkan", "lavapipe 26", "Takes `0 / x` for 0, and `x / 0` for undefined")


def quotient(divide: Callable[[Value, Value], Value], a: Value, b: Value) -> Value:
    if not _has_zero(a, b):
        return divide(a, b)
    # Another lane may be -0, which negating would turn into +0.
    return lanewise(lambda x, y: divide(-x, -y) if _has_zero(x, y) else divide(x, y), a, b)


def _has_zero(a: Value, b: Value) -> bool:
    return any(lane.known == 0 for lane in (a, b, *a.parts, *b.parts))
