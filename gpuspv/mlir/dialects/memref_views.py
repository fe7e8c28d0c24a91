"""The memref dialect's ops that give another view of the same memory."""

from __future__ import annotations

from collections.abc import Sequence
from math import prod
from typing import Any, cast

from xdsl.dialects.builtin import AffineMapAttr, ArrayAttr, MemRefType, StridedLayoutAttr
from xdsl.ir import Attribute

from gpuspv.mlir.dialects import properties as kinds
from gpuspv.mlir.dialects.memref import compatible
from gpuspv.mlir.dialects.rules import ends, mixed_list, require, same_elements
from gpuspv.mlir.ir import types
from gpuspv.mlir.ir.affine import dimensions_of
from gpuspv.mlir.ir.effects import Effect
from gpuspv.mlir.ir.op import Op, integers_of
from gpuspv.mlir.ir.rows import Draft, Row, table
from gpuspv.mlir.ir.types import NONE, Sizes, sizes_of, static
from gpuspv.mlir.syntax.affine import parse_map
from gpuspv.mlir.syntax.formats import mixed
from gpuspv.mlir.syntax.regions import RegionParser

Memref = MemRefType[Any]

_SLICE = ("offsets", "sizes", "strides")
SLICE_PROPERTIES = {f"static_{group}": kinds.I64_ARRAY for group in _SLICE}
SLICE = _OFFSETS, _SIZES, _STRIDES = [mixed(group, f"static_{group}") for group in _SLICE]
REASSOCIATION = kinds.array_of(
    "a list of lists of integers", lambda group: kinds.INTEGER_ARRAY.accept(group) is not None
)


def kept_dimensions(subview: Op) -> list[int]:
    """Return the dimension of a subview's source that each dimension of its result is."""
    result = _memrefs(subview)[1]
    wanted = list(zip(sizes_of(result), _strided(result)[0], strict=True))
    sizes, strides, _ = _sliced(subview)
    kept: list[int] = []
    for dimension, found in enumerate(zip(sizes, strides, strict=True)):
        if wanted[len(kept) : len(kept) + 1] == [found]:
            kept.append(dimension)
    return kept


def reassociation(op: Op) -> list[list[int]]:
    """Return the groups of dimensions that `expand_shape` or `collapse_shape` relates."""
    groups = cast("ArrayAttr[Any]", op.properties["reassociation"])
    return [integers_of(group) for group in groups.data]


def _memrefs(op: Op) -> tuple[Memref, Memref]:
    return cast("tuple[Memref, Memref]", ends(op))


def _strided(memref: Memref) -> tuple[Sizes, int | None]:
    strided = types.strides_of(memref)
    assert strided is not None
    return strided


def _times(one: int | None, other: int | None) -> int | None:
    if 0 in (one, other):
        return 0
    return None if one is None or other is None else one * other


def _same_memory(op: Op) -> tuple[Memref, Memref]:
    source, result = _memrefs(op)
    same_elements(op, source, result)
    same = source.memory_space == result.memory_space
    require(op, same, "needs {} and {} to be in the same memory space", source, result)
    return source, result


def _needs_result(op: Op, holds: bool, sizes: Sizes, strides: Sizes, offset: int | None) -> None:
    if not holds:
        result = _memrefs(op)[1]
        shape = [types.DYNAMIC if size is None else size for size in sizes]
        layout = StridedLayoutAttr(strides, offset)
        wanted = MemRefType(result.element_type, shape, layout, result.memory_space)
        require(op, False, "gives {}, not {}", wanted, result)


def _sliced(subview: Op) -> tuple[Sizes, Sizes, int | None]:
    """Return a subview's sizes, strides and offset before any dimension is dropped."""
    starts, sizes, steps = (static(subview.integers(f"static_{group}")) for group in _SLICE)
    strides, offset = _strided(_memrefs(subview)[0])
    for distance in map(_times, starts, strides):
        offset = None if offset is None or distance is None else offset + distance
    return sizes, tuple(map(_times, steps, strides)), offset


