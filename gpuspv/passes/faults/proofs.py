"""Proofs that an index is in bounds, from its range and from the loops and branches round it."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from typing import cast

from xdsl.ir import BlockArgument, SSAValue

from gpuspv.mlir.analysis.device import described
from gpuspv.mlir.analysis.lookup import ancestors
from gpuspv.mlir.analysis.ranges import Ranges, arith_name, predicate_of
from gpuspv.mlir.ir.folding import integer_of
from gpuspv.mlir.ir.op import Op
from gpuspv.passes.expand.builder import Index

_DEEPEST_CONDITION = 8
_NEGATED = {"sge": "slt", "uge": "ult", "sle": "sgt", "ule": "ugt"}


class Prover:
    def __init__(self, module: Op) -> None:
        self._ranges = Ranges(described(module))
        self.flow = self._ranges.flow

    def is_below(self, index: Index, size: Index, at: Op) -> bool:
        """Tell whether `0 <= index < size` surely holds where an op stands."""
        low, high = self._range(index)
        least_size = self._range(size)[0]
        if low >= 0 and high < least_size:
            return True
        if isinstance(index, int):
            return False
        for bound, is_signed in _upper_bounds(index.ssa, at):
            least, most = self._ranges.of(bound)
            is_size = not isinstance(size, int) and _identity(bound) == _identity(size.ssa)
            if (low if is_signed else least) >= 0 and (is_size or most <= least_size):
                return True
        return False

    def is_positive(self, value: SSAValue) -> bool:
        return self._ranges.of(value).low > 0

    def _range(self, index: Index) -> tuple[int, int]:
        return (index, index) if isinstance(index, int) else self._ranges.of(index.ssa)


def _identity(value: SSAValue) -> Hashable:
    """The checks have just made a `memref.dim` of their own."""
    op = value.owner
    if isinstance(op, Op) and op.name == "memref.dim" and integer_of(op.inputs[1]) is not None:
        return op.inputs[0], integer_of(op.inputs[1])
    return value


def _upper_bounds(value: SSAValue, at: Op) -> Iterator[tuple[SSAValue, bool]]:
    """Yield what a value is below, and whether that compares them as signed."""
    if isinstance(value, BlockArgument) and value.index == 0:
        loop = cast(Op, value.block.parent_op())
        if loop.name == "scf.for":
            yield loop.inputs[1], loop.get("unsignedCmp") is None
    for op in ancestors(at):
        branch = op.enclosing
        if branch is not None and branch.name == "scf.if":
            holds = op.parent_region() is branch.body
            yield from _implied(branch.inputs[0], holds, value, _DEEPEST_CONDITION)


def _implied(
    condition: SSAValue, holds: bool, value: SSAValue, depth: int
) -> Iterator[tuple[SSAValue, bool]]:
    op = condition.owner
    if not isinstance(op, Op) or not depth:
        return
    if op.name == ("arith.andi" if holds else "arith.ori"):
        for operand in op.inputs:
            yield from _implied(operand, holds, value, depth - 1)
    elif arith_name(op) == "arith.cmpi":
        predicate = predicate_of(op) if holds else _NEGATED.get(predicate_of(op), "")
        smaller, larger = op.inputs[:: -1 if predicate in ("sgt", "ugt") else 1]
        if smaller is value and predicate in ("slt", "ult", "sgt", "ugt"):
            yield larger, predicate[0] == "s"
