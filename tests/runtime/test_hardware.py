"""Devices that no test machine has, which a CPU driver poses as."""

import pytest


@pytest.mark.parametrize("staging", ["0", "1"])
def test_buffers_go_on_to_other_heaps(scenario, staging):
    assert scenario("small_heaps", "vulkan", GPUSPV_STAGING=staging) == ""


@pytest.mark.parametrize(
    "name", ["workgroup_only_atomics", "dynamic_broadcast_is_a_feature", "moltenvk_subgroups"]
)
def test_what_a_vulkan_device_offers(scenario, name):
    assert scenario(name, "vulkan") == ""


@pytest.mark.parametrize(
    "name", ["opencl_2_0_subgroups", "opencl_spirv_versions", "opencl_rounded_division"]
)
def test_what_an_opencl_device_offers(scenario, name):
    assert scenario(name, "opencl") == ""
