"""The tensor dialect."""

from __future__ import annotations

from collections.abc import Sequence
from math import prod

from xdsl.dialects.builtin import TensorType
from xdsl.ir import Attribute

from gpuspv.mlir.dialects import properties as kinds
from gpuspv.mlir.dialects.memref import compatible
from gpuspv.mlir.dialects.memref_views import (
    REASSOCIATION,
    SLICE,
    SLICE_PROPERTIES,
    check_groups,
    check_output_shape,
    check_slice,
)
from gpuspv.mlir.dialects.rules import (
    ends,
    indexed,
    mixed_list,
    only_inside,
    require,
    same_elements,
    takes,
    yields,
)
from gpuspv.mlir.ir import types
from gpuspv.mlir.ir.effects import Effect
from gpuspv.mlir.ir.op import Op
from gpuspv.mlir.ir.rows import Regions, Row, table
from gpuspv.mlir.ir.signatures import is_signless
from gpuspv.mlir.ir.types import Sizes, element_of, sizes_of
from gpuspv.mlir.syntax.formats import functional, mixed

_BODY = Regions(1, ("tensor.yield",))
_SLICE_GROUPS = "offsets:index* sizes:index* strides:index*"


def kept_dimensions(sizes: Sequence[int | None], part: Sizes) -> list[int] | None:
    """Return the dimensions of a slice that its type has, if it drops only those of size one."""
    kept: list[int] = []
    for dimension, size in enumerate(sizes):
        if part[len(kept) : len(kept) + 1] == (size,):
            kept.append(dimension)
        elif size != 1:
            return None
    return kept if len(kept) == len(part) else None


def check_dynamic_sizes(op: Op) -> None:
    result = op.results[0].type
    wanted = sizes_of(result).count(None)
    require(op, len(op.group("sizes")) == wanted, "needs {} sizes for {}", wanted, result)


def _check_element(op: Op) -> None:
    indexed(op, op.group("tensor")[0].type, len(op.group("indices")))


def _check_slice(op: Op) -> None:
    whole, part = ends(op) if op.name == "tensor.extract_slice" else op.operand_types[1::-1]
    same_elements(op, whole, part)
    sizes = check_slice(op, whole)
    fits = kept_dimensions(sizes, sizes_of(part)) is not None
    require(op, fits, "has a slice of the sizes {}, which is no {}", sizes, part)


def _check_shapes_agree(op: Op) -> None:
    source, result = ends(op)
    if isinstance(source, TensorType) and isinstance(result, TensorType):
        fits = compatible(sizes_of(source), sizes_of(result))
        require(op, fits, "cannot turn {} into {}", source, result)


def _check_cast(op: Op) -> None:
    same_elements(op, *ends(op))
    _check_shapes_agree(op)


def _check_bitcast(op: Op) -> None:
    one, other = map(element_of, ends(op))
    sized = all(types.is_scalar(type) and type is not types.INDEX for type in (one, other))
    same = sized and types.bit_width(one) == types.bit_width(other)
    require(op, same, "needs integers or floats of one width")
    _check_shapes_agree(op)


def _check_expand(op: Op) -> None:
    same_elements(op, *ends(op))
    check_groups(op, *ends(op))
    check_output_shape(op)


def _check_collapse(op: Op) -> None:
    same_elements(op, *ends(op))
    check_groups(op, *ends(op)[::-1])


def _is_index_like(type: Attribute) -> bool:
    return element_of(type) is types.INDEX or is_signless(element_of(type))


def _check_reshape(op: Op) -> None:
    (source, result), shape = ends(op), op.inputs[1].type
    same_elements(op, source, result)
    counts = len(sizes_of(shape)) == 1 and _is_index_like(shape)
    require(op, counts, "needs a tensor of sizes with rank 1, not {}", shape)
    if isinstance(result, TensorType):
        rank, both = len(result.shape), (*sizes_of(source), *sizes_of(result))
        require(op, sizes_of(shape) == (rank,), "needs {} sizes for {}", rank, result)
        if isinstance(source, TensorType) and None not in both:
            same = prod(source.get_shape()) == prod(result.get_shape())
            require(op, same, "needs {} and {} to have as many elements", source, result)


