"""What each entry point of a binary takes from its caller."""

from __future__ import annotations

import struct
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any, Literal, NamedTuple

from gpuspv.spirv.binary import parse
from gpuspv.spirv.data_types import DataType, DataTypes
from gpuspv.spirv.index import Decorations, ModuleIndex

_FLOAT_FORMATS = {"f16": "<e", "f32": "<f", "f64": "<d"}


class Variable(NamedTuple):
    """A variable, or a function's parameter."""

    id: int
    name: str
    storage_class: str
    """Empty for a parameter that is not a pointer."""
    type: DataType
    """What it points at, or else its own."""
    type_id: int
    decorations: Decorations

    @property
    def binding(self) -> tuple[int, int] | None:
        """Its descriptor set and binding."""
        if "Binding" not in self.decorations:
            return None
        return self.decorations.get("DescriptorSet", [0])[0], self.decorations["Binding"][0]


class SpecConstant(NamedTuple):
    spec_id: int
    name: str
    type: DataType
    bits: int
    """Of its default."""

    @property
    def default(self) -> float:
        scalar, size = self.type.scalar, self.type.size
        data = self.bits.to_bytes(size, "little")
        if scalar in _FLOAT_FORMATS:
            return float(struct.unpack(_FLOAT_FORMATS[scalar], data)[0])
        return int.from_bytes(data, "little", signed=scalar[0] == "i")

    @property
    def default_text(self) -> str:
        if self.type.scalar == "i1":
            return "true" if self.bits else "false"
        return f"{self.default:.9g}" if self.type.scalar in ("f16", "f32") else str(self.default)


Axis = int | SpecConstant | None
"""Of a workgroup. `None` stands for an expression of specialization constants."""


class EntryPoint(NamedTuple):
    name: str
    model: str
    modes: list[list[Any]]
    """Each is a name and its operands."""
    workgroup_size: list[Axis] | None
    variables: list[Variable]
    """Those that it uses, with its functions' own."""
    parameters: list[Variable]
    constants: list[SpecConstant]
    """Those that it uses, in the order of their `spec_id`."""


class Reflection:
    """`name` is for the error about a corrupt binary."""

    def __init__(self, data: bytes, name: str) -> None:
        self.module = module = ModuleIndex(parse(data, name))
        self._types = DataTypes(module)
        self.addressing, memory_model = module.operands["MemoryModel"][0]
        self.api: Literal["vulkan", "opencl"] = "opencl" if memory_model == "OpenCL" else "vulkan"
        self.capabilities: list[str] = [each for (each,) in module.operands["Capability"]]
        self.extensions: list[str] = [each for (each,) in module.operands["Extension"]]
        self._modes: defaultdict[int, list[list[Any]]] = defaultdict(list)
        for function, *mode in (
            module.operands["ExecutionMode"] + module.operands["ExecutionModeId"]
        ):
            self._modes[function].append(mode)
        declared = [each.result for each in module.declarations if each.result]
        self._size_builtins = [
            number for number in declared if module.decoration(number, "BuiltIn") == "WorkgroupSize"
        ]
        self.variables = self._variables(declared)
        self.constants = self._constants(declared)
        self.entry_points = [self._entry_point(*each) for each in module.operands["EntryPoint"]]

    def _entry_point(self, model: str, function: int, name: str, *interface: int) -> EntryPoint:
        # LLVM lists every variable for every kernel. On Vulkan, to list one is to use it.
        listed = interface if self.api == "vulkan" else ()
        used = sorted(self.module.used_by([function, *listed, *self._size_builtins]))
        return EntryPoint(
            name,
            model,
            self._modes[function],
            self._workgroup_size(function),
            self._variables(used),
            [self._variable(each.result or 0) for each in self.module.parameters(function)],
            self._constants(used),
        )

    def _variables(self, ids: Iterable[int]) -> list[Variable]:
        return [self._variable(n) for n in ids if self.module.definitions[n].name == "Variable"]

    def _variable(self, number: int) -> Variable:
        module = self.module
        type_id, storage_class = module.definitions[number].values[0], ""
        if module.definitions[type_id].name == "TypePointer":
            storage_class, type_id = module.definitions[type_id].values
        name, decorations = module.names.get(number, ""), module.decorations[number]
        return Variable(number, name, storage_class, self._types[type_id], type_id, decorations)

    def _constants(self, ids: Iterable[int]) -> list[SpecConstant]:
        """Several constants may share a `spec_id`. The first that has a name stands for them."""
        found: dict[int, SpecConstant] = {}
        for constant in filter(None, map(self._constant, ids)):
            if not found.setdefault(constant.spec_id, constant).name and constant.name:
                found[constant.spec_id] = constant
        return [found[spec_id] for spec_id in sorted(found)]

    def _constant(self, number: int) -> SpecConstant | None:
        module = self.module
        definition, spec_id = module.definitions[number], module.decoration(number, "SpecId")
        if spec_id is None:
            return None
        match definition.name, definition.values:
            case "SpecConstant", [type_id, value] if self._types[type_id].scalar:
                bits = value.bits
            case "SpecConstantTrue" | "SpecConstantFalse" as name, [type_id] if (
                self._types[type_id].scalar == "i1"
            ):
                bits = int(name.endswith("True"))
            case _:
                raise module.corrupt(f"%{number} has a SpecId, but is no scalar constant")
        return SpecConstant(spec_id, module.names.get(number, ""), self._types[type_id], bits)

    def _workgroup_size(self, function: int) -> list[Axis] | None:
        # A constant that is the WorkgroupSize builtin overrides every execution mode.
        for builtin in self._size_builtins:
            definition = self.module.definitions[builtin]
            if definition.name.endswith("ConstantComposite"):
                return self._axes(definition.values[1:])
        for mode, *values in self._modes[function]:
            if mode == "LocalSize":
                return values
            if mode == "LocalSizeId":
                return self._axes(values)
        return None

    def _axes(self, ids: Sequence[int]) -> list[Axis]:
        if len(ids) != 3:
            raise self.module.corrupt(f"a workgroup size has {len(ids)} axes")
        return [self._constant(number) or self._fixed_value(number) for number in ids]

    def _fixed_value(self, number: int) -> int | None:
        definition = self.module.definitions[number]
        has_value = definition.name in ("Constant", "SpecConstant")
        return definition.values[1].bits if has_value else None
