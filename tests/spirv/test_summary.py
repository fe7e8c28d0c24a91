import pytest

from gpuspv.spirv.summary import summarize
from tests.spirv.modules import module


def test_a_vulkan_kernel_has_the_bindings_that_its_callees_use():
    binary = module("vulkan")
    data = {"name": "data", "storage_class": "StorageBuffer", "set": 1, "binding": 3}
    data["type"] = "struct<array<?xf32>>"
    plain = {"modes": [], "bindings": [], "push_constants": [], "parameters": 0}
    plain["specialization_constants"] = []
    factor = {"name": None, "offset": 0, "type": "f32"}
    scale = {"workgroup_size": [64, 2, 1], "bindings": [data], "push_constants": [factor]}
    constant = {"name": None, "spec_id": 5, "type": "ui32", "default": "2"}
    scale["specialization_constants"] = [constant]
    assert summarize(binary) == {
        "api": "vulkan",
        "spirv_version": "1.3",
        "bytes": len(binary),
        "capabilities": ["Shader", "Int16", "Int64", "Float16", "Float64"],
        "extensions": ["SPV_KHR_non_semantic_info"],
        "kernels": [
            {"name": "scale", **plain, **scale},
            {"name": "idle", **plain, "workgroup_size": [1, 1, 1]},
        ],
    }


def test_an_opencl_kernel_has_parameters():
    summary = summarize(module("opencl"))
    (kernel,) = summary["kernels"]
    assert summary["api"] == "opencl"
    assert (kernel["workgroup_size"], kernel["parameters"]) == (None, 2)
    assert kernel["modes"] == ["SubgroupSize 8"]


@pytest.mark.parametrize(
    ("definition", "size"),
    [
        ("OpConstantComposite %uint3 %eight %eight %eight", [8, 8, 8]),
        ("OpSpecConstantComposite %uint3 %spec %eight %eight", None),
    ],
)
def test_the_builtin_overrides_the_local_size(definition, size):
    builtin = "OpDecorate %size BuiltIn WorkgroupSize\n%eight = OpConstant %uint 8"
    binary = module("vulkan", "%sum =", f"{builtin}\n%size = {definition}\n%sum =")
    assert summarize(binary)["kernels"][0]["workgroup_size"] == size
