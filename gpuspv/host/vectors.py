"""The `vector` dialect. A vector is one variable for each lane, so most ops only rename."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from itertools import zip_longest
from math import prod

from xdsl.ir import SSAValue

from gpuspv.abi.signature import row_major_strides
from gpuspv.host import layouts, memory, scalars
from gpuspv.host.arithmetic import FORMULAS, combine
from gpuspv.host.code import INT64, Tree, add, array, dot, join
from gpuspv.host.function import Function, rule
from gpuspv.host.memory import coordinates
from gpuspv.host.shapes import UnsupportedError
from gpuspv.mlir.affine import dimensions_of
from gpuspv.mlir.ir import Op
from gpuspv.mlir.vector_print import prints_unsigned, texts_around

_Lane = tuple[int, ...]


def _by_coordinate(function: Function, value: SSAValue) -> dict[_Lane, Tree]:
    return dict(zip(coordinates(function.shape(value).vector), function.parts(value), strict=True))


def _result_coordinates(function: Function, op: Op) -> list[_Lane]:
    return coordinates(function.shape(op.results[0]).vector)


def _gather(function: Function, op: Op, origin: Callable[[_Lane], _Lane]) -> None:
    """Make each lane of the result a lane of the first operand."""
    lanes = _by_coordinate(function, op.inputs[0])
    origins = map(origin, _result_coordinates(function, op))
    function.bind(op.results[0], [lanes[lane] for lane in origins])


@rule("vector.shape_cast", "vector.from_elements", "vector.to_elements")
def _regroup(function: Function, op: Op) -> None:
    function.bind_all(op.results, function.parts(*op.inputs))


@rule("vector.broadcast")
def _broadcast(function: Function, op: Op) -> None:
    sizes = function.shape(op.inputs[0]).vector

    def origin(lane: _Lane) -> _Lane:
        trailing = lane[len(lane) - len(sizes) :]
        return tuple(index % size for index, size in zip(trailing, sizes, strict=True))

    _gather(function, op, origin)


@rule("vector.step")
def _step(function: Function, op: Op) -> None:
    function.define(op.results[0], *range(len(_result_coordinates(function, op))))


@rule("vector.shuffle")
def _shuffle(function: Function, op: Op) -> None:
    lanes, length = function.parts(*op.inputs), prod(function.shape(op.inputs[0]).vector[1:])
    starts = [max(row, 0) * length for row in op.integers("mask")]  # -1 is poison.
    chosen = [lane for start in starts for lane in lanes[start : start + length]]
    function.bind(op.results[0], chosen)


@rule("vector.interleave")
def _interleave(function: Function, op: Op) -> None:
    pairs = zip(*map(function.parts, op.inputs), strict=True)
    function.bind(op.results[0], [lane for pair in pairs for lane in pair])


@rule("vector.deinterleave")
def _deinterleave(function: Function, op: Op) -> None:
    for first, result in enumerate(op.results):
        function.bind(result, function.parts(*op.inputs)[first::2])


@rule("vector.transpose")
def _transpose(function: Function, op: Op) -> None:
    order = op.integers("permutation")
    inverse = [order.index(dimension) for dimension in range(len(order))]
    _gather(function, op, lambda lane: tuple(lane[dimension] for dimension in inverse))


def _shifted(lane: _Lane, offsets: Sequence[int]) -> _Lane:
    return tuple(index + offset for index, offset in zip_longest(lane, offsets, fillvalue=0))


@rule("vector.extract_strided_slice")
def _extract_slice(function: Function, op: Op) -> None:
    offsets = op.integers("offsets")
    _gather(function, op, lambda lane: _shifted(lane, offsets))


@rule("vector.insert_strided_slice")
def _insert_slice(function: Function, op: Op) -> None:
    piece, lanes = (_by_coordinate(function, operand) for operand in op.inputs)
    offsets = op.integers("offsets")
    for lane, value in piece.items():
        lanes[_shifted((0,) * (len(offsets) - len(lane)) + lane, offsets)] = value
    function.bind(op.results[0], list(lanes.values()))


def _rows(
    function: Function, op: Op, vector: SSAValue, dynamic: Sequence[SSAValue]
) -> tuple[list[list[Tree]], Tree]:
    """Split a vector into the pieces that a position can name, and say which one it does."""
    indices, shape = function.mixed(op, "static_position", dynamic), function.shape(vector).vector
    length, lanes = prod(shape[len(indices) :]), function.parts(vector)
    rows = [lanes[start : start + length] for start in range(0, len(lanes), length)]
    chosen = dot(indices, row_major_strides(shape[: len(indices)]))
    if isinstance(chosen, int):
        return rows, chosen % len(rows)
    return rows, function.let(INT64, ["remui", chosen, len(rows)], "row")  # Out of range is poison.


@rule("vector.extract")
def _extract(function: Function, op: Op) -> None:
    (vector, *dynamic), (result,) = op.inputs, op.results
    rows, chosen = _rows(function, op, vector, dynamic)
    if isinstance(chosen, int):
        function.bind(result, rows[chosen])
    else:
        type = scalars.value_type(function.shape(vector).scalar)
        columns = zip(*rows, strict=True)
        function.define(result, *(["item", array(type, column), chosen] for column in columns))


@rule("vector.insert")
def _insert(function: Function, op: Op) -> None:
    (piece, vector, *dynamic), (result,) = op.inputs, op.results
    rows, chosen = _rows(function, op, vector, dynamic)
    if isinstance(chosen, int):
        rows[chosen] = function.parts(piece)
        function.bind(result, [lane for row in rows for lane in row])
        return
    lanes = [
        ["select", ["equal", chosen, position], new, old]
        for position, row in enumerate(rows)
        for new, old in zip(function.parts(piece), row, strict=True)
    ]
    function.define(result, *lanes)


@rule("vector.fma")
def _fma(function: Function, op: Op) -> None:
    scalar = function.shape(op.results[0]).scalar
    lanes = zip(*map(function.parts, op.inputs), strict=True)
    function.define(op.results[0], *(FORMULAS["math.fma"](scalar, *lane) for lane in lanes))


@rule("vector.reduction")
def _reduction(function: Function, op: Op) -> None:
    (total,) = op.results
    first, *rest = function.parts(*reversed(op.inputs))  # The accumulator, if any, comes first.
    function.define(total, first)
    (kind,), scalar = op.words("kind"), function.shape(total).scalar
    for lane in rest:
        function.assign(function[total], combine(kind, scalar, function[total], lane))


@rule("vector.create_mask", "vector.constant_mask")
def _mask(function: Function, op: Op) -> None:
    ends = function.parts(*op.inputs) or op.integers("mask_dim_sizes")
    tests = [
        join("and", [["less", index, end] for index, end in zip(lane or (0,), ends, strict=True)])
        for lane in _result_coordinates(function, op)
    ]
    function.define(op.results[0], *tests)


def _transfers(
    function: Function,
    op: Op,
    vector: SSAValue,
    memref: SSAValue,
    start: Sequence[SSAValue],
    mask: Sequence[SSAValue],
) -> Iterator[tuple[Tree, Tree]]:
    """Yield each lane's position in the memref, and the condition for touching it."""
    shape = function.shape(vector).vector
    minor = range(len(start) - len(shape), len(start))
    permuted = "permutation_map" in op.properties
    dimensions = dimensions_of(op.affine_map("permutation_map")) if permuted else [*minor]
    if function.shape(memref).vector or (mask and dimensions != [*minor]):
        raise UnsupportedError(
            "in host code, a transfer needs scalar elements, and with a mask the default map"
        )
    in_bounds = op.integers("in_bounds") or [not permuted] * len(shape)
    extents, enabled = layouts.sizes(function, memref), function.parts(*mask)
    for number, lane in enumerate(coordinates(shape)):
        indices, tests = function.parts(*start), enabled[number : number + 1]
        for dimension, step, inside in zip(dimensions, lane, in_bounds, strict=False):
            if dimension is not None:
                indices[dimension] = add(indices[dimension], step)
                tests += [] if inside else [["less", indices[dimension], extents[dimension]]]
        yield memory.position(function, memref, indices), join("and", tests or [["true"]])


