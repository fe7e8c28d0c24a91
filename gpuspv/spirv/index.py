"""A binary's ids: what defines, names, decorates and uses each of them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from gpuspv.diagnostics import CompileError
from gpuspv.spirv.binary import Binary, corrupt
from gpuspv.spirv.decoder import Instruction, decode

Decorations = dict[str, Sequence[Any]]
"""The operands of each, by its name."""

_VERSIONS = [(1, minor) for minor in range(7)]
_LARGEST_BOUND = 0x3FFFFF


class ModuleIndex:
    """Refuses a binary that lacks a part. Whether its code makes sense is for spirv-val to say."""

    def __init__(self, binary: Binary) -> None:
        self.binary = binary
        self.operands: dict[str, list[list[Any]]] = defaultdict(list)
        """Of every instruction, by its name."""
        self.definitions: dict[int, Instruction] = {}
        self.declarations: list[Instruction] = []
        """All that stands outside functions."""
        self.functions: dict[int, list[Instruction]] = {}
        instructions = decode(binary)
        self._check_header()
        self._sort(instructions)
        self._check_ids(instructions)
        self.names: dict[int, str] = dict(map(tuple, self.operands["Name"]))
        self.member_names = {(of, at): name for of, at, name in self.operands["MemberName"]}
        self.decorations: dict[int | tuple[int, int], Decorations] = defaultdict(dict)
        """By id, or by a struct's id and a member's position."""
        self._read_decorations()

    def corrupt(self, problem: str) -> CompileError:
        return corrupt(self.binary.name, problem)

    def decoration(self, target: int | tuple[int, int], name: str) -> Any:
        """Return the operand of a decoration that has one, or None."""
        return self.decorations[target].get(name, [None])[0]

    def parameters(self, function: int) -> list[Instruction]:
        return [each for each in self.functions[function] if each.name == "FunctionParameter"]

    def used_by(self, ids: Iterable[int]) -> set[int]:
        """Return these ids and all that they lead to, through calls, types and constants."""
        return closure(ids, _Uses(self))

    def _check_header(self) -> None:
        if self.binary.version not in _VERSIONS:
            raise self.corrupt("its version is {}.{}, not 1.0 to 1.6".format(*self.binary.version))
        if self.binary.bound > _LARGEST_BOUND:
            raise self.corrupt(f"its bound on ids, {self.binary.bound}, is too large")

    def _sort(self, instructions: list[Instruction]) -> None:
        current = self.declarations
        for instruction in instructions:
            name, result = instruction.name, instruction.result
            self.operands[name].append(instruction.values)
            if result is not None:
                if result in self.definitions or not 0 < result < self.binary.bound:
                    raise self.corrupt(f"%{result} is defined twice, or is outside its bound")
                self.definitions[result] = instruction
            if name == "Function" and result is not None:
                if current is not self.declarations:
                    raise self.corrupt(f"the function %{result} starts inside another")
                current = self.functions[result] = []
            current.append(instruction)
            if name == "FunctionEnd":
                if current is self.declarations:
                    raise self.corrupt("an OpFunctionEnd ends no function")
                current = self.declarations
        if current is not self.declarations:
            raise self.corrupt("it is cut short inside a function")

    def _check_ids(self, instructions: list[Instruction]) -> None:
        for instruction in instructions:
            for number in ids_of(instruction):
                if number not in self.definitions:
                    raise self.corrupt(
                        f"Op{instruction.name} uses %{number}, which nothing defines; "
                        "the file may be cut short"
                    )
        for _, function, name, *_ in self.operands["EntryPoint"]:
            if not any(each.name == "Label" for each in self.functions.get(function, ())):
                raise self.corrupt(f"the entry point '{name}' has no body")

    def _read_decorations(self) -> None:
        for target, name, *values in self.operands["Decorate"]:
            if name == "FuncParamAttr":  # A parameter may have several.
                name = values[0]
            self.decorations[target][name] = values
        for struct, member, name, *values in self.operands["MemberDecorate"]:
            self.decorations[struct, member][name] = values
        for group, *targets in self.operands["GroupDecorate"]:
            for target in targets:
                self.decorations[target].update(self.decorations[group])
        for group, *pairs in self.operands["GroupMemberDecorate"]:
            for member in zip(pairs[::2], pairs[1::2], strict=True):
                self.decorations[member].update(self.decorations[group])


class _Uses(dict[int, Iterable[int]]):
    def __init__(self, module: ModuleIndex) -> None:
        self._module = module

    def __missing__(self, number: int) -> Iterable[int]:
        instructions = self._module.functions.get(number) or [self._module.definitions[number]]
        return (used for instruction in instructions for used in ids_of(instruction))


def ids_of(instruction: Instruction) -> Iterator[int]:
    """Yield the ids among the operands. Those of an unknown extended set may be any numbers."""
    for kind, value in instruction.operands:
        if kind == "id":
            yield value
        elif kind == "integer" and instruction.name == "ExtInst":
            return


def closure(start: Iterable[int], edges: Mapping[int, Iterable[int]]) -> set[int]:
    reached = set(start)
    pending = list(reached)
    while pending:
        fresh = set(edges[pending.pop()]) - reached
        reached |= fresh
        pending += fresh
    return reached
