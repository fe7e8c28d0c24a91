"""What the schedules look like for each kind of target."""

import pytest

import gpuspv
from tests.schedules.cases import (
    MATRICES,
    PRODUCTS,
    ROWS,
    Function,
    contraction,
    convolution,
    gated,
    reduction,
    softmax,
)
from tests.schedules.test_results import target_for
from tests.support.gpu_compilers import machine_code
from tests.tensors.harness import launches_in

LARGE = contraction("mk,kn->mn", m=512, n=512, k=128).text
FOR_GPUS = {name: case.text for name, case in (PRODUCTS | ROWS).items()} | {
    "large": LARGE,
    "large_with_edges": contraction("mk,nk->mn", m=509, n=1021, k=167).text,
    "large_gated": gated(512, 512, 144).text,
    "large_convolution": convolution((1, 16, 57, 57), 64, 3, 1).text,
}
SHAPE = (
    "#spirv.coop_matrix_props_khr<m_size = 16, n_size = 16, k_size = 16, a_type = f16, "
    "b_type = f16, c_type = f32, result_type = f32, acc_sat = false, scope = <Subgroup>>"
)
WITH_MATRICES = (
    "#spirv.target_env<#spirv.vce<v1.6, [Shader, Float16, CooperativeMatrixKHR], "
    "[SPV_KHR_cooperative_matrix]>, api=Vulkan, "
    f"#spirv.resource_limits<cooperative_matrix_properties_khr = [{SHAPE}]>>"
)


def record_of(text, target):
    (artefact,) = gpuspv.compile(text, [target])
    return artefact.record


@pytest.mark.parametrize(
    ("preset", "device_type", "threads", "is_staged"),
    [
        ("vulkan1.1", None, 64, False),
        ("opencl2.2", None, 64, False),
        ("vulkan1.1", "DiscreteGPU", 256, True),
        ("opencl2.2", "IntegratedGPU", 256, True),
        ("vulkan1.1", "CPU", 8, False),
        ("opencl2.2", "CPU", 1, False),
    ],
)
def test_the_type_of_device_chooses_the_workgroup(preset, device_type, threads, is_staged):
    (kernel,) = record_of(LARGE, target_for(preset, device_type))["kernels"]
    assert (kernel["workgroup_size"] or kernel["required_workgroup_size"])[0] == threads
    assert bool(kernel["workgroup_memory"]) == is_staged


@pytest.mark.parametrize(
    ("case", "target", "has_matrices"),
    [
        ("halves_into_floats", WITH_MATRICES, True),
        ("halves", WITH_MATRICES, False),
        ("halves_into_floats", "vulkan1.3+CooperativeMatrixKHR+Float16", False),
    ],
    ids=["stated", "other types", "none stated"],
)
def test_matrices_are_used_for_the_shapes_that_a_target_states(case, target, has_matrices):
    capabilities = record_of(MATRICES[case].text, target)["capabilities"]
    assert ("CooperativeMatrixKHR" in capabilities) == has_matrices


@pytest.mark.parametrize(
    ("rows", "length", "launches"), [(1, 4000, 1), (2, 50000, 2), (300, 33000, 1)]
)
def test_only_a_long_reduction_with_few_results_is_split(rows, length, launches):
    text = reduction("mk->m", m=1, k=7).text.replace("1x7x", f"{rows}x{length}x")
    assert launches_in(text.replace("<1xf32", f"<{rows}xf32")) == {"main": launches}


def test_a_long_softmax_stays_one_launch():
    assert launches_in(softmax((1, 50257), 1).text) == {"main": 1}


@pytest.mark.parametrize(("columns", "launches"), [(1, 1), (64, 2)])
def test_a_concatenation_is_stored_if_a_product_would_read_it_often(columns, launches):
    f = Function()
    (a, _), (b, _), (w, _) = f.tensor(64, 32), f.tensor(64, 32), f.tensor(64, columns)
    halves = f"{a}, {b} : ({f.types[a]}, {f.types[b]})"
    joined = f.add(f"tensor.concat dim(1) {halves} -> $T", "tensor<64x64xf32>")
    text = f.case(f.named("matmul", [joined, w], w), None).text
    assert launches_in(text) == {"main": launches}


@pytest.mark.system
@pytest.mark.parametrize("device_type", [None, "DiscreteGPU"])
@pytest.mark.parametrize("preset", ["vulkan1.1", "opencl2.2"])
def test_gpus_get_64_threads_or_more_and_spill_nothing(preset, device_type):
    text = "\n".join(text.replace("@main(", f"@{name}(") for name, text in FOR_GPUS.items())
    spills, narrow = {}, []
    for artefact in gpuspv.compile(text, [target_for(preset, device_type)]):
        module = artefact.record["module"]
        if spilled := sum(code.spills for code in machine_code(artefact).values()):
            spills[module] = spilled
        for kernel in artefact.record["kernels"]:
            if (kernel["workgroup_size"] or kernel["required_workgroup_size"])[0] < 64:
                narrow.append(module)
    assert (spills, narrow) == ({}, [])
