"""What includes a C compile: libraries, host programs, `gpuspv run` and `gpuspv.load`.

These have no peer. Each is set beside its own first run, or beside linear growth.
"""

import os
import sys
from collections.abc import Iterator
from pathlib import Path
from unittest.mock import patch

from benchmarks.kernel_generator import kernel, write_sources
from benchmarks.mlir_peer import TARGETS
from benchmarks.rows import Row
from benchmarks.timing import SCONS, SCRIPTS, Cost, fastest, run, scratch

GPUSPV = str(SCRIPTS / "gpuspv")
LIBRARY = f"""
env = Environment(tools=["default", "gpuspv"])
env.StaticLibrary("demo", env.SpirvLibrary("demo", Glob("*.mlir"), targets={list(TARGETS)}))
"""


def host_program(ops: int, seed: int = 0) -> str:
    steps = [
        f"""%a{n} = memref.load %cells[%zero] : memref<4xi32>
        %k{n} = arith.constant {n + seed} : i32
        %b{n} = arith.{("addi", "muli", "xori")[n % 3]} %a{n}, %k{n} : i32
        memref.store %b{n}, %cells[%zero] : memref<4xi32>"""
        for n in range(ops // 4)
    ]
    start = "%zero = arith.constant 0 : index\n%cells = memref.alloca() : memref<4xi32>"
    return "\n".join(["func.func @main() {", start, *steps, "return }\n"])


def _library(folder: Path, sources: int) -> Cost:
    write_sources(folder, sources)
    (folder / "SConstruct").write_text(LIBRARY)
    return run(SCONS, folder)


def _glue(folder: Path, name: str, text: str) -> Cost:
    (folder / f"{name}.mlir").write_text(text)
    targets = [f"--target={target}" for target in TARGETS]
    return run([GPUSPV, "compile", f"{name}.mlir", *targets, "--glue=demo", "-o", name], folder)


def _twice(folder: Path, seed: int, command: list[str]) -> tuple[float, float]:
    """Return the times of a second and of a first use of a file that the cache has not seen."""
    (folder / "program.mlir").write_text(host_program(100, seed))
    first = run(command, folder)
    return run(command, folder).seconds, first.seconds


def measure() -> Iterator[Row]:
    with scratch() as folder, patch.dict(os.environ, GPUSPV_CACHE_DIR=str(folder / "cache")):
        few, many = _library(folder / "few", 20), _library(folder / "many", 200)
        yield Row(
            "SpirvLibrary with C, 200 sources, beside 10 x 20", many.seconds, 10 * few.seconds, 1
        )
        host, device = fastest(
            2,
            lambda: _glue(folder, "host", host_program(20_000)),
            lambda: _glue(folder, "device", kernel("k", 0, 20_000)),
        )
        yield Row("Glue of 20,000 host ops, beside a kernel's", host.seconds, device.seconds, 1 / 3)
        commands = {
            "gpuspv run": [GPUSPV, "run", "program.mlir"],
            "gpuspv.load": [sys.executable, "-c", "import gpuspv; gpuspv.load('program.mlir')"],
        }
        _twice(folder, 0, commands["gpuspv run"])  # The runtime is compiled once, for all files.
        for seed, (name, command) in enumerate(commands.items(), 1):
            yield Row(
                f"{name}, unchanged, beside a new file", *_twice(folder, seed, command), goal=3
            )
