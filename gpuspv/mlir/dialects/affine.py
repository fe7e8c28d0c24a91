"""The affine dialect."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, cast

from xdsl.dialects import builtin
from xdsl.dialects.builtin import AffineMapAttr, AffineSetAttr, ArrayAttr
from xdsl.ir import Attribute
from xdsl.ir.affine import AffineConstantExpr, AffineDimExpr, AffineExpr, AffineMap, AffineSymExpr

from gpuspv.mlir.dialects import properties as kinds
from gpuspv.mlir.dialects.atomic_kinds import renumber
from gpuspv.mlir.dialects.rules import (
    combines,
    gives_results,
    indexed,
    mixed_list,
    require,
    same_elements,
    takes,
    terminator,
    yields,
)
from gpuspv.mlir.dialects.scf import carried_values, else_region
from gpuspv.mlir.dialects.scf_parallel import counters
from gpuspv.mlir.ir import types
from gpuspv.mlir.ir.constants import dense_array, dense_attribute, element_bits, integer_attribute
from gpuspv.mlir.ir.effects import Effect
from gpuspv.mlir.ir.op import Op
from gpuspv.mlir.ir.rows import Draft, Regions, Row, Step, rows, table
from gpuspv.mlir.syntax.affine import AffineParser
from gpuspv.mlir.syntax.formats import arrow, mixed
from gpuspv.mlir.syntax.regions import Argument, Mention, RegionParser

_BODY = Regions(1, ("affine.yield",), implicit=True)
_MAP = {"map": kinds.AFFINE_MAP}
_GROUPS = kinds.instance_of("dense<...>", builtin.DenseIntOrFPElementsAttr)
_BASIS = mixed("basis", "static_basis", "()")


class _Values:
    """Numbers the SSA values in affine expressions as dimensions and symbols."""

    def __init__(self, parser: RegionParser) -> None:
        self.parser = parser
        self.dimensions: list[Mention] = []
        self.symbols: list[Mention] = []
        self.known: dict[str, AffineExpr] = {}
        self.expression = AffineParser(parser, self._variable).expression
        parser.tells_names_apart = True

    def map(self, results: list[AffineExpr]) -> Attribute:
        return AffineMapAttr(AffineMap(len(self.dimensions), len(self.symbols), tuple(results)))

    def _variable(self) -> AffineExpr:
        parser = self.parser
        is_symbol = parser.take("symbol")
        parser.expect(*"(" * is_symbol)
        mention = parser.mention()
        parser.expect(*")" * is_symbol)
        if mention.key not in self.known:
            group = self.symbols if is_symbol else self.dimensions
            self.known[mention.key] = (AffineSymExpr if is_symbol else AffineDimExpr)(len(group))
            group.append(mention)
        return self.known[mention.key]


def _subscripts(parser: RegionParser, draft: Draft) -> None:
    values = _Values(parser)
    draft.properties["map"] = values.map(parser.enclosed("[]", values.expression))
    draft.operands["indices"] = values.dimensions + values.symbols


def _applied(property: str, group: str) -> Step:
    """Read a map or a set, then `(%dimensions)[%symbols]`."""

    def step(parser: RegionParser, draft: Draft) -> None:
        start = parser.pos
        value = draft.properties[property] = parser.attribute()
        if not isinstance(value, AffineMapAttr | AffineSetAttr):
            raise parser.error("expected an affine map or set", at=start)
        dimensions = parser.enclosed("()", parser.mention)
        symbols = parser.enclosed("[]", parser.mention) if parser.at("[") else []
        if (len(dimensions), len(symbols)) != (value.data.num_dims, value.data.num_symbols):
            counts = f"{value.data.num_dims} dimensions and {value.data.num_symbols} symbols"
            raise parser.error(f"this takes {counts}: (%dimensions)[%symbols]", at=start)
        draft.operands[group] = dimensions + symbols

    return step


def _inputs(op: Op, property: str) -> int:
    applied = cast("AffineMapAttr | AffineSetAttr", op.properties[property]).data
    return applied.num_dims + applied.num_symbols


def _fed(op: Op, property: str, group: str) -> None:
    wanted = _inputs(op, property)
    require(op, len(op.group(group)) == wanted, "needs {} operands for its {}", wanted, property)


def _check_apply(op: Op) -> None:
    _fed(op, "map", "operands")
    count = len(op.affine_map("map").results)
    holds = count == 1 or (count > 1 and op.name != "affine.apply")
    require(op, holds, "cannot take a map with {} results", count)


def _check_access(op: Op) -> None:
    _fed(op, "map", "indices")
    memref = op.group("memref")[0].type
    indexed(op, memref, len(op.affine_map("map").results))
    if "vector" in op.name:
        same_elements(op, memref, (op.results or op.inputs)[0].type)


def _bound(parser: RegionParser, draft: Draft, group: str, combiner: str) -> None:
    property, start = f"{group}BoundMap", parser.pos
    combined = parser.take(combiner)
    if parser.at("%"):
        draft.operands[group] = [parser.mention()]
        draft.properties[property] = AffineMapAttr(AffineMap(0, 1, (AffineSymExpr(0),)))
    elif parser.peek(r"[-\d]"):
        bound = AffineConstantExpr(parser.integer())
        draft.properties[property] = AffineMapAttr(AffineMap(0, 0, (bound,)))
    else:
        _applied(property, group)(parser, draft)
        value = draft.properties[property]
        if isinstance(value, AffineMapAttr) and len(value.data.results) > 1 and not combined:
            raise parser.error(f"a bound with several results needs '{combiner}'", at=start)


def _for(parser: RegionParser, draft: Draft) -> None:
    counter = Argument(parser.new_name(), types.INDEX)
    parser.expect("=")
    _bound(parser, draft, "lower", "max")
    parser.expect("to")
    _bound(parser, draft, "upper", "min")
    step = parser.integer() if parser.take("step") else 1
    draft.properties["step"] = integer_attribute(step, types.INDEX)
    parser.region(draft, [counter, *carried_values(parser, draft)])


def _check_for(op: Op) -> None:
    for group in ("lower", "upper"):
        _fed(op, f"{group}BoundMap", group)
        require(op, op.affine_map(f"{group}BoundMap").results, "needs a {} bound", group)
    takes(op, op.regions[0], [types.INDEX, *op.result_types])
    yields(op, op.regions[0], op.result_types)


def _check_if(op: Op) -> None:
    _fed(op, "condition", "operands")
    gives_results(op)


def _parallel_bounds(parser: RegionParser, draft: Draft, side: str, combiner: str) -> None:
    values = _Values(parser)

    def group() -> list[AffineExpr]:
        several = parser.take(combiner)
        return parser.enclosed("()", values.expression) if several else [values.expression()]

    groups = parser.enclosed("()", group)
    sizes = b"".join(len(group).to_bytes(4, "little") for group in groups)
    tensor = types.tensor_type(types.I32, [len(groups)])
    draft.properties[f"{side}BoundsGroups"] = dense_attribute(tensor, sizes)
    draft.properties[f"{side}BoundsMap"] = values.map([expr for group in groups for expr in group])
    draft.operands.setdefault("operands", []).extend(values.dimensions + values.symbols)


def _parallel(parser: RegionParser, draft: Draft) -> None:
    def listed(keyword: str, item: Callable[[], Attribute], default: list[Any]) -> Attribute:
        return ArrayAttr(parser.enclosed("()", item) if parser.take(keyword) else default)

    arguments = counters(parser)
    parser.expect("=")
    _parallel_bounds(parser, draft, "lower", "max")
    parser.expect("to")
    _parallel_bounds(parser, draft, "upper", "min")
    ones = [integer_attribute(1, types.I64)] * len(arguments)
    draft.properties["steps"] = listed("step", parser.attribute, ones)
    draft.properties["reductions"] = listed("reduce", lambda: kinds.ATOMIC_KIND.parse(parser), [])
    arrow("Types")(parser, draft)
    parser.region(draft, arguments)


def bound_groups(op: Op, side: str) -> list[int]:
    """Return how many results of the lower or upper map bound each loop of `affine.parallel`."""
    sizes = list(element_bits(op.properties[f"{side}BoundsGroups"]))
    return sizes * len(op.integers("steps")) if len(sizes) == 1 else sizes


def reduction_kinds(op: Op) -> list[str]:
    return [kinds.ATOMIC_KIND.cases[kind] for kind in op.integers("reductions")]


def _check_parallel(op: Op) -> None:
    steps, reductions = op.integers("steps"), op.integers("reductions")
    require(op, all(step > 0 for step in steps), "needs positive steps")
    for side in ("lower", "upper"):
        groups: Any = op.properties[f"{side}BoundsGroups"]
        sizes = bound_groups(op, side)
        covers = sum(sizes) == len(op.affine_map(f"{side}BoundsMap").results) and all(sizes)
        counted = types.shape_of(groups.type) == (len(steps),)
        require(op, covers and counted, "needs a {} bound and a step for each loop", side)
    wanted = _inputs(op, "lowerBoundsMap") + _inputs(op, "upperBoundsMap")
    require(op, len(op.inputs) == wanted, "needs {} operands for its bounds", wanted)
    require(op, len(reductions) == len(op.results), "needs a reduction for each result")
    for kind, type in zip(reductions, op.result_types, strict=True):
        combines(op, kinds.ATOMIC_KIND.cases[kind], type)
    takes(op, op.regions[0], [types.INDEX] * len(steps))
    yields(op, op.regions[0], op.result_types)


def _check_basis(op: Op) -> None:
    basis = types.static(mixed_list(op, "basis", "static_basis"))
    splits = op.name == "affine.delinearize_index"
    parts = op.results if splits else op.group("indices")
    require(op, parts and len(parts) - len(basis) in (0, 1), "needs a basis entry for each index")
    require(op, all(part.type is types.INDEX for part in parts), "works only on index values")
    require(op, all(size is None or size > 0 for size in basis), "needs a positive basis")


def _static_basis(parser: RegionParser, draft: Draft) -> None:
    """In MLIR 19 the whole basis was operands."""
    if draft.written_types is not None and "static_basis" not in draft.attributes:
        basis = [types.DYNAMIC] * (len(draft.written_types[0]) - 1)
        draft.properties["static_basis"] = dense_array(basis)


ROWS = table(
    rows(
        "apply min max",
        "affine",
        "operands:index* -> index",
        _applied("map", "operands"),
        "attrs",
        properties=_MAP,
        check=_check_apply,
        effect=Effect.GUARDED,
    ),
    Row(
        "affine.load",
        "memref:Memref indices:index* -> element(Memref)",
        *("%memref", _subscripts, "attrs : Memref"),
        properties=_MAP,
        check=_check_access,
        effect=Effect.READS,
    ),
    Row(
        "affine.store",
        "value:element(Memref) memref:Memref indices:index*",
        *("%value , %memref", _subscripts, "attrs : Memref"),
        properties=_MAP,
        check=_check_access,
        effect=Effect.WRITES,
    ),
    Row(
        "affine.vector_load",
        "memref:Memref indices:index* -> Vector",
        *("%memref", _subscripts, "attrs : Memref , Vector"),
        properties=_MAP,
        check=_check_access,
        effect=Effect.READS,
    ),
    Row(
        "affine.vector_store",
        "value:Vector memref:Memref indices:index*",
        *("%value , %memref", _subscripts, "attrs : Memref , Vector"),
        properties=_MAP,
        check=_check_access,
        effect=Effect.WRITES,
    ),
    Row(
        "affine.for",
        "lower:index* upper:index* inits:Types -> Types",
        _for,
        "attrs",
        properties={
            "lowerBoundMap": kinds.AFFINE_MAP,
            "upperBoundMap": kinds.AFFINE_MAP,
            "step": kinds.number(types.INDEX, "a positive integer", lambda step: step > 0),
        },
        regions=_BODY,
        check=_check_for,
    ),
    Row(
        "affine.if",
        "operands:index* -> Types",
        *(_applied("condition", "operands"), arrow("Types"), "region", else_region, "attrs"),
        properties={"condition": kinds.instance_of("an affine set", AffineSetAttr)},
        regions=_BODY._replace(number=2, optional=(1,)),
        check=_check_if,
    ),
    Row(
        "affine.parallel",
        "operands:index* -> Types",
        _parallel,
        "attrs",
        upgrade=renumber("reductions"),
        properties={
            "reductions": kinds.array_of(
                "a list of atomic kinds", lambda kind: kinds.ATOMIC_KIND.accept(kind) is not None
            ),
            "lowerBoundsMap": kinds.AFFINE_MAP,
            "lowerBoundsGroups": _GROUPS,
            "upperBoundsMap": kinds.AFFINE_MAP,
            "upperBoundsGroups": _GROUPS,
            "steps": kinds.INTEGER_ARRAY,
        },
        regions=_BODY,
        check=_check_parallel,
    ),
    terminator("affine.yield"),
    Row(
        "affine.delinearize_index",
        "linear:index basis:index* -> Types",
        *("%linear into", _BASIS, "attrs : Types"),
        properties={"static_basis": kinds.I64_ARRAY},
        upgrade=_static_basis,
        check=_check_basis,
        effect=Effect.GUARDED,
    ),
    Row(
        "affine.linearize_index",
        "indices:index* basis:index* -> index",
        *("(? disjoint !disjoint ?) [ %indices ] by", _BASIS, "attrs : index"),
        properties={"static_basis": kinds.I64_ARRAY, "disjoint": kinds.FLAG},
        check=_check_basis,
        effect=Effect.GUARDED,
    ),
    effect=Effect.NESTED,
)
