"""Attributes."""

from __future__ import annotations

from functools import cached_property

from xdsl.dialects import builtin
from xdsl.ir import Attribute

from gpuspv.mlir.ir import types
from gpuspv.mlir.ir.attributes import ForeignType, Opaque
from gpuspv.mlir.ir.constants import (
    dense_array,
    dense_attribute,
    float_attribute,
    integer_attribute,
)
from gpuspv.mlir.ir.spelling import BARE_NAME, spell
from gpuspv.mlir.syntax import affine, literals, spirv
from gpuspv.mlir.syntax.aliases import SIGIL_NAME
from gpuspv.mlir.syntax.enums import CASES, parse_keywords
from gpuspv.mlir.syntax.literals import FLOAT, LiteralError
from gpuspv.mlir.syntax.scanner import BLANK, INTEGER, pattern
from gpuspv.mlir.syntax.types import TypeParser

UNIT = builtin.UnitAttr()
TRUE, FALSE = integer_attribute(1, types.I1), integer_attribute(0, types.I1)
LOCATION = Opaque("loc(unknown)")

_NUMBER = rf"(-?){BLANK}({FLOAT}|{INTEGER})([eE][-+]?\d++)?"
_DENSE_BODY = r'(?:[^>"/]++|"[^"]*+"|//[^\n]*+)*+'
_RESOURCE = rf'({BARE_NAME}|"[^"\n]*+"){BLANK}:{BLANK}("0x)'
_WORDS: dict[str, Attribute] = {"true": TRUE, "false": FALSE, "unit": UNIT}

_MOST_NUMBERS = 20_000
_numbers: dict[tuple[str, int], Attribute] = {}
"""By text and type, and kept across files, because xDSL is slow to make one."""


