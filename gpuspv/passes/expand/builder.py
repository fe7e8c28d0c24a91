"""What every expansion builds with: shared constants, moved blocks and index arithmetic."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import reduce
from typing import cast

from xdsl.ir import Attribute, Block, SSAValue

from gpuspv.mlir.builder import Builder, Operand, Value
from gpuspv.mlir.ir import types
from gpuspv.mlir.ir.constants import float_value
from gpuspv.mlir.ir.op import Op, UnknownOp, ops_of

Index = int | Value
"""An `index` that costs no op while it is a Python number."""


class Expander(Builder):
    """A builder for one function, which moves from op to op and makes each integer once."""

    def __init__(self, function: Op) -> None:
        self.entry = function.body.blocks[0]
        super().__init__(function, self.entry)
        self._integers: dict[tuple[int, int], Value] = {}

    def move_to(self, op: Op) -> None:
        self.place, self.block, self.anchor = op, cast(Block, op.parent), op

    @contextmanager
    def at_entry(self) -> Iterator[None]:
        """Make ops that the whole function can use."""
        with self.inside(self.entry, cast("Op | None", self.entry.first_op)):
            yield

    def constant(self, number: float | Attribute, type: Attribute = types.INDEX) -> Value:
        if not isinstance(number, int):
            return super().constant(number, type)
        key = number, id(type)
        if key not in self._integers:
            with self.at_entry():
                self._integers[key] = super().constant(number, type)
        return self._integers[key]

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
            self.insert(block.detach_op(op))
        return ending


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
        return right if left == 0 else right + left
    return left if right == 0 else left + right


def multiply(left: Index, right: Index) -> Index:
    if isinstance(left, int):
        left, right = right, left
    if right == 0:
        return 0
    return left if right == 1 else left * right


def dot(lefts: Iterable[Index], rights: Iterable[Index], start: Index = 0) -> Index:
    return reduce(add, map(multiply, lefts, rights), start)


def product(factors: Iterable[Index]) -> Index:
    return reduce(multiply, factors, cast(Index, 1))
