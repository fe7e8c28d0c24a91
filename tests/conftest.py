import os

import pytest

pytest.register_assert_rewrite("tests.support")

from tests.support import tools  # noqa: E402

# Importing the compiler already uses the cache, and tests leave the user's alone.
os.environ["GPUSPV_CACHE_DIR"] = str(tools.CACHE / "runner")

from gpuspv.diagnostics import CompileError  # noqa: E402
from gpuspv.mlir.verifier import verify  # noqa: E402
from gpuspv.passes import manager  # noqa: E402

pytest_plugins = ["tests.support.every_driver"]


def pytest_configure():
    """Put this Python's scripts and SPIRV-Tools on PATH, for gpuspv and for what it starts."""
    folders = [tools.PYTHON_BIN, tools.VULKAN / "bin", os.environ["PATH"]]
    os.environ["PATH"] = os.pathsep.join(map(str, folders))
    # Tests start Python hundreds of times, and compiling gpuspv anew would be most of each start.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)


@pytest.fixture(autouse=True, scope="session")
def verify_after_every_pass():
    def check(name, op):
        try:
            verify(op)
        except CompileError as error:
            pytest.fail(f"the pass '{name}' left invalid IR:\n{error}")

    with manager.observing(check, idle=False):
        yield


@pytest.fixture(params=["vulkan", "opencl"])
def api(request):
    return request.param
