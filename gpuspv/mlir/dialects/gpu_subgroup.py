"""The gpu dialect's ops that threads run together."""

from __future__ import annotations

from typing import cast

from xdsl.dialects.builtin import VectorType
from xdsl.ir import Attribute

from gpuspv.mlir.dialects import properties as kinds
from gpuspv.mlir.dialects.rules import (
    BRANCHES,
    combines,
    indexed,
    require,
    same_elements,
    takes,
    terminator,
    yields,
)
from gpuspv.mlir.ir import types
from gpuspv.mlir.ir.attributes import Keywords, MmaMatrixType
from gpuspv.mlir.ir.constants import integer_attribute
from gpuspv.mlir.ir.effects import Effect
from gpuspv.mlir.ir.op import Op
from gpuspv.mlir.ir.rows import Draft, Regions, Row, table
from gpuspv.mlir.syntax.enums import keywords
from gpuspv.mlir.syntax.formats import functional
from gpuspv.mlir.syntax.regions import RegionParser

_OPERATION = kinds.enum("gpu.all_reduce_op")
_POWER_OF_TWO = kinds.number(types.I32, "a power of two", kinds.is_power_of_two)
_MATRIX_ACCESS = {"leadDimension": kinds.number(types.INDEX), "transpose": kinds.FLAG}
_UNARY = ("negatef", "negates", "extf")


def _operation(parser: RegionParser, draft: Draft) -> None:
    if not parser.at("%"):
        draft.properties["op"] = _OPERATION.parse(parser)


def _respell_operation(parser: RegionParser, draft: Draft) -> None:
    """xDSL still has MLIR's old `min` and `max`, which are signed on integers."""
    holder = draft.properties if "op" in draft.properties else draft.attributes
    written = holder.get("op")
    if isinstance(written, Keywords) and written.words in (("min",), ("max",)):
        found = draft.written_types[1] if draft.written_types else draft.variables.values()
        on_floats = any(types.is_float(types.element_of(type)) for type in found)
        holder["op"] = keywords(written.kind, written.words[0] + ("numf" if on_floats else "si"))


def _check_value(op: Op) -> None:
    type = op.inputs[0].type
    is_value = types.is_scalar(type) or (isinstance(type, VectorType) and len(type.shape) == 1)
    suits = is_value and types.element_of(type) is not types.INDEX
    require(op, suits, "needs an integer, a float or a vector of rank 1, not {}", type)


def _check_all_reduce(op: Op) -> None:
    type, body = op.inputs[0].type, op.regions[0]
    require(op, type is not types.INDEX, "needs an integer or a float, not index")
    require(op, bool(op.words("op")) == (body.first_block is None), "needs an operation or a body")
    for kind in op.words("op"):
        combines(op, kind, type)
    takes(op, body, [type, type])
    yields(op, body, [type])


def _check_subgroup_reduce(op: Op) -> None:
    _check_value(op)
    combines(op, op.words("op")[0], op.inputs[0].type)
    sized = "cluster_size" in op.properties or op.integer("cluster_stride") == 1
    require(op, sized, "needs a cluster size to go with its stride")


def _check_rotate(op: Op) -> None:
    _check_value(op)
    offset, width = op.integer("offset") or 0, op.integer("width") or 0
    require(op, offset < width, "needs an offset below its width")


def _check_broadcast(op: Op) -> None:
    specific = op.words("broadcast_type") == ("specific_lane",)
    require(op, specific == bool(op.group("lane")), "takes a lane only with specific_lane")


def _check_matrix_access(op: Op) -> None:
    memref = op.group("memref")[0].type
    indexed(op, memref, len(op.group("indices")))
    strided = types.strides_of(memref)  # type: ignore[arg-type]
    require(op, strided and strided[0][-1:] in ((), (1,)), "needs a last stride of 1 in {}", memref)
    name = types.scalar_name(types.element_of(types.element_of(memref)))
    require(op, name in ("i8", "i32", "f16", "f32", "f64"), "cannot use {} for a matrix", memref)
    if not op.results:
        require(op, _matrix(op.inputs[0].type).operand == "COp", "can store only a COp matrix")


def _matrix(type: Attribute) -> MmaMatrixType:
    return cast(MmaMatrixType, type)


def _check_compute(op: Op) -> None:
    a, b, c = map(_matrix, op.operand_types)
    in_order = (a.operand, b.operand, c.operand) == ("AOp", "BOp", "COp")
    require(op, in_order, "needs an AOp, a BOp and a COp matrix, in that order")
    fits = a.shape[1] == b.shape[0] and c.shape == (a.shape[0], b.shape[1])
    require(op, fits, "cannot multiply {} by {} into {}", a, b, c)
    a_name, b_name, c_name = (types.scalar_name(matrix.element) for matrix in (a, b, c))
    suits = "i32" not in (a_name, b_name) and c_name != "i8"
    require(op, suits, "cannot multiply {} by {} into {}", a.element, b.element, c.element)


