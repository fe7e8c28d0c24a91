from pathlib import Path

import pytest

from tests.foreign import binaries
from tests.foreign.binaries import SOURCES
from tests.support.commands import run_cases

CASES = Path(__file__).with_name("on_device.py")


def check(folder, api):
    """Run the cases of each binary in the folder."""
    names = " or ".join(f"test_{path.stem}" for path in folder.glob("*.spv"))
    run_cases(CASES, "-k", names, cwd=folder, api=api)


def test_assembled_binaries(api, tmp_path):
    for name in ["kernels"] if api == "opencl" else ["layouts", "saxpy", "sums"]:
        (tmp_path / f"{name}.spv").write_bytes(binaries.assembled(name))
    check(tmp_path, api)


@pytest.mark.system
@pytest.mark.parametrize("flags", ["-O0", "-O --target-env=vulkan1.3", "-g --target-env=vulkan1.2"])
def test_what_glslc_writes(flags, tmp_path):
    for source in SOURCES.glob("*.comp"):
        if source.stem != "particles" or "-O " not in flags:  # That drops its unused buffer.
            binaries.glslc(source, tmp_path / f"{source.stem}.spv", *flags.split())
    check(tmp_path, "vulkan")


@pytest.mark.system
def test_on_swiftshader(tmp_path):
    for name in ("particles", "sums"):
        binaries.glslc(SOURCES / f"{name}.comp", tmp_path / f"{name}.spv")
    check(tmp_path, "swiftshader")


@pytest.mark.system
@pytest.mark.parametrize("version", [19, 22])
def test_what_mlir_translate_writes(version, tmp_path):
    source = tmp_path / "pair.mlir"
    text = (SOURCES / source.name).read_text()
    if version == 19:  # Its spirv.AccessChain has no result type.
        text = text.replace(" -> !spirv.ptr<i32, StorageBuffer>", "")
        text = text.replace(" -> !spirv.ptr<f32, StorageBuffer>", "")
    source.write_text(text)
    binaries.mlir_translate(source, tmp_path / "pair.spv", version)
    check(tmp_path, "vulkan")


@pytest.mark.system
@pytest.mark.parametrize("driver", ["pocl", "intel"])
@pytest.mark.parametrize("level", ["-O0", "-O2"])
@pytest.mark.parametrize("compiler", [binaries.clang, binaries.clang_and_llvm_spirv])
def test_what_clang_writes(compiler, level, driver, tmp_path):
    compiler(SOURCES / "kernels.cl", tmp_path / "kernels.spv", level)
    check(tmp_path, driver)
