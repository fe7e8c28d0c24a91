"""A kernel as an entry point: its arguments, its modes and its limits."""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial
from math import prod
from typing import Any, cast

from xdsl.ir import BlockArgument

from gpuspv.abi.manifest import KernelRecord, Param
from gpuspv.abi.params import DYNAMIC_SHARED_MEMORY, parameters, travelling_type
from gpuspv.abi.signature import Argument, Layout, Space, scalar_bytes
from gpuspv.lowering.backends.backend import Backend
from gpuspv.lowering.collectives.active_count import Counters
from gpuspv.lowering.core.context import Context, located
from gpuspv.lowering.core.errors import UnfitTargetError, placed
from gpuspv.lowering.core.kinds import Kind
from gpuspv.lowering.core.vectors import Vector
from gpuspv.lowering.memory.descriptor import (
    Globals,
    Memref,
    PrivateMemory,
    allocate,
    describe,
    vector_shape,
)
from gpuspv.lowering.memory.storage import Storage
from gpuspv.lowering.memory.tables import TableBuffers
from gpuspv.lowering.numerics import floats
from gpuspv.lowering.ops import unfit_calls
from gpuspv.lowering.ops.integer_widths import rules_by_op
from gpuspv.mlir.analysis.device import Kernel
from gpuspv.mlir.analysis.kernels import FAULTS, constants_of
from gpuspv.mlir.ir.op import Op
from gpuspv.mlir.ir.types import element_of
from gpuspv.spirv.requirements import UnsupportedError
from gpuspv.spirv.values import Value

_ADDED_ARGUMENTS = {"capacity": Argument("index"), "faults": Argument("i32", memref=Layout((5,)))}
"""What passes may add to a kernel's own arguments, by role."""


def lower_kernel(backend: Backend, kernel: Kernel) -> KernelRecord:
    record = _lower_located(backend, kernel, kernel.signature.name)
    if kernel.specialized is not None:
        record["specialized"] = _lower_located(backend, kernel.specialized, kernel.signature.name)
        record["specialized"]["constants"] = constants_of(kernel.specialized)
    return record


def _lower_located(backend: Backend, kernel: Kernel, name: str) -> KernelRecord:
    context = Context(backend, kernel)
    try:
        return _lower(context)
    except UnsupportedError as unsupported:
        error = placed(unsupported, kernel.op, f"kernel '{name}'")
    except UnfitTargetError as unfit:
        error = unfit
    except RecursionError:
        error = kernel.op.error(f"kernel '{name}' nests its regions and calls too deeply")
    if isinstance(error, UnfitTargetError):
        callees = (call.string("callee") or "" for call in context.call_stack)
        error.functions = (kernel.signature.name, *callees)
    raise error


def _lower(context: Context) -> KernelRecord:
    backend, kernel, signature = context.backend, context.kernel, context.kernel.signature
    tables = backend.large_tables.used_by(kernel.op)
    added: list[Param] = [
        {"arg": None, "role": "table", "type": "i32", "table": position}
        for position in tables.values()
    ]
    index = travelling_type("index", backend.env.api)
    added += ({"arg": arg, "role": "capacity", "type": index} for arg in kernel.capacities)
    if kernel.fault_messages:
        added.append({"arg": None, "role": "faults", "type": "i32", "writes": True})
    params = parameters(signature, backend.env.api, added)
    received: list[Any] = []
    context.rules = rules_by_op(context)

    def body(function_parameters: list[Value]) -> list[Value]:
        received.extend(backend.receive(context, params, function_parameters))
        own = received[len(params) - len(added) :]
        context.state(TableBuffers).update(zip(tables, own, strict=False))
        with unfit_calls.raising_the_first(context):
            _lower_body(context, zip(params, received, strict=True))
        return []

    types = backend.parameter_types(context, params)
    function = context.spirv.define(signature.name, types, body, is_kernel=True)
    for param, storage in zip(params, received, strict=True):
        if param["role"] == "buffer":
            param["writes"] = storage.is_written
            if storage.alignment > scalar_bytes(param["type"]):
                param["alignment"] = storage.alignment
    record = _record(context, params)
    _check_limits(context)
    backend.finish(context, function.id, [s for s in received if isinstance(s, Storage)], record)
    context.spirv.entry_point(function.id, signature.name, list(context.variables.values()))
    return record