def _check_elementwise(op: Op) -> None:
    kind, result = op.words("opType")[0], _matrix(op.results[0].type)
    wanted = 1 if kind in _UNARY else 2
    require(op, len(op.inputs) == wanted, "needs {} operands for {}", wanted, kind)
    for type in op.operand_types:
        alike = isinstance(type, MmaMatrixType) and type.shape == result.shape
        require(op, alike, "cannot make {} from {}", result, type)
        require(op, type is op.inputs[0].type, "needs operands of one type")


ROWS = table(
    Row(
        "gpu.all_reduce",
        "value:Scalar -> Scalar",
        _operation,
        "%value (? uniform !uniform ?) region attrs :",
        functional("Scalar", "Scalar"),
        properties={"op": _OPERATION.optional(), "uniform": kinds.FLAG},
        regions=Regions(1, ("gpu.yield", *BRANCHES), optional=(0,), branching=True, isolated=True),
        upgrade=_respell_operation,
        check=_check_all_reduce,
    ),
    terminator("gpu.yield"),
    Row(
        "gpu.subgroup_reduce",
        "value:Any -> Any",
        "@op %value (? uniform !uniform ?)",
        "(? cluster ( size = @cluster_size (? , stride = @cluster_stride ?) ) ?) attrs :",
        functional("Any", "Any"),
        properties={
            "op": _OPERATION,
            "uniform": kinds.FLAG,
            "cluster_size": _POWER_OF_TWO.optional(),
            "cluster_stride": _POWER_OF_TWO.optional(integer_attribute(1, types.I32)),
        },
        upgrade=_respell_operation,
        check=_check_subgroup_reduce,
    ),
    Row(
        "gpu.shuffle",
        "value:Any offset:i32 width:i32 -> Any i1",
        "@mode %value , %offset , %width attrs : Any",
        properties={"mode": kinds.enum("gpu.shuffle_mode")},
        check=_check_value,
    ),
    Row(
        "gpu.rotate",
        "value:Any -> Any i1",
        "%value , @offset , @width attrs : Any",
        properties={
            "offset": kinds.number(types.I32, "a natural number", lambda offset: offset >= 0),
            "width": _POWER_OF_TWO,
        },
        check=_check_rotate,
    ),
    Row(
        "gpu.subgroup_broadcast",
        "source:Any lane:i32? -> Any",
        "%source , @broadcast_type (? %lane ?) attrs : Any",
        properties={"broadcast_type": kinds.enum("gpu.broadcast")},
        check=_check_broadcast,
    ),
    Row(
        "gpu.subgroup_mma_load_matrix",
        "memref:Memref indices:index* -> Matrix",
        "%memref [ %indices ] attrs : Memref -> Matrix",
        properties=_MATRIX_ACCESS,
        check=_check_matrix_access,
    ),
    Row(
        "gpu.subgroup_mma_store_matrix",
        "matrix:Matrix memref:Memref indices:index*",
        "%matrix , %memref [ %indices ] attrs : Matrix , Memref",
        properties=_MATRIX_ACCESS,
        check=_check_matrix_access,
        effect=Effect.WRITES,
    ),
    Row(
        "gpu.subgroup_mma_compute",
        "a:Matrix b:Matrix2 c:Matrix3 -> Matrix3",
        "%a , %b , %c attrs : Matrix , Matrix2 -> Matrix3",
        properties={"a_transpose": kinds.FLAG, "b_transpose": kinds.FLAG},
        check=_check_compute,
    ),
    Row(
        "gpu.subgroup_mma_constant_matrix",
        "value:element(Matrix) -> Matrix",
        "%value attrs : Matrix",
    ),
    Row(
        "gpu.subgroup_mma_elementwise",
        "args:Types -> Matrix",
        "@opType %args attrs :",
        functional("Types", "Matrix"),
        properties={"opType": kinds.enum("gpu.mma_element_wise")},
        check=_check_elementwise,
    ),
    Row(
        "gpu.subgroup_mma_extract_thread_local",
        "matrix:Matrix indices:index* -> Scalar",
        "%matrix [ %indices ] attrs : Matrix -> Scalar",
        check=lambda op: same_elements(op, op.inputs[0].type, op.results[0].type),
    ),
    Row(
        "gpu.subgroup_mma_insert_thread_local",
        "value:Scalar matrix:Matrix indices:index* -> Matrix",
        "%value , %matrix [ %indices ] attrs : Scalar , Matrix -> Matrix",
        check=lambda op: same_elements(op, op.inputs[0].type, op.results[0].type),
    ),
    effect=Effect.CONVERGENT,
)
