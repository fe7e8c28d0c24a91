"""`gpuspv.variant_of`: a body for each target."""

import pytest

from gpuspv import compiler, lowering
from gpuspv.mlir.analysis.references import VARIANT_OF
from gpuspv.options import Options
from gpuspv.targets import parse_targets
from tests.libraries.sources import (
    BLOCK,
    build,
    declared,
    function,
    in_place,
    kernel,
    launching,
    module,
    place,
    read,
    refusal,
    result,
    results,
)
from tests.support.spirv import disassemble

PLAIN, F64 = "vulkan1.0", "vulkan1.0+Float64"
SUBGROUPS = "vulkan1.1+GroupNonUniformArithmetic"
TARGETS = (f"{SUBGROUPS}+Float64", SUBGROUPS, F64, PLAIN, "opencl1.2+Float64", "opencl1.2")
EXPECTED = [1, 1, 20, 300, 20, 300]

FAMILY = (
    function("f_subgroups", 1, needs="subgroups", of="f")
    + function("f", 300, visibility="private")
    + function("f_wide", 20, needs="f64", of="f")
)
KERNELS = (
    kernel("k_subgroups", 1, needs="subgroups", of="k")
    + kernel("k", 300)
    + kernel("k_wide", 20, needs="f64", of="k", block=None)
)
CALLER = kernel(calls=["f"])


@pytest.mark.parametrize("checked", [False, True])
def test_the_first_kernel_that_fits_stands_behind_the_one_entry_point(checked):
    unit = read(module(KERNELS))
    artefacts = build(unit, *TARGETS, checked=checked)
    assert [result(unit, each) for each in artefacts] == EXPECTED
    names = {1: "k_subgroups", 20: "k_wide", 300: "k"}
    assert [each.record["bodies"] for each in artefacts] == [{"k": names[n]} for n in EXPECTED]
    for artefact in artefacts:
        assert [each["name"] for each in artefact.record["kernels"]] == ["k"]
        assert disassemble(artefact.binary).count("OpEntryPoint") == 1
    assert [each["c_name"] for each in compiler.interface(unit)["modules"][0]["kernels"]] == ["m_k"]


@pytest.mark.parametrize(
    ("text", "imports"),
    [
        (module(FAMILY, CALLER), {}),
        (FAMILY + module(declared("f"), CALLER), {}),
        (module(declared("f"), CALLER), {"a": FAMILY}),
        (FAMILY + launching(in_place(calls=["f"])), {}),
        (declared("f") + launching(in_place(calls=["f"])), {"a": FAMILY}),
        (
            module(declared("f"), function("own", 1, needs="subgroups", of="f"), CALLER),
            {
                "a": function("f", 300),
                "b": declared("f") + function("own", 20, needs="f64", of="f"),
            },
        ),
        (
            function("f", 300, visibility="private")
            + "func.func private @v(i32) -> i32 attributes {gpuspv.variant_of = @f}\n"
            + function("w", 20, needs="f64", of="f")
            + module(declared("f"), CALLER),
            {"a": function("v", 1, needs="subgroups")},
        ),
    ],
    ids=["module", "top", "import", "launch", "launch and import", "three files", "declared"],
)
def test_a_function_has_its_variants_wherever_it_comes_from(text, imports):
    unit = read(text, **imports)
    assert results(unit, *TARGETS) == EXPECTED
    assert {each["name"] for each in compiler.interface(unit)["functions"]} <= {"k"}


def test_an_import_does_not_replace_the_files_own_function():
    text = function("f", 1, visibility="private") + module(declared("f"), CALLER)
    assert results(read(text, a=declared("f") + function("v", 20, of="f")), PLAIN) == [1]


def test_each_target_gets_the_same_by_itself():
    unit = read(module(FAMILY, KERNELS, kernel("other", calls=["f"])))
    assert [each for target in TARGETS for each in build(unit, target)] == build(unit, *TARGETS)


def test_a_variant_needs_what_its_callees_need():
    text = module(
        function("wide", needs="f64"),
        function("g", 1),
        function("g_subgroups", 20, needs="subgroups", of="g"),
        kernel(adds=300),
        kernel("k_wide", 4000, ["g", "wide"], of="k"),
    )
    unit = read(text)
    assert results(unit, f"{SUBGROUPS}+Float64", F64, SUBGROUPS) == [4020, 4001, 300]
    assert build(unit, SUBGROUPS)[0].record["bodies"] == {"k": "k"}


