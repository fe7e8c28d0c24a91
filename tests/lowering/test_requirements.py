"""An artefact declares what it uses, and nothing that its env does not allow."""

import pytest

import gpuspv
from tests.kernels import KERNELS
from tests.lowering.sources import BODY_LINE, built, kernel, refusal
from tests.support.kernels import RICH_VULKAN
from tests.targets.envs import env


def doubling(scalar):
    add = "addf" if "f" in scalar else "addi"
    return kernel(
        f"%m: memref<{scalar}>",
        f"""%v = memref.load %m[] : memref<{scalar}>
        %w = arith.{add} %v, %v : {scalar}
        memref.store %w, %m[] : memref<{scalar}>""",
    )


def atomic(kind, scalar):
    return kernel(
        f"%m: memref<{scalar}>, %v: {scalar}",
        f"%old = memref.atomic_rmw {kind} %v, %m[] : ({scalar}, memref<{scalar}>) -> {scalar}",
    )


@pytest.mark.parametrize(
    ("scalar", "target", "capabilities", "extensions"),
    [
        ("i32", RICH_VULKAN, "Shader", ""),
        ("index", RICH_VULKAN, "Shader Int64", ""),
        ("i8", "vulkan1.0", "Shader", ""),
        ("i8", "vulkan1.0+Int8", "Shader Int8", ""),
        ("i8", "vulkan1.1+StorageBuffer8BitAccess", "Shader StorageBuffer8BitAccess", "8bit"),
        ("i8", RICH_VULKAN, "Shader Int8 StorageBuffer8BitAccess", ""),
        ("i8", env("1.3", "Shader, StorageBuffer8BitAccess"), "Shader", ""),
        ("i16", RICH_VULKAN, "Shader Int16 StorageBuffer16BitAccess", ""),
        ("f16", "vulkan1.0", "Shader", ""),
        ("f16", "vulkan1.0+Float16", "Shader Float16", ""),
        ("bf16", "vulkan1.1+StorageBuffer16BitAccess", "Shader StorageBuffer16BitAccess", ""),
        ("i64", "vulkan1.0+Int64+Float64", "Shader Int64", ""),
        ("f64", "vulkan1.0+Int64+Float64", "Shader Float64", ""),
        ("f32", env("1.0", "Kernel"), "Kernel Addresses Int64", ""),
        ("f16", "opencl1.2", "Kernel Addresses Int64 Int16", ""),
        ("f16", "opencl2.2+Float16", "Kernel Addresses Int64 Float16", ""),
    ],
)
def test_only_what_is_used_is_declared(scalar, target, capabilities, extensions):
    record, text = built(doubling(scalar), target)
    declared = [line.split()[1] for line in text.splitlines() if "OpCapability" in line]
    assert record["capabilities"] == sorted(capabilities.split()) == sorted(declared)
    assert record["extensions"] == [f"SPV_KHR_{name}_storage" for name in extensions.split()]


@pytest.mark.parametrize(
    ("source", "target", "op", "capability"),
    [
        (doubling("f64"), "vulkan1.3", "memref.load", "Float64"),
        (doubling("f64"), "opencl2.2", "memref.load", "Float64"),
        (atomic("addi", "i64"), "vulkan1.2+Int64", "memref.atomic_rmw", "Int64Atomics"),
        (atomic("addf", "f64"), "opencl2.2+Float64", "memref.atomic_rmw", "Int64Atomics"),
        (kernel("", "%c = arith.constant 1.0 : f64"), "vulkan1.0", "arith.constant", "Float64"),
    ],
)
def test_a_missing_capability_names_the_op_and_the_fix(source, target, op, capability):
    error = refusal(source, target)
    assert (error.place.line, error.message) == (
        BODY_LINE,
        f"'{op}' needs the capability {capability}",
    )
    assert f"+{capability}" in error.notes[0]
    assert capability in built(source, f"{target}+{capability}")[0]["capabilities"]


@pytest.mark.parametrize("target", ["vulkan1.0", "opencl2.2"])
def test_an_unused_argument_needs_no_capability(target):
    record, _ = built(kernel("%a: f64, %b: memref<?xf64>", ""), target)
    assert "Float64" not in record["capabilities"]


def test_float_atomics_are_native_only_where_allowed():
    source = atomic("addf", "f32")
    assert "OpAtomicCompareExchange" in built(source, "vulkan1.2")[1]
    record, text = built(source, "vulkan1.2+AtomicFloat32AddEXT")
    assert "OpAtomicFAddEXT" in text
    assert record["extensions"] == ["SPV_EXT_shader_atomic_float_add"]
    assert record["kernels"][0]["features"] == ["shaderBufferFloat32AtomicAdd"]


def test_buffers_take_the_form_that_the_version_has():
    assert "BufferBlock" in built(doubling("i32"), env("1.0", "Shader"))[1]
    extension = "SPV_KHR_storage_buffer_storage_class"
    record, text = built(doubling("i32"), env("1.0", "Shader", extension))
    assert "BufferBlock" not in text
    assert record["extensions"] == [extension]


@pytest.mark.parametrize(("version", "listed"), [("1.3", 2), ("1.4", 5), ("1.6", 5)])
def test_the_interface_follows_the_version(version, listed):
    _, text = built(KERNELS["nested_interface"], env(version, "Shader"))
    [entry_point] = [line for line in text.splitlines() if "OpEntryPoint" in line]
    assert len(entry_point.partition('"nested_interface"')[2].split()) == listed


@pytest.mark.parametrize("name", KERNELS)
def test_a_target_gets_the_same_artefact_alone_as_among_others(name):
    features = "+Int64+Float64+GroupNonUniformShuffle"
    presets = ["vulkan1.1", "vulkan1.3", "vulkan1.1+Int8+StorageBuffer8BitAccess", "vulkan1.4"]
    presets += ["vulkan1.2+Float16+AtomicFloat32AddEXT", "opencl3.0", "opencl3.0+Float16"]
    targets = [f"t{number}={preset}{features}" for number, preset in enumerate(presets)]
    alone = [gpuspv.compile(KERNELS[name], [target])[0] for target in targets]
    assert gpuspv.compile(KERNELS[name], targets) == alone
    assert gpuspv.compile(KERNELS[name], targets[::-1]) == alone[::-1]
