import pytest

PATHS = [
    pytest.param("vulkan", "0", id="mapped"),
    pytest.param("vulkan", "1", id="staged"),
    pytest.param("opencl", "0", id="opencl"),
]


@pytest.mark.parametrize(("api", "staging"), PATHS)
@pytest.mark.parametrize("name", ["transfers", "call_order", "small_writes", "view_transfers"])
def test_transfers_take_effect_in_call_order(scenario, name, api, staging):
    assert scenario(name, api, GPUSPV_STAGING=staging) == ""


@pytest.mark.parametrize("name", ["buffer_refusals", "view_refusals"])
def test_bad_ranges_and_buffers_are_refused(scenario, name, api):
    assert scenario(name, api) == ""


def test_a_view_keeps_its_memory_alive(scenario, api):
    assert scenario("view_lifetimes", api) == ""


@pytest.mark.parametrize("name", ["many_buffers", "allocation_limit", "memory_comes_back"])
def test_vulkan_allocations_stay_few(scenario, name):
    assert scenario(name, "vulkan") == ""


def test_opencl_buffers_freed_in_flight_do_not_pile_up(scenario):
    assert scenario("freed_memory_is_waited_for", "opencl") == ""


def test_only_unified_memory_is_mapped(scenario):
    assert scenario("report_copies", "vulkan") == "0 copies\n"
    assert scenario("report_copies", "vulkan", GPUSPV_STAGING="1") == "2 copies\n"
    assert scenario("report_discrete_copies", "vulkan") == "2 copies\n"


@pytest.mark.also_on("swiftshader", "intel")
def test_kernels_take_views(scenario, api):
    assert scenario("view_launches", api) == ""
