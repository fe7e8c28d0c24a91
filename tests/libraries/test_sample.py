"""The sample library, which needs glslc."""

import json
import re

import pytest

from tests.support.commands import copy_sample, output_of, scons
from tests.support.tools import system_tool, using

pytestmark = pytest.mark.system


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    system_tool("glslc")
    folder = copy_sample("library", tmp_path_factory.mktemp("sample"))
    scons(folder)
    return folder


@pytest.mark.parametrize(
    ("driver", "api"),
    [("lavapipe", "vulkan"), ("swiftshader", "vulkan"), ("pocl", "opencl"), ("intel", "opencl")],
)
def test_every_kernel_is_right_and_the_fastest_tile_is_picked(folder, driver, api):
    with using(driver):
        output = output_of(folder / "library", api)
    assert f"matvec for portable-{api}: right" in output
    assert ("silu: right" in output) == (api == "vulkan")
    for type in ("f16", "f32"):
        timed = re.findall(rf"{type} gemm, tile (\d): right, (\S+) us", output)
        times = {tile: float(time) for tile, time in timed}
        assert list(times) == ["1", "2", "4"]
        assert times[re.search(rf"{type} picks tile (\d)", output)[1]] == min(times.values())


def test_the_product_has_a_body_for_each_target_and_one_c_function(folder):
    manifest = json.loads((folder / "nn.gpuspv" / "matvec.manifest.json").read_text())
    assert [each["bodies"]["q4"] for each in manifest["artefacts"]] == ["q4_subgroups", "q4", "q4"]
    assert "q4_subgroups" not in (folder / "nn.gpuspv" / "include" / "nn.h").read_text()
