"""The vector dialect's loads and stores."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, cast

from xdsl.dialects.builtin import AffineMapAttr, ArrayAttr, MemRefType, VectorType
from xdsl.ir import Attribute
from xdsl.ir.affine import AffineConstantExpr, AffineMap

from gpuspv.mlir.dialects import properties as kinds
from gpuspv.mlir.dialects.memref import ACCESS_HINTS
from gpuspv.mlir.dialects.rules import ends, indexed, require, same_elements, same_shape
from gpuspv.mlir.ir import types
from gpuspv.mlir.ir.affine import dimensions_of, projection
from gpuspv.mlir.ir.effects import Effect
from gpuspv.mlir.ir.op import Op
from gpuspv.mlir.ir.rows import Draft, Row, rows, table
from gpuspv.mlir.ir.types import element_of, shape_of
from gpuspv.mlir.syntax.attributes import FALSE
from gpuspv.mlir.syntax.formats import infer
from gpuspv.mlir.syntax.regions import RegionParser

_ALIGNED = {"alignment": kinds.ALIGNMENT}
_TRANSFER = {
    "permutation_map": kinds.AFFINE_MAP,
    "in_bounds": kinds.array_of("a list of booleans", kinds.is_boolean),
}
_ZERO = AffineConstantExpr(0)


def transfer_mask(vector: Attribute, map: AffineMap) -> Attribute:
    """Return the type of a transfer's mask, whose dimensions are in the memref's order."""
    sizes = zip(dimensions_of(map), shape_of(vector), strict=False)
    in_order = sorted((dimension, size) for dimension, size in sizes if dimension is not None)
    return types.vector_type(types.I1, [size for _, size in in_order] or [1])


def _accessed(op: Op) -> tuple[MemRefType[Any], Attribute]:
    """Check the indices, and return the types of the memref and of the vector."""
    memref = cast("MemRefType[Any]", op.group("base")[0].type)
    indexed(op, memref, len(op.group("indices")))
    is_read = op.results and op.name != "vector.transfer_write"
    return memref, (op.results if is_read else op.group("value"))[0].type


def _check_plain(op: Op) -> None:
    memref, vector = _accessed(op)
    if isinstance(memref.element_type, VectorType):
        require(op, memref.element_type is vector, "needs {} to hold {}", memref, vector)
    else:
        same_elements(op, memref, vector)
        ranked = len(shape_of(vector)) <= len(memref.shape)
        require(op, ranked, "needs {} to have at least the rank of {}", memref, vector)
    strided = types.strides_of(memref)
    adjacent = shape_of(vector) in ((), (1,)) or (strided and strided[0][-1:] in ((), (1,)))
    require(op, adjacent, "needs a last stride of 1 in {}", memref)


def _check_masked(op: Op) -> None:
    memref, vector = _accessed(op)
    same_elements(op, memref, vector)
    require(op, shape_of(vector), "needs a vector with a rank above 0")
    same_shape(op, op.group("mask")[0].type, vector)


def _check_scattered(op: Op) -> None:
    _check_masked(op)
    offsets = op.group("offsets")[0].type
    same_shape(op, offsets, op.group("mask")[0].type)
    require(op, not types.is_float(element_of(offsets)), "needs integer offsets, not {}", offsets)


def _check_type_cast(op: Op) -> None:
    source, result = (cast("MemRefType[Any]", type) for type in ends(op))
    for memref in (source, result):
        plain = types.memref_type(memref.element_type, shape_of(memref))
        is_static = types.DYNAMIC not in shape_of(memref)
        is_plain = types.strides_of(memref) == types.strides_of(plain)
        require(op, is_static and is_plain, "needs {} to be static and row-major", memref)
    require(op, source.memory_space == result.memory_space, "cannot change the memory space")
    same_elements(op, source.element_type, result.element_type)
    shapes = {shape_of(memref) + shape_of(memref.element_type) for memref in (source, result)}
    require(op, len(shapes) == 1, "needs {} and {} to have one shape in all", source, result)


def _complete_transfer(parser: RegionParser, draft: Draft) -> None:
    """Fill in what the custom form, and MLIR 19's generic form, leave out."""
    written, variables = draft.attributes, draft.variables
    if draft.written_types is None and "permutation_map" not in written:
        memref, vector = variables["Shaped"], variables["Vector"]
        rank = len(shape_of(memref))
        kept = len(shape_of(vector)) - len(shape_of(element_of(memref)))
        minor = projection(rank, range(max(rank - kept, 0), rank))
        scalar = rank == 0 and shape_of(vector) == (1,)
        written["permutation_map"] = AffineMapAttr(AffineMap(0, 0, (_ZERO,)) if scalar else minor)
    map = written.get("permutation_map")
    results = map.data if isinstance(map, AffineMapAttr) else projection(0, [])
    written.setdefault("in_bounds", ArrayAttr([FALSE] * len(results.results)))
    if draft.written_types is None and draft.operands.get("mask"):
        variables["Mask"] = transfer_mask(variables["Vector"], results)


