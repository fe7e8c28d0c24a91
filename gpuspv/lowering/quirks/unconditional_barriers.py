"""Leaves no branch that can go past a barrier or a subgroup op.

The branches, loops and calls round such an op become a predicate, even where all threads go the
same way. `collectives/predication.py` does that. PoCL makes a barrier of every subgroup op.

That costs little, except in a loop whose subgroups take different numbers of steps: they must then
agree at a barrier when to stop. So such a loop also has a plain form, which GPUs take.
"""

from gpuspv.lowering.quirks import Quirk
from gpuspv.spirv.builder import Builder
from gpuspv.spirv.values import Value

QUIRK = Quirk(
    "opencl", "PoCL 7.1", "Miscompiles, or aborts on, a barrier that a branch can go past"
)

_IS_GPU_SPEC_ID = 1


def may_be_needed(spirv: Builder) -> Value:
    """Return a condition that holds unless the runtime has said that the device is a GPU."""
    return spirv.specialization(_IS_GPU_SPEC_ID, 0).eq(0)
