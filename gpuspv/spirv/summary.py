"""What a bare `.spv` file holds and needs, as data that can be written as JSON."""

from typing import Literal, TypedDict

from gpuspv.spirv import reflection
from gpuspv.spirv.data_types import Member
from gpuspv.spirv.reflection import Variable


class Binding(TypedDict):
    name: str | None
    storage_class: str
    set: int
    binding: int
    type: str


class PushConstant(TypedDict):
    name: str | None
    offset: int
    type: str


class SpecializationConstant(TypedDict):
    name: str | None
    spec_id: int
    type: str
    default: str


class EntryPoint(TypedDict):
    name: str
    workgroup_size: list[int] | None  # None when the launch chooses it
    modes: list[str]  # the other execution modes, such as "SubgroupSize 8"
    bindings: list[Binding]  # those that it lists or uses
    push_constants: list[PushConstant]
    specialization_constants: list[SpecializationConstant]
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
    reflected = reflection.Reflection(data, name)
    entries = reflected.entry_points
    if len(entries) == 1:
        entries = [entries[0]._replace(constants=reflected.constants)]
    return {
        "api": reflected.api,
        "spirv_version": "{}.{}".format(*reflected.module.binary.version),
        "bytes": len(data),
        "capabilities": reflected.capabilities,
        "extensions": reflected.extensions,
        "kernels": [_entry_point(entry) for entry in entries],
    }


def _entry_point(entry: reflection.EntryPoint) -> EntryPoint:
    axes = entry.workgroup_size or []
    fixed = [axis for axis in axes if isinstance(axis, int)]
    axis_names = {
        axis.spec_id: f"workgroup size {name}"
        for axis, name in zip(axes, "xyz", strict=False)
        if isinstance(axis, reflection.SpecConstant)
    }
    bindings = filter(None, map(_binding, entry.variables))
    blocks = (each.type for each in entry.variables if each.storage_class == "PushConstant")
    return {
        "name": entry.name,
        "workgroup_size": fixed if len(fixed) == 3 else None,
        "modes": [" ".join(map(str, m)) for m in entry.modes if not m[0].startswith("LocalSize")],
        "bindings": sorted(bindings, key=lambda each: (each["set"], each["binding"])),
        "push_constants": [_push_constant(each) for block in blocks for each in block.members],
        "specialization_constants": [
            {
                "name": ", ".join(filter(None, [each.name, axis_names.get(each.spec_id)])) or None,
                "spec_id": each.spec_id,
                "type": each.type.text,
                "default": each.default_text,
            }
            for each in entry.constants
        ],
        "parameters": len(entry.parameters),
    }


def _binding(variable: Variable) -> Binding | None:
    if variable.binding is None:
        return None
    return {
        "name": variable.name or None,
        "storage_class": variable.storage_class,
        "set": variable.binding[0],
        "binding": variable.binding[1],
        "type": variable.type.text,
    }


def _push_constant(member: Member) -> PushConstant:
    return {"name": member.name or None, "offset": member.offset, "type": member.type.text}
