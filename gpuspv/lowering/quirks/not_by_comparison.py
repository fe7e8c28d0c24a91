"""Negates a boolean by comparing it with true."""

from __future__ import annotations

from gpuspv.lowering.quirks import Quirk
from gpuspv.spirv.builder import Builder
from gpuspv.spirv.values import Value

QUIRK = Quirk("opencl", "Intel's GPU compiler", "Fails to build a kernel that has `OpLogicalNot`")


class NotByComparison(Builder):
    def logical_not(self, condition: Value) -> Value:
        return condition.ne(True)
