"""Vector ops of MLIR 19 to 21 that are read as the MLIR 22 ops that replaced them."""

from __future__ import annotations

from gpuspv.mlir.dialects import create
from gpuspv.mlir.dialects.rules import require
from gpuspv.mlir.ir import types
from gpuspv.mlir.ir.constants import dense_array
from gpuspv.mlir.ir.op import Op
from gpuspv.mlir.ir.rows import Row, table


def _broadcast(op: Op) -> list[Op]:
    return [create("vector.broadcast", op.inputs, op.result_types, at=op)]


def _with_index(op: Op) -> list[Op]:
    """Give `vector.extract` or `vector.insert`, after a cast of the position if it needs one."""
    *values, position = op.segments()
    vector = op.group("vector")[0].type
    require(op, len(types.shape_of(vector)) == len(position), "needs one position for each size")
    casts = [
        create("arith.index_cast", [index], [types.INDEX], at=op)
        for index in position
        if index.type is not types.INDEX
    ]
    operands = [value for (value,) in values] + list(casts[0].results if casts else position)
    properties = {"static_position": dense_array([types.DYNAMIC] * len(position))}
    name = op.name.removesuffix("element")
    return [*casts, create(name, operands, op.result_types, properties, at=op)]


ROWS = table(
    Row(
        "vector.splat",
        "input:element(Vector) -> Vector",
        "%input attrs : Vector",
        replace=_broadcast,
    ),
    Row(
        "vector.extractelement",
        "vector:Vector position:Counter? -> element(Vector)",
        "%vector [ (? %position : Counter ?) ] attrs : Vector",
        replace=_with_index,
    ),
    Row(
        "vector.insertelement",
        "value:element(Vector) vector:Vector position:Counter? -> Vector",
        "%value , %vector [ (? %position : Counter ?) ] attrs : Vector",
        replace=_with_index,
    ),
)
