import json
import re

from gpuspv import runtime

CACHE_CALLS = {
    "vulkan": ["vkCreatePipelineCache", "vkGetPipelineCacheData"],
    "opencl": ["clGetProgramInfo", "clCreateProgramWithBinary"],
}

NOT_REACHED = {
    # On closing, which reports nothing.
    "vkQueueWaitIdle",
    "clFinish",
    # After a failed build.
    "clGetProgramBuildInfo",
    # Only for an application's own objects.
    "clGetCommandQueueInfo",
    "clGetMemObjectInfo",
    "clRetainCommandQueue",
    "clRetainContext",
    "clRetainMemObject",
    "clCreateSubBuffer",
    # Only for large private arrays.
    "clEnqueueNativeKernel",
    # Only for shuffles.
    "clGetKernelSubGroupInfo",
}


def calls_that_can_fail(api):
    declarations = runtime.FILES[f"gpuspv_{api}_api.h"].read_text()
    names = re.findall(r"typedef (?:VkResult|cl_\w+) \(\w+ \*PFN_(\w+)\)", declarations)
    return {name for name in names if not name.startswith("clRelease")}


def test_each_allocation_and_driver_call_fails_in_turn(scenario, api, tmp_path):
    variables = {"GPUSPV_STAGING": "1", "GPUSPV_API": api, "GPUSPV_PROFILE": f"{tmp_path}/p.json"}
    output = scenario("fail_each_call", api, **variables)
    assert json.loads((tmp_path / "p.json").read_text())["traceEvents"]
    outcomes = [line.split() for line in output.splitlines() if "the trace is full" not in line]
    reported = {name for name, outcome in outcomes if outcome == "reported"}
    tolerated = {name for name, outcome in outcomes if outcome == "tolerated"}
    expected = calls_that_can_fail(api) - NOT_REACHED - set(CACHE_CALLS[api])
    assert reported >= expected | {"malloc", "calloc"}
    # A trace can leave out events, and a driver need not tell its subgroup sizes.
    assert tolerated == {"vulkan": {"realloc"}, "opencl": {"realloc", "clGetDeviceInfo"}}[api]


def test_a_failing_cache_is_no_error(scenario, api, tmp_path):
    output = scenario("failing_cache", api, GPUSPV_API=api, GPUSPV_CACHE=str(tmp_path))
    assert output.split() == CACHE_CALLS[api]


def test_a_launch_can_be_tried_again(scenario, api):
    assert scenario("retry_after_failure", api) == ""


def test_a_lost_device_surfaces_at_the_next_read(scenario):
    assert scenario("lost_device", "vulkan") == ""


def test_a_failed_event_surfaces_at_the_next_read(scenario, tmp_path):
    # Without its linker, PoCL says so on stderr and fails only the kernel's event.
    output = scenario("failed_event", "opencl", PATH=str(tmp_path), POCL_CACHE_DIR=str(tmp_path))
    assert "step failed on the device" in output
