"""How a pass makes ops. They take their result types from their rows, and fold where they can.

b = Builder.before(op)
row, column = b.values(op.inputs)
position = row * 64 + column
element = b.value("memref.load", memref, [position])
b.replace(op, [element.lt(0.0).select(0.0, element)])
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager
from typing import Any, Self, cast

from xdsl.dialects.builtin import VectorType
from xdsl.ir import Attribute, Block, Region, SSAValue

from gpuspv.mlir import dialects
from gpuspv.mlir.analysis.inference import GROUPS, NUMBERS, Typing, infer_types, stored_properties
from gpuspv.mlir.ir import types
from gpuspv.mlir.ir.blocks import append_block, new_block, new_region
from gpuspv.mlir.ir.constants import (
    dense_attribute,
    element_bits,
    float_attribute,
    float_bits,
    integer_attribute,
)
from gpuspv.mlir.ir.folding import fold, integer_of
from gpuspv.mlir.ir.op import SEGMENT_SIZES, Op

Body = Callable[..., Sequence["Operand"] | None]
"""Fills a region. It takes the block's arguments, and returns what the block yields."""

_typings: dict[tuple[object, ...], Typing] = {}
"""By an op's name and the ids of the types that it was given."""


def _binary(on_integers: str, on_floats: str = "", swapped: bool = False) -> Callable[..., Value]:
    def apply(self: Value, other: Operand) -> Value:
        operands = (other, self) if swapped else (self, other)
        return self.builder.value(f"arith.{on_floats if self.is_float else on_integers}", *operands)

    return apply


def _comparison(on_integers: str, on_floats: str = "") -> Callable[..., Value]:
    def apply(self: Value, other: Operand) -> Value:
        name, predicate = ("cmpf", on_floats) if self.is_float else ("cmpi", on_integers)
        return self.builder.value(f"arith.{name}", self, other, predicate=predicate)

    return apply


class Value:
    """An SSA value whose operators make ops where its builder stands. Integers count as signed."""

    __slots__ = ("builder", "ssa")

    def __init__(self, builder: Builder, ssa: SSAValue) -> None:
        self.builder = builder
        self.ssa = ssa

    @property
    def type(self) -> Attribute:
        return self.ssa.type

    @property
    def is_float(self) -> bool:
        return types.is_float(types.element_of(self.ssa.type))

    @property
    def known(self) -> int | None:
        """Its number, if it is a constant integer; `true` is -1."""
        return integer_of(self.ssa)

    __add__ = __radd__ = _binary("addi", "addf")
    __mul__ = __rmul__ = _binary("muli", "mulf")
    __sub__, __rsub__ = _binary("subi", "subf"), _binary("subi", "subf", swapped=True)
    __truediv__, __rtruediv__ = _binary("", "divf"), _binary("", "divf", swapped=True)
    __floordiv__ = _binary("floordivsi")
    __and__ = __rand__ = _binary("andi")
    __or__ = __ror__ = _binary("ori")
    __xor__ = __rxor__ = _binary("xori")
    __lshift__, __rlshift__ = _binary("shli"), _binary("shli", swapped=True)
    __rshift__ = _binary("shrsi")
    shrui, divui, remui = _binary("shrui"), _binary("divui"), _binary("remui")
    divsi, remsi = _binary("divsi"), _binary("remsi")
    min, max = _binary("minsi", "minimumf"), _binary("maxsi", "maximumf")
    eq, ne = _comparison("eq", "oeq"), _comparison("ne", "une")
    lt, le = _comparison("slt", "olt"), _comparison("sle", "ole")
    gt, ge = _comparison("sgt", "ogt"), _comparison("sge", "oge")
    ult, ule, ugt, uge = map(_comparison, ("ult", "ule", "ugt", "uge"))

    def __neg__(self) -> Value:
        return self.builder.value("arith.negf", self) if self.is_float else 0 - self

    def __invert__(self) -> Value:
        return self ^ -1

    def __bool__(self) -> bool:
        raise TypeError("a value is known only when the program runs: use select or if_else")

    def select(self, if_true: Operand, if_false: Operand) -> Value:
        return self.builder.value("arith.select", self, if_true, if_false)

    def cast(self, name: str, element: Attribute) -> Value:
        """Apply an `arith` cast such as `extsi`, lane by lane. To its own type, it does nothing."""
        type = types.with_element(self.type, element)
        return self if type is self.type else self.builder.value(f"arith.{name}", self, type=type)


