"""Allocating, loading, storing and copying."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import product
from math import prod

from xdsl.ir import SSAValue

from gpuspv.abi.signature import padded_shape
from gpuspv.host import layouts, scalars
from gpuspv.host.arithmetic import combine
from gpuspv.host.code import INT64, Tree, add, address, array, dot, multiply
from gpuspv.host.function import Function, rule
from gpuspv.host.shapes import MEMREF, UnsupportedError
from gpuspv.mlir.ir import Op


def coordinates(vector: Sequence[int]) -> list[tuple[int, ...]]:
    """Return the position of each lane of a vector, in order."""
    return list(product(*map(range, vector)))


def _lane_offsets(vector: tuple[int, ...]) -> list[int]:
    """Return where each lane lies in a memref's element, which is padded."""
    row, padded_row = (vector[-1], padded_shape(vector)[-1]) if vector else (1, 1)
    return [lane // row * padded_row + lane % row for lane in range(prod(vector))]


def position(f: Function, memref: SSAValue, indices: Sequence[Tree]) -> Tree:
    """Count the elements from the aligned pointer to one of them."""
    return dot(indices, layouts.strides(f, memref), layouts.offset(f, memref))


def _lane_positions(
    f: Function, value: SSAValue, memref: SSAValue, indices: Sequence[Tree]
) -> list[Tree]:
    """Count the scalars up to each lane of an element, or of a slice of scalar elements."""
    element, vector = f.shape(memref).vector, f.shape(value).vector
    first = multiply(position(f, memref, indices), prod(padded_shape(element)))
    if prod(vector) == 1:
        return [first]
    first = f.let(INT64, first, "at") if isinstance(first, list) else first
    if element:
        return [add(first, lane) for lane in _lane_offsets(element)]
    steps = layouts.strides(f, memref)[-len(vector) :]
    if len(steps) < len(vector):
        raise UnsupportedError("the vector has more dimensions than the memref")
    return [dot(lane, steps, first) for lane in coordinates(vector)]


def load_scalar(f: Function, memref: SSAValue, at: Tree) -> Tree:
    scalar = f.shape(memref).scalar
    encoded = scalars.is_stored_as_bits(scalar)
    stored = f.declare("declare", scalars.stored_type(scalar), hint="bits" if encoded else "load")
    f.check("load", address(f[memref]), at, address(stored), ["size_of", stored])
    if not encoded:
        return stored
    return f.let(scalars.value_type(scalar), scalars.from_stored(stored, scalar), "load")


def store_scalar(f: Function, memref: SSAValue, at: Tree, value: Tree) -> None:
    scalar = f.shape(memref).scalar
    type = scalars.stored_type(scalar)
    stored = ["temporary", type, scalars.to_stored(value, scalar)]
    f.check("store", address(f[memref]), at, stored, ["size_of_type", type])


def load(f: Function, result: SSAValue, memref: SSAValue, indices: Sequence[Tree]) -> None:
    positions = _lane_positions(f, result, memref, indices)
    f.bind(result, [load_scalar(f, memref, at) for at in positions])


def store(f: Function, value: SSAValue, memref: SSAValue, indices: Sequence[Tree]) -> None:
    for at, lane in zip(_lane_positions(f, value, memref, indices), f.parts(value), strict=True):
        store_scalar(f, memref, at, lane)


@rule("memref.load", "vector.load")
def _load(f: Function, op: Op) -> None:
    memref, *indices = op.inputs
    load(f, op.results[0], memref, f.parts(*indices))


@rule("memref.store", "vector.store")
def _store(f: Function, op: Op) -> None:
    value, memref, *indices = op.inputs
    store(f, value, memref, f.parts(*indices))


@rule("memref.atomic_rmw")
def _atomic(f: Function, op: Op) -> None:
    """Host code runs on one thread."""
    (value, memref, *indices), (old,) = op.inputs, op.results
    load(f, old, memref, f.parts(*indices))
    new = combine(op.words("kind")[0], f.shape(old).scalar, f[old], f[value])
    store_scalar(f, memref, position(f, memref, f.parts(*indices)), new)


@rule("memref.generic_atomic_rmw")
def _generic_atomic(f: Function, op: Op) -> None:
    (memref, *indices), (result,) = op.inputs, op.results
    body = op.regions[0].block
    load(f, body.args[0], memref, f.parts(*indices))
    (new,) = f.run(body).inputs
    store(f, new, memref, f.parts(*indices))
    f.bind(result, f.parts(body.args[0]))


def allocate(f: Function, op: Op, dynamic: Sequence[SSAValue], owner: str = "heap") -> None:
    result = op.results[0]
    shape = f.shape(result)
    sizes = f.parts(*dynamic)[: shape.layout.sizes.count(None)]
    f.define(result, layouts.unattached(shape, sizes))
    f.check("allocate", address(f[result]), [owner], op.integer("alignment") or 0)


@rule("memref.alloc", "memref.alloca")
def _alloc(f: Function, op: Op) -> None:
    allocate(f, op, op.inputs, "stack" if op.name == "memref.alloca" else "heap")


@rule("memref.dealloc")
def _dealloc(f: Function, op: Op) -> None:
    f.check("deallocate", address(f[op.inputs[0]]))


@rule("memref.realloc")
def _realloc(f: Function, op: Op) -> None:
    (source, *dynamic), (result,) = op.inputs, op.results
    allocate(f, op, dynamic)
    shared = array(INT64, [["minsi", *layouts.sizes(f, source), *layouts.sizes(f, result)]])
    to, origin = (
        f.let(MEMREF, ["strided", f[each], 0, 1, shared, array(INT64, [1])], "kept")
        for each in (result, source)
    )
    f.check("copy_memref", address(to), address(origin))
    f.check("deallocate", address(f[source]))


@rule("memref.reshape")
def _reshape(f: Function, op: Op) -> None:
    (source, shape), (result,) = op.inputs, op.results
    if f.shape(result).kind == "unranked":
        raise UnsupportedError("in host code, memref.reshape needs a result of known rank")
    scalar = f.shape(shape).scalar
    dynamic = [
        scalars.signed(load_scalar(f, shape, position(f, shape, [dimension])), scalar)
        for dimension, size in enumerate(f.shape(result).layout.sizes)
        if size is None
    ]
    f.define(result, layouts.unattached(f.shape(result), dynamic))
    f.check("view", address(f[result]), address(f[source]), 0)


@rule("memref.copy")
def _copy(f: Function, op: Op) -> None:
    source, target = op.inputs
    f.check("copy_memref", address(f[target]), address(f[source]))


def fill(f: Function, memref: SSAValue, value: SSAValue) -> None:
    shape = f.shape(memref)
    if (f.shape(value).scalar, f.shape(value).vector) != (shape.scalar, shape.vector):
        raise UnsupportedError("the value must have the type of the memref's elements")
    element: list[Tree] = [0] * prod(padded_shape(shape.vector))
    for at, lane in zip(_lane_offsets(shape.vector), f.parts(value), strict=True):
        element[at] = scalars.to_stored(lane, shape.scalar)
    f.check("fill_memref", address(f[memref]), array(scalars.stored_type(shape.scalar), element))


@rule("memref.get_global")
def _get_global(f: Function, op: Op) -> None:
    (result,) = op.results
    f.define(result, layouts.unattached(f.shape(result), []))
    f.check("get_global", address(f[result]), address(f.program.global_named_by(op)))


@rule("memref.prefetch")
def _hint(f: Function, op: Op) -> None:
    """A hint changes no result."""
