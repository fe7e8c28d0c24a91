"""What schedules know of a target. Every build imports this file, so it stays light."""

from __future__ import annotations

from typing import NamedTuple

from gpuspv.options import Options
from gpuspv.targets import TargetEnv


class Device(NamedTuple):
    """Targets that are equal in all of this share their schedules."""

    most_threads: int


def device_of(env: TargetEnv, options: Options) -> Device:
    threads = env.limit("max_compute_workgroup_invocations") or 128
    return Device(min(threads, (env.limit("max_compute_workgroup_size") or (threads,))[0]))