def check_slice(op: Op, source: Attribute) -> Sizes:
    """Check the offsets, sizes and strides of a part of `source`, and return the sizes."""
    lists = [static(mixed_list(op, group, f"static_{group}")) for group in _SLICE]
    rank = len(sizes_of(source))
    require(op, {*map(len, lists)} == {rank}, "needs {} offsets, sizes and strides", rank)
    for dimension, (extent, start, size, step) in enumerate(
        zip(sizes_of(source), *lists, strict=True)
    ):
        require(op, min(start or 0, size or 0) >= 0, "cannot have a negative offset or size")
        if extent is not None and start is not None and size != 0:
            last = start + (0 if size is None or step is None else (size - 1) * step)
            inside = start < extent and 0 <= last < extent
            require(op, inside, "reaches outside dimension {} of {}", dimension, source)
    return lists[1]


def _check_subview(op: Op) -> None:
    source, result = _same_memory(op)
    check_slice(op, source)
    sizes, strides, offset = _sliced(op)
    kept = kept_dimensions(op)
    only_units = all(size == 1 for dimension, size in enumerate(sizes) if dimension not in kept)
    fits = only_units and len(kept) == len(result.shape) and offset == _strided(result)[1]
    _needs_result(op, fits, sizes, strides, offset)


def _check_reinterpret(op: Op) -> None:
    result = _same_memory(op)[1]
    offsets, sizes, strides = (static(mixed_list(op, group, f"static_{group}")) for group in _SLICE)
    rank = len(result.shape)
    counted = (len(offsets), len(sizes), len(strides)) == (1, rank, rank)
    require(op, counted, "needs one offset, and {} sizes and strides", rank)
    require(op, all(size is None or size >= 0 for size in sizes), "cannot have a negative size")
    written = (*sizes_of(result), *_strided(result)[0], _strided(result)[1])
    pairs = zip(written, (*sizes, *strides, *offsets), strict=True)
    _needs_result(op, all(w in (None, given) for w, given in pairs), sizes, strides, offsets[0])


def _check_cast(op: Op) -> None:
    source, result = _same_memory(op)
    ranked = [type for type in (source, result) if isinstance(type, MemRefType)]
    require(op, ranked, "needs one ranked side")
    if len(ranked) == 2:
        one, other = ((*sizes_of(type), *_strided(type)[0], _strided(type)[1]) for type in ranked)
        require(op, compatible(one, other), "cannot turn {} into {}", source, result)


def _check_space_cast(op: Op) -> None:
    source, result = _memrefs(op)
    same_elements(op, source, result)
    one, other = ((types.shape_of(type), getattr(type, "layout", None)) for type in ends(op))
    require(op, one == other, "may change only the memory space of {}", source)


def check_groups(op: Op, collapsed: Attribute, expanded: Attribute) -> list[list[int]]:
    groups, wide = reassociation(op), sizes_of(expanded)
    flat = [dimension for group in groups for dimension in group]
    in_order = all(groups) and flat == list(range(len(wide)))
    to_scalar = not groups and all(size == 1 for size in wide)
    counted = len(groups) == len(sizes_of(collapsed))
    message = "needs a group of consecutive dimensions of {} for each dimension of {}"
    require(op, counted and (in_order or to_scalar), message, expanded, collapsed)
    for size, group in zip(sizes_of(collapsed), groups, strict=True):
        wanted = _product([wide[dimension] for dimension in group])
        require(op, size == wanted, "needs the size {} for {}, not {}", wanted, group, size)
    return groups


def _product(sizes: Sequence[int | None]) -> int | None:
    return None if None in sizes else prod(cast("Sequence[int]", sizes))


