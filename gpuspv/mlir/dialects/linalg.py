"""The linalg dialect's structured ops."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, cast

from xdsl.dialects import builtin
from xdsl.dialects.builtin import AffineMapAttr, ArrayAttr, StringAttr, TensorType
from xdsl.ir import Attribute, Region

from gpuspv.mlir import dialects
from gpuspv.mlir.dialects import properties as kinds
from gpuspv.mlir.dialects.linalg_named import NAMED, Body, Formula, Named, elementwise
from gpuspv.mlir.dialects.linalg_structure import (
    SHAPED,
    check_structure,
    element_of,
    named_maps,
    shape_of,
    structure_of,
)
from gpuspv.mlir.dialects.rules import require, terminator
from gpuspv.mlir.ir import types
from gpuspv.mlir.ir.affine import dimensions_of, projection
from gpuspv.mlir.ir.attributes import ForeignType, Keywords
from gpuspv.mlir.ir.op import Op, ops_of
from gpuspv.mlir.ir.rows import Draft, Regions, Row, RowError, Step, table
from gpuspv.mlir.ir.symbols import Symbols
from gpuspv.mlir.syntax.enums import CASES, keywords
from gpuspv.mlir.syntax.formats import arrow, attrs
from gpuspv.mlir.syntax.regions import RegionParser

_BODY = Regions(1, ("linalg.yield",))
_GROUPED = "inputs:Types outputs:Types2 -> Types3"
UNGROUPED = "operands:Types -> Types3"

_MAPS = kinds.array_of("a list of affine maps", lambda item: isinstance(item, AffineMapAttr))
_ITERATORS = kinds.array_of(
    'a list of "parallel" and "reduction"',
    lambda item: isinstance(item, Keywords) and item.kind == "linalg.iterator_type",
)
_CAST = {"cast": kinds.enum("linalg.type_fn").optional()}
_WITH_MAPS = ("matmul", "batch_matmul", "batch_reduce_matmul", "contract")


def ins_and_outs(parser: RegionParser, draft: Draft) -> None:
    """Read `ins(%a : t) outs(%b : u)`, and take the results to be the tensors among the outs."""
    if parser.take("<"):
        draft.attributes.update(parser.dictionary())
        parser.expect(">")
    attrs(parser, draft)
    is_grouped = draft.row.has_segments
    for keyword, group, variable in (("ins", "inputs", "Types"), ("outs", "outputs", "Types2")):
        start, values, found = parser.pos, [], []
        if parser.take(keyword):
            parser.expect("(")
            values = parser.operands()
            found = parser.type_list() if parser.take(":") else []
            parser.expect(")")
        if len(values) != len(found):
            raise parser.error(f"there are {len(values)} values but {len(found)} types", at=start)
        for type in found:
            if isinstance(type, ForeignType):
                raise parser.refusal(type, start)
        draft.operands.setdefault(group if is_grouped else "operands", []).extend(values)
        draft.variables.setdefault(variable if is_grouped else "Types", []).extend(found)
    draft.variables["Types3"] = [type for type in found if isinstance(type, TensorType)]


def _operand_types(draft: Draft) -> list[Attribute]:
    return [*draft.variables["Types"], *draft.variables.get("Types2", ())]


def _implied_body(parser: RegionParser, draft: Draft, inputs: int, formula: Formula) -> None:
    found, name = _operand_types(draft), draft.row.name
    if len(found) != inputs + 1:
        raise parser.error(f"'{name}' takes {inputs} ins and one of outs", at=draft.start)
    is_unsigned = getattr(draft.attributes.get("cast"), "words", ()) == ("cast_unsigned",)
    body = Body(name, [element_of(type) for type in found], is_unsigned)
    try:
        result = formula(body, *body.block.args)
    except RowError as error:
        raise parser.error(*error.args, at=draft.start) from None
    dialects.create("linalg.yield", [result]).append_to(body.block)
    for op in ops_of(body.block):
        op.source, op.offset, op.stands_for = parser.source, draft.start, name
        op.row.check_structure(op)
    draft.regions.append(Region(body.block))


def _named_body(named: Named) -> Step:
    return lambda parser, draft: _implied_body(parser, draft, named.inputs, named.formula)


def _is_steps(count: int) -> Callable[[Any], bool]:
    def test(value: Any) -> bool:
        is_dense = isinstance(value, builtin.DenseIntOrFPElementsAttr)
        found = is_dense and (types.shape_of(value.type), types.element_of(value.type))
        return found == ((count,), types.I64)

    return test


def _named_row(name: str, named: Named) -> Row:
    properties = dict(_CAST) if name in ("copy", *_WITH_MAPS) or "transpose" in name else {}
    window = sum(map(str.isupper, named.indexing.partition(",")[0]))
    if window and name.count("_") > 1:
        steps = kinds.satisfying(f"dense<...> of {window} i64", _is_steps(window)).optional()
        properties |= {"strides": steps, "dilations": steps}
    maps: list[str] = []
    if name in _WITH_MAPS:
        maps = ["(? indexing_maps = @indexing_maps ?)"]
        implied = named.indexing and ArrayAttr(map(AffineMapAttr, named_maps(named.indexing)))
        properties["indexing_maps"] = _MAPS.optional(implied) if implied else _MAPS

    def check(op: Op) -> None:
        counts = [len(group) for group in op.segments()]
        require(op, counts == [named.inputs, 1], "takes {} ins and one of outs", named.inputs)
        check_structure(op)
        if name in _WITH_MAPS:
            _check_projections(op)
        if name == "fill":
            require(op, not isinstance(op.inputs[0].type, SHAPED), "needs a scalar to fill with")

    return Row(
        f"linalg.{name}",
        _GROUPED,
        *maps,
        *(ins_and_outs, "attrs", arrow("Types3"), _named_body(named)),
        properties=properties,
        regions=_BODY,
        upgrade=_forget_maps,
        check=check,
        replace=_with_maps if "transpose" in name else None,
    )


def _forget_maps(parser: RegionParser, draft: Draft) -> None:
    """MLIR's generic form shows the maps that it has worked out for a named op."""
    draft.attributes.pop("linalg.memoized_indexing_maps", None)


