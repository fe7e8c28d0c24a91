import pytest

from tests.support.commands import copy_sample, output_of, scons
from tests.support.tools import OPENCL, VULKAN


@pytest.mark.parametrize(
    "name", ["adopted_features", "vulkan_wrapping", "vulkan_recording", "vulkan_adoption_faults"]
)
def test_an_applications_vulkan_device(scenario, name):
    assert scenario(name, "vulkan") == ""


def test_an_applications_opencl_context(scenario):
    assert scenario("opencl_wrapping", "opencl") == ""


def test_sample(tmp_path):
    folder = copy_sample("engine_interop", tmp_path)
    scons(folder, env={"VULKAN_SDK": str(VULKAN), "OPENCL_SDK": str(OPENCL)})
    for api in ("vulkan", "opencl"):
        assert output_of(folder / f"on_{api}", api).splitlines() == [
            "frame 1: 4 8 12 16",
            "frame 2: 2 4 6 8",
            "frame 3: 1 2 3 4",
        ]


def test_recorded_launches_are_counted_but_not_timed(scenario):
    rows = scenario("vulkan_recording", "vulkan", GPUSPV_PROFILE="1").splitlines()
    assert ["300", "-", "-", "-", "-", "k::many"] in [row.split() for row in rows]
