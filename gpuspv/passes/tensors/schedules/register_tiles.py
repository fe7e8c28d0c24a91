"""Products in which each thread keeps a tile of results in registers, and loads its own factors.

Neighbouring threads lie along `n`, so their loads of the right factor and their stores are
coalesced, and they all load the same left factor. A thread of a CPU that is alone in its workgroup
takes neighbouring results instead, as vectors.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import NamedTuple

from xdsl.ir import SSAValue

from gpuspv.mlir.builder import Value
from gpuspv.mlir.ir import types
from gpuspv.passes.tensors.emitter import PROVED_ACCESS
from gpuspv.passes.tensors.expressions import Expr, substitute, walk
from gpuspv.passes.tensors.indices import ONE, ZERO, Axis, Index, unflatten
from gpuspv.passes.tensors.products import Contraction, Dimension, Product
from gpuspv.passes.tensors.scalars import Load, Unproved
from gpuspv.passes.tensors.schedules.interface import Schedule, Workgroup
from gpuspv.passes.tensors.schedules.speculation import speculated
from gpuspv.passes.tensors.schedules.vectors import widened

_FUSED_TYPES = ("f32", "f64")

Totals = Sequence[Value]
"""A thread's results, or vectors of them, row after row."""


class Tile(NamedTuple):
    rows: int
    columns: int
    """Of the results of one thread."""
    threads_m: int = 1
    threads_n: int = 1
    vector: int = 1
    """The columns that are computed as one value."""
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


def register_tiles(product: Product, tile: Tile) -> Schedule:
    return tiled(product, tile, lambda group, place: ThreadTile(group, product, tile, place).run())


class Place(NamedTuple):
    """Which of the tiles along each dimension a workgroup has."""

    m: Index
    n: Index


def tiled(product: Product, tile: Tile, work: Callable[[Workgroup, Place], None]) -> Schedule:
    """Give each workgroup a tile. Those that follow each other share the larger factor's part."""
    along_m, along_n = product.m.size.ceildiv(tile.height), product.n.size.ceildiv(tile.width)
    order = 1 if product.m.estimate > product.n.estimate else -1
    count = product.batch.size * along_m * along_n

    def emit(group: Workgroup) -> None:
        def piece(number: Index) -> None:
            shape = [product.batch.size, *(along_m, along_n)[::order]]
            batch, *numbers = (
                ZERO if size is ONE else group.variable(group.value(index), size)
                for index, size in zip(unflatten(number, shape), shape, strict=True)
            )
            group.bind_all(product.batch.at(batch))
            work(group, Place(*numbers[::order]))

        group.each(count, piece)

    results = min(tile.height, product.m.estimate) * min(tile.width, product.n.estimate)
    return Schedule(tile.threads, count, emit, results)


