"""The globals of the ml_program dialect, in which front ends keep a model's state."""

from __future__ import annotations

from xdsl.dialects import builtin
from xdsl.dialects.builtin import StringAttr, TensorType

from gpuspv.mlir.dialects import properties as kinds
from gpuspv.mlir.dialects.rules import only_inside, require
from gpuspv.mlir.ir import types
from gpuspv.mlir.ir.op import Op
from gpuspv.mlir.ir.rows import Draft, Row, rows, table
from gpuspv.mlir.ir.symbols import Symbols
from gpuspv.mlir.syntax.regions import RegionParser

_GLOBAL = {"global": kinds.SYMBOL}


def _visibility(parser: RegionParser, draft: Draft) -> None:
    draft.properties["sym_visibility"] = StringAttr(parser.one_of(("public", "private", "nested")))


def _refuse_others(parser: RegionParser, draft: Draft) -> None:
    written = draft.attributes | draft.properties
    type, value = written.get("type"), written.get("value")
    is_static = isinstance(type, TensorType) and None not in types.sizes_of(type)
    is_dense = isinstance(value, builtin.DenseIntOrFPElementsAttr) and value.type is type
    if not is_static or not (value is None or is_dense):
        message = "a global must be a tensor of a static shape, with no value or a dense one"
        raise parser.unsupported(draft.start, message)


def _check_global(op: Op) -> None:
    require(op, op.properties.keys() & {"value", "is_mutable"}, "needs a value, or to be mutable")


def _link(op: Op, symbols: Symbols) -> None:
    name, (found,) = op.string("global") or "", (*op.operand_types, *op.result_types)
    target = symbols.resolve(op, name, "ml_program.global")
    wanted, is_mutable = target.properties["type"], "is_mutable" in target.properties
    require(op, found is wanted, "has the type {}, but @{} has {}", found, name, wanted)
    require(op, is_mutable or not op.inputs, "needs @{} to be mutable", name)
    require(op, not (is_mutable and op.name.endswith("const")), "needs @{} to be constant", name)


ROWS = table(
    Row(
        "ml_program.global",
        "",
        *(_visibility, "(? mutable !is_mutable ?) @sym_name (? ( @value ) ?) : @type attrs"),
        properties={
            "sym_name": kinds.SYMBOL_NAME,
            "sym_visibility": kinds.VISIBILITY,
            "type": kinds.ANYTHING,
            "value": kinds.ANYTHING.optional(),
            "is_mutable": kinds.FLAG,
        },
        upgrade=_refuse_others,
        check=_check_global,
        link=only_inside("builtin.module"),
    ),
    rows(
        "global_load global_load_const",
        "ml_program",
        "-> Any",
        "@global : Any attrs",
        properties=_GLOBAL,
        link=_link,
    ),
    Row(
        "ml_program.global_store",
        "value:Any",
        "@global = %value : Any attrs",
        properties=_GLOBAL,
        link=_link,
    ),
)
