"""The vector dialect's products and reductions over several dimensions, and `vector.mask`."""

from __future__ import annotations

from typing import Any, cast

from xdsl.dialects.builtin import AffineMapAttr, ArrayAttr, StringAttr, VectorType
from xdsl.ir import Attribute, Block

from gpuspv.mlir import dialects
from gpuspv.mlir.dialects import properties as kinds
from gpuspv.mlir.dialects.rules import combines, gives_results, require, same_elements, terminator
from gpuspv.mlir.dialects.vector import check_length, gives, shaped_like
from gpuspv.mlir.dialects.vector_memory import transfer_mask
from gpuspv.mlir.ir import types
from gpuspv.mlir.ir.affine import dimensions_of
from gpuspv.mlir.ir.effects import Effect
from gpuspv.mlir.ir.op import Op, UnknownOp, ops_of
from gpuspv.mlir.ir.rows import Draft, Regions, Row, table
from gpuspv.mlir.ir.types import element_of, shape_of
from gpuspv.mlir.syntax.enums import CASES, keywords
from gpuspv.mlir.syntax.formats import arrow, infer
from gpuspv.mlir.syntax.regions import RegionParser

_ADDS = kinds.COMBINING_KIND.optional(keywords("vector.kind", "add"))
_ITERATOR = kinds.enum("vector.iterator_type")


def _outer(lhs: Attribute, rhs: Attribute) -> Attribute:
    return types.vector_type(element_of(lhs), shape_of(lhs) + shape_of(rhs))


def _check_outer(op: Op) -> None:
    lhs, rhs = op.inputs[0].type, op.inputs[1].type
    same_elements(op, lhs, rhs)
    flat = types.is_scalar(rhs) or (isinstance(rhs, VectorType) and len(rhs.shape) == 1)
    require(
        op, flat and len(shape_of(lhs)) == 1, "needs vectors of rank 1, not {} and {}", lhs, rhs
    )
    gives(op, _outer(lhs, rhs))
    check_length(op)
    combines(op, op.words("kind")[0], lhs)


def _check_multi_reduction(op: Op) -> None:
    source, reduced = op.inputs[0].type, op.integers("reduction_dims")
    shape = shape_of(source)
    valid = shape and len(set(reduced) & set(range(len(shape)))) == len(reduced)
    require(op, valid, "needs distinct dimensions of {}, not {}", source, reduced)
    kept = [size for dimension, size in enumerate(shape) if dimension not in reduced]
    gives(op, shaped_like(source, kept))
    combines(op, op.words("kind")[0], source)


def _check_scan(op: Op) -> None:
    source, initial = op.operand_types
    shape, dimension = shape_of(source), op.integer("reduction_dim") or 0
    require(op, 0 <= dimension < len(shape), "has no dimension {} in {}", dimension, source)
    wanted = types.vector_type(element_of(source), shape[:dimension] + shape[dimension + 1 :])
    require(op, initial is wanted, "needs an initial value of {}, not {}", wanted, initial)
    combines(op, op.words("kind")[0], source)


def _contraction_traits(parser: RegionParser, draft: Draft) -> None:
    """The custom form has a dictionary first, and writes the iterators as strings."""
    start = parser.pos
    traits = getattr(parser.attribute(), "data", None)
    if not hasattr(traits, "items"):
        raise parser.error("expected a dictionary with indexing_maps and iterator_types", at=start)
    draft.attributes.update(cast("dict[str, Attribute]", traits))
    iterators = draft.attributes.get("iterator_types")
    if isinstance(iterators, ArrayAttr):
        kind = "vector.iterator_type"
        named: dict[Attribute, Attribute] = {
            StringAttr(case): keywords(kind, case) for case in CASES[kind]
        }
        items: list[Attribute] = [named.get(item) or item for item in iterators.data]
        draft.attributes["iterator_types"] = ArrayAttr(items)


def iteration_space(op: Op) -> list[int]:
    """Check a contraction's maps against its operands, and return each iterator's size."""
    maps, iterators = (
        cast("ArrayAttr[Any]", op.properties[name]).data
        for name in ("indexing_maps", "iterator_types")
    )
    require(op, len(maps) == 3, "needs three indexing_maps")
    sizes: dict[int | None, int] = {}
    for map, type in zip(maps, op.operand_types, strict=True):
        used, shape = dimensions_of(map.data), shape_of(type)
        projects = (map.data.num_dims, map.data.num_symbols) == (len(iterators), 0)
        projects = projects and None not in used and len(set(used)) == len(used) == len(shape)
        require(op, projects, "needs a map that picks an iterator for each size of {}", type)
        for dimension, size in zip(used, shape, strict=True):
            require(
                op, sizes.setdefault(dimension, size) == size, "has sizes that disagree in {}", type
            )
    lhs, rhs, result = (set(dimensions_of(map.data)) for map in maps)
    reduced = {index for index, kind in enumerate(iterators) if kind.words == ("reduction",)}
    covered = len(lhs | rhs) == len(iterators) and result == (lhs | rhs) - reduced
    require(op, covered and reduced & lhs & rhs, "must keep the parallel iterators and reduce one")
    return [sizes[dimension] for dimension in range(len(iterators))]