def _check_concat(op: Op) -> None:
    result, dimension = op.results[0].type, op.integer("dim") or 0
    sizes = list(sizes_of(result))
    require(op, op.inputs, "needs one or more tensors")
    require(op, 0 <= dimension < len(sizes), "needs a dimension below {}", len(sizes))
    total, sizes[dimension] = sizes[dimension], None
    lengths = []
    for type in op.operand_types:
        fits = isinstance(type, TensorType) and compatible(sizes_of(type), tuple(sizes))
        require(op, fits, "cannot make {} a part of {}", type, result)
        same_elements(op, type, result)
        pairs = zip(sizes, sizes_of(type), strict=True)
        sizes = [given if size is None else size for size, given in pairs]
        lengths.append(sizes_of(type)[dimension])
        sizes[dimension] = None
    adds_up = None in (total, *lengths) or total == sum(filter(None, lengths))
    require(op, adds_up, "has parts of the sizes {}, which do not make {}", lengths, result)


def _check_from_elements(op: Op) -> None:
    result = op.results[0].type
    require(op, None not in sizes_of(result), "needs a static shape, not {}", result)
    wanted = prod(types.shape_of(result))
    require(op, len(op.inputs) == wanted, "needs {} elements for {}", wanted, result)


def _check_body(op: Op) -> None:
    result = op.results[0].type
    takes(op, op.body, [types.INDEX] * len(sizes_of(result)))
    yields(op, op.body, [element_of(result)])


def _check_generate(op: Op) -> None:
    check_dynamic_sizes(op)
    _check_body(op)


def _check_pad(op: Op) -> None:
    source, result = ends(op)
    same_elements(op, source, result)
    low, high = (types.static(mixed_list(op, side, f"static_{side}")) for side in ("low", "high"))
    rank = len(sizes_of(source))
    require(op, len(low) == len(high) == rank, "needs {} low and {} high sizes", rank, rank)
    sums = zip(low, sizes_of(source), high, strict=True)
    wanted = tuple(None if None in parts else sum(filter(None, parts)) for parts in sums)
    fits = compatible(wanted, sizes_of(result)) and all((size or 0) >= 0 for size in wanted)
    require(op, fits, "gives the sizes {}, not {}", wanted, result)
    _check_body(op)


def _check_gather(op: Op) -> None:
    """Also for `tensor.scatter`, whose slices come in and not out."""
    is_gather = op.name == "tensor.gather"
    whole, indices = op.operand_types[-2:]
    slices = op.results[0].type if is_gather else op.inputs[0].type
    dimensions, sizes = op.integers(f"{op.name.removeprefix('tensor.')}_dims"), sizes_of(whole)
    in_order = dimensions == [axis for axis in range(len(sizes)) if axis in dimensions]
    require(op, dimensions and in_order, "needs rising dimensions of {}", whole)
    counted = sizes_of(indices)[-1:] == (len(dimensions),) and _is_index_like(indices)
    require(op, counted, "needs {} integers in the last dimension of {}", len(dimensions), indices)
    same_elements(op, whole, slices)
    batch = sizes_of(indices)[:-1]
    with_units = (*batch, *(1 if axis in dimensions else size for axis, size in enumerate(sizes)))
    without = (*batch, *(size for axis, size in enumerate(sizes) if axis not in dimensions))
    fits = sizes_of(slices) in (with_units, without)
    require(op, fits, "needs slices of the sizes {}, not {}", with_units, slices)
    require(op, is_gather or "unique" in op.properties, "needs 'unique' coordinates")


def _check_dim(op: Op) -> None:
    source = op.inputs[0].type
    require(op, sizes_of(source) or not isinstance(source, TensorType), "needs a rank above 0")


