"""Vector loads and stores. A lane that is masked off or out of bounds touches no memory."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

from gpuspv.lowering.core.context import Context
from gpuspv.lowering.core.rules import rule
from gpuspv.lowering.core.vectors import Vector, chunkwise, lanes_of
from gpuspv.lowering.memory.access import load_scalars, store_scalars
from gpuspv.lowering.memory.descriptor import Index, Memref
from gpuspv.mlir.analysis.vector_lanes import lane_number, positions
from gpuspv.mlir.ir.affine import dimensions_of
from gpuspv.mlir.ir.op import Op
from gpuspv.mlir.ir.types import shape_of
from gpuspv.spirv.values import Value


class _Lane(NamedTuple):
    address: Index
    is_active: Value


def _read(memref: Memref, lanes: Sequence[_Lane], otherwise: Sequence[Value]) -> Vector:
    spirv, values = memref.kind.type.builder, []
    for lane, fallback in zip(lanes, otherwise, strict=True):
        load = partial(load_scalars, memref, [lane.address])
        values += spirv.if_else(lane.is_active, load, partial(list, [fallback]))
    return Vector.of(values)


def _write(memref: Memref, lanes: Sequence[_Lane], vector: Vector) -> None:
    for lane, value in zip(lanes, vector.lanes(), strict=True):
        store = partial(store_scalars, memref, [lane.address], [value])
        memref.kind.type.builder.if_else(lane.is_active, store)


def _contiguous(memref: Memref, indices: Sequence[Value], shape: Sequence[int]) -> list[Index]:
    """Return the addresses of a vector that lies along a memref's last dimensions."""
    start = memref.address(indices)
    if memref.vector:
        return [start + lane for lane in memref.lane_offsets()]
    addresses = [start]
    strides = [*[1] * len(shape), *memref.strides][-len(shape) :] if shape else []
    for size, stride in zip(shape, strides, strict=True):
        steps = [coordinate * stride if coordinate else 0 for coordinate in range(size)]
        addresses = [address + step for address in addresses for step in steps]
    return addresses


def _step(memref: Memref) -> Index:
    return memref.strides[-1] if memref.strides else 1


def _masked(addresses: Sequence[Index], mask: Vector) -> list[_Lane]:
    return [_Lane(*pair) for pair in zip(addresses, mask.lanes(), strict=True)]


@rule("vector.load")
def load(context: Context, op: Op, memref: Memref, *indices: Value) -> Vector:
    addresses = _contiguous(memref, indices, shape_of(op.results[0].type))
    return Vector.of(load_scalars(memref, addresses))


@rule("vector.store")
def store(context: Context, op: Op, vector: Vector, memref: Memref, *indices: Value) -> None:
    addresses = _contiguous(memref, indices, shape_of(op.inputs[0].type))
    store_scalars(memref, addresses, vector.lanes())


def _masked_lanes(op: Op, memref: Memref, indices: Sequence[Value], mask: Vector) -> list[_Lane]:
    if op.name in ("vector.maskedload", "vector.maskedstore"):
        return _masked(_contiguous(memref, indices, shape_of(op.inputs[-1].type)), mask)
    # Expanding and compressing: the active lanes lie side by side in memory.
    index, address, lanes = indices[0].type, memref.address(indices), []
    for is_active in mask.lanes():
        lanes.append(_Lane(address, is_active))
        address = address + is_active.select(_step(memref), 0, index)
    return lanes


@rule("vector.maskedload", "vector.expandload")
def masked_load(context: Context, op: Op, memref: Memref, *operands: Any) -> Vector:
    *indices, mask, otherwise = operands
    return _read(memref, _masked_lanes(op, memref, indices, mask), otherwise.lanes())


@rule("vector.maskedstore", "vector.compressstore")
def masked_store(context: Context, op: Op, memref: Memref, *operands: Any) -> None:
    *indices, mask, vector = operands
    _write(memref, _masked_lanes(op, memref, indices, mask), vector)


