"""The arguments that checks add to a function, after its own."""

from __future__ import annotations

from collections.abc import Mapping

from xdsl.dialects.builtin import ArrayAttr, DictionaryAttr
from xdsl.ir import Attribute, BlockArgument, SSAValue

from gpuspv.mlir.analysis.kernels import CAPACITY_OF
from gpuspv.mlir.ir import types
from gpuspv.mlir.ir.constants import integer_attribute
from gpuspv.mlir.ir.op import Op


def add_argument(function: Op, type: Attribute, marks: Mapping[str, Attribute] = {}) -> SSAValue:
    signature = function.function_type
    function.properties["arg_attrs"] = ArrayAttr([*_marks(function), DictionaryAttr(marks)])
    inputs = [*signature.inputs, type]
    function.properties["function_type"] = types.function_type(inputs, signature.outputs.data)
    return function.body.blocks[0].insert_arg(type, len(inputs) - 1)


def capacity_of(memref: SSAValue) -> SSAValue | None:
    """Return how many elements a kernel's buffer has, from the runtime. Other memory has None."""
    if not isinstance(memref, BlockArgument) or memref.block.prev_block is not None:
        return None
    kernel = memref.block.parent_op()
    if not isinstance(kernel, Op) or "gpu.kernel" not in kernel.attributes:
        return None
    if memref.index >= len(kernel.function_type.inputs) or _is_shared(memref):
        return None
    mark = {CAPACITY_OF: integer_attribute(memref.index, types.I64)}
    for argument, marks in zip(memref.block.args, _marks(kernel), strict=False):
        if marks == DictionaryAttr(mark):
            return argument
    return add_argument(kernel, types.INDEX, mark)


def _is_shared(memref: SSAValue) -> bool:
    return types.space_of(memref.type) == "workgroup"  # type: ignore[arg-type]


def _marks(function: Op) -> list[Attribute]:
    listed = function.properties.get("arg_attrs")
    if isinstance(listed, ArrayAttr):
        return list(listed.data)
    return [DictionaryAttr({})] * len(function.function_type.inputs)
