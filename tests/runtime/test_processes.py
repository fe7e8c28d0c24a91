import pytest


@pytest.mark.parametrize("name", ["vulkan_then_opencl", "opencl_then_vulkan", "list_then_open"])
def test_drivers_with_different_llvms_share_a_process(scenario, both_drivers, tmp_path, name):
    # With a warm cache, a driver would not run its LLVM at all.
    cold = {"POCL_CACHE_DIR": str(tmp_path), "MESA_SHADER_CACHE_DISABLE": "true"}
    assert scenario(name, "vulkan", **both_drivers | cold) == ""


def test_a_forked_child_gets_a_status_and_leaves_the_parent_alone(scenario, api):
    assert scenario("forking", api, GPUSPV_API=api) == ""
