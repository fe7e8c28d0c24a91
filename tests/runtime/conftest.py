"""Builds the scenarios in programs/ into one executable, and runs them by name."""

import re
import shutil
from pathlib import Path

import pytest

from gpuspv import runtime
from tests.support.commands import gpuspv, run
from tests.support.tools import OPENCL, ROOT, VULKAN, environment

PROGRAMS = Path(__file__).parent / "programs"
ENGINE = ROOT / "samples" / "engine_interop"
TARGETS = ["vulkan1.1", "vulkan1.0", "opencl2.2"]

WRAPPED = ["dlsym", "malloc", "calloc", "realloc", "free", "gpuspv_clock"]

CHECKED = {
    "VK_LAYER_VALIDATE_SYNC": "1",
    "VK_LAYER_SYNCVAL_SHADER_ACCESSES_HEURISTIC": "1",
    # The drivers leak. The spy counts the runtime's own blocks and objects instead.
    # PoCL's LLVM replaces the signal stack, which ASan would then try to unmap.
    "ASAN_OPTIONS": "detect_leaks=0:use_sigaltstack=0",
}


def wrapper_lines():
    """Yield, for spy.c, a line that says how to wrap each function that the runtime loads."""
    for api in ("vulkan", "opencl"):
        text = runtime.FILES[f"gpuspv_{api}_api.h"].read_text()
        for result, name, listed in re.findall(
            r"typedef (.+) \(\w+ \*PFN_(\w+)\)\(\n([^;]+)\);", text
        ):
            parameters = [line.strip(" ,") for line in listed.splitlines()]
            names = [re.search(r"(\w+)(\)\(.*)?$", each)[1] for each in parameters]
            kind = {"void": "VOID", "VkResult": "VULKAN", "cl_int": "OPENCL"}.get(result, "PLAIN")
            if name.startswith(("clCreate", "clRelease")):
                kind = "CREATE" if name.startswith("clCreate") else "RELEASE"
            declared, passed = ", ".join(parameters), ", ".join(names)
            yield f"WRAP_{kind}({result}, {name}, ({declared}), ({passed}))\n"


@pytest.fixture(scope="session")
def glue(tmp_path_factory):
    """The folder that `gpuspv compile --glue` makes from the kernels in programs/."""
    folder = tmp_path_factory.mktemp("glue")
    targets = [f"--target={target}" for target in TARGETS]
    gpuspv("compile", PROGRAMS / "kernels.mlir", *targets, "--glue=demo", "-o", folder)
    gpuspv("compile", PROGRAMS / "forms.mlir", *targets[1:], "--glue=demo_forms", "-o", folder)
    targets = ["--target=vulkan1.1+GroupNonUniformArithmetic", "--target=opencl2.2+Groups"]
    gpuspv("compile", PROGRAMS / "subgroups.mlir", *targets, "--glue=demo_subgroups", "-o", folder)
    return folder


def build(glue, folder, *flags):
    (folder / "spy_functions.h").write_text("".join(wrapper_lines()))
    for header in (VULKAN / "include" / "vulkan", VULKAN / "include" / "vk_video"):
        shutil.copytree(header, folder / header.name, ignore=shutil.ignore_patterns("*pp*"))
    sources = [*PROGRAMS.glob("*.c"), ENGINE / "engine.c", *glue.glob("demo*.c")]
    sources += [glue / name for name in runtime.DEVICE_SOURCES]
    includes = [f"-I{each}" for each in (glue, folder, ENGINE, OPENCL / "include")]
    wrapped = [f"-Wl,--wrap={name}" for name in WRAPPED]
    loaders = [VULKAN / "lib" / "libvulkan.so.1", OPENCL / "lib" / "libOpenCL.so.1"]
    # A folder of their own lets the program start without bringing in the rest of either prefix.
    for loader in loaders:
        (folder / loader.name).symlink_to(loader)
    libraries = [
        *loaders,
        f"-Wl,-rpath,{folder}",
        "-Wl,--allow-shlib-undefined",
        "-ldl",
        "-pthread",
    ]
    program = folder / "scenarios"
    run("cc", "-std=c11", *flags, *includes, *sources, *wrapped, *libraries, "-o", program)
    return program


@pytest.fixture(scope="session")
def scenario(glue, tmp_path_factory):
    """Runs a scenario under ASan, UBSan and synchronization validation, and returns its output."""
    sanitizers = ["-g", "-fsanitize=address,undefined", "-fno-sanitize-recover=all"]
    program = build(glue, tmp_path_factory.mktemp("sanitized"), *sanitizers)

    def run_scenario(name, api, **variables):
        result = run(program, name, api=api, env=CHECKED | variables)
        assert "Validation" not in result.stdout, result.stdout
        return result.stdout + result.stderr

    return run_scenario


@pytest.fixture(scope="session")
def plain_program(glue, tmp_path_factory):
    return build(glue, tmp_path_factory.mktemp("plain"))


@pytest.fixture
def both_drivers():
    """What to add to Vulkan's environment for the OpenCL driver to be visible too."""
    opencl = environment("opencl")
    return {name: opencl[name] for name in ("OCL_ICD_VENDORS", "POCL_CACHE_DIR")}
