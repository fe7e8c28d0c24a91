"""The linalg ops that stand for several steps: softmax, packing and Winograd's transforms."""

from __future__ import annotations

from collections.abc import Sequence
from fractions import Fraction
from math import inf

from xdsl.dialects.builtin import MemRefType

from gpuspv.mlir.dialects.linalg_composite import WINOGRAD_TILES
from gpuspv.mlir.ir import types
from gpuspv.mlir.ir.constants import dense_attribute, float_bits
from gpuspv.mlir.ir.op import Op
from gpuspv.passes.tensors.expressions import Expr
from gpuspv.passes.tensors.graph import Shape, Tensor
from gpuspv.passes.tensors.indices import ONE, ZERO, Index, axes_of, counters
from gpuspv.passes.tensors.rules.elements import constant_tensor
from gpuspv.passes.tensors.rules.structured import reduction
from gpuspv.passes.tensors.scalars import Operator, choose, number, within
from gpuspv.passes.tensors.translation import Translation, rule, unproved

# The three transforms only fit together with the matrices that MLIR has chosen: G, B and A,
# the last two transposed. A's have their scale factor in them.
_WINOGRAD_MATRICES = {
    "F_2_3": {
        "filter": "-1 0 0; 1/2 -1/2 1/2; 1/2 1/2 1/2; 0 0 1",
        "input": "-1 0 1 0; 0 -1 1 0; 0 1 1 0; 0 -1 0 1",
        "output": "1 1 1 0; 0 -1 1 1",
    },
    "F_4_3": {
        "filter": "1 0 0; -1/3 1/3 -1/3; -1/3 -1/3 -1/3; 1/12 -1/6 1/3; 1/12 1/6 1/3; 0 0 1",
        "input": (
            "1/4 0 -5/16 0 1/16 0; 0 1/4 -1/4 -1/16 1/16 0; 0 -1/4 -1/4 1/16 1/16 0;"
            "0 1/4 -1/8 -1/4 1/8 0; 0 -1/4 -1/8 1/4 1/8 0; 0 1/4 0 -5/16 0 1/16"
        ),
        "output": "4 8 8 4 4 0; 0 -8 8 -8 8 0; 0 8 8 16 16 0; 0 -8 8 -32 32 16",
    },
    "F_2_5": {
        "filter": (
            "1 0 0 0 0; 1/6 -1/6 1/6 -1/6 1/6; -1/6 -1/6 -1/6 -1/6 -1/6;"
            "-4/15 2/15 -1/15 1/30 -1/60; 1/60 1/30 1/15 2/15 4/15; 0 0 0 0 1"
        ),
        "input": (
            "1/8 3/16 -1/4 -3/16 1/8 0; 0 1/8 1/16 -5/16 1/8 0; 0 -1/8 -5/16 -1/16 1/8 0;"
            "0 1/4 -1/8 -1/4 1/8 0; 0 -1/8 -1/4 1/8 1/4 0; 0 1/8 3/16 -1/4 -3/16 1/8"
        ),
        "output": "8 16 16 32 16 0; 0 -16 16 -16 32 8",
    },
}


@rule("linalg.softmax")
def _softmax(t: Translation, op: Op) -> Tensor | None:
    output, dimension = op.inputs[1], op.integer("dimension") or 0
    on_memrefs = isinstance(output.type, MemRefType)
    if on_memrefs:
        t.pending.make_way(op, [output], replaces=True)
    source, target = (t.tensor(op, value) for value in op.inputs)
    shape = [t.require_equal(op, *pair) for pair in zip(source.shape, target.shape, strict=True)]

    def apply(name: str, *operands: Expr) -> Expr:
        return Operator.named(name, source.element)(*operands)

    def row(at: Sequence[Index]) -> Shape:
        return (*at[:dimension], *at[dimension + 1 :])

    def along_rows(tensor: Tensor, name: str, initial: float) -> Tensor:
        at, combiner = counters(shape), Operator.named(name, source.element)
        axes, start = axes_of([at[dimension]]), number(initial, source.element)
        return t.graph.add(op, row(at), reduction(axes, combiner, start, tensor[at]))

    def weight(at: Shape) -> Expr:
        return apply("math.exp", apply("arith.subf", source[at], largest[row(at)]))

    largest = along_rows(source, "arith.maximumf", -inf)
    weights = t.graph.define(op, shape, weight)
    total = along_rows(weights, "arith.addf", 0)
    result = t.graph.define(op, shape, lambda at: apply("arith.divf", weights[at], total[row(at)]))
    if not on_memrefs:
        return result
    t.pending.hold(op, output, result, t.memref(op, output))
    return None


