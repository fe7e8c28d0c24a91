import re
import shutil
import sys
from pathlib import Path

import pytest

from gpuspv import runtime
from tests.support.commands import run
from tests.support.tools import OPENCL, ROOT, VULKAN, cached, system_tool

STRICT = ["-Wall", "-Wextra", "-Wpedantic", "-Werror"]
MSVC_LONGEST_LINE = 16380

CPP_PROGRAM = """
#include "gpuspv_interop.h"
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <vulkan/vulkan.h>
#include "gpuspv_glue.h"
#include "demo.h"

int main(int count, char **) {
    gpuspv_context *ctx = nullptr;
    gpuspv_buffer *buffer = nullptr;
    gpuspv_options options{};
    if (gpuspv_open_with(&options, &ctx) != GPUSPV_OK)
        return 3;
    if (count > 1) {
        gpuspv_vulkan_wrap(ctx, VkBuffer{}, VkDeviceSize{}, 4, &buffer);
        gpuspv_vulkan_begin_recording(ctx, VkCommandBuffer{});
        gpuspv_opencl_adopt(cl_context{}, cl_command_queue{}, nullptr, &ctx);
    }
    int32_t out[2] = {};
    gpuspv_alloc(ctx, sizeof out, &buffer);
    demo_k_report(ctx, {1, 1, 1}, {count, 1, 1}, 40, buffer);
    gpuspv_read(ctx, buffer, 0, out, sizeof out);
    gpuspv_close(ctx);
    return out[0] + out[1];
}
"""


@pytest.mark.system
@pytest.mark.parametrize(
    ("c", "cpp", "flags"),
    [
        ("gcc", "g++", ["-O2", "-Wshadow", "-Wconversion"]),
        ("clang", "clang++", ["-Wshadow", "-Wconversion", "-Wgnu", "-Wvla"]),
    ],
)
def test_strict_c11_links_into_cpp17(glue, tmp_path, c, cpp, flags):
    sources = [*glue.glob("demo*.c"), *(glue / name for name in runtime.DEVICE_SOURCES)]
    run(system_tool(c), "-std=c11", *STRICT, *flags, "-c", *sources, cwd=tmp_path)
    (tmp_path / "main.cpp").write_text(CPP_PROGRAM)
    includes = [f"-I{glue}", f"-idirafter{VULKAN}/include", f"-idirafter{OPENCL}/include"]
    objects = tmp_path.glob("*.o")
    run(
        system_tool(cpp),
        "-std=c++17",
        *STRICT,
        *includes,
        "main.cpp",
        *objects,
        "-ldl",
        cwd=tmp_path,
    )
    run(tmp_path / "a.out", api="vulkan", status=41)


@pytest.mark.system
def test_cross_compiling_for_windows(glue, tmp_path):
    main = Path(__file__).with_name("standalone.c")
    compiler = system_tool("x86_64-w64-mingw32-gcc")
    run(compiler, "-std=c11", *STRICT, f"-I{glue}", main, *glue.glob("*.c"), cwd=tmp_path)
    program = (tmp_path / "a.exe").read_bytes()
    assert program.startswith(b"MZ")
    assert b"vulkan-1.dll" in program


def test_msvc_needs_no_c11_keyword(glue):
    sources = [glue / name for name in runtime.SOURCES]
    for source in sources:
        assert not re.search(r"\b(_[A-Z][a-z]\w+|restrict)\b", source.read_text()), source
    declared = run("cc", "-E", "-D_MSC_VER=1920", glue / "gpuspv_error.c").stdout
    assert "static __declspec(thread) char thread_error" in declared


@pytest.mark.parametrize(
    ("installed", "sdk"),
    [
        ("libvulkan.1.dylib", ""),
        ("/sdk/macOS/lib/libvulkan.1.dylib", "/sdk/macOS"),
        ("/usr/local/lib/libvulkan.1.dylib", ""),
        ("/opt/homebrew/lib/libvulkan.1.dylib", "/sdk/macOS"),
        ("/opt/homebrew/lib/libMoltenVK.dylib", ""),
    ],
)
def test_the_loader_is_found_on_macos(macos_program, installed, sdk):
    variables = {"INSTALLED": installed, "VULKAN_SDK": sdk}
    assert run(macos_program, env=variables).stdout == f"{installed}\n"


@pytest.fixture(scope="module")
def macos_program(tmp_path_factory):
    """The search for a loader as macOS compiles it, where only $INSTALLED opens."""
    folder = tmp_path_factory.mktemp("macos")
    sources = [Path(__file__).with_name("macos_loader.c"), runtime.FILES["gpuspv_drivers.c"]]
    flags = ["-D__APPLE__", *runtime.INCLUDE_FLAGS, "-ffunction-sections", "-Wl,--gc-sections"]
    run("cc", *flags, *sources, cwd=folder)
    return folder / "a.out"


def test_no_compiler_extension_and_no_overlong_line(glue):
    for_one_compiler = re.compile(r"#define (THREAD_LOCAL|GPUSPV_(EXPORT|FOR_GLUE|UNOPTIMIZED)) .*")
    for path in glue.glob("*.[ch]"):
        text = for_one_compiler.sub("", path.read_text())
        assert max(map(len, text.splitlines())) < MSVC_LONGEST_LINE, path
        for word in ("__attribute__", "__builtin", "__declspec", "typeof", "#pragma"):
            assert word not in text, path


def test_the_api_declarations_are_up_to_date(tmp_path):
    folder = shutil.copytree(runtime.DIRECTORY, tmp_path / "runtime")
    generated = ["vulkan/gpuspv_vulkan_api.h", "opencl/gpuspv_opencl_api.h"]
    for name in generated:
        (folder / name).unlink()
    registry = cached(VULKAN / "share" / "vulkan" / "registry" / "vk.xml")
    headers = cached(OPENCL / "include" / "CL")
    run(sys.executable, ROOT / "scripts" / "generate_api.py", registry, headers, folder)
    for name in generated:
        assert (folder / name).read_text() == (runtime.DIRECTORY / name).read_text()
