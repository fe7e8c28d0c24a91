"""Splits and pads a printf format where the layer would misread it."""

from __future__ import annotations

from typing import TYPE_CHECKING

from gpuspv.lowering.quirks import Quirk
from gpuspv.spirv.values import Value

if TYPE_CHECKING:
    from gpuspv.lowering.ops.printf_pieces import Part

QUIRK = Quirk(
    "vulkan",
    "Khronos' validation layer",
    "Misreads an `l` or a `%%` after a conversion, and a late 64-bit value",
)

_MOST_PARTS = 32
"""The layer notes which values are doubles in one 32-bit mask."""


def messages(parts: list[Part], zero: Value) -> list[list[Part]]:
    split: list[list[Part]] = [[]]
    conversions_in_a_row = 0
    for text, value in parts:
        if conversions_in_a_row and text.startswith("l"):
            split.append([])  # It would take the letter for the length of the conversion.
        elif value and value.type.bits == 64 and len(split[-1]) >= _MOST_PARTS:
            split.append([])
            conversions_in_a_row = 0
        elif conversions_in_a_row % 2 and text.startswith("%%"):
            # Its check skips a character there. Give it a conversion that prints nothing.
            split[-1].append(("%.0d", zero))
        split[-1].append((text, value))
        conversions_in_a_row = 0 if value is None else conversions_in_a_row + 1
    return split
