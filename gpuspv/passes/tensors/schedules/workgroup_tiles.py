"""Products whose factors pass through workgroup memory, so that a GPU loads each of them once."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from xdsl.ir import Attribute

from gpuspv.mlir.builder import Value
from gpuspv.mlir.ir import types
from gpuspv.passes.tensors.buffers import Buffer
from gpuspv.passes.tensors.expressions import Expr, substitute
from gpuspv.passes.tensors.indices import Axis, Index
from gpuspv.passes.tensors.products import Contraction, Dimension, Product, runs_along_memory
from gpuspv.passes.tensors.scalars import choose, load, number, within
from gpuspv.passes.tensors.schedules.device import Device, DeviceKind
from gpuspv.passes.tensors.schedules.interface import Schedule
from gpuspv.passes.tensors.schedules.speculation import speculated
from gpuspv.passes.tensors.schedules.tiles import Tile, TileEmitter, Totals

_SMALLEST = 32
"""With fewer rows or columns, too little of what is staged is used twice."""
_SHALLOWEST = 128
"""Intel's compiler unrolls all the rounds of a shorter sum, and then spills."""
_THREADS_N = 16
_GROUPS_TO_FILL_A_GPU = 64


def workgroup_tiles(product: Product, device: Device) -> Schedule | None:
    element = product.contractions[0].loop.type
    is_plain = all(c.is_sum_of_products and c.loop.type is element for c in product.contractions)
    is_large = min(product.m.estimate, product.n.estimate) >= _SMALLEST
    is_large &= product.contractions[0].depth >= _SHALLOWEST
    if device.kind is not DeviceKind.GPU or device.most_threads < 128:
        return None
    if not is_plain or not is_large or element.name not in ("f32", "f64", "i32", "f16"):
        return None
    threads_m = 16 if device.most_threads >= 256 else 8
    steps = device.registers // 2  # A compiler may load the factors of all of them at once.
    tile = Tile(4, 4, threads_m, _THREADS_N, steps=steps)
    if tile.estimated_groups(product) < _GROUPS_TO_FILL_A_GPU or len(product.contractions) > 1:
        tile = tile._replace(rows=2, columns=2)
    size = (tile.height * (steps + 1) + steps * tile.width) * types.byte_size(element)
    return WorkgroupTiles.schedule(product, tile) if size <= device.shared_bytes else None


class Stage(NamedTuple):
    """The factors of one round in workgroup memory: rows by steps, and steps by columns."""

    left: Buffer
    right: Buffer
    left_stride: int


class StagingEmitter(TileEmitter):
    def stage_for(self, element: Attribute, left_stride: int) -> Stage:
        left = self.group.shared(element, self.tile.height * left_stride)
        right = self.group.shared(element, self.tile.steps * self.tile.width)
        return Stage(left, right, left_stride)

    def rounds(
        self, contraction: Contraction, stage: Stage, initial: Totals, use: Callable[..., Totals]
    ) -> Totals:
        """Fill the stage and `use` it, for each `tile.steps` of a sum. Past an edge lie zeros."""
        group, product, tile = self.group, self.product, self.tile
        k = Dimension(contraction.loop.axes)
        round = Axis(k.size.ceildiv(tile.steps))
        copies: list[tuple[Expr, Buffer, Index]] = []
        for factor, side, first, extent, array, strides in (
            (
                contraction.left,
                product.m,
                self.top,
                tile.height,
                stage.left,
                (stage.left_stride, 1),
            ),
            (contraction.right, product.n, self.left, tile.width, stage.right, (1, tile.width)),
        ):
            is_along_k = runs_along_memory([factor], k.axes[-1])
            for start in range(0, extent * tile.steps, tile.threads):
                cell = self.thread + start
                line, step = (
                    (cell // tile.steps, cell % tile.steps)
                    if is_along_k
                    else (cell % extent, cell // extent)
                )
                at, depth = first + line, round.index * tile.steps + step
                (element,) = substitute([factor], side.at(at) | k.at(depth))
                exists = [within(at, side.size), within(depth, k.size)]
                padded = choose(exists, element, number(0, factor.type))
                (value,) = speculated([padded], product.axes_of(contraction))
                copies.append((value, array, line * strides[0] + step * strides[1]))

        def body(*totals: Value) -> Totals:
            b, values = group.builder, [group.value(value) for value, _, _ in copies]
            for value, (_, array, position) in zip(values, copies, strict=True):
                group.put(array, position, value)
            b.op("gpu.barrier")
            new = use(*totals)
            b.op("gpu.barrier")
            return new

        hoisted = [expr for value, _, position in copies for expr in (value, position)]
        return group.loop([round], body, initial, hoisted)


class WorkgroupTiles(StagingEmitter):
    def emit(self) -> None:
        # An odd stride puts the rows of a step into different banks.
        self._stage = self.stage_for(self.product.contractions[0].loop.type, self.tile.steps + 1)
        super().emit()

    def totals(self, contraction: Contraction) -> Totals:
        tile, stage, step = self.tile, self._stage, Axis(self.tile.steps)
        rows = [(self.row + n) * stage.left_stride + step.index for n in range(tile.rows)]
        first = step.index * tile.width + self.column
        columns = [first + n * tile.threads_n for n in range(tile.columns)]

        def multiply(*totals: Value) -> Totals:
            left = [self.group.value(load(stage.left, [position])) for position in rows]
            right = [self.group.value(load(stage.right, [position])) for position in columns]
            return self.multiply_add(contraction, left, right, totals)

        def use(*totals: Value) -> Totals:
            return self.group.loop([step], multiply, totals, [*rows, *columns])

        initial = [self.group.value(contraction.loop.identity)] * (tile.rows * tile.columns)
        return self.rounds(contraction, stage, initial, use)
