"""Leaves a loop from its header, on a flag that the step before has set.

These drivers run the lanes of a subgroup round a loop until the last has left it, and protect only
the header's phis in the lanes that are done. With the exit in the header, all that outlives the
loop has come through those phis, even if the driver has made it out of a variable.
"""

from __future__ import annotations

from collections.abc import Sequence

from gpuspv.lowering.quirks import Quirk
from gpuspv.spirv.builder import Body, Builder, LoopHints, Pace, Test
from gpuspv.spirv.values import Value

QUIRK = Quirk(
    "vulkan",
    "SwiftShader, lavapipe 22",
    "Loses what a loop's exit test has loaded, in lanes that leave before the others",
)


class FlaggedExits(Builder):
    def _loop(
        self, initial: Sequence[Value], test: Test, body: Body | None, hints: LoopHints
    ) -> list[Value]:
        if hints.has_pure_test or hints.pace is not Pace.OWN:
            return super()._loop(initial, test, body, hints)
        results: list[Value] = []  # Variables, as their types are known only after the test.

        def step(flag_and_state: list[Value]) -> list[Value]:
            state = flag_and_state[1:]
            goes_on, passed = test(state)
            if body is None:
                return [goes_on, *passed]
            results.extend(map(self.spill, passed))
            return [goes_on, *self.if_else(goes_on, lambda: body(list(passed)), lambda: state)]

        start = [self.boolean().constant(True), *initial]
        _, *final = super()._loop(start, lambda state: (state[0], state), step, hints)
        return final if body is None else [self.load(variable) for variable in results]
