"""A pytest plugin that repeats tests on SwiftShader and Intel's OpenCL, in the `system` group.

A test in one of FOLDERS is repeated on each of the two that can run the target it is parametrised
with. A test elsewhere, or one with no such parameter, asks with a mark:

    @pytest.mark.also_on("intel")

A test that a device cannot run is not made for it. The test says why:

    @pytest.mark.not_on("swiftshader", reason="blocks have at most 256 threads")

Both marks can also be given to one `pytest.param`. The repeat's id ends with the driver's name.
"""

import re

import pytest

from tests.support.kernels import can_run
from tests.support.tools import DRIVERS, ROOT, using

FOLDERS = [ROOT / "tests" / name for name in ("conformance", "kernels", "lowering")]
SYSTEM_DRIVERS = ("swiftshader", "intel")

_TARGET = re.compile(r"([\w-]+=)?(vulkan|opencl)\d\.\d(\+\w+)*")


def pytest_configure(config):
    config.addinivalue_line("markers", "also_on(*drivers): repeat the test on these drivers")
    config.addinivalue_line("markers", "not_on(*drivers, reason): these cannot run the test")


@pytest.fixture(autouse=True)
def system_driver(request):
    """The driver that this test is repeated on, or None on lavapipe and PoCL."""
    if driver := getattr(request, "param", None):
        with using(driver):
            yield driver
    else:
        yield None


@pytest.hookimpl(trylast=True)
def pytest_generate_tests(metafunc):
    """Offer every repeat. Which of them apply is known only when the other parameters are."""
    if _is_in_folders(metafunc.definition) or metafunc.definition.get_closest_marker("also_on"):
        first = pytest.param(None, id=pytest.HIDDEN_PARAM)
        repeats = [pytest.param(driver, marks=pytest.mark.system) for driver in SYSTEM_DRIVERS]
        metafunc.parametrize("system_driver", [first, *repeats], indirect=True)


@pytest.hookimpl(wrapper=True)
def pytest_pycollect_makeitem():
    """Drop the others before pytest counts them."""
    made = yield
    return list(filter(_applies, made)) if isinstance(made, list) else made


def _is_in_folders(node):
    return any(node.path.is_relative_to(folder) for folder in FOLDERS)


def _applies(item):
    parameters = item.callspec.params if hasattr(item, "callspec") else {}
    driver = parameters.get("system_driver")
    if driver is None:
        return True
    if any(driver in mark.args and mark.kwargs["reason"] for mark in item.iter_markers("not_on")):
        return False
    if parameters.get("api", DRIVERS[driver]) != DRIVERS[driver]:
        return False
    targets = [p for p in parameters.values() if isinstance(p, str) and _TARGET.fullmatch(p)]
    if not all(can_run(driver, target) for target in targets):
        return False
    is_asked = any(driver in mark.args for mark in item.iter_markers("also_on"))
    return is_asked or (bool(targets) and _is_in_folders(item))
