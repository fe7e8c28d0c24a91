"""`--emit mlir`, with mlir-opt as the judge."""

import re

import pytest

from gpuspv.mlir.ir.spelling import quote
from tests.support.commands import gpuspv, run
from tests.support.tools import mlir_tool

pytestmark = pytest.mark.system

PROGRAM = """module attributes {gpu.container_module} {
  gpu.module @"odd name" {
    gpu.func @fill(%x: f32, %out: memref<?xf32>) kernel {
      %i = gpu.global_id x
      memref.store %x, %out[%i] : memref<?xf32>
      gpu.return
    }
  }
  gpu.module @empty { }
  func.func @main(%data: memref<?xf32>, %n: index) {
    %c1 = arith.constant 1 : index
    %x = arith.constant 2.5 : f32
    gpu.launch_func @"odd name"::@fill blocks in (%n, %c1, %c1) threads in (%c1, %c1, %c1)
        args(%x : f32, %data : memref<?xf32>)
    gpu.launch blocks(%bx, %by, %bz) in (%gx = %n, %gy = %c1, %gz = %c1)
               threads(%tx, %ty, %tz) in (%sx = %c1, %sy = %c1, %sz = %c1) {
      memref.store %x, %data[%bx] : memref<?xf32>
      gpu.terminator
    }
    return
  }
}
"""
TARGETS = ["vulkan1.0", "vulkan1.4+Int64", "opencl3.0"]


def emit(folder, text):
    (folder / "p.mlir").write_text(text)
    targets = [f"--target={target}" for target in TARGETS]
    gpuspv("compile", "p.mlir", *targets, "--emit", "mlir", "-o", "out", cwd=folder)
    return folder / "out" / "p.host.mlir"


def test_each_module_becomes_a_binary_that_upstream_lowers(tmp_path):
    emitted = emit(tmp_path, PROGRAM)

    verified = run(mlir_tool(), emitted).stdout
    assert re.findall(r"gpu\.(?:binary|module) @(\"[^\"]*\"|\w+)", verified) == [
        '"odd name"',
        "main_gpumodule",
    ]
    assert verified.count("#gpu.object<") == 2 * len(TARGETS)
    assert verified.count("gpu.launch_func") == 2
    text = emitted.read_text()
    files = [emitted.with_name(f"p.main_gpumodule.{target}.spv") for target in TARGETS]
    positions = [text.rindex(quote(file.read_bytes())) for file in files]
    assert positions == sorted(positions)

    lowered = tmp_path / "lowered.mlir"
    run(mlir_tool(), emitted, "--gpu-to-llvm", "--reconcile-unrealized-casts", "-o", lowered)
    assert (
        "mgpuLaunchKernel" in run(mlir_tool("mlir-translate"), "--mlir-to-llvmir", lowered).stdout
    )


def test_split_files_stay_split(tmp_path):
    emitted = emit(tmp_path, f"{PROGRAM}\n// -----\n{PROGRAM}")
    assert run(mlir_tool(), "--split-input-file", emitted).stdout.count("gpu.binary") == 4


def test_a_launch_is_lowered_whatever_it_depends_on(tmp_path):
    launch = "@m::@k blocks in (%c1, %c1, %c1) threads in (%c1, %c1, %c1)"
    text = f"""module attributes {{gpu.container_module}} {{
      gpu.module @m {{ gpu.func @k() kernel {{ gpu.return }} }}
      func.func @main() {{
        %c1 = arith.constant 1 : index
        %first = gpu.launch_func async {launch}
        %second = gpu.launch_func async [%first] {launch}
        %both = gpu.launch_func async [%first, %second] {launch}
        gpu.launch_func [%both] {launch}
        return
      }}
    }}"""
    lowered = run(mlir_tool(), emit(tmp_path, text), "--gpu-to-llvm").stdout
    assert lowered.count("gpu.launch_func") == 4
    assert lowered.count("call @mgpuStreamWaitEvent") == 3
