"""The async dialect's tasks, which GPU programs use to overlap transfers."""

from __future__ import annotations

from xdsl.ir import Attribute

from gpuspv.mlir.dialects.rules import require, takes, terminator, types_of, yields
from gpuspv.mlir.ir import types
from gpuspv.mlir.ir.attributes import AsyncValueType
from gpuspv.mlir.ir.op import Op
from gpuspv.mlir.ir.rows import Draft, Regions, Row, table
from gpuspv.mlir.syntax.formats import arrow, attributes, infer
from gpuspv.mlir.syntax.regions import Argument, RegionParser


def _awaited(found: list[Attribute]) -> list[Attribute]:
    return [type.data for type in found if isinstance(type, AsyncValueType)]


def _task(parser: RegionParser, draft: Draft) -> None:
    def operand() -> Argument:
        draft.operands.setdefault("values", []).append(parser.mention())
        parser.expect("as")
        name, type = parser.argument()
        draft.variables.setdefault("Types", []).append(type)
        return Argument(name, type.data if isinstance(type, AsyncValueType) else type)

    arguments = parser.enclosed("()", operand) if parser.at("(") else []
    arrow("Types2")(parser, draft)
    attributes(parser, draft)
    parser.region(draft, arguments)


def _check_task(op: Op) -> None:
    inputs, outputs = types_of(op.group("values")), types_of(op.results[1:])
    wrapped = len(_awaited(inputs + outputs)) == len(inputs + outputs)
    require(op, wrapped, "takes and gives only !async.value")
    takes(op, op.regions[0], _awaited(inputs))
    yields(op, op.regions[0], _awaited(outputs))


def _check_await(op: Op) -> None:
    type = op.inputs[0].type
    awaitable = type is types.ASYNC_TOKEN or isinstance(type, AsyncValueType)
    require(op, awaitable, "needs an !async.token or !async.value, not {}", type)
    require(op, types_of(op.results) == _awaited([type]), "gives {}", _awaited([type]))


ROWS = table(
    Row(
        "async.execute",
        "dependencies:async_token* values:Types -> async_token Types2",
        "(? [ %dependencies ] ?)",
        _task,
        regions=Regions(1, ("async.yield",)),
        check=_check_task,
    ),
    terminator("async.yield"),
    Row(
        "async.await",
        "operand:Any -> Types",
        "%operand attrs : Any attrs",
        infer("Types", lambda draft: _awaited([draft.variables["Any"]])),
        check=_check_await,
    ),
)
