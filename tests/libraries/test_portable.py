"""The `portable` group of targets."""

from itertools import combinations

import pytest

from gpuspv import compiler
from gpuspv.diagnostics import CompileError
from gpuspv.options import Options
from gpuspv.targets import PRESETS, parse_targets
from tests.libraries.sources import build, function, kernel, module, read, refusal, result
from tests.support.gpu_compilers import machine_code

RICH, PLAIN, OPENCL = MEMBERS = ["portable-vulkan", "vulkan1.0", "portable-opencl"]
STAND_IN = "portable-subgroups"
HALVES_IN_SUBGROUPS = """%half = arith.sitofp %x : i32 to f16
    %total = gpu.subgroup_reduce add %half : (f16) -> f16
    %y = arith.fptosi %total : f16 to i32"""

HALF_ADD = """gpu.module @m {
  gpu.func @k(%a: memref<?xf16>, %b: memref<?xf16>, %c: memref<?xf16>) kernel
      attributes {spirv.entry_point_abi = #spirv.entry_point_abi<workgroup_size = [64, 1, 1]>} {
    %i = gpu.global_id x
    %x = memref.load %a[%i] : memref<?xf16>
    %y = memref.load %b[%i] : memref<?xf16>
    %z = arith.addf %x, %y : f16
    memref.store %z, %c[%i] : memref<?xf16>
    gpu.return
  }
}"""


def names(artefacts):
    return [each.record["target"] for each in artefacts]


def test_a_member_is_left_out_only_for_the_module_that_it_cannot_have():
    needs = {"plain": None, "wide": "f64", "lanes": "subgroups"}
    unit = read("".join(module(kernel(n, 1, needs=each), name=n) for n, each in needs.items()))
    artefacts = build(unit, "portable")
    assert names(artefacts) == [*MEMBERS, RICH, OPENCL, RICH, OPENCL]
    assert {result(unit, each, each.record["module"]) for each in artefacts} == {1}


@pytest.mark.also_on("swiftshader")
def test_subgroups_and_half_floats_run_on_a_device_that_has_no_half_floats():
    unit = read(module(kernel(adds=1, needs=HALVES_IN_SUBGROUPS)))
    rich, stand_in, _ = artefacts = build(unit, "portable")
    assert names(artefacts) == [RICH, STAND_IN, OPENCL]
    assert "Float16" in rich.record["capabilities"]
    assert "Float16" not in stand_in.record["capabilities"]
    assert result(unit, stand_in) == 1


def test_opencl_uses_optional_features_only_where_a_module_needs_them():
    unit = read(module(kernel(adds=1), kernel("v", 20, needs="subgroups", of="k")))
    artefacts = build(unit, "portable")
    assert [result(unit, each) for each in artefacts] == [20, 1, 1]
    assert PRESETS["opencl1.2"].capabilities.issuperset(artefacts[-1].record["capabilities"])


def test_one_member_must_remain():
    error = refusal(module(kernel(needs="matrices")), "portable")
    assert "CooperativeMatrixKHR" in error
    assert all(member in error for member in MEMBERS)


def test_any_other_error_leaves_out_no_member():
    text = module(function("loop", calls=["loop"]), kernel(calls=["loop"]))
    assert f"while building for {', '.join(MEMBERS)}" in refusal(text, "portable")


def test_a_member_that_is_also_named_is_required():
    targets = parse_targets(["portable", PLAIN, "portable"])
    assert [each.name for each in targets] == [RICH, PLAIN, STAND_IN, OPENCL]
    for targets in (["portable", PLAIN], [PLAIN, "portable"]):
        assert "while building for vulkan1.0" in refusal(module(kernel(needs="f64")), *targets)


@pytest.mark.parametrize("needs", ["f64", "matrices", HALVES_IN_SUBGROUPS], ids=range(3))
def test_a_members_fate_does_not_depend_on_which_others_are_built_with_it(needs):
    unit, members = read(module(kernel(needs=needs))), parse_targets(["portable"])

    def kinds(targets):
        built = compiler.build(unit, unit.modules[0], targets, Options())
        return dict(zip(targets, map(type, built), strict=True))

    together = kinds(members)
    for few in (*combinations(members, 1), *combinations(members, 2)):
        assert kinds(few).items() <= together.items()


@pytest.mark.parametrize("text", ["mine=portable", "portable+Int64"])
def test_a_group_takes_no_name_and_no_capability(text):
    with pytest.raises(CompileError, match="'portable' is several targets"):
        parse_targets([text])


def test_the_host_module_has_the_members_that_remain():
    unit, targets = read(module(kernel(needs="f64"))), parse_targets(["portable"])
    text = compiler.host_module(unit, targets, build(unit, "portable"))
    assert text.count("#gpu.object<") == 2


@pytest.mark.system
def test_half_floats_are_native_on_amd():
    rich, plain, _ = build(read(HALF_ADD), "portable")
    [named] = build(read(HALF_ADD), "vulkan1.1+Float16+StorageBuffer16BitAccess")
    counts = [machine_code(each)["k"].instructions for each in (rich, named, plain)]
    assert counts[0] == counts[1] < counts[2] / 2
