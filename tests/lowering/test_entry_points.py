"""Execution modes, decorations, limits and debug information."""

import pytest

from tests.kernels import KERNELS
from tests.lowering.sources import BODY_LINE, built, kernel, refusal
from tests.targets.envs import env

PRESERVING = "vulkan1.2+SignedZeroInfNanPreserve"


def squaring(flags="", abi="workgroup_size = [1, 1, 1]"):
    body = f"""%v = memref.load %m[] : memref<f32>
    %w = arith.mulf %v, %v {flags} : f32
    memref.store %w, %m[] : memref<f32>"""
    return kernel("%m: memref<f32>", body, abi)


@pytest.mark.parametrize(
    ("flags", "options", "is_exact", "preserves"),
    [
        ("", {}, True, True),
        ("fastmath<contract>", {}, True, True),
        ("fastmath<nnan,ninf,nsz>", {}, True, False),
        ("fastmath<reassoc,contract>", {}, False, True),
        ("fastmath<fast>", {}, False, False),
        ("", {"fast_math": True}, False, False),
    ],
)
def test_vulkan_floats_are_strict_unless_flagged(flags, options, is_exact, preserves):
    _, text = built(squaring(flags), PRESERVING, **options)
    assert ("NoContraction" in text) == is_exact
    assert ("SignedZeroInfNanPreserve 32" in text) == preserves


def test_opencl_floats_are_strict_unless_flagged():
    assert "ContractionOff" in built(squaring(), "opencl2.2")[1]
    _, text = built(squaring("fastmath<fast>"), "opencl2.2")
    assert "ContractionOff" not in text
    assert "FPFastMathMode" in text


def test_target_width_is_honoured_or_refused():
    source = squaring("fastmath<fast>", "target_width = 16")
    assert "SignedZeroInfNanPreserve 16" in built(source, PRESERVING)[1]
    error = refusal(source, "vulkan1.2")
    assert "target_width" in error.message
    assert "+SignedZeroInfNanPreserve" in error.notes[0]
    assert "SignedZero" not in built(source, "opencl2.2")[1]
    listing = env("1.4", "Kernel, SignedZeroInfNanPreserve")
    assert "SignedZeroInfNanPreserve 16" in built(source, listing)[1]


def test_subgroup_size_is_honoured_or_refused():
    source = kernel("", "", "workgroup_size = [16, 1, 1], subgroup_size = 8")
    record, text = built(source, "vulkan1.3")
    assert record["kernels"][0]["subgroup_size"] == 8
    assert "SubgroupSize" not in text
    assert "SubgroupSize 8" in built(source, env("1.1", "Kernel, SubgroupDispatch"))[1]
    error = refusal(source, "opencl1.2")
    assert "subgroup_size" in error.message
    assert "SubgroupDispatch" in error.message


SHARING = kernel(
    "",
    "%m = memref.alloc() : memref<5000xf32, 3>",
    "workgroup_size = [32, 16, 1], subgroup_size = 16",
)


@pytest.mark.parametrize(
    ("key", "tight", "loose"),
    [
        ("max_compute_workgroup_size", "[32, 8, 8]", "[32, 16, 1]"),
        ("max_compute_workgroup_invocations", 511, 512),
        ("max_compute_shared_memory_size", 19999, 20000),
        ("max_subgroup_size", 8, 16),
        ("min_subgroup_size", 32, 16),
    ],
)
def test_stated_limits_are_checked(key, tight, loose):
    assert key in refusal(SHARING, env("1.3", "Shader", limits=f"{key} = {tight}")).message
    record, _ = built(SHARING, env("1.3", "Shader", limits=f"{key} = {loose}"))
    assert record["kernels"][0]["workgroup_memory"] == 20000


def test_buffers_say_how_they_are_used():
    record, text = built(KERNELS["reduce_tree"], "vulkan1.1")
    assert [param["writes"] for param in record["kernels"][0]["params"]] == [False, True]
    for argument, decoration in [(0, "Aliased"), (1, "Coherent")]:
        assert f"%reduce_tree_arg_{argument} {decoration}" in text
    assert "%reduce_tree_arg_0 Coherent" not in text


@pytest.mark.parametrize("target", ["vulkan1.1", "opencl2.2"])
def test_debug_information(target):
    _, plain = built(squaring(), target)
    assert "OpName" in plain
    assert "OpLine" not in plain
    assert "OpName" not in built(squaring(), target, strip_names=True)[1]
    lines = built(squaring(), target, source_lines=True)[1].splitlines()
    [position] = [number for number, line in enumerate(lines) if "OpFMul" in line]
    assert lines[position - 1].split()[::2] == ["OpLine", str(BODY_LINE + 1)]
