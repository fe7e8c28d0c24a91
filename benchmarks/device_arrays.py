"""Twenty Python calls on a device array, beside one call that makes the same twenty launches."""

import json
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

import gpuspv
from benchmarks.rows import Row
from tests.support.tools import ROOT, environment

SOURCE = Path(__file__).with_name("dispatch_programs") / "repeat.mlir"
LAUNCHES = 20
ROUNDS = 5
GOAL = 1 / 1.5


def _seconds() -> list[float]:
    program = gpuspv.load(SOURCE)
    x = program.to_device(np.zeros(2**23, np.float32))  # 32 MiB

    def many_calls() -> None:
        for _ in range(LAUNCHES):
            program.increment(x, 1)

    def timed(work: Callable[[], None]) -> float:
        start = time.perf_counter()
        work()
        program.wait()
        return time.perf_counter() - start

    attempts = many_calls, lambda: program.increment(x, LAUNCHES)
    times = [[timed(attempt) for attempt in attempts] for _ in range(ROUNDS)]
    if not np.all(x.numpy() == len(attempts) * ROUNDS * LAUNCHES):
        raise RuntimeError("the launches gave a wrong result")
    return [min(column) for column in zip(*times, strict=True)]


def measure() -> Iterator[Row]:
    for name in ("Vulkan", "OpenCL"):
        variables = environment(name.lower()) | {"VK_INSTANCE_LAYERS": ""}
        command = [sys.executable, "-m", __name__]
        many, one = json.loads(subprocess.check_output(command, cwd=ROOT, env=variables))
        yield Row(f"{name}: 20 calls on 32 MiB, beside 20 launches in one", many, one, GOAL)


if __name__ == "__main__":
    print(json.dumps(_seconds()))
