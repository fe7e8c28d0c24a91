"""The `vector` dialect. A vector is one variable for each lane, so most ops only rename."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from math import prod

from xdsl.ir import SSAValue

from gpuspv.host import layouts, memory, scalars
from gpuspv.host.arithmetic import FORMULAS, combine
from gpuspv.host.code import INT64, Tree, add, array, dot, join
from gpuspv.host.function import Function, rule
from gpuspv.host.memory import coordinates
from gpuspv.host.shapes import UnsupportedError
from gpuspv.mlir.affine import dimensions_of
from gpuspv.mlir.ir import Op
from gpuspv.mlir.vector_print import prints_unsigned, texts_around


def _by_coordinate(f: Function, value: SSAValue) -> dict[tuple[int, ...], Tree]:
    return dict(zip(coordinates(f.shape(value).vector), f.parts(value), strict=True))


def _result_coordinates(f: Function, op: Op) -> list[tuple[int, ...]]:
    return coordinates(f.shape(op.results[0]).vector)


@rule("vector.shape_cast", "vector.from_elements", "vector.to_elements")
def _regroup(f: Function, op: Op) -> None:
    f.bind_all(op.results, f.parts(*op.inputs))


@rule("vector.broadcast")
def _broadcast(f: Function, op: Op) -> None:
    source, lanes = f.shape(op.inputs[0]).vector, _by_coordinate(f, op.inputs[0])

    def origin(lane: tuple[int, ...]) -> tuple[int, ...]:
        return tuple(i % n for i, n in zip(lane[len(lane) - len(source) :], source, strict=True))

    f.bind(op.results[0], [lanes[origin(lane)] for lane in _result_coordinates(f, op)])


@rule("vector.step")
def _step(f: Function, op: Op) -> None:
    f.define(op.results[0], *range(len(_result_coordinates(f, op))))


@rule("vector.shuffle")
def _shuffle(f: Function, op: Op) -> None:
    lanes, row = f.parts(*op.inputs), prod(f.shape(op.inputs[0]).vector[1:])
    rows = [max(position, 0) for position in op.integers("mask")]  # -1 is poison.
    f.bind(op.results[0], [lanes[position * row + i] for position in rows for i in range(row)])


@rule("vector.interleave")
def _interleave(f: Function, op: Op) -> None:
    pairs = zip(*map(f.parts, op.inputs), strict=True)
    f.bind(op.results[0], [lane for pair in pairs for lane in pair])


@rule("vector.deinterleave")
def _deinterleave(f: Function, op: Op) -> None:
    for first, result in enumerate(op.results):
        f.bind(result, f.parts(*op.inputs)[first::2])


@rule("vector.transpose")
def _transpose(f: Function, op: Op) -> None:
    order = op.integers("permutation")
    lanes = _by_coordinate(f, op.inputs[0])
    moved = {tuple(lane[d] for d in order): value for lane, value in lanes.items()}
    f.bind(op.results[0], [moved[lane] for lane in _result_coordinates(f, op)])


def _shifted(lane: tuple[int, ...], offsets: Sequence[int]) -> tuple[int, ...]:
    return tuple(i + (offsets[d] if d < len(offsets) else 0) for d, i in enumerate(lane))


@rule("vector.extract_strided_slice")
def _extract_slice(f: Function, op: Op) -> None:
    lanes, offsets = _by_coordinate(f, op.inputs[0]), op.integers("offsets")
    f.bind(op.results[0], [lanes[_shifted(lane, offsets)] for lane in _result_coordinates(f, op)])


@rule("vector.insert_strided_slice")
def _insert_slice(f: Function, op: Op) -> None:
    piece, lanes = (_by_coordinate(f, operand) for operand in op.inputs)
    offsets = op.integers("offsets")
    for lane, value in piece.items():
        lanes[_shifted((0,) * (len(offsets) - len(lane)) + lane, offsets)] = value
    f.bind(op.results[0], list(lanes.values()))


def _rows(
    f: Function, op: Op, vector: SSAValue, dynamic: Sequence[SSAValue]
) -> tuple[list[list[Tree]], Tree]:
    """Split a vector into the pieces that a position can name, and say which one it does."""
    indices, shape = f.mixed(op, "static_position", dynamic), f.shape(vector).vector
    length, lanes = prod(shape[len(indices) :]), f.parts(vector)
    rows = [lanes[start : start + length] for start in range(0, len(lanes), length)]
    chosen = dot(indices, [prod(shape[d + 1 : len(indices)]) for d in range(len(indices))])
    if isinstance(chosen, int):
        return rows, chosen % len(rows)
    return rows, f.let(INT64, ["remui", chosen, len(rows)], "row")  # Out of range is poison.


@rule("vector.extract")
def _extract(f: Function, op: Op) -> None:
    (vector, *dynamic), (result,) = op.inputs, op.results
    rows, chosen = _rows(f, op, vector, dynamic)
    if isinstance(chosen, int):
        f.bind(result, rows[chosen])
    else:
        type = scalars.value_type(f.shape(vector).scalar)
        columns = zip(*rows, strict=True)
        f.define(result, *(["item", array(type, column), chosen] for column in columns))


@rule("vector.insert")
def _insert(f: Function, op: Op) -> None:
    (piece, vector, *dynamic), (result,) = op.inputs, op.results
    rows, chosen = _rows(f, op, vector, dynamic)
    if isinstance(chosen, int):
        rows[chosen] = f.parts(piece)
        f.bind(result, [lane for row in rows for lane in row])
        return
    lanes = [
        ["select", ["equal", chosen, position], new, old]
        for position, row in enumerate(rows)
        for new, old in zip(f.parts(piece), row, strict=True)
    ]
    f.define(result, *lanes)


@rule("vector.fma")
def _fma(f: Function, op: Op) -> None:
    scalar = f.shape(op.results[0]).scalar
    lanes = zip(*map(f.parts, op.inputs), strict=True)
    f.define(op.results[0], *(FORMULAS["math.fma"](scalar, *lane) for lane in lanes))


@rule("vector.reduction")
def _reduction(f: Function, op: Op) -> None:
    (total,) = op.results
    first, *rest = f.parts(*reversed(op.inputs))  # The accumulator, if any, comes first.
    f.define(total, first)
    for lane in rest:
        f.assign(f[total], combine(op.words("kind")[0], f.shape(total).scalar, f[total], lane))


@rule("vector.create_mask", "vector.constant_mask")
def _mask(f: Function, op: Op) -> None:
    ends = f.parts(*op.inputs) or op.integers("mask_dim_sizes")
    tests = [
        join("and", [["less", i, end] for i, end in zip(lane or (0,), ends, strict=True)])
        for lane in _result_coordinates(f, op)
    ]
    f.define(op.results[0], *tests)


def _transfers(
    f: Function,
    op: Op,
    vector: SSAValue,
    memref: SSAValue,
    start: Sequence[SSAValue],
    mask: Sequence[SSAValue],
) -> Iterator[tuple[Tree, Tree]]:
    """Yield each lane's position in the memref, and the condition for touching it."""
    shape = f.shape(vector).vector
    minor = range(len(start) - len(shape), len(start))
    permuted = "permutation_map" in op.properties
    dimensions = dimensions_of(op.affine_map("permutation_map")) if permuted else [*minor]
    if f.shape(memref).vector or (mask and dimensions != [*minor]):
        raise UnsupportedError(
            "in host code, a transfer needs scalar elements, and with a mask the default map"
        )
    in_bounds = op.integers("in_bounds") or [not permuted] * len(shape)
    extents, enabled = layouts.sizes(f, memref), f.parts(*mask)
    for number, lane in enumerate(coordinates(shape)):
        indices, tests = f.parts(*start), enabled[number : number + 1]
        for dimension, i, inside in zip(dimensions, lane, in_bounds, strict=False):
            if dimension is not None:
                indices[dimension] = add(indices[dimension], i)
                tests += [] if inside else [["less", indices[dimension], extents[dimension]]]
        yield memory.position(f, memref, indices), join("and", tests or [["true"]])


