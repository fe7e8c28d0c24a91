"""What a bare `.spv` file holds and needs, as data that can be written as JSON."""

from collections import defaultdict
from typing import Any, Literal, TypedDict

from gpuspv.spirv.binary import parse
from gpuspv.spirv.decoder import Instruction, decode


class Binding(TypedDict):
    name: str | None
    storage_class: str
    set: int
    binding: int


class EntryPoint(TypedDict):
    name: str
    workgroup_size: list[int] | None  # None when the launch chooses it
    modes: list[str]  # the other execution modes, such as "SubgroupSize 8"
    bindings: list[Binding]  # those that it lists or uses
    push_constants: bool
    parameters: int  # of its function: OpenCL's kernel arguments


class Summary(TypedDict):
    api: Literal["vulkan", "opencl"]
    spirv_version: str
    bytes: int
    capabilities: list[str]
    extensions: list[str]
    kernels: list[EntryPoint]


def summarize(data: bytes, name: str = "the binary") -> Summary:
    """`name` is for the error about a corrupt binary."""
    binary = parse(data, name)
    module = _Module(decode(binary))
    return {
        "api": "opencl" if module.operands["MemoryModel"][0][1] == "OpenCL" else "vulkan",
        "spirv_version": "{}.{}".format(*binary.version),
        "bytes": len(data),
        "capabilities": [capability for (capability,) in module.operands["Capability"]],
        "extensions": [extension for (extension,) in module.operands["Extension"]],
        "kernels": [module.entry_point(*values[1:]) for values in module.operands["EntryPoint"]],
    }


class _Module:
    def __init__(self, instructions: list[Instruction]) -> None:
        self.operands: dict[str, list[list[Any]]] = defaultdict(list)  # by instruction name
        self._definitions: dict[int | None, Instruction] = {}
        self._bodies: dict[int | None, list[Instruction]] = defaultdict(list)
        function = None
        for instruction in instructions:
            if instruction.name == "Function":
                function = instruction.result
            self.operands[instruction.name].append(instruction.values)
            self._definitions[instruction.result] = instruction
            self._bodies[function].append(instruction)
        self._names = dict(self.operands["Name"])
        self._decorations = _by_target(self.operands["Decorate"])
        self._modes = _by_target(self.operands["ExecutionMode"] + self.operands["ExecutionModeId"])
        self._size_builtins = [
            target
            for target, *rest in self.operands["Decorate"]
            if rest == ["BuiltIn", "WorkgroupSize"]
        ]

    def entry_point(self, function: int, name: str, *interface: int) -> EntryPoint:
        variables = {
            number: definition.values[1]
            for number in sorted(self._used_by(function).union(interface))
            if (definition := self._definitions.get(number)) and definition.name == "Variable"
        }
        bindings = filter(None, (self._binding(*variable) for variable in variables.items()))
        modes = [mode for mode in self._modes[function] if not mode[0].startswith("LocalSize")]
        return {
            "name": name,
            "workgroup_size": self._workgroup_size(function),
            "modes": [" ".join(map(str, mode)) for mode in modes],
            "bindings": sorted(bindings, key=lambda each: (each["set"], each["binding"])),
            "push_constants": "PushConstant" in variables.values(),
            "parameters": sum(each.name == "FunctionParameter" for each in self._bodies[function]),
        }

    def _used_by(self, function: int) -> set[int]:
        """Return the ids that a function and its callees mention."""
        used, pending = {function}, [function]
        while pending:
            for instruction in self._bodies.get(pending.pop(), ()):
                fresh = {value for kind, value in instruction.operands if kind == "id"} - used
                used |= fresh
                pending += fresh
        return used

    def _binding(self, variable: int, storage_class: str) -> Binding | None:
        decorations = {name: values for name, *values in self._decorations[variable]}
        if "Binding" not in decorations:
            return None
        return {
            "name": self._names.get(variable),
            "storage_class": storage_class,
            "set": decorations.get("DescriptorSet", [0])[0],
            "binding": decorations["Binding"][0],
        }

    def _workgroup_size(self, function: int) -> list[int] | None:
        # A constant that is the WorkgroupSize builtin overrides every execution mode.
        for builtin in self._size_builtins:
            definition = self._definitions.get(builtin)
            if definition and definition.name.endswith("ConstantComposite"):
                return self._constants(definition.values[1:])
        for mode, *values in self._modes[function]:
            if mode == "LocalSize":
                return values
            if mode == "LocalSizeId":
                return self._constants(values)
        return None

    def _constants(self, ids: list[int]) -> list[int] | None:
        """Return the values of constants, or None if one can be specialized."""
        definitions = (self._definitions.get(number) for number in ids)
        values = [each.values[1].bits for each in definitions if each and each.name == "Constant"]
        return values if len(values) == len(ids) else None


def _by_target(annotations: list[list[Any]]) -> dict[int, list[list[Any]]]:
    grouped = defaultdict(list)
    for target, *rest in annotations:
        grouped[target].append(rest)
    return grouped
