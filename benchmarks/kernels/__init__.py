"""The run time of gpuspv's kernels, beside the same algorithms in GLSL and in OpenCL C."""

import json
import subprocess
import sys
from collections.abc import Iterator
from statistics import geometric_mean

from benchmarks.rows import Row
from tests.support.tools import ROOT, environment

CHECKED = "its checked build"

_DRIVERS = {"vulkan": "lavapipe", "opencl": "PoCL"}


def measure() -> Iterator[Row]:
    for api, driver in _DRIVERS.items():
        # Each driver needs a process of its own.
        variables = environment(api)
        variables.pop("VK_INSTANCE_LAYERS", None)
        command = [sys.executable, "-m", "benchmarks.kernels.race", api]
        output = subprocess.check_output(command, cwd=ROOT, env=variables, text=True)
        races = [json.loads(line) for line in output.splitlines()]
        for name, peer, ours, theirs in races:
            work = f"CPU time of {name} on {driver}, vs {peer}"
            if peer != CHECKED:
                yield Row(work, ours * 1e3, theirs * 1e3, 1 / 1.05, "ms")
        pairs = [(checked, plain) for _, peer, plain, checked in races if peer == CHECKED]
        checked, plain = (geometric_mean(times) * 1e3 for times in zip(*pairs, strict=True))
        yield Row(f"Checked kernels on {driver}, vs unchecked", checked, plain, 1 / 1.3, "ms")
