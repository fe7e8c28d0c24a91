"""The bufferization dialect: the ops between tensors and memrefs that front ends leave."""

from __future__ import annotations

from xdsl.dialects.builtin import MemRefType, TensorType, UnrankedMemRefType, UnrankedTensorType
from xdsl.ir import Attribute

from gpuspv.mlir.dialects import properties as kinds
from gpuspv.mlir.dialects.memref import compatible
from gpuspv.mlir.dialects.rules import ends, require, same_elements
from gpuspv.mlir.dialects.tensor import check_dynamic_sizes
from gpuspv.mlir.ir import types
from gpuspv.mlir.ir.op import Op
from gpuspv.mlir.ir.rows import Draft, Row, table
from gpuspv.mlir.syntax.formats import functional, infer
from gpuspv.mlir.syntax.regions import RegionParser

_ACCESS = "(? restrict !restrict ?) (? writable !writable ?)"
_ACCESS_FLAGS = {"restrict": kinds.FLAG, "writable": kinds.FLAG}
_MEMREFS = (MemRefType, UnrankedMemRefType)


def _is_ranked(type: Attribute) -> bool:
    return isinstance(type, MemRefType | TensorType)


def _check_twins(op: Op) -> None:
    one, other = ends(op)
    same_elements(op, one, other)
    same = _is_ranked(one) == _is_ranked(other) and types.shape_of(one) == types.shape_of(other)
    require(op, same, "needs {} and {} to have the same shape", one, other)


def _check_allocation(op: Op) -> None:
    if op.group("copy"):
        require(op, not op.group("sizes"), "takes no sizes with a copy")
    else:
        check_dynamic_sizes(op)


def _check_destination(op: Op) -> None:
    source, target = op.operand_types
    on_tensors = isinstance(target, TensorType | UnrankedTensorType)
    require(op, on_tensors or isinstance(target, _MEMREFS), "cannot write into {}", target)
    wanted = (target,) * on_tensors
    require(op, op.result_types == wanted, "gives {}, not {}", wanted, op.result_types)
    is_writable = "writable" in op.properties
    require(op, is_writable != on_tensors, "needs 'writable' if and only if it writes a memref")
    require(op, is_writable or "restrict" not in op.properties, "needs a memref for 'restrict'")
    same_elements(op, source, target)
    fits = _is_ranked(target) and compatible(types.sizes_of(source), types.sizes_of(target))
    require(op, fits, "needs {} and {} to have the same shape", source, target)


def _check_dealloc(op: Op) -> None:
    memrefs, conditions, retained = op.segments()
    require(op, len(memrefs) == len(conditions), "needs a condition for each memref")
    for value in (*memrefs, *retained):
        require(op, isinstance(value.type, _MEMREFS), "needs memrefs, not {}", value.type)
    wanted = (types.I1,) * len(retained)
    require(op, op.result_types == wanted, "gives {}, not {}", wanted, op.result_types)


def _tensor_type(parser: RegionParser, draft: Draft) -> None:
    """Before MLIR 20 only the memref's type was written."""
    memref = draft.variables["Buffer"]
    implied = types.tensor_type(types.element_of(memref), types.shape_of(memref))
    draft.variables["AnyTensor"] = parser.type() if parser.take("to") else implied


ROWS = table(
    Row(
        "bufferization.to_tensor",
        "buffer:Buffer -> AnyTensor",
        *(f"%buffer {_ACCESS} attrs : Buffer", _tensor_type),
        properties=_ACCESS_FLAGS,
        check=_check_twins,
    ),
    Row(
        "bufferization.to_buffer",
        "tensor:AnyTensor -> Buffer",
        "%tensor (? read_only !read_only ?) attrs : AnyTensor to Buffer",
        properties={"read_only": kinds.FLAG},
        check=_check_twins,
    ),
    Row(
        "bufferization.alloc_tensor",
        "sizes:index* copy:Tensor? size_hint:index? -> Tensor",
        "( %sizes ) (? copy ( %copy ) ?) (? size_hint = %size_hint ?) attrs : Tensor",
        properties={"memory_space": kinds.ANYTHING.optional()},
        check=_check_allocation,
    ),
    Row("bufferization.dealloc_tensor", "tensor:AnyTensor", "%tensor attrs : AnyTensor"),
    Row(
        "bufferization.materialize_in_destination",
        "source:Tensor dest:Any -> Types",
        f"%source in {_ACCESS} %dest attrs :",
        functional("Tensor Any", "Types"),
        properties=_ACCESS_FLAGS,
        check=_check_destination,
    ),
    Row(
        "bufferization.clone",
        "input:Buffer -> Buffer2",
        "%input attrs : Buffer to Buffer2",
        check=_check_twins,
    ),
    Row(
        "bufferization.dealloc",
        "memrefs:Types conditions:i1* retained:Types2 -> Types3",
        "(? ( %memrefs : Types ) if ( %conditions ) ?) (? retain ( %retained : Types2 ) ?) attrs",
        infer("Types3", lambda draft: [types.I1] * len(draft.operands.get("retained", ()))),
        check=_check_dealloc,
    ),
)
