"""The op classes that gpuspv adds to xDSL's IR.

An op has the operands, properties and regions of its generic form in MLIR 22. Making, linking and
walking ops is most of a compile, so this file sets xDSL's private fields itself.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from operator import attrgetter
from typing import TYPE_CHECKING, Any, Self, cast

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
    OpResult,
    Region,
    SSAValue,
    Use,
)
from xdsl.ir.affine import AffineMap

from gpuspv.diagnostics import CompileError, Diagnostic, Source
from gpuspv.mlir.ir.attributes import Keywords
from gpuspv.mlir.ir.blocks import append_block, blocks_of, new_block, new_region
from gpuspv.mlir.ir.effects import Effect
from gpuspv.mlir.ir.locations import location_notes

if TYPE_CHECKING:
    from gpuspv.mlir.ir.rows import Row

SEGMENT_SIZES = "operandSegmentSizes"

Values = dict[SSAValue, SSAValue]
Blocks = dict[Block, Block]
"""What a clone has in place of each value, and of each block."""

# Python reads and writes a slot several times faster than one of xDSL's fields, but only where it
# meets a single class. So there is one class for all ops, and each of xDSL's names is an alias.
_new: Callable[[type[Any]], Any] = object.__new__


class _Use(Use):
    __slots__ = ("_next_use", "_prev_use", "index", "operation")


class _Result(OpResult):
    __slots__ = ("_name", "first_use", "index", "op", "type")
    __hash__, __eq__ = object.__hash__, object.__eq__


class Op(Operation):
    """Any op that has a row. It knows where it was written.

    The accessors look among the properties first, then among the discardable attributes.
    """

    __slots__ = (
        *("row", "name", "effect", "inputs", "_operand_uses", "results", "regions"),
        *("properties", "attributes", "parent", "_next_op", "_prev_op", "source", "offset"),
        *("location_offset", "stands_for"),
    )
    __hash__, __eq__ = object.__hash__, object.__eq__

    row: Row
    name: str  # type: ignore[misc]
    effect: Effect
    inputs: tuple[SSAValue, ...]
    """The same values as `operands`, without the cost of its wrapper."""
    source: Source | None
    offset: int
    location_offset: int | None
    """Where the op's `loc(...)` stands in the source."""
    stands_for: str | None
    """The name of the op that the user wrote, if a pass made this one for it."""
    next_op: Op
    contents: str | None = None
    """On a module or a function: at least the names inside it, for `analysis/contents.py`."""
    location = UNKNOWN_LOC

    def __init__(
        self,
        row: Row,
        operands: Sequence[SSAValue] = (),
        result_types: Sequence[Attribute] = (),
        properties: Mapping[str, Attribute] = {},
        attributes: Mapping[str, Attribute] = {},
        regions: Sequence[Region] = (),
    ) -> None:
        self.row, self.name, self.effect = row, row.name, row.effect
        self.parent = self._next_op = self._prev_op = None
        self.source = self.location_offset = self.stands_for = None
        self.offset = 0
        self.inputs = tuple(operands)
        uses: list[Use] = []
        for value in operands:
            use = _new(_Use)
            use.operation, use.index, use._prev_use = self, len(uses), None
            use._next_use = first = value.first_use
            value.first_use = use
            if first is not None:
                first._prev_use = use
            uses.append(use)
        self._operand_uses = tuple(uses)
        results: list[OpResult] = []
        for type in result_types:
            result = _new(_Result)
            result.first_use, result.type, result.op, result.index = None, type, self, len(results)
            result._name = None
            results.append(result)
        self.results = tuple(results)  # type: ignore[assignment]
        self.properties = {**properties}
        self.attributes = {**attributes}
        self.regions = ()
        for region in regions:
            self.add_region(region)

    # xDSL asks an op's class for its traits. Here the row has them.
    traits = property(attrgetter("row.traits"))
    has_trait = vars(Operation)["has_trait"].__func__
    get_trait = vars(Operation)["get_trait"].__func__
    get_traits_of_type = vars(Operation)["get_traits_of_type"].__func__
    dialect_name = vars(Operation)["dialect_name"].__func__

    @property
    def result_types(self) -> Sequence[Attribute]:
        return tuple([result.type for result in self.results])

    @property
    def body(self) -> Region:
        """The first region, under the name that xDSL's passes use."""
        return self.regions[0]

    def verify_(self) -> None:
        """What xDSL's `verify` calls for each op."""
        self.row.verify(self)

    def clone_without_regions(
        self, value_mapper: Values | None = None, block_mapper: Blocks | None = None, **_: bool
    ) -> Self:
        """Return a copy whose regions are empty. `value_mapper` gains the results."""
        values = {} if value_mapper is None else value_mapper
        clone: Self = _new(type(self))
        Op.__init__(
            clone,
            self.row,
            [*map(values.get, self.inputs, self.inputs)],
            [result.type for result in self.results],
            self.properties,
            self.attributes,
            [new_region() for _ in self.regions] if self.regions else (),
        )
        if self._successors:
            clone.successors = [(block_mapper or {}).get(each, each) for each in self._successors]
        for result, twin in zip(self.results, clone.results, strict=True):
            values[result], twin._name = twin, result._name
        return clone.placed_at(self)

    def clone(
        self, value_mapper: Values | None = None, block_mapper: Blocks | None = None, **_: bool
    ) -> Self:
        values = {} if value_mapper is None else value_mapper
        blocks = {} if block_mapper is None else block_mapper
        branching: list[Op] = []
        clone = self._clone_in_order(values, blocks, branching)
        if branching:  # A block may use a value that a later one defines.
            for op, twin in zip(self.nested(), clone.nested(), strict=True):
                if (inputs := tuple(map(values.get, op.inputs, op.inputs))) != twin.inputs:
                    twin.operands = inputs
        return clone

    def _clone_in_order(self, values: Values, blocks: Blocks, branching: list[Op]) -> Self:
        clone = self.clone_without_regions(values, blocks)
        for region, empty in zip(self.regions, clone.regions, strict=True):
            branching += [self] * (region.first_block is not region.last_block)
            for block in blocks_of(region):
                twin = blocks[block] = new_block(block.arg_types)
                append_block(empty, twin)
                for argument, other in zip(block.args, twin.args, strict=True):
                    values[argument], other._name = other, argument._name
            for block in blocks_of(region):
                twin = blocks[block]
                for op in ops_of(block):
                    op._clone_in_order(values, blocks, branching).append_to(twin)
        return clone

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
                result.remove_use(use)
                value.add_use(use)
                user: Any = use.operation
                inputs = list(user.inputs)
                inputs[use.index] = value
                user.inputs = tuple(inputs)
        cast(Block, self.parent).detach_op(self).drop_all_references()

    def append_to(self, block: Block) -> None:
        """Put an op that is in no block at the end of one."""
        last = self._prev_op = block._last_op
        if last is None:
            block._first_op = self
        else:
            last._next_op = self
        block._last_op, self.parent = self, block

    def insert_before(self, other: Op) -> None:
        """Put an op that is in no block in front of another."""
        block: Any = other.parent
        before = self._prev_op = other._prev_op
        if before is None:
            block._first_op = self
        else:
            before._next_op = self
        self.parent, self._next_op, other._prev_op = block, other, self

    def move_before(self, other: Op) -> None:
        cast(Block, self.parent).detach_op(self)
        self.insert_before(other)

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
        return _number(value) if type(value) is IntegerAttr else None

    def integers(self, name: str) -> list[int]:
        """Return a dense array, or an array of integers or booleans; empty if it is absent."""
        return integers_of(self.get(name))

    def words(self, name: str) -> tuple[str, ...]:
        """Return the keywords of an enum, however it is stored; empty if absent or `none`."""
        value = self.get(name)
        if type(value) is Keywords:
            return value.data.words
        if type(value) is IntegerAttr:
            return (self.row.properties[name].cases[value.value.data],)
        return ()

    def string(self, name: str) -> str | None:
        """Return a string, or the first name in a symbol reference."""
        value = self.get(name)
        if type(value) is SymbolRefAttr:
            return value.root_reference.data
        return value.data if type(value) is StringAttr else None

    def affine_map(self, name: str) -> AffineMap:
        return cast(AffineMapAttr, self.properties[name]).data

    @property
    def function_type(self) -> FunctionType:
        """The signature of a `func.func` or `gpu.func`."""
        return cast(FunctionType, self.properties["function_type"])

    def segments(self) -> list[tuple[SSAValue, ...]]:
        """Return the operands by group, whether or not the op has `operandSegmentSizes`."""
        inputs, groups = self.inputs, self.row.operand_groups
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
        return self.segments()[list(self.row.operand_groups).index(name)]

    @property
    def enclosing(self) -> Op | None:
        region = self.parent and self.parent.parent
        return cast("Op | None", region and region.parent)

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


