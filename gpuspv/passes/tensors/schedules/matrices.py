"""Products on cooperative matrices, for the element types and shapes that the target states.

Factors and results pass through workgroup memory. So any prologue, epilogue, layout and size will
do, and no buffer has to be aligned.
"""

from __future__ import annotations

from itertools import product as combinations

from xdsl.dialects.builtin import Signedness
from xdsl.ir import Attribute, SSAValue

from gpuspv.mlir.builder import Value
from gpuspv.mlir.ir import types
from gpuspv.mlir.ir.constants import integer_attribute
from gpuspv.passes.tensors.buffers import Buffer
from gpuspv.passes.tensors.emitter import PROVED_ACCESS
from gpuspv.passes.tensors.expressions import Expr
from gpuspv.passes.tensors.indices import Index
from gpuspv.passes.tensors.products import Contraction, Product
from gpuspv.passes.tensors.scalars import Apply, load, number
from gpuspv.passes.tensors.schedules.device import Device
from gpuspv.passes.tensors.schedules.interface import THREADS, Schedule, Workgroup
from gpuspv.passes.tensors.schedules.tiles import Tile, Totals
from gpuspv.passes.tensors.schedules.workgroup_tiles import StagingEmitter
from gpuspv.targets import CooperativeMatrix

_EXTENSIONS = {"arith.extf": "", "arith.extsi": "", "arith.extui": "u"}
"""With the prefix that a stated shape gives to such factors' types."""
_MATRICES = 2
"""Along each side of a subgroup's part of the tile, and along a round's steps."""
_SUBGROUPS = ((2, 4), (2, 2), (1, 2), (1, 1))
_MOST_THREADS = 256


def matrix_tiles(product: Product, device: Device) -> Schedule | None:
    # Every kernel of a module with matrices must be made of whole subgroups.
    if not device.matrices or THREADS % device.subgroup_size or len(product.contractions) > 1:
        return None
    (contraction,) = product.contractions
    (left, name), (right, other_name) = map(_unextended, (contraction.left, contraction.right))
    total = contraction.loop.type
    if name != other_name or not contraction.is_sum_of_products:
        return None
    total_name = ("u" if name.startswith("u") else "") + types.scalar_name(total)
    shapes = (each for each in device.matrices if (each.a_type, each.c_type) == (name, total_name))
    narrowed = product._replace(contractions=[contraction._replace(left=left, right=right)])
    sizes = product.m.estimate, product.n.estimate, product.depth
    for shape, along in combinations(sorted(shapes, reverse=True), _SUBGROUPS):
        height, width = along[0] * _MATRICES * shape.m_size, along[1] * _MATRICES * shape.n_size
        threads, steps = along[0] * along[1] * device.subgroup_size, _MATRICES * shape.k_size
        size = (height + width) * steps * types.byte_size(left.type)
        size += height * width * types.byte_size(total)
        fits = size <= device.shared_bytes and threads <= min(_MOST_THREADS, device.most_threads)
        is_used = all(size >= side for size, side in zip(sizes, shape[:3], strict=True))
        threads_n = min(threads, width)
        threads_m = threads // threads_n
        counts = height * steps, width * steps
        is_even = not any(count % threads for count in counts) and width % threads_n == 0
        if fits and is_used and is_even and threads % threads_n == height % threads_m == 0:
            tile = Tile(height // threads_m, width // threads_n, threads_m, threads_n, steps=steps)
            return MatrixTiles.schedule(narrowed, tile, shape, device.subgroup_size)
    return None


def _unextended(factor: Expr) -> tuple[Expr, str]:
    """Return a factor before it is widened, and its type as stated shapes spell it."""
    if isinstance(factor, Apply) and (prefix := _EXTENSIONS.get(factor.detail.name)) is not None:
        return factor.operands[0], prefix + types.scalar_name(factor.operands[0].type)
    return factor, types.scalar_name(factor.type)


class MatrixTiles(StagingEmitter):
    """If the device picks smaller subgroups than its largest, several do the same part."""

    def __init__(
        self,
        group: Workgroup,
        product: Product,
        tile: Tile,
        top: Index,
        left: Index,
        shape: CooperativeMatrix,
        subgroup_size: int,
    ) -> None:
        super().__init__(group, product, tile, top, left)
        self._shape = shape
        part, across = self.thread // subgroup_size, tile.width // (_MATRICES * shape.n_size)
        self._rows = [(part // across * _MATRICES + n) * shape.m_size for n in range(_MATRICES)]
        self._columns = [(part % across * _MATRICES + n) * shape.n_size for n in range(_MATRICES)]

    def emit(self) -> None:
        tile, (contraction,) = self.tile, self.product.contractions
        results = self.group.shared(contraction.loop.type, tile.height * tile.width)
        places = combinations(self._rows, self._columns)
        for total, (row, column) in zip(self.totals(contraction), places, strict=True):
            self._access("store", [total], results, row * tile.width + column, tile.width)
        self.group.builder.op("gpu.barrier")

        def total_at(row: Index, column: Index) -> list[Expr]:
            position = (self.row + row) * tile.width + self.column + column * tile.threads_n
            return [load(results, [position])]

        self.finish_in_loops(total_at)

    def totals(self, contraction: Contraction) -> Totals:
        b, tile, shape = self.group.builder, self.tile, self._shape
        stage, element = self.stage_for(contraction.left.type, tile.steps), contraction.left.type
        if not types.is_float(element):
            sign = Signedness.UNSIGNED if shape.a_type.startswith("u") else Signedness.SIGNED
            element = types.integer_type(types.bit_width(element), sign)
        left = types.mma_matrix_type((shape.m_size, shape.k_size), element, "AOp")
        right = types.mma_matrix_type((shape.k_size, shape.n_size), element, "BOp")

        def matrix(array: Buffer, position: Index, stride: int, type: Attribute) -> SSAValue:
            return self._access("load", [], array, position, stride, type)[0]

        def use(*totals: Value) -> Totals:
            new: Totals = totals
            for k in range(0, tile.steps, shape.k_size):
                xs = [matrix(stage.left, m * tile.steps + k, tile.steps, left) for m in self._rows]
                ys = [
                    matrix(stage.right, n + k * tile.width, tile.width, right)
                    for n in self._columns
                ]
                new = [
                    b.value("gpu.subgroup_mma_compute", x, y, total, type=total.type)
                    for (x, y), total in zip(combinations(xs, ys), new, strict=True)
                ]
            return new

        total = types.mma_matrix_type((shape.m_size, shape.n_size), contraction.loop.type, "COp")
        zero = self.group.value(number(0, contraction.loop.type))
        initial = b.value("gpu.subgroup_mma_constant_matrix", zero, type=total)
        return self.rounds(contraction, stage, [initial] * _MATRICES**2, use)

    def _access(
        self,
        verb: str,
        stored: list[Value],
        array: Buffer,
        position: Index,
        stride: int,
        type: Attribute | None = None,
    ) -> tuple[SSAValue, ...]:
        return self.group.builder.op(
            f"gpu.subgroup_mma_{verb}_matrix",
            *stored,
            self.group.memref(array),
            [self.group.value(position)],
            type=type,
            attributes=PROVED_ACCESS,
            leadDimension=integer_attribute(stride, types.INDEX),
        ).results
