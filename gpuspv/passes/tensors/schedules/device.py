"""What schedules know of a target. Every build imports this file, so it stays light."""

from __future__ import annotations

from enum import Enum, auto
from typing import NamedTuple

from gpuspv.options import Options
from gpuspv.targets import TargetEnv


class Processor(Enum):
    UNKNOWN = auto()
    """Taken for a GPU, though it may be a CPU."""
    GPU = auto()
    CPU_LANES = auto()
    """Vulkan on a CPU, where the threads of a subgroup are the lanes of its vectors."""
    CPU_VECTORS = auto()
    """OpenCL on a CPU, where a thread has vectors of its own."""


class Device(NamedTuple):
    """Targets that are equal in all of this share their schedules."""

    processor: Processor
    most_threads: int
    subgroup_size: int


def device_of(env: TargetEnv, options: Options) -> Device:
    threads = env.limit("max_compute_workgroup_invocations") or 128
    threads = min(threads, (env.limit("max_compute_workgroup_size") or (threads,))[0])
    if env.device_type == "CPU":
        processor = Processor.CPU_LANES if env.api == "vulkan" else Processor.CPU_VECTORS
    else:
        processor = Processor.GPU if env.device_type else Processor.UNKNOWN
    return Device(processor, threads, env.limit("subgroup_size") or 32)
