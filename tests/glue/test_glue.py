import json
import random
import re
from pathlib import Path

import pytest

from gpuspv import compiler, runtime
from gpuspv.abi.ral import LAUNCH_KEY
from gpuspv.diagnostics import CompileError, Source
from gpuspv.glue import Glue
from gpuspv.mlir.ir.spelling import quote
from gpuspv.options import Options
from gpuspv.targets import parse_targets
from tests.support.commands import run
from tests.support.tools import system_tool

STRICT = ["-Wall", "-Wextra", "-Wpedantic", "-Werror", "-Wshadow", "-Wconversion"]
STRICT += [*runtime.INCLUDE_FLAGS, "-I."]
RECORDER = Path(__file__).with_name("recorder.c")
FIXED = "attributes {known_block_size = array<i32: 8, 2, 1>}"
WORKGROUP = "#gpu.address_space<workgroup>"

EVERY_SIGNATURE = f"""gpu.module @m {{
  gpu.func @none() kernel {FIXED} {{ gpu.return }}
  gpu.func @scalars(%0: i1, %1: i8, %2: i16, %3: i32, %4: i64, %5: index, %6: f16, %7: bf16,
                    %8: f32, %9: f64, %10: vector<2xi32>) kernel {{ gpu.return }}
  gpu.func @memrefs(%0: memref<f32>, %1: memref<?xf32>, %2: memref<?x5x?xi8>,
                    %3: memref<?x2xf32, strided<[?, 3], offset: ?>>) kernel {FIXED} {{ gpu.return }}
  gpu.func @shared(%0: memref<4xf32, {WORKGROUP}>, %1: memref<?xf32, {WORKGROUP}>) kernel {{
    %bytes = gpu.dynamic_shared_memory : memref<?xi8, {WORKGROUP}>
    gpu.return
  }}
}}"""

AWKWARD_NAMES = [
    '"); evil(); /*',
    "*/ #error",
    "a??/",
    "back\\",
    "%s\n{{ 1 }}",
    "日本",
    "中国",
    "x" * 5000,
]


def kernel(module, name):
    function = f"gpu.func @{quote(name)}() kernel {FIXED} {{ gpu.return }}"
    return f"gpu.module @{quote(module)} {{ {function} }}\n"


def launcher(*kernels):
    sizes = "blocks in (%c1, %c1, %c1) threads in (%c8, %c2, %c1)"
    constants = "".join(f"%c{n} = arith.constant {n} : index\n" for n in (1, 2, 8))
    launches = "".join(f"gpu.launch_func {name} {sizes}\n" for name in kernels)
    return f"func.func @main() {{ {constants} {launches} return }}"


def contained(text):
    return f"module attributes {{gpu.container_module}} {{\n{text} }}"


def parts(text, name="test.mlir", targets=("vulkan1.2+Int64+Float64", "opencl2.2+Float64")):
    """Return what `Glue.source` takes, as it is after a trip through an index file."""
    unit = compiler.read(Source(name, text), glue=True)
    artefacts = compiler.build_all(unit, parse_targets(targets), Options())
    interface = json.loads(json.dumps(compiler.interface(unit)))
    return interface, compiler.host_program(unit), artefacts


def write(folder, interface, program, artefacts, templates=()):
    glue = Glue("demo", templates)
    header, source = glue.header([interface]), glue.source(interface, program, artefacts)
    (folder / "demo.h").write_text(header)
    (folder / "glue.c").write_text(source)
    return header, source


def launches(folder, calls):
    (folder / "calls.h").write_text(calls + "\n")
    run("cc", "-std=c11", *STRICT, "glue.c", RECORDER, "-o", "recorder", cwd=folder)
    return run(folder / "recorder", cwd=folder).stdout.split(f"{LAUNCH_KEY}\n")[1:]


def test_arguments_reach_disc_ral_call_in_ral_slots(tmp_path):
    interface, program, artefacts = parts(EVERY_SIGNATURE)
    write(tmp_path, interface, program, artefacts)
    calls = """
        const gpuspv_dim3 block = {5, 6, 7};
        const int32_t lanes[2] = {11, 12};
        demo_m_none(ctx, grid);
        demo_m_scalars(ctx, grid, block, true, -1, -2, -3, 1LL << 40, 5,
                       .5f, 1.5f, 2.5f, 1e100, lanes);
        demo_m_memrefs(ctx, grid, buffer, buffer, 9, buffer, 2, 7, buffer, 4, 6, 1);
        demo_m_shared(ctx, grid, block, 128, 32);"""
    assert launches(tmp_path, calls) == [
        "m::none 2 3 4 8 2 1 0 0:\n",
        "m::scalars 2 3 4 5 6 7 0 0: 1 -1 -2 -3 1099511627776 5 0.5 1.5 2.5 1e+100 11\n",
        "m::memrefs 2 3 4 8 2 1 0 0: [buffer 0] [buffer 0 9 1]"
        " [buffer 0 2 5 7 35 7 1] [buffer 1 4 2 6 3]\n",
        "m::shared 2 3 4 5 6 7 128 0: [null 0 4 1] [null 0 32 1]\n",
    ]
    assert (tmp_path / "launched.spv").read_bytes() == artefacts[0].binary


def test_each_blob_name_and_key_exists_once(tmp_path):
    targets = ["a=vulkan1.1", "b=vulkan1.1", "opencl2.2"]
    header, source = write(tmp_path, *parts(kernel("kernels", "k"), targets=targets))
    assert source.count("0x07230203") == 2
    assert source.count(f'"{LAUNCH_KEY}"') == 1
    assert source.count('"k"') == 1
    assert "static const gpuspv_module kernels_blob =" in source
    assert 'static const char kernels_k_kernel_name[] = "k";' in source
    assert "0x07230203" not in header