def _indexed_lanes(
    context: Context, op: Op, memref: Memref, operands: Sequence[Any]
) -> list[_Lane]:
    *indices, offsets, mask, _ = operands
    kind, start = context.kind(op.inputs[-3].type), memref.address(indices)
    steps = (context.index.from_integer(kind.signed(lane), True) for lane in offsets.lanes())
    if context.mask is not None:
        mask = chunkwise(Value.__and__, mask, context.mask)
    return _masked([start + step * _step(memref) for step in steps], mask)


@rule("vector.gather")
def gather(context: Context, op: Op, memref: Memref, *operands: Any) -> Vector:
    return _read(memref, _indexed_lanes(context, op, memref, operands), operands[-1].lanes())


@rule("vector.scatter")
def scatter(context: Context, op: Op, memref: Memref, *operands: Any) -> None:
    _write(memref, _indexed_lanes(context, op, memref, operands), operands[-1])


def _mask_axes(along: Sequence[int | None]) -> list[int]:
    """A mask has the vector's axes in the memref's order, without those that broadcast."""
    pairs = [(dimension, axis) for axis, dimension in enumerate(along) if dimension is not None]
    return [axis for _, axis in sorted(pairs)]


def _transferred(
    context: Context,
    op: Op,
    memref: Memref,
    indices: Sequence[Value],
    shape: Sequence[int],
    mask: Vector | None,
) -> Iterator[_Lane]:
    # The memref's dimension that each of the vector's runs along. None broadcasts.
    along = dimensions_of(op.affine_map("permutation_map"))
    shape, in_bounds = shape[: len(along)], op.integers("in_bounds") or [0] * len(along)
    always = context.spirv.boolean().constant(True)
    moved: list[list[Value]] = []
    inside: list[list[Value]] = []
    for dimension, size, is_known in zip(along, shape, in_bounds, strict=True):
        row = [] if dimension is None else [indices[dimension] + step for step in range(size)]
        moved.append(row)
        is_checked = dimension is not None and not is_known
        inside.append([i < memref.sizes[dimension or 0] for i in row] if is_checked else [])
    mask_axes = _mask_axes(along)
    mask_shape = [shape[axis] for axis in mask_axes]
    for at in positions(shape):
        element, is_active = list(indices), always
        if mask is not None:
            is_active = mask.lane(lane_number([at[axis] for axis in mask_axes], mask_shape))
        for axis, dimension in enumerate(along):
            if dimension is not None:
                element[dimension] = moved[axis][at[axis]]
            if inside[axis]:
                is_active = inside[axis][at[axis]] & is_active
        address = memref.address(element)
        yield from (_Lane(address + lane, is_active) for lane in memref.lane_offsets())


def _mask_in_force(context: Context, own: Sequence[Vector]) -> Vector | None:
    """Return a transfer's optional mask, or else that of the enclosing `vector.mask`."""
    return own[0] if own else context.mask


@rule("vector.transfer_read")
def transfer_read(context: Context, op: Op, memref: Memref, *operands: Any) -> Vector:
    rank = len(memref.sizes)
    padding, mask = operands[rank], _mask_in_force(context, operands[rank + 1 :])
    shape = shape_of(op.results[0].type)
    lanes = list(_transferred(context, op, memref, operands[:rank], shape, mask))
    element = lanes_of(padding)
    return _read(memref, lanes, element * (len(lanes) // len(element)))


@rule("vector.transfer_write")
def transfer_write(
    context: Context, op: Op, vector: Vector, memref: Memref, *operands: Any
) -> None:
    rank = len(memref.sizes)
    mask = _mask_in_force(context, operands[rank:])
    shape = shape_of(op.inputs[0].type)
    _write(memref, list(_transferred(context, op, memref, operands[:rank], shape, mask)), vector)


@rule("vector.mask")
def masked_op(context: Context, op: Op, mask: Vector, otherwise: Vector | None = None) -> list[Any]:
    context.mask = mask
    results = context.lower_block(op.regions[0].blocks[0])
    context.mask = None
    return results if otherwise is None else [chunkwise(Value.select, mask, results[0], otherwise)]