def _check_reshaped(op: Op, strides: Sequence[int | None]) -> None:
    source, result = _memrefs(op)
    if source.layout == NONE:
        require(op, result.layout == NONE, "gives a memref with no layout, not {}", result)
    else:
        wanted = tuple(strides), _strided(source)[1]
        fits = result.layout != NONE and _strided(result) == wanted
        _needs_result(op, fits, sizes_of(result), *wanted)


def check_output_shape(op: Op) -> None:
    result = op.results[0].type
    sizes = sizes_of(result)
    given = static(mixed_list(op, "output_shape", "static_output_shape"))
    agrees = len(given) == len(sizes) and all(
        size in (None, entry) and (entry or 0) >= 0
        for size, entry in zip(sizes, given, strict=True)
    )
    require(op, agrees, "has the output_shape {}, but gives {}", given, result)


def _check_expand(op: Op) -> None:
    source, result = _same_memory(op)
    groups, sizes = check_groups(op, source, result), sizes_of(result)
    check_output_shape(op)
    strides: list[int | None] = [1] * len(sizes)
    for group, stride in zip(groups, _strided(source)[0], strict=True):
        for dimension in reversed(group):
            strides[dimension], stride = stride, _times(stride, sizes[dimension])
    _check_reshaped(op, strides)


def _check_collapse(op: Op) -> None:
    source, result = _same_memory(op)
    sizes, strides = sizes_of(source), _strided(source)[0]
    collapsed = []
    for group in check_groups(op, result, source):
        inner = max((dimension for dimension in group if sizes[dimension] != 1), default=group[0])
        stride = strides[inner] if sizes[inner] is not None or inner == group[0] else None
        collapsed.append(stride)
        for dimension in reversed(group[1:]):
            stride = _times(stride, sizes[dimension])
            adjacent = sizes[dimension - 1] == 1 or compatible((stride,), (strides[dimension - 1],))
            require(op, adjacent, "cannot join {} of {}: they are not contiguous", group, source)
    # With no dimension left, any layout that starts where the source does is the same one.
    if collapsed or _strided(result)[1] != _strided(source)[1]:
        _check_reshaped(op, collapsed)


def _check_view(op: Op) -> None:
    source, result = _memrefs(op)
    is_bytes = source.element_type is types.I8 and len(source.shape) == 1
    require(op, is_bytes, "needs a memref of i8 with rank 1, not {}", source)
    require(op, source.layout == result.layout == NONE, "needs memrefs with no layout")
    same = source.memory_space == result.memory_space
    require(op, same, "needs {} and {} to be in the same memory space", source, result)
    wanted = sizes_of(result).count(None)
    require(op, len(op.group("sizes")) == wanted, "needs {} sizes for {}", wanted, result)


def _check_metadata(op: Op) -> None:
    source = cast(Memref, op.inputs[0].type)
    base = types.memref_type(source.element_type, (), space=source.memory_space)
    wanted = (base, *[types.INDEX] * (1 + 2 * len(source.shape)))
    require(op, op.result_types == wanted, "gives {}, not {}", wanted, op.result_types)


def _check_distinct(op: Op) -> None:
    ranked = all(isinstance(type, MemRefType) for type in op.operand_types)
    require(op, op.inputs and ranked, "needs one or more ranked memrefs")


def _check_transpose(op: Op) -> None:
    source, result = _same_memory(op)
    order = [d for d in dimensions_of(op.affine_map("permutation")) if d is not None]
    rank = op.affine_map("permutation").num_dims
    is_permutation = sorted(order) == list(range(len(source.shape))) and len(order) == rank
    require(op, is_permutation, "needs a permutation of the dimensions of {}", source)
    (strides, offset), sizes = _strided(source), sizes_of(source)
    wanted = tuple(sizes[d] for d in order), tuple(strides[d] for d in order), offset
    _needs_result(op, (sizes_of(result), *_strided(result)) == wanted, *wanted)


