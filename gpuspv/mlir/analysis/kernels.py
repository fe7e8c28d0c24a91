"""A kernel's signature and entry-point ABI, as far as they hold on every target."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from xdsl.dialects.builtin import (
    ArrayAttr,
    DenseArrayBase,
    DictionaryAttr,
    FloatAttr,
    IntegerAttr,
    MemRefType,
    StringAttr,
    UnitAttr,
    VectorType,
)
from xdsl.ir import Attribute

from gpuspv.abi.interface import type_text
from gpuspv.abi.manifest import Constant
from gpuspv.abi.signature import Argument, Signature
from gpuspv.mlir.analysis.lookup import launch_block
from gpuspv.mlir.dialects.gpu import WORKGROUP_COUNT
from gpuspv.mlir.ir import types
from gpuspv.mlir.ir.attributes import EntryPoint, EntryPointAbi, InterfaceVarAbi
from gpuspv.mlir.ir.constants import element_bits
from gpuspv.mlir.ir.names import name_of
from gpuspv.mlir.ir.op import Op
from gpuspv.mlir.ir.spelling import spell

ENTRY_POINT_ABI = "spirv.entry_point_abi"

SPECIALIZE = "gpuspv.specialize"

# What passes may add to a kernel, after its signature has been taken.
ROLE = "gpuspv.role"
"""With the value "faults", it marks the last argument as the fault record."""
CAPACITY_OF = "gpuspv.capacity_of"
"""Marks an `index` before the fault record as the capacity of the buffer at this position."""
FAULTS = "gpuspv.faults"
"""The messages of its checks, with `{index}` and `{size}` to fill in, and other braces doubled."""
GRID_SCALE = "gpuspv.grid_scale"
"""A fraction by which the grid's x is multiplied. The kernel's `known_block_size` then counts."""
SPECIALIZES = "gpuspv.specializes"
"""The kernel of which this is a copy, for launches that pass its `CONSTANTS`."""
CONSTANTS = "gpuspv.constants"
"""A list of `[position, value]`."""

FAULT_RECORD = "memref<5xi32>"
"""The message's number from 1, then the index and the size, each with its low word first."""

Block = tuple[int, int, int]

_LARGEST_NUMBER = 2**31 - 1
_SUBGROUP_SIZES = (1, 2, 4, 8, 16, 32, 64, 128)
_FLOAT_WIDTHS = (16, 32, 64)


class Kernel(NamedTuple):
    op: Op
    signature: Signature
    subgroup_size: int | None
    target_width: int | None
    launches: Sequence[Op] = ()
    """The file's `gpu.launch_func` ops that name this kernel."""
    specialized: Kernel | None = None

    def is_private(self, position: int) -> bool:
        """Tell whether an entry block argument is a private attribution: its type need not say."""
        return position >= len(self.op.function_type.inputs) + (
            self.op.integer(WORKGROUP_COUNT) or 0
        )

    @property
    def argument_names(self) -> list[str]:
        entry = self.op.regions[0].blocks[0]
        return [name_of(value) for value in entry.args[: len(self.signature.arguments)]]

    @property
    def capacities(self) -> list[int]:
        """The position of the buffer that each of its added `index` arguments measures."""
        positions = _capacities(self.op)
        buffers = [at for at, each in enumerate(self.signature.arguments) if _is_buffer(each)]
        if positions and not set(positions).issubset(buffers):
            raise self.op.error(f"{CAPACITY_OF} must be the position of a buffer argument")
        return positions

    @property
    def fault_messages(self) -> list[str] | None:
        """None if it has no fault record."""
        if not _has_fault_record(self.op):
            return None
        listed = self.op.attributes.get(FAULTS)
        messages = listed.data if isinstance(listed, ArrayAttr) else ()
        if not messages or not all(isinstance(each, StringAttr) for each in messages):
            raise self.op.error(f"a kernel with a fault record needs {FAULTS}, a list of strings")
        return [each.data for each in messages]

    @property
    def grid_scale(self) -> list[int] | None:
        scale = self.op.attributes.get(GRID_SCALE)
        if scale is None:
            return None
        numbers = list(map(int, scale.get_values())) if isinstance(scale, DenseArrayBase) else []
        if len(numbers) != 2 or not _in_range(numbers):
            raise self.op.error(f"{GRID_SCALE} must be an array of two positive 32-bit numbers")
        return numbers

    def rewritten(self, op: Op) -> Kernel:
        """Return the kernel as passes have left it, or the copy that they have made of it."""
        signature = self.signature._replace(name=_name(op))
        if GRID_SCALE in op.attributes:
            block = _checked_block(op, "known_block_size", op.integers("known_block_size"))
            signature = signature._replace(workgroup_size=block)
        return self._replace(op=op, signature=signature, specialized=None)


