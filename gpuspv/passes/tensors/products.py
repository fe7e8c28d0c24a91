"""Recognises matrix products in a kernel: contractions, convolutions and their batches."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from gpuspv.passes.tensors.expressions import Expr, Variable, rewrite, substitute, walk
from gpuspv.passes.tensors.indices import ONE, Axis, Index, estimated_points, points, unflatten
from gpuspv.passes.tensors.kernel import Kernel
from gpuspv.passes.tensors.scalars import Apply, Load, Loop, Operator, Reduce


class Dimension(NamedTuple):
    """Some axes, taken as one in row-major order. A convolution's pixels are an example."""

    axes: tuple[Axis, ...]

    @property
    def size(self) -> Index:
        return points(self.axes)

    @property
    def estimate(self) -> int:
        return max(1, estimated_points(self.axes))

    def at(self, position: Index) -> dict[Axis, Index]:
        indices = unflatten(position, [axis.extent for axis in self.axes])
        return dict(zip(self.axes, indices, strict=True))

    def copies(self, expr: Expr, positions: Sequence[Index]) -> list[Expr]:
        return [substitute([expr], self.at(position))[0] for position in positions]


class Contraction(NamedTuple):
    """A reduction whose term is an op on two factors."""

    loop: Reduce
    left: Expr
    """The same all along `n`."""
    right: Expr
    """The same all along `m`."""

    @property
    def operator(self) -> Operator:
        operator: Operator = self.loop.term.detail
        return operator

    @property
    def is_swapped(self) -> bool:
        """Whether the op takes `right` first."""
        return self.loop.term.operands[0] is not self.left

    @property
    def is_sum_of_products(self) -> bool:
        names = self.loop.combiner.name, self.operator.name
        return names in (("arith.addf", "arith.mulf"), ("arith.addi", "arith.muli"))

    @property
    def depth(self) -> int:
        return estimated_points(self.loop.axes)


class Product(NamedTuple):
    """A kernel as a batch of `m` by `n` results. All else that it computes is its epilogue."""

    kernel: Kernel
    batch: Dimension
    m: Dimension
    n: Dimension
    contractions: Sequence[Contraction]
    """The deepest first."""

    @property
    def depth(self) -> int:
        return sum(each.depth for each in self.contractions)

    def axes_of(self, contraction: Contraction) -> tuple[Axis, ...]:
        return *self.kernel.axes, *contraction.loop.axes

    def epilogue(self) -> tuple[Kernel, list[Variable]]:
        """Return the kernel with a variable for each contraction's combined terms."""
        totals: dict[Expr, Variable] = {c.loop: Variable(c.loop.type) for c in self.contractions}

        def rule(expr: Any, operands: tuple[Expr, ...]) -> Expr | None:
            return expr.combiner(operands[0], totals[expr]) if expr in totals else None

        def inside(expr: Expr) -> Sequence[Expr]:
            return expr.needed if expr in totals else expr.operands

        return self.kernel.with_roots(rewrite(self.kernel.roots, rule, inside)), [*totals.values()]

    def transposed(self) -> Product:
        swapped = [Contraction(each.loop, each.right, each.left) for each in self.contractions]
        return Product(self.kernel, self.batch, self.n, self.m, swapped)


def product_in(kernel: Kernel) -> Product | None:
    """Return the kernel as a product whose `n` has its innermost axis, if it is one."""
    loops = [loop for loop in kernel.loops if isinstance(loop, Reduce) and _has_factors(loop)]
    if not loops or not kernel.axes or kernel.columns:
        return None
    loops.sort(key=lambda loop: -estimated_points(loop.axes))
    left, right = loops[0].term.operands
    if kernel.axes[-1] in left.free:
        left, right = right, left
    m = tuple(axis for axis in kernel.axes if axis in left.free - right.free)
    n = tuple(axis for axis in kernel.axes if axis in right.free - left.free)
    if kernel.axes[-1] not in n:
        return None
    contractions = []
    for loop in loops:
        for left, right in (loop.term.operands, loop.term.operands[::-1]):
            if left.free.isdisjoint(n) and right.free.isdisjoint(m):
                contractions.append(Contraction(loop, left, right))
                break
    batch = tuple(axis for axis in kernel.axes if axis not in m + n)
    return Product(kernel, Dimension(batch), Dimension(m), Dimension(n), contractions)


def runs_along_memory(roots: Sequence[Expr], axis: Axis) -> bool:
    """Tell whether each step of an axis moves the loads that it affects to the next element."""
    loads = (expr for expr in walk(roots) if isinstance(expr, Load) and axis in expr.free)
    return all(load.operands[-1].stride(axis) is ONE for load in loads)


def _has_factors(loop: Reduce) -> bool:
    term = loop.term
    if not isinstance(term, Apply) or len(term.operands) != 2 or not loop.axes:
        return False
    both_vary = not any(factor.free.isdisjoint(loop.axes) for factor in term.operands)
    return both_vary and not any(isinstance(expr, Loop) for expr in walk([term]))
