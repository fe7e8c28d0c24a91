"""A cold SCons build of a shared library with 100 MB of weights, beside `iree-compile`.

One network is MiniLM. The other has few ops, so that nearly all the work is the weights'.
`docs/schedules.md` says what to install.
"""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.networks import IREE_COMPILE, exported
from benchmarks.rows import Row
from benchmarks.timing import SCONS, Cost, fastest, run, scratch

WIDTH, LAYERS = 1024, 24
ROUNDS = 2
TIME_GOAL = 1 / 2
MEMORY_GOAL = 1 / 3
"""The peer's figure is the size of the source."""

COMPILERS = {
    "GCC": 'CC="gcc"',
    "Clang": 'CC="clang"',
    "MinGW": 'CC="x86_64-w64-mingw32-gcc", SHLIBSUFFIX=".dll"',
}
_SCONSTRUCT = """
import os
DefaultEnvironment(tools=[])
env = Environment(tools=["gcc", "gnulink", "gpuspv"], ENV=os.environ, {settings})
env.SharedLibrary("net", env.SpirvLibrary("net", "net.mlir"))
"""

_ROWS, _MATRIX = f"tensor<16x{WIDTH}xf32>", f"tensor<{WIDTH}x{WIDTH}xf32>"


def write_network(path: Path) -> None:
    """Every other layer has its weights transposed, as PyTorch's have."""
    random = np.random.default_rng(0)
    lines = [
        f"func.func @main(%x0: {_ROWS}) -> {_ROWS} {{",
        f"%zeros = arith.constant dense<0.0> : {_ROWS}",
        f"%empty = tensor.empty() : {_MATRIX}",
    ]
    for n in range(LAYERS):
        digits = (random.standard_normal(WIDTH * WIDTH, np.float32) / 32).tobytes().hex().upper()
        lines.append(f'%w{n} = arith.constant dense<"0x{digits}"> : {_MATRIX}')
        if n % 2:
            operands = f"ins(%w{n} : {_MATRIX}) outs(%empty : {_MATRIX})"
            lines.append(f"%t{n} = linalg.transpose {operands} permutation = [1, 0]")
        operands = f"ins(%x{n}, %{'wt'[n % 2]}{n} : {_ROWS}, {_MATRIX}) outs(%zeros : {_ROWS})"
        lines.append(f"%x{n + 1} = linalg.matmul {operands} -> {_ROWS}")
    path.write_text("\n".join([*lines, f"return %x{LAYERS} : {_ROWS}", "}"]))


def _build(source: Path, settings: str) -> Cost:
    with scratch() as folder:
        (folder / "net.mlir").symlink_to(source)
        (folder / "SConstruct").write_text(_SCONSTRUCT.format(settings=settings))
        return run(SCONS, folder)


def _rows(name: str, source: Path, folder: Path) -> Iterator[Row]:
    megabytes = source.stat().st_size / (1 << 20)
    builds = (partial(_build, source, settings) for settings in COMPILERS.values())
    iree = partial(run, [*IREE_COMPILE, str(source), "-o", "net.vmfb"], folder)
    peer, *costs = fastest(ROUNDS, iree, *builds)
    for compiler, cost in zip(COMPILERS, costs, strict=True):
        work = f"{name}, {compiler}"
        yield Row(f"{work}: beside iree-compile", cost.seconds, peer.seconds, TIME_GOAL)
        yield Row(f"{work}: peak, beside the file", cost.megabytes, megabytes, MEMORY_GOAL, "MB")


def measure() -> Iterator[Row]:
    with scratch() as folder:
        yield from _rows("MiniLM (90 MB)", exported("minilm").with_suffix(".mlir"), folder)
        write_network(folder / "layers.mlir")
        yield from _rows("24 layers (100 MB)", folder / "layers.mlir", folder)
