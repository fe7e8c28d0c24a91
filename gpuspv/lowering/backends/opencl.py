"""The OpenCL back end: physical addressing and kernel parameters."""

from __future__ import annotations

from gpuspv.abi.manifest import OWN_BUFFERS, KernelRecord, Param
from gpuspv.abi.signature import Space, scalar_bytes
from gpuspv.lowering.backends.backend import Backend, Fetch, param_name
from gpuspv.lowering.core.context import Context
from gpuspv.lowering.core.kinds import Kind
from gpuspv.lowering.memory.opencl import ALIGNMENT, Pointer, cell_for, new_variable
from gpuspv.lowering.memory.storage import Storage
from gpuspv.lowering.quirks.volatile_loads import Loads, VolatileLoads
from gpuspv.spirv.requirements import UnsupportedError
from gpuspv.spirv.values import Type, Value

_MAX_PARAMETERS = 255
_OWN_SPACES: dict[str, Space] = {"workgroup": "workgroup", "table": "constant", "faults": "global"}
"""Of the memory that is no argument, by role."""
_MAY_FUSE = frozenset({"contract"})


class OpenCL(Backend):
    buffer_semantics = "CrossWorkgroupMemory"

    def parameter_types(self, context: Context, params: list[Param]) -> list[Type]:
        if len(params) > _MAX_PARAMETERS:
            raise UnsupportedError(
                f"takes {len(params)} parameters on OpenCL, and SPIR-V allows {_MAX_PARAMETERS}"
            )
        return [self._parameter_type(context, param) for param in params]

    def _parameter_type(self, context: Context, param: Param) -> Type:
        name, role = param["type"], param["role"]
        if name == "f64" and not self.spirv.needs.allows("Float64"):
            # Only a use of the argument is an error, and that names the op.
            scalar = self.spirv.integer(8 * scalar_bytes(name))
        else:
            scalar = cell_for(self.kind(name))
        if role == "workgroup":
            # Drivers align local memory for its type, and views may read it as any.
            return self.spirv.pointer("Workgroup", self.spirv.integer(64))
        if role in OWN_BUFFERS:
            return self.spirv.pointer("CrossWorkgroup", scalar)
        if role != "buffer":
            return scalar
        is_constant = _space(context, param) == "constant"
        return self.spirv.pointer("UniformConstant" if is_constant else "CrossWorkgroup", scalar)

    def receive(
        self, context: Context, params: list[Param], function_parameters: list[Value]
    ) -> list[Storage | Fetch]:
        received: list[Storage | Fetch] = []
        for param, value in zip(params, function_parameters, strict=True):
            role = param["role"]
            name = param_name(param)
            if role in ("buffer", "workgroup", *OWN_BUFFERS):
                received.append(Pointer(context, _space(context, param), value))
            else:
                received.append(_given(value))
                name += "" if role == "value" else f"_{role}{param.get('dim', '')}"
            self.spirv.name(value.id, name)
        return received

    def variable(
        self, context: Context, space: Space, kind: Kind, count: int, name: str
    ) -> Storage:
        return new_variable(context, space, kind, count, name)

    def constant_variable(self, contents: Value, name: str) -> Value:
        variable = self.spirv.global_variable("UniformConstant", contents.type, name, contents)
        self.spirv.decorate(variable.id, "Constant")
        self.spirv.decorate(variable.id, "Alignment", ALIGNMENT)
        return variable

    def table(self, context: Context, variable: Value) -> Storage:
        return Pointer(context, "constant", context.use(variable))

    def _launched_size(self, context: Context, axis: int) -> Value:
        return self.grid_position(context, "WorkgroupSize", axis)

    def finish(
        self, context: Context, function: int, memories: list[Storage], record: KernelRecord
    ) -> None:
        kernel, spirv = context.kernel, self.spirv
        if isinstance(spirv, VolatileLoads):
            spirv.finish_kernel(context.state(Loads), memories)
        if kernel.signature.workgroup_size is not None:
            spirv.execution_mode(function, "LocalSize", *kernel.signature.workgroup_size)
        if kernel.subgroup_size is not None:
            try:
                spirv.execution_mode(function, "SubgroupSize", kernel.subgroup_size)
            except UnsupportedError as error:
                message = f"sets subgroup_size, which {error.message}"
                raise error.reworded(message, *error.notes) from None
        if "subgroups" in context.features:
            record["features"] = ["subgroups"]
        if context.float_widths and not context.allows_everywhere(_MAY_FUSE):
            spirv.execution_mode(function, "ContractionOff")
        # OpenCL preserves these values anyway, and some drivers refuse the mode.
        if kernel.target_width and spirv.needs.lists("SignedZeroInfNanPreserve"):
            self._preserve_special_values(function, record, kernel.target_width)


def _space(context: Context, param: Param) -> Space:
    if param["arg"] is None:
        return _OWN_SPACES[param["role"]]
    layout = context.kernel.signature.arguments[param["arg"]].memref
    assert layout is not None
    return layout.space


def _given(value: Value) -> Fetch:
    return lambda: value