def _read(
    function: Function,
    op: Op,
    start: Sequence[SSAValue],
    mask: Sequence[SSAValue],
    fallback: list[Tree],
) -> None:
    memref, (result,) = op.inputs[0], op.results
    function.define(result, *fallback)
    transfers = _transfers(function, op, result, memref, start, mask)
    for lane, (at, condition) in zip(function.parts(result), transfers, strict=True):
        with function.block("if", condition):
            function.assign(lane, memory.load_scalar(function, memref, at))


@rule("vector.transfer_read")
def _transfer_read(function: Function, op: Op) -> None:
    _, start, padding, mask = op.segments()
    fallback = function.parts(*padding)[:1] * len(_result_coordinates(function, op))
    _read(function, op, start, mask, fallback)


@rule("vector.maskedload")
def _masked_load(function: Function, op: Op) -> None:
    _, *start, mask, fallback = op.inputs
    _read(function, op, start, [mask], function.parts(fallback))


@rule("vector.transfer_write", "vector.maskedstore")
def _write(function: Function, op: Op) -> None:
    if op.name == "vector.maskedstore":
        (memref,), start, mask, (vector,) = op.segments()
    else:
        (vector,), (memref,), start, mask = op.segments()
    transfers = _transfers(function, op, vector, memref, start, mask)
    for lane, (at, condition) in zip(function.parts(vector), transfers, strict=True):
        with function.block("if", condition):
            memory.store_scalar(function, memref, at, lane)


@rule("vector.print")
def _print(function: Function, op: Op) -> None:
    function.check("synchronize")
    first, *others = texts_around(op)
    if first:
        function.emit("do", ["print_text", {"text": first}])
    for lane, after in zip(function.parts(*op.inputs), others, strict=True):
        scalar = function.shape(op.inputs[0]).scalar
        if scalars.is_float(scalar):
            form = "print_float"
        elif prints_unsigned(op):
            form, lane = "print_unsigned", scalars.unsigned(lane, scalar)
        else:
            form = "print_signed"
        function.emit("do", [form, lane, {"text": after}])
