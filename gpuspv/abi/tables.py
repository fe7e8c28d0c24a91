"""The tables that `<module>_blob` leads to, member for member as in gpuspv_glue.h.

The glue prints them as C, and the tests fill them in through ctypes. A tuple stands for a
pointer and, where C has one, the count before it.
"""

from __future__ import annotations

import struct
from binascii import a2b_base64
from collections.abc import Iterator, Sequence
from enum import IntEnum
from typing import NamedTuple

from gpuspv.abi.foreign import ForeignTable, fixed_axes, foreign_table, offered_names
from gpuspv.abi.manifest import (
    Artefact,
    ArtefactRecord,
    KernelRecord,
    Param,
    entry_points,
    is_specialized,
)
from gpuspv.abi.signature import Argument, Signature, scalar_bytes

DYNAMIC = -(2**63)
"""GPUSPV_DYNAMIC."""

PUSH = 2**32 - 1
"""GPUSPV_PUSH."""

SPECIALIZED = 2**32 - 2
"""GPUSPV_SPECIALIZED."""


class Api(IntEnum):
    ANY = 0
    VULKAN = 1
    OPENCL = 2


class ArgumentKind(IntEnum):
    BOOL = 0
    INT8 = 1
    INT16 = 2
    INT32 = 3
    INT64 = 4
    INDEX = 5
    FLOAT = 6
    DOUBLE = 7
    MEMREF = 8
    WORKGROUP_MEMREF = 9


class Role(IntEnum):
    BUFFER = 0
    VALUE = 1
    EXTENT = 2
    WORKGROUP = 3
    SHARED = 4
    TABLE = 5
    FAULTS = 6
    SHARED_BYTES = 7
    CAPACITY = 8


class ArgumentTable(NamedTuple):
    kind: ArgumentKind
    slot: int
    rank: int = 0
    element_bytes: int = 0
    row_major: int = 0
    layout: tuple[int, ...] = ()


class ParamTable(NamedTuple):
    role: Role
    argument: int
    position: int
    bytes: int
    set: int
    binding: int
    offset: int
    writes: int
    alignment: int


class ConstantTable(NamedTuple):
    argument: int
    bytes: int
    bits: int


class KernelTable(NamedTuple):
    name: str
    arguments: tuple[ArgumentTable, ...]


class EntryTable(NamedTuple):
    block: tuple[int, ...]
    subgroup_size: int
    has_matrices: int
    workgroup_memory: int
    params: tuple[ParamTable, ...]
    private_memory: int
    min_subgroup_size: int
    float_widths: int
    grid_scale: tuple[int, ...]
    messages: tuple[bytes, ...]
    specialized: EntryTable | None
    entry_point: str | None
    constants: tuple[ConstantTable, ...]
    foreign: ForeignTable | None


class VariantTable(NamedTuple):
    target: str
    api: Api
    binary: bytes
    needs: tuple[str, ...]
    entries: tuple[EntryTable, ...]
    tables: tuple[bytes, ...]


class ModuleTable(NamedTuple):
    name: str
    kernels: tuple[KernelTable, ...]
    variants: tuple[VariantTable, ...]


_NUMBERS = (Role.VALUE, Role.EXTENT, Role.SHARED_BYTES, Role.CAPACITY)

_MATRIX_FEATURES = ("cooperativeMatrix:", "matrix")

_LONGEST_MESSAGE = 4000  # bytes; the runtime shows no more, and C's literals are limited too

_VALUE_BYTES = dict(zip(ArgumentKind, (1, 1, 2, 4, 8, 8, 4, 8), strict=False))

_NAMED_KINDS = {
    "i1": ArgumentKind.BOOL,
    "index": ArgumentKind.INDEX,
    "f16": ArgumentKind.FLOAT,
    "bf16": ArgumentKind.FLOAT,
    "f32": ArgumentKind.FLOAT,
    "f64": ArgumentKind.DOUBLE,
}


def module_table(
    name: str, signatures: Sequence[Signature], artefacts: Sequence[Artefact]
) -> ModuleTable:
    """Return the table of a module, whose `artefacts` are in order of preference."""
    kernels = tuple(KernelTable(each.name, tuple(argument_tables(each))) for each in signatures)
    return ModuleTable(name, kernels, tuple(_variant(each, kernels) for each in artefacts))


def value_kind(scalar: str) -> ArgumentKind:
    """Return the C type in which a caller passes a value of an MLIR scalar type."""
    if scalar in _NAMED_KINDS:
        return _NAMED_KINDS[scalar]
    return ArgumentKind[f"INT{8 * scalar_bytes(scalar)}"]


def value_bits(scalar: str, value: float) -> int:
    """Return a value's bit pattern in the C type in which a caller passes it."""
    kind = value_kind(scalar)
    if kind in (ArgumentKind.FLOAT, ArgumentKind.DOUBLE):
        return int.from_bytes(
            struct.pack("<f" if kind is ArgumentKind.FLOAT else "<d", value), "little"
        )
    return int(value) % (2 if kind is ArgumentKind.BOOL else 1 << 8 * _VALUE_BYTES[kind])


