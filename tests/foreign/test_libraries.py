import shutil
from pathlib import Path

import pytest

from tests.foreign.binaries import assembled
from tests.support.commands import output_of, scons

OWN = """
gpu.module @own {
  gpu.func @negate(%x: memref<?xf32>) kernel attributes {known_block_size = array<i32: 64, 1, 1>} {
    %i = gpu.global_id x
    %value = memref.load %x[%i] : memref<?xf32>
    %negated = arith.negf %value : f32
    memref.store %negated, %x[%i] : memref<?xf32>
    gpu.return
  }
}
"""

SCONSTRUCT = """
env = Environment(tools=["default", "gpuspv"], CPPDEFINES=["FOR_{api}"])
env.Append(CFLAGS=["-std=c11", "-Wall", "-Wextra", "-Werror"])
library = env.SpirvLibrary("demo", ["own.mlir", "{name}.spv"], targets=["portable"])
env.Program("main", ["library.c", library])
"""


@pytest.mark.system
def test_a_binary_beside_mlir_in_one_library(api, tmp_path):
    name = "kernels" if api == "opencl" else "saxpy"
    (tmp_path / f"{name}.spv").write_bytes(assembled(name))
    (tmp_path / "own.mlir").write_text(OWN)
    (tmp_path / "SConstruct").write_text(SCONSTRUCT.format(api=api.upper(), name=name))
    shutil.copy(Path(__file__).with_name("library.c"), tmp_path)
    scons(tmp_path)
    numbers, refusal = output_of(tmp_path / "main", api).splitlines()
    assert numbers == f"255 {-2 * 256} {-2 * (319 + 2 * 63)} 320"
    assert "the view starts at byte 516 of its buffer" in refusal
    assert "needs a multiple of" in refusal
