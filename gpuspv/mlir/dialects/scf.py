"""The scf dialect's sequential ops."""

from __future__ import annotations

from xdsl.ir import Block, Region

from gpuspv.mlir.dialects.properties import FLAG, I64_ARRAY
from gpuspv.mlir.dialects.rules import (
    BRANCHES,
    gives_results,
    require,
    takes,
    terminator,
    types_of,
    yields,
)
from gpuspv.mlir.ir import types
from gpuspv.mlir.ir.constants import dense_array
from gpuspv.mlir.ir.effects import Effect
from gpuspv.mlir.ir.op import Op, UnknownOp
from gpuspv.mlir.ir.rows import Draft, Regions, Row, table
from gpuspv.mlir.syntax.formats import arrow, assignments
from gpuspv.mlir.syntax.regions import Argument, RegionParser


def carried_values(parser: RegionParser, draft: Draft) -> list[Argument]:
    """Read a loop's optional `iter_args(%a = %x) -> (t)`."""
    if not parser.take("iter_args"):
        return []
    typed = assignments(parser, draft, "inits")
    parser.expect("->")
    draft.variables["Types"] = parser.result_types()
    return typed(draft.variables["Types"])


def else_region(parser: RegionParser, draft: Draft) -> None:
    if not parser.take("else"):
        draft.regions.append(Region())
    elif (region := parser.region(draft)).first_block is None:
        region.add_block(Block())


def _for(parser: RegionParser, draft: Draft) -> None:
    counter = parser.new_name()
    for keyword, group in (("=", "lower"), ("to", "upper"), ("step", "step")):
        parser.expect(keyword)
        draft.operands[group] = [parser.mention()]
    carried = carried_values(parser, draft)
    type = draft.variables["Counter"] = parser.type() if parser.take(":") else types.INDEX
    parser.region(draft, [Argument(counter, type), *carried])


def _check_for(op: Op) -> None:
    takes(op, op.regions[0], [op.inputs[0].type, *op.result_types])
    yields(op, op.regions[0], op.result_types)


def _while(parser: RegionParser, draft: Draft) -> None:
    typed = assignments(parser, draft, "inits") if parser.at("(") else lambda found: []
    parser.expect(":")
    draft.variables["Types"], draft.variables["Types2"] = parser.function_type()
    parser.region(draft, typed(draft.variables["Types"]))


def _check_while(op: Op) -> None:
    before, after = op.regions
    for region, ending in ((before, "scf.condition"), (after, "scf.yield")):
        last = region.block.last_op
        ends_well = isinstance(last, UnknownOp) or (last is not None and last.name == ending)
        require(op, ends_well, "needs its regions to end with scf.condition, then scf.yield")
    takes(op, before, types_of(op.inputs))
    yields(op, before, op.result_types, skip=1)
    takes(op, after, op.result_types)
    yields(op, after, types_of(op.inputs))


def _switch_cases(parser: RegionParser, draft: Draft) -> None:
    cases = []
    while parser.take("case"):
        cases.append(parser.integer())
        parser.region(draft)
    draft.properties["cases"] = dense_array(cases)
    parser.expect("default")
    parser.region(draft)
    draft.regions.insert(0, draft.regions.pop())


def _check_switch(op: Op) -> None:
    cases = op.integers("cases")
    require(op, len(op.regions) == len(cases) + 1, "needs a default region and one for each case")
    require(op, len(set(cases)) == len(cases), "has the same case twice")
    gives_results(op)


ROWS = table(
    Row(
        "scf.for",
        "lower:Counter upper:Counter step:Counter inits:Types -> Types",
        "(? unsigned !unsignedCmp ?)",
        _for,
        "attrs",
        properties={"unsignedCmp": FLAG},
        regions=Regions(1, ("scf.yield",), implicit=True),
        check=_check_for,
    ),
    Row(
        "scf.if",
        "condition:i1 -> Types",
        "%condition",
        arrow("Types"),
        "region",
        else_region,
        "attrs",
        regions=Regions(2, ("scf.yield",), implicit=True, optional=(1,)),
        check=gives_results,
    ),
    Row(
        "scf.while",
        "inits:Types -> Types2",
        _while,
        "do region attributes",
        regions=Regions(2, ("scf.condition", "scf.yield")),
        check=_check_while,
        effect=Effect.UNKNOWN,
    ),
    Row(
        "scf.index_switch",
        "selector:index -> Types",
        "%selector attrs (? -> Types ?)",
        _switch_cases,
        properties={"cases": I64_ARRAY},
        regions=Regions(None, ("scf.yield",), implicit=True),
        check=_check_switch,
    ),
    Row(
        "scf.execute_region",
        "-> Types",
        arrow("Types"),
        "(? no_inline !no_inline ?) region attrs",
        properties={"no_inline": FLAG},
        regions=Regions(1, ("scf.yield", *BRANCHES), branching=True),
        check=gives_results,
        effect=Effect.UNKNOWN,
    ),
    Row(
        "scf.condition",
        "condition:i1 values:Types",
        "( %condition ) attrs (? %values : Types ?)",
        terminator=True,
    ),
    terminator("scf.yield"),
    effect=Effect.NESTED,
)
