"""The builtin dialect."""

from __future__ import annotations

from gpuspv.mlir.dialects.properties import SYMBOL_NAME, VISIBILITY
from gpuspv.mlir.dialects.rules import only_inside, takes
from gpuspv.mlir.ir.effects import Effect
from gpuspv.mlir.ir.op import Op
from gpuspv.mlir.ir.rows import Draft, Regions, Row, table
from gpuspv.mlir.ir.symbols import Symbols
from gpuspv.mlir.syntax.regions import RegionParser


def _optional_name(parser: RegionParser, draft: Draft) -> None:
    if parser.at("@"):
        draft.properties["sym_name"] = SYMBOL_NAME.parse(parser)


def link_module(op: Op, symbols: Symbols) -> None:
    only_inside("builtin.module")(op, symbols)
    takes(op, op.regions[0], [])
    symbols.inside(op)


ROWS = table(
    Row(
        "builtin.module",
        "",
        _optional_name,
        "attributes region",
        properties={"sym_name": SYMBOL_NAME.optional(), "sym_visibility": VISIBILITY},
        regions=Regions(isolated=True),
        link=link_module,
    ),
    Row(
        "builtin.unrealized_conversion_cast",
        "inputs:Types -> Types2",
        "(? %inputs : Types ?) to Types2 attrs",
        effect=Effect.PURE,
    ),
)