Operand = Value | SSAValue | int | float
"""A number takes the type that the op's row, or its other operands, give its place."""


class Builder:
    """Puts ops into a block, before `anchor` or at the end. Their errors point at `place`."""

    def __init__(self, place: Op, block: Block, anchor: Op | None = None) -> None:
        self.place = place
        self.block = block
        self.anchor = anchor

    @classmethod
    def before(cls, op: Op) -> Self:
        return cls(op, cast(Block, op.parent), op)

    @classmethod
    def after(cls, op: Op) -> Self:
        return cls(op, cast(Block, op.parent), cast("Op | None", op.next_op))

    def inside(self, block: Block, anchor: Op | None = None) -> AbstractContextManager[None]:
        return _Excursion(self, block, anchor)

    def wrap(self, operand: Operand, type: Attribute = types.INDEX) -> Value:
        """Give operators to a value, or make a constant of `type` from a number."""
        if isinstance(operand, Value):
            return operand if operand.builder is self else Value(self, operand.ssa)
        if isinstance(operand, NUMBERS):
            return self.constant(operand, type)
        return Value(self, operand)

    def values(self, operands: Iterable[Operand]) -> list[Value]:
        return [self.wrap(operand) for operand in operands]

    def constant(self, number: float | Attribute, type: Attribute = types.INDEX) -> Value:
        """Make a scalar or a splat of `type`, or the constant that an attribute holds."""
        value = number if isinstance(number, Attribute) else _constant(number, type)
        made = dialects.create("arith.constant", (), [value.type], {"value": value})  # type: ignore[attr-defined]
        return Value(self, self.insert(made).results[0])

    def value(self, name: str, *operands: Any, **details: Any) -> Value:
        """Return the only result of `op(...)`, or what that folds to."""
        op = self._make(name, operands, details)
        folded = fold(op)
        if folded is None:
            return Value(self, self.insert(op).results[0])
        op.drop_all_references()
        return Value(self, folded) if isinstance(folded, SSAValue) else self.constant(folded)

    def op(self, name: str, *operands: Any, **details: Any) -> Op:
        """Make an op from its operands, in its row's order, with a list for each variadic group.

        Groups at the end may be left out. `type` is the result's type, or a list of the results',
        where the operands do not give it. `regions`, `successors` and `attributes` are the op's.
        Other keywords are properties: an attribute, True for a flag, or what the custom form
        writes, as in `predicate="slt"` or `static_sizes=[4, 4]`.
        """
        return self.insert(self._make(name, operands, details))

    def insert(self, op: Op) -> Op:
        if op.source is None:
            op.made_for(self.place)
        if self.anchor is None:
            op.append_to(self.block)
        else:
            op.insert_before(self.anchor)
        return op

    def replace(self, op: Op, values: Sequence[Operand] = ()) -> None:
        """Erase an op, and give its users these values instead."""
        pairs = zip(values, op.results, strict=True)
        replacements = [self.wrap(value, result.type).ssa for value, result in pairs]
        if self.anchor is op:
            self.anchor = cast("Op | None", op.next_op)
        op.replace_by(replacements)

    def region(
        self,
        arguments: Sequence[Attribute],
        body: Body,
        results: Sequence[Attribute] = (),
        terminator: str = "scf.yield",
    ) -> Region:
        """Make a region of one block. `results` are the types of any plain numbers it yields."""
        region, block = new_region(), new_block(arguments)
        append_block(region, block)
        with self.inside(block):
            yielded = body(*self.values(block.args)) or ()
            self.op(terminator, list(map(self.wrap, yielded, results)) if results else yielded)
        return region

    def loop(
        self, lower: Operand, upper: Operand, step: Operand, body: Body, *initial: Operand
    ) -> list[Value]:
        """Make an `scf.for`. `body` takes the counter and the carried values, and returns those."""
        typed = (bound.type for bound in (lower, upper, step) if not isinstance(bound, int | float))
        counter, carried = next(typed, types.INDEX), self.values(initial)
        bounds = [self.wrap(bound, counter) for bound in (lower, upper, step)]
        results = [value.type for value in carried]
        region = self.region([counter, *results], body, results)
        return self.values(self.op("scf.for", *bounds, carried, regions=[region]).results)

    def if_else(self, condition: Operand, then: Body, otherwise: Body | None = None) -> list[Value]:
        """Make an `scf.if`, or just the arm that a constant condition takes."""
        known = self.wrap(condition, types.I1).known
        first = self.region((), then)
        results = cast(Op, first.block.last_op).operand_types
        second = new_region() if otherwise is None else self.region((), otherwise, results)
        made = self.op("scf.if", condition, type=list(results), regions=[first, second])
        return self.values(made.results if known is None else made.inline(0 if known else 1))

    def guard(self, op: Op, condition: Operand) -> None:
        """Run an op only if a condition holds. Else it gives poison."""
        users = [[(use.operation, use.index) for use in result.uses] for result in op.results]

        def skip() -> list[Value]:
            return [self.value("ub.poison", type=type) for type in op.result_types]

        with self.inside(cast(Block, op.parent), op):
            taken = self.region((), lambda: op.results)
            skipped = self.region((), skip) if op.results else new_region()
            branch = self.op("scf.if", condition, type=op.result_types, regions=[taken, skipped])
        op.move_before(cast(Op, taken.block.last_op))
        self.anchor = branch if self.anchor is op else self.anchor
        for result, uses in zip(branch.results, users, strict=True):
            for user, index in uses:
                user.operands[index] = result

    def _make(self, name: str, operands: Sequence[Any], properties: dict[str, Any]) -> Op:
        take = properties.pop
        given, regions, attributes = take("type", None), take("regions", ()), take("attributes", {})
        successors = take("successors", ())
        inputs: list[Any] = []
        key: list[object] = [name]
        for group in operands:
            if group.__class__ is Value:  # Most operands.
                inputs.append(group.ssa)
                key += id(group.ssa.type), ","
                continue
            for each in group if isinstance(group, GROUPS) else (group,):
                if each.__class__ is Value:
                    each = each.ssa
                inputs.append(each)
                key.append(None if isinstance(each, NUMBERS) else id(each.type))
            key.append(",")
        if given is not None:
            key += ("->", *map(id, given)) if isinstance(given, GROUPS) else ("->", id(given))
        if (typing := _typings.get(tuple(key))) is None:
            typing = _typings[tuple(key)] = infer_types(dialects.row(name), operands, given)
        for position, wanted in typing.numbers:
            inputs[position] = self.constant(inputs[position], wanted).ssa
        stored = stored_properties(typing.row, properties)
        if typing.segments:
            stored = {SEGMENT_SIZES: typing.segments, **stored}
        op = Op(typing.row, inputs, typing.results, stored, attributes, regions)
        if successors:
            op.successors = successors
        return op


class _Excursion:
    """Moves a builder for a `with` block, at a third of the cost of `contextmanager`."""

    __slots__ = ("_builder", "_position")

    def __init__(self, builder: Builder, block: Block, anchor: Op | None) -> None:
        self._builder, self._position = builder, (block, anchor)

    def __enter__(self, *_: object) -> None:
        b = self._builder
        self._position, (b.block, b.anchor) = (b.block, b.anchor), self._position

    __exit__ = __enter__


def _constant(number: float, type: Attribute) -> Attribute:
    scalar = types.element_of(type)
    if types.is_float(scalar):
        value = float_attribute(float_bits(float(number), scalar.name), scalar)
    else:
        value = integer_attribute(int(number), scalar)
    if not isinstance(type, VectorType):
        return value
    return dense_attribute(type, element_bits(value)[0].to_bytes(types.byte_size(scalar), "little"))
