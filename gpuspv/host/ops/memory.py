"""Allocating, loading, storing and copying."""

from __future__ import annotations

from collections.abc import Sequence
from math import prod
from typing import Literal

from xdsl.ir import SSAValue

from gpuspv.abi.signature import padded_shape
from gpuspv.host import scalars
from gpuspv.host.expressions import (
    INT64,
    MEMREF,
    add,
    address,
    array,
    dot,
    multiply,
    runtime,
    temporary,
)
from gpuspv.host.function import HostFunction, rule
from gpuspv.host.host_types import UntranslatableError
from gpuspv.host.ops import layouts
from gpuspv.host.ops.arithmetic import combine
from gpuspv.host.tree import Constant, Expression, SizeOf, Unary
from gpuspv.mlir.analysis import vector_lanes
from gpuspv.mlir.ir.op import Op


def position(function: HostFunction, memref: SSAValue, indices: Sequence[Expression]) -> Expression:
    """Count the elements from the aligned pointer to one of them."""
    return dot(indices, layouts.strides(function, memref), layouts.offset(function, memref))


def _lane_positions(
    function: HostFunction, value: SSAValue, memref: SSAValue, indices: Sequence[Expression]
) -> list[Expression]:
    """Count the scalars up to each lane of an element, or of a slice of scalar elements."""
    element, vector = function.type_of(memref).vector, function.type_of(value).vector
    first = multiply(position(function, memref, indices), prod(padded_shape(element)))
    if prod(vector) == 1:
        return [first]
    first = function.let(INT64, first, "at") if isinstance(first, tuple) else first
    if element:
        return [add(first, lane) for lane in vector_lanes.lane_offsets(element)]
    steps = layouts.strides(function, memref)[-len(vector) :]
    return [dot(lane, steps, first) for lane in vector_lanes.positions(vector)]


def load_scalar(function: HostFunction, memref: SSAValue, at: Expression) -> Expression:
    scalar = function.type_of(memref).scalar
    encoded = scalars.is_stored_as_bits(scalar)
    hint = "bits" if encoded else "load"
    stored = function.declare(scalars.stored_type(scalar), hint)
    function.check("load", address(function[memref]), at, address(stored), Unary(stored, "size_of"))
    if not encoded:
        return stored
    return function.let(scalars.value_type(scalar), scalars.from_stored(stored, scalar), "load")


def store_scalar(
    function: HostFunction, memref: SSAValue, at: Expression, value: Expression
) -> None:
    scalar = function.type_of(memref).scalar
    type = scalars.stored_type(scalar)
    stored = temporary(type, scalars.to_stored(value, scalar))
    function.check("store", address(function[memref]), at, stored, SizeOf(type))


def load(
    function: HostFunction, result: SSAValue, memref: SSAValue, indices: Sequence[Expression]
) -> None:
    positions = _lane_positions(function, result, memref, indices)
    function.bind(result, [load_scalar(function, memref, at) for at in positions])


def store(
    function: HostFunction, value: SSAValue, memref: SSAValue, indices: Sequence[Expression]
) -> None:
    positions = _lane_positions(function, value, memref, indices)
    for at, lane in zip(positions, function.parts(value), strict=True):
        store_scalar(function, memref, at, lane)


@rule("memref.load", "vector.load")
def _load(function: HostFunction, op: Op) -> None:
    memref, *indices = op.inputs
    load(function, op.results[0], memref, function.parts(*indices))


@rule("memref.store", "vector.store")
def _store(function: HostFunction, op: Op) -> None:
    value, memref, *indices = op.inputs
    store(function, value, memref, function.parts(*indices))


@rule("memref.atomic_rmw")
def _atomic(function: HostFunction, op: Op) -> None:
    """Host code runs on one thread."""
    (value, memref, *indices), (old,) = op.inputs, op.results
    load(function, old, memref, function.parts(*indices))
    new = combine(op.words("kind")[0], function.type_of(old).scalar, function[old], function[value])
    store_scalar(function, memref, position(function, memref, function.parts(*indices)), new)


@rule("memref.generic_atomic_rmw")
def _generic_atomic(function: HostFunction, op: Op) -> None:
    (memref, *indices), (result,) = op.inputs, op.results
    body = op.regions[0].block
    load(function, body.args[0], memref, function.parts(*indices))
    (new,) = function.run(body).inputs
    store(function, new, memref, function.parts(*indices))
    function.bind(result, function.parts(body.args[0]))


def allocate(
    function: HostFunction,
    op: Op,
    dynamic: Sequence[SSAValue],
    owner: Literal["heap", "stack"] = "heap",
) -> None:
    result = op.results[0]
    type_ = function.type_of(result)
    sizes = function.parts(*dynamic)[: type_.layout.sizes.count(None)]
    function.define(result, layouts.unattached(type_, sizes))
    call = "allocate_uninitialized" if "gpuspv.uninitialized" in op.attributes else "allocate"
    function.check(call, address(function[result]), Constant(owner), op.integer("alignment") or 0)


@rule("memref.alloc", "memref.alloca")
def _alloc(function: HostFunction, op: Op) -> None:
    allocate(function, op, op.inputs, "stack" if op.name == "memref.alloca" else "heap")


@rule("memref.dealloc")
def _dealloc(function: HostFunction, op: Op) -> None:
    function.check("deallocate", address(function[op.inputs[0]]))


@rule("memref.realloc")
def _realloc(function: HostFunction, op: Op) -> None:
    (source, *dynamic), (result,) = op.inputs, op.results
    allocate(function, op, dynamic)
    (old_size,), (new_size,) = layouts.sizes(function, source), layouts.sizes(function, result)
    shared = array(INT64, [runtime("minsi", old_size, new_size)])
    to, origin = (
        function.let(
            MEMREF, runtime("strided", function[each], 0, 1, shared, array(INT64, [1])), "kept"
        )
        for each in (result, source)
    )
    function.check("copy_memref", address(to), address(origin))
    function.check("deallocate", address(function[source]))


@rule("memref.copy")
def _copy(function: HostFunction, op: Op) -> None:
    source, target = op.inputs
    function.check("copy_memref", address(function[target]), address(function[source]))


def fill(function: HostFunction, memref: SSAValue, value: SSAValue) -> None:
    type_ = function.type_of(memref)
    if (function.type_of(value).scalar, function.type_of(value).vector) != (
        type_.scalar,
        type_.vector,
    ):
        raise UntranslatableError("the value must have the type of the memref's elements")
    element: list[Expression] = [0] * prod(padded_shape(type_.vector))
    for at, lane in zip(
        vector_lanes.lane_offsets(type_.vector), function.parts(value), strict=True
    ):
        element[at] = scalars.to_stored(lane, type_.scalar)
    pattern = array(scalars.stored_type(type_.scalar), element)
    function.check("fill_memref", address(function[memref]), pattern)


@rule("memref.get_global")
def _get_global(function: HostFunction, op: Op) -> None:
    (result,) = op.results
    function.define(result, layouts.unattached(function.type_of(result), []))
    variable = function.definitions.global_named_by(op)
    function.check("get_global", address(function[result]), address(variable))


@rule("memref.prefetch")
def _hint(function: HostFunction, op: Op) -> None:
    """A hint changes no result."""
