"""The tests reach the drivers that they name, and know what those can run."""

import numpy as np
import pytest

from gpuspv.targets import parse_target
from tests.lowering.sources import kernel
from tests.support.commands import gpuspv
from tests.support.kernels import MISSING_CAPABILITIES, OPENCL, SUBGROUP_VULKAN, run_kernel

SIZE = """%size = gpu.subgroup_size : index
memref.store %size, %out[] : memref<index>"""


@pytest.mark.system
@pytest.mark.also_on("swiftshader", "intel")
def test_a_repeat_runs_on_its_own_driver(api, system_driver):
    """A block of one thread tells the drivers apart, by the size of its subgroup."""
    target = SUBGROUP_VULKAN if api == "vulkan" else OPENCL
    [size] = run_kernel(kernel("%out: memref<index>", SIZE), target, [np.zeros((), np.int64)])
    sizes = {"vulkan": [8], "swiftshader": [4], "opencl": [1], "intel": [4, 8, 16]}
    assert size in sizes[system_driver or api]


@pytest.mark.system
@pytest.mark.parametrize("driver", MISSING_CAPABILITIES)
def test_no_test_is_left_out_for_a_capability_that_the_driver_has(driver):
    report = gpuspv("devices", api=driver).stdout
    [env] = (line.strip() for line in report.splitlines() if "#spirv.target_env" in line)
    assert parse_target(env).env.capabilities.isdisjoint(MISSING_CAPABILITIES[driver])
