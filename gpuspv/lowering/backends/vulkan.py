"""The Vulkan back end: logical addressing, descriptors and push constants."""

from __future__ import annotations

from functools import cached_property, partial

from gpuspv.abi.manifest import OWN_BUFFERS, KernelRecord, Param, is_specialized
from gpuspv.abi.signature import Space, scalar_bytes
from gpuspv.lowering.backends.backend import Backend, Fetch, param_name
from gpuspv.lowering.core.context import Context
from gpuspv.lowering.core.kinds import Kind
from gpuspv.lowering.core.survey import Survey
from gpuspv.lowering.memory.aliasing import BufferWrites
from gpuspv.lowering.memory.storage import Storage
from gpuspv.lowering.memory.vulkan import Array, Buffer, TableArray, buffer_variable, new_array
from gpuspv.lowering.numerics import floats
from gpuspv.mlir.analysis.device import DeviceModule
from gpuspv.options import Options
from gpuspv.spirv.grammar import ENUMS, OPCODES
from gpuspv.spirv.requirements import UnsupportedError
from gpuspv.spirv.values import Type, Value
from gpuspv.targets.env import TargetEnv

Block = tuple[int, int] | None
"""A buffer's set and binding, or None for the push constants."""

_MAX_MEMBERS = 16_383


class Vulkan(Backend):
    buffer_semantics = "UniformMemory"

    def __init__(
        self, module: DeviceModule, survey: Survey, env: TargetEnv, options: Options
    ) -> None:
        super().__init__(module, survey, env, options)
        self._constants: dict[int, Value] = {}
        """The specialization constants that size workgroup memory or hold values, by spec id."""
        self._launch_sized: dict[tuple[int, bool], Value] = {}
        """The variables of those sizes, by spec id and whether their cells have 64 bits."""

    def parameter_types(self, context: Context, params: list[Param]) -> list[Type]:
        return []

    def receive(
        self, context: Context, params: list[Param], function_parameters: list[Value]
    ) -> list[Storage | Fetch]:
        scalars = _Scalars(context, params)
        received: list[Storage | Fetch] = []
        for param in params:
            if param["role"] in ("buffer", *OWN_BUFFERS):
                name = f"{context.kernel.signature.name}_{param_name(param)}"
                space: Space = "constant" if param["role"] == "table" else "global"
                received.append(Buffer(context, space, param, name))
            elif param["role"] == "workgroup":
                received.append(self._launch_sized_memory(context, param))
            elif is_specialized(param):
                received.append(partial(self._specialized_value, param))
            else:
                received.append(partial(scalars.fetch, param))
        return received

    def _constant(self, spec_id: int) -> Value:
        """A module's kernels share their ids, so every constant is a plain word."""
        if spec_id not in self._constants:
            self._constants[spec_id] = self.spirv.specialization(spec_id, 1)
        return self._constants[spec_id]

    def _specialized_value(self, param: Param) -> Value:
        type_, low = self.kind(param["type"]).type, self._constant(param["spec_id"])
        if scalar_bytes(param["type"]) == 4:
            return low.bitcast(type_)
        return floats.from_words(type_, low, self._constant(param["spec_id"] + 1))

    def _launch_sized_memory(self, context: Context, param: Param) -> Storage:
        spirv, spec_id, scalar = self.spirv, param["spec_id"], param["type"]
        has_wide_atomics = scalar in self.survey.atomic_types and scalar_bytes(scalar) == 8
        is_wide = has_wide_atomics and spirv.needs.allows("Int64Atomics")
        key, words = (spec_id, is_wide), self._constant(spec_id)
        if key not in self._launch_sized:
            cell, length = (spirv.integer(64), self._half(words)) if is_wide else (spirv.u32, words)
            cells = spirv.array(cell, length)
            self._launch_sized[key] = spirv.global_variable("Workgroup", cells, f"shared_{spec_id}")
        return Array(context, "workgroup", context.use(self._launch_sized[key]), None)

    def _half(self, count: Value) -> Value:
        """Halve a specialization constant, rounding up."""
        one = count.type.constant(1)
        for name in ("IAdd", "ShiftRightLogical"):
            count = self.spirv.declare(
                "SpecConstantOp", count.type, OPCODES[name], count.id, one.id
            )
        return count

    def variable(
        self, context: Context, space: Space, kind: Kind, count: int, name: str
    ) -> Storage:
        return new_array(context, space, kind, count, name)

    def constant_variable(self, contents: Value, name: str) -> Value:
        return self.spirv.global_variable("Private", contents.type, name, contents)

    def table(self, context: Context, variable: Value) -> Storage:
        return TableArray(context, variable)

    def _launched_size(self, context: Context, axis: int) -> Value:
        return self._specialized_size[axis]

    @cached_property
    def _default_size(self) -> tuple[int, int, int] | None:
        """The default of the size's specialization constants, if any kernel needs them.

        They override every kernel's fixed size, so they default to the first of those.
        """
        sizes = [kernel.signature.workgroup_size for kernel in self.module.entry_points]
        return next(filter(None, sizes), (1, 1, 1)) if None in sizes else None

    @cached_property
    def _specialized_size(self) -> list[Value]:
        spirv = self.spirv
        assert self._default_size is not None
        axes = [spirv.specialization(*entry) for entry in enumerate(self._default_size)]
        triple = spirv.vector(spirv.u32, 3)
        size = spirv.declare("SpecConstantComposite", triple, *[axis.id for axis in axes])
        spirv.decorate(size.id, "BuiltIn", ENUMS["BuiltIn"]["WorkgroupSize"])
        return axes

    def finish(
        self, context: Context, function: int, memories: list[Storage], record: KernelRecord
    ) -> None:
        self._declare_size(context, function, record)
        stated = context.kernel.target_width
        widths = {stated} if stated else set()
        if context.float_widths and not context.allows_everywhere():
            record["float_widths"] = sorted(context.float_widths)
            if self.spirv.needs.allows("SignedZeroInfNanPreserve"):
                widths |= context.float_widths
        self._preserve_special_values(function, record, *sorted(widths))
        self._decorate_buffers(context, [m for m in memories if isinstance(m, Buffer)])
        if context.features:
            record["features"] = sorted(context.features)

    def _declare_size(self, context: Context, function: int, record: KernelRecord) -> None:
        fixed, default = context.kernel.signature.workgroup_size, self._default_size
        if default is not None:
            self._launched_size(context, 0)
            if fixed is not None and fixed != default:
                record["workgroup_size"], record["required_workgroup_size"] = None, list(fixed)
        self.spirv.execution_mode(function, "LocalSize", *(fixed or default or ()))

    def _decorate_buffers(self, context: Context, buffers: list[Buffer]) -> None:
        writes = context.state(BufferWrites)
        changing = [buffer for buffer in buffers if buffer.space == "global"]
        # Two arguments may be one buffer, which SPIR-V assumes only when it is told.
        may_alias = any(buffer.is_written for buffer in changing)
        may_alias &= sum(len(buffer.variables) for buffer in changing) > 1
        are_reads_safe, are_writes_shared = (
            writes.come_last(context),
            writes.reach_other_threads(context),
        )
        for buffer in buffers:
            is_constant = buffer.space == "constant"
            # A barrier makes a write visible to other invocations only in coherent memory.
            is_coherent = context.has_barrier if buffer.is_written else are_writes_shared
            for variable in buffer.variables.values():
                if is_constant or (are_reads_safe and not buffer.is_written):
                    self.spirv.decorate(variable.id, "NonWritable")
                if may_alias and not is_constant:
                    self.spirv.decorate(variable.id, "Aliased")
                if is_coherent and not is_constant:
                    self.spirv.make_coherent(variable)


