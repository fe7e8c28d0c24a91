"""mlir-opt as the oracle for the grammar of an env."""

import re
import subprocess

import pytest

from gpuspv.targets import PRESETS, mlir_names, parse_target
from tests.support.tools import mlir_tool
from tests.targets.envs import FULL, env_text

pytestmark = pytest.mark.system


def mlir_opt(attribute):
    text = f"module attributes {{test.a = {attribute}}} {{}}"
    return subprocess.run([mlir_tool()], input=text, capture_output=True, text=True)


@pytest.mark.parametrize(
    ("kind", "names"), [("capability", mlir_names.CAPABILITIES), ("ext", mlir_names.EXTENSIONS)]
)
def test_the_names_are_mlirs(kind, names):
    complaint = mlir_opt(f"#spirv.{kind}<None>").stderr
    assert names == set(re.search("one of: (.*)", complaint)[1].split(", "))


def test_envs_survive_a_trip_through_mlir():
    capabilities = ", ".join(mlir_names.CAPABILITIES)
    extensions = ", ".join(mlir_names.EXTENSIONS)
    texts = [
        FULL,
        env_text(capabilities, extensions, device="api=Vulkan"),
        env_text(capabilities, extensions, device="api=OpenCL"),
    ]
    envs = [*PRESETS.values(), *(parse_target(text).env for text in texts)]
    newer = parse_target("vulkan1.3+FloatControls2").env
    result = mlir_opt(f"[{', '.join(map(str, [*envs, newer.for_mlir()]))}]")
    assert result.returncode == 0, result.stderr
    printed = re.findall(r"#spirv\.target_env<.*?>(?=, #spirv\.target_env|\]\})", result.stdout)
    # MLIR reads a device's type, but prints it only after a vendor that it knows.
    untyped = [env._replace(device_type=None) for env in envs]
    assert [parse_target(text).env for text in printed] == [*untyped, PRESETS["vulkan1.3"]]
