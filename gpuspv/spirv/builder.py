"""Functions and their structured control flow."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping, Sequence
from enum import Enum, auto
from functools import partial
from typing import NamedTuple

from gpuspv.spirv.grammar import ENUMS, OPCODES
from gpuspv.spirv.instructions import Instructions
from gpuspv.spirv.requirements import Requirements, UnsupportedError
from gpuspv.spirv.values import Type, Value, signed
from gpuspv.spirv.writer import instruction

Arm = Callable[[], Sequence[Value] | None]
"""Emits one branch, and returns the values that it hands on."""
Test = Callable[[list[Value]], tuple[Value, Sequence[Value]]]
"""Takes a loop's state. Returns whether to go on, and the values for its body or its results."""
Body = Callable[[list[Value]], Sequence[Value]]
"""Returns a loop's next state."""
Bounds = tuple[Value, Value, Value]
"""The start, stop and step of a counted loop."""
Step = Callable[[Value, list[Value]], Sequence[Value]]
"""Takes a loop's counter and the rest of its state, and returns the next such rest."""

_MAX_SWITCH_CASES = 16_383
_NO_CONTROL = 0
_LABEL = 2 << 16 | OPCODES["Label"]
_BRANCH = 2 << 16 | OPCODES["Branch"]


class Function(NamedTuple):
    id: int
    return_type: Type
    results: list[Type]
    """Several results travel as one struct."""


class Pace(Enum):
    """What is known about how the threads of a workgroup go round a loop."""

    OWN = auto()
    """Each may take its own number of steps."""
    SHARED = auto()
    """All take the same number."""
    LOCKSTEP = auto()
    """All take the same number, meet at barriers on the way, and test only at the end."""
    SUBGROUP = auto()
    """Like `LOCKSTEP`, but they meet only at subgroup instructions."""


class LoopHints(NamedTuple):
    pace: Pace = Pace.OWN
    unrolls: bool = False
    """Whether to ask the driver to unroll it."""
    has_pure_test: bool = False
    """Whether its test only computes from its state."""
    control: str | None = None
    """The source's own hint, `Unroll` or `DontUnroll`, which a driver need not follow."""


NO_HINTS = LoopHints()


