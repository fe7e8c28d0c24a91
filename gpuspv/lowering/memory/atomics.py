"""Atomic updates of any element, by the target's own instruction or by compare-and-exchange."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from gpuspv.lowering.core.kinds import Kind
from gpuspv.lowering.memory import access
from gpuspv.lowering.memory.storage import Storage
from gpuspv.lowering.numerics.packing import decode, encode
from gpuspv.spirv.values import Type, Value

Update = Callable[[Value], Value]


class Shortcut(NamedTuple):
    """An update so simple that one instruction may do it."""

    op_name: str | None
    """The op that combines the old value with the operand. None is an assignment."""
    operand: Value


_INTEGER_INSTRUCTIONS = {
    None: "AtomicExchange",
    "arith.addi": "AtomicIAdd",
    "arith.andi": "AtomicAnd",
    "arith.ori": "AtomicOr",
    "arith.xori": "AtomicXor",
    "arith.maxsi": "AtomicSMax",
    "arith.maxui": "AtomicUMax",
    "arith.minsi": "AtomicSMin",
    "arith.minui": "AtomicUMin",
}


def update(
    storage: Storage, kind: Kind, index: Value, compute: Update, shortcut: Shortcut | None
) -> Value:
    """Replace an element by `compute` of it, and return the old value."""
    access.note_write(storage)
    if storage.space == "private":
        old = access.load_scalar(storage, kind, index)
        access.store_scalar(storage, kind, index, compute(old))
        return old
    if kind.bytes < 4:
        return _update_field(kind, access.field_of(storage, kind, index), compute)
    if shortcut and shortcut.op_name == "arith.addf" and _has_float_add(storage, kind):
        storage.context.features.add(f"shaderBufferFloat{kind.bits}AtomicAdd")
        pointer = storage.pointer(kind.type, index)
        storage.context.spirv.needs.require(f"AtomicFloat{kind.bits}AddEXT")
        return access.atomic("AtomicFAddEXT", storage, pointer, shortcut.operand)
    cell = _cell(storage, kind.type.bits)
    pointer = storage.pointer(cell, index)
    instruction = _INTEGER_INSTRUCTIONS.get(shortcut.op_name) if shortcut else None
    if shortcut and instruction and not kind.is_emulated:
        old = access.atomic(instruction, storage, pointer, shortcut.operand.bitcast(cell))
    else:
        old = _exchange_until_settled(
            storage, pointer, lambda word: encode(kind, compute(decode(kind, word)))
        )
    return decode(kind, old)


def _has_float_add(storage: Storage, kind: Kind) -> bool:
    # On Vulkan the capability does not say whether workgroup memory has the instruction.
    spirv = storage.context.spirv
    reaches = storage.space == "global" or spirv.is_opencl
    return reaches and spirv.needs.allows(f"AtomicFloat{kind.bits}AddEXT")


def _cell(storage: Storage, bits: int) -> Type:
    if bits == 64:
        storage.context.spirv.needs.require("Int64Atomics")
        place = "Shared" if storage.space == "workgroup" else "Buffer"
        storage.context.features.add(f"shader{place}Int64Atomics")
    return storage.atomic_cell(bits)


def _update_field(kind: Kind, field: access.Field, compute: Update) -> Value:
    storage = field.storage

    def replace(word: Value) -> Value:
        new = encode(kind, compute(decode(kind, field.extract(word))))
        return word & field.cleared() | new << field.shift

    pointer = storage.pointer(storage.context.spirv.u32, field.word)
    return decode(kind, field.extract(_exchange_until_settled(storage, pointer, replace)))


def _exchange_until_settled(storage: Storage, pointer: Value, replace: Update) -> Value:
    spirv = storage.context.spirv

    def attempt(state: list[Value]) -> tuple[Value, list[Value]]:
        (expected,) = state
        found = access.atomic(
            "AtomicCompareExchange", storage, pointer, replace(expected), expected
        )
        return found.ne(expected), [found]

    return spirv.loop([spirv.load(pointer)], attempt)[0]
