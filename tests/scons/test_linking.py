"""A library's result goes into any program or library, with no further setting."""

import subprocess

import pytest

from gpuspv import runtime
from tests.scons.project import Project, main_c, module
from tests.support import tools
from tests.support.commands import output_of, run, scons

SCONSTRUCT = """
plain = Environment(tools=["gcc", "g++", "gnulink", "ar"], CPPPATH="unrelated")
env["GPUSPV_TARGETS"] = ["vulkan1.1+Int64+Float64", "opencl2.2"]
env["CPPPATH"] = "unrelated"
second = env.Clone(CPPDEFINES=["SECOND"])
demo = env.SpirvLibrary("demo", "a.mlir")
more = env.SpirvLibrary("more", "b.mlir")
far = SConscript("sub/SConscript", exports={"env": second})

plain.Program("several", [demo, "code/several.c", more, far], LIBS="pthread")
if "cxx" in COMMAND_LINE_TARGETS:
    plain.Program("cxx", ["code/cxx.cpp", demo])
plain.Program("static", ["code/static.c", plain.StaticLibrary("kernels", [demo, more])])
plain.Program("by_name", "code/by_name.c", LIBS=["kernels"], LIBPATH=".")
shared = plain.SharedLibrary("shared", [demo, far])
plain.Program("dynamic", "code/dynamic.c", LIBS=shared, RPATH=Dir(".").abspath)
plain.Program("objects", "code/objects.c", LIBS=[demo, more, far])
plain.Program("beside", [plain.StaticLibrary("user", "code/beside.c"), demo])
plain.Program("installed", ["code/installed.c", plain.Install("lib", "libkernels.a")])
plain.SharedLibrary("numbered", demo, SHLIBVERSION="1.2.3")
plain.Program("numbered", "code/numbered.c", LIBS="numbered", LIBPATH=".", RPATH=Dir(".").abspath)
env.Install("sdk", [demo.headers, demo.manifests])
"""

PROGRAMS = {
    "several.c": (["demo_one_fill", "more_one_fill", "far_one_fill"], "1 2 3 "),
    "static.c": (["demo_one_fill", "more_one_fill"], "1 2 "),
    "by_name.c": (["more_one_fill"], "2 "),
    "objects.c": (["more_one_fill", "far_one_fill"], "2 3 "),
    "beside.c": (["demo_one_fill"], "1 "),
    "installed.c": (["more_one_fill"], "2 "),
    "numbered.c": (["demo_one_fill"], "1 "),
    "dynamic.c": (["far_one_fill", "demo_one_fill"], "3 1 "),
}


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("linking") / "with space")
    for name, (calls, _) in PROGRAMS.items():
        headers = [call.partition("_")[0] + ".h" for call in calls]
        project.write({f"code/{name}": main_c(*calls, headers=headers)})
    project.write(
        {
            "SConstruct": SCONSTRUCT,
            "a.mlir": module("one", 1),
            "b.mlir": module("one", 2),
            "sub/a.mlir": module("one", 3),
            "sub/SConscript": 'Import("env")\nk = env.SpirvLibrary("far", "a.mlir")\nReturn("k")',
        }
    )
    project.build("-j2")
    return project


@pytest.mark.parametrize("source", PROGRAMS)
def test_programs_run_their_kernels(built, source, api):
    assert output_of(built / source.partition(".")[0], api) == PROGRAMS[source][1]


def test_a_variant_is_asked_for_as_it_was_written(built):
    variables = tools.environment("vulkan") | {"GPUSPV_VARIANT": "vulkan1.1+Int64+Float64"}
    assert subprocess.check_output(built / "beside", env=variables, text=True) == "1 "
    variables["GPUSPV_VARIANT"] = "vulkan1.1+Int64"
    assert subprocess.run(built / "beside", env=variables).returncode != 0


def test_each_environment_compiles_the_runtime_once(built, without_compiler):
    folders = {name.partition(".gpuspv")[0] for name in built.files("gpuspv_*.o")}
    assert folders == {"demo", "sub/far"}
    assert {"sdk/demo.h", "sdk/gpuspv.h", "sdk/a.one.opencl2.2.spv"} <= built.files()
    assert "sdk/gpuspv_internal.h" not in built.files()
    assert built.build(variables=without_compiler).remade == set()


@pytest.mark.system
def test_a_cxx_program(built):
    built.write({"code/cxx.cpp": main_c("demo_one_fill")}).build("cxx")
    assert output_of(built / "cxx", "opencl") == "1 "


@pytest.mark.system
def test_cross_compiling(project):
    compiler = tools.system_tool("x86_64-w64-mingw32-gcc")
    sconstruct = f"""
env.Replace(CC="{compiler}", PROGSUFFIX=".exe")
kernels = env.SpirvLibrary("demo", "a.mlir", runtime=False)
env.Program("app", ["main.c", kernels, env.SpirvRuntime("runtime")])
"""
    files = {"SConstruct": sconstruct, "a.mlir": module("one"), "main.c": main_c("demo_one_fill")}
    project.write(files).build("-j2")
    assert (project / "app.exe").read_bytes().startswith(b"MZ")


