import shutil

import pytest

from tests.support.tools import ROOT


@pytest.fixture
def checkout(tmp_path):
    """A copy of the project, so that packaging and building leave nothing in the real one."""
    anywhere = shutil.ignore_patterns(".*", "__pycache__", "*.egg-info")

    def left_out(folder, names):
        return anywhere(folder, names) | (
            {"build", "dist", "tests"} if folder == str(ROOT) else set()
        )

    return shutil.copytree(ROOT, tmp_path / "checkout", ignore=left_out)


@pytest.fixture(scope="session")
def cache(tmp_path_factory):
    """The variable that gives `run` and `load` one cache, so the runtime is compiled once."""
    return {"GPUSPV_CACHE_DIR": str(tmp_path_factory.mktemp("cache"))}
