"""Puts barriers on both sides of the exit of a loop that holds one.

They keep LLVM from merging the exit with other branches. The exit also tests a condition that
never holds, so that LLVM cannot count the steps and replace the loop by its last one.
"""

from __future__ import annotations

from collections.abc import Sequence

from gpuspv.lowering.quirks import Quirk
from gpuspv.lowering.quirks._opaque import OpaqueValues
from gpuspv.spirv.builder import Body, LoopHints, Pace, Test
from gpuspv.spirv.values import Value

QUIRK = Quirk(
    "opencl", "PoCL 7.1", "Miscompiles a loop of barriers whose exit is merged with other branches"
)


class FencedLoops(OpaqueValues):
    _label_of_barrier = 0

    def barrier(self, semantics: int) -> None:
        super().barrier(semantics)
        self._label_of_barrier = self._label

    def _loop(
        self, initial: Sequence[Value], test: Test, body: Body | None, hints: LoopHints
    ) -> list[Value]:
        if hints.pace is not Pace.LOCKSTEP:
            return super()._loop(initial, test, body, hints)

        def fenced_test(state: list[Value]) -> tuple[Value, Sequence[Value]]:
            again, following = test(state)
            if self._label_of_barrier != self._label:
                self._fence()
            return again if hints.unrolls else again | self.never(), following

        results = super()._loop(initial, fenced_test, body, hints)
        self._fence()
        return results

    def _fence(self) -> None:
        self.barrier(self.semantics(self.barrier_order))