def test_dispatch_is_optimised_unless_the_user_chooses_a_level(tmp_path):
    project = Project(tmp_path)
    project.write({"SConstruct": 'env["CCFLAGS"] = "-Og"\nenv.SpirvRuntime("shared")'})
    commands = [line.split() for line in project.build("-n").stdout.splitlines()]
    levels = {words[-1]: [word for word in words if word.startswith("-O")] for words in commands}
    assert levels["shared.gpuspv/src/gpuspv_dispatch_core.c"] == ["-O2", "-Og"]
    assert levels["shared.gpuspv/src/gpuspv_all_core.c"] == ["-Og"]


HOST_FUNCTION = """
func.func @seven() -> i32 {
  %cell = memref.alloc() : memref<i32>
  %seven = arith.constant 7 : i32
  memref.store %seven, %cell[] : memref<i32>
  %loaded = memref.load %cell[] : memref<i32>
  memref.dealloc %cell : memref<i32>
  return %loaded : i32
}
"""


def test_the_host_runtime_is_compiled_once_any_library_needs_it(project):
    sconstruct = """
env.Append(CFLAGS=["-Wpedantic", "-Werror"], LINKFLAGS="-Wl,--no-undefined")
first = env.SpirvLibrary("demo", "a.mlir")
env.SharedLibrary("app", [first, env.Clone().SpirvLibrary("more", "b.mlir", runtime=False)])
"""
    project.write({"SConstruct": sconstruct, "a.mlir": module("a"), "b.mlir": module("b")})
    project.build("-j2")
    units = (project / "demo.gpuspv/src" / name for name in runtime.HOST_UNITS)
    assert not any("#include" in unit.read_text() for unit in units)
    project.append("b.mlir", HOST_FUNCTION)
    remade = project.build("-j2").ending(".o")
    assert remade == {"more.b.o", *(name.replace(".c", ".o") for name in runtime.HOST_UNITS)}


@pytest.mark.system
def test_the_ninja_tool(project):
    sconstruct = """
SetOption("experimental", "ninja")
env.Tool("ninja")
env.Spirv("alone", "a.mlir")
env.Program("app", ["main.c", env.SpirvLibrary("demo", "a.mlir", templates="mine")])
"""
    extended = '{% extends "gpuspv/source.c.j2" %}'
    files = {"a.mlir": module("one"), "main.c": main_c("demo_one_fill"), "mine/unused.j2": ""}
    project.write({"SConstruct": sconstruct, **files})
    scons(project.root, "--disable-execute-ninja")  # Ninja calls SCons as it was called here.

    def ninja():
        return run(tools.PYTHON_BIN / "ninja", cwd=project.root).stdout

    ninja()
    assert output_of(project / "app", "vulkan") == "1 "
    assert (project / "alone/a.one.vulkan1.0.spv").exists()
    assert "no work to do" in ninja()
    project.write({"a.mlir": module("one", 2) + HOST_FUNCTION})
    assert "gpuspv_dispatch_core.o" not in ninja()
    assert output_of(project / "app", "vulkan") == "2 "
    project.write({"mine/source.c.j2": extended + "{% block extra %}int mine;{% endblock %}"})
    ninja()
    assert "int mine;" in (project / "demo.gpuspv/src/demo.a.c").read_text()
    before = project.files("*.spv")
    scons(project.root, "--disable-execute-ninja")
    assert project.files("*.spv") == before


@pytest.mark.system
def test_the_ninja_tool_with_a_header_made_from_an_artefact(project):
    sconstruct = """
SetOption("experimental", "ninja")
env.Tool("ninja")
env.Spirv("a.mlir")
env.Command("words.h", "a.one.vulkan1.0.spv", "cp $SOURCE $TARGET")
"""
    project.write({"SConstruct": sconstruct})
    for value in (1, 2):
        scons(project.write({"a.mlir": module("one", value)}).root)
        assert (project / "words.h").read_bytes() == (project / "a.one.vulkan1.0.spv").read_bytes()


@pytest.mark.system
def test_the_ninja_tool_sees_an_include_that_an_edit_has_added(project):
    sconstruct = 'SetOption("experimental", "ninja")\nenv.Tool("ninja")\nenv.Spirv("a.mlir.j2")'
    scons(project.write({"SConstruct": sconstruct, "a.mlir.j2": module("one")}).root)
    project.write({"a.mlir.j2": module('{% include "name.j2" %}')})
    for name in ("two", "three"):
        run(tools.PYTHON_BIN / "ninja", cwd=project.write({"name.j2": name}).root)
        assert project.files("*.spv") == {f"a.{name}.vulkan1.0.spv"}
