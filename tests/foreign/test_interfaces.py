import json
import re
import sys
from array import array

import pytest

import gpuspv
from gpuspv.abi import manifest
from tests.foreign import binaries
from tests.foreign.binaries import SOURCES, assembled
from tests.support.commands import gpuspv as gpuspv_command
from tests.support.commands import run
from tests.support.tools import mlir_tool


@pytest.fixture
def written(tmp_path):
    def write(name, *edits):
        (tmp_path / f"{name}.spv").write_bytes(assembled(name, *edits))
        return tmp_path / f"{name}.spv"

    return write


def kernels_of(path):
    [artefact] = gpuspv.compile(path)
    return {kernel["name"]: kernel for kernel in artefact.record["kernels"]}


def test_the_manifest_has_the_shader_s_own_places(written):
    path = written("saxpy")
    [artefact] = gpuspv.compile(path, targets=["opencl2.2", "vulkan1.3"])
    assert artefact.binary == path.read_bytes()
    assert (artefact.record["module"], artefact.record["target"]) == ("saxpy", "vulkan1.0")
    buffer = {"role": "buffer", "type": "f32", "element_bytes": 4, "set": 0}
    assert artefact.record["kernels"][0]["params"] == [
        {**buffer, "arg": 0, "name": "x", "binding": 0, "writes": False},
        {**buffer, "arg": 1, "name": "y", "binding": 1, "writes": True},
        {"arg": 2, "role": "value", "type": "f32", "name": "a", "push_offset": 0},
        {"arg": 3, "role": "value", "type": "i32", "name": "n", "push_offset": 4},
    ]


@pytest.mark.parametrize(
    ("name", "number"), [("saxpy", 1), ("sums", 2), ("layouts", 2), ("kernels", 2)]
)
def test_the_format_is_2_for_what_format_1_lacks(written, name, number):
    records = [artefact.record for artefact in gpuspv.compile(written(name))]
    assert json.loads(manifest.dumps(name, records))["format"] == number


def test_the_block_s_constant_is_no_argument(written):
    kernel = kernels_of(written("sums"))["main"]
    assert kernel["workgroup_axes"] == [{"spec_id": 7}, {"size": 1}, {"size": 1}]
    assert kernel["arguments"] == ["memref<?xf32>", "memref<?xf32>", "f32"]


def test_a_buffer_is_written_only_if_the_code_can(written):
    params = kernels_of(written("kernels"))["saxpy"]["params"]
    assert [param["writes"] for param in params if "writes" in param] == [False, True]
    unmarked = written("saxpy", ("OpMemberDecorate %X 0 NonWritable", ""))
    assert not kernels_of(unmarked)["main"]["params"][0]["writes"]


def test_a_big_endian_file_gives_the_same_artefact(written):
    path = written("layouts")
    expected = gpuspv.compile(path)
    words = array("I", path.read_bytes())
    words.byteswap()
    path.write_bytes(words)
    assert gpuspv.compile(path) == expected


def test_source_text_need_not_be_utf_8(written):
    path = written("saxpy", ("OpSource GLSL 450", '%file = OpString "caf?.comp"'))
    path.write_bytes(path.read_bytes().replace(b"caf?", b"caf\xe9"))
    assert "main" in kernels_of(path)


def test_the_tools_apply(written):
    path = written("saxpy", ("OpFMul", "OpIMul"))
    with pytest.raises(gpuspv.CompileError, match=r"(?s)spirv-val failed.*saxpy\.spv"):
        gpuspv.compile(path, validate=True)
    path = written("sums")
    [optimised] = gpuspv.compile(path, optimize=True, validate=True)
    assert len(optimised.binary) < path.stat().st_size


def test_xdsl_is_not_imported(written):
    code = "import gpuspv, sys; gpuspv.compile(sys.argv[1]); print('xdsl' in sys.modules)"
    assert run(sys.executable, "-c", code, written("saxpy")).stdout == "False\n"


def test_inspect_shows_constants(written):
    def rows(path):
        return [line.split() for line in gpuspv_command("inspect", path).stdout.splitlines()]

    assert ["n", "4", "ui32"] in rows(written("saxpy"))
    assert ["SCALE", "0", "f32", "1.5"] in rows(written("sums"))


