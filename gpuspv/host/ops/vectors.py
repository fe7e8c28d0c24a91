"""The `vector` dialect. A vector is one variable for each lane, so most ops only rename."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from math import prod

from xdsl.ir import SSAValue

from gpuspv.abi.signature import row_major_strides
from gpuspv.host import scalars
from gpuspv.host.expressions import INT64, add, all_of, array, dot, runtime
from gpuspv.host.function import HostFunction, rule
from gpuspv.host.host_types import UntranslatableError
from gpuspv.host.ops import layouts, memory
from gpuspv.host.ops.arithmetic import FORMULAS, combine
from gpuspv.host.tree import Binary, Branch, Element, Expression, Select, Text
from gpuspv.mlir.analysis.vector_lanes import Position, inserted_lanes, positions, source_lanes
from gpuspv.mlir.analysis.vector_print import prints_unsigned, texts_around
from gpuspv.mlir.ir.affine import dimensions_of
from gpuspv.mlir.ir.op import Op


def _result_positions(function: HostFunction, op: Op) -> list[Position]:
    return list(positions(function.type_of(op.results[0]).vector))


@rule("vector.shape_cast", "vector.from_elements", "vector.to_elements")
def _regroup(function: HostFunction, op: Op) -> None:
    function.bind_all(op.results, function.parts(*op.inputs))


@rule("vector.broadcast", "vector.extract_strided_slice", "vector.shuffle", "vector.transpose")
def _rearrange(function: HostFunction, op: Op) -> None:
    function.type_of(op.results[0])  # Refuses a vector that is too long.
    lanes = function.parts(*op.inputs)
    function.bind(op.results[0], [lanes[number] for number in source_lanes(op)])


@rule("vector.step")
def _step(function: HostFunction, op: Op) -> None:
    function.define(op.results[0], *range(len(_result_positions(function, op))))


@rule("vector.interleave")
def _interleave(function: HostFunction, op: Op) -> None:
    pairs = zip(*map(function.parts, op.inputs), strict=True)
    function.bind(op.results[0], [lane for pair in pairs for lane in pair])


@rule("vector.deinterleave")
def _deinterleave(function: HostFunction, op: Op) -> None:
    for first, result in enumerate(op.results):
        function.bind(result, function.parts(*op.inputs)[first::2])


@rule("vector.insert_strided_slice")
def _insert_slice(function: HostFunction, op: Op) -> None:
    piece, lanes = map(function.parts, op.inputs)
    for number, value in zip(inserted_lanes(op), piece, strict=True):
        lanes[number] = value
    function.bind(op.results[0], lanes)


def _rows(
    function: HostFunction, op: Op, vector: SSAValue, dynamic: Sequence[SSAValue]
) -> tuple[list[list[Expression]], Expression]:
    """Split a vector into the pieces that a position can name, and say which one it does."""
    indices, shape = function.mixed(op, "static_position", dynamic), function.type_of(vector).vector
    length, lanes = prod(shape[len(indices) :]), function.parts(vector)
    rows = [lanes[start : start + length] for start in range(0, len(lanes), length)]
    chosen = dot(indices, row_major_strides(shape[: len(indices)]))
    if isinstance(chosen, int):
        return rows, chosen % len(rows)
    return rows, function.let(
        INT64, runtime("remui", chosen, len(rows)), "row"
    )  # Out of range is poison.


@rule("vector.extract")
def _extract(function: HostFunction, op: Op) -> None:
    (vector, *dynamic), (result,) = op.inputs, op.results
    rows, chosen = _rows(function, op, vector, dynamic)
    if isinstance(chosen, int):
        function.bind(result, rows[chosen])
    else:
        type = scalars.value_type(function.type_of(vector).scalar)
        columns = zip(*rows, strict=True)
        function.define(result, *(Element(array(type, column), chosen) for column in columns))


@rule("vector.insert")
def _insert(function: HostFunction, op: Op) -> None:
    (piece, vector, *dynamic), (result,) = op.inputs, op.results
    rows, chosen = _rows(function, op, vector, dynamic)
    if isinstance(chosen, int):
        rows[chosen] = function.parts(piece)
        function.bind(result, [lane for row in rows for lane in row])
        return
    lanes = [
        Select(Binary(chosen, position, "equal"), new, old)
        for position, row in enumerate(rows)
        for new, old in zip(function.parts(piece), row, strict=True)
    ]
    function.define(result, *lanes)


@rule("vector.fma")
def _fma(function: HostFunction, op: Op) -> None:
    scalar = function.type_of(op.results[0]).scalar
    lanes = zip(*map(function.parts, op.inputs), strict=True)
    function.define(op.results[0], *(FORMULAS["math.fma"](scalar, *lane) for lane in lanes))


@rule("vector.reduction")
def _reduction(function: HostFunction, op: Op) -> None:
    (total,) = op.results
    first, *rest = function.parts(*reversed(op.inputs))  # The accumulator, if any, comes first.
    function.define(total, first)
    (kind,), scalar = op.words("kind"), function.type_of(total).scalar
    for lane in rest:
        function.assign(function[total], combine(kind, scalar, function[total], lane))


@rule("vector.create_mask", "vector.constant_mask")
def _mask(function: HostFunction, op: Op) -> None:
    ends = function.parts(*op.inputs) or op.integers("mask_dim_sizes")
    tests = [
        all_of([Binary(index, end, "less") for index, end in zip(lane or (0,), ends, strict=True)])
        for lane in _result_positions(function, op)
    ]
    function.define(op.results[0], *tests)


def _transfers(
    function: HostFunction,
    op: Op,
    vector: SSAValue,
    memref: SSAValue,
    start: Sequence[SSAValue],
    mask: Sequence[SSAValue],
) -> Iterator[tuple[Expression, Expression]]:
    """Yield each lane's position in the memref, and the condition for touching it."""
    shape = function.type_of(vector).vector
    minor = range(len(start) - len(shape), len(start))
    permuted = "permutation_map" in op.properties
    dimensions = dimensions_of(op.affine_map("permutation_map")) if permuted else [*minor]
    if function.type_of(memref).vector or (mask and dimensions != [*minor]):
        raise UntranslatableError(
            "in host code, a transfer needs scalar elements, and with a mask the default map"
        )
    in_bounds = op.integers("in_bounds") or [not permuted] * len(shape)
    extents, enabled = layouts.sizes(function, memref), function.parts(*mask)
    for number, lane in enumerate(positions(shape)):
        indices, tests = function.parts(*start), enabled[number : number + 1]
        for dimension, step, inside in zip(dimensions, lane, in_bounds, strict=False):
            if dimension is not None:
                indices[dimension] = add(indices[dimension], step)
                tests += [] if inside else [Binary(indices[dimension], extents[dimension], "less")]
        yield memory.position(function, memref, indices), all_of(tests)


