"""Hides the range of a switch's selector.

If LLVM can list the selector's values, it gives the switch a default that cannot be reached.
"""

from __future__ import annotations

from collections.abc import Mapping

from gpuspv.lowering.quirks import Quirk
from gpuspv.lowering.quirks._opaque import OpaqueValues
from gpuspv.spirv.builder import Arm
from gpuspv.spirv.values import Value

QUIRK = Quirk("opencl", "PoCL 7.1", "Treats the dead default of a switch as a return")


class OpaqueSwitches(OpaqueValues):
    def switch(self, selector: Value, cases: Mapping[int, Arm], default: Arm) -> list[Value]:
        if selector.known is None:
            selector = self.always().select(selector, -1)
        return super().switch(selector, cases, default)
