"""64-bit integers for a target without Int64, each as a vector of its low and high word.

`SplitType` rewrites each instruction that a `Value` asks of it into instructions on words, so code
that computes with values need not know which kind of 64-bit integer it has.
"""

from __future__ import annotations

import operator
from collections.abc import Callable

from gpuspv.spirv.subroutines import lanewise, subroutine
from gpuspv.spirv.values import Type, Value

_HALF_WORD = 0xFFFF
_F32_BIAS = 127


class SplitType(Type):
    """A scalar has the id of a vector of two words. A vector of those is an array."""

    __slots__ = ()
    is_split = True

    def compute(self, instruction: str, result: Type, *operands: Value) -> Value:
        if instruction in _CONVERSIONS:
            convert = _CONVERSIONS[instruction]
            return lanewise(lambda lane: convert(lane, result.element), *operands)
        return lanewise(_INSTRUCTIONS[instruction], *operands)


class _Joined(Value):
    """Remembers its words, so that none is extracted again."""

    __slots__ = ("words",)

    words: list[Value]


def words(value: Value) -> list[Value]:
    """Return the low and high word of any 64-bit scalar."""
    spirv = value.type.builder
    if isinstance(value, _Joined):
        return value.words
    if value.known is not None:
        return [spirv.u32.constant(value.known), spirv.u32.constant(value.known >> 32)]
    if value.type.is_split:
        return spirv.members(value, [spirv.u32] * 2)
    return spirv.emit("Bitcast", spirv.vector(spirv.u32, 2), value.id).split()


def from_words(type_: Type, low: Value, high: Value) -> Value:
    """Undo `words`."""
    spirv = type_.builder
    if low.known is not None and high.known is not None:
        return type_.from_bits(high.known << 32 | low.known)
    if not type_.is_split:
        return spirv.emit("Bitcast", type_, spirv.join([low, high]).id)
    joined = _Joined(spirv.emit("CompositeConstruct", type_, low.id, high.id).id, type_)
    joined.words = [low, high]
    return joined


def _as_word(condition: Value) -> Value:
    return condition.select(1, 0, condition.type.builder.u32)


def _wordwise(compute: Callable[..., Value]) -> Callable[..., Value]:
    return lambda *values: from_words(values[0].type, *map(compute, *map(words, values)))


def _select(condition: Value, a: Value, b: Value) -> Value:
    return _wordwise(condition.select)(a, b)


def _add(a: Value, b: Value) -> Value:
    (a_low, a_high), (b_low, b_high) = words(a), words(b)
    low = a_low + b_low
    return from_words(a.type, low, a_high + b_high + _as_word(low < a_low))


def _subtract(a: Value, b: Value) -> Value:
    (a_low, a_high), (b_low, b_high) = words(a), words(b)
    return from_words(a.type, a_low - b_low, a_high - b_high - _as_word(a_low < b_low))


def _multiply(a: Value, b: Value) -> Value:
    spirv, (a_low, a_high), (b_low, b_high) = a.type.builder, words(a), words(b)
    halves = [spirv.u32] * 2
    product = spirv.emit("UMulExtended", spirv.struct(halves), a_low.id, b_low.id)
    low, high = spirv.members(product, halves)
    for lower, upper in (a_low, b_high), (b_low, a_high):
        if upper.known != 0:
            high += lower * upper
    return from_words(a.type, low, high)


def _shift_left(value: Value, count: Value) -> Value:
    (low, high), count = words(value), words(count)[0]
    within, is_past_word = count & 31, (count & 32).ne(0)
    moved = low << within
    carried = low >> (31 - within) >> 1  # In two steps, since no shift may be by 32.
    high = is_past_word.select(moved, high << within | carried)
    return from_words(value.type, is_past_word.select(0, moved), high)


