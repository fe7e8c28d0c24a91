import json
import sys

import pytest

import gpuspv
from gpuspv import compiler
from tests.support.commands import run
from tests.support.spirv import disassemble, validate
from tests.support.tools import ROOT

SAXPY = ROOT / "samples" / "saxpy" / "saxpy.mlir"
WIDE = """gpu.module @m {
  gpu.func @k(%out: memref<1xf64>) kernel {
    %i = gpu.thread_id x
    %x = memref.load %out[%i] : memref<1xf64>
    %y = arith.mulf %x, %x : f64
    memref.store %y, %out[%i] : memref<1xf64>
    gpu.return
  }
}"""


def test_importing_the_package_is_free():
    code = "import sys, gpuspv; print([name for name in sys.modules if '.' not in name])"
    loaded = run(sys.executable, "-c", code).stdout
    assert not any(f"'{name}'" in loaded for name in ("xdsl", "jinja2", "click", "SCons"))


def test_a_path_a_string_and_text_give_the_same_code():
    sources = (SAXPY, str(SAXPY), SAXPY.read_text(), " ".join(SAXPY.read_text().split("\n")[1:]))
    assert len({gpuspv.compile(source, "vulkan1.1")[0].binary for source in sources}) == 1


def test_the_record_is_that_of_the_manifest():
    ((record, _),) = gpuspv.compile(SAXPY, targets=["desktop=opencl2.2"])
    assert (record["module"], record["target"], record["api"]) == ("kernels", "desktop", "opencl")
    assert record["file"] == "saxpy.kernels.desktop.spv"
    assert record["kernels"][0]["arguments"] == ["f32", "memref<?xf32>", "memref<?xf32>"]
    assert json.loads(json.dumps(record)) == record


def test_every_env_in_a_list_is_built_in_order_unless_targets_are_given():
    vces = ["v1.4, [Shader], []", "v1.0, [Kernel], []", "v1.0, [Shader], []"]
    envs = ", ".join(f"#spirv.target_env<#spirv.vce<{v}>, #spirv.resource_limits<>>" for v in vces)
    text = SAXPY.read_text().replace("@kernels", f"@kernels [{envs}]")
    artefacts = gpuspv.compile(text)
    assert [each.record["api"] for each in artefacts] == ["vulkan", "opencl", "vulkan"]
    for artefact in artefacts:
        validate(artefact)
        assert f"Version: {artefact.record['spirv_version']}" in disassemble(artefact.binary)
    assert [each.record["target"] for each in gpuspv.compile(text, ["opencl3.0"])] == ["opencl3.0"]


def test_artefacts_are_in_module_order_then_target_order():
    text = SAXPY.read_text() + SAXPY.read_text().replace("@kernels", "@again")
    files = [each.record["file"] for each in gpuspv.compile(text, ["b=opencl2.2", "a=vulkan1.1"])]
    assert files == [f"text.{key}.{name}.spv" for key in ("kernels", "again") for name in "ba"]


def test_an_error_that_targets_share_shows_once_and_names_them():
    with pytest.raises(gpuspv.CompileError) as caught:
        gpuspv.compile(WIDE, ["a=vulkan1.1", "fine=vulkan1.1+Float64", "b=vulkan1.1"])
    (diagnostic,) = caught.value.diagnostics
    assert diagnostic.notes[-1] == "while building for a, b"
    assert "+Float64" in str(caught.value)


def test_each_module_reports_its_error():
    with pytest.raises(gpuspv.CompileError) as caught:
        gpuspv.compile(WIDE + "\n" + WIDE.replace("@m", "@n"))
    assert len({each.place.line for each in caught.value.diagnostics}) == 2


def test_optimize_and_validate_run_the_tools():
    text = SAXPY.read_text().replace("%inside =", "%dead = arith.muli %i, %n : index\n%inside =")
    (plain,) = gpuspv.compile(text)
    (optimized,) = gpuspv.compile(text, optimize=True, validate=True)
    assert optimized.binary != plain.binary
    assert optimized.record == plain.record


def test_a_missing_tool_is_a_located_error(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(gpuspv.CompileError, match=r"saxpy\.mlir:2:1: error: cannot run spirv-val"):
        gpuspv.compile(SAXPY, validate=True)


def test_what_is_no_source_is_a_type_error():
    with pytest.raises(TypeError, match="not bytes"):
        gpuspv.compile(b"module {}")


def test_an_unknown_option_names_the_nearest():
    with pytest.raises(TypeError, match="did you mean 'fast_math'"):
        gpuspv.compile(SAXPY, fastmath=True)


def test_the_interface_ignores_bodies_and_folders(tmp_path):
    edited = tmp_path / SAXPY.name
    edited.write_text(SAXPY.read_text().replace("addf", "subf"))
    assert compiler.interface(compiler.read(edited)) == compiler.interface(compiler.read(SAXPY))
