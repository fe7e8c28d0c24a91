"""What every expansion builds with: shared constants, moved blocks and index arithmetic."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from functools import cache, reduce
from typing import cast

from xdsl.ir import Attribute, Block, Region, SSAValue

from gpuspv.mlir import dialects
from gpuspv.mlir.builder import Builder, Operand, Value
from gpuspv.mlir.ir import types
from gpuspv.mlir.ir.blocks import append_block, new_block, new_region
from gpuspv.mlir.ir.constants import float_value
from gpuspv.mlir.ir.op import Op, UnknownOp, ops_of
from gpuspv.mlir.ir.rows import Row

Index = int | Value
"""An `index` that costs no op while it is a Python number."""

_AN_INDEX = (types.INDEX,)


class Expander(Builder):
    """A builder for one function, which moves from op to op and makes each integer once."""

    def __init__(self, function: Op) -> None:
        self.entry = function.body.blocks[0]
        super().__init__(function, self.entry)
        self.metadata: dict[tuple[Block, SSAValue], list[Value]] = {}
        """The offset, sizes and strides that a block has asked of a memref."""
        self._computed: dict[tuple[str, Block, SSAValue, SSAValue], Value] = {}
        self._integers: dict[tuple[int, int], Value] = {}

    def move_to(self, op: Op) -> None:
        self.place, self.block, self.anchor = op, cast(Block, op.parent), op

    def at_entry(self) -> AbstractContextManager[None]:
        """Make ops that the whole function can use."""
        return self.inside(self.entry, cast("Op | None", self.entry.first_op))

    def constant(self, number: float | Attribute, type: Attribute = types.INDEX) -> Value:
        if not isinstance(number, int):
            return super().constant(number, type)
        key = number, id(type)
        if key not in self._integers:
            with self.at_entry():
                self._integers[key] = super().constant(number, type)
        return self._integers[key]

    def plain(
        self,
        name: str,
        inputs: Sequence[SSAValue],
        results: Sequence[Attribute] = (),
        properties: Mapping[str, Attribute] = {},
        regions: Sequence[Region] = (),
    ) -> Op:
        """Make an op without inferring or folding anything, which is three times as fast."""
        row, defaults = _row_and_defaults(name)
        return self.insert(Op(row, inputs, results, {**defaults, **properties}, {}, regions))

    def ssa(self, operand: Index) -> SSAValue:
        return (self.constant(operand) if isinstance(operand, int) else operand).ssa

    def arithmetic(self, name: str, left: Value, right: Index) -> Value:
        """Make an op on indices, unless this block has it already."""
        inputs = left.ssa, self.ssa(right)
        key = name, self.block, *inputs
        if key not in self._computed:
            self._computed[key] = Value(self, self.plain(name, inputs, _AN_INDEX).results[0])
        return self._computed[key]

    def is_below(self, index: Index, size: Index) -> Value:
        """Compare indices as unsigned, unless this block has done that already."""
        inputs = self.ssa(index), self.ssa(size)
        key = "ult", self.block, *inputs
        if key not in self._computed:
            self._computed[key] = self.value("arith.cmpi", *inputs, predicate="ult")
        return self._computed[key]

    def size_of(self, memref: SSAValue, dimension: int) -> Value:
        inputs = memref, self.ssa(dimension)
        key = "dim", self.block, *inputs
        if key not in self._computed:
            self._computed[key] = self.value("memref.dim", *inputs)
        return self._computed[key]

    def load(self, memref: SSAValue, indices: Iterable[Index]) -> Value:
        inputs, element = [memref, *map(self.ssa, indices)], types.element_of(memref.type)
        return Value(self, self.plain("memref.load", inputs, [element]).results[0])

    def store(self, value: Value, memref: SSAValue, indices: Iterable[Index]) -> None:
        self.plain("memref.store", [value.ssa, memref, *map(self.ssa, indices)])

    def guarded(
        self, condition: Value, access: Callable[[], Value | None], otherwise: Sequence[Value] = ()
    ) -> Sequence[Value]:
        """Load or store only if a condition holds."""
        if condition.known is not None:
            return (cast("list[Value]", [access()]) if condition.known else otherwise)[
                : len(otherwise)
            ]
        regions, position = (new_region(), new_region()), (self.block, self.anchor)
        self.block, self.anchor = new_block(), None
        append_block(regions[0], self.block)
        loaded = access()
        self.plain("scf.yield", () if loaded is None else (loaded.ssa,))
        if otherwise:
            self.block = new_block()
            append_block(regions[1], self.block)
            self.plain("scf.yield", [value.ssa for value in otherwise])
        self.block, self.anchor = position
        results = [value.type for value in otherwise]
        return self.values(self.plain("scf.if", [condition.ssa], results, regions=regions).results)

    def from_bits(self, bits: int, type: Attribute) -> Value:
        """Make a scalar or a splat from the bits of one element."""
        scalar = types.element_of(type)
        return self.constant(
            float_value(bits, scalar.name) if types.is_float(scalar) else bits, type
        )

    def index(self, operand: Operand) -> Index:
        """Return a constant as its number."""
        if isinstance(operand, int):
            return operand
        value = self.wrap(operand)
        known = value.known
        return value if known is None else known

    def indices(self, operands: Iterable[Operand]) -> list[Index]:
        return [self.index(operand) for operand in operands]

    def mixed(self, op: Op, name: str, dynamic: Iterable[SSAValue]) -> list[Index]:
        """Merge a property such as `static_sizes` with the operands that fill its gaps."""
        rest = iter(dynamic)
        return [self.index(next(rest)) if n == types.DYNAMIC else n for n in op.integers(name)]

    def splice(self, block: Block, arguments: Sequence[Operand]) -> Op:
        """Move a block's ops here, and return the terminator that is left in it."""
        for argument, value in zip(block.args, arguments, strict=True):
            argument.replace_all_uses_with(self.wrap(value).ssa)
        ending = terminator_of(block)
        for op in ops_of(block)[:-1]:
            block.detach_op(op)
            self.insert(op)
        return ending


@cache
def _row_and_defaults(name: str) -> tuple[Row, dict[str, Attribute]]:
    row = dialects.row(name)
    kinds = row.properties.items()
    return row, {key: kind.default for key, kind in kinds if kind.default is not None}


def terminator_of(block: Block) -> Op:
    """Host code may end in an op that the reader did not know."""
    ending = cast(Op, block.last_op)
    if isinstance(ending, UnknownOp):
        raise ending.problem
    return ending


def functions_in(root: Op) -> list[Op]:
    """Return the functions with a body in a `gpu.module`, or a function itself."""
    ops = ops_of(root.body.block) if root.name == "gpu.module" else [root]
    return [op for op in ops if op.name in ("func.func", "gpu.func") and op.body.blocks]


def add(left: Index, right: Index) -> Index:
    if isinstance(left, int):
        return left + right if isinstance(right, int) else add(right, left)
    return (
        left if right == 0 else cast(Expander, left.builder).arithmetic("arith.addi", left, right)
    )


def multiply(left: Index, right: Index) -> Index:
    if isinstance(left, int):
        return left * right if isinstance(right, int) else multiply(right, left)
    if right in (0, 1):
        return left if right == 1 else 0
    return cast(Expander, left.builder).arithmetic("arith.muli", left, right)


def dot(lefts: Iterable[Index], rights: Iterable[Index], start: Index = 0) -> Index:
    return reduce(add, map(multiply, lefts, rights), start)


def product(factors: Iterable[Index]) -> Index:
    return reduce(multiply, factors, cast(Index, 1))