def awkward_source():
    return "".join(kernel(name, name) for name in AWKWARD_NAMES) + kernel("gpuspv", "host")


def test_any_symbol_stays_text(tmp_path):
    header, source = write(tmp_path, *parts(awkward_source(), name="*/ ??/.mlir"))
    calls = "".join(f"{name}(ctx, grid);" for name in re.findall(r"gpuspv_status (\w+)", header))
    expected = [f"{name}::{name} 2 3 4 8 2 1 0 0:\n" for name in AWKWARD_NAMES]
    assert launches(tmp_path, calls)[:-1] == expected
    assert (header + source).isascii()
    assert max(map(len, source.splitlines())) < 4096


@pytest.mark.parametrize("size", [262_140, 1 << 20])
def test_large_blobs_arrive_intact(tmp_path, size):
    interface, program, (artefact, _) = parts(kernel("m", "k"))
    binary = random.Random(0).randbytes(size)
    _, source = write(tmp_path, interface, program, [artefact._replace(binary=binary)])
    launches(tmp_path, "demo_m_k(ctx, grid);")
    assert (tmp_path / "launched.spv").read_bytes() == binary
    assert max(map(len, source.splitlines())) < 4096


@pytest.mark.system
@pytest.mark.parametrize("compiler_name", ["gcc", "clang", "x86_64-w64-mingw32-gcc"])
def test_the_glue_is_portable_c11(tmp_path, compiler_name):
    interface, program, artefacts = parts(EVERY_SIGNATURE + awkward_source())
    artefacts[0] = artefacts[0]._replace(binary=bytes(300_000))
    write(tmp_path, interface, program, artefacts)
    flags = ["-std=c11", "-O2", "-Wconversion", *STRICT]
    run(system_tool(compiler_name), *flags, "-include", "demo.h", "-c", "glue.c", cwd=tmp_path)


@pytest.mark.system
@pytest.mark.parametrize("compiler_name", ["g++", "clang++"])
def test_the_glue_is_usable_from_cpp17(tmp_path, compiler_name):
    write(tmp_path, *parts(EVERY_SIGNATURE + awkward_source()))
    (tmp_path / "calls.h").write_text("demo_m_none(ctx, {grid.x, 1, 1});\n")
    run("cc", "-std=c11", *STRICT, "-c", "glue.c", cwd=tmp_path)
    sources = ["glue.o", "-x", "c++", RECORDER]
    run(system_tool(compiler_name), "-std=c++17", *STRICT, *sources, "-o", "app", cwd=tmp_path)
    assert "m::none 2 1 1" in run(tmp_path / "app", cwd=tmp_path).stdout


def test_launched_kernels_whose_names_join_alike_stay_distinct(tmp_path):
    text = kernel("a_b", "c") + kernel("a", "b_c") + launcher("@a_b::@c", "@a::@b_c")
    interface, _, artefacts = parts(contained(text))
    header, _ = write(tmp_path, interface, {}, artefacts)
    called = launches(tmp_path, "demo_a_b_c_1(ctx, grid); demo_a_b_c_2(ctx, grid);")
    assert [line.split()[0] for line in called] == ["a_b::c", "a::b_c"]
    assert "demo_a_b_c(" not in header


@pytest.mark.parametrize(
    ("second", "symbol"),
    [(kernel("a", "b_c"), "@a::@b_c"), ("func.func @a_b_c() { return }", "@a_b_c")],
)
def test_two_public_functions_with_one_name_are_refused(second, symbol):
    with pytest.raises(CompileError) as caught:
        parts(kernel("a_b", "c") + second)
    (diagnostic,) = caught.value.diagnostics
    assert diagnostic.message.startswith(f"@a_b::@c in test.mlir and {symbol} in test.mlir")
    assert diagnostic.place.line == 2


def test_a_clash_between_sources_names_both():
    interfaces = [parts(kernel("m", "k"), name)[0] for name in ("one.mlir", "two.mlir")]
    with pytest.raises(CompileError, match=r"@m::@k in one\.mlir and @m::@k in two\.mlir"):
        Glue("demo").header(interfaces)


def test_an_internal_global_gives_way_to_a_public_name(tmp_path):
    write(tmp_path, *parts(kernel("demo_m", "k") + kernel("m", "blob")))
    assert launches(tmp_path, "demo_m_blob(ctx, grid);")[0].startswith("m::blob")


def test_a_template_can_extend_the_built_in_one(tmp_path):
    (tmp_path / "header.h.j2").write_text(
        '{% extends "gpuspv/header.h.j2" %}'
        "{% block extra %}#define SOURCES {{ sources | length }}\n{% endblock %}"
    )
    header, _ = write(tmp_path, *parts(kernel("m", "k")), templates=[tmp_path])
    assert "#define SOURCES 1\n" in header
    assert "gpuspv_status demo_m_k(" in header


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("{% if %}", "Expected an expression"),
        ("{{ modulez }}", "'modulez' is undefined"),
        ("{{ 1 // 0 }}", "ZeroDivisionError"),
        ('{% include "gone.j2" %}', "no template 'gone.j2'"),
    ],
)
def test_a_fault_in_a_template_is_located(tmp_path, line, said):
    (tmp_path / "source.c.j2").write_text(f"fine\n{line}\n")
    with pytest.raises(CompileError) as caught:
        write(tmp_path, *parts(kernel("m", "k")), templates=[tmp_path])
    (diagnostic,) = caught.value.diagnostics
    assert said in diagnostic.message
    assert diagnostic.place[:4] == (str(tmp_path / "source.c.j2"), 2, 1, line)


def test_a_missing_template_folder_is_refused(tmp_path):
    with pytest.raises(CompileError, match="does not exist"):
        Glue("demo", [tmp_path / "gone"])
