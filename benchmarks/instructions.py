"""The instructions that AMD's and Intel's GPU compilers make of our kernels and of their peers."""

import subprocess
from collections.abc import Iterator
from pathlib import Path

import gpuspv
from benchmarks.kernels.cases import CASES
from benchmarks.rows import Row
from tests.support.gpu_compilers import compile_for_amd, compile_for_intel, machine_code

_FOLDER = Path(__file__).with_name("kernels")
_GOAL = 1 / 1.05


def _ours(name: str, target: str) -> int:
    [artefact] = gpuspv.compile(_FOLDER / f"{name}.mlir", targets=[target])
    [code] = machine_code(artefact).values()
    return int(code.instructions)


def _glsl(peer: str) -> int:
    glslc = ["glslc", "-O", "--target-env=vulkan1.1", str(_FOLDER / f"{peer}.comp"), "-o", "-"]
    return int(compile_for_amd(subprocess.check_output(glslc)).instructions)


def _opencl_c(peer: str) -> int:
    source = (_FOLDER / f"{peer}.cl").read_text()
    return int(compile_for_intel(source, "-DINDEX=long")["run"].instructions)


def measure() -> Iterator[Row]:
    peers = {name: case().peer for name, case in CASES.items()}
    for name, peer in peers.items():
        work = f"Instructions of {name} on Navi 21, vs glslc -O"
        yield Row(work, _ours(name, "vulkan1.1"), _glsl(peer), _GOAL, "")
    for name, peer in peers.items():
        work = f"Instructions of {name} on DG2, vs OpenCL C with long"
        yield Row(work, _ours(name, "opencl2.2"), _opencl_c(peer), _GOAL, "")
