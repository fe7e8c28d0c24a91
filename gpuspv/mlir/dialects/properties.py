"""The kinds of property that rows name: how each is written, and what it may be."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

from xdsl.dialects import builtin
from xdsl.ir import Attribute

from gpuspv.mlir.ir import types
from gpuspv.mlir.ir.attributes import Keywords
from gpuspv.mlir.ir.constants import dense_array, integer_attribute
from gpuspv.mlir.ir.op import integers_of
from gpuspv.mlir.ir.spelling import spell
from gpuspv.mlir.syntax.attributes import FALSE, AttributeParser
from gpuspv.mlir.syntax.enums import keywords, parse_keywords


class Property(NamedTuple):
    description: str
    accept: Callable[[Attribute], Attribute | None]
    """Returns the value as MLIR 22 stores it, or None if it is not of this kind."""
    parse: Callable[[AttributeParser], Attribute] = AttributeParser.attribute
    required: bool = True
    default: Attribute | None = None
    omitted: Attribute | None = None
    """A value that says no more than leaving the property out, and so is left out."""
    cases: Sequence[str] = ()

    def optional(self, default: Attribute | None = None) -> Property:
        return self._replace(required=False, default=default)


def satisfying(description: str, test: Callable[[Attribute], bool]) -> Property:
    return Property(description, lambda value: value if test(value) else None)


def instance_of(description: str, *classes: type) -> Property:
    return satisfying(description, lambda value: isinstance(value, classes))


def array_of(description: str, test: Callable[[Attribute], bool]) -> Property:
    return satisfying(
        description,
        lambda value: isinstance(value, builtin.ArrayAttr) and all(map(test, value.data)),
    )


def number(
    type: Attribute, description: str = "an integer", test: Callable[[int], bool] = lambda n: True
) -> Property:
    """An integer of one type, which the custom form does not write."""

    def suits(value: Attribute) -> bool:
        return (
            isinstance(value, builtin.IntegerAttr) and value.type is type and test(value.value.data)
        )

    def parse(parser: AttributeParser) -> Attribute:
        start, value = parser.pos, parser.integer()
        if (value if value >= 0 else ~value).bit_length() >= types.bit_width(type):
            raise parser.error(f"{value} does not fit {spell(type)}", at=start)
        return integer_attribute(value, type)

    return satisfying(f"{description} of type {spell(type)}", suits)._replace(parse=parse)


def enum(kind: str, bracketed: bool = False) -> Property:
    """A `Keywords` attribute, written as a bare word or as `<word>`."""

    def parse(parser: AttributeParser) -> Attribute:
        if parser.at("#"):
            return parser.attribute()
        parser.expect(*"<" * bracketed)
        value = parse_keywords(parser, kind)
        parser.expect(*">" * bracketed)
        return value

    is_of_kind = satisfying(f"a #{kind}", lambda v: isinstance(v, Keywords) and v.kind == kind)
    return is_of_kind._replace(parse=parse)


def numbered(cases: str, type: Attribute = types.I64) -> Property:
    """An enum that is written as a word but stored as its number."""
    words = cases.split()
    kind = number(type, f"a number below {len(words)}", lambda n: 0 <= n < len(words))
    return kind._replace(
        cases=words,
        parse=lambda parser: integer_attribute(words.index(parser.one_of(words)), type),
    )


def dense_integers(type: builtin.IntegerType) -> Property:
    """An `array<i64: ...>`, written `[1, 2]`, as older MLIR also stored it."""

    def accept(value: Attribute) -> Attribute | None:
        if isinstance(value, builtin.DenseArrayBase):
            return value if value.elt_type == type else None
        bound = 1 << (type.bitwidth - 1)
        if INTEGER_ARRAY.accept(value) is None:
            return None
        numbers = integers_of(value)
        return dense_array(numbers, type) if all(-bound <= n < bound for n in numbers) else None

    return Property(f"an array<i{type.bitwidth}: ...>", accept)


def _is_flat_symbol(value: Attribute) -> bool:
    return isinstance(value, builtin.SymbolRefAttr) and not value.nested_references.data


def is_boolean(value: Attribute) -> bool:
    return isinstance(value, builtin.IntegerAttr) and value.type is types.I1


def is_power_of_two(number: int) -> bool:
    return number > 0 and number & (number - 1) == 0


ANYTHING = Property("an attribute", lambda value: value)
FLAG = instance_of("a unit attribute", builtin.UnitAttr).optional()
BOOLEAN = satisfying("true or false", is_boolean)
HINT = BOOLEAN._replace(required=False, omitted=FALSE)
STRING = instance_of("a string", builtin.StringAttr)._replace(
    parse=lambda parser: builtin.StringAttr(parser.string())
)
SYMBOL_NAME = STRING._replace(parse=lambda parser: builtin.StringAttr(parser.symbol()))
VISIBILITY = satisfying(
    '"public", "private" or "nested"',
    lambda value: getattr(value, "data", "") in ("public", "private", "nested"),
).optional()
SYMBOL = satisfying("a symbol such as @name", _is_flat_symbol)
AFFINE_MAP = instance_of("an affine map", builtin.AffineMapAttr)
FUNCTION_TYPE = instance_of("a function type", builtin.FunctionType)
INTEGER_ARRAY = array_of(
    "a list of integers", lambda item: getattr(item, "type", None) is types.I64
)
DICTIONARIES = array_of(
    "a list of dictionaries", lambda item: isinstance(item, builtin.DictionaryAttr)
).optional()
I64_ARRAY = dense_integers(types.I64)
I32_ARRAY = dense_integers(types.I32)
ALIGNMENT = number(types.I64, "a power of two", is_power_of_two).optional()
FASTMATH = enum("arith.fastmath", bracketed=True).optional(keywords("arith.fastmath"))
COMBINING_KIND = enum("vector.kind", bracketed=True)
ATOMIC_KIND = numbered(
    "addf addi andi assign maximumf maxnumf maxs maxu minimumf minnumf mins minu mulf muli ori xori"
)
