"""Lowering of a `gpu.module` to SPIR-V words, in one walk that leaves the IR as it is."""

from gpuspv.lowering.core.errors import UnfitTargetError
from gpuspv.lowering.module import Lowered, lower

__all__ = ["Lowered", "UnfitTargetError", "lower"]
