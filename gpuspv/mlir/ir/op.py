"""The op classes that gpuspv adds to xDSL's IR.

An op has the operands, properties and regions of its generic form in MLIR 22. Making, linking and
walking ops is most of a compile, so this file, and no other, sets xDSL's private fields itself.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from operator import attrgetter
from typing import TYPE_CHECKING, Any, ClassVar, Self, cast

from xdsl.dialects.builtin import (
    UNKNOWN_LOC,
    AffineMapAttr,
    ArrayAttr,
    DenseArrayBase,
    FunctionType,
    IntegerAttr,
    StringAttr,
    SymbolRefAttr,
    i64,
)
from xdsl.ir import (
    Attribute,
    Block,
    Operation,
    OpOperands,
    OpResult,
    OpTraits,
    Region,
    SSAValue,
    SSAValues,
    Use,
)
from xdsl.ir.affine import AffineMap

from gpuspv.diagnostics import CompileError, Diagnostic, Source
from gpuspv.mlir.ir.attributes import Keywords
from gpuspv.mlir.ir.effects import Effect
from gpuspv.mlir.ir.locations import location_notes
from gpuspv.mlir.ir.types import interned

if TYPE_CHECKING:
    from gpuspv.mlir.ir.rows import Row

SEGMENT_SIZES = "operandSegmentSizes"

_set_operands: Callable[[Operation, Sequence[SSAValue]], None] = vars(Operation)["operands"].fset


class _Result(OpResult):
    """Is made, and gives its type and its op, without a call into Python."""

    type = property(attrgetter("_type"))
    owner = property(attrgetter("op"))


_new_result: Callable[[type[_Result]], _Result] = object.__new__


class _TrackedOperands(OpOperands):
    """Keeps `Op.inputs` true when one operand is replaced."""

    def __init__(self, op: Op) -> None:
        super().__init__(op)
        self.op = op

    def __setitem__(self, idx: int, operand: SSAValue) -> None:
        super().__setitem__(idx, operand)
        self.op.inputs = tuple(self)


class Op(Operation):
    """The base of one class per op name. It knows where it was written.

    The accessors look among the properties first, then among the discardable attributes.
    """

    row: ClassVar[Row]
    effect: ClassVar[Effect] = Effect.UNKNOWN
    traits: ClassVar[OpTraits] = OpTraits(tuple)
    operand_groups: ClassVar[Mapping[str, str]] = {}
    """Each group's name, with `?` if it is optional and `*` if it is variadic."""
    enum_cases: ClassVar[Mapping[str, Sequence[str]]] = {}
    """The keywords of each property that MLIR stores as a number."""

    inputs: tuple[SSAValue, ...] = ()
    """The same values as `operands`, without the cost of its wrapper."""
    source: Source | None = None
    offset: int = 0
    location_offset: int | None = None
    """Where the op's `loc(...)` stands in the source."""
    contents: str | None = None
    """On a module or a function: at least the names inside it, for `analysis/contents.py`."""
    stands_for: str | None = None
    """The name of the op that the user wrote, if a pass made this one for it."""

    def __init__(
        self,
        operands: Sequence[SSAValue] = (),
        result_types: Sequence[Attribute] = (),
        properties: Mapping[str, Attribute] = {},
        attributes: Mapping[str, Attribute] = {},
        regions: Sequence[Region] = (),
    ) -> None:
        """Set only the fields that differ from their defaults: making ops is most of reading."""
        self.inputs = inputs = tuple(operands)
        if inputs:
            uses: list[Use] = []
            for value in inputs:
                first = value.first_use
                value.first_use = use = Use(self, len(uses), None, first)
                if first is not None:
                    first._prev_use = use
                uses.append(use)
            self._operands, self._operand_uses = inputs, tuple(uses)  # type: ignore[assignment]
        if len(result_types) == 1:
            result = _new_result(_Result)
            result.first_use, result._type, result.op, result.index = None, result_types[0], self, 0
            self.results = (result,)  # type: ignore[assignment]
        elif result_types:
            results = enumerate(result_types)
            self.results = SSAValues(_Result(type, self, index) for index, type in results)
        self.properties = {**properties}
        self.attributes = {**attributes}
        for region in regions:
            self.add_region(region)

    location = UNKNOWN_LOC
    next_op = property(attrgetter("_next_op"))

    @property
    def operands(self) -> OpOperands:
        return _TrackedOperands(self)

    @operands.setter
    def operands(self, new: Sequence[SSAValue]) -> None:
        self.inputs = inputs = tuple(new)
        _set_operands(self, inputs)

    @classmethod
    def create(cls, *, result_types: Sequence[Attribute] = (), **parts: Any) -> Self:
        """xDSL's way to make an op. Its callers make types of their own."""
        return super().create(result_types=[interned(type) for type in result_types], **parts)

    @property
    def body(self) -> Region:
        """The first region, under the name that xDSL's passes use."""
        return self.regions[0]

    def verify_(self) -> None:
        """What xDSL's `verify` calls for each op."""
        self.row.verify(self)

    def clone_without_regions(self, *args: Any, **kwargs: Any) -> Self:
        return super().clone_without_regions(*args, **kwargs).placed_at(self)

    def placed_at(self, other: Op) -> Self:
        """Take another op's position in the source."""
        self.source, self.offset = other.source, other.offset
        self.location_offset, self.stands_for = other.location_offset, other.stands_for
        return self

    def made_for(self, other: Op) -> Self:
        """Take another op's position, and its name for errors."""
        self.placed_at(other).stands_for = other.written_name
        return self

    @property
    def written_name(self) -> str:
        return self.stands_for or self.name

    def replace_by(self, values: Sequence[SSAValue]) -> None:
        """Erase the op. Its users, if it has any, get these values instead."""
        for result, value in zip(self.results, values, strict=False):
            while (use := result.first_use) is not None:
                user, index = cast(Op, use.operation), use.index
                result.remove_use(use)
                value.add_use(use)
                user.inputs = (*user.inputs[:index], value, *user.inputs[index + 1 :])
                user._operands = user.inputs  # type: ignore[assignment]
        cast(Block, self.parent).detach_op(self).drop_all_references()

    def append_to(self, block: Block) -> None:
        """Put an op that is in no block at the end of one."""
        last = self._prev_op = block._last_op
        if last is None:
            block._first_op = self
        else:
            last._next_op = self
        block._last_op, self.parent = self, block

    def move_before(self, other: Op) -> None:
        cast(Block, self.parent).detach_op(self)
        cast(Block, other.parent).insert_op_before(self, other)

    def inline(self, region: int) -> list[SSAValue]:
        """Replace the op with the block of one of its regions, and return what that yields."""
        block = self.regions[region].first_block
        *ops, ending = [None] if block is None else ops_of(block)
        for op in cast("list[Op]", ops):
            op.move_before(self)
        results = [] if ending is None else list(ending.inputs)
        self.replace_by(results)
        return results

    def error(self, message: str, *notes: str) -> CompileError:
        if self.source is None:
            return CompileError(Diagnostic(message, None, notes))
        if self.location_offset is not None:
            notes += location_notes(self.source.text, self.location_offset)
        return self.source.error(self.offset, message, *notes)

    def get(self, name: str) -> Attribute | None:
        """Return a property or attribute, or None if it is absent."""
        value = self.properties.get(name)
        return self.attributes.get(name) if value is None else value

    def integer(self, name: str) -> int | None:
        """Return an integer, boolean or integer-coded enum, or None if it is absent."""
        value = self.get(name)
        return _number(value) if isinstance(value, IntegerAttr) else None

    def integers(self, name: str) -> list[int]:
        """Return a dense array, or an array of integers or booleans; empty if it is absent."""
        return integers_of(self.get(name))

    def words(self, name: str) -> tuple[str, ...]:
        """Return the keywords of an enum, however it is stored; empty if absent or `none`."""
        value = self.get(name)
        if isinstance(value, Keywords):
            return value.data.words
        if isinstance(value, IntegerAttr):
            return (self.enum_cases[name][value.value.data],)
        return ()

    def string(self, name: str) -> str | None:
        """Return a string, or the first name in a symbol reference."""
        value = self.get(name)
        if isinstance(value, SymbolRefAttr):
            return value.root_reference.data
        return value.data if isinstance(value, StringAttr) else None

    def affine_map(self, name: str) -> AffineMap:
        return cast(AffineMapAttr, self.properties[name]).data

    @property
    def function_type(self) -> FunctionType:
        """The signature of a `func.func` or `gpu.func`."""
        return cast(FunctionType, self.properties["function_type"])

    def segments(self) -> list[tuple[SSAValue, ...]]:
        """Return the operands by group, whether or not the op has `operandSegmentSizes`."""
        inputs, groups = self.inputs, self.operand_groups
        sizes = self.integers(SEGMENT_SIZES) if SEGMENT_SIZES in self.properties else None
        if sizes is None:
            spare = len(inputs) - len(groups) + 1
            sizes = [spare if arity else 1 for arity in groups.values()]
        segments, start = [], 0
        for size in sizes:
            segments.append(inputs[start : start + size])
            start += size
        return segments

    def group(self, name: str) -> tuple[SSAValue, ...]:
        """Return one group of operands, by its name in the dialect's table."""
        return self.segments()[list(self.operand_groups).index(name)]

    @property
    def enclosing(self) -> Op | None:
        return cast("Op | None", self.parent_op())

    def nested(self) -> list[Op]:
        """Return this op and every op inside it in order, as `walk` does but at a flat cost."""
        ops: list[Any] = [self]
        waiting = _first_ops(self)
        while waiting:
            op = waiting.pop()
            while op is not None:
                ops.append(op)
                if op.regions:
                    waiting += [op._next_op, *_first_ops(op)]
                    break
                op = op._next_op
        return ops


