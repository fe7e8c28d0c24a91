"""A module's sections, in SPIR-V's own order, and their assembly into a binary."""

from __future__ import annotations

import struct
from collections.abc import Sequence
from functools import cached_property, lru_cache

from gpuspv.spirv.grammar import ENUMS, MAGIC, OPCODES
from gpuspv.spirv.requirements import Requirements, UnsupportedError
from gpuspv.spirv.values import Value

# From the specification's universal limits.
MAX_ID_BOUND = 4_194_303
MAX_INSTRUCTION_WORDS = 65_535

_UNREGISTERED_GENERATOR = 0
_LATEST_OPENCL_PROMISE = (1, 2)
"""No OpenCL version promises a later SPIR-V. Each device lists the ones that it takes."""


@lru_cache(maxsize=1024)  # Most are names that every kernel has.
def string_words(text: str | bytes) -> tuple[int, ...]:
    encoded = text.encode(errors="replace") if isinstance(text, str) else text
    if b"\0" in encoded:
        raise UnsupportedError("has a NUL character, which a SPIR-V string cannot hold")
    count = len(encoded) // 4 + 1
    return struct.unpack(f"<{count}I", encoded.ljust(4 * count, b"\0"))


def instruction(name: str, *operands: int) -> tuple[int, ...]:
    """Encode an instruction that needs no capability."""
    count = len(operands) + 1
    if count > MAX_INSTRUCTION_WORDS:
        raise UnsupportedError(f"is too large for one SPIR-V instruction (Op{name})")
    return (count << 16 | OPCODES[name], *operands)


class Writer:
    """The parts of a module outside its functions' bodies."""

    shader_memory_model = "GLSL450"

    def __init__(self, needs: Requirements, is_opencl: bool, keeps_names: bool) -> None:
        self.needs = needs
        self.is_opencl = is_opencl
        self.bound = 1
        self.annotations: list[int] = []
        self.declarations: list[int] = []
        self.definitions: list[int] = []
        self._keeps_names = keeps_names
        self._imports: dict[str, int] = {}
        self._strings: dict[str | bytes, int] = {}
        self._debug_strings: list[int] = []
        self._entry_points: list[tuple[int, tuple[int, ...], Sequence[Value]]] = []
        self._modes: list[int] = []
        self._names: list[int] = []
        needs.require("Kernel" if is_opencl else "Shader")
        models = ("Physical64", "OpenCL") if is_opencl else ("Logical", self.shader_memory_model)
        self._models = (
            needs.enum("AddressingModel", models[0]),
            needs.enum("MemoryModel", models[1]),
        )

    def new_id(self) -> int:
        self.bound += 1
        return self.bound - 1

    def instruction_set(self, name: str) -> int:
        if name not in self._imports:
            self._imports[name] = self.new_id()
        return self._imports[name]

    def imports(self, instruction_set: str) -> bool:
        return instruction_set in self._imports

    def string(self, text: str | bytes) -> int:
        if text not in self._strings:
            self._strings[text] = self.new_id()
            self._debug_strings += instruction("String", self._strings[text], *string_words(text))
        return self._strings[text]

    def name(self, target: int, text: str) -> None:
        if self._keeps_names:
            self._names += instruction("Name", target, *string_words(text))

    def decorate(self, target: int, decoration: str, *operands: int) -> None:
        number = self.needs.enum("Decoration", decoration)
        self.annotations += instruction("Decorate", target, number, *operands)

    def decorate_member(self, struct_id: int, member: int, decoration: str, *operands: int) -> None:
        number = self.needs.enum("Decoration", decoration)
        self.annotations += instruction("MemberDecorate", struct_id, member, number, *operands)

    def entry_point(self, function: int, name: str, variables: Sequence[Value]) -> None:
        """Make a function an entry point, given the module-scope variables that it uses."""
        self._entry_points.append((function, string_words(name), variables))

    def execution_mode(self, function: int, mode: str, *operands: int) -> None:
        number = self.needs.enum("ExecutionMode", mode)
        self._modes += instruction("ExecutionMode", function, number, *operands)

    def assemble(self, needs: Requirements) -> bytes:
        """Return the finished module for its own target, or for one that has adopted its needs."""
        if self.bound > MAX_ID_BOUND:
            raise UnsupportedError(
                f"needs {self.bound:,} SPIR-V ids, and a module may have {MAX_ID_BOUND:,}",
                "split the module, or pass its large constant tables as arguments",
            )
        version = needs.version
        if self.is_opencl and version > _LATEST_OPENCL_PROMISE:
            version = needs.lowest_version
        major, minor = version
        head = [MAGIC, major << 16 | minor << 8, _UNREGISTERED_GENERATOR, self.bound, 0]
        for capability in sorted(needs.capabilities):
            head += instruction("Capability", ENUMS["Capability"][capability])
        for extension in sorted(needs.extensions):
            head += instruction("Extension", *string_words(extension))
        for library, library_id in self._imports.items():
            head += instruction("ExtInstImport", library_id, *string_words(library))
        head += instruction("MemoryModel", *self._models)
        model = ENUMS["ExecutionModel"]["Kernel" if self.is_opencl else "GLCompute"]
        # Before SPIR-V 1.4, an entry point lists only its inputs and outputs.
        lists_all = version >= (1, 4)
        for function, name, variables in self._entry_points:
            interface = [v.id for v in variables if lists_all or v.type.storage == "Input"]
            head += instruction("EntryPoint", model, function, *name, *interface)
        return _packed(head) + self._tail

    @cached_property
    def _tail(self) -> bytes:
        debug = self._debug_strings + self._names
        before_code = self._modes + debug + self.annotations + self.declarations
        return _packed(before_code) + _packed(self.definitions)


def _packed(words: list[int]) -> bytes:
    return struct.pack(f"<{len(words)}I", *words)