def describe_kernel(op: Op, launches: Sequence[Op], dynamic_shared_memory: bool) -> Kernel:
    abi = entry_point_of(op)
    if abi.subgroup_size not in (None, *_SUBGROUP_SIZES):
        raise op.error(f"subgroup_size must be a power of two up to 128, not {abi.subgroup_size}")
    if abi.target_width not in (None, *_FLOAT_WIDTHS):
        raise op.error(f"target_width must be 16, 32 or 64, not {abi.target_width}")
    block = _workgroup_size(op, abi, launches)
    signature = Signature(_name(op), _arguments(op), block, dynamic_shared_memory)
    return Kernel(op, signature, abi.subgroup_size, abi.target_width, launches)


def constants_of(specialized: Kernel) -> list[Constant]:
    """Return the values that a specialized copy takes for granted."""
    from gpuspv.abi.tables import value_bits

    listed, arguments = specialized.op.attributes.get(CONSTANTS), specialized.signature.arguments
    constants: list[Constant] = []
    for pair in listed.data if isinstance(listed, ArrayAttr) else [None]:
        match pair.data if isinstance(pair, ArrayAttr) else None:
            case [IntegerAttr() as at, IntegerAttr() | FloatAttr() as value] if _is_argument(
                arguments, at.value.data, value.type
            ):
                scalar = arguments[at.value.data].scalar
                is_bits = scalar in types.BYTE_FLOATS
                number = element_bits(value)[0] if is_bits else value.value.data
                constants.append({"arg": at.value.data, "bits": value_bits(scalar, number)})
            case _:
                message = f"{CONSTANTS} must list [position, value] for scalar arguments"
                raise specialized.op.error(message)
    return constants


def _is_argument(arguments: Sequence[Argument], position: int, type: Attribute) -> bool:
    argument = arguments[position] if 0 <= position < len(arguments) else None
    if argument is None or argument.memref or argument.vector:
        return False
    return argument.scalar == types.scalar_name(type)


def entry_point_of(function: Op) -> EntryPoint:
    abi = function.attributes.get(ENTRY_POINT_ABI)
    if abi is None:
        return EntryPoint()
    if not isinstance(abi, EntryPointAbi):
        raise function.error(f"{ENTRY_POINT_ABI} must be a #spirv.entry_point_abi<...>")
    return abi.data


def agreed_block(launches: Sequence[Op]) -> Block | None:
    """Return the constant block that all the launches have, if there is one."""
    match list({tuple(launch_block(launch)) for launch in launches}):
        case [(int(x), int(y), int(z))] if _in_range((x, y, z)):
            return x, y, z
    return None


def _name(op: Op) -> str:
    name = op.string("sym_name") or ""
    if not name or any(c == "\0" or "\ud800" <= c <= "\udfff" for c in name):
        note = "SPIR-V needs a name that is valid UTF-8, not empty, and without a NUL byte"
        raise op.error("this kernel's name cannot name an entry point", note)
    return name


def _workgroup_size(op: Op, abi: EntryPoint, launches: Sequence[Op]) -> Block | None:
    stated: dict[str, Block] = {}
    if abi.workgroup_size is not None:
        stated["workgroup_size"] = _checked_block(op, "workgroup_size", abi.workgroup_size)
    if op.get("known_block_size") is not None:
        known = op.integers("known_block_size")
        stated["known_block_size"] = _checked_block(op, "known_block_size", known)
    if not stated:
        return agreed_block(launches)
    if len(set(stated.values())) > 1:
        sizes = " contradicts ".join(f"{field} = {list(size)}" for field, size in stated.items())
        raise op.error(sizes, "make them equal, or remove one")
    field, block = next(iter(stated.items()))
    for launch in launches:
        for axis, size, launched in zip("xyz", block, launch_block(launch), strict=True):
            if launched not in (None, size):
                raise launch.error(
                    f"a block of {launched} threads in {axis} contradicts the kernel's "
                    f"{field} = {list(block)}",
                    f"make them equal, or remove {field} so that the launch chooses",
                )
    return block


def _checked_block(op: Op, field: str, sizes: Sequence[int]) -> Block:
    if len(sizes) != 3 or not _in_range(sizes):
        raise op.error(f"{field} must be three positive 32-bit sizes, not {list(sizes)}")
    return sizes[0], sizes[1], sizes[2]


def _in_range(sizes: Sequence[int]) -> bool:
    return all(0 < size <= _LARGEST_NUMBER for size in sizes)