def _check_reshape(op: Op) -> None:
    source, result = _memrefs(op)
    same_elements(op, source, result)
    shape = op.inputs[1].type
    counts = len(types.shape_of(shape)) == 1 and not types.is_float(types.element_of(shape))
    require(op, counts, "needs a memref of sizes with rank 1, not {}", shape)
    plain = all(getattr(type, "layout", NONE) == NONE for type in (source, result))
    require(op, plain, "needs memrefs with no layout")
    if isinstance(result, MemRefType):
        rank = len(result.shape)
        require(op, types.shape_of(shape) == (rank,), "needs {} sizes for {}", rank, result)


def _add_result(parser: RegionParser, draft: Draft) -> None:
    """`memref.assume_alignment` had no result before MLIR 21."""
    if draft.written_types is not None and not draft.written_types[1]:
        draft.written_types[1].extend(draft.written_types[0])


ROWS = table(
    Row(
        "memref.subview",
        "source:Memref offsets:index* sizes:index* strides:index* -> Memref2",
        "%source",
        *SLICE,
        "attrs : Memref to Memref2",
        properties=SLICE_PROPERTIES,
        check=_check_subview,
    ),
    Row(
        "memref.reinterpret_cast",
        "source:Buffer offsets:index* sizes:index* strides:index* -> Memref",
        *("%source to offset :", _OFFSETS, ", sizes :", _SIZES, ", strides :", _STRIDES),
        "attrs : Buffer to Memref",
        properties=SLICE_PROPERTIES,
        check=_check_reinterpret,
    ),
    Row(
        "memref.cast",
        "source:Buffer -> Buffer2",
        "%source attrs : Buffer to Buffer2",
        check=_check_cast,
    ),
    Row(
        "memref.memory_space_cast",
        "source:Buffer -> Buffer2",
        "%source attrs : Buffer to Buffer2",
        check=_check_space_cast,
    ),
    Row(
        "memref.expand_shape",
        "source:Memref output_shape:index* -> Memref2",
        "%source @reassociation output_shape",
        mixed("output_shape", "static_output_shape"),
        "attrs : Memref into Memref2",
        properties={"reassociation": REASSOCIATION, "static_output_shape": kinds.I64_ARRAY},
        check=_check_expand,
    ),
    Row(
        "memref.collapse_shape",
        "source:Memref -> Memref2",
        "%source @reassociation attrs : Memref into Memref2",
        properties={"reassociation": REASSOCIATION},
        check=_check_collapse,
    ),
    Row(
        "memref.view",
        "source:Memref byte_shift:index sizes:index* -> Memref2",
        "%source [ %byte_shift ] [ %sizes ] attrs : Memref to Memref2",
        check=_check_view,
    ),
    Row(
        "memref.transpose",
        "source:Memref -> Memref2",
        "%source @permutation attrs : Memref to Memref2",
        properties={
            "permutation": kinds.AFFINE_MAP._replace(
                parse=lambda parser: AffineMapAttr(parse_map(parser))
            )
        },
        check=_check_transpose,
    ),
    Row(
        "memref.reshape",
        "source:Buffer shape:Memref -> Buffer2",
        "%source ( %shape ) attrs : ( Buffer , Memref ) -> Buffer2",
        check=_check_reshape,
        effect=Effect.READS,
    ),
    Row(
        "memref.extract_strided_metadata",
        "source:Memref -> Types",
        "%source : Memref -> Types attrs",
        check=_check_metadata,
    ),
    Row(
        "memref.extract_aligned_pointer_as_index",
        "source:Buffer -> index",
        "%source : Buffer -> index attrs",
    ),
    Row(
        "memref.distinct_objects",
        "operands:Types -> Types",
        "%operands attrs : Types",
        check=_check_distinct,
    ),
    Row(
        "memref.assume_alignment",
        "memref:Memref -> Memref",
        "%memref , @alignment attrs : Memref",
        properties={"alignment": kinds.number(types.I32, "a power of two", kinds.is_power_of_two)},
        upgrade=_add_result,
    ),
    effect=Effect.GUARDED,
)
