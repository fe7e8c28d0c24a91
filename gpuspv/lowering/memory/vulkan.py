"""Memory under Vulkan's logical addressing, where a pointer never changes its type."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from gpuspv.abi.manifest import Param
from gpuspv.abi.params import FIRST_START_SPEC_ID
from gpuspv.abi.signature import Space
from gpuspv.lowering.core.kinds import Kind
from gpuspv.lowering.memory.storage import Storage
from gpuspv.spirv.builder import Builder
from gpuspv.spirv.requirements import MissingCapabilityError
from gpuspv.spirv.values import Type, Value

if TYPE_CHECKING:
    from gpuspv.lowering.core.context import Context


def buffer_variable(
    spirv: Builder, members: Sequence[tuple[Type, int]], binding: tuple[int, int], name: str
) -> Value:
    """Declare a storage buffer in the form that the SPIR-V version has."""
    if spirv.needs.has("StorageClass", "StorageBuffer"):
        variable = spirv.global_variable("StorageBuffer", spirv.block("Block", members), name)
    else:
        variable = spirv.global_variable("Uniform", spirv.block("BufferBlock", members), name)
    spirv.decorate(variable.id, "DescriptorSet", binding[0])
    spirv.decorate(variable.id, "Binding", binding[1])
    return variable


class _Starts(dict[int, Value]):
    """The specialization constants that say where in a word buffers start, by spec id."""


class Buffer(Storage):
    """A storage buffer, declared once for each type of cell that the kernel uses in it."""

    def __init__(self, context: Context, space: Space, param: Param, name: str) -> None:
        super().__init__(context, space)
        self.variables: dict[Type, Value] = {}
        self._param = param
        self._name = name

    def holds(self, kind: Kind) -> bool:
        is_whole = not kind.is_emulated and kind.bits == 8 * kind.bytes
        return is_whole and (kind.bits >= 32 or self._addresses(kind.bits))

    def integer_cell(self, bits: int) -> Type:
        spirv = self.context.spirv
        is_narrow = bits < 32 and self._addresses(bits)
        return spirv.integer(bits, storage_only=True) if is_narrow else spirv.u32

    def _addresses(self, bits: int) -> bool:
        needs = self.context.spirv.needs
        has_class = bits == 16 or needs.has("StorageClass", "StorageBuffer")
        return has_class and needs.allows(f"StorageBuffer{bits}BitAccess")

    def pointer(self, cell: Type, index: Value) -> Value:
        spirv = self.context.spirv
        variable = self.variables.get(cell)
        if variable is None:
            if cell.bits < 32:
                spirv.needs.require(f"StorageBuffer{cell.bits}BitAccess")
            members = [(spirv.runtime_array(cell), 0)]
            binding = self._param["set"], self._param["binding"]
            variable = buffer_variable(spirv, members, binding, self._name)
            self.variables[cell] = self.context.use(variable)
        return spirv.element_pointer(variable, cell, spirv.u32.from_bits(0), index)

    def from_whole_word(self, kind: Kind, index: Value) -> tuple[Storage, Value]:
        arg = self._param["arg"]
        if arg is None:
            return self, index
        spec_id = self._param["start_spec_id"] = FIRST_START_SPEC_ID + arg
        starts = self.context.backend.state(_Starts)
        if spec_id not in starts:
            starts[spec_id] = self.context.spirv.specialization(spec_id, 0)
        return self, index + starts[spec_id] // kind.bytes


class Array(Storage):
    """A variable. Its cells are values of the kind `held`, or else plain integers."""

    def __init__(self, context: Context, space: Space, variable: Value, held: Kind | None) -> None:
        super().__init__(context, space)
        self._variable = variable
        self._held = held

    def holds(self, kind: Kind) -> bool:
        return kind is self._held

    def integer_cell(self, bits: int) -> Type:
        return self._variable.type.element.element

    def atomic_cell(self, bits: int) -> Type:
        cell = self._variable.type.element.element
        if cell.bits != bits:
            raise MissingCapabilityError(
                "cannot update 64 bits atomically in a view of Vulkan's workgroup memory",
                "use an attribution, an argument or a memref.alloc of the 64-bit type",
            )
        return cell

    def pointer(self, cell: Type, index: Value) -> Value:
        return self.context.spirv.element_pointer(self._variable, cell, index)


class TableArray(Array):
    """A constant table, read a word at a time."""

    def __init__(self, context: Context, variable: Value) -> None:
        super().__init__(context, "constant", context.use(variable), None)


def new_array(context: Context, space: Space, kind: Kind, count: int, name: str) -> Array:
    spirv = context.spirv
    held = kind if _can_hold(context, space, kind) else None
    if held is not None:
        cell, length = kind.type, count
    else:
        cell = spirv.integer(64) if _needs_wide_cells(context, kind) else spirv.u32
        length = -(-count * kind.bytes * 8 // cell.bits)
    type_ = spirv.array(cell, max(length, 1))
    if space == "private":
        variable = spirv.variable(type_)
        spirv.name(variable.id, name)
    else:
        variable = context.use(spirv.global_variable("Workgroup", type_, name))
        context.workgroup_bytes += length * cell.bits // 8
    return Array(context, space, variable, held)


def _can_hold(context: Context, space: Space, kind: Kind) -> bool:
    survey = context.backend.survey
    if kind.name == "i8" and survey.has("memref.view"):
        return False
    if space == "private":
        return True
    if kind.is_emulated:  # Packed, so that it takes no more memory than its type says.
        return False
    # Atomics need integers of at least 32 bits.
    is_atomic_ready = not kind.is_float and kind.bits >= 32
    return is_atomic_ready or kind.name not in survey.atomic_types


def _needs_wide_cells(context: Context, kind: Kind) -> bool:
    return kind.type.bits == 64 and context.spirv.needs.allows("Int64")
