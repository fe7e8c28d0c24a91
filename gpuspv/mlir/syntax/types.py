"""Types."""

from __future__ import annotations

from abc import ABC, abstractmethod
from math import prod

from xdsl.dialects import builtin
from xdsl.dialects.builtin import Signedness
from xdsl.ir import Attribute, TypeAttribute

from gpuspv.diagnostics import suggest
from gpuspv.mlir.ir import limits, types
from gpuspv.mlir.ir.affine import projection
from gpuspv.mlir.ir.attributes import ForeignType, Refusal
from gpuspv.mlir.ir.spelling import BARE_NAME, spell
from gpuspv.mlir.syntax.aliases import SIGIL_NAME, AliasParser
from gpuspv.mlir.syntax.front_ends import lowering_advice
from gpuspv.mlir.syntax.scanner import BLANK, pattern

_SCALAR_ADVICE = "the scalar types are i1 to i64, index, f16, bf16, f32, f64 and the 8-bit floats"
_SPACE_ADVICE = (
    "the memory spaces are 0, 1, 3, 4, 5, 6, #gpu.address_space<...>, and the storage classes "
    "that those stand for"
)

_WHOLE_TYPE = rf"({BARE_NAME}(?:<(?:[^<>\n]++|<[^<>\n]*+>)*+>)?)"
_SIZE = rf"(\d++|\?|\[{BLANK}\d++{BLANK}\]){BLANK}x"
_OTHER_SCALAR = r"[su]?i\d+|f[468]E\dM\d\w*|f80|f128|tf32|none"
_SIGNEDNESS = {"": Signedness.SIGNLESS, "s": Signedness.SIGNED, "u": Signedness.UNSIGNED}
_HANDLES = {handle.data: handle for handle in (types.TOKEN, types.ASYNC_TOKEN, types.CONTEXT)}
_KEYWORDS = ("index", "i1", "i8", "i16", "i32", "i64", *types.FLOATS, "vector", "memref", "tensor")
_MATRIX_ELEMENTS = ("si8", "ui8", "i32", "f16", "f32", "f64")

_by_text: dict[str, Attribute] = {"index": types.INDEX, **types.FLOATS}
"""The types that need no alias, kept across files."""


