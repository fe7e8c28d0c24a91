"""What a kernel computes at one point: constants, loads, ops, choices and reductions."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from math import inf
from typing import Any, cast

from xdsl.dialects.builtin import IntegerAttr
from xdsl.ir import Attribute, SSAValue

from gpuspv.mlir import dialects
from gpuspv.mlir.ir import types
from gpuspv.mlir.ir.combining import identity_bits
from gpuspv.mlir.ir.constants import float_attribute, float_bits, integer_attribute
from gpuspv.mlir.ir.op import Op
from gpuspv.mlir.ir.spelling import spell, spell_all, spell_dictionary
from gpuspv.passes.tensors.buffers import Buffer
from gpuspv.passes.tensors.expressions import Expr, Variable
from gpuspv.passes.tensors.indices import Axis, Index

COMBINERS = {
    **{f"arith.{name}": name[:-1] for name in ("addf", "addi", "mulf", "muli")},
    **{f"arith.{name}i": name for name in ("and", "or", "xor")},
    **{f"arith.{name}": name for name in ("minsi", "minui", "maxsi", "maxui")},
    **{f"arith.{name}": name for name in ("minimumf", "maximumf", "minnumf", "maxnumf")},
}
"""The associative and commutative ops, with the keyword that `gpu.all_reduce` has for each."""


class ComparedAsText:
    """Something that equals whatever is spelt like it. xDSL's own equality takes -0.0 for 0.0."""

    text: str
    key: Hashable

    def __eq__(self, other: object) -> bool:
        return isinstance(other, ComparedAsText) and other.key == self.key

    def __hash__(self) -> int:
        return hash(self.key)

    def __str__(self) -> str:
        return self.text


class Literal(ComparedAsText):
    def __init__(self, attribute: Attribute) -> None:
        self.attribute = attribute
        self.text = self.key = spell(attribute)


class Operator(ComparedAsText):
    """An op without its operands."""

    def __init__(
        self,
        name: str,
        results: Sequence[Attribute],
        properties: Mapping[str, Attribute],
        written: Op | None = None,
        captured: Sequence[SSAValue] = (),
        serial: int | None = None,
    ) -> None:
        self.name, self.results, self.properties = name, results, properties
        self.written = written
        """The op in the source, which gives errors their place, and has the regions."""
        self.captured = captured
        """What its regions use from outside. They follow the op's own operands."""
        self.text = f"{name} {spell_dictionary(properties)} {spell_all(results)}"
        self.key = self.text
        if serial is not None:  # It has regions or an effect, so it equals no other.
            self.text, self.key = f"{self.text} {serial}", id(self)

    @classmethod
    def named(cls, name: str, result: Attribute) -> Operator:
        return cls(name, [result], dialects.row(name).accept_properties({}))

    def __call__(self, *operands: Expr) -> Expr:
        return Apply.make(self.results[0] if self.results else types.NONE, operands, self)


class Constant(Expr):
    __slots__ = ()
    detail: Literal


def constant(attribute: Attribute) -> Expr:
    type = attribute.type  # type: ignore[attr-defined]
    if type is types.INDEX:
        return Index.of(cast("IntegerAttr[Any]", attribute).value.data)
    return Constant.make(type, (), Literal(attribute))


def from_bits(bits: int, type: Attribute) -> Expr:
    return constant((float_attribute if types.is_float(type) else integer_attribute)(bits, type))


def from_bytes(data: bytes, type: Attribute) -> Expr:
    """Return a constant from its bytes in a buffer. With none, it is zero."""
    part = types.element_of(type)
    if types.is_complex(type):
        size = types.byte_size(part)
        parts = from_bytes(data[:size], part), from_bytes(data[size:], part)
        return Operator.named("complex.create", type)(*parts)
    scalar = from_bits(int.from_bytes(data, "little"), part)
    return scalar if part is type else Operator.named("vector.broadcast", type)(scalar)


def number(value: float, type: Attribute) -> Expr:
    return from_bits(float_bits(value, type.name) if types.is_float(type) else int(value), type)


class Outside(Expr):
    """A value of the code around the kernel, which becomes an argument."""

    __slots__ = ()
    detail: SSAValue


class Size(Outside):
    """One that is never negative."""

    __slots__ = ()

    @property
    def bounds(self) -> tuple[float, float]:
        return 0, inf


class Unproved(Expr):
    """An index that the program computes, and that may lie outside its tensor."""

    __slots__ = ()


class Apply(Expr):
    """The first result of an op."""

    __slots__ = ()
    detail: Operator


class Pick(Expr):
    """One result of an `Apply` or a `Fold`."""

    __slots__ = ()
    detail: int


