"""Forbids unrolling a loop that carries a value which is the same after every step.

LLVM peels the first step off such a loop. What is left can carry the counter of the step before,
for which the driver's loop vectoriser writes an invalid phi.
"""

from __future__ import annotations

from collections.abc import Sequence

from gpuspv.lowering.quirks import Quirk
from gpuspv.spirv.builder import Builder, LoopHints, Pace
from gpuspv.spirv.values import Value

QUIRK = Quirk(
    "opencl", "Intel's CPU runtime 2026", "Can crash on a loop whose first step it has peeled off"
)


class UnpeeledLoops(Builder):
    def _loop_control(
        self, hints: LoopHints, header: int, initial: Sequence[Value], following: Sequence[Value]
    ) -> int:
        settles = any(
            new.id != old.id and (new.id < header or _is_constant(new))
            for old, new in zip(initial, following, strict=True)
        )
        if settles and not hints.unrolls and hints.pace is not Pace.LOCKSTEP:
            hints = hints._replace(control=hints.control or "DontUnroll")
        return super()._loop_control(hints, header, initial, following)


def _is_constant(value: Value) -> bool:
    return all(lane.known is not None for lane in value.parts or (value,))
