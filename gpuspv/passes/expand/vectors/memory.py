"""Vector loads and stores. A lane that is masked off or out of bounds touches no memory."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any, cast

from xdsl.dialects.builtin import MemRefType, VectorType
from xdsl.ir import Attribute, SSAValue

from gpuspv.abi.signature import padded_shape
from gpuspv.mlir.analysis.vector_lanes import positions
from gpuspv.mlir.builder import Value
from gpuspv.mlir.ir import types
from gpuspv.mlir.ir.affine import dimensions_of
from gpuspv.mlir.ir.constants import dense_array
from gpuspv.mlir.ir.op import Op
from gpuspv.passes.expand import views
from gpuspv.passes.expand.builder import Index, add, dot, product
from gpuspv.passes.expand.combining import convert
from gpuspv.passes.expand.vectors.lanes import LaneBuilder

Indices = Sequence[Index]


class _Access:
    """Moves elements between a memref and the vector that an op gives or takes."""

    def __init__(self, b: LaneBuilder, op: Op) -> None:
        self.b = b
        operands = dict(zip(op.row.operand_groups, op.segments(), strict=True))
        (self.memref,) = operands["base"]
        self.indices = b.indices(operands["indices"])
        type = (op.results or operands["value"])[0].type
        self._element = types.element_of(self.memref.type)
        self._holds_vectors = isinstance(self._element, VectorType)
        self._inner = types.shape_of(self._element)
        shape = types.shape_of(type)
        self.shape = shape[: len(shape) - len(self._inner)]
        """Of the vector, in the memref's elements, which may be vectors themselves."""
        self._output = b.output(type) if op.results else None
        self._padding = operands.get("padding", ())
        self._given = [b.lanes(value) for value in operands.get("value", ())]
        """What a store writes, or what a load gives in the lanes that it skips."""
        self.masks = [b.lanes(mask) for mask in operands.get("mask", ())]

    def move(
        self, position: Indices, indices: Indices, *tests: Value, unmasked: Value | None = None
    ) -> None:
        """Move one element if all tests hold. `unmasked` is the test of a `vector.mask`."""
        b = self.b
        is_active = unmasked
        for test in tests:
            is_active = test if is_active is None else is_active & test
        if self._output is None:
            store = partial(b.store, self._element_at(position), self.memref, indices)
            if is_active is None:
                store()
            else:
                b.guarded(is_active, store)
            return
        load = partial(b.load, self.memref, indices)
        if is_active is None:
            element = load()
        else:
            fallback = b.wrap(self._padding[0]) if self._padding else self._element_at(position)
            if unmasked is not None and b.passthru is not None:
                fallback = unmasked.select(fallback, b.passthru.at(position))
            (element,) = b.guarded(is_active, load, [fallback])
        if not self._holds_vectors:
            self._output.put(position, element)
            return
        for inner in positions(self._inner):
            lane = b.value(
                "vector.extract",
                element,
                static_position=dense_array(inner),
                type=types.element_of(self._element),
            )
            self._output.put([*position, *inner], lane)

    def finish(self) -> Sequence[Value]:
        return [] if self._output is None else [self._output.finish()]

    def _element_at(self, position: Indices) -> Value:
        if not self._holds_vectors:
            return self._given[0].at(position)
        lanes = [self._given[0].at([*position, *inner]) for inner in positions(self._inner)]
        return self.b.value("vector.from_elements", lanes, type=self._element)


def _moved(indices: Indices, position: Indices) -> Indices:
    """Return a lane's indices, for a vector that lies along the last dimensions from `indices`."""
    return list(map(add, indices, [*[0] * len(indices), *position][len(position) :]))


def contiguous(b: LaneBuilder, op: Op) -> Sequence[Value]:
    access = _Access(b, op)

    def step(position: Indices) -> None:
        indices = _moved(access.indices, position)
        access.move(position, indices, *(mask.at(position) for mask in access.masks))

    b.each(access.shape, step)
    return access.finish()


def can_view_as_scalars(memref: Attribute) -> bool:
    """Tell whether `vector.type_cast` can take a memref of vectors apart."""
    vector = types.shape_of(types.element_of(memref))
    is_static = types.DYNAMIC not in types.shape_of(memref)
    is_dense = cast("MemRefType[Any]", memref).layout == types.NONE
    return is_static and is_dense and padded_shape(vector) == vector


