"""Where the tests find their drivers and tools. One that is missing fails the test."""

import os
import platform
import shutil
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
CACHE = ROOT / ".cache"
VULKAN = CACHE / "vulkan"
OPENCL = CACHE / "opencl"
PYTHON_BIN = Path(sys.executable).parent  # scons, gpuspv and meson

DRIVERS = {"lavapipe": "vulkan", "swiftshader": "vulkan", "pocl": "opencl", "intel": "opencl"}
"""The API of each driver. SwiftShader and Intel's are installed only for the `system` group."""

_chosen = {"vulkan": "lavapipe", "opencl": "pocl"}


def cached(path):
    """Return a path that the test command installs."""
    if not path.exists():
        flag = "" if path.is_relative_to(VULKAN) or path.is_relative_to(OPENCL) else " --system"
        pytest.fail(f"{path} is missing: run `python3 scripts/test.py{flag}`", pytrace=False)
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


def driver_for(api):
    """Return the name of the driver that runs an API's kernels at present."""
    return _chosen[api]


@contextmanager
def using(driver):
    """Run the kernels and commands of a driver's API on that driver."""
    api = DRIVERS[driver]
    before, _chosen[api] = _chosen[api], driver
    try:
        yield
    finally:
        _chosen[api] = before


def environment(api: str | None = None) -> dict[str, str]:
    """Return the environment of a process that sees one driver, or none.

    `api` is an API, for its present driver, or a driver's name.
    """
    nowhere = str(CACHE / "no-driver")
    variables = os.environ | {"VK_DRIVER_FILES": nowhere, "OCL_ICD_VENDORS": nowhere}
    match _chosen.get(api, api):
        case None:
            return variables
        case "lavapipe":
            manifest = VULKAN / "share/vulkan/icd.d" / f"lvp_icd.{platform.machine()}.json"
            return variables | _vulkan(manifest) | {"MESA_SHADER_CACHE_DIR": str(CACHE / "mesa")}
        case "swiftshader":
            manifest = CACHE / "swiftshader/usr/lib/chromium/vk_swiftshader_icd.json"
            return variables | _vulkan(manifest)
        case "pocl":
            return variables | _opencl(OPENCL) | {"POCL_CACHE_DIR": str(CACHE / "pocl")}
        case "intel":
            # glibc overwrites freed memory, so that a use of it fails every time.
            return variables | _opencl(CACHE / "intel") | {"MALLOC_PERTURB_": "165"}
    raise ValueError(f"unknown API or driver {api!r}")


def _vulkan(manifest):
    return {
        "VK_DRIVER_FILES": str(cached(manifest)),
        "VK_LAYER_PATH": str(cached(VULKAN / "share/vulkan/explicit_layer.d")),
        "VK_INSTANCE_LAYERS": "VK_LAYER_KHRONOS_validation",
        "LD_LIBRARY_PATH": str(VULKAN / "lib"),
    }


def _opencl(prefix):
    return {
        "OCL_ICD_VENDORS": str(cached(prefix / "etc/OpenCL/vendors")),
        "LD_LIBRARY_PATH": str(prefix / "lib"),
    }