class Builder(Instructions):
    """Writes one module."""

    def __init__(self, needs: Requirements, is_opencl: bool, keeps_names: bool = True) -> None:
        super().__init__(needs, is_opencl, keeps_names)
        self.subroutines: dict[Hashable, Function] = {}
        self._label = 0

    def define(
        self,
        name: str,
        types: Sequence[Type],
        body: Callable[[list[Value]], Sequence[Value]],
        is_kernel: bool = False,
    ) -> Function:
        """Define a function, even in the middle of another. `body` returns its results."""
        outer = self.code, self._variables, self._label
        function = self.new_id()
        parameters = [Value(self.new_id(), type_) for type_ in types]
        entry = self.new_id()
        self.code, self._variables, self._label = [], [], entry
        results = body(parameters)
        return_type = self._return(results)
        signature = self.declare_type("TypeFunction", return_type.id, *[t.id for t in types])
        words = self.definitions
        words += instruction("Function", return_type.id, function, _NO_CONTROL, signature.id)
        for parameter in parameters:
            words += instruction("FunctionParameter", parameter.type.id, parameter.id)
        words += (_LABEL, entry)
        words += self._variables
        words += self.code
        words += instruction("FunctionEnd")
        self.name(function, name)
        self.code, self._variables, self._label = outer
        return Function(function, return_type, [result.type for result in results])

    def _return(self, results: Sequence[Value]) -> Type:
        if not results:
            self.statement("Return")
            return self.void()
        returned = results[0]
        if len(results) > 1:
            struct = self.struct([result.type for result in results])
            returned = self.emit("CompositeConstruct", struct, *[result.id for result in results])
        self.statement("ReturnValue", returned.id)
        return returned.type

    def call(self, function: Function, arguments: Sequence[Value]) -> list[Value]:
        ids = [argument.id for argument in arguments]
        returned = self.emit("FunctionCall", function.return_type, function.id, *ids)
        if len(function.results) == 1:
            return [returned]
        return self.members(returned, function.results)

    def if_else(self, condition: Value, then: Arm, otherwise: Arm | None = None) -> list[Value]:
        """Emit a two-way branch, and return the values of the arm that was taken."""
        if condition.known is not None:
            taken = then if condition.known else otherwise
            return list(taken() or ()) if taken else []
        merge = self.new_id()
        arms = {self.new_id(): arm for arm in (then, otherwise) if arm is not None}
        on_true, on_false = [*arms, merge][:2]
        self.code += instruction("SelectionMerge", merge, _NO_CONTROL)
        self.code += instruction("BranchConditional", condition.id, on_true, on_false)
        return self._converge(arms, merge)

    def provided(self, condition: Value, compute: Callable[[], list[Value]]) -> list[Value]:
        """Compute some values where a run-time condition holds. Elsewhere they are zero."""
        results: list[Value] = []

        def then() -> list[Value]:
            results.extend(compute())
            return results

        return self.if_else(condition, then, lambda: [self.null(each.type) for each in results])

    def switch(self, selector: Value, cases: Mapping[int, Arm], default: Arm) -> list[Value]:
        """Emit a branch on an integer, with cases keyed by bit pattern."""
        if len(cases) > _MAX_SWITCH_CASES:
            raise UnsupportedError(f"has more than the {_MAX_SWITCH_CASES:,} cases of SPIR-V")
        if selector.known is not None:
            return list(cases.get(selector.known, default)() or ())
        if selector.type.is_split:  # It branches on the number of the case instead.
            number = self.u32.constant(0)
            for position, pattern in enumerate(cases, 1):
                number = selector.eq(pattern).select(position, number)
            selector, cases = number, dict(enumerate(cases.values(), 1))
        merge, default_label = self.new_id(), self.new_id()
        arms = {default_label: default}
        targets: list[int] = []
        for pattern, arm in cases.items():
            label = self.new_id()
            arms[label] = arm
            is_wide = selector.type.bits == 64
            targets += (pattern & 0xFFFF_FFFF, pattern >> 32) if is_wide else (pattern,)
            targets.append(label)
        self.code += instruction("SelectionMerge", merge, _NO_CONTROL)
        self.code += instruction("Switch", selector.id, default_label, *targets)
        return self._converge(arms, merge)

    def _converge(self, arms: dict[int, Arm], merge: int) -> list[Value]:
        handed_on, ends = [], []
        for label, arm in arms.items():
            self._start_block(label)
            handed_on.append(arm() or ())
            ends.append(self._label)
            self.code += (_BRANCH, merge)
        self._start_block(merge)
        return [self._phi(choices, ends) for choices in zip(*handed_on, strict=True)]

    def _phi(self, choices: Sequence[Value], labels: Sequence[int]) -> Value:
        pairs = zip(choices, labels, strict=True)
        operands = [word for value, label in pairs for word in (value.id, label)]
        return self.emit("Phi", choices[0].type, *operands)

    def loop(
        self,
        initial: Sequence[Value],
        test: Test,
        body: Body | None = None,
        hints: LoopHints = NO_HINTS,
    ) -> list[Value]:
        """Emit a loop shaped like `scf.while`. With no body, the test gives the next state."""
        return self._loop(initial, test, body, hints)

    def count(
        self,
        bounds: Bounds,
        initial: Sequence[Value],
        body: Step,
        is_signed: bool = True,
        hints: LoopHints = NO_HINTS,
        condition: Value | None = None,
    ) -> list[Value]:
        """Emit a loop shaped like `scf.for`, which takes no steps where a `condition` fails."""
        if condition is None:
            return self._count(bounds, initial, body, is_signed, hints)
        starts = _is_before(bounds[0], bounds[1], is_signed) & condition
        emit = partial(self._count, bounds, initial, body, is_signed, hints)
        return self.if_else(starts, emit, lambda: initial)

    def _count(
        self,
        bounds: Bounds,
        initial: Sequence[Value],
        body: Step,
        is_signed: bool,
        hints: LoopHints,
    ) -> list[Value]:
        test, advance = counting(bounds, body, is_signed)
        hints = hints._replace(has_pure_test=True)
        return self._loop([bounds[0], *initial], test, advance, hints)[1:]

    def _loop(
        self, initial: Sequence[Value], test: Test, body: Body | None, hints: LoopHints
    ) -> list[Value]:
        header, test_label, body_label, latch, merge = (self.new_id() for _ in range(5))
        before = self._label
        self.code += (_BRANCH, header)
        self._start_block(header)
        state, pending = [], []
        for value in initial:
            state.append(self._phi((value, value), (before, latch)))
            pending.append(len(self.code) - 2)  # The body decides what comes round the latch.
        self.code += instruction("LoopMerge", merge, latch, _NO_CONTROL)
        control = len(self.code) - 1
        self._fall_into(test_label)
        goes_on, passed = test(state)
        self.code += instruction("BranchConditional", goes_on.id, body_label, merge)
        self._start_block(body_label)
        following = passed if body is None else body(list(passed))
        for position, value in zip(pending, following, strict=True):
            self.code[position] = value.id
        self.code[control] = self._loop_control(hints, header, initial, following)
        self._fall_into(latch)
        self.code += (_BRANCH, header)
        self._start_block(merge)
        return list(passed)

    def _loop_control(
        self, hints: LoopHints, header: int, initial: Sequence[Value], following: Sequence[Value]
    ) -> int:
        """Choose a finished loop's hint. Ids below its `header` were defined before it."""
        return ENUMS["LoopControl"]["Unroll" if hints.unrolls else hints.control or "None"]

    def _start_block(self, label: int) -> None:
        self.code += (_LABEL, label)
        self._label = label

    def _fall_into(self, label: int) -> None:
        self.code += (_BRANCH, label)
        self._start_block(label)


def trip_count(bounds: Bounds) -> int | None:
    """Return how many steps a loop takes, if that is known. Its bounds are read as signed."""
    known = [signed(bound.known, bound.type.bits) for bound in bounds if bound.known is not None]
    if len(known) < len(bounds) or known[2] <= 0:
        return None
    start, stop, step = known
    return max(-((start - stop) // step), 0)


def _is_before(counter: Value, stop: Value, is_signed: bool) -> Value:
    return counter.slt(stop) if is_signed else counter < stop


def counting(bounds: Bounds, body: Step, is_signed: bool) -> tuple[Test, Body]:
    """Return the parts of a counted loop, whose state starts with its counter."""
    _, stop, step = bounds

    def test(state: list[Value]) -> tuple[Value, list[Value]]:
        return _is_before(state[0], stop, is_signed), state

    def advance(state: list[Value]) -> list[Value]:
        carried = body(state[0], state[1:])
        return [state[0] + step, *carried]

    return test, advance
