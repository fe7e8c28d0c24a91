"""Ops that only move elements: casts, reshapes, slices, pads, concatenations and gathers."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple, cast

from xdsl.dialects.builtin import TensorType
from xdsl.ir import Attribute

from gpuspv.mlir.builder import Builder
from gpuspv.mlir.dialects.memref_views import reassociation
from gpuspv.mlir.dialects.tensor import kept_dimensions
from gpuspv.mlir.ir import types
from gpuspv.mlir.ir.op import Op
from gpuspv.mlir.ir.signatures import is_signless
from gpuspv.passes.tensors.bodies import Body
from gpuspv.passes.tensors.expressions import Expr
from gpuspv.passes.tensors.graph import Shape, Stored, Tensor, Work
from gpuspv.passes.tensors.indices import (
    ONE,
    ZERO,
    Index,
    axes_of,
    counters,
    flatten,
    product,
    unflatten,
)
from gpuspv.passes.tensors.kernel import Kernel
from gpuspv.passes.tensors.memrefs import as_memref
from gpuspv.passes.tensors.rules.elements import element_position, extract
from gpuspv.passes.tensors.scalars import Operator, choose, within
from gpuspv.passes.tensors.translation import Translation, rule, unproved

_MOST_PARTS = 8
"""Of a concatenation in one kernel, which can have only so many buffers."""
_MOST_INSERTIONS = 8
"""That a kernel tests one after another. Further slices are written in place."""


def _reshaped(
    t: Translation, op: Op, source: Tensor, shape: Shape, origin: Callable[[Shape], Sequence[Index]]
) -> Tensor:
    result = t.graph.define(op, shape, lambda indices: source[origin(indices)])
    result.reshapes = source.reshapes or source
    return result


@rule("tensor.cast")
def _cast(t: Translation, op: Op) -> Tensor | None:
    (value,), (result,) = op.inputs, op.results
    source = t.function.tensors.get(value)
    if source is None:
        b = Builder.before(op)
        if not isinstance(result.type, TensorType):
            t.function.replacements[result] = value
            return None
        memref = b.op("memref.cast", value, type=as_memref(result.type)).results[0]
        return t.stored(b, memref, result.type)
    if not isinstance(result.type, TensorType):
        return source
    if len(source.shape) != len(result.type.shape):
        raise op.error(f"this tensor has rank {len(source.shape)}, not {len(result.type.shape)}")
    shape = t.refined(op, source.shape, result.type)
    return source if shape == source.shape else _reshaped(t, op, source, shape, lambda at: at)


@rule("tensor.bitcast")
def _bitcast(t: Translation, op: Op) -> Tensor:
    source, result = t.tensor(op, op.inputs[0]), op.results[0].type
    wanted = types.element_of(result)
    bits = types.integer_type(types.bit_width(wanted))

    def converted(value: Expr, type: Attribute) -> Expr:
        is_plain = all(types.is_float(each) or is_signless(each) for each in (value.type, type))
        name = "arith.bitcast" if is_plain else "builtin.unrealized_conversion_cast"
        return value if value.type is type else Operator.named(name, type)(value)

    shape = t.refined(op, source.shape, result) if isinstance(result, TensorType) else source.shape
    return t.graph.define(op, shape, lambda at: converted(converted(source[at], bits), wanted))


def _picked(indices: Sequence[Index], dimensions: Sequence[int]) -> list[Index]:
    return [indices[dimension] for dimension in dimensions]


@rule("tensor.expand_shape")
def _expand(t: Translation, op: Op) -> Tensor:
    source, groups = t.tensor(op, op.inputs[0]), reassociation(op)
    shape = t.mixed(op, op.integers("static_output_shape"), "output_shape", are_sizes=True)
    shape = t.refined(op, shape, op.results[0].type)
    for group, size in zip(groups, source.shape, strict=True):
        t.require_equal(op, product(_picked(shape, group)), size)

    def origin(at: Shape) -> list[Index]:
        return [flatten(_picked(at, group), _picked(shape, group)) for group in groups]

    return _reshaped(t, op, source, shape, origin)


@rule("tensor.collapse_shape")
def _collapse(t: Translation, op: Op) -> Tensor:
    source = t.tensor(op, op.inputs[0])
    groups = [_picked(source.shape, group) for group in reassociation(op)]

    def origin(at: Shape) -> list[Index]:
        parts = [index for each in zip(at, groups, strict=True) for index in unflatten(*each)]
        return parts or [ZERO] * len(source.shape)

    return _reshaped(t, op, source, tuple(map(product, groups)), origin)


@rule("tensor.reshape")
def _reshape(t: Translation, op: Op) -> Tensor:
    source, b = t.tensor(op, op.inputs[0]), Builder.before(op)
    (rank,) = t.tensor(op, op.inputs[1]).shape
    if rank.number is None:
        raise op.error("'tensor.reshape' needs a fixed number of sizes")

    def size(dimension: int, static: int | None) -> Index:
        if static is not None:
            return Index.of(static)
        asked = b.op("tensor.extract", op.inputs[1], [dimension])
        extract(t, asked)
        t.function.erased.append(asked)
        value = b.wrap(asked.results[0]).cast("index_cast", types.INDEX).ssa
        if value.owner is not asked:
            t.function.sizes.follow(cast(Op, value.owner))
        return t.size(op, value)

    stated = types.sizes_of(op.results[0].type) or (None,) * rank.number
    shape = tuple(size(*each) for each in enumerate(stated))
    t.require_equal(op, product(shape), source.size)
    return _reshaped(t, op, source, shape, lambda at: unflatten(flatten(at, shape), source.shape))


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
        super().__init__(whole.buffer, _picked(part.sizes, part.kept))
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
    return t.graph.define(op, _picked(part.sizes, part.kept), lambda at: source[part.position(at)])


def write_slice(t: Translation, op: Op, source: Tensor, target: Stored, anchor: Op) -> None:
    """Do an `insert_slice` in place."""
    part = Slice.of(t, op, target, op.inputs[0].type)
    sizes = zip(_picked(part.sizes, part.kept), source.shape, strict=True)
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
        return choose(conditions, source[_picked(inner, part.kept)], whole[at])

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
    for pair in zip(_picked(part.sizes, part.kept), source.shape, strict=True):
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


@rule("tensor.pad")
def _pad(t: Translation, op: Op) -> Tensor:
    source, body = t.tensor(op, op.inputs[0]), Body(t, op)
    low, high = (t.mixed(op, op.integers(f"static_{side}"), side) for side in ("low", "high"))
    shape = [
        before + size + after for before, size, after in zip(low, source.shape, high, strict=True)
    ]
    for size in shape:
        t.require_size(op, size)
    indices = counters(t.refined(op, shape, op.results[0].type))
    inner = [index - before for index, before in zip(indices, low, strict=True)]
    conditions = list(map(within, inner, source.shape))
    (padding,) = body.results(indices)
    if body.effects:
        raise op.error("the body of 'tensor.pad' may only compute", "use tensor.generate")
    return t.graph.add(op, indices, choose(conditions, source[inner], padding))


@rule("tensor.concat")
def _concat(t: Translation, op: Op) -> Tensor:
    parts, dimension = [t.tensor(op, value) for value in op.inputs], op.integer("dim") or 0
    shape = list(parts[0].shape)
    for part in parts:
        pairs = enumerate(zip(shape, part.shape, strict=True))
        shape = [a if n == dimension else t.require_equal(op, a, b) for n, (a, b) in pairs]

    def element(joined: Sequence[Tensor], at: Shape) -> Expr:
        first, *others = joined
        if not others:
            return first[at]
        length = first.shape[dimension]
        rest = (*at[:dimension], at[dimension] - length, *at[dimension + 1 :])
        return choose([within(at[dimension], length)], first[at], element(others, rest))

    def join(joined: Sequence[Tensor]) -> Tensor:
        shape[dimension] = sum((part.shape[dimension] for part in joined), ZERO)
        return t.graph.define(op, shape, lambda at: element(joined, at))

    while len(parts) > 1:
        parts = [join(parts[at : at + _MOST_PARTS]) for at in range(0, len(parts), _MOST_PARTS)]
    refined = t.refined(op, parts[0].shape, op.results[0].type)
    return _reshaped(t, op, parts[0], refined, lambda at: at)


def _gathered(t: Translation, op: Op, slices: Attribute) -> tuple[Shape, Shape]:
    """Return new indices for the slices of a gather or a scatter, and their place in the whole."""
    whole, coordinates = (t.tensor(op, value) for value in op.inputs[-2:])
    dimensions = op.integers(f"{op.name.removeprefix('tensor.')}_dims")
    batch = counters(coordinates.shape[:-1])
    inner = counters(ONE if n in dimensions else size for n, size in enumerate(whole.shape))
    position = list(inner)
    for number, dimension in enumerate(dimensions):
        coordinate = coordinates[(*batch, Index.of(number))]
        if coordinate.type is not types.INDEX:
            coordinate = Operator.named("arith.index_cast", types.INDEX)(coordinate)
        position[dimension] = Index.of(coordinate)
    if len(types.shape_of(slices)) < len(batch) + len(inner):
        inner = tuple(index for n, index in enumerate(inner) if n not in dimensions)
    return (*batch, *inner), unproved(position, whole.shape)


@rule("tensor.gather")
def _gather(t: Translation, op: Op) -> Tensor:
    indices, position = _gathered(t, op, op.results[0].type)
    return t.graph.add(op, indices, t.tensor(op, op.inputs[0])[position])


@rule("tensor.scatter")
def _scatter(t: Translation, op: Op) -> Tensor:
    source = t.tensor(op, op.inputs[0])
    indices, position = _gathered(t, op, op.inputs[0].type)
    for index, size in zip(indices, source.shape, strict=True):
        t.require_equal(op, product(axis.extent for axis in axes_of([index])), size)
    target = t.graph.copy(op, t.tensor(op, op.inputs[1]))
    store = target.store(position, source[indices])
    t.graph.steps.append(Work(Kernel(axes_of(indices), (store,)), op, op))
    return target
