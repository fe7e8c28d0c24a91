"""SPIR-V types and values. An operator on a value emits the instruction that computes it.

Integers have no sign: `<`, `>>`, `//` and `%` read them as unsigned, and the signed forms are
methods. Python numbers stand for constants, in every lane of a vector.
"""

from __future__ import annotations

import operator
import struct
from collections.abc import Callable
from typing import TYPE_CHECKING, Literal, TypeAlias

if TYPE_CHECKING:
    from gpuspv.spirv.builder import Builder

Family = Literal["bool", "int", "float", "other"]
Operand: TypeAlias = "Value | float"

_FLOAT_FORMATS = {16: "<e", 32: "<f", 64: "<d"}


class Type:
    """A type that a module has declared. A vector has the family and bits of its lanes."""

    __slots__ = ("bits", "builder", "constants", "element", "family", "id", "lanes", "storage")

    is_split = False
    """Whether it is a 64-bit integer made of two words, which `compute` works on one by one."""

    def __init__(self, builder: Builder, result_id: int, family: Family, bits: int) -> None:
        self.builder = builder
        self.id = result_id
        self.family = family
        self.bits = bits
        self.lanes = 1
        self.element = self  # a vector's lane, an array's element, or what a pointer points at
        self.storage = ""  # a pointer's storage class
        self.constants: dict[int, Value] = {}

    def constant(self, number: float) -> Value:
        if self.family == "float":
            encoded = struct.pack(_FLOAT_FORMATS[self.bits], number)
            return self.from_bits(int.from_bytes(encoded, "little"))
        return self.from_bits(int(number) & ((1 << self.bits) - 1))

    def from_bits(self, pattern: int) -> Value:
        """Return the constant that has this bit pattern in each lane."""
        constant = self.constants.get(pattern)
        if constant is None:
            constant = self.constants[pattern] = self.builder.declare_constant(self, pattern)
        return constant

    def coerce(self, operand: Operand) -> Value:
        return operand if isinstance(operand, Value) else self.constant(operand)

    def compute(self, instruction: str, result: Type, *operands: Value) -> Value:
        """Emit an instruction that takes or gives a value of this type."""
        return self.builder.emit(instruction, result, *[operand.id for operand in operands])

    def of(self, scalar: Type) -> Type:
        """Return the type that has as many lanes as this one, each a `scalar`."""
        return scalar if self.lanes == 1 else self.builder.vector(scalar, self.lanes)


def signed(pattern: int, bits: int) -> int:
    """Read a bit pattern in two's complement."""
    return pattern - (1 << bits) if pattern >> (bits - 1) else pattern


def _arithmetic(
    fold: Callable[[int, int], int], identity: int | None = None, **instructions: str
) -> Callable[[Value, Operand], Value]:
    """Make an operator from its instruction for each family of types. -1 has all bits set."""

    def apply(left: Value, operand: Operand) -> Value:
        type_ = left.type
        right = operand if isinstance(operand, Value) else type_.constant(operand)
        if type_.family == "float":
            return type_.builder.emit_exact(instructions["float"], left, right)
        if right.known is not None:
            if identity is not None and right.known == identity % (1 << type_.bits):
                return left
            if left.known is not None:
                return type_.constant(fold(left.known, right.known))
        if type_.is_split:
            return type_.compute(instructions["int"], type_, left, right)
        return type_.builder.emit(instructions[type_.family], type_, left.id, right.id)

    return apply


def _reflected(method: Callable[[Value, Operand], Value]) -> Callable[[Value, float], Value]:
    return lambda right, left: method(right.type.constant(left), right)


def _comparison(
    fold: Callable[[int, int], bool], is_signed: bool = False, **instructions: str
) -> Callable[[Value, Operand], Value]:
    def apply(left: Value, operand: Operand) -> Value:
        type_ = left.type
        right = operand if isinstance(operand, Value) else type_.constant(operand)
        boolean = type_.of(type_.builder.boolean())
        if left.known is None or right.known is None or type_.family == "float":
            if type_.is_split:
                return type_.compute(instructions["int"], boolean, left, right)
            return type_.builder.emit(instructions[type_.family], boolean, left.id, right.id)
        if is_signed:
            bits = type_.bits
            return boolean.constant(fold(signed(left.known, bits), signed(right.known, bits)))
        return boolean.constant(fold(left.known, right.known))

    return apply