for _class, _alias, _slot in [
    (_Use, "_operation", "operation"),
    (_Use, "_index", "index"),
    (_Result, "_type", "type"),
    (_Result, "owner", "op"),
    (Op, "_operands", "inputs"),
    (Op, "next_op", "_next_op"),
]:
    setattr(_class, _alias, vars(_class)[_slot])


class UnknownOp(Op):
    """Host code that gpuspv cannot read. Whatever needs that code raises `problem`.

    It has no operands or regions, and never stands inside device code.
    """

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
    op = block._first_op
    while op is not None:
        ops.append(op)
        op = op._next_op
    return ops


def home_of(value: SSAValue) -> Block:
    """Return the block that defines a value."""
    owner: Any = value.owner
    block: Block = owner if type(owner) is Block else owner.parent
    return block


def integers_of(value: Attribute | None) -> list[int]:
    """Return the numbers in an `array<i32>`, an `array<i64>` or a list; else nothing."""
    if type(value) is DenseArrayBase:
        return memoryview(value.data.data).cast("q" if value.elt_type is i64 else "i").tolist()
    if type(value) is ArrayAttr:
        return [_number(item) for item in value.data]
    return []


def _number(attribute: IntegerAttr[Any]) -> int:
    """xDSL stores `true` as -1."""
    number = attribute.value.data
    return 1 if number == -1 and getattr(attribute.type, "bitwidth", 0) == 1 else number


def _first_ops(op: Operation) -> list[Operation | None]:
    firsts = []
    for region in reversed(op.regions):
        block = region._last_block
        while block is not None:
            firsts.append(block._first_op)
            block = block._prev_block
    return firsts
