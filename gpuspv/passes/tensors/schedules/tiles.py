"""What all schedules of a product share: the grid of tiles, multiply-adds and the epilogue."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from math import gcd
from typing import NamedTuple

from gpuspv.mlir.builder import Value
from gpuspv.mlir.ir import types
from gpuspv.mlir.ir.constants import dense_array
from gpuspv.passes.tensors.buffers import Buffer
from gpuspv.passes.tensors.emitter import PROVED_ACCESS
from gpuspv.passes.tensors.expressions import Expr, substitute
from gpuspv.passes.tensors.indices import ONE, ZERO, Axis, Index, unflatten
from gpuspv.passes.tensors.products import Contraction, Dimension, Product
from gpuspv.passes.tensors.scalars import load
from gpuspv.passes.tensors.schedules.interface import Schedule, Workgroup
from gpuspv.passes.tensors.schedules.vectors import run_in_vectors, widened

_FUSED_TYPES = ("f32", "f64")

Totals = Sequence[Value]
"""A thread's results, or vectors of them, row after row."""
Action = Callable[[], None]


class Tile(NamedTuple):
    """A thread's rows are neighbours. Its columns, or vectors of them, are `threads_n` apart."""

    rows: int
    columns: int
    """Of the results of one thread."""
    threads_m: int = 1
    threads_n: int = 1
    vector: int = 1
    """The results that are computed as one value: neighbouring columns, or else rows."""
    packs_rows: bool = False
    steps: int = 1
    """The most steps of a reduction in one round of its loop."""
    is_rolled: bool = False
    """Whether the epilogue is a loop over an array of the results, and not a copy for each."""

    @property
    def height(self) -> int:
        return self.rows * self.threads_m

    @property
    def width(self) -> int:
        return self.columns * self.threads_n

    @property
    def threads(self) -> int:
        return self.threads_m * self.threads_n

    @property
    def neighbours(self) -> int:
        """How many of a thread's columns lie side by side."""
        return 1 if self.packs_rows else self.vector

    def offset_of(self, column: Index) -> Index:
        """Return how far one of a thread's columns lies from its first."""
        return column + column // self.neighbours * self.neighbours * (self.threads_n - 1)

    def estimated_groups(self, product: Product) -> int:
        along_m, along_n = -product.m.estimate // self.height, -product.n.estimate // self.width
        return product.batch.estimate * along_m * along_n


