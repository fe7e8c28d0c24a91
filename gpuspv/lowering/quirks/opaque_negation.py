"""Negates floats by a mask that the compiler cannot see through, in modules that have barriers.

LLVM also makes negations of its own: out of a product with -1, a difference from zero, or a change
of the sign bit. So those constants are hidden too.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property

from gpuspv.lowering.quirks import Quirk
from gpuspv.lowering.quirks._opaque import OpaqueValues
from gpuspv.spirv.values import Type, Value

QUIRK = Quirk(
    "opencl",
    "Intel's CPU runtime 2026",
    "Gives all threads the last one's value, if a negated float is kept across a barrier",
)

_BY_MINUS_ONE = ("FMul", "FDiv", "Select")
_BY_ZERO = ("FSub",)
_BY_SIGN_BIT = ("BitwiseAnd", "BitwiseOr", "BitwiseXor", "IAdd", "ISub")
_MINUS_ONES = {16: 0xBC00, 32: 0xBF80_0000, 64: 0xBFF0 << 48}


class OpaqueNegation(OpaqueValues):
    @cached_property
    def _negating(self) -> dict[int, tuple[Value, tuple[str, ...]]]:
        """The constants that can negate, by id, each with the instructions in which it does."""
        return {}

    def declare_constant(self, type_: Type, pattern: int) -> Value:
        constant = super().declare_constant(type_, pattern)
        if type_.bits in _MINUS_ONES:
            sign = 1 << (type_.bits - 1)
            uses: dict[int, tuple[str, ...]] = {sign: _BY_SIGN_BIT}
            if type_.family == "float":
                uses = {_MINUS_ONES[type_.bits]: _BY_MINUS_ONE, 0: _BY_ZERO, sign: _BY_ZERO}
            if pattern in uses:
                self._negating[constant.id] = constant, uses[pattern]
        return constant

    def constant_composite(self, type_: Type, parts: Sequence[Value]) -> Value:
        composite, negating = super().constant_composite(type_, parts), self._negating
        if type_.lanes > 1:
            uses = [use for part in parts if part.id in negating for use in negating[part.id][1]]
            if uses:
                negating[composite.id] = composite, tuple(uses)
        return composite

    def emit(self, name: str, type_: Type, *operands: int) -> Value:
        if name == "FNegate":
            sign = type_.of(self.integer(type_.bits)).from_bits(1 << (type_.bits - 1))
            flipped = Value(operands[0], type_).bitcast(sign.type.element) ^ sign
            return super().emit("Bitcast", type_, flipped.id)
        if not self._negating.keys().isdisjoint(operands):
            operands = tuple(self._hidden_from(name, operand) for operand in operands)
        return super().emit(name, type_, *operands)

    def _hidden_from(self, instruction: str, operand: int) -> int:
        constant, uses = self._negating.get(operand, (None, ()))
        if constant is None or instruction not in uses:
            return operand
        type_, integer = constant.type, self.integer(constant.type.bits)
        zero = self.zero().resize(integer).splat(type_.lanes)
        if type_.family == "int":  # LLVM would take an xor apart again.
            return (constant << zero).id
        bits = constant.bitcast(integer)
        return super().emit("BitwiseXor", bits.type, bits.id, zero.id).bitcast(type_.element).id