class AttributeParser(TypeParser):
    foreign_constant: ForeignType | None = None
    """The type of the last constant that was kept as text."""

    def attribute(self) -> Attribute:
        self.descend()
        value = self._attribute()
        self.depth -= 1
        return value

    def dictionary(self) -> dict[str, Attribute]:
        entries: dict[str, Attribute] = {}

        def entry() -> None:
            start = self.pos
            key = self.name("an attribute's name")
            if key in entries or not key:
                problem = f"'{key}' is given twice" if key else "an attribute's name is empty"
                raise self.error(problem, at=start)
            entries[key] = self.attribute() if self.take("=") else UNIT

        self.enclosed("{}", entry)
        return entries

    def symbol_reference(self) -> Attribute:
        names = [self.symbol()]
        while self.take("::"):
            names.append(self.symbol())
        return builtin.SymbolRefAttr(names[0], names[1:])

    def elements(self, type: Attribute | None = None) -> Attribute:
        """Take `dense<...>` or `dense_resource<...>`, and its type unless that is given."""
        start = self.pos
        keyword = self.one_of(("dense", "dense_resource"))
        self.expect("<")
        first = self.pos
        end = pattern(_DENSE_BODY).match(self.text, first).end()  # type: ignore[union-attr]
        self.move_to(end)
        self.expect(">")
        if type is None:
            self.expect(":")
            type = self.type()
        if isinstance(type, ForeignType):
            return self._foreign_constant(start, type)
        if not isinstance(type, builtin.VectorType | builtin.TensorType):
            message = f"a dense constant must be a vector or a tensor, not {spell(type)}"
            raise self.error(message, at=start)
        if None in types.sizes_of(type) or isinstance(type.element_type, builtin.VectorType):
            message = f"a dense constant needs a static shape of numbers, not {spell(type)}"
            raise self.error(message, at=start)
        literals.check_size(self, type, start)
        if keyword == "dense":
            return dense_attribute(type, literals.dense_data(self, first, end, type))
        return dense_attribute(type, self._resource(first, type))

    def _attribute(self) -> Attribute:
        start = self.pos
        first = self.text[start : start + 1]
        if first.isdigit() or first == "-":
            return self._number()
        if first == "#":
            return self._dialect_attribute()
        if first == "[":
            return builtin.ArrayAttr(self.enclosed("[]", self.attribute))
        if first == "{":
            return builtin.DictionaryAttr(self.dictionary())
        if first == "@":
            return self.symbol_reference()
        if first == '"':
            string = builtin.StringAttr(self.string())
            if self.take(":"):
                self.type()
            return string
        return self.type() if first in ("(", "!") else self._keyword_attribute(start)

    def _keyword_attribute(self, start: int) -> Attribute:
        word = self.word("an attribute")
        if word in _WORDS:
            return _WORDS[word]
        if word in ("affine_map", "affine_set", "strided", "array"):
            self.expect("<")
            value = self._builtin_body(word, start)
            self.expect(">")
            return value
        if word in ("sparse", "distinct"):
            while self.at(("<", "[")):
                self.skip_brackets()
            return self._opaque(start)
        self.pos = start
        if self.location() is not None:
            return LOCATION
        return self.elements() if word in ("dense", "dense_resource") else self.type()

    def _builtin_body(self, word: str, start: int) -> Attribute:
        if word == "affine_map":
            return builtin.AffineMapAttr(affine.parse_map(self))
        if word == "affine_set":
            return builtin.AffineSetAttr(affine.parse_set(self))
        if word == "strided":
            strides = self.enclosed("[]", self._size)
            if not self.take(","):
                return builtin.StridedLayoutAttr(strides, 0)
            self.expect("offset", ":")
            return builtin.StridedLayoutAttr(strides, self._size())
        scalar = self.type()
        items = self.separated(self._array_item) if self.take(":") else []
        bits = [self._bits(item, scalar, start) for item in items if types.is_scalar(scalar)]
        if scalar is not types.I32 and scalar is not types.I64:
            return Opaque(f"{self.standalone(start, self.pos)}>")
        return dense_array([types.signed(each, scalar) for each in bits], scalar)

    def _size(self) -> int | None:
        return None if self.take("?") else types.static([self.integer()])[0]

    def _array_item(self) -> str:
        boolean = self.match("(true|false)")
        return boolean[1] if boolean else self._literal()

    def _literal(self) -> str:
        found = self.match(_NUMBER)
        if found is None:
            raise self.expected("a number")
        if found[3]:
            message = f"a float needs a '.': write {found[2]}.0{found[3]}"
            raise self.error(message, at=found.start())
        return found[1] + found[2]

    def _bits(self, literal: str, scalar: Attribute, at: int) -> int:
        try:
            return literals.literal_bits(literal, scalar)
        except LiteralError as problem:
            raise self.error(str(problem), at=at) from None

    def _number(self) -> Attribute:
        start = self.pos
        literal = self._literal()
        default = types.FLOATS["f64"] if "." in literal else types.I64
        scalar = self.type() if self.take(":") else default
        if isinstance(scalar, ForeignType):
            return self._foreign_constant(start, scalar)
        if not types.is_scalar(scalar):
            note = f"write dense<{literal}> for a vector"
            raise self.error(f"a number cannot have the type {spell(scalar)}", note, at=start)
        return self.typed_number(literal, scalar, start)

    def typed_number(self, literal: str, scalar: Attribute, start: int) -> Attribute:
        key = literal, id(scalar)
        number = _numbers.get(key)
        if number is None:
            if len(_numbers) >= _MOST_NUMBERS:
                _numbers.clear()
            make = float_attribute if types.is_float(scalar) else integer_attribute
            number = _numbers[key] = make(self._bits(literal, scalar, start), scalar)
        return number

    def _foreign_constant(self, start: int, type: ForeignType) -> Attribute:
        self.foreign_constant = type
        return Opaque(self.standalone(start, self.pos))

    def _dialect_attribute(self) -> Attribute:
        start = self.pos
        found = self.match(SIGIL_NAME)
        if found is None:
            raise self.expected("an attribute")
        name = found[1][1:]
        has_body = self.text.startswith("<", found.end(1)) or ("." in name and self.at("<"))
        if not has_body:
            return self._opaque(start) if "." in name else self.alias(found[1], start)
        if name in spirv.PARSERS:
            return spirv.PARSERS[name](self, start)
        body = self.pos
        self.expect("<")
        if "." not in name and (mnemonic := self.match(r"(\w++)")):
            name = f"{name}.{mnemonic[1]}"
        if name in CASES:
            bracketed = self.take("<")
            value = parse_keywords(self, name)
            self.expect(*">" * (1 + bracketed))
            return value
        self.pos = body
        self.skip_brackets()
        return self._opaque(start)

    def _opaque(self, start: int) -> Attribute:
        if self.take(":"):
            self.type()
        return Opaque(self.standalone(start, self.pos))

    def _resource(self, at: int, type: Attribute) -> bytes:
        """Return the data of the resource named at an offset, from the next section that has it."""
        self.repeatable = False
        resume, self.pos = self.pos, at
        name = self.name("a resource's name")
        self.pos = resume
        places = self._resources.get(name)
        if not places:
            note = "print the file again without --mlir-elide-elementsattrs-if-larger"
            raise self.unsupported(at, f"the file has no data for the resource '{name}'", note)
        start, end = next((place for place in places if place[0] > at), places[-1])
        try:
            data = literals.from_hex(self, start, end, literals.RESOURCE_ALIGNMENT_BYTES)
            return literals.raw_data(data, type)
        except LiteralError as problem:
            raise self.error(str(problem), at=start) from None

    @cached_property
    def _resources(self) -> dict[str, list[tuple[int, int]]]:
        """Where each blob stands in the `{-# ... #-}` sections, which follow their users."""
        places: dict[str, list[tuple[int, int]]] = {}
        text, end = self.text, 0
        while (at := text.find("{-#", end)) >= 0:
            end = text.find("#-}", at) % (len(text) + 1)
            while entry := pattern(rf"{_RESOURCE}|\w++").search(text, at, end):
                at = entry.end()
                if entry[1] and (closing := text.find('"', at, end)) >= 0:
                    at = closing + 1
                    places.setdefault(entry[1].strip('"'), []).append((entry.start(2), at))
            end = max(end, at + 1)
        return places
