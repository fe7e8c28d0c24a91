"""A Vulkan shader's parameters: its descriptors, push constants and specialization constants."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

from gpuspv.abi.manifest import WorkgroupAxis
from gpuspv.foreign.kernel import MOST_VALUE_BYTES, NUMBERS, ForeignKernel, label_of, memref_text
from gpuspv.foreign.vulkan_features import features_of
from gpuspv.spirv.data_types import round_up
from gpuspv.spirv.reflection import SpecConstant, Variable

MOST_PUSH_BYTES = 256
"""VULKAN_PUSH_BYTES in the runtime."""

_DESCRIPTORS = ("StorageBuffer", "Uniform", "UniformConstant")
_LAST_BINDING = 65535


def add_vulkan_parameters(kernel: ForeignKernel) -> None:
    """A file's only entry point also takes what is declared for it and not used."""
    reflected, entry = kernel.reflected, kernel.entry
    if reflected.addressing != "Logical":
        raise kernel.refusal(
            "reaches buffers by their device addresses, which gpuspv does not give",
            "declare each buffer with a binding",
        )
    variables, constants = entry.variables, entry.constants
    if len(reflected.entry_points) == 1:
        variables, constants = _with_unused(variables, reflected.variables), reflected.constants
    bindings = _by_binding(kernel, variables)
    uniforms = []
    for place in sorted(bindings):
        is_uniform = _add_descriptor(kernel, place, bindings[place])
        uniforms += bindings[place] if is_uniform else []
    _add_push_constants(kernel, [v for v in variables if v.storage_class == "PushConstant"])
    size_ids = _add_workgroup_axes(kernel)
    for constant in constants:
        if constant.spec_id not in size_ids:
            kernel.add_constant(constant)
    blocks = [each for each in variables if each.storage_class in (*_DESCRIPTORS, "PushConstant")]
    if features := features_of(entry, blocks, uniforms):
        kernel.record["features"] = features


def _with_unused(used: Sequence[Variable], declared: Sequence[Variable]) -> list[Variable]:
    known = {each.id for each in used}
    classes = ["StorageBuffer", "Uniform"]
    if not any(each.storage_class == "PushConstant" for each in used):
        classes.append("PushConstant")
    blocks = (v for v in declared if v.storage_class in classes and v.type.kind == "Struct")
    return [*used, *(each for each in blocks if each.id not in known)]


def _by_binding(
    kernel: ForeignKernel, variables: Sequence[Variable]
) -> dict[tuple[int, int], list[Variable]]:
    """A shader may declare one binding several times, to see its buffer as different types."""
    bindings = defaultdict(list)
    for variable in variables:
        if variable.storage_class not in _DESCRIPTORS:
            continue
        if variable.binding is None or max(variable.binding) > _LAST_BINDING:
            label = label_of(variable, f"%{variable.id}")
            raise kernel.refusal(f"uses {label}, which has no binding from 0 to {_LAST_BINDING}")
        label = _label(variable)
        kernel.refuse_images(variable, label)
        if variable.type.element:
            raise kernel.refusal(
                f"takes an array of descriptors, {label}", "give each buffer a binding of its own"
            )
        if variable.type.kind != "Struct" or variable.storage_class == "UniformConstant":
            raise kernel.refusal(f"takes {label}, which is not a buffer")
        bindings[variable.binding].append(variable)
    return bindings


def _label(variable: Variable) -> str:
    return label_of(variable, "set {}, binding {}".format(*variable.binding or ()))


def _add_descriptor(kernel: ForeignKernel, place: tuple[int, int], aliases: list[Variable]) -> bool:
    """Add a binding's parameters, and tell whether it is a uniform buffer."""
    first = aliases[0]
    kinds = {_is_uniform(kernel, each) for each in aliases}
    if len(kinds) > 1:
        raise kernel.refusal(f"takes {_label(first)} both as a uniform and as a storage buffer")
    is_uniform, block = kinds.pop(), first.type
    size = max(each.type.size for each in aliases)
    is_small = block.is_sized and size <= MOST_VALUE_BYTES and block.leaves <= NUMBERS
    if is_uniform and is_small and len(aliases) == 1:
        for param, offset in kernel.add_values(block, "", _label(first)):
            param["set"], param["binding"] = place
            param["byte_offset"] = offset
    else:
        contents = block.members[0].type if len(block.members) == 1 else block
        types = [each.type for each in aliases]
        param = kernel.add_buffer(_buffer_name(kernel, first), types, memref_text(contents), size)
        param["writes"] = not is_uniform and any(_is_written(kernel, each) for each in aliases)
        param["set"], param["binding"] = place
    if is_uniform:
        uniforms = kernel.record.setdefault("uniform_buffers", [])
        uniforms.append({"set": place[0], "binding": place[1], "bytes": size})
    return is_uniform


def _is_uniform(kernel: ForeignKernel, variable: Variable) -> bool:
    """Before SPIR-V 1.3, a storage buffer is a Uniform variable whose type is a BufferBlock."""
    decorations = kernel.reflected.module.decorations[variable.type_id]
    return variable.storage_class == "Uniform" and "BufferBlock" not in decorations


def _is_written(kernel: ForeignKernel, variable: Variable) -> bool:
    decorations = kernel.reflected.module.decorations
    members = (decorations[variable.type_id, at] for at in range(len(variable.type.members)))
    is_read_only = "NonWritable" in variable.decorations or all("NonWritable" in m for m in members)
    return variable.id in kernel.written and not is_read_only


def _buffer_name(kernel: ForeignKernel, variable: Variable) -> str:
    members = variable.type.members
    only_member = members[0].name if len(members) == 1 else ""
    return variable.name or only_member or kernel.reflected.module.names.get(variable.type_id, "")


def _add_push_constants(kernel: ForeignKernel, variables: Sequence[Variable]) -> None:
    if not variables:
        return
    block = variables[0].type
    if len(variables) > 1 or block.kind != "Struct":
        raise kernel.reflected.module.corrupt("a kernel's push constants are not one struct")
    if block.size > MOST_PUSH_BYTES:
        raise kernel.refusal(
            f"has {block.size} bytes of push constants, and the limit is {MOST_PUSH_BYTES}",
            "move some of them to a uniform buffer",
        )
    for param, offset in kernel.add_values(block, "", "its push constants"):
        param["push_offset"] = offset
    kernel.record["push_constant_bytes"] = round_up(block.size, 4)


def _add_workgroup_axes(kernel: ForeignKernel) -> set[int]:
    """Return the specialization constants that the launch's block gives."""
    if kernel.entry.workgroup_size is None:
        raise kernel.refusal("has no workgroup size")
    axes: list[WorkgroupAxis] = []
    for axis in kernel.entry.workgroup_size:
        if isinstance(axis, int):
            axes.append({"size": axis})
        elif isinstance(axis, SpecConstant) and axis.type.scalar in ("i32", "ui32"):
            axes.append({"spec_id": axis.spec_id})
        else:
            raise kernel.refusal(
                "computes its workgroup size from specialization constants",
                "make each axis a constant, or a 32-bit specialization constant",
            )
    if kernel.record["workgroup_size"] is None:
        kernel.record["workgroup_axes"] = axes
    return {axis["spec_id"] for axis in axes if "spec_id" in axis}