def _shift_right(is_signed: bool) -> Callable[[Value, Value], Value]:
    def shift(value: Value, count: Value) -> Value:
        (low, high), count = words(value), words(count)[0]
        within, is_past_word = count & 31, (count & 32).ne(0)
        moved, filling = (high.sar(within), high.sar(31)) if is_signed else (high >> within, 0)
        low = is_past_word.select(moved, low >> within | high << (31 - within) << 1)
        return from_words(value.type, low, is_past_word.select(filling, moved))

    return shift


def _equal(a: Value, b: Value) -> Value:
    low, high = map(Value.eq, words(a), words(b))
    return low & high


def _ordering(
    of_high_words: Callable[[Value, Value], Value], of_low_words: Callable[[Value, Value], Value]
) -> Callable[[Value, Value], Value]:
    def compare(a: Value, b: Value) -> Value:
        (a_low, a_high), (b_low, b_high) = words(a), words(b)
        return a_high.eq(b_high).select(of_low_words(a_low, b_low), of_high_words(a_high, b_high))

    return compare


def _is_negative(value: Value) -> Value:
    return words(value)[1].slt(0)


def _magnitude(value: Value) -> Value:
    return _is_negative(value).select(-value, value)


def _leading_zeros(word: Value) -> Value:
    return 31 - word.extended("FindUMsb", None)


def _shifted_left(value: Value, count: Value) -> list[Value]:
    return words(value << count.resize(value.type))


def _is_power_of_two(value: Value) -> bool:
    return value.known is not None and value.known.bit_count() == 1


def _quotient(a: Value, b: Value) -> Value:
    return a >> ((b.known or 0).bit_length() - 1) if _is_power_of_two(b) else _divide(a, b)[0]


def _remainder(a: Value, b: Value) -> Value:
    return a & (b - 1) if _is_power_of_two(b) else _divide(a, b)[1]


def _signed_quotient(a: Value, b: Value) -> Value:
    size = _magnitude(a) // _magnitude(b)
    return (_is_negative(a) ^ _is_negative(b)).select(-size, size)


