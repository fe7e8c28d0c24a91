"""The cf dialect."""

from __future__ import annotations

from collections.abc import Sequence

from xdsl.dialects.builtin import DenseIntOrFPElementsAttr
from xdsl.ir import SSAValue

from gpuspv.abi.signature import scalar_bytes
from gpuspv.mlir.dialects.properties import I32_ARRAY, STRING, instance_of
from gpuspv.mlir.dialects.rules import require, types_of
from gpuspv.mlir.ir import types
from gpuspv.mlir.ir.constants import dense_array, dense_attribute
from gpuspv.mlir.ir.op import Op
from gpuspv.mlir.ir.rows import Draft, Row, Step, table
from gpuspv.mlir.ir.signatures import is_signless
from gpuspv.mlir.ir.symbols import Symbols
from gpuspv.mlir.syntax.regions import RegionParser


def successor_arguments(op: Op) -> list[Sequence[SSAValue]]:
    """Return what a branch passes to each of its successors."""
    if op.name != "cf.switch":
        return list(op.segments()[op.name == "cf.cond_br" :])
    _, default, cases = op.segments()
    arguments: list[Sequence[SSAValue]] = [default]
    start = 0
    for size in op.integers("case_operand_segments"):
        arguments.append(cases[start : start + size])
        start += size
    return arguments


def _destination(group: str, variable: str) -> Step:
    """Read `^block(%a, %b : t, u)`, adding to a group of operands."""

    def step(parser: RegionParser, draft: Draft) -> None:
        draft.successors.append(parser.successor())
        start = parser.pos
        if parser.take("("):
            values = parser.operands()
            found = parser.type_list() if parser.take(":") else []
            parser.expect(")")
            if len(values) != len(found):
                raise parser.error(
                    f"there are {len(values)} values but {len(found)} types", at=start
                )
            draft.operands.setdefault(group, []).extend(values)
            draft.variables.setdefault(variable, []).extend(found)

    return step


def _cases(parser: RegionParser, draft: Draft) -> None:
    flag = draft.variables["Fixed"]
    if not is_signless(flag):
        raise parser.error("'cf.switch' needs a signless integer", at=draft.start)
    width, size = types.bit_width(flag), scalar_bytes(types.scalar_name(flag))
    values, sizes = [], []
    while parser.take(","):
        values.append((parser.integer() % (1 << width)).to_bytes(size, "little"))
        parser.expect(":")
        before = len(draft.operands.get("cases", ()))
        _destination("cases", "Types2")(parser, draft)
        sizes.append(len(draft.operands.get("cases", ())) - before)
    draft.properties["case_operand_segments"] = dense_array(sizes, types.I32)
    if values:
        type = types.vector_type(flag, [len(values)])
        draft.properties["case_values"] = dense_attribute(type, b"".join(values))


def _check_switch(op: Op) -> None:
    flag, count = op.inputs[0].type, len(op.successors) - 1
    require(op, is_signless(flag), "needs a signless integer, not {}", flag)
    values, sizes = op.properties.get("case_values"), op.integers("case_operand_segments")
    found = values.type if isinstance(values, DenseIntOrFPElementsAttr) else None
    matches = found and types.shape_of(found) == (count,) and types.element_of(found) is flag
    require(
        op, matches or (not found and count == 0), "needs a case value of {} for each block", flag
    )
    covered = len(sizes) == count and min(sizes, default=0) >= 0
    require(op, covered and sum(sizes) == len(op.group("cases")), "has wrong case_operand_segments")


def _link_branch(op: Op, symbols: Symbols) -> None:
    for block, passed in zip(op.successors, successor_arguments(op), strict=True):
        found, wanted = types_of(passed), types_of(block.args)
        require(op, found == wanted, "passes {} to a block that takes {}", found, wanted)


ROWS = table(
    Row(
        "cf.br",
        "arguments:Types",
        _destination("arguments", "Types"),
        "attrs",
        successors=1,
        terminator=True,
        link=_link_branch,
    ),
    Row(
        "cf.cond_br",
        "condition:i1 if_true:Types if_false:Types2",
        "%condition (? weights ( @branch_weights ) ?) ,",
        _destination("if_true", "Types"),
        ",",
        _destination("if_false", "Types2"),
        "attrs",
        properties={"branch_weights": I32_ARRAY.optional()},
        successors=2,
        terminator=True,
        link=_link_branch,
    ),
    Row(
        "cf.switch",
        "flag:Fixed default:Types cases:Types2",
        "%flag : Fixed , [ default :",
        _destination("default", "Types"),
        _cases,
        "] attrs",
        properties={
            "case_values": instance_of("dense<...>", DenseIntOrFPElementsAttr).optional(),
            "case_operand_segments": I32_ARRAY,
        },
        successors=None,
        terminator=True,
        check=_check_switch,
        link=_link_branch,
    ),
    Row("cf.assert", "condition:i1", "%condition , @msg attrs", properties={"msg": STRING}),
)