def large_element(b: LaneBuilder, op: Op) -> Sequence[Value]:
    """Load or store one element of a memref of large vectors."""
    stored, (memref, *indices) = ((), op.inputs) if op.results else (op.inputs[:1], op.inputs[1:])
    type = cast("MemRefType[Any]", memref.type)
    vector, shape = type.element_type, types.shape_of(type.element_type)
    whole = (*types.shape_of(type), *shape)
    flat = types.memref_type(types.element_of(vector), whole, space=type.memory_space)
    scalars, outer = b.value("vector.type_cast", memref, type=flat).ssa, b.indices(indices)
    if not stored:
        return [b.build(vector, lambda position: b.load(scalars, [*outer, *position]))]
    lanes = b.lanes(stored[0])
    b.each(shape, lambda position: b.store(lanes.at(position), scalars, [*outer, *position]))
    return []


def packed(b: LaneBuilder, op: Op) -> Sequence[Value]:
    """Expand or compress: the active lanes lie side by side in memory."""
    access = _Access(b, op)
    (mask,) = access.masks
    outer, last = access.indices[:-1], access.indices[-1:]

    def step(position: Indices, *next_index: Value) -> list[Value]:
        is_active = mask.at(position)
        access.move(position, [*outer, *next_index], is_active)
        return [index + is_active.select(1, 0) for index in next_index]

    b.each(access.shape, step, *b.values(last))
    return access.finish()


def scattered(b: LaneBuilder, op: Op) -> Sequence[Value]:
    access = _Access(b, op)
    offsets, (mask,) = b.lanes(op.group("offsets")[0]), access.masks
    type = cast("MemRefType[Any]", access.memref.type)
    if len(access.indices) > 1 and type.layout == types.NONE:
        # Front ends reach every row from one, with offsets that go past its end.
        layout = views.strided(b, access.memref)
        flat = types.memref_type(type.element_type, [types.DYNAMIC], space=type.memory_space)
        whole = views.Strided(0, [product(layout.sizes)], [1])
        access.memref = views.reinterpret(b, access.memref, flat, whole).ssa
        access.indices = [dot(access.indices, layout.strides)]

    def step(position: Indices) -> None:
        indices = _moved(access.indices, [convert(offsets.at(position), types.INDEX)])
        unmasked = None if b.mask is None else b.mask.at(position)
        access.move(position, indices, mask.at(position), unmasked=unmasked)

    b.each(access.shape, step)
    return access.finish()


def _is_plain(op: Op, memref: SSAValue, along: Sequence[int | None]) -> bool:
    """Tell whether an unmasked transfer is a `vector.load` or a `vector.store`."""
    type = cast("MemRefType[Any]", memref.type)
    strides, _ = types.strides_of(type) or ((), 0)
    is_minor = list(along) == list(range(len(strides) - len(along), len(strides)))
    is_adjacent = strides[-1:] == (1,) and not isinstance(type.element_type, VectorType)
    return is_minor and is_adjacent and all(op.integers("in_bounds"))


def transfer(b: LaneBuilder, op: Op) -> Sequence[Value]:
    (memref,), start = op.group("base"), op.group("indices")
    # The memref's dimension that each of the vector's runs along. None broadcasts.
    along = dimensions_of(op.affine_map("permutation_map"))
    if b.mask is None and not op.group("mask") and not b.loops and _is_plain(op, memref, along):
        if op.results:
            return [b.value("vector.load", memref, start, type=op.results[0].type)]
        return b.values(b.op("vector.store", op.inputs[0], memref, start).results)
    access, in_bounds = _Access(b, op), op.integers("in_bounds")
    mask = access.masks[0] if access.masks else b.mask
    # A mask has the vector's axes in the memref's order, without those that broadcast.
    axes = sorted(
        (dimension, axis) for axis, dimension in enumerate(along) if dimension is not None
    )
    sizes = {d: b.size_of(memref, d) for d, axis in axes if not in_bounds[axis]}

    def step(position: Indices) -> None:
        indices, tests = list(access.indices), []
        for dimension, axis in axes:
            indices[dimension] = add(indices[dimension], position[axis])
            if dimension in sizes:
                tests.append(b.is_below(indices[dimension], sizes[dimension]))
        unmasked = None if mask is None else mask.at([position[axis] for _, axis in axes])
        access.move(position, indices, *tests, unmasked=unmasked)

    b.each(access.shape, step)
    return access.finish()