def _read(
    f: Function, op: Op, start: Sequence[SSAValue], mask: Sequence[SSAValue], fallback: list[Tree]
) -> None:
    memref, (result,) = op.inputs[0], op.results
    f.define(result, *fallback)
    transfers = _transfers(f, op, result, memref, start, mask)
    for lane, (at, condition) in zip(f.parts(result), transfers, strict=True):
        with f.block("if", condition):
            f.assign(lane, memory.load_scalar(f, memref, at))


@rule("vector.transfer_read")
def _transfer_read(f: Function, op: Op) -> None:
    _, start, padding, mask = op.segments()
    _read(f, op, start, mask, f.parts(*padding)[:1] * len(_result_coordinates(f, op)))


@rule("vector.maskedload")
def _masked_load(f: Function, op: Op) -> None:
    _, *start, mask, fallback = op.inputs
    _read(f, op, start, [mask], f.parts(fallback))


@rule("vector.transfer_write", "vector.maskedstore")
def _write(f: Function, op: Op) -> None:
    if op.name == "vector.maskedstore":
        (memref,), start, mask, (vector,) = op.segments()
    else:
        (vector,), (memref,), start, mask = op.segments()
    transfers = _transfers(f, op, vector, memref, start, mask)
    for lane, (at, condition) in zip(f.parts(vector), transfers, strict=True):
        with f.block("if", condition):
            memory.store_scalar(f, memref, at, lane)


@rule("vector.print")
def _print(f: Function, op: Op) -> None:
    f.check("synchronize")
    first, *others = texts_around(op)
    if first:
        f.emit("do", ["print_text", {"text": first}])
    for lane, after in zip(f.parts(*op.inputs), others, strict=True):
        scalar = f.shape(op.inputs[0]).scalar
        if scalars.is_float(scalar):
            form = "print_float"
        elif prints_unsigned(op):
            form, lane = "print_unsigned", scalars.unsigned(lane, scalar)
        else:
            form = "print_signed"
        f.emit("do", [form, lane, {"text": after}])
