"""The samples, built for Windows with MinGW and run under Wine on lavapipe."""

import subprocess
import tempfile

import pytest

from tests.support.commands import copy_sample, run, scons
from tests.support.tools import environment, system_tool

pytestmark = pytest.mark.system

OUTPUTS = {
    "saxpy": "1000 of 1000 results are right on llvmpipe",
    "custom_call": "the median square is 9\n",
}


@pytest.fixture
def wine():
    """The variables of a Windows installation of its own."""
    with tempfile.TemporaryDirectory() as prefix:  # It is too large for pytest to keep.
        variables = {
            "WINEPREFIX": prefix,
            "WINEDEBUG": "-all",
            # Wine must not offer to download .NET and a browser, or add to the user's menus.
            "WINEDLLOVERRIDES": "mscoree,mshtml,winemenubuilder.exe=",
        }
        yield variables
        for action in ("--kill", "--wait"):  # These reach only this prefix's processes.
            subprocess.run([system_tool("wineserver"), action], env=environment() | variables)


def build_for_windows(name, parent):
    folder = copy_sample(name, parent)
    compiler = system_tool("x86_64-w64-mingw32-gcc")
    first, rest = (folder / "SConstruct").read_text().split("\n", 1)
    toolchain = f'env.Replace(CC="{compiler}", PROGSUFFIX=".exe")'
    (folder / "SConstruct").write_text("\n".join([first, toolchain, rest]))
    scons(folder)
    return folder / f"{name}.exe"


def test_a_kernel_and_a_host_function_run_on_windows(wine, tmp_path):
    # Wine makes no Vulkan instance without a display.
    launcher = [system_tool("xvfb-run"), "--auto-servernum", system_tool("wine")]
    for name, expected in OUTPUTS.items():
        output = run(*launcher, build_for_windows(name, tmp_path), api="vulkan", env=wine).stdout
        assert output.startswith(expected)
        assert "Validation" not in output
        run(system_tool("wineserver"), "--wait", env=wine)  # Its desktop went with the display.
