"""The scf dialect's parallel loops."""

from __future__ import annotations

from xdsl.dialects.builtin import TensorType

from gpuspv.mlir.dialects.properties import ANYTHING, I64_ARRAY
from gpuspv.mlir.dialects.rules import mixed_list, require, takes, yields
from gpuspv.mlir.ir import types
from gpuspv.mlir.ir.constants import dense_array
from gpuspv.mlir.ir.effects import Effect
from gpuspv.mlir.ir.op import Op, ops_of
from gpuspv.mlir.ir.rows import Draft, Regions, Row, table
from gpuspv.mlir.ir.symbols import Symbols
from gpuspv.mlir.syntax.formats import arrow, assignments, mixed
from gpuspv.mlir.syntax.regions import Argument, RegionParser

_FORALL_BOUNDS = {"lower": "staticLowerBound", "upper": "staticUpperBound", "step": "staticStep"}
_KEYWORDS = {"lower": "=", "upper": "to", "step": "step"}


def counters(parser: RegionParser) -> list[Argument]:
    return [Argument(name, types.INDEX) for name in parser.enclosed("()", parser.new_name)]


def _parallel(parser: RegionParser, draft: Draft) -> None:
    arguments = counters(parser)
    for group, keyword in _KEYWORDS.items():
        parser.expect(keyword)
        draft.operands[group] = parser.enclosed("()", parser.mention)
    if parser.take("init"):
        draft.operands["inits"] = parser.enclosed("()", parser.mention)
    arrow("Types")(parser, draft)
    parser.region(draft, arguments)


def _check_parallel(op: Op) -> None:
    lower, upper, step, _ = op.segments()
    require(op, 0 < len(lower) == len(upper) == len(step), "needs bounds and a step for each loop")
    takes(op, op.regions[0], [types.INDEX] * len(lower))
    yields(op, op.regions[0], op.result_types)


def _reductions(parser: RegionParser, draft: Draft) -> None:
    if draft.operands.get("values"):
        parser.separated(lambda: parser.region(draft))


def _check_reduce(op: Op) -> None:
    require(op, len(op.regions) == len(op.inputs), "needs one region for each value")
    for region, type in zip(op.regions, op.operand_types, strict=True):
        takes(op, region, [type, type])
        yields(op, region, [type])


def _forall(parser: RegionParser, draft: Draft) -> None:
    arguments = counters(parser)
    if parser.take("in"):
        mixed("upper", "staticUpperBound", "()")(parser, draft)
        draft.properties["staticLowerBound"] = dense_array([0] * len(arguments))
        draft.properties["staticStep"] = dense_array([1] * len(arguments))
    else:
        for group, keyword in _KEYWORDS.items():
            parser.expect(keyword)
            mixed(group, _FORALL_BOUNDS[group], "()")(parser, draft)
    if parser.take("shared_outs"):
        typed = assignments(parser, draft, "outputs")
        arrow("Types")(parser, draft)
        arguments += typed(draft.variables["Types"])
    parser.region(draft, arguments)


def _check_forall(op: Op) -> None:
    counts = {len(mixed_list(op, group, name)) for group, name in _FORALL_BOUNDS.items()}
    require(op, len(counts) == 1, "needs bounds and a step for each loop")
    are_tensors = all(isinstance(type, TensorType) for type in op.result_types)
    require(op, are_tensors, "needs ranked tensors as its outputs")
    takes(op, op.regions[0], [*[types.INDEX] * counts.pop(), *op.result_types])


def _check_in_parallel(op: Op) -> None:
    inserts = all(inner.name == "tensor.parallel_insert_slice" for inner in ops_of(op.body.block))
    require(op, inserts, "can only insert into tensors")


def _link_in_parallel(op: Op, symbols: Symbols) -> None:
    for insert in ops_of(op.body.block):
        is_shared = insert.inputs[1].owner is op.parent
        require(insert, is_shared, "can only insert into the shared_outs of its scf.forall")


ROWS = table(
    Row(
        "scf.parallel",
        "lower:index* upper:index* step:index* inits:Types -> Types",
        _parallel,
        "attrs",
        regions=Regions(1, ("scf.reduce",), implicit=True),
        check=_check_parallel,
    ),
    Row(
        "scf.reduce",
        "values:Types",
        "(? ( %values : Types ) ?)",
        _reductions,
        "attrs",
        regions=Regions(None, ("scf.reduce.return",)),
        terminator=True,
        check=_check_reduce,
    ),
    Row("scf.reduce.return", "value:Any", "%value attrs : Any", terminator=True),
    Row(
        "scf.forall",
        "lower:index* upper:index* step:index* outputs:Types -> Types",
        _forall,
        "attrs",
        properties={
            **dict.fromkeys(_FORALL_BOUNDS.values(), I64_ARRAY),
            "mapping": ANYTHING.optional(),
        },
        regions=Regions(1, ("scf.forall.in_parallel",), implicit=True),
        check=_check_forall,
    ),
    Row(
        "scf.forall.in_parallel",
        "",
        "region attrs",
        regions=Regions(),
        terminator=True,
        check=_check_in_parallel,
        link=_link_in_parallel,
    ),
    effect=Effect.NESTED,
)