def _arguments(op: Op) -> tuple[Argument, ...]:
    arguments = [_argument(op, *entry) for entry in enumerate(op.function_type.inputs.data)]
    listed = op.get("arg_attrs")
    if isinstance(listed, ArrayAttr):
        arguments = [
            _with_attributes(op, argument, attributes)
            for argument, attributes in zip(arguments, listed.data, strict=True)
        ]
        _check_bindings(op, arguments)
    return tuple(arguments[: len(arguments) - _has_fault_record(op) - len(_capacities(op))])


def _capacities(op: Op) -> list[int]:
    listed, positions = op.get("arg_attrs"), list[int]()
    if isinstance(listed, ArrayAttr):
        arguments = list(zip(listed.data, op.function_type.inputs.data, strict=True))
        for attributes, type in reversed(arguments[:-1] if _has_fault_record(op) else arguments):
            position = isinstance(attributes, DictionaryAttr) and attributes.data.get(CAPACITY_OF)
            if not isinstance(position, IntegerAttr) or type is not types.INDEX:
                break
            positions.insert(0, position.value.data)
    return positions


def _has_fault_record(op: Op) -> bool:
    listed = op.get("arg_attrs")
    last = listed.data[-1] if isinstance(listed, ArrayAttr) and listed.data else None
    if not isinstance(last, DictionaryAttr) or ROLE not in last.data:
        return False
    type = spell(op.function_type.inputs.data[-1])
    if last.data[ROLE] != StringAttr("faults") or type != FAULT_RECORD:
        raise op.error(f'{ROLE} must be "faults", on a last argument of type {FAULT_RECORD}')
    return True


def _argument(op: Op, position: int, type: Attribute) -> Argument:
    layout = types.layout_of(type) if type.__class__ is MemRefType else None
    element = type if layout is None else types.element_of(type)
    scalar = types.element_of(element) if element.__class__ is VectorType else element
    if not types.is_scalar(scalar):
        raise op.error(
            f"a kernel cannot take {spell(type)}, as argument {position} would",
            "pass scalars, vectors, and ranked memrefs of those",
        )
    if layout is not None and layout.space == "private":
        raise op.error(
            f"a launch cannot pass private memory, and argument {position} is {spell(type)}",
            "declare it in the kernel's private(...) list, or with memref.alloca",
        )
    is_complex = position in op.integers("gpuspv.complex_arguments")
    return Argument(types.scalar_name(scalar), types.shape_of(element), layout, None, is_complex)


def _with_attributes(op: Op, argument: Argument, attributes: Attribute) -> Argument:
    if not isinstance(attributes, DictionaryAttr):
        return argument
    binding, mark = _binding(op, argument, attributes), attributes.data.get(SPECIALIZE)
    if mark is None:
        return argument._replace(binding=binding)
    if not isinstance(mark, UnitAttr):
        raise op.error(f"{SPECIALIZE} takes no value", f"write {{{SPECIALIZE}}}")
    if argument.memref or argument.vector:
        raise op.error(f"{SPECIALIZE} is only for scalars, not for {type_text(argument)}")
    if binding is not None:
        note = f"remove its spirv.interface_var_abi or its {SPECIALIZE}"
        raise op.error("a specialized argument cannot have a binding", note)
    return argument._replace(is_specialized=True)


def _binding(op: Op, argument: Argument, attributes: DictionaryAttr) -> tuple[int, int] | None:
    abi = attributes.data.get("spirv.interface_var_abi")
    if abi is None:
        return None
    if not isinstance(abi, InterfaceVarAbi):
        raise op.error("spirv.interface_var_abi must be a #spirv.interface_var_abi<(set, binding)>")
    place = abi.data.set, abi.data.binding
    if not all(0 <= number <= _LARGEST_NUMBER for number in place):
        raise op.error(f"the set and binding of interface_var_abi are out of range: {place}")
    if argument.memref is None:
        return None if abi.data.storage_class == "PushConstant" else place
    return place if _is_buffer(argument) else None


def _check_bindings(op: Op, arguments: Sequence[Argument]) -> None:
    owners: dict[tuple[int, int], int] = {}
    for position, argument in enumerate(arguments):
        place = argument.binding or ((0, position) if _is_buffer(argument) else None)
        if place is not None and owners.setdefault(place, position) != position:
            raise op.error(
                f"arguments {owners[place]} and {position} both have "
                f"set {place[0]}, binding {place[1]}",
                "change an interface_var_abi; a memref without one has set 0 and its position",
            )


def _is_buffer(argument: Argument) -> bool:
    return argument.memref is not None and argument.memref.space != "workgroup"