@subroutine
def _divide(a: Value, b: Value) -> tuple[Value, Value]:
    """Return the quotient and the remainder."""
    (a_low, a_high), (b_low, b_high) = words(a), words(b)
    (quotient,) = a.type.builder.if_else(
        (a_high | b_high).eq(0),
        lambda: [(a_low // b_low).resize(a.type)],
        lambda: [_long_quotient(a, b)],
    )
    return quotient, a - quotient * b


def _long_quotient(a: Value, b: Value) -> Value:
    """Reduce the division to one of two words by one, whose quotient is one word."""
    (a_low, a_high), (b_low, b_high) = words(a), words(b)
    is_short = b_high.eq(0)
    shift = _leading_zeros(is_short.select(b_low, b_high))
    moved_low, moved_high = _shifted_left(b, shift)
    divisor = is_short.select(moved_low, moved_high)
    # A divisor of one word goes into the high word first. A longer one is cut to its first 32 bits.
    upper = is_short.select(a_high // is_short.select(b_low, 1), 0)
    rest = from_words(a.type, a_low, a_high - upper * b_low)
    low, high = words(is_short.select(rest << shift.resize(a.type), a >> 1))
    first, remainder = _quotient_digit(high, low >> 16, divisor)
    second, _ = _quotient_digit(remainder, low & _HALF_WORD, divisor)
    lower = first << 16 | second
    # With a cut divisor, the quotient is at most one too large.
    estimate = lower >> (31 - shift)
    least = (estimate - _as_word(estimate.ne(0))).resize(a.type)
    corrected = least + _as_word(a - least * b >= b).resize(a.type)
    return is_short.select(from_words(a.type, lower, upper), corrected)


def _quotient_digit(word: Value, digit: Value, divisor: Value) -> tuple[Value, Value]:
    """Divide a word and 16 more bits by a larger word that has its top bit set."""
    leading, trailing = divisor >> 16, divisor & _HALF_WORD
    quotient = word // leading
    for _ in range(2):  # The leading digit alone gives at most two too many.
        rest = word - quotient * leading
        quotient -= _as_word((rest <= _HALF_WORD) & (quotient * trailing > (rest << 16 | digit)))
    return quotient, (word << 16 | digit) - quotient * divisor


def _resize(is_signed: bool) -> Callable[[Value, Type], Value]:
    def resize(value: Value, target: Type) -> Value:
        if not target.is_split:
            return words(value)[0].resize(target)
        low = value.resize(target.builder.u32, is_signed)
        return from_words(target, low, low.sar(31) if is_signed else low.type.constant(0))

    return resize


def _unsigned_to_float(value: Value, target: Type) -> Value:
    low, high = words(value)
    if target.bits == 64:  # Only the sum rounds.
        return high.convert("ConvertUToF", target) * 2.0**32 + low.convert("ConvertUToF", target)
    # Take the first 31 bits, whose last also stands for all that follow.
    shift = high.eq(0).select(_leading_zeros(low | 1) + 32, _leading_zeros(high))
    dropped, kept = _shifted_left(value, shift)
    leading = kept >> 1 | kept & 1 | _as_word(dropped.ne(0))
    return leading.convert("ConvertSToF", target) * (_F32_BIAS + 33 - shift << 23).bitcast(target)


def _signed_to_float(value: Value, target: Type) -> Value:
    size = _unsigned_to_float(_magnitude(value), target)
    return _is_negative(value).select(-size, size)


def _float_to_unsigned(value: Value, target: Type) -> Value:
    high = (value * 2.0**-32).convert("ConvertFToU", target.builder.u32)
    rest = value - high.convert("ConvertUToF", value.type) * 2.0**32
    return from_words(target, rest.convert("ConvertFToU", high.type), high)


def _float_to_signed(value: Value, target: Type) -> Value:
    size = _float_to_unsigned(value.extended("FAbs", None), target)
    return (value < 0).select(-size, size)


_CONVERSIONS: dict[str, Callable[[Value, Type], Value]] = {
    "Bitcast": lambda value, target: from_words(target, *words(value)),
    "UConvert": _resize(is_signed=False),
    "SConvert": _resize(is_signed=True),
    "ConvertUToF": _unsigned_to_float,
    "ConvertSToF": _signed_to_float,
    "ConvertFToU": _float_to_unsigned,
    "ConvertFToS": _float_to_signed,
}

_INSTRUCTIONS: dict[str, Callable[..., Value]] = {
    "Select": _select,
    "IAdd": _add,
    "ISub": _subtract,
    "SNegate": lambda value: 0 - value,
    "IMul": _multiply,
    "UDiv": _quotient,
    "UMod": _remainder,
    "SDiv": _signed_quotient,
    "Not": _wordwise(operator.invert),
    "BitwiseAnd": _wordwise(operator.and_),
    "BitwiseOr": _wordwise(operator.or_),
    "BitwiseXor": _wordwise(operator.xor),
    "ShiftLeftLogical": _shift_left,
    "ShiftRightLogical": _shift_right(is_signed=False),
    "ShiftRightArithmetic": _shift_right(is_signed=True),
    "IEqual": _equal,
    "INotEqual": lambda a, b: ~_equal(a, b),
    "ULessThan": _ordering(operator.lt, operator.lt),
    "ULessThanEqual": _ordering(operator.lt, operator.le),
    "UGreaterThan": _ordering(operator.gt, operator.gt),
    "UGreaterThanEqual": _ordering(operator.gt, operator.ge),
    "SLessThan": _ordering(Value.slt, operator.lt),
    "SLessThanEqual": _ordering(Value.slt, operator.le),
    "SGreaterThan": _ordering(Value.sgt, operator.gt),
    "SGreaterThanEqual": _ordering(Value.sgt, operator.ge),
    "UMin": lambda a, b: (a < b).select(a, b),
    "UMax": lambda a, b: (a > b).select(a, b),
    "SMin": lambda a, b: a.slt(b).select(a, b),
    "SMax": lambda a, b: a.sgt(b).select(a, b),
}