class Value:
    """The result of an instruction."""

    __slots__ = ("id", "known", "parts", "type")

    def __init__(
        self, result_id: int, type_: Type, known: int | None = None, parts: tuple[Value, ...] = ()
    ) -> None:
        self.id = result_id
        self.type = type_
        self.known = known
        """The bit pattern of a scalar constant."""
        self.parts = parts
        """The values that a composite was made from, so that none is extracted again."""

    # Division by zero and overlong shifts have no defined result, so they may fold to any.
    __add__ = __radd__ = _arithmetic(operator.add, 0, int="IAdd", float="FAdd")
    __sub__ = _arithmetic(operator.sub, 0, int="ISub", float="FSub")
    __rsub__ = _reflected(__sub__)
    __mul__ = __rmul__ = _arithmetic(operator.mul, 1, int="IMul", float="FMul")
    __truediv__ = _arithmetic(operator.floordiv, float="FDiv")
    __rtruediv__ = _reflected(__truediv__)
    __floordiv__ = _arithmetic(lambda a, b: a // max(b, 1), 1, int="UDiv")
    __rfloordiv__ = _reflected(__floordiv__)
    __mod__ = _arithmetic(lambda a, b: a % max(b, 1), int="UMod")
    __and__ = __rand__ = _arithmetic(operator.and_, -1, int="BitwiseAnd", bool="LogicalAnd")
    __or__ = __ror__ = _arithmetic(operator.or_, 0, int="BitwiseOr", bool="LogicalOr")
    __xor__ = __rxor__ = _arithmetic(operator.xor, 0, int="BitwiseXor", bool="LogicalNotEqual")
    __lshift__ = _arithmetic(lambda a, b: a << min(b, 64), 0, int="ShiftLeftLogical")
    __rlshift__ = _reflected(__lshift__)
    __rshift__ = _arithmetic(lambda a, b: a >> min(b, 64), 0, int="ShiftRightLogical")
    __rrshift__ = _reflected(__rshift__)

    # Floats compare as in C: only `ne` holds for NaN.
    eq = _comparison(operator.eq, int="IEqual", bool="LogicalEqual", float="FOrdEqual")
    ne = _comparison(operator.ne, int="INotEqual", bool="LogicalNotEqual", float="FUnordNotEqual")
    __lt__ = _comparison(operator.lt, int="ULessThan", float="FOrdLessThan")
    __le__ = _comparison(operator.le, int="ULessThanEqual", float="FOrdLessThanEqual")
    __gt__ = _comparison(operator.gt, int="UGreaterThan", float="FOrdGreaterThan")
    __ge__ = _comparison(operator.ge, int="UGreaterThanEqual", float="FOrdGreaterThanEqual")
    slt = _comparison(operator.lt, True, int="SLessThan")
    sle = _comparison(operator.le, True, int="SLessThanEqual")
    sgt = _comparison(operator.gt, True, int="SGreaterThan")
    sge = _comparison(operator.ge, True, int="SGreaterThanEqual")

    def __neg__(self) -> Value:
        if self.known is not None and self.type.family == "int":
            return self.type.constant(-self.known)
        return self.apply("FNegate" if self.type.family == "float" else "SNegate")

    def __invert__(self) -> Value:
        if self.known is not None:
            return self.type.constant(~self.known)
        if self.type.family == "bool":
            return self.type.builder.logical_not(self)
        return self.apply("Not")

    def sar(self, count: Operand) -> Value:
        """Shift right, copying the sign bit."""
        count = self.type.coerce(count)
        if self.known is not None and count.known is not None:
            return self.type.constant(signed(self.known, self.type.bits) >> min(count.known, 64))
        return self.apply("ShiftRightArithmetic", count)

    def sdiv(self, divisor: Operand) -> Value:
        """Divide as signed numbers, rounding toward zero."""
        divisor = self.type.coerce(divisor)
        if self.known is not None and divisor.known:
            a, b = signed(self.known, self.type.bits), signed(divisor.known, self.type.bits)
            return self.type.constant(abs(a) // abs(b) * (-1 if (a < 0) != (b < 0) else 1))
        return self.apply("SDiv", divisor)

    def apply(self, instruction: str, *others: Operand) -> Value:
        """Emit an instruction whose operands and result all have this value's type."""
        type_ = self.type
        return type_.compute(instruction, type_, self, *map(type_.coerce, others))

    def extended(self, glsl: str | None, opencl: str | None, *others: Operand) -> Value:
        """Like `apply`, for a function of the API's extended instruction set."""
        type_ = self.type
        if type_.is_split and glsl:
            return self.apply(glsl, *others)
        ids = [type_.coerce(other).id for other in others]
        return type_.builder.extended(glsl, opencl, type_, self.id, *ids)

    def convert(self, instruction: str, scalar: Type) -> Value:
        """Emit a conversion of each lane to `scalar`."""
        builder, target = self.type.builder, self.type.of(scalar)
        if self.type.is_split or target.is_split:
            return (target if target.is_split else self.type).compute(instruction, target, self)
        result = builder.emit(instruction, target, self.id)
        # Unless told not to, Vulkan may drop a conversion that rounds when the next one goes back.
        may_round = instruction != "Bitcast" and "float" in (self.type.family, scalar.family)
        return builder.exact(result) if may_round else result

    def bitcast(self, scalar: Type) -> Value:
        """Read each lane as another scalar type of the same width."""
        if scalar is self.type.element:
            return self
        if self.known is not None:
            return scalar.from_bits(self.known)
        if self.type.lanes == 1 and not (self.type.is_split or scalar.is_split):
            return scalar.builder.emit("Bitcast", scalar, self.id)
        return self.convert("Bitcast", scalar)

    def resize(self, scalar: Type, is_signed: bool = False) -> Value:
        """Truncate or extend each lane to another integer type."""
        if scalar is self.type.element:
            return self
        if self.known is not None:
            return scalar.constant(signed(self.known, self.type.bits) if is_signed else self.known)
        extends_sign = is_signed and scalar.bits > self.type.bits
        return self.convert("SConvert" if extends_sign else "UConvert", scalar)

    def select(self, if_true: Operand, if_false: Operand, scalar: Type | None = None) -> Value:
        """Choose lane by lane. `scalar` gives the type when both choices are Python numbers."""
        if scalar is None:
            typed = if_true if isinstance(if_true, Value) else if_false
            assert isinstance(typed, Value)
            type_ = typed.type
        else:
            type_ = self.type.of(scalar)
        if self.known is not None:
            return type_.coerce(if_true if self.known else if_false)
        condition = self if self.type.lanes == type_.lanes else self.splat(type_.lanes)
        first = if_true if isinstance(if_true, Value) else type_.constant(if_true)
        second = if_false if isinstance(if_false, Value) else type_.constant(if_false)
        if type_.is_split:
            return type_.compute("Select", type_, condition, first, second)
        return type_.builder.emit("Select", type_, condition.id, first.id, second.id)

    def uniform_number(self) -> float | None:
        """Return the constant that every lane is, if there is one. Integers read as unsigned."""
        pattern, *others = {lane.known for lane in self.parts or (self,)}
        if pattern is None or others:
            return None
        if self.type.family != "float":
            return pattern
        encoded = pattern.to_bytes(self.type.bits // 8, "little")
        return float(struct.unpack(_FLOAT_FORMATS[self.type.bits], encoded)[0])

    def splat(self, lanes: int) -> Value:
        return self.type.builder.join([self] * lanes)

    def lane(self, position: int) -> Value:
        """Return one lane of a vector. A scalar is its own only lane."""
        if self.type.lanes == 1:
            return self
        if self.parts:
            return self.parts[position]
        return self.type.builder.emit("CompositeExtract", self.type.element, self.id, position)

    def split(self) -> list[Value]:
        return [self.lane(position) for position in range(self.type.lanes)]