class ThreadTile:
    """Emits the work of one thread."""

    def __init__(self, group: Workgroup, product: Product, tile: Tile, place: Place) -> None:
        self.group, self.product, self.tile, self.place = group, product, tile, place
        thread = ZERO if tile.threads == 1 else group.variable(group.thread, tile.threads)
        self.thread = thread
        self._epilogue, self._variables = product.epilogue()
        self.first_row = place.m * tile.height + thread // tile.threads_n * tile.rows
        self.first_column = place.n * tile.width + thread % tile.threads_n

    def run(self) -> None:
        self.finish([self._totals(each) for each in self.product.contractions])

    def multiply_add(
        self, contraction: Contraction, left: Iterable[Value], right: Sequence[Value], old: Totals
    ) -> Totals:
        """Add the outer product of one step's factors to the totals."""
        group, lanes = self.group, self.tile.vector
        operator = widened(contraction.operator, lanes)
        combiner = widened(contraction.loop.combiner, lanes)
        is_sum_of_products = (operator.name, combiner.name) == ("arith.mulf", "arith.addf")
        new = []
        for factors, total in zip(((x, y) for x in left for y in right), old, strict=True):
            if is_sum_of_products and contraction.loop.type.name in _FUSED_TYPES:
                new.append(group.builder.value("math.fma", *factors, total, fastmath="<contract>"))
            else:
                term = group.apply(operator, *factors[:: -1 if contraction.is_swapped else 1])[0]
                new.append(group.apply(combiner, total, term)[0])
        return new

    def finish(self, totals: Sequence[Totals]) -> None:
        """Run the epilogue at each result that exists."""
        if self.tile.is_rolled:
            self._finish_in_loops(list(map(self._spilled, totals)))
            return
        tile, group, product = self.tile, self.group, self.product

        def point(row: int, column: int) -> None:
            self._point([each[row * tile.columns + column] for each in totals])

        def column(number: int) -> None:
            group.hoist(self._epilogue.roots)
            for row in range(tile.rows):
                self._at(product.m, self.first_row + row, tile.height, partial(point, row, number))

        for number in range(tile.columns):
            position = self.first_column + number * tile.threads_n
            self._at(product.n, position, tile.width, partial(column, number))

    def _totals(self, contraction: Contraction) -> Totals:
        group, product, tile = self.group, self.product, self.tile
        rows = [self.first_row + row for row in range(tile.rows)]
        columns = [self.first_column + n * tile.threads_n for n in range(tile.columns)]
        left = self._factors(contraction.left, product.m, rows, tile.height)

        def over(right: Sequence[Expr]) -> Totals:
            with group.scope():
                return self._reduced(contraction, left, right)

        def anywhere() -> Totals:
            with group.scope():
                return over(self._factors(contraction.right, product.n, columns, tile.width))

        whole = product.n.copies(contraction.right, columns)
        if tile.vector == 1 or product.n.size % tile.width is ZERO or all(map(_exists, whole)):
            return anywhere()
        # Clamped columns are no longer neighbours, so only the last tile has them.
        is_whole = group.value(columns[-1]).ult(group.value(product.n.size))
        return group.builder.if_else(is_whole, lambda: over(whole), anywhere)

    def _factors(
        self, factor: Expr, dimension: Dimension, positions: Sequence[Index], extent: int
    ) -> list[Expr]:
        """Past the edge, load the last factor again, unless there is padding to load."""
        copies = dimension.copies(factor, positions)
        if dimension.size % extent is ZERO:
            return copies
        return [
            copy
            if position.is_below(dimension.size) or _exists(copy)
            else dimension.copies(factor, [self.group.clamped(position, dimension.size)])[0]
            for copy, position in zip(copies, positions, strict=True)
        ]

    def _reduced(
        self, contraction: Contraction, left: Sequence[Expr], right: Sequence[Expr]
    ) -> Totals:
        group, tile, b = self.group, self.tile, self.group.builder
        *outer, last = contraction.loop.axes
        steps = next(n for n in range(tile.steps, 0, -1) if last.extent % n is ZERO)
        rounds = Axis(last.extent // steps)
        start = ZERO if rounds.extent is ONE else rounds.index * steps
        factors = list(map(speculated, (*left, *right)))
        unrolled = [substitute(factors, {last: start + n}) for n in range(steps)]

        def packed(values: Sequence[Value]) -> Value:
            if len(values) == 1:
                return values[0]
            type = types.vector_type(values[0].type, [len(values)])
            return b.value("vector.from_elements", values, type=type)

        def step(*totals: Value) -> Totals:
            new: Totals = totals
            for each in unrolled:
                ys = list(map(group.value, each[tile.rows :]))
                vectors = [packed(ys[n : n + tile.vector]) for n in range(0, len(ys), tile.vector)]
                xs = (packed([group.value(x)] * tile.vector) for x in each[: tile.rows])
                new = self.multiply_add(contraction, xs, vectors, new)
            return new

        identity = packed([group.value(contraction.loop.identity)] * tile.vector)
        initial = [identity] * (tile.rows * tile.columns // tile.vector)
        axes = outer if start is ZERO else [*outer, rounds]
        return group.loop(axes, step, initial, [expr for each in unrolled for expr in each])

    def _spilled(self, totals: Totals) -> SSAValue:
        b, tile = self.group.builder, self.tile
        type = types.memref_type(types.element_of(totals[0].type), [tile.rows * tile.columns])
        array = self.group.private(type)
        for number, total in enumerate(totals):
            name = "memref.store" if tile.vector == 1 else "vector.store"
            b.op(name, total, array, [number * tile.vector], attributes=PROVED_ACCESS)
        return array

    def _finish_in_loops(self, arrays: Sequence[SSAValue]) -> None:
        group, product, tile = self.group, self.product, self.tile
        row, column = Axis(tile.rows), Axis(tile.columns)

        def point() -> None:
            position = group.value(row.index * tile.columns + column.index)
            load = partial(group.builder.value, "memref.load", attributes=PROVED_ACCESS)
            self._point([load(array, [position]) for array in arrays])

        def along_m(then: Callable[[], None]) -> None:
            position = self.first_row + row.index
            group.loop([row], lambda: self._at(product.m, position, tile.height, then))

        def along_n(then: Callable[[], None]) -> None:
            position = self.first_column + column.index * tile.threads_n
            group.loop([column], lambda: self._at(product.n, position, tile.width, then))

        is_n_inside = product.stores_along_n and tile.threads == 1
        outer, inner = (along_m, along_n) if is_n_inside else (along_n, along_m)

        def line() -> None:
            group.hoist(self._epilogue.roots)
            inner(point)

        outer(line)

    def _at(
        self, dimension: Dimension, position: Index, extent: int, then: Callable[[], None]
    ) -> None:
        group = self.group

        def work() -> None:
            group.bind_all(dimension.at(position))
            then()

        group.inside(position, dimension.size, extent, work)

    def _point(self, totals: Sequence[Value]) -> None:
        for variable, total in zip(self._variables, totals, strict=True):
            self.group.bind(variable, total)
        self.group.point(self._epilogue)


def _exists(factor: Expr) -> bool:
    """Tell whether a factor is just an element of its buffer, even if it lies past an edge."""
    if not isinstance(factor, Load) or factor.detail.has_layout:
        return False
    (position,) = factor.operands
    is_computed = any(isinstance(expr, Unproved | Load) for expr in walk([position]))
    return not is_computed and position.is_below(factor.detail.size)