def _updated(base: Attribute) -> list[Attribute]:
    """A write to a tensor gives a new one."""
    return [base] * types.is_tensor(base)


def _check_transfer(op: Op) -> None:
    memref, vector = _accessed(op)
    map, inner = op.affine_map("permutation_map"), shape_of(memref.element_type)
    shape, count = shape_of(vector), len(map.results)
    counted = (map.num_dims, map.num_symbols, count + len(inner)) == (
        len(memref.shape),
        0,
        len(shape),
    )
    require(op, counted, "needs a permutation_map from {} to {}", memref, vector)
    holds = element_of(memref.element_type) is element_of(vector) and shape[count:] == inner
    require(op, holds, "cannot move {} to or from {}", vector, memref)
    used = [dimension for dimension in dimensions_of(map) if dimension is not None]
    is_write = op.name == "vector.transfer_write"
    results = _updated(memref) if is_write else [vector]
    require(op, list(op.result_types) == results, "gives {}, not {}", results, op.result_types)
    broadcasts = 0 if is_write else map.results.count(_ZERO)
    distinct = len(set(used)) + broadcasts == count
    require(op, distinct, "needs distinct dimensions, or for a read 0, in its permutation_map")
    require(op, len(op.integers("in_bounds")) == count, "needs {} entries in in_bounds", count)
    for mask in op.group("mask"):
        wanted = transfer_mask(vector, map)
        require(op, not inner, "cannot mask a memref of vectors")
        require(op, mask.type is wanted, "needs a mask of {}, not {}", wanted, mask.type)


def _masked(
    names: str, reads: bool, check: Callable[[Op], None], offsets: bool = False
) -> list[Row]:
    """Return rows for ops on `%base[%indices][%offsets], %mask, %value`."""
    signature = f"base:Memref indices:index* {'offsets:Vector2' * offsets} mask:Mask value:Vector"
    return rows(
        names,
        "vector",
        signature + " -> Vector" * reads,
        f"%base [ %indices ] {'[ %offsets ]' * offsets} , %mask , %value attrs",
        f": Memref , {'Vector2 ,' * offsets} Mask , Vector {'into Vector' * reads}",
        effect=Effect.READS if reads else Effect.WRITES,
        properties=_ALIGNED,
        check=check,
    )


ROWS = table(
    Row(
        "vector.load",
        "base:Memref indices:index* -> Vector",
        "%base [ %indices ] attrs : Memref , Vector",
        properties=ACCESS_HINTS,
        check=_check_plain,
        effect=Effect.READS,
    ),
    Row(
        "vector.store",
        "value:Vector base:Memref indices:index*",
        "%value , %base [ %indices ] attrs : Memref , Vector",
        properties=ACCESS_HINTS,
        check=_check_plain,
    ),
    Row(
        "vector.type_cast",
        "source:Memref -> Memref2",
        "%source attrs : Memref to Memref2",
        check=_check_type_cast,
        effect=Effect.PURE,
    ),
    _masked("maskedload expandload", reads=True, check=_check_masked),
    _masked("maskedstore compressstore", reads=False, check=_check_masked),
    _masked("gather", reads=True, check=_check_scattered, offsets=True),
    _masked("scatter", reads=False, check=_check_scattered, offsets=True),
    Row(
        "vector.transfer_read",
        "base:Shaped indices:index* padding:element(Shaped) mask:Mask? -> Vector",
        "%base [ %indices ] , %padding (? , %mask ?) attrs : Shaped , Vector",
        properties=_TRANSFER,
        upgrade=_complete_transfer,
        check=_check_transfer,
        effect=Effect.READS,
    ),
    Row(
        "vector.transfer_write",
        "value:Vector base:Shaped indices:index* mask:Mask? -> Types",
        "%value , %base [ %indices ] (? , %mask ?) attrs : Vector , Shaped",
        infer("Types", lambda draft: _updated(draft.variables["Shaped"])),
        properties=_TRANSFER,
        upgrade=_complete_transfer,
        check=_check_transfer,
    ),
    effect=Effect.WRITES,
)