def _record(context: Context, params: list[Param]) -> KernelRecord:
    kernel, size = context.kernel, context.kernel.signature.workgroup_size
    record: KernelRecord = {
        "name": kernel.signature.name,
        "workgroup_size": None if size is None else list(size),
        "params": params,
        "workgroup_memory": context.workgroup_bytes,
    }
    if scale := kernel.grid_scale:
        record["grid_scale"] = scale
    if private_bytes := context.state(PrivateMemory).bytes:
        record["private_memory"] = private_bytes
    if kernel.subgroup_size is not None:
        record["subgroup_size"] = kernel.subgroup_size
    if context.min_subgroup_size > 1:
        record["min_subgroup_size"] = context.min_subgroup_size
    if messages := kernel.fault_messages:
        record["faults"] = messages
    return record


def _lower_body(context: Context, items: Iterable[tuple[Param, Any]]) -> None:
    region, declared = context.kernel.op.regions[0], context.kernel.signature.arguments
    assert region.first_block is not None
    received: dict[int | None, list[Any]] = {}
    for param, item in items:
        if param["role"] in _ADDED_ARGUMENTS:
            received[len(declared)] = [item]
            declared += (_ADDED_ARGUMENTS[param["role"]],)
        elif param["role"] != "table":
            received.setdefault(param["arg"], []).append(item)
    if None in received:
        shared = _memref(DYNAMIC_SHARED_MEMORY, context.backend.kind("i8"), (), received[None])
        context.dynamic_shared_memory = shared
    for value in region.first_block.args:
        if value.first_use is not None and id(value.type) not in context.kinds:
            _check_type(context, value)
    arguments: list[Memref | Vector | Value | None] = []
    for position, value in enumerate(region.first_block.args):
        if value.first_use is None:
            arguments.append(None)
        elif position not in received:  # An attribution, or workgroup memory of a fixed size.
            space: Space = "private" if context.kernel.is_private(position) else "workgroup"
            arguments.append(allocate(context, value.type, [], f"memory_{position}", space))
        else:
            arguments.append(_argument(context, value, declared[position], received[position]))
    if context.kernel.fault_messages and FAULTS in context.backend.module.symbols:
        last = len(declared) - 1
        record = _argument(context, region.first_block.args[last], declared[last], received[last])
        context.state(Globals)[FAULTS] = cast("Memref", record)
    context.lower_region(region, arguments, ())


def _check_type(context: Context, argument: BlockArgument) -> None:
    """Blame the first op that uses an argument for a type that the target lacks."""
    try:
        context.kind(argument.type)
    except UnsupportedError as error:
        users = (cast("Op", use.operation) for use in argument.uses)
        first = min(users, key=lambda user: (user.name == "memref.dim", user.offset))
        raise located(error, first) from None


def _argument(
    context: Context, value: BlockArgument, argument: Argument, received: list[Any]
) -> Memref | Vector | Value:
    kind = context.kind(value.type)
    if argument.memref is not None:
        return _memref(argument, kind, vector_shape(element_of(value.type)), received)
    convert = floats.round_to if kind.is_float else partial(Kind.from_integer, is_signed=True)
    lanes = [convert(kind, fetch()) for fetch in received]
    return Vector.of(lanes) if vector_shape(value.type) else lanes[0]


def _memref(argument: Argument, kind: Kind, vector: tuple[int, ...], received: list[Any]) -> Memref:
    assert argument.memref is not None
    storage, *extents = received
    return describe((storage,), kind, vector, argument.memref, (f() for f in extents))


def _check_limits(context: Context) -> None:
    """Check the limits that the env states. The runtime checks those of the real device."""
    env, size = context.backend.env, context.kernel.signature.workgroup_size or (1, 1, 1)
    subgroup_size = context.kernel.subgroup_size

    def exceeded(what: str, key: str) -> UnsupportedError:
        limit = env.limit(key)
        shown = list(limit) if isinstance(limit, tuple) else limit
        return UnsupportedError(f"has {what}, but the target's {key} is {shown}")

    def check_at_most(amount: int, what: str, key: str) -> None:
        if env.limit(key) is not None and amount > env.limit(key):
            raise exceeded(what, key)

    longest = env.limit("max_compute_workgroup_size") or ()
    if any(length > limit for length, limit in zip(size, longest, strict=False)):
        raise exceeded(f"workgroup_size {list(size)}", "max_compute_workgroup_size")
    check_at_most(prod(size), f"workgroup_size {list(size)}", "max_compute_workgroup_invocations")
    memory = context.workgroup_bytes
    what = f"{memory} bytes of workgroup memory"
    if cells := context.state(Counters).cells:
        what += f", {4 * len(cells)} of them to count the threads that reach an op"
    check_at_most(memory, what, "max_compute_shared_memory_size")
    if subgroup_size is not None:
        check_at_most(subgroup_size, f"subgroup_size {subgroup_size}", "max_subgroup_size")
        if subgroup_size < (env.limit("min_subgroup_size") or 0):
            raise exceeded(f"subgroup_size {subgroup_size}", "min_subgroup_size")
