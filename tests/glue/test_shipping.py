"""A library as others get it: its exports, its header, and later versions of it."""

import re

import pytest

from gpuspv import runtime
from tests.support.commands import gpuspv, run, scons
from tests.support.tools import system_tool

KERNEL = """
gpu.module @{module} {{
  gpu.func @{name}(%values: memref<?xi32>, %by: i32) kernel attributes {{known_block_size = array<i32: 1, 1, 1>}} {{
    %i = gpu.block_id x
    %x = memref.load %values[%i] : memref<?xi32>
    %y = arith.addi %x, %by : i32
    memref.store %y, %values[%i] : memref<?xi32>
    gpu.return
  }}
}}
"""  # noqa: E501

HOST = """
func.func @bump(%counts: memref<?xi32>, %amount: i32) {
  %c1 = arith.constant 1 : index
  gpu.launch_func @kernels::@add blocks in (%c1, %c1, %c1) threads in (%c1, %c1, %c1)
      args(%counts : memref<?xi32>, %amount : i32)
  return
}
"""

MAIN = """
#include <stdio.h>
#include "demo.h"
#include "other.h"

int main(int argc, char **argv)
{
    gpuspv_context *ctx;
    int32_t count = 40;
    const char *target;
    if (gpuspv_open(GPUSPV_API_ANY, &ctx) || demo_bump(ctx, &count, 1, 2)) {
        return puts(gpuspv_error(ctx));
    }
    printf("%d\\n", (int)count);
    for (int i = 1; i < argc; i++) {
        puts(gpuspv_chosen_variant(ctx, argv[i], &target) ? gpuspv_error(ctx) : target);
    }
    gpuspv_close(ctx);
    return 0;
}
"""

SPLIT_BUILD = """
env = Environment(tools=["default", "gpuspv"], CCFLAGS=["-fvisibility=hidden"])
env.Append(RPATH=[Dir(".").abspath], LIBPATH=["."])
runtime = env.SharedLibrary("runtime", env.SpirvRuntime("runtime"))
demo = env.SharedLibrary("demo", env.SpirvLibrary("demo", "demo.mlir", runtime=False), LIBS=runtime)
env.Program("main.c", LIBS=[demo, runtime])
"""

ADD = KERNEL.format(module="kernels", name="add")


def generate(folder, library, text, target="vulkan1.1"):
    source = folder / f"{library}.mlir"
    source.write_text(f"module attributes {{gpu.container_module}} {{{text}}}")
    gpuspv("compile", source, f"--target={target}", f"--glue={library}", "-o", folder)


def link(folder, library, *parts):
    glue = folder / f"{library}.{library}.c"
    run("cc", "-shared", "-fPIC", glue, *parts, "-ldl", "-lm", "-o", folder / f"lib{library}.so")


@pytest.fixture(
    scope="module", params=["default", pytest.param("hidden", marks=pytest.mark.system)]
)
def folder(request, tmp_path_factory):
    """Holds libdemo.so with the runtime, libother.so without, and a program that uses both."""
    folder = tmp_path_factory.mktemp("shipped")
    flag = f"-fvisibility={request.param}"
    generate(folder, "demo", ADD + HOST)
    generate(folder, "other", ADD + KERNEL.format(module="own", name="add"), "vulkan1.0")
    for unit in runtime.UNITS:
        (folder / f"unit_{unit}").write_bytes(runtime.read(unit))
    run("cc", "-fPIC", flag, "-c", *folder.glob("unit_*.c"), cwd=folder)
    link(folder, "demo", flag, *folder.glob("unit_*.o"))
    link(folder, "other", flag)
    (folder / "main.c").write_text(MAIN)
    libraries = [f"-L{folder}", "-lother", "-ldemo", f"-Wl,-rpath,{folder}"]
    run("cc", folder / "main.c", *libraries, "-o", folder / "main")
    return folder


def declared(folder):
    headers = "".join((folder / name).read_text() for name in ("demo.h", *runtime.PUBLIC_HEADERS))
    return set(re.findall(r"^(?!typedef|static)\w.*?(\w+)\(", headers, re.MULTILINE))


def test_it_exports_what_its_public_headers_declare(folder):
    listing = run("nm", "-D", "--defined-only", folder / "libdemo.so").stdout
    exported = {line.split()[-1] for line in listing.splitlines()}
    assert exported == declared(folder)
    assert {"demo_kernels_add", "demo_bump", "gpuspv_open", "gpuspv_vulkan_adopt"} < exported


