"""Installs gpuspv as users do, into a clean environment, and builds outside the checkout."""

import shutil
import sys
import tarfile
import zipfile

import pytest

from tests.support.commands import copy_sample, output_of, run
from tests.support.tools import system_tool

FIVE = "func.func @five() -> i32 { %n = arith.constant 5 : i32\nreturn %n : i32 }"


def install(requirement, folder):
    """Return the folder of scripts of a new environment that holds only the requirement."""
    run(sys.executable, "-m", "venv", "--without-pip", folder)
    scripts = folder / "bin"
    pip = [sys.executable, "-m", "pip", "--python", scripts / "python"]
    run(*pip, "install", "--no-compile", "--quiet", requirement)
    return scripts


def test_a_wheel_built_from_the_sdist(checkout, tmp_path):
    run(sys.executable, "-m", "build", "--outdir", tmp_path / "dist", checkout)
    (wheel,) = (tmp_path / "dist").glob("*.whl")
    (sdist,) = (tmp_path / "dist").glob("*.tar.gz")
    moved = checkout.rename(tmp_path / "moved")
    with zipfile.ZipFile(wheel) as archive, tarfile.open(sdist) as sources:
        assert {"gpuspv/py.typed", "gpuspv/build/outputs.py"} <= set(archive.namelist())
        assert any(name.endswith("/LICENSE") for name in archive.namelist())
        assert any(name.endswith("/CHANGELOG.md") for name in sources.getnames())

    scripts = install(wheel, tmp_path / "env")
    sample = copy_sample("saxpy", tmp_path)
    run(scripts / "scons", cwd=sample)
    assert output_of(sample / "saxpy", "vulkan").startswith("1000 of 1000")
    run(scripts / "gpuspv", "init", tmp_path / "new")
    assert (tmp_path / "new" / "SConstruct").exists()
    assert "/app.gpuspv/" in (tmp_path / "new" / ".gitignore").read_text().split()

    # Started in the checkout, Python finds that copy of the package before the installed one.
    (moved / "five.mlir").write_text(FIVE)
    load = "import gpuspv; print(gpuspv.__file__, gpuspv.load('five.mlir').five())"
    quick = {"GPUSPV_CACHE_DIR": str(tmp_path / "cache"), "CFLAGS": "-O0"}
    shown = run(scripts / "python", "-c", load, cwd=moved, env=quick).stdout
    assert shown == f"{moved / 'gpuspv' / '__init__.py'} 5\n"


@pytest.mark.system
def test_a_git_url(checkout, tmp_path):
    git = [system_tool("git"), "-c", "user.name=Test", "-c", "user.email=test@example.com"]
    for command in (["init"], ["add", "."], ["commit", "-m", "Test"]):
        run(*git, *command, cwd=checkout)
    scripts = install(f"git+{checkout.as_uri()}", tmp_path / "env")
    shutil.rmtree(checkout)

    sample = copy_sample("custom_templates", tmp_path)
    run(scripts / "scons", cwd=sample)
    assert "invert for opencl2.2" in run(sample / "engine").stdout
