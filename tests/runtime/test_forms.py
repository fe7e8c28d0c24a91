"""Kernels in the forms that passes leave, and the code that the runtime makes of them."""

import json

import pytest

also_on_the_other_drivers = pytest.mark.also_on("swiftshader", "intel")

PICK = 'of 8589934592; 100%s {index} "?" (in kernel checks::pick)'


@also_on_the_other_drivers
def test_a_failed_check_reaches_the_next_wait_or_read(scenario, api):
    assert scenario("failed_checks", api).splitlines() == [
        f"a.mlir:3:4: -5 {PICK}",
        f"a.mlir:3:4: 7 {PICK}",
        "always (in kernel checks::fail)",
    ]


def test_checks_and_tables_work_in_a_recording(scenario):
    assert scenario("recorded_checks_and_tables", "vulkan") == ""


@also_on_the_other_drivers
def test_a_large_table_goes_to_the_device_once(scenario, api, tmp_path):
    trace = tmp_path / "trace.json"
    assert scenario("tables", api, GPUSPV_PROFILE=str(trace)) == ""
    sizes = [
        event.get("args", {}).get("bytes") for event in json.loads(trace.read_text())["traceEvents"]
    ]
    assert sizes.count(130 * 8) == 2  # One allocation and one write.


def test_specialized_copies_and_scaled_grids(scenario, api):
    assert scenario("specialized_and_scaled", api) == ""


@also_on_the_other_drivers
def test_a_memref_far_into_a_buffer(scenario, api):
    assert scenario("far_memrefs", api) == ""


def test_a_memref_past_the_reach_of_a_32_bit_index(scenario):
    assert scenario("memrefs_past_2_gib", "vulkan", VK_INSTANCE_LAYERS="") == ""


@pytest.mark.system
def test_a_launch_can_be_repeated_after_any_failure(scenario, api):
    assert scenario("failures_on_the_way", api) == ""


def test_a_kernel_keeps_only_its_recent_pipelines(scenario):
    assert scenario("ever_new_blocks", "vulkan") == ""


def test_buffers_are_non_writable_where_a_launch_shows_it(scenario):
    assert scenario("shaders_for_buffers", "vulkan").splitlines() == [
        "shader: NonWritable",
        "shader:",
        "shader: NonWritable NonWritable",  # The second holds the views' offsets.
    ]


def test_float_modes_follow_the_device(scenario):
    assert scenario("shaders_for_floats", "vulkan", VK_INSTANCE_LAYERS="").splitlines() == [
        "shader:",
        "shader: preserve32 round32",
        "shader: round16 preserve32 round32",
        "shader:",
    ]
