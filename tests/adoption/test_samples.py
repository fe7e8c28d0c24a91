import re
import shutil

import pytest

from tests.support.commands import copy_sample, output_of, run, scons
from tests.support.tools import PYTHON_BIN, system_tool

APIS = ("vulkan", "opencl")

MATRIX_KERNEL = """gpu.module @kernels {
  gpu.func @scaled_transpose(%a: f32, %in: memref<?x?xf32>, %out: memref<?x?xf32>) kernel
      attributes {spirv.entry_point_abi = #spirv.entry_point_abi<workgroup_size = [1, 1, 1]>} {
    %row = gpu.global_id y
    %column = gpu.global_id x
    %x = memref.load %in[%row, %column] : memref<?x?xf32>
    %y = arith.mulf %a, %x : f32
    memref.store %y, %out[%column, %row] : memref<?x?xf32>
    gpu.return
  }
}"""
MATRIX_PROGRAM = r"""
#include <stdio.h>
#include "demo.h"

int main(void)
{
    float data[] = {1, 2, 3, 4, 5, 6};
    gpuspv_context *ctx;
    gpuspv_buffer *in, *out;
    if (gpuspv_open(GPUSPV_API_ANY, &ctx) || gpuspv_alloc(ctx, sizeof data, &in) ||
        gpuspv_alloc(ctx, sizeof data, &out) || gpuspv_write(ctx, in, 0, data, sizeof data) ||
        demo_kernels_scaled_transpose(ctx, (gpuspv_dim3){3, 2, 1}, 10.0f, in, 2, 3, out, 3, 2) ||
        gpuspv_read(ctx, out, 0, data, sizeof data))
        return puts(gpuspv_error(ctx)), 1;
    printf("%s", gpuspv_device(ctx)->api == GPUSPV_API_VULKAN ? "vulkan" : "opencl");
    for (int i = 0; i < 6; i++)
        printf(" %g", data[i]);
    gpuspv_close(ctx);
    return 0;
}
"""


def test_three_lines_build_one_program_for_both_apis(tmp_path):
    folder = copy_sample("saxpy", tmp_path)
    assert len((folder / "SConstruct").read_text().splitlines()) == 3
    scons(folder)
    for api in APIS:
        assert output_of(folder / "saxpy", api).startswith("1000 of 1000 results are right")

    (folder / "saxpy.mlir").write_text(MATRIX_KERNEL)
    (folder / "main.c").write_text(MATRIX_PROGRAM)
    scons(folder)
    for api in APIS:
        assert output_of(folder / "saxpy", api) == f"{api} 10 40 20 50 30 60"


def test_xdsl_generator(tmp_path):
    folder = copy_sample("xdsl_generator", tmp_path)
    scons(folder)
    assert output_of(folder / "polynomial", "vulkan") == "1 0 3 10\n"
    scons(folder, "coefficients=1,0,0,0")
    assert output_of(folder / "polynomial", "opencl") == "0 1 8 27\n"


def test_custom_templates(tmp_path):
    folder = copy_sample("custom_templates", tmp_path)
    scons(folder)
    lines = re.findall(
        r"(\w+) for (\S+): (\d+) words, magic 0x07230203", run(folder / "engine").stdout
    )
    words = {
        target: str(next(folder.rglob(f"*.{target}.spv")).stat().st_size // 4)
        for target in ("vulkan1.1", "opencl2.2")
    }
    assert lines == [(name, *entry) for name in ("clear", "invert") for entry in words.items()]
    assert b"gpuspv_open" not in (folder / "engine").read_bytes()


@pytest.mark.system
@pytest.mark.parametrize("generator", ["Ninja", "Unix Makefiles"])
def test_cmake(tmp_path, generator):
    folder = copy_sample("cmake", tmp_path)
    run(system_tool("cmake"), "-B", "build", "-G", generator, cwd=folder)
    check_builds(folder, [system_tool("cmake"), "--build", "build"])


@pytest.mark.system
def test_cmake_asks_for_the_outputs_again_after_an_upgrade(tmp_path):
    folder = copy_sample("cmake", tmp_path)
    command = tmp_path / "gpuspv"
    command.write_text("#!/bin/sh\necho a_source_of_the_old_runtime.c\n")
    command.chmod(0o755)
    run(system_tool("cmake"), "-B", "build", "-G", "Ninja", f"-DGPUSPV={command}", cwd=folder)
    shutil.copy(PYTHON_BIN / "gpuspv", command)
    run(system_tool("cmake"), "--build", "build", cwd=folder)
    assert output_of(folder / "build" / "squares", "vulkan") == "0 1 4 9 16 25 36 49\n"


@pytest.mark.system
def test_meson(tmp_path):
    folder = copy_sample("meson", tmp_path)
    run(PYTHON_BIN / "meson", "setup", "build", cwd=folder)
    check_builds(folder, [PYTHON_BIN / "meson", "compile", "-C", "build"])


def check_builds(folder, build):
    """An edit to the kernel remakes its glue's object alone, and a further build does nothing."""
    run(*build, cwd=folder)
    assert output_of(folder / "build" / "squares", "vulkan") == "0 1 4 9 16 25 36 49\n"

    source = folder / "squares.mlir"
    source.write_text(source.read_text().replace("muli", "addi"))
    compiled = re.findall(r"(\w+)\.c\.o$", run(*build, cwd=folder).stdout, re.MULTILINE)
    assert compiled == ["squares"]
    assert output_of(folder / "build" / "squares", "opencl") == "0 2 4 6 8 10 12 14\n"
    assert not re.search("Compiling|Generating|Building", run(*build, cwd=folder).stdout)
