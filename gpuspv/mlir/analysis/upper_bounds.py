"""The most that a size can be. Unlike a range, it sees terms cancel, as in `min(i + 4, n) - i`."""

from __future__ import annotations

from collections import Counter
from itertools import product
from typing import cast

from xdsl.ir import OpResult, SSAValue

from gpuspv.mlir.analysis.device import described
from gpuspv.mlir.analysis.ranges import Ranges, arith_name
from gpuspv.mlir.ir import types
from gpuspv.mlir.ir.folding import integer_of
from gpuspv.mlir.ir.op import Op

Sum = Counter[SSAValue | None]
"""Each term's coefficient. The term None is the constant 1."""

_DEEPEST = 8
_MOST_SUMS = 16


class UpperBounds:
    def __init__(self, module: Op) -> None:
        self._ranges = Ranges(described(module))

    def of(self, index: SSAValue) -> int:
        """Arithmetic on a size is taken not to overflow."""
        return min(map(self._greatest, _sums_above(index, 1, _DEEPEST)))

    def _greatest(self, terms: Sum) -> int:
        return sum(
            factor if term is None else max(factor * end for end in self._ranges.of(term))
            for term, factor in terms.items()
        )


def _sums_above(value: SSAValue, factor: int, depth: int) -> list[Sum]:
    """Return sums that are each at least `factor` times a value."""
    if (known := integer_of(value)) is not None:
        return [Counter({None: factor * known})]
    op, itself = value.owner, Sum({value: factor})
    if not depth or not isinstance(op, Op):
        return [itself]

    def above(operand: SSAValue, scale: int = 1) -> list[Sum]:
        return _sums_above(operand, factor * scale, depth - 1)

    found: list[Sum] = []
    name = arith_name(op)
    if name in ("arith.addi", "arith.subi"):
        sides = above(op.inputs[0]), above(op.inputs[1], -1 if name == "arith.subi" else 1)
        found = [_added(left, right) for left, right in product(*sides)]
    elif name == "arith.muli":
        for scaled, scale in op.inputs, op.inputs[::-1]:
            if (number := integer_of(scale)) is not None:
                found = above(scaled, number)
    elif name == ("arith.minsi" if factor > 0 else "arith.maxsi"):
        found = above(op.inputs[0]) + above(op.inputs[1])
    elif name == "memref.dim" and (dimension := integer_of(op.inputs[1])) is not None:
        size = _given_size(op.inputs[0], dimension)
        if size is not None:
            found = [Counter({None: factor * size})] if isinstance(size, int) else above(size)
    return [*found[:_MOST_SUMS], itself]


def _added(left: Sum, right: Sum) -> Sum:
    total = left.copy()
    total.update(right)  # Unlike `+`, this keeps negative coefficients.
    return total


def _given_size(memref: SSAValue, dimension: int) -> SSAValue | int | None:
    """Return what a view or an allocation was told that one of its sizes is."""
    while isinstance(memref, OpResult) and memref.op.name == "memref.cast":
        memref = cast(Op, memref.op).inputs[0]
    sizes, op = types.shape_of(memref.type), memref.owner
    if not 0 <= dimension < len(sizes):
        return None
    if isinstance(op, Op) and op.name == "memref.reinterpret_cast":
        sizes = tuple(op.integers("static_sizes"))
    if sizes[dimension] != types.DYNAMIC:
        return sizes[dimension]
    if isinstance(op, Op) and "sizes" in op.row.operand_groups:
        return op.group("sizes")[sizes[:dimension].count(types.DYNAMIC)]
    return None
