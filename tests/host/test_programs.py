"""Whole programs, each with its expected output in `// > ` comments."""

import re
from pathlib import Path

import pytest

from tests.host.harness import STRICT, lines_of, without_addresses, write_glue
from tests.support.commands import run
from tests.support.tools import mlir_tool, system_tool

PROGRAMS = sorted(Path(__file__).with_name("programs").glob("*.mlir"))
WITH_KERNELS = [path for path in PROGRAMS if "gpu.launch" in path.read_text()]
HOST_ONLY = [path for path in PROGRAMS if path not in WITH_KERNELS]

TO_LLVM = (
    "--scf-forall-to-for --memref-expand --expand-realloc --affine-expand-index-ops "
    "--expand-strided-metadata --convert-vector-to-scf --lower-affine --convert-scf-to-cf "
    "--convert-vector-to-llvm --convert-to-llvm --reconcile-unrealized-casts"
)


def each(paths):
    return pytest.mark.parametrize("path", paths, ids=lambda path: path.stem)


def expected_lines(path):
    return re.findall(r"^ *// > (.*)", path.read_text(), re.MULTILINE)


def trimmed(lines):
    return [line.rstrip() for line in lines]


@each(HOST_ONLY)
def test_a_program_without_kernels_needs_no_device(builder, path):
    assert trimmed(lines_of(builder.build(path))) == expected_lines(path)


@each(WITH_KERNELS)
def test_a_program_prints_the_same_on_both_drivers(builder, path):
    program = builder.build(path)
    for api in ("vulkan", "opencl"):
        assert trimmed(lines_of(program, api)) == expected_lines(path), api


@pytest.mark.system
@each(HOST_ONLY)
def test_the_output_is_mlir_runners_to_the_byte(builder, path, tmp_path):
    run(mlir_tool(), path, *TO_LLVM.split(), "-o", tmp_path / "lowered.mlir")
    folder = mlir_tool().parents[1] / "lib"
    libraries = [next(folder.glob(f"libmlir_{name}_utils.so*")) for name in ("runner", "c_runner")]
    upstream = run(
        mlir_tool("mlir-runner"),
        tmp_path / "lowered.mlir",
        "--entry-point-result=void",
        *(f"--shared-libs={library}" for library in libraries),
    )
    assert lines_of(builder.build(path)) == without_addresses(upstream.stdout).splitlines()


@pytest.mark.system
@each(PROGRAMS)
def test_other_compilers_take_the_c_without_a_warning(path, tmp_path):
    glue = write_glue(path, tmp_path)
    for compiler, level in (("clang", "-O0"), ("x86_64-w64-mingw32-gcc", "-O2")):
        run(system_tool(compiler), *STRICT, level, "-DGPUSPV_HELPERS", "-c", glue, cwd=tmp_path)
    run(
        system_tool("g++"),
        "-std=c++17",
        *STRICT[1:],
        "-fsyntax-only",
        "-xc++",
        "demo.h",
        cwd=tmp_path,
    )
