"""Where the tests find their drivers and tools. One that is missing fails the test."""

import os
import platform
import shutil
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
VULKAN = ROOT / ".cache" / "vulkan"
OPENCL = ROOT / ".cache" / "opencl"
PYTHON_BIN = Path(sys.executable).parent  # scons, gpuspv and meson


def cached(path):
    """Return a path that the test command installs."""
    if not path.exists():
        pytest.fail(f"{path} is missing: run `python3 scripts/test.py`", pytrace=False)
    return path


def spirv_tool(name):
    """Return the path of spirv-val, spirv-dis, spirv-as or spirv-opt."""
    return cached(VULKAN / "bin" / name)


def system_tool(name):
    """Return the path of a program on PATH, for tests in the `system` group."""
    path = shutil.which(name)
    if path is None:
        pytest.fail(f"{name} is missing: `.ci/run` installs it", pytrace=False)
    return Path(path)


def mlir_tool(name="mlir-opt", version=22):
    return system_tool(f"/usr/lib/llvm-{version}/bin/{name}")


def environment(api: str | None = None) -> dict[str, str]:
    """Return the environment of a process that sees only this API's driver, or no driver.

    Lavapipe and PoCL each bring an LLVM, and crash if one process loads both.
    """
    nowhere = str(ROOT / ".cache" / "no-driver")
    variables = os.environ | {"VK_DRIVER_FILES": nowhere, "OCL_ICD_VENDORS": nowhere}
    if api == "vulkan":
        share = VULKAN / "share" / "vulkan"
        driver = share / "icd.d" / f"lvp_icd.{platform.machine()}.json"
        variables["VK_DRIVER_FILES"] = str(cached(driver))
        variables["VK_LAYER_PATH"] = str(cached(share / "explicit_layer.d"))
        variables["VK_INSTANCE_LAYERS"] = "VK_LAYER_KHRONOS_validation"
        variables["LD_LIBRARY_PATH"] = str(VULKAN / "lib")
        variables["MESA_SHADER_CACHE_DIR"] = str(ROOT / ".cache" / "mesa")
    elif api == "opencl":
        variables["OCL_ICD_VENDORS"] = str(cached(OPENCL / "etc" / "OpenCL" / "vendors"))
        variables["LD_LIBRARY_PATH"] = str(OPENCL / "lib")
        variables["POCL_CACHE_DIR"] = str(ROOT / ".cache" / "pocl")
    elif api is not None:
        raise ValueError(f"unknown API {api!r}")
    return variables