def test_the_body_that_is_replaced_asks_nothing_of_the_target():
    text = module(kernel(adds=1, needs="f64"), kernel("v", 20, needs="subgroups", of="k"))
    assert results(read(text), SUBGROUPS) == [20]
    assert refusal(text, PLAIN).startswith(place(text, "arith.sitofp"))


def test_a_variant_may_call_the_function_that_it_replaces():
    text = module(function("f", 1), function("v", 20, ["f"], "f64", of="f"), CALLER)
    assert results(read(text), F64, PLAIN) == [21, 1]


def test_a_variant_that_only_vulkan_can_have_is_passed_over_on_opencl():
    unit = read(module(kernel(), kernel("v", needs="matrices", of="k")))
    artefacts = build(unit, "vulkan1.3+CooperativeMatrixKHR+Float16", "vulkan1.3", "opencl3.0")
    assert [each.record["bodies"]["k"] for each in artefacts] == ["v", "k", "k"]


RECURSION = function("loop", calls=["loop"])


@pytest.mark.parametrize("target", [F64, PLAIN])
@pytest.mark.parametrize("earlier", ["", kernel("first", of="k")])
def test_any_other_error_stops_the_build_even_if_no_target_takes_the_variant(target, earlier):
    text = module(RECURSION, kernel(), earlier, kernel("v", 0, ["loop"], "f64", of="k"))
    error = refusal(text, target)
    assert error.startswith(place(text, "func.call @loop"))
    assert "recursively" in error


def test_a_variant_inherits_the_launchs_block_and_is_specialized_too():
    def with_step(text):
        text = text.replace("(%m: memref<i32>)", "(%m: memref<i32>, %step: i32)")
        return text.replace(
            "%r0 = arith.addi %y,", "%s = arith.addi %y, %step : i32\n%r0 = arith.addi %s,"
        )

    kernels = kernel(adds=1, block=None) + kernel("v", 20, needs="f64", of="k", block=None)
    unit = read(launcher("k", with_step(kernels), "%m : memref<i32>, %step : i32"))
    for artefact, own in zip(build(unit, F64, PLAIN), (20, 1), strict=True):
        [record] = artefact.record["kernels"]
        assert record["workgroup_size"] == [1, 1, 1]
        assert record["specialized"]["name"].startswith("k_specialized")
        assert [result(unit, artefact, more=[step]) for step in (300, 4000)] == [
            own + 300,
            own + 4000,
        ]


def launcher(name, kernels, arguments="%m : memref<i32>"):
    return f"""module attributes {{gpu.container_module}} {{
{module(kernels)}func.func @main(%m: memref<i32>) {{
%c1 = arith.constant 1 : index
%step = arith.constant 300 : i32
gpu.launch_func @m::@{name} blocks in (%c1, %c1, %c1) threads in (%c1, %c1, %c1) args({arguments})
return
}}
}}"""


def test_the_call_takes_dynamic_shared_memory_if_any_body_uses_it():
    shared = "memref<?xi8, #gpu.address_space<workgroup>>"
    through_shared = f"""%wide = arith.sitofp %x : i32 to f64
    %byte = arith.fptosi %wide : f64 to i8
    %c0 = arith.constant 0 : index
    %shared = gpu.dynamic_shared_memory : {shared}
    memref.store %byte, %shared[%c0] : {shared}
    %back = memref.load %shared[%c0] : {shared}
    %y = arith.extsi %back : i8 to i32"""
    unit = read(module(function("f", 1), function("v", 20, needs=through_shared, of="f"), CALLER))
    artefacts = build(unit, F64, PLAIN, "opencl1.2")
    assert [result(unit, each, shared_bytes=4) for each in artefacts] == [20, 1, 1]


def test_a_variant_of_outlined_code_may_use_a_mutable_global():
    counter = """%g = memref.get_global @g : memref<i32>
    %y = memref.load %g[] : memref<i32>"""
    text = 'memref.global "private" @g : memref<i32> = dense<0>\n'
    text += function("f", 1, visibility="private") + function("v", 20, needs=counter, of="f")
    unit = read(text + launching(in_place(calls=["f"])))
    [artefact] = build(unit, PLAIN)
    assert artefact.record["kernels"][0]["arguments"] == ["memref<i32>"] * 2
    assert artefact.record["bodies"] == {"f": "v"}


