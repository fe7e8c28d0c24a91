"""An OpenCL kernel's parameters, in their own order."""

from __future__ import annotations

from dataclasses import replace

from gpuspv.foreign.kernel import ForeignKernel, label_of, memref_text
from gpuspv.spirv.data_types import round_up
from gpuspv.spirv.reflection import Variable

_MOST_ARGUMENTS = 255


def add_opencl_parameters(kernel: ForeignKernel) -> None:
    if kernel.reflected.addressing != "Physical64":
        raise kernel.refusal(
            f"has the addressing model {kernel.reflected.addressing}, but gpuspv needs Physical64",
            "compile it for 64-bit addresses, as with clang's --target=spirv64",
        )
    if len(kernel.entry.parameters) > _MOST_ARGUMENTS:
        raise kernel.refusal(f"has more than the {_MOST_ARGUMENTS} arguments that SPIR-V allows")
    for position, parameter in enumerate(kernel.entry.parameters):
        label = label_of(parameter, f"argument {position}")
        kernel.refuse_images(parameter, label)
        if parameter.storage_class in ("CrossWorkgroup", "UniformConstant"):
            _add_buffer(kernel, parameter, position)
        elif parameter.storage_class == "Workgroup":
            kernel.add_workgroup_memory(parameter.name)["kernel_arg"] = position
        elif not parameter.storage_class or "ByVal" in parameter.decorations:
            _add_value(kernel, parameter, position, label)
        else:
            raise kernel.refusal(f"takes a {parameter.storage_class} pointer as {label}")
    for mode, *values in kernel.entry.modes:
        if mode == "SubgroupSize":
            kernel.record["subgroup_size"] = values[0]


def _add_buffer(kernel: ForeignKernel, parameter: Variable, position: int) -> None:
    """A pointer may stand for any number of elements, but one to an array is for that array."""
    pointee = parameter.type
    is_array = pointee.kind == "Array"
    text = memref_text(pointee, repeats=not is_array)
    param = kernel.add_buffer(parameter.name, [pointee], text, pointee.size if is_array else 0)
    is_constant = parameter.storage_class == "UniformConstant"
    param["writes"] = parameter.id in kernel.written and not is_constant
    param["kernel_arg"] = position


def _add_value(kernel: ForeignKernel, parameter: Variable, position: int, label: str) -> None:
    whole = parameter.type
    if "Zext" in parameter.decorations and whole.kind == "Int":
        whole = replace(whole, scalar=f"u{whole.scalar}", text=f"u{whole.text}")
    for param, offset in kernel.add_values(whole, parameter.name, label):
        param["kernel_arg"] = position
        if not whole.scalar:
            param["byte_offset"] = offset
    if not whole.scalar:
        size = round_up(whole.size, whole.alignment)
        kernel.record.setdefault("aggregates", []).append({"kernel_arg": position, "bytes": size})