@pytest.mark.parametrize(
    ("name", "edit", "message"),
    [
        ("saxpy", ("GLCompute", "Vertex"), "no compute kernel\nnote: .* only .* for Vertex"),
        ("saxpy", ("%Arguments 1 Offset 4", "%Arguments 1 Offset 256"), "260 bytes of push"),
        ("saxpy", ("OpDecorate %__0 Binding 1", ""), "has no binding"),
        ("kernels", ("Physical64", "Physical32"), "--target=spirv64"),
    ],
)
def test_refusals(written, name, edit, message):
    with pytest.raises(gpuspv.CompileError, match=f"(?s){name}.spv.*{message}"):
        gpuspv.compile(written(name, edit))


@pytest.mark.system
@pytest.mark.parametrize(
    ("declaration", "use", "message"),
    [
        ("uniform sampler2D it", "texelFetch(it, ivec2(0), 0).x", "an image, 'it' (set 0, bind"),
        ("layout(r32f) uniform image2D it", "imageLoad(it, ivec2(0)).x", "no images or samplers"),
        ("uniform samplerBuffer it[2]", "texelFetch(it[1], 0).x", "takes an image"),
        ("buffer B { float f; } it[2]", "it[1].f", "an array of descriptors"),
        ("buffer B { Far it; }", "it.f", "by their device addresses"),
    ],
)
def test_what_gpuspv_cannot_pass_is_refused(declaration, use, message, tmp_path):
    source = tmp_path / "shader.comp"
    source.write_text(f"""#version 450
        #extension GL_EXT_buffer_reference : require
        {"layout(buffer_reference) buffer Far { float f; };" * ("Far" in declaration)}
        layout(binding = 0) buffer Out {{ float result; }};
        layout(binding = 1) {declaration};
        void main() {{ result = {use}; }}""")
    path = binaries.glslc(source, tmp_path / "shader.spv")
    with pytest.raises(gpuspv.CompileError, match=re.escape(message)):
        gpuspv.compile(path)
    assert "kernel main" in gpuspv_command("inspect", path).stdout


@pytest.mark.system
@pytest.mark.parametrize(("kind", "word"), [("image2d_t", "an image"), ("sampler_t", "a sampler")])
def test_opencl_images_are_refused(kind, word, tmp_path):
    source = tmp_path / "blur.cl"
    source.write_text(f"kernel void blur(global float *out, {kind} it) {{ *out = 1; }}")
    with pytest.raises(gpuspv.CompileError, match=f"the kernel 'blur' takes {word}"):
        gpuspv.compile(binaries.clang(source, tmp_path / "blur.spv"))


@pytest.mark.system
def test_a_kernel_has_only_its_own_workgroup_memory(tmp_path):
    source = tmp_path / "two.cl"
    source.write_text("""
        kernel void with(global int *x) { local int tile[8]; tile[x[0]] = 1; x[1] = tile[x[2]]; }
        kernel void without(global int *x) { x[0] = 1; }""")
    kernels = kernels_of(binaries.clang(source, tmp_path / "two.spv", "-O2"))
    assert [kernel["workgroup_memory"] for kernel in kernels.values()] == [32, 0]


@pytest.mark.system
@pytest.mark.parametrize(
    "wrapping",
    [
        "{}",
        "// a spirv.module {{\nmodule @outer {{\n{}}}",
        "gpu.module @m {{\n{}}}",
        "module attributes {{gpu.container_module}} {{ gpu.module @m {{\n{}}} }}",
    ],
)
def test_the_command_for_a_spirv_module_works(wrapping, tmp_path):
    source = tmp_path / "user's pair.mlir"
    source.write_text(wrapping.format((SOURCES / "pair.mlir").read_text()))
    with pytest.raises(gpuspv.CompileError, match=r"only as a \.spv file") as raised:
        gpuspv.compile(source)
    command = str(raised.value).rpartition("make that with: ")[2]
    run("sh", "-c", command, env={"PATH": f"{mlir_tool().parent}:/usr/bin:/bin"})
    assert list(kernels_of(source.with_suffix(".spv"))) == ["count", "mark"]
