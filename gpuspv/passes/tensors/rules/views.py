"""Ops that move elements: pads, concatenations, gathers and scatters."""

from __future__ import annotations

from collections.abc import Sequence

from xdsl.ir import Attribute

from gpuspv.mlir.ir import types
from gpuspv.mlir.ir.op import Op
from gpuspv.passes.tensors.bodies import Body
from gpuspv.passes.tensors.expressions import Expr
from gpuspv.passes.tensors.graph import Shape, Tensor, Work
from gpuspv.passes.tensors.indices import (
    ONE,
    ZERO,
    Index,
    axes_of,
    counters,
    product,
)
from gpuspv.passes.tensors.kernel import Kernel
from gpuspv.passes.tensors.rules.reshapes import reshaped
from gpuspv.passes.tensors.scalars import Operator, choose, within
from gpuspv.passes.tensors.translation import Translation, rule, unproved

_MOST_PARTS = 8
"""Of a concatenation in one kernel, which can have only so many buffers."""


@rule("tensor.pad")
def _pad(t: Translation, op: Op) -> Tensor:
    source, body = t.tensor(op, op.inputs[0]), Body(t, op)
    low, high = (t.mixed(op, op.integers(f"static_{side}"), side) for side in ("low", "high"))
    shape = [
        before + size + after for before, size, after in zip(low, source.shape, high, strict=True)
    ]
    for size in shape:
        t.require_size(op, size)
    indices = counters(t.refined(op, shape, op.results[0].type))
    inner = [index - before for index, before in zip(indices, low, strict=True)]
    conditions = list(map(within, inner, source.shape))
    (padding,) = body.results(indices)
    if body.effects:
        raise op.error("the body of 'tensor.pad' may only compute", "use tensor.generate")
    return t.graph.add(op, indices, choose(conditions, source[inner], padding))


@rule("tensor.concat")
def _concat(t: Translation, op: Op) -> Tensor:
    parts, dimension = [t.tensor(op, value) for value in op.inputs], op.integer("dim") or 0
    shape = list(parts[0].shape)
    for part in parts:
        pairs = enumerate(zip(shape, part.shape, strict=True))
        shape = [a if n == dimension else t.require_equal(op, a, b) for n, (a, b) in pairs]

    def element(joined: Sequence[Tensor], at: Shape) -> Expr:
        first, *others = joined
        if not others:
            return first[at]
        length = first.shape[dimension]
        rest = (*at[:dimension], at[dimension] - length, *at[dimension + 1 :])
        return choose([within(at[dimension], length)], first[at], element(others, rest))

    def join(joined: Sequence[Tensor]) -> Tensor:
        shape[dimension] = sum((part.shape[dimension] for part in joined), ZERO)
        return t.graph.define(op, shape, lambda at: element(joined, at))

    while len(parts) > 1:
        parts = [join(parts[at : at + _MOST_PARTS]) for at in range(0, len(parts), _MOST_PARTS)]
    refined = t.refined(op, parts[0].shape, op.results[0].type)
    return reshaped(t, op, parts[0], refined, lambda at: at)


def _gathered(t: Translation, op: Op, slices: Attribute) -> tuple[Shape, Shape]:
    """Return new indices for the slices of a gather or a scatter, and their place in the whole."""
    whole, coordinates = (t.tensor(op, value) for value in op.inputs[-2:])
    dimensions = op.integers(f"{op.name.removeprefix('tensor.')}_dims")
    batch = counters(coordinates.shape[:-1])
    inner = counters(ONE if n in dimensions else size for n, size in enumerate(whole.shape))
    position = list(inner)
    for number, dimension in enumerate(dimensions):
        coordinate = coordinates[(*batch, Index.of(number))]
        if coordinate.type is not types.INDEX:
            coordinate = Operator.named("arith.index_cast", types.INDEX)(coordinate)
        position[dimension] = Index.of(coordinate)
    if len(types.shape_of(slices)) < len(batch) + len(inner):
        inner = tuple(index for n, index in enumerate(inner) if n not in dimensions)
    return (*batch, *inner), unproved(position, whole.shape)


@rule("tensor.gather")
def _gather(t: Translation, op: Op) -> Tensor:
    indices, position = _gathered(t, op, op.results[0].type)
    return t.graph.add(op, indices, t.tensor(op, op.inputs[0])[position])


@rule("tensor.scatter")
def _scatter(t: Translation, op: Op) -> Tensor:
    source = t.tensor(op, op.inputs[0])
    indices, position = _gathered(t, op, op.inputs[0].type)
    for index, size in zip(indices, source.shape, strict=True):
        t.require_equal(op, product(axis.extent for axis in axes_of([index])), size)
    target = t.graph.copy(op, t.tensor(op, op.inputs[1]))
    store = target.store(position, source[indices])
    t.graph.steps.append(Work(Kernel(axes_of(indices), (store,)), op, op))
    return target
