"""Starts each scalar or vector variable at zero.

The values that pass between blocks go through such variables, which some paths never set.
"""

from __future__ import annotations

from gpuspv.lowering.quirks import Quirk
from gpuspv.spirv.builder import Builder
from gpuspv.spirv.values import Type, Value

QUIRK = Quirk(
    "opencl", "PoCL 7.1", "Can crash, near a barrier, on a variable that is not always set"
)


class ZeroedVariables(Builder):
    def variable(self, pointee: Type, initial: Value | None = None) -> Value:
        if initial is None and pointee.family != "other":
            initial = self.null(pointee)
        return super().variable(pointee, initial)
