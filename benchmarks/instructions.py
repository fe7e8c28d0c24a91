"""The instructions that AMD's and Intel's GPU compilers make of our kernels and of their peers."""

import re
import subprocess
from collections.abc import Iterator
from pathlib import Path

import gpuspv
from benchmarks.kernels.cases import CASES
from benchmarks.rows import Row
from tests.support.gpu_compilers import (
    MachineCode,
    compile_for_amd,
    compile_for_intel,
    machine_code,
)

_FOLDER = Path(__file__).with_name("kernels")
_GOAL = 1 / 1.1
_FUNCTIONS = [("sin", "x"), ("cos", "x"), ("log", "x"), ("pow", "x, y"), ("pow", "x, gamma")]
_FUNCTION = """gpu.module @m {{
  gpu.func @run(%y: f32, %data: memref<?xf32>) kernel
      attributes {{known_block_size = array<i32: 64, 1, 1>}} {{
    %i = gpu.global_id x
    %x = memref.load %data[%i] : memref<?xf32>
    %gamma = arith.constant 2.2 : f32
    %result = math.{} {} : f32
    memref.store %result, %data[%i] : memref<?xf32>
    gpu.return
  }}
}}"""
_GLSL_FUNCTION = """#version 450
layout(local_size_x = 64) in;
layout(push_constant) uniform Scalars {{ float y; }};
layout(binding = 1) buffer Data {{ float data[]; }};
void main() {{
  uint i = gl_GlobalInvocationID.x;
  float x = data[i], gamma = 2.2;
  data[i] = {}({});
}}"""
_OPENCL_FUNCTION = """__attribute__((reqd_work_group_size(64, 1, 1)))
kernel void run(float y, global float *data) {{
  size_t i = get_global_id(0);
  float x = data[i], gamma = 2.2f;
  data[i] = {}({});
}}"""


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


def _on_the_usual_path(assembly: str) -> int:
    """Count AMD's instructions, without the longest stretch that a branch can skip."""
    lines = [line.split(";")[0].strip() for line in assembly.splitlines()]
    lines = [line for line in lines if re.match(r"BB\d+:|[a-z]+_\w+", line)]

    def count(part: list[str]) -> int:
        return sum(not line.endswith(":") and line != "s_code_end" for line in part)

    branches = {at: line.split()[1] for at, line in enumerate(lines) if "cbranch_execz" in line}
    skipped = (lines[at + 1 : lines.index(f"{label}:")] for at, label in branches.items())
    return count(lines) - max(map(count, skipped), default=0)


def _function_code(name: str, operands: str, target: str, is_fast: bool) -> MachineCode:
    source = _FUNCTION.format("powf" if name == "pow" else name, "%" + operands.replace(" ", " %"))
    [artefact] = gpuspv.compile(source, targets=[target], fast_math=is_fast)
    code: MachineCode = machine_code(artefact)["run"]
    return code


def _amd_function_rows(name: str, operands: str) -> Iterator[Row]:
    shader = _GLSL_FUNCTION.format(name, operands)
    glslc = ["glslc", "-O", "-fshader-stage=compute", "-", "-o", "-"]
    theirs = compile_for_amd(subprocess.check_output(glslc, input=shader.encode())).instructions
    for is_fast, how, goal in (False, "on its usual path", 1 / 3), (True, "with fast_math", _GOAL):
        ours = _on_the_usual_path(_function_code(name, operands, "vulkan1.1", is_fast).assembly)
        work = f"Instructions of {name}({operands}) {how} on Navi 21, vs GLSL's"
        yield Row(work, ours, theirs, goal, "")


def _intel_function_rows(name: str, operands: str) -> Iterator[Row]:
    """Both sides call the driver's function, so all its paths are counted."""
    native = "native_powr" if name == "pow" else f"native_{name}"
    for is_fast, how, peer in (False, "", name), (True, " with fast_math", native):
        ours = _function_code(name, operands, "opencl2.2", is_fast).instructions
        theirs = compile_for_intel(_OPENCL_FUNCTION.format(peer, operands))["run"].instructions
        work = f"Instructions of {name}({operands}){how} on DG2, vs OpenCL C's {peer}"
        yield Row(work, ours, theirs, _GOAL, "")


def measure() -> Iterator[Row]:
    peers = {name: case().peer for name, case in CASES.items()}
    for name, peer in peers.items():
        work = f"Instructions of {name} on Navi 21, vs glslc -O"
        yield Row(work, _ours(name, "vulkan1.1"), _glsl(peer), _GOAL, "")
    for name, peer in peers.items():
        work = f"Instructions of {name} on DG2, vs OpenCL C with long"
        yield Row(work, _ours(name, "opencl2.2"), _opencl_c(peer), _GOAL, "")
    for rows in _amd_function_rows, _intel_function_rows:
        for function in _FUNCTIONS:
            yield from rows(*function)