ROWS = table(
    Row(
        "tensor.empty",
        "sizes:index* -> Tensor",
        "( %sizes ) attrs : Tensor",
        check=check_dynamic_sizes,
    ),
    Row(
        "tensor.splat",
        "value:element(Tensor) sizes:index* -> Tensor",
        "%value (? [ %sizes ] ?) attrs : Tensor",
        check=check_dynamic_sizes,
    ),
    Row(
        "tensor.from_elements",
        "elements:element(Tensor)* -> Tensor",
        "%elements attrs : Tensor",
        check=_check_from_elements,
    ),
    Row(
        "tensor.generate",
        "sizes:index* -> Tensor",
        "%sizes region attrs : Tensor",
        regions=_BODY,
        check=_check_generate,
        effect=Effect.NESTED,
    ),
    Row(
        "tensor.pad",
        "source:Tensor low:index* high:index* -> Tensor2",
        *("%source (? nofold !nofold ?) low", mixed("low", "static_low")),
        *("high", mixed("high", "static_high"), "region attrs : Tensor to Tensor2"),
        properties={
            "static_low": kinds.I64_ARRAY,
            "static_high": kinds.I64_ARRAY,
            "nofold": kinds.FLAG,
        },
        regions=_BODY,
        check=_check_pad,
        effect=Effect.NESTED,
    ),
    Row("tensor.yield", "value:Any", "%value attrs : Any", terminator=True),
    Row(
        "tensor.dim",
        "source:AnyTensor index:index -> index",
        "attrs %source , %index : AnyTensor",
        check=_check_dim,
    ),
    Row("tensor.rank", "tensor:AnyTensor -> index", "%tensor attrs : AnyTensor"),
    Row(
        "tensor.extract",
        "tensor:Tensor indices:index* -> element(Tensor)",
        "%tensor [ %indices ] attrs : Tensor",
        check=_check_element,
    ),
    Row(
        "tensor.insert",
        "value:element(Tensor) tensor:Tensor indices:index* -> Tensor",
        "%value into %tensor [ %indices ] attrs : Tensor",
        check=_check_element,
    ),
    Row(
        "tensor.extract_slice",
        f"source:Tensor {_SLICE_GROUPS} -> Tensor2",
        "%source",
        *SLICE,
        "attrs : Tensor to Tensor2",
        properties=SLICE_PROPERTIES,
        check=_check_slice,
    ),
    Row(
        "tensor.insert_slice",
        f"source:Tensor dest:Tensor2 {_SLICE_GROUPS} -> Tensor2",
        "%source into %dest",
        *SLICE,
        "attrs : Tensor into Tensor2",
        properties=SLICE_PROPERTIES,
        check=_check_slice,
    ),
    Row(
        "tensor.parallel_insert_slice",
        f"source:Tensor dest:Tensor2 {_SLICE_GROUPS}",
        "%source into %dest",
        *SLICE,
        "attrs : Tensor into Tensor2",
        properties=SLICE_PROPERTIES,
        check=_check_slice,
        link=only_inside("scf.forall.in_parallel"),
        effect=Effect.WRITES,
    ),
    [
        Row(
            name,
            "source:AnyTensor -> AnyTensor2",
            "%source attrs : AnyTensor to AnyTensor2",
            check=check,
        )
        for name, check in (("tensor.cast", _check_cast), ("tensor.bitcast", _check_bitcast))
    ],
    Row(
        "tensor.expand_shape",
        "source:Tensor output_shape:index* -> Tensor2",
        "%source @reassociation output_shape",
        mixed("output_shape", "static_output_shape"),
        "attrs : Tensor into Tensor2",
        properties={"reassociation": REASSOCIATION, "static_output_shape": kinds.I64_ARRAY},
        check=_check_expand,
    ),
    Row(
        "tensor.collapse_shape",
        "source:Tensor -> Tensor2",
        "%source @reassociation attrs : Tensor into Tensor2",
        properties={"reassociation": REASSOCIATION},
        check=_check_collapse,
    ),
    Row(
        "tensor.reshape",
        "source:AnyTensor shape:Tensor -> AnyTensor2",
        "%source ( %shape ) attrs :",
        functional("AnyTensor Tensor", "AnyTensor2"),
        check=_check_reshape,
    ),
    Row(
        "tensor.concat",
        "inputs:Types -> Tensor",
        "dim ( @dim ) %inputs attrs :",
        functional("Types", "Tensor"),
        properties={"dim": kinds.number(types.I64)},
        check=_check_concat,
    ),
    Row(
        "tensor.gather",
        "source:Tensor indices:Tensor2 -> Tensor3",
        "%source [ %indices ] gather_dims ( @gather_dims ) (? unique !unique ?) attrs :",
        functional("Tensor Tensor2", "Tensor3"),
        properties={"gather_dims": kinds.I64_ARRAY, "unique": kinds.FLAG},
        check=_check_gather,
    ),
    Row(
        "tensor.scatter",
        "source:Tensor dest:Tensor2 indices:Tensor3 -> Tensor2",
        "%source into %dest [ %indices ] scatter_dims ( @scatter_dims )",
        "(? unique !unique ?) attrs :",
        functional("Tensor Tensor2 Tensor3", "Tensor2"),
        properties={"scatter_dims": kinds.I64_ARRAY, "unique": kinds.FLAG},
        check=_check_gather,
    ),
    effect=Effect.GUARDED,
)
