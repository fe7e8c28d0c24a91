"""Turns a branch into one `if` for each arm, once a loop has many paths through it.

SwiftShader searches a loop's blocks once for each path whose arms are equally long. A branch with
one arm adds no such path. It inlines every function, so any function may be in such a loop.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import reduce
from operator import or_

from gpuspv.lowering.quirks import Quirk
from gpuspv.spirv.builder import Arm, Body, Builder, Function, LoopHints, Test
from gpuspv.spirv.values import Type, Value

QUIRK = Quirk(
    "vulkan", "SwiftShader", "Takes twice as long to compile a loop for each `if` with an `else`"
)

_MOST_PATHS = 1 << 14
_MOST_CASES = 16
"""A larger switch stays as it is, because a test for each case would be slow."""


class OneArmedBranches(Builder):
    _paths: int | None = None
    """Through the outermost loop so far, or more than that. None outside any loop."""

    def define(
        self,
        name: str,
        types: Sequence[Type],
        body: Callable[[list[Value]], Sequence[Value]],
        is_kernel: bool = False,
    ) -> Function:
        outer, self._paths = self._paths, None if is_kernel else _MOST_PATHS
        function = super().define(name, types, body, is_kernel)
        self._paths = outer
        return function

    def _loop(
        self, initial: Sequence[Value], test: Test, body: Body | None, hints: LoopHints
    ) -> list[Value]:
        is_outermost = self._paths is None
        self._paths = self._paths or 1
        results = super()._loop(initial, test, body, hints)
        if is_outermost:
            self._paths = None
        return results

    def provided(self, condition: Value, compute: Callable[[], list[Value]]) -> list[Value]:
        if self._paths is None or condition.known is not None:
            return super().provided(condition, compute)
        return self._one_arm(condition, compute, None)

    def if_else(self, condition: Value, then: Arm, otherwise: Arm | None = None) -> list[Value]:
        if otherwise is None or condition.known is not None or self._has_room_for(2):
            return super().if_else(condition, then, otherwise)
        return self._one_arm(~condition, otherwise, self._one_arm(condition, then, None))

    def switch(self, selector: Value, cases: Mapping[int, Arm], default: Arm) -> list[Value]:
        is_plain = selector.known is not None or not 0 < len(cases) <= _MOST_CASES
        if is_plain or self._has_room_for(len(cases) + 1):
            return super().switch(selector, cases, default)
        matches = [selector.eq(pattern) for pattern in cases]
        results = self._one_arm(~reduce(or_, matches), default, None)
        for is_taken, arm in zip(matches, cases.values(), strict=True):
            results = self._one_arm(is_taken, arm, results)
        return results

    def _has_room_for(self, arms: int) -> bool:
        if self._paths is None:
            return True
        self._paths = min(self._paths * arms, _MOST_PATHS + 1)
        return self._paths <= _MOST_PATHS

    def _one_arm(self, condition: Value, arm: Arm, others: Sequence[Value] | None) -> list[Value]:
        """Return the arm's values where the condition holds, and elsewhere `others` or zeros."""
        header, end, values = self._label, 0, list[Value]()

        def then() -> None:
            nonlocal end
            values.extend(arm() or ())
            end = self._label

        super().if_else(condition, then)
        if others is None:
            others = [self.null(value.type) for value in values]
        return [self._phi(pair, (end, header)) for pair in zip(values, others, strict=True)]