@pytest.mark.system
def test_so_does_a_dll(tmp_path):
    generate(tmp_path, "demo", ADD + HOST)
    dll = tmp_path / "demo.dll"
    run(system_tool("x86_64-w64-mingw32-gcc"), "-shared", *tmp_path.glob("*.c"), "-o", dll)
    listing = run(system_tool("x86_64-w64-mingw32-objdump"), "-p", dll).stdout
    table = listing.partition("[Ordinal/Name Pointer] Table")[2].partition("\n\n")[0]
    assert set(re.findall(r"\].* (\w+)$", table, re.MULTILINE)) == declared(tmp_path)


@pytest.mark.system
def test_the_runtime_may_be_a_shared_library_of_its_own(tmp_path):
    (tmp_path / "demo.mlir").write_text(
        f"module attributes {{gpu.container_module}} {{{ADD}{HOST}}}"
    )
    (tmp_path / "main.c").write_text(MAIN.replace('#include "other.h"', ""))
    (tmp_path / "SConstruct").write_text(SPLIT_BUILD)
    scons(tmp_path)
    assert run(tmp_path / "main", api="vulkan").stdout == "42\n"


def test_a_program_survives_a_new_first_kernel(folder):
    generate(folder, "demo", KERNEL.format(module="added", name="first") + ADD + HOST)
    link(folder, "demo", *folder.glob("unit_*.o"))
    assert run(folder / "main", api="vulkan").stdout == "42\n"
    generate(folder, "demo", ADD + HOST)
    link(folder, "demo", *folder.glob("unit_*.o"))


def test_modules_that_share_a_name_are_told_apart(folder):
    names = ["own", "demo::kernels", "other::kernels", "other::other.mlir::kernels", "kernels"]
    assert run(folder / "main", *names, "demo::own", api="vulkan").stdout.splitlines()[1:] == [
        "vulkan1.0",
        "vulkan1.1",
        "vulkan1.0",
        "vulkan1.0",
        "gpuspv_chosen_variant: modules named kernels run different variants; "
        "ask for other::other.mlir::kernels or demo::demo.mlir::kernels",
        "gpuspv_chosen_variant: this context knows no module demo::own",
    ]


def parameters(header, function):
    listed = re.sub(r"/\*.*?\*/", "", header.partition(f" {function}(")[2]).partition(")")[0]
    return [re.findall(r"\w+", each)[-1] for each in listed.split(",")]


def test_parameters_have_the_names_of_the_source(folder):
    header = (folder / "demo.h").read_text()
    assert parameters(header, "demo_kernels_add") == ["ctx", "grid", "values", "values_size0", "by"]
    assert parameters(header, "demo_bump") == ["ctx", "counts", "counts_size0", "amount"]
    assert parameters(header, "gpuspv_queue_demo_bump") == parameters(header, "demo_bump")


def test_any_source_name_gives_a_header_that_compiles(tmp_path):
    wanted = {
        "int": "int_",
        "grid": "grid_",
        "errno": "errno_",
        "N": "N_",
        "int32_t": "int32_t_",
        "0": "arg5",
        "arg5": "arg6",
        "a.b": "a_b",
        "a-b": "a_b_1",
        "w_2": "w_2",
        "__LINE__": "LINE_",
        "$": "arg11",
    }
    arguments = ", ".join(f"%{name}: i32" for name in wanted)
    launch = """
      %c1 = arith.constant 1 : index
      gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
                 threads(%tx, %ty, %tz) in (%sx = %c1, %sy = %c1, %sz = %c1) {
        memref.store %new, %result0[] : memref<i32>
        gpu.terminator
      }"""
    text = f"""
    gpu.module @m {{ gpu.func @k({arguments}) kernel {{ gpu.return }} }}
    func.func @f(%new: i32, %result0: memref<i32>) -> i32 {{ {launch}
      return %new : i32
    }}"""
    generate(tmp_path, "demo", text)
    header = (tmp_path / "demo.h").read_text()
    assert parameters(header, "demo_m_k")[3:] == list(wanted.values())
    assert parameters(header, "demo_f") == ["ctx", "new_", "arg1", "result0"]
    assert parameters(header, "demo_f_gpumodule_f") == ["ctx", "grid", "new_", "arg1"]
    (tmp_path / "use.c").write_text('#include <errno.h>\n#define N 4\n#include "demo.h"\n')
    run("cc", "-Wall", "-Werror", "-fsyntax-only", tmp_path / "use.c")
