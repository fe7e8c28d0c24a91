"""Loops and switches in the shapes that PoCL compiles correctly.

PoCL runs a workgroup as loops over its threads. Where it believes that all threads go round one of
the kernel's loops together, it swaps the two nestings, and keeps one copy of what that loop
computes. It believes so too readily, and copes only with the simplest nests. It leaves alone all
that follows a test of the thread id. So other loops are hidden behind a test that always holds,
which the driver folds once it knows the size of the workgroup.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import partial

from gpuspv.spirv.builder import (
    Arm,
    Body,
    Bounds,
    Builder,
    Function,
    Pace,
    Step,
    Test,
    counting,
    trip_count,
)
from gpuspv.spirv.held_loads import LoopFacts
from gpuspv.spirv.requirements import Requirements
from gpuspv.spirv.values import Type, Value

_BEYOND_ANY_THREAD = 1 << 30
_BEYOND_ANY_GRID = 1 << 62
_MOST_SKIPPABLE_LOOPS = 2
"""PoCL copies the rest of the kernel for each swapped loop that may take no steps."""
_MOST_STEPS_UNROLLED_UNASKED = 32


class OpenCLBuilder(Builder):
    def __init__(self, needs: Requirements, is_opencl: bool, keeps_names: bool = True) -> None:
        super().__init__(needs, is_opencl, keeps_names)
        self.tested_builtins: dict[str, Value] = {}
        """The variables that the added tests read."""
        self.loops: dict[int, LoopFacts] = {}
        """By the label that follows each."""
        self._is_hidden = False
        self._is_in_branch = False
        self._skippable_loops = 0
        self._label_of_barrier = 0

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

    def barrier(self, semantics: int) -> None:
        super().barrier(semantics)
        self._label_of_barrier = self._label

    def switch(self, selector: Value, cases: Mapping[int, Arm], default: Arm) -> list[Value]:
        # If LLVM can list the selector's values, it adds a dead end that PoCL turns into a return.
        if selector.known is None:
            selector = self._always().select(selector, -1)
        return super().switch(selector, cases, default)

    def _converge(self, arms: dict[int, Arm], merge: int) -> list[Value]:
        outer, self._is_in_branch = self._is_in_branch, True
        results = super()._converge(arms, merge)
        self._is_in_branch = outer
        return results

    def loop(
        self,
        initial: Sequence[Value],
        test: Test,
        body: Body = lambda passed: passed,
        pace: Pace = Pace.OWN,
        unrolls: bool = False,
    ) -> list[Value]:
        if pace is Pace.LOCKSTEP:
            return self._loop_of_barriers(initial, test, unrolls)
        emit = partial(self._noted_loop, initial, test, body, unrolls)
        return emit(is_cut=True) if pace is Pace.SUBGROUP else self._hidden(emit)

    def count(
        self,
        bounds: Bounds,
        initial: Sequence[Value],
        body: Step,
        is_signed: bool = True,
        pace: Pace = Pace.OWN,
        unrolls: bool = False,
        condition: Value | None = None,
    ) -> list[Value]:
        """Emit a counted loop, which takes no steps where a `condition` fails."""
        start, trips = bounds[0], trip_count(bounds)
        test, advance = counting(bounds, body, is_signed)
        is_skippable = trips is None or condition is not None
        is_swapped = pace is Pace.SHARED and not unrolls and self._may_swap(is_skippable)
        is_kept = is_swapped and (trips is None or trips > _MOST_STEPS_UNROLLED_UNASKED)

        def emit() -> list[Value]:
            state = [start, *initial]
            return self._noted_loop(state, test, advance, unrolls, is_swapped, is_kept)[1:]

        def whole() -> list[Value]:
            if condition is None:
                return emit()
            # As two tests, LLVM would join them in a phi, and PoCL would not swap the loop.
            return self.if_else(test([start])[0] & condition, emit, lambda: initial)

        return whole() if unrolls or is_swapped else self._hidden(whole)

    def _may_swap(self, is_skippable: bool) -> bool:
        if self._is_in_branch:
            return False
        self._skippable_loops += is_skippable
        return not is_skippable or self._skippable_loops <= _MOST_SKIPPABLE_LOOPS

    def _hidden(self, emit: Callable[[], list[Value]]) -> list[Value]:
        if self._is_hidden:
            return emit()
        self._is_hidden = True
        results = self.provided(self._always(), emit)
        self._is_hidden = False
        return results

    def _loop_of_barriers(self, initial: Sequence[Value], once: Test, unrolls: bool) -> list[Value]:
        """Barriers on both sides of its exit keep LLVM from merging that with other branches."""

        def test(state: list[Value]) -> tuple[Value, Sequence[Value]]:
            again, following = once(state)
            if self._label_of_barrier != self._label:
                self.barrier(self.semantics())
            return again if unrolls else again | self._never(), following

        results = self._noted_loop(initial, test, list, unrolls, is_cut=True, is_kept=not unrolls)
        self.barrier(self.semantics())
        return results

    def _noted_loop(
        self,
        initial: Sequence[Value],
        test: Test,
        body: Body,
        unrolls: bool,
        is_cut: bool = False,
        is_kept: bool = False,
    ) -> list[Value]:
        results = super().loop(initial, test, body, unrolls=unrolls)
        self.loops[self._label] = LoopFacts([each.id for each in results], is_cut, is_kept)
        return results

    def _always(self) -> Value:
        return self._x_of("LocalInvocationId") < _BEYOND_ANY_THREAD

    def _never(self) -> Value:
        """Return a test that keeps LLVM from counting a loop's steps. None implies another."""
        return self._x_of("NumWorkgroups").eq(_BEYOND_ANY_GRID + self._label)

    def _x_of(self, builtin: str) -> Value:
        variable = self.builtin(builtin, self.vector(self.integer(64), 3))
        self.tested_builtins[builtin] = variable
        return self.load(variable).lane(0)
