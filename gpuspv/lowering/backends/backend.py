"""What differs between Vulkan and OpenCL, and what a module's kernels share."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import TYPE_CHECKING

from gpuspv.abi.manifest import KernelRecord, Param
from gpuspv.abi.signature import Space
from gpuspv.lowering.core.builders import with_workarounds
from gpuspv.lowering.core.kinds import Kind, kind_named
from gpuspv.lowering.core.state import HasStates
from gpuspv.lowering.core.survey import Survey
from gpuspv.lowering.memory.tables import LargeTables
from gpuspv.mlir.analysis.device import DeviceModule
from gpuspv.mlir.ir.attributes import MmaMatrixType
from gpuspv.options import Options
from gpuspv.spirv.builder import Builder
from gpuspv.spirv.memory_model import VulkanModelBuilder
from gpuspv.spirv.requirements import Requirements, UnsupportedError
from gpuspv.spirv.values import Type, Value
from gpuspv.targets.env import TargetEnv

if TYPE_CHECKING:
    from gpuspv.lowering.core.context import Context
    from gpuspv.lowering.memory.storage import Storage

Fetch = Callable[[], Value]
"""Reads a parameter, so that one that is not used costs nothing."""


def param_name(param: Param) -> str:
    """Return the debug name of what a param belongs to."""
    if param["arg"] is not None:
        return f"arg_{param['arg']}"
    return "shared" if param["role"] == "workgroup" else f"{param['role']}{param.get('table', '')}"


class Backend(HasStates, ABC):
    """One module on its way to one target."""

    buffer_semantics: str
    """Makes a barrier order buffers."""

    def __init__(
        self, module: DeviceModule, survey: Survey, env: TargetEnv, options: Options
    ) -> None:
        super().__init__()
        self.module = module
        self.survey = survey
        self.env = env
        self.options = options
        needs = Requirements(env.version, env.capabilities, env.extensions)
        has_matrices = env.api == "vulkan" and needs.allows("CooperativeMatrixKHR")
        uses_matrices = has_matrices and any(
            isinstance(result.type, MmaMatrixType)
            for op in module.op.nested()
            for result in op.results
        )
        builder = VulkanModelBuilder if uses_matrices and needs.at_least((1, 3)) else Builder
        builder = with_workarounds(builder, env.api, survey)
        self.spirv = builder(needs, env.api == "opencl", not options.strip_names)
        self._kinds: dict[str, Kind] = {}

        self.large_tables = LargeTables(module.symbols)

    def kind(self, name: str) -> Kind:
        if name not in self._kinds:
            self._kinds[name] = kind_named(self.spirv, name)
        return self._kinds[name]

    def builtin(self, context: Context, name: str, type_: Type) -> Value:
        """Load a built-in variable."""
        return self.spirv.load(context.use(self.spirv.builtin(name, type_)))

    def barrier(self, *memories: str) -> None:
        """Wait for the whole workgroup, and order its accesses to some kinds of memory."""
        self.spirv.barrier(self.spirv.semantics(self.spirv.barrier_order, *memories))

    def grid_position(self, context: Context, name: str, axis: int) -> Value:
        """Return one axis of a three-dimensional built-in, as an index."""
        return self.builtin(context, name, self.spirv.vector(context.index.type, 3)).lane(axis)

    def workgroup_size(self, context: Context, axis: int) -> Value:
        size = context.kernel.signature.workgroup_size
        if size is None:
            return self._launched_size(context, axis)
        return context.index.type.constant(size[axis])

    def _preserve_special_values(self, function: int, record: KernelRecord, *widths: int) -> None:
        for width in widths:
            try:
                self.spirv.execution_mode(function, "SignedZeroInfNanPreserve", width)
            except UnsupportedError as error:
                message = f"sets target_width, which {error.message}"
                raise error.reworded(message, *error.notes) from None
            record.setdefault("preserved_float_widths", []).append(width)

    @abstractmethod
    def _launched_size(self, context: Context, axis: int) -> Value:
        """Return one axis of a workgroup size that the launch chooses."""

    @abstractmethod
    def parameter_types(self, context: Context, params: list[Param]) -> list[Type]:
        """Return the parameter types of the entry point's function."""

    @abstractmethod
    def receive(
        self, context: Context, params: list[Param], function_parameters: list[Value]
    ) -> list[Storage | Fetch]:
        """Return the memory or the value behind each param."""

    @abstractmethod
    def variable(
        self, context: Context, space: Space, kind: Kind, count: int, name: str
    ) -> Storage:
        """Declare workgroup or private memory for `count` scalars."""

    @abstractmethod
    def constant_variable(self, contents: Value, name: str) -> Value:
        """Declare a module-scope variable that nothing writes."""

    @abstractmethod
    def table(self, context: Context, variable: Value) -> Storage:
        """Return the memory of a `constant_variable`, for one kernel."""

    @abstractmethod
    def finish(
        self, context: Context, function: int, memories: list[Storage], record: KernelRecord
    ) -> None:
        """Declare what is known once the kernel's body has been lowered."""
