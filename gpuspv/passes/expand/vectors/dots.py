"""Finds the sums of products of bytes, which a GPU takes four at a time in one instruction."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple, cast

from xdsl.dialects.builtin import VectorType
from xdsl.ir import SSAValue

from gpuspv.mlir.builder import Value
from gpuspv.mlir.ir import types
from gpuspv.mlir.ir.op import Op
from gpuspv.passes.expand.builder import Index, add, multiply
from gpuspv.passes.expand.vectors.lanes import LaneBuilder, Lanes

GROUP = 4
_DOTS = {(True, True): "spirv.SDot", (True, False): "spirv.SUDot", (False, False): "spirv.UDot"}


class Bytes(NamedTuple):
    """A factor, before it was extended."""

    lanes: Lanes
    is_signed: bool
    axes: Sequence[int]
    """The axis of the op's iteration space that each of its dimensions runs along."""


def factors_of(product: SSAValue) -> Sequence[SSAValue]:
    owner = product.owner
    return owner.inputs if isinstance(owner, Op) and owner.name == "arith.muli" else ()


def bytes_of(b: LaneBuilder, factor: SSAValue, axes: Sequence[int]) -> Bytes | None:
    """A factor that is itself of bytes is one that `vector.contract` extends with its sign."""
    owner, is_signed = factor.owner, True
    is_extended = isinstance(owner, Op) and owner.name in ("arith.extsi", "arith.extui")
    if is_extended and types.element_of(factor.type) is not types.I8:
        factor, is_signed = cast(Op, owner).inputs[0], cast(Op, owner).name == "arith.extsi"
    is_bytes = isinstance(factor.type, VectorType) and factor.type.element_type is types.I8
    return Bytes(b.lanes(factor), is_signed, axes) if is_bytes else None


def sums_of_dots(
    b: LaneBuilder,
    op: Op,
    space: Sequence[int],
    kept: Sequence[int],
    start: Callable[[Sequence[Index]], Value],
    factors: Sequence[tuple[SSAValue, Sequence[int]]],
) -> Value | None:
    """Sum the products of two factors along the axes that are not kept, if they are bytes."""
    if not (factors and b.is_in_kernel and b.mask is None and op.words("kind") == ("add",)):
        return None
    reduced = [axis for axis in range(len(space)) if axis not in kept]
    along = next((axis for axis in reversed(reduced) if space[axis] % GROUP == 0), None)
    if along is None or types.element_of(op.results[0].type) is not types.I32:
        return None
    found = [bytes_of(b, factor, axes) for factor, axes in factors]
    if None in found:
        return None
    first, second = sorted(cast("list[Bytes]", found), key=lambda each: not each.is_signed)
    steps = [space[axis] // GROUP if axis == along else space[axis] for axis in reduced]

    def group_of(factor: Bytes, at: dict[int, Index]) -> Value:
        places = (at | {along: add(multiply(at[along], GROUP), lane)} for lane in range(GROUP))
        lanes = [factor.lanes.at([place[axis] for axis in factor.axes]) for place in places]
        return b.value("vector.from_elements", lanes, type=types.vector_type(types.I8, [GROUP]))

    def total_at(outer: Sequence[Index]) -> Value:
        def step(inner: Sequence[Index], total: Value) -> list[Value]:
            at = dict(zip([*kept, *reduced], [*outer, *inner], strict=True))
            name = _DOTS[first.is_signed, second.is_signed]
            return [
                total + b.value(name, group_of(first, at), group_of(second, at), type=types.I32)
            ]

        return b.each(steps, step, start(outer))[0]

    return b.build(op.results[0].type, total_at)
