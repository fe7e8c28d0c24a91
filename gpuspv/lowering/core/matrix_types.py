"""The SPIR-V type of a `!gpu.mma_matrix`."""

from __future__ import annotations

from gpuspv.lowering.core.context import Context
from gpuspv.mlir.ir.attributes import MmaMatrixType
from gpuspv.spirv.grammar import ENUMS
from gpuspv.spirv.requirements import MissingCapabilityError
from gpuspv.spirv.values import Type

_USES = {"AOp": "MatrixAKHR", "BOp": "MatrixBKHR", "COp": "MatrixAccumulatorKHR"}


def matrix_type(context: Context, matrix: MmaMatrixType) -> Type:
    spirv = context.spirv
    if spirv.is_opencl:
        raise MissingCapabilityError(
            "uses cooperative matrices, which only Vulkan has",
            "build this module for a Vulkan target with +CooperativeMatrixKHR",
        )
    if not spirv.needs.at_least((1, 3)):
        raise MissingCapabilityError(
            "needs the capability CooperativeMatrixKHR and SPIR-V 1.3",
            "use vulkan1.1+CooperativeMatrixKHR, or a later version",
        )
    spirv.needs.require("CooperativeMatrixKHR")
    kind = context.kind(matrix.element)
    # A component has to be the type itself, never an emulation of it.
    component = (spirv.floating if kind.is_float else spirv.integer)(kind.bits)
    if component.is_split:
        spirv.needs.require("Int64")
    rows, columns = matrix.shape
    context.features.add(f"matrix{matrix.operand[0]}:{rows}x{columns}:{kind.name}")
    use = ENUMS["CooperativeMatrixUse"][_USES[matrix.operand]]
    sizes = [spirv.u32.constant(number).id for number in (rows, columns, use)]
    scope = spirv.scope("Subgroup")
    type_ = spirv.declare_type("TypeCooperativeMatrixKHR", component.id, scope, *sizes)
    type_.element = component
    return type_
