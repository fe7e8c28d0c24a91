"""Converts an unsigned `i32` to `f32` as the sum of its two halves."""

from __future__ import annotations

from gpuspv.lowering.quirks import Quirk
from gpuspv.spirv.values import Type, Value

QUIRK = Quirk("vulkan", "SwiftShader", "Rounds twice in converting a number of 2^31 or more")


def to_float(value: Value, single: Type) -> Value:
    high, low = (half.convert("ConvertUToF", single) for half in (value >> 16, value & 0xFFFF))
    return high * 2.0**16 + low