class Load(Expr):
    """An element of a buffer. The buffer of a tensor is flat, so it has one index."""

    __slots__ = ()
    detail: Buffer
    operands: tuple[Index, ...]

    def rebuilt(self, operands: tuple[Any, ...]) -> Expr:
        return load(self.detail, operands)


def load(buffer: Buffer, indices: Sequence[Index]) -> Expr:
    position = indices[0].number if indices else None
    if buffer.data is not None and position is not None and position >= 0:
        size = buffer.element_bytes
        return from_bytes(buffer.data[position * size : (position + 1) * size], buffer.element)
    return Load.make(buffer.element, tuple(indices), buffer)


class Memory(Expr):
    """A whole buffer, for an op that indexes it by itself."""

    __slots__ = ()
    detail: Buffer


TRUE, FALSE = from_bits(1, types.I1), from_bits(0, types.I1)


class Within(Expr):
    """Whether `0 <= index < size`."""

    __slots__ = ()
    operands: tuple[Index, Index]

    def rebuilt(self, operands: tuple[Any, ...]) -> Expr:
        return within(*operands)


def within(index: Index, size: Index) -> Expr:
    if index.is_below(size):
        return TRUE
    if index.bounds[1] < 0 or (index - size).bounds[0] >= 0:
        return FALSE
    return Within.make(types.I1, (index, size))


class Choice(Expr):
    """Computes only its first operand if all the conditions hold, or else only its second."""

    __slots__ = ()

    @property
    def needed(self) -> Sequence[Expr]:
        """The conditions."""
        return self.operands[2:]

    def rebuilt(self, operands: tuple[Any, ...]) -> Expr:
        return choose(operands[2:], operands[0], operands[1])


def choose(conditions: Sequence[Expr], then: Expr, otherwise: Expr) -> Expr:
    open = [condition for condition in dict.fromkeys(conditions) if condition is not TRUE]
    if FALSE in open or then is otherwise:
        return otherwise
    return Choice.make(then.type, (then, otherwise, *open)) if open else then


class Conjunction(Expr):
    """Whether all its operands hold."""

    __slots__ = ()


class Selection(Expr):
    """Its first operand if the third holds, or else its second. It computes both."""

    __slots__ = ()


class Loop(Expr):
    """A value that takes a loop over some axes."""

    __slots__ = ()
    detail: tuple[tuple[Axis, ...], Any]

    @property
    def axes(self) -> tuple[Axis, ...]:
        """The outermost first."""
        return self.detail[0]

    def over(self, axes: Sequence[Axis], operands: tuple[Expr, ...]) -> Expr:
        return self.make(self.type, operands, (tuple(axes), self.detail[1]))


class Reduce(Loop):
    """Combines an initial value with a term for each point of its axes, in any order."""

    __slots__ = ()

    @classmethod
    def of(cls, axes: Sequence[Axis], combiner: Operator, initial: Expr, term: Expr) -> Reduce:
        return cls.make(initial.type, (initial, term), (tuple(axes), combiner))

    @property
    def binds(self) -> Sequence[Expr]:
        return self.axes

    @property
    def needed(self) -> Sequence[Expr]:
        return self.operands[:1]

    @property
    def initial(self) -> Expr:
        return self.operands[0]

    @property
    def term(self) -> Expr:
        return self.operands[1]

    @property
    def combiner(self) -> Operator:
        """One of `COMBINERS`."""
        return cast(Operator, self.detail[1])

    @property
    def identity(self) -> Expr:
        """The value that changes nothing, from which a partial result starts."""
        if self.combiner.name == "arith.addf":
            return number(-0.0, self.type)
        keyword, scalar = COMBINERS[self.combiner.name], types.scalar_name(self.type)
        return from_bits(identity_bits(keyword, scalar, types.bit_width(self.type)), self.type)


class Fold(Loop):
    """Carries values through its axes in order. Its operands are their first and next values."""

    __slots__ = ()

    @classmethod
    def of(
        cls,
        axes: Sequence[Axis],
        carried: Sequence[Variable],
        initial: Sequence[Expr],
        updates: Sequence[Expr],
    ) -> Fold:
        return cls.make(types.NONE, (*initial, *updates), (tuple(axes), tuple(carried)))

    @property
    def carried(self) -> tuple[Variable, ...]:
        return cast("tuple[Variable, ...]", self.detail[1])

    @property
    def binds(self) -> Sequence[Expr]:
        return (*self.axes, *self.carried)

    @property
    def needed(self) -> Sequence[Expr]:
        return self.operands[: len(self.carried)]

    @property
    def updates(self) -> Sequence[Expr]:
        return self.operands[len(self.carried) :]
