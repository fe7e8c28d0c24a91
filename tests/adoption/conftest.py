import shutil

import pytest

from tests.support.tools import ROOT


@pytest.fixture
def checkout(tmp_path):
    """A copy of the project, so that packaging and building leave nothing in the real one."""
    left_out = shutil.ignore_patterns(".*", "__pycache__", "*.egg-info", "build", "dist", "tests")
    return shutil.copytree(ROOT, tmp_path / "checkout", ignore=left_out)
