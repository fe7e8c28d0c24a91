"""Keeps PoCL from repeating a load after its memory has changed.

PoCL 7.1 cuts a kernel into regions at barriers, at group instructions and round loops. Where a
value lives on into another region, it computes the value anew, loads included. It leaves volatile
loads alone, so each load that such a value comes from is made volatile.
"""

from __future__ import annotations

from collections.abc import Container, Iterable
from typing import NamedTuple

from gpuspv.spirv.grammar import ENUMS, OPCODES


def _opcodes(names: str) -> frozenset[int]:
    return frozenset(OPCODES[name] for name in names.split())


_LOAD, _STORE, _LABEL = OPCODES["Load"], OPCODES["Store"], OPCODES["Label"]
_FUNCTION, _CALL, _VARIABLE = OPCODES["Function"], OPCODES["FunctionCall"], OPCODES["Variable"]
_LOOP, _RETURN = OPCODES["LoopMerge"], OPCODES["ReturnValue"]
_GROUP_OPS = frozenset(opcode for name, opcode in OPCODES.items() if name.startswith("Group"))
_CUTS = _opcodes("ControlBarrier LoopMerge") | _GROUP_OPS
_FIRST_WORDS_OF_CUTS = frozenset(length << 16 | op for op in _CUTS for length in range(4, 8))
_READ_NO_VALUE = _opcodes(
    "Branch ControlBarrier FunctionEnd Label Line LoopMerge MemoryBarrier Return SelectionMerge"
)
_NO_RESULT = _opcodes("BranchConditional ReturnValue Store Switch")
_POINTER_STEPS = _opcodes("Bitcast InBoundsPtrAccessChain")
_NOTABLE = _CUTS | _READ_NO_VALUE | _NO_RESULT | _POINTER_STEPS
_NOTABLE |= _opcodes("Function FunctionCall Load Phi Variable")
"""The rest only compute a result from their operands."""


def hold_loads(words: list[int], loads: Iterable[int], short_phis: Container[int]) -> list[int]:
    """Return the words of some functions, with those of `loads` volatile that need to be."""
    if _FIRST_WORDS_OF_CUTS.isdisjoint(words):
        return words
    flow = _Flow(loads, short_phis)
    load_starts: dict[int, int] = {}
    start = 0
    while start < len(words):
        opcode, end = words[start] & 0xFFFF, start + (words[start] >> 16)
        if opcode not in _NOTABLE:
            flow.derive(words[start + 2], words[start + 3 : end])
        else:
            flow.follow(opcode, words[start + 1 : end])
            if opcode == _LOAD:
                load_starts[words[start + 2]] = start
        start = end
    rewritten: list[int] = []
    done = 0
    for start in sorted(load_starts[load] for load in flow.held()):
        end = start + (words[start] >> 16)
        rewritten += (*words[done:start], words[start] + (1 << 16), *words[start + 1 : end])
        rewritten.append(ENUMS["MemoryAccess"]["Volatile"])
        done = end
    return rewritten + words[done:]


class _Loop(NamedTuple):
    end: int
    """The label that follows it. A function's body is a loop with the end 0."""
    short_phis: dict[int, list[int]]
    """The operands of its phis, if the driver may unroll it and so be rid of them."""
    private_loads: dict[int, list[int]]
    """By variable, the loads that no store has followed yet."""


class _Flow:
    """Follows loaded values through the instructions, in the order in which they are laid out.

    A literal that happens to equal an id can only hold one load too many.
    """

    def __init__(self, loads: Iterable[int], short_phis: Container[int]) -> None:
        self._loads = set(loads)
        self._short_phis = short_phis
        self._region = 0
        self._function = 0
        self._functions_with_cuts: set[int] = set()
        self._loops: list[_Loop] = []
        self._next_phis: dict[int, list[int]] = {}
        self._derived: dict[int, tuple[int, list[int]]] = {}
        """The region and operands of each value that comes from a load and has not crossed."""
        self._variables: dict[int, int] = {}
        """The function's own variable that each pointer points into."""
        self._crossing: set[int] = set()
        self._unchanged: set[int] = set()
        """Private loads that are safe to repeat. Volatile ones keep an array out of registers."""

    def held(self) -> set[int]:
        return (self._loads & self._crossing) - self._unchanged

    def follow(self, opcode: int, operands: list[int]) -> None:
        self._find_region(opcode, operands)
        if opcode in _READ_NO_VALUE:
            return
        inputs = operands if opcode in _NO_RESULT else operands[2:]
        if opcode not in _NO_RESULT:
            self._define(opcode, operands[1], inputs)
            self.derive(operands[1], inputs)
        elif opcode == _STORE and operands[0] in self._variables:
            self._store(self._variables[operands[0]], self._sources(inputs))
        else:
            self._sources(inputs)

    def derive(self, result: int, inputs: list[int]) -> None:
        if (sources := self._sources(inputs)) or result in self._loads:
            self._derived[result] = self._region, sources

    def _sources(self, inputs: list[int]) -> list[int]:
        """Return the inputs that come from loads, and note those that cross into this region."""
        derived = self._derived
        sources = list(filter(derived.__contains__, inputs))
        for value in sources:
            if value in derived and derived[value][0] != self._region:
                self._cross([value])
        return sources

    def _find_region(self, opcode: int, operands: list[int]) -> None:
        if opcode == _FUNCTION:
            self._function, self._loops = operands[1], [_Loop(0, {}, {})]
        elif opcode in _CUTS or (opcode == _CALL and operands[2] in self._functions_with_cuts):
            self._region += 1
            self._functions_with_cuts.add(self._function)
            if opcode == _LOOP:
                self._loops.append(_Loop(operands[0], self._next_phis, {}))
                self._next_phis = {}
        elif opcode == _RETURN:
            self._region += 1
        elif opcode == _LABEL and operands[0] == self._loops[-1].end:
            self._region += 1
            for phi, inputs in self._loops.pop().short_phis.items():
                self._derived[phi] = self._region, inputs

    def _define(self, opcode: int, result: int, inputs: list[int]) -> None:
        if opcode == _VARIABLE:
            self._variables[result] = result
        elif opcode in _POINTER_STEPS and inputs[0] in self._variables:
            self._variables[result] = self._variables[inputs[0]]
        elif opcode == _LOAD and inputs[0] in self._variables:
            self._unchanged.add(result)
            self._loops[-1].private_loads.setdefault(self._variables[inputs[0]], []).append(result)
        elif result in self._short_phis:
            self._next_phis[result] = inputs

    def _store(self, variable: int, sources: list[int]) -> None:
        for loop in self._loops:
            self._unchanged.difference_update(loop.private_loads.pop(variable, ()))
        if sources:  # The driver may keep the variable in a register.
            self._derived.setdefault(variable, (self._region, []))[1].extend(sources)

    def _cross(self, values: list[int]) -> None:
        while values:
            value = values.pop()
            if value in self._derived:
                self._crossing.add(value)
                values += self._derived.pop(value)[1]
