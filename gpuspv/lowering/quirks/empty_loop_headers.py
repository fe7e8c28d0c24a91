"""Starts each step of a loop of barriers with one, and hides its copies, in modules with subgroups.

A driver that emulates subgroups runs the lanes in turn from one barrier to the next, and keeps a
copy of a value for each lane only where another block uses it. So what a loop hands to its next
step must not be defined in its header, beside the phi that receives it. The barrier ends the header
before anything is computed. That leaves the header's own phis, which a step can hand on by copying
one variable to another. A selection makes each such copy a new value.
"""

from __future__ import annotations

from collections.abc import Sequence

from gpuspv.lowering.quirks import Quirk
from gpuspv.lowering.quirks._opaque import OpaqueValues
from gpuspv.spirv.builder import Body, LoopHints, Pace, Test
from gpuspv.spirv.values import Value

QUIRK = Quirk(
    "opencl",
    "Intel's CPU runtime 2026",
    "Where it emulates subgroups, shares between lanes what a loop's header hands to the next step",
)


class EmptyLoopHeaders(OpaqueValues):
    _phis: set[int] | None = None
    """In a loop of barriers, its phis and the loads of variables, which LLVM makes into phis."""

    def _loop(
        self, initial: Sequence[Value], test: Test, body: Body | None, hints: LoopHints
    ) -> list[Value]:
        if hints.pace is not Pace.LOCKSTEP:
            return super()._loop(initial, test, body, hints)
        outer = self._phis
        phis = self._phis = set() if outer is None else outer

        def step(state: list[Value]) -> tuple[Value, Sequence[Value]]:
            phis.update(value.id for value in state)
            self.barrier(self.semantics(self.barrier_order))
            again, following = test(state)
            pairs = zip(state, following, strict=True)
            return again, [new if new.id == old.id else self._renewed(new) for old, new in pairs]

        results = super()._loop(initial, step, body, hints)
        self._phis = outer
        return results

    def load(self, pointer: Value) -> Value:
        value = super().load(pointer)
        if self._phis is not None and pointer.type.storage == "Function":
            self._phis.add(value.id)
        return value

    def store(self, pointer: Value, value: Value) -> None:
        is_private = pointer.type.storage == "Function"
        super().store(pointer, self._renewed(value) if is_private else value)

    def _renewed(self, value: Value) -> Value:
        if self._phis is None or value.id not in self._phis or value.type.family == "other":
            return value
        return self.never().select(self.null(value.type), value)
