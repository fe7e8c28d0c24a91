"""Builds subgroup ops from `Groups` and plain shuffles wherever the target has them.

A target may then list every subgroup capability, and still run on these drivers.
"""

from gpuspv.lowering.quirks import Quirk

QUIRK = Quirk(
    "opencl",
    "PoCL 7.1, Intel's CPU runtime 2026",
    "PoCL lacks most non-uniform instructions, and Intel's compiler can abort on a ballot",
)
