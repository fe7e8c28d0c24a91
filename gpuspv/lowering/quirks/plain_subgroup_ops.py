"""Builds subgroup ops from `Groups`, plain shuffles and ballots wherever the target has them.

A target may then list every subgroup capability, and still run on this driver.
"""

from gpuspv.lowering.quirks import Quirk

QUIRK = Quirk(
    "opencl",
    "PoCL 7.1",
    "Has no non-uniform reductions or broadcasts, no relative shuffles and no rotation",
)