def argument_tables(signature: Signature) -> Iterator[ArgumentTable]:
    slot = 0
    for argument in signature.arguments:
        table = _argument(argument, slot)
        slot += 2 + len(table.layout) if table.layout else 1
        yield table


def _argument(argument: Argument, slot: int) -> ArgumentTable:
    memref = argument.memref
    if memref is None:
        return ArgumentTable(value_kind(argument.scalar), slot)
    rank = len(memref.sizes)
    extents = (memref.offset, *memref.sizes, *(memref.strides or (None,) * rank))
    return ArgumentTable(
        ArgumentKind.WORKGROUP_MEMREF if memref.space == "workgroup" else ArgumentKind.MEMREF,
        slot,
        rank,
        argument.element_bytes,
        row_major=int(memref.strides is None),
        layout=tuple(DYNAMIC if extent is None else extent for extent in extents),
    )


def _variant(artefact: Artefact, kernels: Sequence[KernelTable]) -> VariantTable:
    record = artefact.record
    by_name = {kernel["name"]: kernel for kernel in record["kernels"]}
    return VariantTable(
        record["target"],
        Api[record["api"].upper()],
        artefact.binary,
        tuple(dict.fromkeys(_needs(record))),
        tuple(_entry(by_name[kernel.name], kernel) for kernel in kernels),
        tuple(a2b_base64(table["data"]) for table in record.get("tables", ())),
    )


def _needs(record: ArtefactRecord) -> Iterator[str]:
    is_foreign = record["api"] == "vulkan" and any("foreign" in k for k in record["kernels"])
    yield from offered_names(record["capabilities"]) if is_foreign else record["capabilities"]
    yield from record["extensions"]
    # From SPIR-V 1.6 on, a kernel with matrices gets full subgroups without asking.
    if "CooperativeMatrixKHR" in record["capabilities"] and record["spirv_version"] < "1.6":
        yield "computeFullSubgroups"
    for kernel in (entry for each in record["kernels"] for entry in entry_points(each)):
        yield from kernel.get("features", ())
        if record["api"] == "vulkan":
            for width in kernel.get("preserved_float_widths", ()):
                yield f"shaderSignedZeroInfNanPreserveFloat{width}"


def _entry(record: KernelRecord, kernel: KernelTable) -> EntryTable:
    block = record["workgroup_size"] or record.get("required_workgroup_size") or fixed_axes(record)
    messages = (each.encode(errors="replace") for each in record.get("faults", ()))
    return EntryTable(
        tuple(block or (0, 0, 0)),
        record.get("subgroup_size", 0),
        int(any(name.startswith(_MATRIX_FEATURES) for name in record.get("features", ()))),
        record["workgroup_memory"],
        tuple(_param(param, kernel) for param in record["params"]),
        record.get("private_memory", 0),
        record.get("min_subgroup_size", 0),
        sum(record.get("float_widths", ())),
        tuple(record.get("grid_scale", (0, 0))),
        tuple(message[:_LONGEST_MESSAGE] for message in messages),
        _entry(record["specialized"], kernel) if "specialized" in record else None,
        record["name"] if "constants" in record else None,
        tuple(
            ConstantTable(
                each["arg"], _VALUE_BYTES[kernel.arguments[each["arg"]].kind], each["bits"]
            )
            for each in record.get("constants", ())
        ),
        foreign_table(record),
    )


def _param(param: Param, kernel: KernelTable) -> ParamTable:
    argument = param["arg"] or 0
    role, position = Role.EXTENT, 0
    match param["role"]:
        case "buffer":
            role = Role.BUFFER
        case "table":
            role, position = Role.TABLE, param["table"]
        case "faults":
            role = Role.FAULTS
        case "capacity":
            role = Role.CAPACITY
        case "workgroup":
            role = Role.SHARED if param["arg"] is None else Role.WORKGROUP
        case "value":
            role, position = Role.VALUE, param.get("lane", 0)
        case "size" if param["arg"] is None:
            role = Role.SHARED_BYTES
        case "size":
            position = 1 + param["dim"]
        case "stride":
            position = 1 + kernel.arguments[argument].rank + param["dim"]
    spec_id = param.get("spec_id", param.get("start_spec_id", 0))
    size = scalar_bytes(param["type"])
    place = SPECIALIZED if is_specialized(param) else param.get("set", 0)
    return ParamTable(
        role,
        argument,
        position,
        bytes=size if role in _NUMBERS else 0,
        set=PUSH if "push_offset" in param else place,
        binding=param.get("binding", param.get("kernel_arg", 0)),
        offset=param.get("push_offset", param.get("byte_offset", spec_id)),
        writes=int(param.get("writes", False)),
        alignment=param.get("alignment", size) if role is Role.BUFFER else 0,
    )
