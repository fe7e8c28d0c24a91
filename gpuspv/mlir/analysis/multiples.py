"""Which powers of two an integer, or the position of a vector in memory, is sure to divide by."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, cast

from xdsl.dialects.builtin import MemRefType
from xdsl.ir import BlockArgument, SSAValue

from gpuspv.mlir.analysis.intervals import ARITH_NAMES
from gpuspv.mlir.ir.folding import integer_of
from gpuspv.mlir.ir.op import Op
from gpuspv.mlir.ir.types import layout_of

_ALL = 64
_DEEPEST = 6
_KEEP_COMMON_ZEROS = frozenset(
    f"arith.{name}"
    for name in ("addi", "subi", "ori", "minsi", "minui", "maxsi", "maxui", "remsi", "remui")
) | {"arith.index_cast", "arith.index_castui", "arith.extsi", "arith.extui"}


def row_alignment(memref: SSAValue, indices: Sequence[SSAValue], rank: int) -> int:
    """Return a number of elements that divides the start of each row of a vector at `indices`.

    The vector lies along the memref's last `rank` dimensions.
    """
    layout = layout_of(cast("MemRefType[Any]", memref.type))
    if layout.strides is None:
        strides = [sum(map(_zeros_of, layout.sizes[axis + 1 :])) for axis in range(len(indices))]
    else:
        strides = list(map(_zeros_of, layout.strides))
    terms = [_low_zeros(index) + stride for index, stride in zip(indices, strides, strict=True)]
    offset, view = _zeros_of(layout.offset), memref.owner
    if layout.offset is None and isinstance(view, Op) and view.name == "memref.reinterpret_cast":
        offset = _low_zeros(view.inputs[1]) if view.group("offsets") else offset
    return 1 << min(offset, *terms, *strides[len(indices) - rank : -1], _ALL)


def _zeros_of(number: int | None) -> int:
    """None stands for any number."""
    if number is None:
        return 0
    return (number & -number).bit_length() - 1 if number else _ALL


def _low_zeros(value: SSAValue, depth: int = _DEEPEST) -> int:
    """Return how many of an integer's lowest bits are sure to be zero."""
    if (number := integer_of(value)) is not None or depth == 0:
        return _zeros_of(number)
    if isinstance(value, BlockArgument):
        loop = cast("Op", value.block.parent_op())
        if loop.name != "scf.for" or value.index > 0:
            return 0
        start, _, step = loop.inputs[:3]
        return min(_low_zeros(start, depth - 1), _low_zeros(step, depth - 1))
    op = cast("Op", value.owner)
    name, zeros = ARITH_NAMES.get(op.name, op.name), (_low_zeros(x, depth - 1) for x in op.inputs)
    if name == "arith.muli":
        return sum(zeros)
    if name == "arith.shli":
        return next(zeros) + min(max(integer_of(op.inputs[1]) or 0, 0), _ALL)
    if name == "arith.andi":
        return max(zeros)
    return min(zeros) if name in _KEEP_COMMON_ZEROS else 0
