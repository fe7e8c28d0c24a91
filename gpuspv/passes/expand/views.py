"""Views of a memref, as arithmetic on its offset, sizes and strides and one `reinterpret_cast`."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import chain
from typing import Any, NamedTuple, cast

from xdsl.dialects.builtin import MemRefType
from xdsl.ir import Attribute, SSAValue

from gpuspv.mlir.builder import Operand, Value
from gpuspv.mlir.dialects.memref_views import kept_dimensions, reassociation
from gpuspv.mlir.ir import types
from gpuspv.mlir.ir.affine import dimensions_of
from gpuspv.mlir.ir.constants import dense_array
from gpuspv.mlir.ir.op import SEGMENT_SIZES, Op
from gpuspv.passes.expand.builder import Expander, Index, dot, multiply, product
from gpuspv.passes.expand.combining import convert

Memref = MemRefType[Any]


class Strided(NamedTuple):
    offset: Index
    sizes: Sequence[Index]
    strides: Sequence[Index]


_layouts: dict[int, list[int | None]] = {}
"""By the id of a type. Types are interned for good, and slow to take apart."""


def stated_layout(type: Attribute) -> list[int | None]:
    """Return the offset, the sizes and the strides that a type fixes."""
    if id(type) not in _layouts:
        strides, offset = types.strides_of(cast(Memref, type)) or ((), 0)
        _layouts[id(type)] = [offset, *types.static(types.shape_of(type)), *strides]
    return _layouts[id(type)]


def _slice(b: Expander, op: Op) -> list[list[Index]]:
    dynamic = iter(op.inputs[1:])
    return [b.mixed(op, f"static_{part}", dynamic) for part in ("offsets", "sizes", "strides")]


def strided(b: Expander, memref: SSAValue) -> Strided:
    """Return a ranked memref's layout."""
    type, owner = cast(Memref, memref.type), memref.owner
    stated, rank = stated_layout(type), len(type.shape)
    given: Sequence[Index] = [0] * len(stated)
    if isinstance(owner, Op) and owner.name == "memref.reinterpret_cast":
        given = [entry for part in _slice(b, owner) for entry in part]
    elif None in stated:
        if (b.block, memref) not in b.metadata:
            base = types.memref_type(type.element_type, (), space=type.memory_space)
            results = [base, *[types.INDEX] * len(stated)]
            made = b.plain("memref.extract_strided_metadata", [memref], results)
            b.metadata[b.block, memref] = b.values(made.results[1:])
        given = b.metadata[b.block, memref]
    entries = [
        entry if fixed is None else fixed for fixed, entry in zip(stated, given, strict=True)
    ]
    return Strided(entries[0], entries[1 : 1 + rank], entries[1 + rank :])


def reinterpret(b: Expander, source: SSAValue, type: Attribute, layout: Strided) -> Value:
    """What the type states wins, since a dimension of size one may have any stride."""
    pairs = zip(stated_layout(type), [layout.offset, *layout.sizes, *layout.strides], strict=True)
    entries = [entry if fixed is None else fixed for fixed, entry in pairs]
    rank = len(layout.sizes)
    parts = {"offsets": entries[:1], "sizes": entries[1 : 1 + rank], "strides": entries[1 + rank :]}
    operands: list[list[SSAValue]] = []
    properties = {}
    for name, part in parts.items():
        # The op cannot state a negative size, or a number past 64 bits.
        least = 0 if name == "sizes" else types.DYNAMIC + 1
        fixed = [n if isinstance(n, int) and least <= n < 1 << 63 else types.DYNAMIC for n in part]
        properties[f"static_{name}"] = dense_array(fixed)
        operands.append([b.ssa(n) for n, f in zip(part, fixed, strict=True) if f == types.DYNAMIC])
    properties[SEGMENT_SIZES] = dense_array([1, *map(len, operands)], types.I32)
    inputs = [source, *chain.from_iterable(operands)]
    return b.wrap(b.plain("memref.reinterpret_cast", inputs, [type], properties).results[0])


def _view(b: Expander, op: Op, layout: Strided) -> Sequence[Operand]:
    return [reinterpret(b, op.inputs[0], op.results[0].type, layout)]


def row_major(sizes: Sequence[Index], innermost: Index = 1) -> list[Index]:
    strides = [innermost] if sizes else []
    for size in reversed(sizes[1:]):
        strides.append(multiply(strides[-1], size))
    return strides[::-1]


def subview(b: Expander, op: Op) -> Sequence[Operand]:
    source, kept = strided(b, op.inputs[0]), kept_dimensions(op)
    starts, sizes, steps = _slice(b, op)
    strides = [multiply(source.strides[dimension], steps[dimension]) for dimension in kept]
    offset = dot(starts, source.strides, source.offset)
    return _view(b, op, Strided(offset, [sizes[dimension] for dimension in kept], strides))


def transpose(b: Expander, op: Op) -> Sequence[Operand]:
    offset, sizes, strides = strided(b, op.inputs[0])
    order = cast("list[int]", dimensions_of(op.affine_map("permutation")))
    return _view(b, op, Strided(offset, [sizes[d] for d in order], [strides[d] for d in order]))


def expand_shape(b: Expander, op: Op) -> Sequence[Operand]:
    source, sizes = strided(b, op.inputs[0]), b.mixed(op, "static_output_shape", op.inputs[1:])
    strides: list[Index] = []
    for group, stride in zip(reassociation(op), source.strides, strict=True):
        strides += row_major([sizes[dimension] for dimension in group], stride)
    return _view(b, op, Strided(source.offset, sizes, strides or row_major(sizes)))


def collapse_shape(b: Expander, op: Op) -> Sequence[Operand]:
    source, groups = strided(b, op.inputs[0]), reassociation(op)

    def innermost_stride(group: list[int]) -> Index:
        """That of the last dimension that has more than one element."""
        stride = source.strides[group[0]]
        for dimension in group[1:]:
            stride = b.wrap(source.sizes[dimension]).eq(1).select(stride, source.strides[dimension])
        return b.index(stride)

    sizes = [product(source.sizes[dimension] for dimension in group) for group in groups]
    is_dense = cast(Memref, op.results[0].type).layout == types.NONE
    strides = row_major(sizes) if is_dense else list(map(innermost_stride, groups))
    return _view(b, op, Strided(source.offset, sizes, strides))


def reshape(b: Expander, op: Op) -> Sequence[Operand]:
    (source, shape), type = op.inputs, op.results[0].type
    if not isinstance(type, MemRefType):
        note = "give its shape operand a static length"
        raise op.error("'memref.reshape' gives an unranked memref", note)
    sizes: list[Index] = [
        convert(b.value("memref.load", shape, [axis]), types.INDEX) if size is None else size
        for axis, size in enumerate(types.static(types.shape_of(type)))
    ]
    space = cast(Memref, source.type).memory_space
    in_place = types.memref_type(type.element_type, types.shape_of(type), space=space)
    view = reinterpret(b, source, in_place, Strided(0, sizes, row_major(sizes)))
    return [view if in_place is type else b.value("memref.memory_space_cast", view, type=type)]