def _read(
    function: HostFunction,
    op: Op,
    start: Sequence[SSAValue],
    mask: Sequence[SSAValue],
    fallback: list[Expression],
) -> None:
    memref, (result,) = op.inputs[0], op.results
    function.define(result, *fallback)
    transfers = _transfers(function, op, result, memref, start, mask)
    for lane, (at, condition) in zip(function.parts(result), transfers, strict=True):
        with function.block(Branch(condition)):
            function.assign(lane, memory.load_scalar(function, memref, at))


@rule("vector.transfer_read")
def _transfer_read(function: HostFunction, op: Op) -> None:
    _, start, padding, mask = op.segments()
    fallback = function.parts(*padding)[:1] * len(_result_positions(function, op))
    _read(function, op, start, mask, fallback)


@rule("vector.maskedload")
def _masked_load(function: HostFunction, op: Op) -> None:
    _, *start, mask, fallback = op.inputs
    _read(function, op, start, [mask], function.parts(fallback))


@rule("vector.transfer_write", "vector.maskedstore")
def _write(function: HostFunction, op: Op) -> None:
    if op.name == "vector.maskedstore":
        (memref,), start, mask, (vector,) = op.segments()
    else:
        (vector,), (memref,), start, mask = op.segments()
    transfers = _transfers(function, op, vector, memref, start, mask)
    for lane, (at, condition) in zip(function.parts(vector), transfers, strict=True):
        with function.block(Branch(condition)):
            memory.store_scalar(function, memref, at, lane)


@rule("vector.print")
def _print(function: HostFunction, op: Op) -> None:
    function.check("synchronize")
    first, *others = texts_around(op)
    if first:
        function.do(runtime("print_text", Text(first)))
    for lane, after in zip(function.parts(*op.inputs), others, strict=True):
        scalar = function.type_of(op.inputs[0]).scalar
        if scalars.is_float(scalar):
            form = "print_float"
        elif prints_unsigned(op):
            form, lane = "print_unsigned", scalars.unsigned(lane, scalar)
        else:
            form = "print_signed"
        function.do(runtime(form, lane, Text(after)))