class _Scalars:
    """A kernel's scalar params, in push constants or buffers that are declared when first read."""

    def __init__(self, context: Context, params: list[Param]) -> None:
        self._context = context
        self._members: dict[Block, list[Param]] = {}
        self._variables: dict[Block, Value] = {}
        self._positions: dict[int, int] = {}
        body = context.kernel.op.regions[0].blocks[0]
        for param in params:
            if param["role"] in ("buffer", "workgroup", *OWN_BUFFERS) or is_specialized(param):
                continue
            # Leaving out what is not used spares the capability of its type.
            if param["arg"] is None or body.args[param["arg"]].first_use is not None:
                members = self._members.setdefault(_block_of(param), [])
                self._positions[id(param)] = len(members)
                members.append(param)

    def fetch(self, param: Param) -> Value:
        spirv, block = self._context.spirv, _block_of(param)
        if block not in self._variables:
            self._variables[block] = self._context.use(self._declare(block))
        member = spirv.u32.constant(self._positions[id(param)])
        return spirv.load(spirv.element_pointer(self._variables[block], self._type(param), member))

    def _type(self, param: Param) -> Type:
        return self._context.backend.kind(param["type"]).type

    def _declare(self, block: Block) -> Value:
        spirv, name = self._context.spirv, f"{self._context.kernel.signature.name}_scalars"
        params = self._members[block]
        if len(params) > _MAX_MEMBERS:
            raise UnsupportedError(
                f"takes {len(params):,} values in one buffer, and SPIR-V allows {_MAX_MEMBERS:,}",
                "pass them in a memref",
            )
        if block is None:
            struct = spirv.block("Block", [(self._type(p), p["push_offset"]) for p in params])
            return spirv.global_variable("PushConstant", struct, name)
        members = [(self._type(param), param["byte_offset"]) for param in params]
        variable = buffer_variable(spirv, members, block, name)
        spirv.decorate(variable.id, "NonWritable")
        return variable


def _block_of(param: Param) -> Block:
    return None if "push_offset" in param else (param["set"], param["binding"])
