"""Ops that keep the elements in their order: casts and reshapes."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import cast

from xdsl.dialects.builtin import TensorType
from xdsl.ir import Attribute

from gpuspv.mlir.builder import Builder
from gpuspv.mlir.dialects.memref_views import reassociation
from gpuspv.mlir.ir import types
from gpuspv.mlir.ir.op import Op
from gpuspv.mlir.ir.signatures import is_signless
from gpuspv.passes.tensors.expressions import Expr
from gpuspv.passes.tensors.graph import Shape, Tensor
from gpuspv.passes.tensors.indices import (
    ZERO,
    Index,
    flatten,
    product,
    unflatten,
)
from gpuspv.passes.tensors.memrefs import as_memref
from gpuspv.passes.tensors.rules.elements import extract
from gpuspv.passes.tensors.scalars import Operator
from gpuspv.passes.tensors.translation import Translation, rule


def reshaped(
    t: Translation, op: Op, source: Tensor, shape: Shape, origin: Callable[[Shape], Sequence[Index]]
) -> Tensor:
    result = t.graph.define(op, shape, lambda indices: source[origin(indices)])
    result.reshapes = source.reshapes or source
    return result


@rule("tensor.cast")
def _cast(t: Translation, op: Op) -> Tensor | None:
    (value,), (result,) = op.inputs, op.results
    source = t.function.tensors.get(value)
    if source is None:
        b = Builder.before(op)
        if not isinstance(result.type, TensorType):
            t.function.replacements[result] = value
            return None
        memref = b.op("memref.cast", value, type=as_memref(result.type)).results[0]
        return t.stored(b, memref, result.type)
    if not isinstance(result.type, TensorType):
        return source
    if len(source.shape) != len(result.type.shape):
        raise op.error(f"this tensor has rank {len(source.shape)}, not {len(result.type.shape)}")
    shape = t.refined(op, source.shape, result.type)
    return source if shape == source.shape else reshaped(t, op, source, shape, lambda at: at)


@rule("tensor.bitcast")
def _bitcast(t: Translation, op: Op) -> Tensor:
    source, result = t.tensor(op, op.inputs[0]), op.results[0].type
    wanted = types.element_of(result)
    bits = types.integer_type(types.bit_width(wanted))

    def converted(value: Expr, type: Attribute) -> Expr:
        is_plain = all(types.is_float(each) or is_signless(each) for each in (value.type, type))
        name = "arith.bitcast" if is_plain else "builtin.unrealized_conversion_cast"
        return value if value.type is type else Operator.named(name, type)(value)

    shape = t.refined(op, source.shape, result) if isinstance(result, TensorType) else source.shape
    return t.graph.define(op, shape, lambda at: converted(converted(source[at], bits), wanted))


def picked(indices: Sequence[Index], dimensions: Sequence[int]) -> list[Index]:
    return [indices[dimension] for dimension in dimensions]


@rule("tensor.expand_shape")
def _expand(t: Translation, op: Op) -> Tensor:
    source, groups = t.tensor(op, op.inputs[0]), reassociation(op)
    shape = t.mixed(op, op.integers("static_output_shape"), "output_shape", are_sizes=True)
    shape = t.refined(op, shape, op.results[0].type)
    for group, size in zip(groups, source.shape, strict=True):
        t.require_equal(op, product(picked(shape, group)), size)

    def origin(at: Shape) -> list[Index]:
        return [flatten(picked(at, group), picked(shape, group)) for group in groups]

    return reshaped(t, op, source, shape, origin)


@rule("tensor.collapse_shape")
def _collapse(t: Translation, op: Op) -> Tensor:
    source = t.tensor(op, op.inputs[0])
    groups = [picked(source.shape, group) for group in reassociation(op)]

    def origin(at: Shape) -> list[Index]:
        parts = [index for each in zip(at, groups, strict=True) for index in unflatten(*each)]
        return parts or [ZERO] * len(source.shape)

    return reshaped(t, op, source, tuple(map(product, groups)), origin)


@rule("tensor.reshape")
def _reshape(t: Translation, op: Op) -> Tensor:
    source, b = t.tensor(op, op.inputs[0]), Builder.before(op)
    (rank,) = t.tensor(op, op.inputs[1]).shape
    if rank.number is None:
        raise op.error("'tensor.reshape' needs a fixed number of sizes")

    def size(dimension: int, static: int | None) -> Index:
        if static is not None:
            return Index.of(static)
        asked = b.op("tensor.extract", op.inputs[1], [dimension])
        extract(t, asked)
        t.function.erased.append(asked)
        value = b.wrap(asked.results[0]).cast("index_cast", types.INDEX).ssa
        if value.owner is not asked:
            t.function.sizes.follow(cast(Op, value.owner))
        return t.size(op, value)

    stated = types.sizes_of(op.results[0].type) or (None,) * rank.number
    shape = tuple(size(*each) for each in enumerate(stated))
    t.require_equal(op, product(shape), source.size)
    return reshaped(t, op, source, shape, lambda at: unflatten(flatten(at, shape), source.shape))