def _with_maps(op: Op) -> list[Op]:
    """MLIR 22 writes a product of a transposed operand with `indexing_maps`."""
    maps = ArrayAttr(map(AffineMapAttr, structure_of(op).maps))
    name, properties = op.name.partition("_transpose")[0], {"indexing_maps": maps, **op.properties}
    regions = [op.detach_region(0)]
    return [dialects.create(name, op.inputs, op.result_types, properties, {}, regions, at=op)]


def _check_projections(op: Op) -> None:
    for map in structure_of(op).maps:
        loops = dimensions_of(map)
        is_plain = None not in loops and len(set(loops)) == len(loops)
        require(op, is_plain, "needs maps that only pick and reorder its loops, not {}", map)


def _elementwise_body(parser: RegionParser, draft: Draft) -> None:
    kind = draft.properties["kind"]
    if draft.row.properties["kind"].accept(kind) is None:
        raise parser.error("expected a #linalg.elementwise_kind<...>", at=draft.start)
    named = elementwise(cast(Keywords, kind).words[0])
    _implied_body(parser, draft, named.inputs, named.formula)
    found = _operand_types(draft)
    rank = len(shape_of(found[-1]))
    identity = AffineMapAttr(projection(rank, range(rank)))
    if "indexing_maps" not in draft.attributes:
        draft.properties.setdefault("indexing_maps", ArrayAttr([identity] * len(found)))


def _check_elementwise(op: Op) -> None:
    counts = [elementwise(op.words("kind")[0]).inputs, 1]
    require(op, list(map(len, op.segments())) == counts, "takes {} ins and one of outs", counts[0])
    check_structure(op)


def _traits(parser: RegionParser, draft: Draft) -> None:
    start, traits = parser.pos, parser.attribute()
    if not isinstance(traits, builtin.DictionaryAttr):
        raise parser.error("expected {indexing_maps = [...], iterator_types = [...]}", at=start)
    draft.attributes.update(traits.data)


def _respell_iterators(parser: RegionParser, draft: Draft) -> None:
    """The custom form writes them as strings."""
    listed, kind = draft.attributes.get("iterator_types"), "linalg.iterator_type"
    if isinstance(listed, ArrayAttr):
        draft.attributes["iterator_types"] = ArrayAttr(
            keywords(kind, item.data)
            if isinstance(item, StringAttr) and item.data in CASES[kind]
            else item
            for item in listed.data
        )


