"""Products in which each thread keeps a tile of results in registers, and loads its own factors.

Neighbouring threads lie along `n`, so their loads of the right factor and their stores are
coalesced, and they all load the same left factor. Where the device is or may be an OpenCL CPU, a
thread takes several neighbouring results at a time, as a vector.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from gpuspv.mlir.builder import Value
from gpuspv.mlir.ir import types
from gpuspv.passes.tensors.expressions import Expr, substitute, walk
from gpuspv.passes.tensors.indices import ONE, ZERO, Axis, Index
from gpuspv.passes.tensors.products import Contraction, Dimension
from gpuspv.passes.tensors.scalars import Load, Unproved
from gpuspv.passes.tensors.schedules.speculation import speculated
from gpuspv.passes.tensors.schedules.tiles import TileEmitter, Totals


class RegisterTiles(TileEmitter):
    def totals(self, contraction: Contraction) -> Totals:
        group, product, tile = self.group, self.product, self.tile
        rows = [self.top + self.row + row for row in range(tile.rows)]
        first = self.left + self.column
        columns = [first + tile.offset_of(Index.of(n)) for n in range(tile.columns)]
        left = self._factors(contraction.left, product.m, rows, tile.height)

        def over(right: Sequence[Expr]) -> Totals:
            with group.scope():
                return self._reduced(contraction, left, right)

        def anywhere() -> Totals:
            with group.scope():
                return over(self._factors(contraction.right, product.n, columns, tile.width))

        whole = product.n.copies(contraction.right, columns)
        if (
            tile.threads > 1
            or tile.vector == 1
            or product.n.size % tile.width is ZERO
            or all(map(_exists, whole))
        ):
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
        factors = speculated([*left, *right], self.product.axes_of(contraction))
        unrolled = [substitute(factors, {last: start + n}) for n in range(steps)]

        def packed(values: Sequence[Value]) -> Value:
            if len(values) == 1:
                return values[0]
            type = types.vector_type(values[0].type, [len(values)])
            return b.value("vector.from_elements", values, type=type)

        def vectors(factors: Sequence[Expr]) -> Iterator[Value]:
            values = list(map(group.value, factors))
            return (packed(values[n : n + tile.vector]) for n in range(0, len(values), tile.vector))

        def splats(factors: Sequence[Expr]) -> Iterator[Value]:
            return (packed([group.value(factor)] * tile.vector) for factor in factors)

        of_rows, of_columns = (vectors, splats) if tile.packs_rows else (splats, vectors)

        def step(*totals: Value) -> Totals:
            new: Totals = totals
            for each in unrolled:
                ys = list(of_columns(each[tile.rows :]))
                new = self.multiply_add(contraction, of_rows(each[: tile.rows]), ys, new)
            return new

        identity = packed([group.value(contraction.loop.identity)] * tile.vector)
        initial = [identity] * (tile.rows * tile.columns // tile.vector)
        axes = outer if start is ZERO else [*outer, rounds]
        return group.loop(axes, step, initial, [expr for each in unrolled for expr in each])


def _exists(factor: Expr) -> bool:
    """Tell whether a factor is just an element of its buffer, even if it lies past an edge."""
    if not isinstance(factor, Load) or factor.detail.has_layout:
        return False
    (position,) = factor.operands
    is_computed = any(isinstance(expr, Unproved | Load) for expr in walk([position]))
    return not is_computed and position.is_below(factor.detail.size)
