"""MLIR's scalar types, and the SPIR-V type that carries each on a target."""

from __future__ import annotations

from gpuspv.abi.signature import bits_of, scalar_bytes
from gpuspv.spirv.builder import Builder
from gpuspv.spirv.requirements import UnsupportedError
from gpuspv.spirv.values import Type, Value

FLOAT_BITS = {"f16": 16, "bf16": 16, "f32": 32, "f64": 64}


class Kind:
    """A scalar type on one target.

    A type that the target lacks is emulated in a wider carrier. An integer is kept zero-extended
    there, and a float is rounded to its own precision after every op. `i1` is a boolean.
    """

    __slots__ = ("bits", "bytes", "is_emulated", "is_float", "name", "type")

    def __init__(self, name: str, bits: int, carrier: Type) -> None:
        self.name = name
        self.bits = bits
        self.bytes = scalar_bytes(name)
        self.type = carrier
        self.is_float = carrier.family == "float"
        self.is_emulated = carrier.bits != bits or bits == 1

    def unsigned(self, value: Value) -> Value:
        """Return an integer in a type that arithmetic works on, extended with zeros."""
        return value.select(1, 0, self.type.builder.u32) if self.bits == 1 else value

    def signed(self, value: Value) -> Value:
        """Return an integer in a type that arithmetic works on, extended with its sign."""
        if not self.is_emulated:
            return value
        if self.bits == 1:
            return value.select(-1, 0, self.type.builder.u32)
        sign = 1 << (self.bits - 1)
        return (value ^ sign) - sign

    def widen(self, value: Value, is_signed: bool) -> Value:
        return self.signed(value) if is_signed else self.unsigned(value)

    def wrap(self, value: Value) -> Value:
        """Cut the result of arithmetic on `signed` or `unsigned` values back to this type."""
        if not self.is_emulated:
            return value
        low_bits = value & ((1 << self.bits) - 1)
        return low_bits.ne(0) if self.bits == 1 else low_bits

    def from_integer(self, value: Value, is_signed: bool = False) -> Value:
        """Truncate or extend an integer of any SPIR-V width to this type."""
        carrier = self.type.builder.u32 if self.bits == 1 else self.type
        return self.wrap(value.resize(carrier, is_signed))


def kind_named(spirv: Builder, name: str) -> Kind:
    """Choose a carrier: the type itself where the target allows it."""
    name = bits_of(name)
    if name in FLOAT_BITS:
        bits = FLOAT_BITS[name]
        is_native = bits > 16 or (name == "f16" and spirv.needs.allows("Float16"))
        return Kind(name, bits, spirv.floating(bits if is_native else 32))
    if name == "index":
        bits = 64 if spirv.is_opencl else 32
    elif name[0] == "i" and name[1:].isdigit() and 1 <= int(name[1:]) <= 64:
        bits = int(name[1:])
    else:
        raise UnsupportedError(
            f"uses the type {name}, which SPIR-V cannot carry",
            "kernels take integers of up to 64 bits, index, and floats of 8 to 64 bits",
        )
    if bits == 1:
        return Kind(name, bits, spirv.boolean())
    if bits in (8, 16) and spirv.needs.allows(f"Int{bits}"):
        return Kind(name, bits, spirv.integer(bits))
    return Kind(name, bits, spirv.integer(32 if bits <= 32 else 64))