def _tiling(
    t: Translation, op: Op, plain: Tensor, packed: Tensor
) -> tuple[list[int], dict[int, Index]]:
    """Return the order of the outer dimensions, and the tile of each dimension that has one."""
    order = op.integers("outer_dims_perm") or list(range(len(plain.shape)))
    sizes = t.mixed(op, op.integers("static_inner_tiles"), "tiles", are_sizes=True)
    pairs = zip(sizes, packed.shape[len(order) :], strict=True)
    sizes = tuple(t.require_equal(op, *pair) for pair in pairs)
    tiles = dict(zip(op.integers("inner_dims_pos"), sizes, strict=True))
    for dimension, count in zip(order, packed.shape, strict=False):
        t.require_equal(op, plain.shape[dimension].ceildiv(tiles.get(dimension, ONE)), count)
    return order, tiles


@rule("linalg.pack")
def _pack(t: Translation, op: Op) -> Tensor:
    plain, packed = (t.tensor(op, value) for value in op.inputs[:2])
    order, tiles = _tiling(t, op, plain, packed)
    padding = list(map(t.scalar, op.group("padding")))
    for dimension, tile in () if padding else tiles.items():
        t.require_equal(op, plain.shape[dimension] % tile, ZERO)

    def element(at: Shape) -> Expr:
        origin = [at[order.index(dimension)] for dimension in range(len(order))]
        for (dimension, tile), inner in zip(tiles.items(), at[len(order) :], strict=True):
            origin[dimension] = origin[dimension] * tile + inner
        inside = [within(origin[dimension], plain.shape[dimension]) for dimension in tiles]
        return choose(inside, plain[origin], *padding) if padding else plain[origin]

    return t.graph.define(op, packed.shape, element)


@rule("linalg.unpack")
def _unpack(t: Translation, op: Op) -> Tensor:
    packed, plain = (t.tensor(op, value) for value in op.inputs[:2])
    order, tiles = _tiling(t, op, plain, packed)

    def element(at: Shape) -> Expr:
        outer = [at[dimension] // tiles.get(dimension, ONE) for dimension in order]
        return packed[(*outer, *(at[dimension] % tile for dimension, tile in tiles.items()))]

    return t.graph.define(op, plain.shape, element)


@rule(*(f"linalg.winograd_{kind}_transform" for kind in ("filter", "input", "output")))
def _winograd(t: Translation, op: Op) -> Tensor:
    """Each multiplies a tile by one matrix from both sides; from one, if the tile is a line."""
    source, target = (t.tensor(op, value) for value in op.inputs)
    kind, (tile,), type = op.name.split("_")[1], op.words("fmr"), source.element
    rows = [row.split() for row in _WINOGRAD_MATRICES[tile][kind].split(";")]
    bits = (float_bits(float(Fraction(entry)), type.name) for row in rows for entry in row)
    data = b"".join(each.to_bytes(types.byte_size(type), "little") for each in bits)
    matrix_type = types.tensor_type(type, (len(rows), len(rows[0])))
    matrix = constant_tensor(t, op, dense_attribute(matrix_type, data))
    lengths = (source if kind == "output" else target).shape[:2]
    steps = [ONE if length is ONE else Index.of(WINOGRAD_TILES[tile][0]) for length in lengths]
    multiply, add = (Operator.named(name, type) for name in ("arith.mulf", "arith.addf"))

    def element(at: Shape) -> Expr:
        inner = counters(ONE if length is ONE else matrix.shape[1] for length in lengths)
        outer, initial = at[:2], number(0, type)
        if kind == "filter":
            origin = at[3], *inner, at[2]
        elif kind == "input":
            origin = at[4], *(at[2 + n] * steps[n] + inner[n] for n in range(2)), at[5]
        else:
            origin = *inner, *(at[1 + n] // steps[n] for n in range(2)), at[0], at[3]
            outer, initial = tuple(at[1 + n] % steps[n] for n in range(2)), target[at]
        term = source[unproved(origin, source.shape)]
        for row, column in zip(outer, inner, strict=True):
            term = multiply(term, matrix[row, column]) if column.free else term
        return reduction(axes_of(inner), add, initial, term)

    return t.graph.define(op, target.shape, element)