class TileEmitter:
    """Emits one workgroup's tile, whose first result is at `top` and `left`."""

    def __init__(
        self, group: Workgroup, product: Product, tile: Tile, top: Index, left: Index
    ) -> None:
        self.group, self.product, self.tile, self.top, self.left = group, product, tile, top, left
        self.thread = ZERO if tile.threads == 1 else group.variable(group.thread, tile.threads)
        self.row = self.thread // tile.threads_n * tile.rows
        self.column = self.thread % tile.threads_n * tile.neighbours
        """Of the thread's first result, within the tile."""
        self._epilogue, self._variables = product.epilogue()

    @classmethod
    def schedule(cls, product: Product, tile: Tile, *details: object) -> Schedule:
        """Give each workgroup a tile. Neighbouring ones share a part of the larger factor."""
        along_m, along_n = product.m.size.ceildiv(tile.height), product.n.size.ceildiv(tile.width)
        order = 1 if product.m.estimate > product.n.estimate else -1
        shape = [product.batch.size, *(along_m, along_n)[::order]]
        count = product.batch.size * along_m * along_n

        def piece(group: Workgroup, number: Index) -> None:
            batch, *numbers = (
                ZERO if size is ONE else group.variable(group.value(index), size)
                for index, size in zip(unflatten(number, shape), shape, strict=True)
            )
            group.bind_all(product.batch.at(batch))
            m, n = numbers[::order]
            cls(group, product, tile, m * tile.height, n * tile.width, *details).emit()

        height = min(tile.height, product.m.size.number or 1)  # A dynamic batch is often one.
        results = height * min(tile.width, product.n.estimate)
        return Schedule(tile.threads, count, lambda g: g.each(count, partial(piece, g)), results)

    def emit(self) -> None:
        self.finish([self.totals(each) for each in self.product.contractions])

    def totals(self, contraction: Contraction) -> Totals:
        raise NotImplementedError

    def multiply_add(
        self, contraction: Contraction, left: Iterable[Value], right: Sequence[Value], old: Totals
    ) -> Totals:
        """Add the outer product of one step's factors to the totals."""
        group, lanes = self.group, self.tile.vector
        operator = widened(contraction.operator, lanes)
        combiner = widened(contraction.loop.combiner, lanes)
        is_fused = contraction.is_sum_of_products and contraction.loop.type.name in _FUSED_TYPES
        new = []
        for factors, total in zip(((x, y) for x in left for y in right), old, strict=True):
            if is_fused:
                new.append(group.builder.value("math.fma", *factors, total, fastmath="<contract>"))
            else:
                term = group.apply(operator, *factors[:: -1 if contraction.is_swapped else 1])[0]
                new.append(group.apply(combiner, total, term)[0])
        return new

    def finish(self, totals: Sequence[Totals]) -> None:
        """Run the epilogue at each of the thread's results that exists."""
        tile = self.tile
        if tile.is_rolled:
            arrays = list(map(self._in_array, totals))
            self.finish_in_loops(
                lambda row, column: [load(array, [row * tile.columns + column]) for array in arrays]
            )
            return
        totals = list(map(self._unpacked, totals))

        def point(row: int, column: int) -> None:
            self._point([each[row * tile.columns + column] for each in totals])

        def line(column: int) -> None:
            self.group.hoist(self._epilogue.roots)
            for row in range(tile.rows):
                self._at_row(Index.of(row), partial(point, row, column))

        for column in range(tile.columns):
            self._at_column(Index.of(column), partial(line, column))

    def finish_in_loops(self, totals_at: Callable[[Index, Index], Sequence[Expr]]) -> None:
        """The same, for totals that are looked up by the thread's own row and column."""
        group, tile, n = self.group, self.tile, self.product.n
        row, column = Axis(tile.rows), Axis(tile.columns)
        totals = dict(zip(self._variables, totals_at(row.index, column.index), strict=True))
        kernel = self._epilogue.with_roots(substitute(self._epilogue.roots, totals))

        def each_row(work: Action) -> None:
            group.loop([row], lambda: self._at_row(row.index, work), hoisted=kernel.roots)

        if tile.vector > 1:
            count = group.part(n.size, self.left, tile.width)
            line = kernel.at(n.at(self.left + column.index))
            unit = gcd(n.size.number or 1, tile.width)
            each_row(partial(run_in_vectors, group, line, column, ZERO, count, unit))
        else:
            rows = partial(each_row, partial(group.point, kernel))
            group.loop([column], lambda: self._at_column(column.index, rows))

    def _unpacked(self, totals: Totals) -> Totals:
        tile, b = self.tile, self.group.builder
        if tile.vector == 1:
            return totals
        extract = partial(b.value, "vector.extract", type=types.element_of(totals[0].type))
        positions = [dense_array([lane]) for lane in range(tile.vector)]
        lanes = [[extract(total, static_position=at) for at in positions] for total in totals]
        if not tile.packs_rows:
            return [lane for total in lanes for lane in total]
        bands = (lanes[n : n + tile.columns] for n in range(0, len(lanes), tile.columns))
        return [lane for band in bands for row in zip(*band, strict=True) for lane in row]

    def _in_array(self, totals: Totals) -> Buffer:
        group, tile = self.group, self.tile
        array = group.private(types.element_of(totals[0].type), tile.rows * tile.columns)
        name, memref = "memref.store" if tile.vector == 1 else "vector.store", group.memref(array)
        for number, total in enumerate(totals):
            group.builder.op(name, total, memref, [number * tile.vector], attributes=PROVED_ACCESS)
        return array

    def _at_row(self, row: Index, then: Action) -> None:
        self._at(self.product.m, self.top + self.row + row, self.tile.height, then)

    def _at_column(self, column: Index, then: Action) -> None:
        position = self.left + self.column + self.tile.offset_of(column)
        self._at(self.product.n, position, self.tile.width, then)

    def _at(self, dimension: Dimension, position: Index, extent: int, then: Action) -> None:
        def work() -> None:
            self.group.bind_all(dimension.at(position))
            then()

        self.group.inside(position, dimension.size, extent, work)

    def _point(self, totals: Sequence[Value]) -> None:
        for variable, total in zip(self._variables, totals, strict=True):
            self.group.bind(variable, total)
        self.group.point(self._epilogue)
