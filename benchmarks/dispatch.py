"""Dispatch and transfer beside hand-written Vulkan and OpenCL, and the cost of a Python call."""

import subprocess
import timeit
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import gpuspv
from benchmarks.rows import Row
from benchmarks.timing import SCRIPTS, run, scratch
from tests.support.tools import OPENCL, ROOT, VULKAN, environment

PROGRAMS = Path(__file__).with_name("dispatch_programs")
ENGINE = ROOT / "samples" / "engine_interop"

GOAL = 1 / 1.1
PYTHON_CALL_MICROSECONDS = 20


def _race(name: str, target: str, peer: list[Path], loader: Path) -> Iterator[Row]:
    with scratch() as folder:
        source = str(ROOT / "samples" / "saxpy" / "saxpy.mlir")
        glue = [str(SCRIPTS / "gpuspv"), "compile", source, f"--target={target}", "--glue=demo"]
        run([*glue, "-o", "."], folder)
        files = map(str, [PROGRAMS / "race.c", *peer, *folder.glob("*.c"), loader])
        includes = [f"-I{each}" for each in (folder, ENGINE, loader.parents[1] / "include")]
        run(["cc", "-O2", *includes, *files, "-ldl", "-lm", "-o", "race"], folder)
        variables = environment(name.lower()) | {"VK_INSTANCE_LAYERS": ""}
        command = [folder / "race", *folder.glob("*.spv")]
        report = subprocess.check_output(command, env=variables, text=True)
    for line in report.splitlines():
        work, ours, theirs = line.split("\t")
        unit, scale = ("ms", 1e3) if float(theirs) > 1e-3 else ("µs", 1e6)
        yield Row(f"{name}: {work}", scale * float(ours), scale * float(theirs), GOAL, unit)


def _python_call() -> Row:
    call = gpuspv.load(PROGRAMS / "call.mlir").call
    x, y = np.zeros(64, np.float32), np.zeros(64, np.float32)
    calls = 2000
    seconds = min(timeit.repeat(lambda: call(2.0, x, y), number=calls, repeat=15)) / calls
    return Row(
        "A call from Python, beside its budget", 1e6 * seconds, PYTHON_CALL_MICROSECONDS, 1, "µs"
    )


def measure() -> Iterator[Row]:
    vulkan = [PROGRAMS / "vulkan.c", ENGINE / "engine.c"]
    yield from _race("Vulkan", "vulkan1.1", vulkan, VULKAN / "lib" / "libvulkan.so")
    yield from _race(
        "OpenCL", "opencl2.2", [PROGRAMS / "opencl.c"], OPENCL / "lib" / "libOpenCL.so"
    )
    yield _python_call()
