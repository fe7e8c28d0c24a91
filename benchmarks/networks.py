"""One call of each of seven networks, beside IREE on lavapipe and tinygrad on PoCL.

Inputs and results are on the host, and every result is checked. `docs/schedules.md` says what to
install.
"""

import json
import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from statistics import geometric_mean

from benchmarks.rows import Row
from benchmarks.timing import SCRIPTS, Cost, fastest, run, scratch
from tests.support.tools import CACHE, ROOT, environment

NETWORKS = ("matmul", "perceptron", "residual_cnn", "encoder", "decode_step", "resnet18", "minilm")
FOLDER = CACHE / "networks"
PEERS = {"lavapipe": ("IREE", "vulkan1.1"), "pocl": ("tinygrad", "opencl2.2")}
"""For each driver, its peer and a target that says nothing of the device."""
GOAL = 2
ROUNDS = 2
IREE_COMPILE = [str(SCRIPTS / "iree-compile"), "--iree-hal-target-device=vulkan"]
IREE_COMPILE.append("--iree-input-demote-i64-to-i32")  # Its default Vulkan target has no i64.


def _milliseconds(driver: str, runner: str, stem: Path) -> float:
    variables = environment(driver) | {"VK_INSTANCE_LAYERS": "", "OPENBLAS_NUM_THREADS": "1"}
    command = [sys.executable, "-m", "benchmarks.network_runners", runner, str(stem)]
    return float(json.loads(subprocess.check_output(command, cwd=ROOT, env=variables))) * 1000


def _compile_row(stem: Path) -> Row:
    """This leaves the module that IREE then runs."""
    source = str(stem.with_suffix(".mlir"))
    with scratch() as folder:

        def ours() -> Cost:
            with scratch() as out:
                return run(
                    [str(SCRIPTS / "gpuspv"), "compile", source, "--glue", "net", "-o", "."], out
                )

        command = [*IREE_COMPILE, source, "-o", str(stem.with_suffix(".vmfb"))]
        own, peer = fastest(ROUNDS, ours, partial(run, command, folder))
    return Row(f"{stem.name}: compiling, beside iree-compile", own.seconds, peer.seconds, 1)


def exported(name: str) -> Path:
    """Return the stem of a network's files, which are made once."""
    stem = Path(FOLDER, name)
    if not stem.with_suffix(".npz").exists():
        FOLDER.mkdir(parents=True, exist_ok=True)
        command = [sys.executable, "-m", "benchmarks.network_sources", str(stem)]
        subprocess.check_call(command, cwd=ROOT)
    return stem


def measure() -> Iterator[Row]:
    stems = [exported(name) for name in NETWORKS]
    compiles = [_compile_row(stem) for stem in stems]
    yield from compiles
    ours, theirs = zip(*((row.ours, row.peer) for row in compiles), strict=True)
    work = "Geometric mean: compiling, beside iree-compile"
    yield Row(work, geometric_mean(ours), geometric_mean(theirs), 1)
    for driver, (peer, portable) in PEERS.items():
        times: dict[str, list[float]] = {runner: [] for runner in ("native", portable, peer)}
        for stem in stems:
            for runner, found in times.items():
                found.append(_milliseconds(driver, runner, stem))
            for target in ("native", portable):
                work = f"{stem.name}: {target} on {driver}, beside {peer}"
                yield Row(work, times[target][-1], times[peer][-1], 1, "ms")
        means = {runner: geometric_mean(found) for runner, found in times.items()}
        for target, goal in (("native", GOAL), (portable, 1)):
            work = f"Geometric mean: {target} on {driver}, beside {peer}"
            yield Row(work, means[target], means[peer], goal, "ms")