@pytest.mark.parametrize("in_module", [False, True])
def test_a_variant_may_hold_linalg_ops(in_module):
    fill = """%cells = memref.alloca() : memref<2xi32>
    %c1 = arith.constant 1 : index
    linalg.fill ins(%x : i32) outs(%cells : memref<2xi32>)
    %y = memref.load %cells[%c1] : memref<2xi32>"""
    family = function("f", 1, visibility="private") + function("v", 20, needs=fill, of="f")
    text = module(family, CALLER) if in_module else family + launching(in_place(calls=["f"]))
    assert results(read(text), PLAIN) == [20]


def test_a_variant_inherits_specialized_arguments():
    def with_step(text, mark=""):
        text = text.replace("(%m: memref<i32>)", f"(%m: memref<i32>, %step: i32 {mark})")
        return text.replace("arith.maxsi %x, %x", "arith.addi %x, %step")

    base, variant = kernel(adds=1), kernel("v", 20, of="k")
    unit = read(module(with_step(base, "{gpuspv.specialize}"), with_step(variant)))
    [artefact] = build(unit, PLAIN)
    assert "spec_id" in artefact.record["kernels"][0]["params"][-1]
    assert result(unit, artefact, more=[300]) == 320


BOUND = "(%m: memref<i32> {spirv.interface_var_abi = #spirv.interface_var_abi<(0, 3)>})"


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        ([kernel("v", of="k").replace("i32", "i64")], "has the type (memref<i64>) -> (), but @k"),
        ([kernel("v", of="k", block=BLOCK.replace("[1,", "[2,"))], "[2, 1, 1], but @k has [1, 1"),
        ([kernel("v", of="k").replace("(%m: memref<i32>)", BOUND)], "passed otherwise"),
        ([function("v", of="k")], "this is a func.func, but @k is a kernel"),
    ],
)
def test_a_variant_that_does_not_match_shows_both_places(parts, message):
    text = module(kernel(), *parts)
    error = refusal(text)
    assert error.startswith(place(text, "@v("))
    assert message in error
    assert place(text, "@k(") in error


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (module(kernel(), kernel("v", of="kk")), "did you mean '@k'?"),
        (module(kernel(), kernel("v", of="v")), "@v is itself a variant"),
        (module(kernel(), kernel("v", of="k"), kernel("w", of="v")), "@v is itself a variant"),
        (module(kernel(), kernel("v", of="k").replace("= @k", '= "k"')), "must name a function"),
        (module(kernel(block=None), kernel("v", of="k")), "leaves it to the launch"),
        (launcher("v", kernel() + kernel("v", of="k")), "has no entry point of its own"),
        (
            launching("")
            + launching("").replace(
                "@k(%m: memref<i32>)", "@v(%m: memref<i32>) attributes {gpuspv.variant_of = @k}"
            ),
            "cannot launch kernels",
        ),
    ],
)
def test_misuse_is_explained(text, message):
    assert message in refusal(text)


def test_the_digest_holds_every_body_and_their_order():
    wide, subgroups = (function(needs, needs=needs, of="f") for needs in ("f64", "subgroups"))
    families = [wide + subgroups, subgroups + wide, wide, wide.replace("constant 0", "constant 1")]
    units = [read(module(declared("f"), CALLER), a=function("f") + each) for each in families]
    assert len({unit.modules[0].digest(Options()) for unit in units}) == len(families)


def test_a_large_family_costs_linear_work(monkeypatch):
    lowered = []
    lower = lowering.lower
    monkeypatch.setattr(
        lowering,
        "lower",
        lambda module, *rest: lowered.extend(module.kernels) or lower(module, *rest),
    )
    count = 30
    pairs = (kernel(f"k{n}") + kernel(f"v{n}", needs="f64", of=f"k{n}") for n in range(count))
    build(read(module(*pairs)), PLAIN)
    assert len(lowered) <= 4 * count


def test_the_dump_of_a_target_pass_has_that_targets_bodies():
    text = compiler.ir_after("lower-faults", module(KERNELS), parse_targets([F64]), Options())
    assert "arith.sitofp" in text
    assert "subgroup_reduce" not in text
    assert VARIANT_OF not in text
