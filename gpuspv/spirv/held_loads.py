"""Keeps PoCL from repeating a load after its memory has changed.

PoCL 7.1 cuts a kernel into regions at barriers, at group instructions and round loops. Where a
value lives on into another region, it computes the value anew, loads included. It leaves volatile
loads alone, so each load that such a value comes from is made volatile.
"""

from __future__ import annotations

from collections.abc import Container, Iterable, Iterator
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


def hold_loads(words: list[int], loads: Iterable[int], short_phis: Container[int]) -> list[int]:
    """Return the words of some functions, with those of `loads` volatile that need to be."""
    if _FIRST_WORDS_OF_CUTS.isdisjoint(words):
        return words
    flow = _Flow(loads, short_phis)
    instructions = list(_split(words))
    for opcode, operands in instructions:
        flow.follow(opcode, operands)
    held = flow.held()
    rewritten: list[int] = []
    for opcode, operands in instructions:
        if opcode == _LOAD and operands[1] in held:
            operands.append(ENUMS["MemoryAccess"]["Volatile"])
        rewritten += ((len(operands) + 1) << 16 | opcode, *operands)
    return rewritten


def _split(words: list[int]) -> Iterator[tuple[int, list[int]]]:
    start = 0
    while start < len(words):
        length, opcode = divmod(words[start], 1 << 16)
        yield opcode, words[start + 1 : start + length]
        start += length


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
        sources = [value for value in inputs if value in self._derived]
        self._cross([value for value in sources if self._derived[value][0] != self._region])
        if opcode == _STORE and operands[0] in self._variables:
            self._store(self._variables[operands[0]], sources)
        elif opcode not in _NO_RESULT:
            self._define(opcode, operands[1], inputs, sources)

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

    def _define(self, opcode: int, result: int, inputs: list[int], sources: list[int]) -> None:
        if opcode == _VARIABLE:
            self._variables[result] = result
        elif opcode in _POINTER_STEPS and inputs[0] in self._variables:
            self._variables[result] = self._variables[inputs[0]]
        elif opcode == _LOAD and inputs[0] in self._variables:
            self._unchanged.add(result)
            self._loops[-1].private_loads.setdefault(self._variables[inputs[0]], []).append(result)
        elif result in self._short_phis:
            self._next_phis[result] = inputs
        if sources or result in self._loads:
            self._derived[result] = self._region, sources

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
