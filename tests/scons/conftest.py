import re
import shutil
import subprocess
import sys

import pytest

from tests.scons.project import Project
from tests.support import tools


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path / "project")


@pytest.fixture(scope="session")
def oldest_scons(tmp_path_factory):
    """The variables under which Python finds the oldest SCons that pyproject.toml allows."""
    version = re.search(r'"scons>=([\d.]+)', (tools.ROOT / "pyproject.toml").read_text())[1]
    folder = tools.ROOT / ".cache" / f"scons-{version}"
    if not folder.exists():
        fresh = tmp_path_factory.mktemp("scons")
        install = ["pip", "install", "--quiet", "--target", fresh, f"scons=={version}"]
        subprocess.run([sys.executable, "-m", *install], check=True)
        shutil.copytree(fresh, folder, dirs_exist_ok=True)
    variables = {"PYTHONPATH": str(folder)}
    shown = Project(tmp_path_factory.mktemp("empty"), variables).build("--version").stdout
    assert f"v{version}." in shown
    return variables


@pytest.fixture(params=["newest", "oldest"])
def versioned(request, project):
    """A project, once for each end of the range of SCons versions."""
    if request.param == "oldest":
        project.variables |= request.getfixturevalue("oldest_scons")
    return project


@pytest.fixture
def without_compiler(tmp_path):
    """The variables under which importing xDSL or Jinja fails, in workers too."""
    for name in ("xdsl", "jinja2"):
        (tmp_path / "poison").mkdir(exist_ok=True)
        (tmp_path / "poison" / f"{name}.py").write_text(f"raise ImportError('{name} was imported')")
    return {"PYTHONPATH": str(tmp_path / "poison")}
