import os

import pytest

pytest.register_assert_rewrite("tests.support")

from tests.support import tools  # noqa: E402

pytest_plugins = ["tests.support.every_driver"]


def pytest_configure():
    """Put this Python's scripts and SPIRV-Tools on PATH, for gpuspv and for what it starts."""
    folders = [tools.PYTHON_BIN, tools.VULKAN / "bin", os.environ["PATH"]]
    os.environ["PATH"] = os.pathsep.join(map(str, folders))
    # Tests start Python hundreds of times, and compiling gpuspv anew would be most of each start.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)


@pytest.fixture(params=["vulkan", "opencl"])
def api(request):
    return request.param