def _short_or_long(*middle: Step) -> Step:
    """Read `linalg.map` or `linalg.reduce`, whose body may be just an op's name."""

    def step(parser: RegionParser, draft: Draft) -> None:
        start, name, written = parser.pos, "", {}
        if parser.take("{"):
            name = parser.name("an op")
            written = parser.dictionary() if parser.at("{") else {}
            parser.expect("}")
            if dialects.find(name) is None:
                raise parser.unsupported(start, f"unknown op '{name}'")
        for inner in (ins_and_outs, *middle, attrs):
            inner(parser, draft)

        def formula(body: Body, *elements: Any) -> Any:
            operands = elements[::-1] if middle else elements[:-1]
            return body.op(name, operands, elements[-1].type, written)

        if name:
            inputs = 1 if middle else max(0, len(draft.variables["Types"]) - 1)
            _implied_body(parser, draft, inputs, formula)
        else:
            parser.region(draft, parser.enclosed("()", lambda: _located_argument(parser)))

    return step


def _located_argument(parser: RegionParser) -> Any:
    argument = parser.argument()
    parser.location()
    return argument


def _add_output_argument(parser: RegionParser, draft: Draft) -> None:
    """The body of `linalg.map` took only the inputs' elements before MLIR 22."""
    found: Sequence[Attribute] = (draft.written_types or [draft.variables.get("Types", ())])[0]
    block = draft.regions[0].first_block if draft.regions else None
    if block is not None and len(block.args) + 1 == len(found):
        block.insert_arg(element_of(found[-1]), len(block.args))


def _listed(name: str) -> Step:
    def step(parser: RegionParser, draft: Draft) -> None:
        parser.expect(name, "=")
        draft.properties[name] = parser.attribute()

    return step


def _check_shaped(test: Callable[[int], bool], wanted: str) -> Callable[[Op], None]:
    def check(op: Op) -> None:
        require(op, test(len(op.inputs)), "takes {}", wanted)
        for type in op.operand_types:
            require(op, isinstance(type, SHAPED), "needs a ranked tensor or memref, not {}", type)
        check_structure(op)

    return check


def _link_index(op: Op, symbols: Symbols) -> None:
    parent = op.enclosing
    if parent is None or parent.row.regions is not _BODY:
        raise op.error("'linalg.index' must stand directly inside a linalg op")
    maps = structure_of(parent).maps
    loops = maps[0].num_dims if maps else 0
    require(op, (op.integer("dim") or 0) < loops, "needs a dimension below {}", loops)


ROWS = table(
    [_named_row(name, named) for name, named in NAMED.items()],
    Row(
        "linalg.generic",
        _GROUPED,
        *(_traits, ins_and_outs, "(? attrs = attrs ?) region", arrow("Types3")),
        properties={
            "indexing_maps": _MAPS,
            "iterator_types": _ITERATORS,
            "doc": kinds.STRING.optional(),
            "library_call": kinds.STRING.optional(),
        },
        regions=_BODY,
        upgrade=_respell_iterators,
        check=check_structure,
    ),
    Row(
        "linalg.elementwise",
        _GROUPED,
        "kind = @kind (? indexing_maps = @indexing_maps ?)",
        *(ins_and_outs, "attrs", arrow("Types3"), _elementwise_body),
        properties={
            "kind": kinds.enum("linalg.elementwise_kind"),
            "indexing_maps": _MAPS.optional(),
        },
        regions=_BODY,
        check=_check_elementwise,
    ),
    Row(
        "linalg.map",
        UNGROUPED,
        _short_or_long(),
        regions=_BODY,
        upgrade=_add_output_argument,
        check=_check_shaped(lambda count: count > 0, "one of outs"),
    ),
    Row(
        "linalg.reduce",
        UNGROUPED,
        _short_or_long(_listed("dimensions")),
        properties={"dimensions": kinds.I64_ARRAY},
        regions=_BODY,
        check=_check_shaped(lambda count: count > 0 and count % 2 == 0, "as many ins as outs"),
    ),
    [
        Row(
            f"linalg.{name}",
            UNGROUPED,
            *(ins_and_outs, _listed(property), "attrs"),
            _named_body(Named("", lambda body, element, old: element, 1)),
            properties={property: kinds.I64_ARRAY},
            regions=_BODY,
            check=_check_shaped(lambda count: count == 2, "one of ins and one of outs"),
        )
        for name, property in (("transpose", "permutation"), ("broadcast", "dimensions"))
    ],
    Row(
        "linalg.index",
        "-> index",
        "@dim attrs : index",
        properties={"dim": kinds.number(types.I64, "a dimension", lambda number: number >= 0)},
        link=_link_index,
    ),
    terminator("linalg.yield"),
)
