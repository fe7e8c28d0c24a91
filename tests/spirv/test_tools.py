import pytest

from gpuspv.diagnostics import CompileError
from gpuspv.spirv import tools
from gpuspv.spirv.summary import summarize
from tests.spirv.modules import module

INT64 = "OpCapability Int64"


@pytest.mark.parametrize(
    ("api", "capability", "version", "environment"),
    [
        ("vulkan", "Int64", "1.3", "vulkan1.1"),
        ("opencl", "Int64", "1.2", "opencl2.2"),
        ("opencl", "Int64Atomics", "1.2", "spv1.2"),
        ("opencl", "Int64", "1.4", "spv1.4"),
    ],
)
def test_a_valid_binary_passes_in_the_strictest_environment(api, capability, version, environment):
    binary = module(api, INT64, f"OpCapability {capability}", version)
    assert tools.target_environment(binary, api) == environment
    tools.validate(binary, api)


def test_an_invalid_binary_fails_with_the_findings(api):
    with pytest.raises(CompileError, match=r"(?s)spirv-val failed.*requires the Int64 capability"):
        tools.validate(module(api, INT64, ""), api)


def test_the_apis_own_rules_apply():
    with pytest.raises(CompileError, match="VUID-StandaloneSpirv"):
        tools.validate(module("vulkan", "OpExecutionMode %idle LocalSize 1 1 1", ""), "vulkan")


def test_optimizing_keeps_the_interface(api):
    optimized = tools.optimize(module(api), api)
    tools.validate(optimized, api)
    assert optimized != module(api)
    assert summarize(optimized)["kernels"] == summarize(module(api))["kernels"]


@pytest.mark.parametrize("step", [tools.validate, tools.optimize])
def test_a_missing_tool_is_explained(step, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(CompileError, match=f"install SPIRV-Tools.*'{step.__name__}' option"):
        step(module("vulkan"), "vulkan")
