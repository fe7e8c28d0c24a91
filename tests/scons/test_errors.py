"""Bad input: a located error, no traceback, and nothing stale left behind."""

import re

import pytest

from tests.scons.project import module

SCONSTRUCT = 'env.SpirvLibrary("demo", Glob("*.mlir"), runtime=False)\nenv.Spirv(Glob("*.mlir"))'

_NARROWED = (
    "%n = arith.fptosi %w : f64 to i32\nmemref.store %n, %out[%i] : memref<4xi32>\ngpu.return"
)

FAULTS = {
    "syntax": ("gpu.return", "gpu.return )"),
    "type": ("%out[%i] : memref<4xi32>", "%out[%i] : memref<4xf32>"),
    "op": ("gpu.global_id", "gpu.globl_id"),
    "capability": ("gpu.return", "%w = arith.sitofp %value : i32 to f64\n" + _NARROWED),
}


def test_each_fault_is_located_and_leaves_nothing_stale(project):
    project.write({"SConstruct": SCONSTRUCT, "good.mlir": module("good")})
    project.write({f"{name}.mlir": module(name) for name in FAULTS}).build()
    for name, (old, new) in FAULTS.items():
        project.edit(f"{name}.mlir", old, new)
    project.write({"good.mlir": module("good", 2)})
    build = project.build("-k", "-j2", status=2)
    for name in FAULTS:
        assert re.search(rf"^{name}\.mlir:\d+:\d+: error: .*\n.*\n *\^", build.stderr, re.MULTILINE)
        assert project.files(f"{name}.*") - project.files("*.index") == {f"{name}.mlir"}
        assert project.files(f"demo.{name}.c") == set()
    assert "+Float64" in build.stderr
    assert "good.good.vulkan1.0.spv" in build.remade


def test_the_errors_of_all_modules_and_targets_show_at_once(project):
    sconstruct = 'env.Spirv(Glob("*.mlir"), targets=["vulkan1.0", "vulkan1.1", "opencl1.2"])'
    source = (
        module("sound") + module("wide", "2.0", type="f64") + module("double", "1.0", type="f64")
    )
    project.write({"SConstruct": sconstruct, "a.mlir": source, "z.mlir": module("later")})
    stderr = project.build(status=2).stderr
    assert len({*re.findall(r"^a\.mlir:(\d+):", stderr, re.MULTILINE)}) == 2
    assert "+Float64" in stderr
    assert all(target in stderr for target in ("vulkan1.0", "vulkan1.1", "opencl1.2"))
    assert project.files("z.*") == {"z.mlir"}


def test_the_errors_of_several_files_show_once_each_without_k(project):
    project.write({"SConstruct": SCONSTRUCT} | {f"{name}.mlir": module(name) for name in FAULTS})
    for name, (old, new) in FAULTS.items():
        project.edit(f"{name}.mlir", old, new)
    stderr = project.build(status=2).stderr
    blamed = re.findall(r"^(\w+)\.mlir:\d+:\d+: error: ", stderr, re.MULTILINE)
    assert sorted(blamed) == sorted(FAULTS)
    assert project.files("*.spv") == set()


def test_a_failed_build_checks_only_so_much_more(project):
    sconstruct = 'env.Spirv("a.mlir"); env.Spirv("later", "long.mlir"); Default("a.manifest.json")'
    project.write({"SConstruct": sconstruct, "a.mlir": "fault", "long.mlir": "fault " * 50_000})
    stderr = project.build(status=2).stderr
    assert "long.mlir" not in stderr
    assert "1 of the changed sources went unchecked" in stderr


def test_an_error_in_one_module_keeps_the_artefacts_of_the_others(project):
    project.write({"SConstruct": 'env.Spirv("a.mlir")', "a.mlir": module("one") + module("two")})
    project.build()
    project.write({"a.mlir": module("one", "1.0", type="f64") + module("two")})
    assert project.build(status=2).deleted == {"a.one.vulkan1.0.spv", "a.manifest.json"}
    project.build("-i")
    project.build(status=2)


def test_host_code_fails_only_where_glue_is_asked_for(project):
    host = 'func.func @host() {\n  "mystery.op"() : () -> ()\n  return\n}\n'
    project.write({"SConstruct": SCONSTRUCT, "a.mlir": host + module("one")})
    assert project.build("-k", status=2).stderr.startswith("a.mlir:2:")
    assert project.files("*.spv") == {"a.one.vulkan1.0.spv"}


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ('env.Spirv("a.mlir", targets=["vulcan1.1"])', "did you mean 'vulkan1.1'"),
        ('env.Spirv("a.mlir", fastmath=True)', "did you mean 'fast_math'"),
        ('env.Spirv("a.mlir", validate="maybe")', "True or False"),
        ('env.Spirv("a.mlir", mlir_version="new")', "a number such as 22"),
        ('env.Spirv(source="a.mlir", target="vulkan1.1")', "did you mean targets="),
        ('env.Spirv("a.mlir", ["vulkan1.1"])', "SConstruct:4: gpuspv: the output folder 'a.mlir'"),
        ('env.Spirv("missing.mlir")', "Source `missing.mlir' not found"),
        ('env.Spirv(Value("text"))', "is not a file"),
        ('env.Spirv("a.mlir"); env.Spirv("a.mlir", fast_math=True)', "a folder of its own"),
        ('env.SpirvLibrary("my lib", "a.mlir")', "cannot name a library"),
        ('env.SpirvLibrary("x", "a.mlir", templates="none")', "'none' does not exist"),
        ('env.SpirvLibrary("x", "a.mlir", templates=".")', "give templates their own folder"),
        ('env.SpirvLibrary(Glob("*.mlir"))', "names no source"),
        ('env.SpirvLibrary("x", "a.mlir", templates="bad", runtime=False)', "header.h.j2:2:"),
        ('env.SpirvLibrary("x", "a.mlir"); env.SpirvLibrary("x", [])', "already holds a library"),
        ('Environment(tools=["gpuspv"]).SpirvLibrary("x", "a.mlir")', "needs a C compiler"),
    ],
)
def test_a_wrong_call_is_explained(project, call, message):
    project.write({"SConstruct": call, "a.mlir": module("one"), "bad/header.h.j2": "\n{{ nope }}"})
    assert message in project.build(status=2).stderr


def test_a_clash_of_c_names_between_sources_is_located(project):
    project.write({"SConstruct": SCONSTRUCT, "a.mlir": module("same"), "b.mlir": module("same")})
    stderr = project.build(status=2).stderr
    assert re.search(r"^b\.mlir:\d+:\d+: error: .* in a\.mlir and ", stderr, re.MULTILINE)
