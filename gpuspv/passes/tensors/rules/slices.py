"""Ops that take a slice from a tensor, or put a slice or an element into one."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple, cast

from xdsl.ir import Attribute

from gpuspv.mlir.dialects.tensor import kept_dimensions
from gpuspv.mlir.ir import types
from gpuspv.mlir.ir.op import Op
from gpuspv.passes.tensors.expressions import Expr
from gpuspv.passes.tensors.graph import Shape, Stored, Tensor, Work
from gpuspv.passes.tensors.indices import (
    ONE,
    ZERO,
    Index,
    axes_of,
    counters,
    product,
)
from gpuspv.passes.tensors.kernel import Kernel
from gpuspv.passes.tensors.rules.elements import element_position
from gpuspv.passes.tensors.rules.reshapes import picked
from gpuspv.passes.tensors.scalars import choose, within
from gpuspv.passes.tensors.translation import Translation, rule

_MOST_INSERTIONS = 8
"""That a kernel tests one after another. Further slices are written in place."""


class Slice(NamedTuple):
    offsets: Shape
    sizes: Shape
    strides: Shape
    kept: list[int]
    """The dimensions that the slice's own type has."""

    @classmethod
    def of(cls, t: Translation, op: Op, whole: Tensor, part: Attribute) -> Slice:
        offsets, sizes, strides = (
            t.mixed(op, op.integers(f"static_{group}"), group, are_sizes=group == "sizes")
            for group in ("offsets", "sizes", "strides")
        )
        for offset, size, stride, limit in zip(offsets, sizes, strides, whole.shape, strict=True):
            t.require_inside(op, [offset, offset + (size - 1) * stride], limit, product(sizes))
        kept = kept_dimensions(types.static(op.integers("static_sizes")), types.sizes_of(part))
        return cls(offsets, sizes, strides, kept or [])

    def position(self, indices: Sequence[Index]) -> Shape:
        """Return where one of its elements lies in the whole."""
        given = dict(zip(self.kept, indices, strict=True))
        steps = enumerate(zip(self.offsets, self.strides, strict=True))
        return tuple(offset + given.get(n, ZERO) * stride for n, (offset, stride) in steps)


class Window(Stored):
    """A slice of a stored tensor, which can be written in place."""

    def __init__(self, whole: Stored, part: Slice) -> None:
        super().__init__(whole.buffer, picked(part.sizes, part.kept))
        self._whole, self._part = whole, part
        self.is_whole = False

    def address(self, indices: Sequence[Index]) -> Shape:
        return self._whole.address(self._part.position(indices))


def tile_in_place(t: Translation, loop: Op, position: int) -> Window | None:
    """Return a loop's output, if it is a tile of an outer `scf.forall` that only it works on."""
    tile, result = loop.group("outputs")[position], loop.results[position]
    taken, put = tile.owner, result.get_user_of_unique_use()
    if not (isinstance(taken, Op) and taken.name == "tensor.extract_slice" and tile.has_one_use()):
        return None
    if not (isinstance(put, Op) and put.name == "tensor.parallel_insert_slice"):
        return None
    shared, lists = taken.inputs[0], ("static_offsets", "static_sizes", "static_strides")
    is_same = put.inputs[1:] == taken.inputs and all(put.get(n) == taken.get(n) for n in lists)
    if not is_same or shared.uses.get_length() != 2:
        return None
    whole = cast(Stored, t.tensor(taken, shared))
    return Window(whole, Slice.of(t, taken, whole, tile.type))


@rule("tensor.extract_slice")
def _extract_slice(t: Translation, op: Op) -> Tensor:
    source = t.tensor(op, op.inputs[0])
    part = Slice.of(t, op, source, op.results[0].type)
    return t.graph.define(op, picked(part.sizes, part.kept), lambda at: source[part.position(at)])


def write_slice(t: Translation, op: Op, source: Tensor, target: Stored, anchor: Op) -> None:
    """Do an `insert_slice` in place."""
    part = Slice.of(t, op, target, op.inputs[0].type)
    sizes = zip(picked(part.sizes, part.kept), source.shape, strict=True)
    indices = counters(t.require_equal(op, *pair) for pair in sizes)
    store = target.store(part.position(indices), source[indices])
    t.graph.steps.append(Work(Kernel(axes_of(indices), (store,)), op, anchor))


def _is_updated_in_place(t: Translation, whole: Tensor) -> bool:
    is_owned = isinstance(whole, Stored) and whole.buffer.owner is t.graph
    return is_owned or whole.insertions >= _MOST_INSERTIONS


def _inserted(t: Translation, op: Op, source: Tensor, whole: Tensor, part: Slice) -> Tensor:
    def element(at: Shape) -> Expr:
        conditions, inner = [], []
        for index, offset, size, stride in zip(at, *part[:3], strict=True):
            conditions.append(within(index - offset, size * stride))
            conditions.append(within((index - offset) % stride, ONE))
            inner.append(ZERO if size is ONE else (index - offset) // stride)
        return choose(conditions, source[picked(inner, part.kept)], whole[at])

    result = t.graph.define(op, whole.shape, element)
    result.insertions = whole.insertions + 1
    return result


@rule("tensor.insert_slice")
def _insert_slice(t: Translation, op: Op) -> Tensor:
    source, whole = (t.tensor(op, value) for value in op.inputs[:2])
    if _is_updated_in_place(t, whole) or min(op.integers("static_strides"), default=1) < 1:
        target = t.graph.copy(op, whole)
        write_slice(t, op, source, target, op)
        return target
    part = Slice.of(t, op, whole, op.inputs[0].type)
    for pair in zip(picked(part.sizes, part.kept), source.shape, strict=True):
        t.require_equal(op, *pair)
    return _inserted(t, op, source, whole, part)


@rule("tensor.insert")
def _insert(t: Translation, op: Op) -> Tensor:
    value, whole = t.scalar(op.inputs[0]), t.tensor(op, op.inputs[1])
    position, ones = element_position(t, op, whole), (ONE,) * len(whole.shape)
    if not _is_updated_in_place(t, whole):
        source = t.graph.define(op, (), lambda _: value)
        return _inserted(t, op, source, whole, Slice(position, ones, ones, []))
    target = t.graph.copy(op, whole)
    t.graph.steps.append(Work(Kernel((), (target.store(position, value),)), op, op, is_scalar=True))
    return target
