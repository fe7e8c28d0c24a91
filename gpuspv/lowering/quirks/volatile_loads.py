"""Makes a load volatile if repeating it later could read something else.

PoCL 7.1 cuts a kernel into regions: at barriers, at group instructions, and round the loops that it
swaps with its own. Where a value lives on past a cut, it computes the value anew at each use, loads
included. It leaves volatile loads alone, so each load that might then read something else is made
volatile. Others are not, because a volatile load keeps its whole region from being vectorised.

LLVM optimises the kernel first, and can stretch a value's life past a cut. It unrolls loops, turns
branches into selects, merges loads, and hands a stored value to the loads that follow.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from gpuspv.lowering.quirks import Quirk
from gpuspv.spirv.builder import Body, Bounds, Builder, LoopHints, Pace, Step, Test, trip_count
from gpuspv.spirv.grammar import ENUMS, OPCODES
from gpuspv.spirv.values import Value

if TYPE_CHECKING:
    from gpuspv.lowering.memory.opencl import Pointer
    from gpuspv.lowering.memory.storage import Storage

QUIRK = Quirk(
    "opencl",
    "PoCL 7.1",
    "Repeats a load after a barrier or a loop, when the memory may have changed",
)

_MOST_STEPS_UNROLLED_UNASKED = 32


class Loads(dict[int, "Pointer"]):
    """The memory behind each load of a kernel, by id."""


class VolatileLoads(Builder):
    _finished_words = 0
    """Where the current kernel's functions start among the module's."""

    @cached_property
    def _loops(self) -> dict[int, _LoopFacts]:
        """Those of the current kernel, by the label that follows each."""
        return {}

    def _loop(
        self, initial: Sequence[Value], test: Test, body: Body | None, hints: LoopHints
    ) -> list[Value]:
        results = super()._loop(initial, test, body, hints)
        is_kept = hints.pace is Pace.LOCKSTEP and not hints.unrolls
        ids = [result.id for result in results]
        self._loops[self._label] = _LoopFacts(ids, hints.pace is not Pace.OWN, is_kept)
        return results

    def _count(
        self,
        bounds: Bounds,
        initial: Sequence[Value],
        body: Step,
        is_signed: bool,
        hints: LoopHints,
    ) -> list[Value]:
        results, trips = super()._count(bounds, initial, body, is_signed, hints), trip_count(bounds)
        if hints.pace is Pace.SHARED and (trips is None or trips > _MOST_STEPS_UNROLLED_UNASKED):
            self._loops[self._label] = self._loops[self._label]._replace(is_kept=True)
        return results

    def finish_kernel(self, loads: Loads, arguments: Sequence[Storage]) -> None:
        # Two arguments may be one buffer.
        written = {memory.space for memory in arguments if memory.is_written}
        shared, private = set[int](), set[int]()
        for load, memory in loads.items():
            if (memory.is_written or memory.space in written) and not memory.fits_registers:
                (private if memory.space == "private" else shared).add(load)
        words, start = self.definitions, self._finished_words
        words[start:] = _hold_loads(words[start:], self._loops, shared, private)
        self._loops.clear()
        self._finished_words = len(words)


class _LoopFacts(NamedTuple):
    results: list[int]
    is_cut: bool
    is_kept: bool
    """Whether it is sure not to be unrolled. PoCL does not compute the results of a loop anew."""


def _opcodes(names: str) -> frozenset[int]:
    return frozenset(OPCODES[name] for name in names.split())


def _family(prefix: str) -> frozenset[int]:
    return frozenset(opcode for name, opcode in OPCODES.items() if name.startswith(prefix))


_LOAD, _STORE, _LABEL = OPCODES["Load"], OPCODES["Store"], OPCODES["Label"]
_PHI, _VARIABLE, _SELECTION = OPCODES["Phi"], OPCODES["Variable"], OPCODES["SelectionMerge"]
_LOOP, _RETURN = OPCODES["LoopMerge"], OPCODES["ReturnValue"]
_ATOMICS = _family("Atomic")
_BARRIERS = _opcodes("ControlBarrier") | _family("Group")
_FIRST_WORDS_OF_BARRIERS = frozenset(size << 16 | op for op in _BARRIERS for size in range(4, 8))
_TESTS = _opcodes("BranchConditional Switch")
_POINTER_STEPS = _opcodes("AccessChain Bitcast InBoundsPtrAccessChain")
_NOTABLE = _ATOMICS | _BARRIERS | _TESTS | _POINTER_STEPS
_NOTABLE |= _opcodes("Label Load LoopMerge Phi ReturnValue SelectionMerge Store Variable")
"""The rest only compute a result from their operands, or are among these:"""
_READ_NO_VALUE = _opcodes("Branch Function FunctionEnd Line MemoryBarrier Return")


def _hold_loads(
    words: list[int],
    loops: Mapping[int, _LoopFacts],
    shared: Collection[int],
    private: Collection[int],
) -> list[int]:
    """Return the words of some functions, with those of the loads volatile that need to be."""
    has_cut = any(loop.is_cut for loop in loops.values())
    if not has_cut and _FIRST_WORDS_OF_BARRIERS.isdisjoint(words):
        return words
    starts: list[int] = []
    for loads, is_private in ((shared, False), (private, True)):
        if loads:
            starts += _Flow(loads, is_private, loops).starts_of_held(words)
    rewritten: list[int] = []
    done = 0
    for start in sorted(starts):
        end = start + (words[start] >> 16)
        rewritten += (*words[done:start], words[start] + (1 << 16), *words[start + 1 : end])
        rewritten.append(ENUMS["MemoryAccess"]["Volatile"])
        done = end
    return rewritten + words[done:]


class _Age(NamedTuple):
    """How many of each event came before the oldest load that a value comes from."""

    cuts: int
    barriers: int
    stores: int


def _oldest(age: _Age | None, other: _Age) -> _Age:
    if age is None or (other[0] <= age[0] and other[1] <= age[1] and other[2] <= age[2]):
        return other
    if age[0] <= other[0] and age[1] <= other[1] and age[2] <= other[2]:
        return age
    return _Age._make(map(min, age, other))


@dataclass
class _Loop:
    end: int
    """The label that follows it."""
    facts: _LoopFacts
    carried: list[int]
    """The values that come round to its phis."""
    outer_loop_cuts: int
    barriers: int
    variables: set[int] = field(default_factory=set)
    """Those that it stores to."""


class _Flow:
    """Follows the values loaded from shared memory, or else from private arrays, in layout order.

    A literal that happens to equal an id can only hold one load too many.
    """

    def __init__(
        self, loads: Iterable[int], is_private: bool, loops: Mapping[int, _LoopFacts]
    ) -> None:
        self._loads = set(loads)
        self._is_private = is_private
        self._facts = loops
        self._ages: dict[int, _Age] = {}
        """Of each value that comes from a load that is not held."""
        self._sources: dict[int, list[int]] = {}
        self._held: set[int] = set()
        self._cuts = self._barriers = self._stores = 0
        self._at_risk: list[int] = []
        """Used since the last barrier and loaded before it, so any thread's store spoils them."""
        self._stored: list[int] = []
        """Values that LLVM may hand to a later load of shared memory."""
        self._may_merge = False
        """Whether LLVM may merge a load with one before a cut."""
        self._loop_cuts = 0
        """How many cuts there were as the innermost loop that is cut began."""
        self._loops: list[_Loop] = []
        self._open: list[int] = []
        """The labels that end the enclosing branches and loops. Each derives from their tests."""
        self._label = 0
        self._phi_inputs: list[int] = []
        self._variables: dict[int, int] = {}
        """The function's own variable that each pointer points into."""
        self._arrays: set[int] = set()
        """The variables that the followed loads read."""

    def starts_of_held(self, words: list[int]) -> list[int]:
        load_starts: dict[int, int] = {}
        start = 0
        while start < len(words):
            opcode, end = words[start] & 0xFFFF, start + (words[start] >> 16)
            if opcode in _NOTABLE:
                self._follow(opcode, words[start + 1 : end])
                if opcode == _LOAD:
                    load_starts[words[start + 2]] = start
            elif opcode not in _READ_NO_VALUE:
                self._derive(words[start + 2], words[start + 3 : end])
            start = end
        return [load_starts[load] for load in self._loads & self._held]

    def _follow(self, opcode: int, operands: list[int]) -> None:
        if opcode == _LABEL:
            self._label, self._phi_inputs = operands[0], []
            if self._open and self._label == self._open[-1]:
                self._open.pop()
            if self._loops and operands[0] == self._loops[-1].end:
                self._leave_loop(self._loops.pop())
        elif opcode in (_SELECTION, _LOOP):
            self._open.append(operands[0])
            if opcode == _LOOP:
                self._enter_loop(operands[0])
        elif opcode == _STORE:
            self._store(operands[0], self._use(operands[:2]))
        elif opcode in _ATOMICS:
            self._store(operands[2], self._use(operands[2:]))
        elif opcode in _BARRIERS:
            self._use(operands)
            self._barrier()
        elif opcode in _TESTS:
            self._add_sources(self._open[-1], self._use(operands[:1]))
        elif opcode == _RETURN:  # Its callers are not followed.
            self._hold(operands)
        else:
            self._define(opcode, operands[1], operands[2:])

    def _define(self, opcode: int, result: int, inputs: list[int]) -> None:
        # A phi's other operands are labels.
        self._derive(result, inputs[::2] if opcode == _PHI else inputs)
        if opcode == _VARIABLE:
            self._variables[result] = result
        elif opcode == _PHI:
            self._phi_inputs.append(inputs[-2])
            self._add_sources(result, [self._label])
        elif result in self._loads:
            cuts = self._cuts - self._may_merge
            age = _Age(cuts, self._barriers, self._stores)
            self._ages[result] = _oldest(self._ages.get(result), age)
            if inputs[0] in self._variables:
                self._arrays.add(self._variables[inputs[0]])
        elif opcode in _POINTER_STEPS and inputs[0] in self._variables:
            self._variables[result] = self._variables[inputs[0]]

    def _derive(self, result: int, inputs: list[int]) -> None:
        if sources := self._use(inputs):
            self._add_sources(result, sources)

    def _add_sources(self, value: int, sources: list[int]) -> None:
        ages = self._ages
        oldest = ages.get(value)
        for source in sources:
            age = ages.get(source)
            if age is not None and age is not oldest:
                oldest = ages[value] = _oldest(oldest, age)
        self._sources.setdefault(value, []).extend(sources)

    def _use(self, values: list[int]) -> list[int]:
        """Hold the values that are not safe to compute anew here, and return those that are."""
        safe = []
        for value in values:
            age = self._ages.get(value)
            if age is None:
                continue
            if age.cuts < self._cuts:
                if age.stores < self._stores or age.cuts < self._loop_cuts:
                    self._hold([value])
                    continue
                if age.barriers < self._barriers and not self._is_private:
                    self._at_risk.append(value)
            safe.append(value)
        return safe

    def _hold(self, values: Iterable[int]) -> None:
        waiting = list(values)
        while waiting:
            value = waiting.pop()
            if self._ages.pop(value, None):
                self._held.add(value)
                waiting += self._sources.pop(value, ())

    def _store(self, pointer: int, sources: list[int]) -> None:
        variable = self._variables.get(pointer)
        sources += filter(self._ages.__contains__, self._open)
        if variable is None:
            self._stored += sources
        else:  # LLVM may keep the variable in a register.
            self._add_sources(variable, sources)
            for loop in self._loops:
                loop.variables.add(variable)
        if variable in self._arrays if self._is_private else variable is None:
            self._stores += 1
            self._hold(self._at_risk)
            self._at_risk = []

    def _barrier(self) -> None:
        self._cuts += 1
        self._barriers += 1
        self._at_risk, self._stored = [], []
        self._may_merge = self._is_private

    def _enter_loop(self, end: int) -> None:
        facts = self._facts[end]
        # Unrolling a loop can make the bounds of those within it constants.
        if self._loops and not self._loops[-1].facts.is_kept:
            facts = facts._replace(is_kept=False)
        self._loops.append(_Loop(end, facts, self._phi_inputs, self._loop_cuts, self._barriers))
        if facts.is_cut:
            self._hold(self._stored)
            self._cuts += 1
            self._loop_cuts, self._stored, self._may_merge = self._cuts, [], False

    def _leave_loop(self, loop: _Loop) -> None:
        results, is_cut, is_kept = loop.facts
        carried = [loop.end, *loop.carried, *(loop.variables - self._arrays)]
        has_barrier = loop.barriers < self._barriers
        if is_cut:
            self._use(carried)
            self._loop_cuts = loop.outer_loop_cuts
            self._may_merge = self._is_private or not has_barrier
            self._cuts += 1
        if is_kept:
            self._stored = []
            for value in (*results, *(loop.variables if has_barrier else ())):
                self._ages.pop(value, None)
                self._sources.pop(value, None)
        elif has_barrier:
            self._hold([*carried, *loop.variables])
        else:
            for value in (*results, *loop.variables):
                self._add_sources(value, carried)
                if is_cut and value in self._ages:  # If it is unrolled, it is not cut.
                    self._ages[value] = self._ages[value]._replace(cuts=self._cuts)
