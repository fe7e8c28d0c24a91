"""Every kind of device's schedules give NumPy's results on every driver."""

from unittest.mock import patch

import numpy as np
import pytest

from gpuspv.targets import parse_target
from tests.schedules.cases import MATRICES, PRODUCTS, ROWS
from tests.tensors.harness import TARGETS, assert_close, call_all

CASES = PRODUCTS | ROWS | MATRICES
QUICK = ["matmul", "transposed_weights", "convolution", "softmax", "everything"]


def target_for(preset, device_type):
    """Return a preset as the env of a device of this type, with 256 threads and subgroups of 8."""
    env = parse_target(preset).env
    if device_type is not None:
        limits = ("max_compute_workgroup_invocations", 256), ("subgroup_size", 8)
        env = env._replace(device_type=device_type, limits=limits)
    return str(env)


def check(names, driver, target):
    text = "\n".join(CASES[name].text.replace("@main(", f"@{name}(") for name in names)
    calls = [(name, CASES[name].arguments) for name in names]
    with patch.dict(TARGETS, {driver: target}):
        outcomes = call_all(text, calls, driver)
    for name, outcome in zip(names, outcomes, strict=True):
        assert not isinstance(outcome, str), f"{name}: {outcome}"
        (found,), case = outcome[0], CASES[name]
        if case.is_exact:
            np.testing.assert_array_equal(found, case.expected, name)
        else:
            assert_close(found, case.expected)


@pytest.mark.parametrize("driver", ["lavapipe", "pocl"])
def test_a_few_on_the_native_target(driver):
    check(QUICK, driver, "native")


@pytest.mark.system
@pytest.mark.parametrize("device_type", [None, "CPU", "DiscreteGPU"])
@pytest.mark.parametrize("driver", TARGETS)
def test_all(driver, device_type):
    check(list(CASES), driver, target_for(TARGETS[driver], device_type))


def test_cooperative_matrices():
    check(list(MATRICES), "lavapipe", "native")
