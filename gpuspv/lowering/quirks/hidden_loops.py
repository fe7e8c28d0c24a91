"""Hides all but the simplest loops behind a test that always holds.

PoCL runs a workgroup as loops over its threads. Where it believes that all threads go round one of
the kernel's loops together, it swaps the two nestings, and keeps one copy of what that loop
computes. It believes so too readily, and copes only with the simplest nests. It leaves alone all
that follows a test of the thread id, which it folds once it knows the size of the workgroup.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial

from gpuspv.lowering.quirks import Quirk
from gpuspv.lowering.quirks._opaque import OpaqueValues
from gpuspv.spirv.builder import (
    NO_HINTS,
    Arm,
    Body,
    Bounds,
    Function,
    LoopHints,
    Pace,
    Step,
    Test,
    trip_count,
)
from gpuspv.spirv.values import Type, Value

QUIRK = Quirk(
    "opencl",
    "PoCL 7.1",
    "Takes loops and their results for the same in all threads when they are not",
)

_MOST_SKIPPABLE_LOOPS = 2
"""PoCL copies the rest of the kernel for each swapped loop that may take no steps."""


class HiddenLoops(OpaqueValues):
    _is_hidden = False
    _is_in_branch = False
    _skippable_loops = 0

    def define(
        self,
        name: str,
        types: Sequence[Type],
        body: Callable[[list[Value]], Sequence[Value]],
        is_kernel: bool = False,
    ) -> Function:
        outer = self._is_hidden, self._is_in_branch
        self._is_hidden, self._is_in_branch = False, not is_kernel  # Any branch may call it.
        if is_kernel:
            self._skippable_loops = 0
        function = super().define(name, types, body, is_kernel)
        self._is_hidden, self._is_in_branch = outer
        return function

    def _converge(self, arms: dict[int, Arm], merge: int) -> list[Value]:
        outer, self._is_in_branch = self._is_in_branch, True
        results = super()._converge(arms, merge)
        self._is_in_branch = outer
        return results

    def loop(
        self,
        initial: Sequence[Value],
        test: Test,
        body: Body | None = None,
        hints: LoopHints = NO_HINTS,
    ) -> list[Value]:
        emit = partial(super().loop, initial, test, body, hints)
        return self._hidden(emit) if hints.pace is Pace.OWN else emit()

    def count(
        self,
        bounds: Bounds,
        initial: Sequence[Value],
        body: Step,
        is_signed: bool = True,
        hints: LoopHints = NO_HINTS,
        condition: Value | None = None,
    ) -> list[Value]:
        is_skippable = trip_count(bounds) is None or condition is not None
        is_shared = hints.pace is Pace.SHARED and not hints.unrolls
        is_swapped = is_shared and self._may_swap(is_skippable)
        # Only the loops that are left to be swapped stay SHARED.
        hints = hints if is_swapped else hints._replace(pace=Pace.OWN)
        emit = partial(super().count, bounds, initial, body, is_signed, hints, condition)
        return emit() if hints.unrolls or is_swapped else self._hidden(emit)

    def _may_swap(self, is_skippable: bool) -> bool:
        if self._is_in_branch:
            return False
        self._skippable_loops += is_skippable
        return not is_skippable or self._skippable_loops <= _MOST_SKIPPABLE_LOOPS

    def _hidden(self, emit: Callable[[], list[Value]]) -> list[Value]:
        if self._is_hidden:
            return emit()
        self._is_hidden = True
        results = self.provided(self.always(), emit)
        self._is_hidden = False
        return results
