"""The rows of `scaling` that need a device. It prints a line of JSON for each."""

import json
import os
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from unittest.mock import patch

import numpy as np

import gpuspv
from benchmarks import scaling_sources
from benchmarks.timing import scratch
from gpuspv.runner.program import Program

PROGRAMS = Path(__file__).with_name("dispatch_programs")


def _seconds(program: Program, work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    program.wait()
    return time.process_time() - start


def _loop(program: Program, function: str, steps: int) -> float:
    array = np.zeros(2 * steps + 1, np.float32)
    return min(_seconds(program, partial(program[function], array, steps)) for _ in range(3))


def _device_arrays(program: Program, count: int) -> float:
    def work() -> None:
        for array in [program.to_device(np.zeros(64, np.float32)) for _ in range(count)]:
            program.launches(array, 1)

    return _seconds(program, work)


def _first_checked_launch(accesses: int) -> float:
    """This is the driver's compiler."""
    with scratch() as folder:
        [(name, text)] = scaling_sources.accesses(accesses).items()
        (folder / name).write_text(str(text))
        program = gpuspv.load(folder / name)
    return _seconds(program, partial(program.launch, "k.k", 1, np.ones(accesses + 64, np.float32)))


def main(factor: int) -> None:
    load = partial(gpuspv.load, PROGRAMS / "loops.mlir", link=PROGRAMS / "rows.c")
    program = load()
    with (
        scratch() as folder,
        patch.dict(os.environ, GPUSPV_PROFILE=str(folder / "trace.json")),
        load() as profiled,
    ):
        times = [_loop(profiled, "launches", 2_000 * scale) for scale in (1, factor)]
    print(json.dumps(["Running: profiled launches", 2_000, *times]))
    rows: list[tuple[str, int, Callable[[int], float]]] = [
        ("launches", 2_000, partial(_loop, program, "launches")),
        ("launches on views", 2_000, partial(_loop, program, "views")),
        ("live allocations", 1_000, partial(_loop, program, "allocations")),
        ("scattered fills", 5_000, partial(_loop, program, "fills")),
        ("memrefs from C", 20_000, partial(_loop, program, "rows")),
        ("live device arrays", 1_000, partial(_device_arrays, program)),
        ("first launch, checked accesses", 20, _first_checked_launch),
    ]
    for work, size, seconds in rows:
        print(json.dumps([f"Running: {work}", size, seconds(size), seconds(size * factor)]))


if __name__ == "__main__":
    main(int(sys.argv[1]))