def _check_contract(op: Op) -> None:
    lhs, rhs, result = op.operand_types
    same_elements(op, lhs, rhs)
    is_value = types.is_scalar(result) or (isinstance(result, VectorType) and shape_of(result))
    require(op, is_value, "needs a scalar or a vector to accumulate in, not {}", result)
    iteration_space(op)
    combines(op, op.words("kind")[0], result)


def _masked_body(parser: RegionParser, draft: Draft) -> None:
    """The terminator that the custom form leaves out yields the masked op's results."""
    region = parser.region(draft)
    if region.first_block is None:
        region.add_block(Block())
    last = cast("Op | None", region.blocks[0].last_op)
    if last is not None and last.name != "vector.yield" and not isinstance(last, UnknownOp):
        region.blocks[0].add_op(dialects.create("vector.yield", last.results, at=last))


def _wanted_mask(op: Op) -> Attribute | None:
    if op.name.startswith("vector.transfer_"):
        vector = (op.results or op.inputs)[0].type
        return None if op.group("mask") else transfer_mask(vector, op.affine_map("permutation_map"))
    if op.name == "vector.contract":
        return types.vector_type(types.I1, iteration_space(op))
    if op.name in ("vector.reduction", "vector.multi_reduction"):
        return types.with_element(op.inputs[0].type, types.I1)
    if op.name in ("vector.outerproduct", "vector.gather"):
        return types.with_element(op.results[0].type, types.I1)
    return None


def _check_mask(op: Op) -> None:
    *body, last = ops_of(op.regions[0].block)
    if any(isinstance(inner, UnknownOp) for inner in (*body, last)):
        return
    gives_results(op)
    require(op, len(body) <= 1, "can hold only one op")
    for inner in body:
        wanted, mask = _wanted_mask(inner), op.inputs[0].type
        require(op, wanted, "cannot mask this {}", inner.name)
        require(op, mask is wanted, "needs a mask of {}, not {}", wanted, mask)
        require(op, last.inputs == tuple(inner.results), "must yield the results of its op")
    for passthru in op.group("passthru"):
        passes = body and body[0].name in ("vector.transfer_read", "vector.gather")
        require(op, passes, "takes a passthru only for a read")
        gives(op, passthru.type)


ROWS = table(
    Row(
        "vector.outerproduct",
        "lhs:Vector rhs:Any acc:Vector2? -> Vector2",
        "%lhs , %rhs (? , %acc ?) attrs : Vector , Any",
        infer("Vector2", lambda draft: _outer(draft.variables["Vector"], draft.variables["Any"])),
        properties={"kind": _ADDS},
        check=_check_outer,
    ),
    Row(
        "vector.multi_reduction",
        "source:Vector acc:Any -> Any",
        "@kind , %source , %acc attrs @reduction_dims : Vector to Any",
        properties={"kind": kinds.COMBINING_KIND, "reduction_dims": kinds.I64_ARRAY},
        check=_check_multi_reduction,
    ),
    Row(
        "vector.scan",
        "source:Vector initial:Vector2 -> Vector Vector2",
        "@kind , %source , %initial attrs : Vector , Vector2",
        properties={
            "kind": kinds.COMBINING_KIND,
            "reduction_dim": kinds.number(types.I64),
            "inclusive": kinds.BOOLEAN,
        },
        check=_check_scan,
    ),
    Row(
        "vector.contract",
        "lhs:Vector rhs:Vector2 acc:Any -> Any",
        _contraction_traits,
        "%lhs , %rhs , %acc attrs : Vector , Vector2 into Any",
        properties={
            "indexing_maps": kinds.array_of(
                "a list of affine maps", lambda item: isinstance(item, AffineMapAttr)
            ),
            "iterator_types": kinds.array_of(
                'a list of "parallel" and "reduction"',
                lambda item: _ITERATOR.accept(item) is not None,
            ),
            "kind": _ADDS,
        },
        check=_check_contract,
    ),
    Row(
        "vector.mask",
        "mask:Mask passthru:Any? -> Types",
        *("%mask (? , %passthru ?)", _masked_body, "attrs : Mask", arrow("Types")),
        infer("Any", lambda draft: (draft.variables["Types"] or [types.I1])[0]),
        regions=Regions(1, ("vector.yield",), implicit=True),
        check=_check_mask,
        effect=Effect.NESTED,
    ),
    terminator("vector.yield"),
    effect=Effect.PURE,
)
