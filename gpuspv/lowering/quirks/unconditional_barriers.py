"""Leaves no branch that can go past a barrier or a subgroup op.

The branches, loops and calls round such an op become a predicate, even where all threads go the
same way. `collectives/predication.py` does that. PoCL makes a barrier of every subgroup op.
"""

from gpuspv.lowering.quirks import Quirk

QUIRK = Quirk(
    "opencl", "PoCL 7.1", "Miscompiles, or aborts on, a barrier that a branch can go past"
)
