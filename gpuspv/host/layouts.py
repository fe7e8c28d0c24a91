"""The sizes and strides of memrefs, and the ops that change only those."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce
from typing import Any, cast

from xdsl.dialects.builtin import MemRefType
from xdsl.ir import SSAValue

from gpuspv.host.code import INT64, Tree, address, array, dot, multiply, number
from gpuspv.host.function import Function, rule
from gpuspv.host.shapes import Shape, UnsupportedError
from gpuspv.mlir import types
from gpuspv.mlir.affine import dimensions_of
from gpuspv.mlir.dialects.memref_views import kept_dimensions, reassociation
from gpuspv.mlir.ir import Op


def sizes(f: Function, memref: SSAValue) -> list[Tree]:
    return _known(f.shape(memref).layout.sizes, "size", f[memref])


def strides(f: Function, memref: SSAValue) -> list[Tree]:
    return _known(_static_layout(memref)[0], "stride", f[memref])


def offset(f: Function, memref: SSAValue) -> Tree:
    static = _static_layout(memref)[1]
    return ["offset", f[memref]] if static is None else static


def _static_layout(memref: SSAValue) -> tuple[types.Sizes, int | None]:
    return types.strides_of(cast("MemRefType[Any]", memref.type)) or ((), 0)


def _known(extents: types.Sizes, form: str, memref: Tree) -> list[Tree]:
    return [
        [form, memref, dimension] if extent is None else number(extent)
        for dimension, extent in enumerate(extents)
    ]


def unattached(shape: Shape, dynamic: Sequence[Tree]) -> Tree:
    """Return a memref that has no memory yet. `dynamic` gives each `?` in its type."""
    layout, given = shape.layout, iter(dynamic)
    if len(dynamic) < [*layout.sizes, *(layout.strides or ()), layout.offset].count(None):
        raise UnsupportedError("host code cannot allocate a memref with a `?` stride or offset")

    def filled(extents: Sequence[int | None]) -> list[Tree]:
        return [next(given) if extent is None else number(extent) for extent in extents]

    extents = array(INT64, filled(layout.sizes))
    dense: Tree = ["dense", shape.argument.element_bytes, shape.rank, extents]
    if layout.strides is None:
        return dense
    steps = array(INT64, filled(layout.strides))
    return ["strided", dense, *filled([layout.offset]), shape.rank, extents, steps]


def _relayout(
    f: Function, op: Op, start: Tree, extents: Sequence[Tree], steps: Sequence[Tree]
) -> None:
    """Define the op's result on its first operand's memory."""
    result = op.results[0]
    # Dimensions of size one may have any stride, so prefer those that the type states.
    stated = _static_layout(result)[0]
    steps = [step if fixed is None else fixed for step, fixed in zip(steps, stated, strict=True)]
    layout = start, len(extents), array(INT64, extents), array(INT64, steps)
    f.define(result, ["strided", f[op.inputs[0]], *layout])


@rule("memref.cast", "memref.memory_space_cast", "memref.assume_alignment")
def _cast(f: Function, op: Op) -> None:
    for result in op.results:
        f.shape(result)
        f.bind(result, f.parts(op.inputs[0]))


@rule("memref.dim")
def _dim(f: Function, op: Op) -> None:
    memref, dimension = op.inputs
    f.define(op.results[0], ["dim", address(f[memref]), f[dimension]])


@rule("memref.rank")
def _rank(f: Function, op: Op) -> None:
    f.define(op.results[0], ["rank", f[op.inputs[0]]])


@rule("memref.extract_aligned_pointer_as_index")
def _pointer(f: Function, op: Op) -> None:
    f.define(op.results[0], ["address", address(f[op.inputs[0]])])


@rule("memref.extract_strided_metadata")
def _metadata(f: Function, op: Op) -> None:
    (source,) = op.inputs
    _relayout(f, op, 0, [], [])
    values = [offset(f, source), *sizes(f, source), *strides(f, source)]
    for result, value in zip(op.results[1:], values, strict=True):
        f.define(result, value)


@rule("memref.view")
def _view(f: Function, op: Op) -> None:
    (source, shift, *dynamic), (result,) = op.inputs, op.results
    f.define(result, unattached(f.shape(result), f.parts(*dynamic)))
    f.check("view", address(f[result]), address(f[source]), f[shift])


def _offsets_sizes_strides(f: Function, op: Op) -> list[list[Tree]]:
    names = ("static_offsets", "static_sizes", "static_strides")
    return [f.mixed(op, *entry) for entry in zip(names, op.segments()[1:], strict=True)]


@rule("memref.reinterpret_cast")
def _reinterpret(f: Function, op: Op) -> None:
    (start,), extents, steps = _offsets_sizes_strides(f, op)
    _relayout(f, op, start, extents, steps)


@rule("memref.subview")
def _subview(f: Function, op: Op) -> None:
    source = op.inputs[0]
    starts, extents, steps = _offsets_sizes_strides(f, op)
    outer = strides(f, source)
    kept = kept_dimensions(op)
    start = dot(starts, outer, offset(f, source))
    _relayout(
        f, op, start, [extents[d] for d in kept], [multiply(steps[d], outer[d]) for d in kept]
    )


@rule("memref.transpose")
def _transpose(f: Function, op: Op) -> None:
    source = op.inputs[0]
    order = cast(list[int], dimensions_of(op.affine_map("permutation")))
    extents, steps = sizes(f, source), strides(f, source)
    _relayout(f, op, offset(f, source), [extents[d] for d in order], [steps[d] for d in order])


@rule("memref.expand_shape")
def _expand(f: Function, op: Op) -> None:
    source, *dynamic = op.inputs
    extents = f.mixed(op, "static_output_shape", dynamic)
    steps: list[Tree] = [1] * len(extents)
    for group, step in zip(reassociation(op), strides(f, source), strict=True):
        for dimension in reversed(group):
            steps[dimension] = step
            step = multiply(step, extents[dimension])
    _relayout(f, op, offset(f, source), extents, steps)


@rule("memref.collapse_shape")
def _collapse(f: Function, op: Op) -> None:
    source = op.inputs[0]
    extents, steps = sizes(f, source), strides(f, source)

    def innermost_stride(group: list[int]) -> Tree:
        """That of the last dimension that has more than one element."""
        stride = steps[group[0]]
        for dimension in group[1:]:
            extent = extents[dimension]
            if not isinstance(extent, int):
                stride = ["select", ["equal", extent, 1], stride, steps[dimension]]
            elif extent != 1:
                stride = steps[dimension]
        return stride

    groups = reassociation(op)
    joined = [reduce(multiply, [extents[d] for d in group]) for group in groups]
    _relayout(f, op, offset(f, source), joined, [innermost_stride(group) for group in groups])