class TypeParser(AliasParser, ABC):
    @abstractmethod
    def attribute(self) -> Attribute: ...

    def type(self) -> Attribute:
        """Take a type. One that gpuspv cannot compile becomes a `ForeignType`."""
        whole = self.peek(_WHOLE_TYPE)
        if whole and (known := _by_text.get(whole[1])) is not None:
            self.pos = whole.end()
            return known
        aliases = len(self.used_aliases)
        self.descend()
        parsed = self._new_type()
        self.depth -= 1
        if whole and whole.end() == self.pos and aliases == len(self.used_aliases):
            _by_text[whole[1]] = parsed
        return parsed

    def type_list(self) -> list[Attribute]:
        return self.separated(self.type)

    def result_types(self) -> list[Attribute]:
        """Take one type, or any number in parentheses."""
        return self.enclosed("()", self.type) if self.at("(") else [self.type()]

    def function_type(self) -> tuple[list[Attribute], list[Attribute]]:
        """Take a function type, and return its inputs and outputs."""
        if self.at("!"):
            start, aliased = self.pos, self.type()
            if not isinstance(aliased, builtin.FunctionType):
                raise self.error(f"expected a function type, not {spell(aliased)}", at=start)
            return list(aliased.inputs), list(aliased.outputs)
        inputs = self.enclosed("()", self.type)
        self.expect("->")
        return inputs, self.result_types()

    def _new_type(self) -> Attribute:
        start = self.pos
        if self.at("("):
            return types.function_type(*self.function_type())
        if self.at("!"):
            return self._dialect_type()
        word = self.word("a type")
        if word in _by_text:
            return _by_text[word]
        if word in ("vector", "tensor", "memref"):
            self.expect("<")
            return self._vector(start) if word == "vector" else self._container(word, start)
        if word == "complex":
            return self._complex(start)
        if word == "tuple" and self.at("<"):
            self.skip_brackets()
            return self._foreign(start, _SCALAR_ADVICE)
        integer = pattern(r"([su]?)i(\d\d?)").fullmatch(word)
        if integer and 1 <= int(integer[2]) <= 64:
            return types.integer_type(int(integer[2]), _SIGNEDNESS[integer[1]])
        if pattern(_OTHER_SCALAR).fullmatch(word):
            return self._foreign(start, _SCALAR_ADVICE)
        self.pos = start
        raise self.expected("a type", *suggest(word, _KEYWORDS))

    def _foreign(self, start: int, *advice: str) -> Attribute:
        return ForeignType(Refusal(self.standalone(start, self.pos), advice))

    def _dialect_type(self) -> Attribute:
        start = self.pos
        found = self.match(SIGIL_NAME)
        if found is None:
            raise self.expected("a type")
        name = found[1]
        if name in _HANDLES:
            return _HANDLES[name]
        if name == "!gpu.mma_matrix":
            return self._matrix(start)
        if name == "!async.value":
            self.expect("<")
            value = self.type()
            self.expect(">")
            return value if isinstance(value, ForeignType) else types.async_value_type(value)
        if self.text.startswith("<", found.end(1)):
            self.skip_brackets()
        elif "." not in name:
            return self.alias(name, start)
        nearest = lowering_advice(name[1:]) or suggest(name, [*_HANDLES, "!gpu.mma_matrix"])
        return self._foreign(start, *(nearest or [_SCALAR_ADVICE]))

    def _sizes(self) -> tuple[list[int], bool]:
        """Take `4x?x`, and say whether a size was scalable."""
        sizes, scalable = [], False
        while found := self.match(_SIZE):
            scalable |= found[1].startswith("[")
            if found[1] == "?":
                sizes.append(types.DYNAMIC)
            else:
                sizes.append(self.number(found[1], found.start()) if found[1].isdigit() else 1)
            if sizes[-1] >= 1 << 63:
                raise self.error("this size does not fit 64 bits", at=found.start())
            if len(sizes) > limits.RANK:
                raise self.error(f"this type has more dimensions than the limit of {limits.RANK}")
        return sizes, scalable

    def _complex(self, start: int) -> Attribute:
        self.expect("<")
        part = self.type()
        self.expect(">")
        if types.is_float(part) and types.bit_width(part) > 8:
            return types.complex_type(part)
        return self._foreign(start, "the parts of a complex number are f16, bf16, f32 or f64")

    def _vector(self, start: int) -> Attribute:
        shape, scalable = self._sizes()
        element = self.type()
        self.expect(">")
        if any(size < 1 for size in shape):
            raise self.error("a vector's sizes must be positive constants", at=start)
        if isinstance(element, ForeignType):
            return self._foreign(start, *element.data.advice)
        if not types.is_scalar(element):
            raise self.error(f"a vector cannot hold {spell(element)}", at=start)
        if scalable:
            return self._foreign(start, "SPIR-V has no scalable vectors: give a fixed length")
        if prod(shape) > limits.VECTOR_LENGTH:
            message = f"this vector is longer than the limit of {limits.VECTOR_LENGTH} elements"
            raise self.error(message, "keep the data in a memref", at=start)
        return types.vector_type(element, shape)

    def _container(self, keyword: str, start: int) -> Attribute:
        ranked = not self.match(rf"\*{BLANK}x")
        shape, scalable = self._sizes() if ranked else ([], False)
        element = self.type()
        extras = self.separated(self.attribute) if self.take(",") else []
        self.expect(">")
        if scalable:
            raise self.error("only a vector can have a size in brackets", at=start)
        is_number = types.is_scalar(element) or types.is_complex(element)
        if isinstance(element, ForeignType):
            return self._foreign(start, *element.data.advice)
        if not is_number and not isinstance(element, builtin.VectorType):
            return self._foreign(start, f"a {keyword}'s elements must be numbers or vectors")
        if keyword == "tensor":
            if extras:
                return self._foreign(start, "a tensor cannot have an encoding")
            return (
                types.tensor_type(element, shape) if ranked else types.unranked_tensor_type(element)
            )
        return self._memref(start, element, shape if ranked else None, extras)

    def _memref(
        self, start: int, element: Attribute, shape: list[int] | None, extras: list[Attribute]
    ) -> Attribute:
        layout: builtin.MemRefLayoutAttr | builtin.NoneAttr = types.NONE
        if extras and shape is not None and isinstance(extras[0], builtin.MemRefLayoutAttr):
            layout = self._layout(extras[0], len(shape), start)
            del extras[0]
        space = extras.pop() if extras else types.NONE
        if extras or isinstance(space, builtin.MemRefLayoutAttr | TypeAttribute):
            raise self.error("a memref takes at most a layout and then a memory space", at=start)
        if isinstance(space, builtin.IntegerAttr) and space.value.data == 0:
            space = types.NONE
        memref = types.memref_type(element, shape or (), layout, space)
        if types.strides_of(memref) is None:
            return self._foreign(start, "the layout must be strided: run --normalize-memrefs")
        if types.space_of(memref) is None:
            return self._foreign(start, _SPACE_ADVICE)
        return types.unranked_memref_type(element, space) if shape is None else memref

    def _layout(
        self, layout: builtin.MemRefLayoutAttr, rank: int, start: int
    ) -> builtin.MemRefLayoutAttr | builtin.NoneAttr:
        if isinstance(layout, builtin.AffineMapAttr):
            if layout.data == projection(rank, range(rank)):
                return types.NONE
            dimensions = layout.data.num_dims
        else:
            dimensions = len(layout.get_strides() or ())
        if dimensions != rank:
            message = f"this memref has rank {rank}, but its layout has rank {dimensions}"
            raise self.error(message, at=start)
        return layout

    def _matrix(self, start: int) -> Attribute:
        self.expect("<")
        shape, scalable = self._sizes()
        element = self.type()
        self.expect(",")
        operand = self.one_of(("AOp", "BOp", "COp"))
        self.expect(">")
        if scalable or len(shape) != 2 or min(shape) < 1 or prod(shape) > limits.VECTOR_LENGTH:
            message = f"a matrix has two constant sizes and up to {limits.VECTOR_LENGTH} elements"
            raise self.error(message, at=start)
        if spell(element) not in _MATRIX_ELEMENTS:
            message = f"a matrix holds one of {', '.join(_MATRIX_ELEMENTS)}, not {spell(element)}"
            raise self.error(message, at=start)
        return types.mma_matrix_type(tuple(shape), element, operand)
