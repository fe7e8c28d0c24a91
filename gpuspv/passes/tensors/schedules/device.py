"""What schedules know of a target. Every build imports this file, so it stays light."""

from __future__ import annotations

from enum import Enum, auto
from typing import NamedTuple

from gpuspv.options import Options
from gpuspv.targets import CooperativeMatrix, TargetEnv

_CAPABILITIES = {"f16": "Float16", "f32": "Shader", "f64": "Float64", "i8": "Int8", "ui8": "Int8"}
"""What a cooperative matrix of factors needs."""


class DeviceKind(Enum):
    GPU_OR_CPU_LANES = auto()
    """Vulkan on a device of unknown type, which is taken for a GPU."""
    GPU_OR_CPU_VECTORS = auto()
    """The same for OpenCL."""
    GPU = auto()
    CPU_LANES = auto()
    """Vulkan on a CPU, where the threads of a subgroup are the lanes of its vectors."""
    CPU_VECTORS = auto()
    """OpenCL on a CPU, where a thread has vectors of its own."""


class Device(NamedTuple):
    """Targets that are equal in all of this share their schedules."""

    kind: DeviceKind
    most_threads: int
    subgroup_size: int
    """The largest."""
    shared_bytes: int
    matrices: tuple[CooperativeMatrix, ...]
    registers: int
    """How many 32-bit results a GPU's thread can keep. OpenCL's 64-bit addresses leave fewer."""


def device_of(env: TargetEnv, options: Options) -> Device:
    threads = env.limit("max_compute_workgroup_invocations") or 128
    threads = min(threads, (env.limit("max_compute_workgroup_size") or (threads,))[0])
    if env.device_type == "CPU":
        kind = DeviceKind.CPU_LANES if env.api == "vulkan" else DeviceKind.CPU_VECTORS
    elif env.device_type:
        kind = DeviceKind.GPU
    else:
        is_vulkan = env.api == "vulkan"
        kind = DeviceKind.GPU_OR_CPU_LANES if is_vulkan else DeviceKind.GPU_OR_CPU_VECTORS
    subgroup_size = env.limit("max_subgroup_size") or env.limit("subgroup_size") or 32
    shared_bytes = env.limit("max_compute_shared_memory_size") or 16384
    registers = 32 if env.api == "vulkan" else 16
    return Device(kind, threads, subgroup_size, shared_bytes, _usable_matrices(env), registers)


def _usable_matrices(env: TargetEnv) -> tuple[CooperativeMatrix, ...]:
    if "CooperativeMatrixKHR" not in env.capabilities or env.version < (1, 3):
        return ()
    return tuple(
        shape
        for shape in env.limit("cooperative_matrix_properties_khr") or ()
        if shape.scope == "Subgroup" and not shape.acc_sat
        if shape.a_type == shape.b_type and shape.c_type == shape.result_type
        if _CAPABILITIES.get(shape.a_type) in env.capabilities
    )
