"""Installs gpuspv as users do, into a clean environment, and uses it outside the checkout."""

import shutil
import sys
import tarfile
import tomllib
import zipfile
from functools import partial

import pytest

from scripts.install_drivers import PYTHONS
from tests.scons.project import module
from tests.support.commands import copy_sample, output_of, run
from tests.support.tools import CACHE, ROOT, cached, system_tool

# Fifty sources make SCons start a worker.
SCONSTRUCT = """
env = Environment(tools=["default", "gpuspv"], GPUSPV_TARGETS=["portable"])
env.Program("saxpy", ["my saxpy/main.c", env.SpirvLibrary("demo", "my saxpy/saxpy.mlir")])
env.Program("digits", ["my digits/main.c", env.SpirvLibrary("net", "my digits/model.mlir")])
env.Spirv("by_scons", Glob("many/*.mlir"))
"""
DOT_PRODUCT = """
func.func @main() -> f32 {
  %x = arith.constant dense<[3.0, 4.0]> : tensor<2xf32>
  %zero = arith.constant dense<0.0> : tensor<f32>
  %dot = linalg.dot ins(%x, %x : tensor<2xf32>, tensor<2xf32>)
                    outs(%zero : tensor<f32>) -> tensor<f32>
  %result = tensor.extract %dot[] : tensor<f32>
  return %result : f32
}
"""
# The driver's threads are running by the second load.
LOADS = """
import gpuspv, numpy as np
y = np.float32([1, 2])
gpuspv.load("my saxpy/saxpy.mlir").launch("kernels.saxpy", 1, 10.0, y.copy(), y)
seven = np.float32([[[[1, 1, 1], *[[0, 0, 1]] * 4]]])
print(*y, gpuspv.load("my digits/model.mlir").main_graph(seven).argmax())
"""


def install(requirement, folder, python=sys.executable):
    """Return the folder of scripts of a new environment with only the requirement and NumPy."""
    run(python, "-m", "venv", folder)
    scripts = folder / "bin"
    run(scripts / "pip", "install", "--no-compile", "--quiet", requirement, "numpy")
    return scripts


def python_at(end):
    return cached(CACHE / f"python-{PYTHONS[end]}" / "bin" / "python")


def check_a_kernel_and_a_model(scripts, folder):
    """Build and run both in every way, with Python's warnings as errors."""
    variables = {
        "PYTHONWARNINGS": "error",
        "GPUSPV_CACHE_DIR": str(folder / "cache"),
        "CFLAGS": "-O0",
    }
    use = partial(run, cwd=folder, api="vulkan", env=variables)
    for sample in ("saxpy", "digits"):
        copy_sample(sample, folder)
    many = [folder / "many" / f"{number}.mlir" for number in range(50)]
    many[0].parent.mkdir()
    for value, source in enumerate(many):
        source.write_text(module("m", value))
    (folder / "SConstruct").write_text(SCONSTRUCT)
    (folder / "dot.mlir").write_text(DOT_PRODUCT)

    assert use(scripts / "scons", "-j2").stderr == ""
    assert output_of(folder / "saxpy", "vulkan").startswith("1000 of 1000")
    assert output_of(folder / "digits", "opencl").startswith("This is a 7")

    command = [scripts / "gpuspv", "compile", *many, "-j2", "-t", "portable", "-o", "by_command"]
    assert use(*command).stderr == ""
    by_scons, by_command = (
        {path.name: path.read_bytes() for path in (folder / name).glob("*.spv")}
        for name in ("by_scons", "by_command")
    )
    assert len(by_scons) == 3 * len(many)
    assert by_scons == by_command

    for words, expected in [
        ((scripts / "gpuspv", "run", "dot.mlir"), "25\n"),
        ((scripts / "python", "-c", LOADS), "11.0 22.0 7\n"),
    ]:
        result = use(*words)
        assert (result.stdout, result.stderr) == (expected, "")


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
    check_a_kernel_and_a_model(scripts, tmp_path / "work")
    run(scripts / "gpuspv", "init", tmp_path / "new")
    assert (tmp_path / "new" / "SConstruct").exists()
    assert "/app.gpuspv/" in (tmp_path / "new" / ".gitignore").read_text().split()

    # Started in the checkout, Python finds that copy of the package before the installed one.
    (moved / "dot.mlir").write_text(DOT_PRODUCT)
    load = "import gpuspv; print(gpuspv.__file__, gpuspv.load('dot.mlir').main())"
    quick = {"GPUSPV_CACHE_DIR": str(tmp_path / "work" / "cache"), "CFLAGS": "-O0"}
    shown = run(scripts / "python", "-c", load, cwd=moved, api="vulkan", env=quick).stdout
    assert shown == f"{moved / 'gpuspv' / '__init__.py'} 25.0\n"


@pytest.mark.system
def test_a_wheel_on_the_newest_python(checkout, tmp_path):
    run(sys.executable, "-m", "build", "--wheel", "--outdir", tmp_path / "dist", checkout)
    shutil.rmtree(checkout)
    (wheel,) = (tmp_path / "dist").glob("*.whl")
    scripts = install(wheel, tmp_path / "env", python_at("newest"))
    check_a_kernel_and_a_model(scripts, tmp_path / "work")


@pytest.mark.system
def test_a_git_url_on_the_oldest_python(checkout, tmp_path):
    git = [system_tool("git"), "-c", "user.name=Test", "-c", "user.email=test@example.com"]
    for command in (["init"], ["add", "."], ["commit", "-m", "Test"]):
        run(*git, *command, cwd=checkout)
    scripts = install(f"git+{checkout.as_uri()}", tmp_path / "env", python_at("oldest"))
    shutil.rmtree(checkout)
    check_a_kernel_and_a_model(scripts, tmp_path / "work")


def test_the_tested_pythons_are_the_ends_of_the_stated_range():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    stated = [each.split()[-1] for each in project["classifiers"] if "Python :: 3." in each]
    assert [stated[0], stated[-1]] == list(PYTHONS.values())
    assert project["requires-python"] == f">={stated[0]}"
    readme = " ".join((ROOT / "README.md").read_text().split())
    assert f"Python {stated[0]} to {stated[-1]}" in readme
