"""The func dialect, and what `gpu.func` shares with it."""

from __future__ import annotations

from collections.abc import Sequence

from xdsl.dialects.builtin import ArrayAttr, DictionaryAttr, StringAttr
from xdsl.ir import Attribute, Region

from gpuspv.mlir.dialects import properties as kinds
from gpuspv.mlir.dialects.rules import BRANCHES, only_inside, require, takes, terminator, yields
from gpuspv.mlir.ir import types
from gpuspv.mlir.ir.op import Op
from gpuspv.mlir.ir.rows import Draft, Regions, Row, table
from gpuspv.mlir.ir.symbols import SYMBOL_TABLES, Symbols
from gpuspv.mlir.syntax.formats import attributes, functional
from gpuspv.mlir.syntax.regions import Argument, RegionParser

SIGNATURE_PROPERTIES = {
    "function_type": kinds.FUNCTION_TYPE,
    "arg_attrs": kinds.DICTIONARIES,
    "res_attrs": kinds.DICTIONARIES,
}


def parameters(
    parser: RegionParser, draft: Draft, property: str | None
) -> tuple[list[Argument], list[Attribute]]:
    """Read `(%a: t {attrs}, ...)`, where the names may be left out. Return them and the types."""
    start = parser.pos
    named: list[Argument] = []
    dictionaries: list[dict[str, Attribute]] = []

    def parameter() -> Attribute:
        if parser.at("%"):
            named.append(parser.argument())
            type = named[-1].type
        else:
            type = parser.type()
        dictionaries.append(parser.dictionary() if parser.at("{") else {})
        parser.location()
        return type

    found = parser.enclosed("()", parameter)
    if len(named) not in (0, len(found)):
        raise parser.error("name all of these arguments, or none", at=start)
    if property is not None and any(dictionaries):
        draft.properties[property] = ArrayAttr(map(DictionaryAttr, dictionaries))
    return named, found


def signature(parser: RegionParser, draft: Draft) -> list[Argument]:
    """Read a function's arguments and results, and return the arguments."""
    arguments, inputs = parameters(parser, draft, "arg_attrs")
    outputs: list[Attribute] = []
    if parser.take("->"):
        outputs = parameters(parser, draft, "res_attrs")[1] if parser.at("(") else [parser.type()]
    draft.properties["function_type"] = types.function_type(inputs, outputs)
    return arguments


def check_function(op: Op, attributions: Sequence[Attribute] = ()) -> None:
    inputs, outputs = op.function_type.inputs.data, op.function_type.outputs.data
    for property, described in (("arg_attrs", inputs), ("res_attrs", outputs)):
        entries = op.properties.get(property)
        if isinstance(entries, ArrayAttr):
            require(op, len(entries) == len(described), "needs {} {}", len(described), property)
    takes(op, op.regions[0], [*inputs, *attributions])
    yields(op, op.regions[0], outputs)


def _function(parser: RegionParser, draft: Draft) -> None:
    if visibility := parser.match(r"(public|private|nested)\b"):
        draft.properties["sym_visibility"] = StringAttr(visibility[1])
    draft.properties["sym_name"] = StringAttr(parser.symbol())
    arguments = signature(parser, draft)
    attributes(parser, draft)
    if not parser.at("{") or parser.at("{-#"):
        draft.regions.append(Region())
    elif parser.region(draft, arguments).first_block is None:
        raise parser.error("a function's body must end with func.return", at=draft.start)


def _check_func(op: Op) -> None:
    declared = op.regions[0].first_block is None
    public = op.string("sym_visibility") in (None, "public")
    require(op, not (declared and public), "has no body, so it must be 'private'")
    check_function(op)


def _link_call(op: Op, symbols: Symbols) -> None:
    name = op.string("callee") or ""
    wanted = symbols.resolve(op, name, "func.func").function_type
    found = types.function_type(op.operand_types, op.result_types)
    require(op, found is wanted, "has the type {}, but @{} has {}", found, name, wanted)


ROWS = table(
    Row(
        "func.func",
        "",
        _function,
        properties={
            **SIGNATURE_PROPERTIES,
            "sym_name": kinds.SYMBOL_NAME,
            "sym_visibility": kinds.VISIBILITY,
            "no_inline": kinds.FLAG,
        },
        regions=Regions(
            terminators=("func.return", *BRANCHES), optional=(0,), branching=True, isolated=True
        ),
        check=_check_func,
        link=only_inside(*SYMBOL_TABLES),
    ),
    Row(
        "func.call",
        "operands:Types -> Types2",
        "@callee ( %operands ) attrs :",
        functional("Types", "Types2"),
        properties={
            "callee": kinds.SYMBOL,
            "arg_attrs": kinds.DICTIONARIES,
            "res_attrs": kinds.DICTIONARIES,
            "no_inline": kinds.FLAG,
        },
        link=_link_call,
    ),
    terminator("func.return"),
)
