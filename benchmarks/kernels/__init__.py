"""The run time of gpuspv's kernels, beside the same algorithms in GLSL and in OpenCL C."""

import json
import subprocess
import sys
from collections.abc import Iterator

from benchmarks.rows import Row
from tests.support.tools import ROOT, environment

_DRIVERS = {"vulkan": "lavapipe", "opencl": "PoCL"}


def measure() -> Iterator[Row]:
    for api, driver in _DRIVERS.items():
        # Each driver needs a process of its own.
        variables = environment(api)
        variables.pop("VK_INSTANCE_LAYERS", None)
        command = [sys.executable, "-m", "benchmarks.kernels.race", api]
        output = subprocess.check_output(command, cwd=ROOT, env=variables, text=True)
        for name, peer, ours, theirs in map(json.loads, output.splitlines()):
            work = f"CPU time of {name} on {driver}, vs {peer}"
            yield Row(work, ours * 1e3, theirs * 1e3, 1 / 1.05, "ms")
