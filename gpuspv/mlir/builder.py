"""How a pass makes ops. They take their result types from their rows, and fold where they can.

b = Builder.before(op)
row, column = b.values(op.inputs)
position = row * 64 + column
element = b.value("memref.load", memref, [position])
b.replace(op, [element.lt(0.0).select(0.0, element)])
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import lru_cache
from typing import Any, Self, cast

from xdsl.dialects.builtin import VectorType
from xdsl.ir import Attribute, Block, Region, SSAValue

from gpuspv.diagnostics import Source
from gpuspv.mlir import dialects
from gpuspv.mlir.ir import types
from gpuspv.mlir.ir.constants import (
    dense_array,
    dense_attribute,
    element_bits,
    float_attribute,
    float_bits,
    integer_attribute,
)
from gpuspv.mlir.ir.folding import fold, integer_of
from gpuspv.mlir.ir.op import SEGMENT_SIZES, Op
from gpuspv.mlir.ir.rows import Row
from gpuspv.mlir.ir.signatures import bind
from gpuspv.mlir.syntax.attributes import UNIT, AttributeParser

Body = Callable[..., Sequence["Operand"] | None]
"""Fills a region. It takes the block's arguments, and returns what the block yields."""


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

    @contextmanager
    def inside(self, block: Block, anchor: Op | None = None) -> Iterator[None]:
        outer = self.block, self.anchor
        self.block, self.anchor = block, anchor
        yield
        self.block, self.anchor = outer

    def wrap(self, operand: Operand, type: Attribute = types.INDEX) -> Value:
        """Give operators to a value, or make a constant of `type` from a number."""
        if isinstance(operand, int | float):
            return self.constant(operand, type)
        return Value(self, operand.ssa if isinstance(operand, Value) else operand)

    def values(self, operands: Iterable[Operand]) -> list[Value]:
        return [self.wrap(operand) for operand in operands]

    def constant(self, number: float | Attribute, type: Attribute = types.INDEX) -> Value:
        """Make a scalar or a splat of `type`, or the constant that an attribute holds."""
        value = number if isinstance(number, Attribute) else _constant(number, type)
        made = dialects.create("arith.constant", (), [value.type], {"value": value})  # type: ignore[attr-defined]
        return Value(self, self.insert(made).results[0])

    def value(self, name: str, *operands: Any, **details: Any) -> Value:
        """Return the only result of `op(...)`, or what that folds to."""
        op = self._make(name, operands, **details)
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
        return self.insert(self._make(name, operands, **details))

    def insert(self, op: Op) -> Op:
        if op.source is None:
            op.made_for(self.place)
        if self.anchor is None:
            op.append_to(self.block)
        else:
            self.block.insert_op_before(op, self.anchor)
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
        block = Block(arg_types=arguments)
        with self.inside(block):
            yielded = body(*self.values(block.args)) or ()
            self.op(terminator, list(map(self.wrap, yielded, results)) if results else yielded)
        return Region(block)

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
        second = Region() if otherwise is None else self.region((), otherwise, results)
        made = self.op("scf.if", condition, type=list(results), regions=[first, second])
        return self.values(made.results if known is None else made.inline(0 if known else 1))

    def guard(self, op: Op, condition: Operand, otherwise: Body | None = None) -> None:
        """Run an op only if a condition holds. Else `otherwise` runs, and it gives poison."""
        users = [[(use.operation, use.index) for use in result.uses] for result in op.results]

        def skip() -> list[Value]:
            if otherwise is not None:
                otherwise()
            return [self.value("ub.poison", type=type) for type in op.result_types]

        with self.inside(cast(Block, op.parent), op):
            taken = self.region((), lambda: op.results)
            needs_else = otherwise is not None or op.results
            skipped = self.region((), skip) if needs_else else Region()
            branch = self.op("scf.if", condition, type=op.result_types, regions=[taken, skipped])
        op.move_before(cast(Op, taken.block.last_op))
        self.anchor = branch if self.anchor is op else self.anchor
        for result, uses in zip(branch.results, users, strict=True):
            for user, index in uses:
                user.operands[index] = result

    def _make(
        self,
        name: str,
        operands: Sequence[Any],
        /,
        type: Attribute | Sequence[Attribute] | None = None,
        regions: Sequence[Region] = (),
        successors: Sequence[Block] = (),
        attributes: Mapping[str, Attribute] = {},
        **properties: Any,
    ) -> Op:
        row = dialects.row(name)
        groups = [each if isinstance(each, list | tuple) else (each,) for each in operands]
        groups += [()] * (len(row.operands) - len(groups))
        found = ([each.type for each in group if hasattr(each, "type")] for group in groups)
        variables = bind(row.operands, found)
        inputs = []
        for slot, group in zip(row.operands, groups, strict=True):
            for each in group:
                if isinstance(each, int | float):
                    is_typed = not slot.is_list and (slot.fixed or slot.variable in variables)
                    wanted = slot.types(variables, 1)[0] if is_typed else types.INDEX
                    each = self.constant(each, wanted)
                    variables.setdefault(slot.variable, wanted)
                inputs.append(each.ssa if isinstance(each, Value) else each)
        if type is None:
            type = [each for slot in row.results for each in slot.types(variables, 1)]
        given = {key: _property(row, key, value) for key, value in properties.items()}
        stored = row.accept_properties(
            {key: value for key, value in given.items() if value is not None}
        )
        if row.has_segments:
            stored = {SEGMENT_SIZES: dense_array(list(map(len, groups)), types.I32), **stored}
        outputs = [type] if isinstance(type, Attribute) else type
        op = Op(row, inputs, list(map(types.interned, outputs)), stored, attributes, regions)
        if successors:
            op.successors = successors
        return op


def _constant(number: float, type: Attribute) -> Attribute:
    scalar = types.element_of(type)
    if types.is_float(scalar):
        value = float_attribute(float_bits(float(number), scalar.name), scalar)
    else:
        value = integer_attribute(int(number), scalar)
    if not isinstance(type, VectorType):
        return value
    return dense_attribute(type, element_bits(value)[0].to_bytes(types.byte_size(scalar), "little"))


def _property(row: Row, name: str, value: Any) -> Attribute | None:
    if value is None or isinstance(value, Attribute):
        return value
    if isinstance(value, bool) and row.properties[name].accept(UNIT) is not None:
        return UNIT if value else None
    text = str(list(value) if isinstance(value, tuple) else value)
    return _parsed(row, name, text if isinstance(value, str) else text.lower())


@lru_cache(maxsize=4096)
def _parsed(row: Row, name: str, text: str) -> Attribute:
    return row.properties[name].parse(AttributeParser(Source("", text)))