class UnknownOp(Op):
    """Host code that gpuspv cannot read. Whatever needs that code raises `problem`.

    It has no operands or regions, and never stands inside device code.
    """

    name = "gpuspv.unknown"
    explain: Callable[[], CompileError]

    @property
    def problem(self) -> CompileError:
        return self.explain()

    def verify_(self) -> None:
        """It has no row to break."""

    def clone_without_regions(self, *args: Any, **kwargs: Any) -> Self:
        clone = super().clone_without_regions(*args, **kwargs)
        clone.explain = self.explain
        return clone


def ops_of(block: Block) -> list[Op]:
    """Return a block's ops."""
    ops: list[Any] = []
    op = block.first_op
    while op is not None:
        ops.append(op)
        op = op._next_op
    return ops


def home_of(value: SSAValue) -> Block:
    """Return the block that defines a value."""
    owner = value.owner
    return owner if isinstance(owner, Block) else cast(Block, owner.parent)


def integers_of(value: Attribute | None) -> list[int]:
    """Return the numbers in an `array<i32>`, an `array<i64>` or a list; else nothing."""
    if isinstance(value, DenseArrayBase):
        return memoryview(value.data.data).cast("q" if value.elt_type is i64 else "i").tolist()
    if isinstance(value, ArrayAttr):
        return [_number(item) for item in value.data]
    return []


def _number(attribute: IntegerAttr[Any]) -> int:
    """xDSL stores `true` as -1."""
    number = attribute.value.data
    return 1 if number == -1 and getattr(attribute.type, "bitwidth", 0) == 1 else number


def _first_ops(op: Operation) -> list[Operation | None]:
    firsts = []
    for region in reversed(op.regions):
        block = region.last_block
        while block is not None:
            firsts.append(block.first_op)
            block = block.prev_block
    return firsts
