"""Every whole kernel is valid SPIR-V and matches its reference on each standard target."""

import pytest

import gpuspv
from gpuspv.diagnostics import CompileError
from tests.kernels import KERNELS, NEED_64_BITS, NEED_OPTIONAL_FEATURES, case
from tests.support.kernels import (
    BARE_VULKAN,
    OPENCL,
    RICH_VULKAN,
    SUBGROUP_VULKAN,
    TARGETS,
    run_kernel,
    target_id,
)

RUNS = [
    pytest.param(name, target, id=f"{name}-{target_id(target)}")
    for name in KERNELS
    for target in TARGETS
    if target != BARE_VULKAN or name not in NEED_OPTIONAL_FEATURES
]
RUNS += [
    pytest.param(name, SUBGROUP_VULKAN, id=f"{name}-subgroups", marks=pytest.mark.system)
    for name in KERNELS
    if name not in NEED_64_BITS
]


@pytest.mark.parametrize(("name", "target"), RUNS)
def test_kernel_matches_its_reference(name, target):
    launch = case(name)
    launch.check(run_kernel(KERNELS[name], target, launch.args, launch.grid, launch.block))


@pytest.mark.parametrize("name", KERNELS)
@pytest.mark.parametrize(
    "target", [RICH_VULKAN, pytest.param(OPENCL, marks=pytest.mark.system)], ids=target_id
)
def test_a_checked_build_finds_no_fault_and_changes_nothing(name, target):
    launch = case(name)
    args = launch.args, launch.grid, launch.block
    launch.check(run_kernel(KERNELS[name], target, *args, checked=True))


@pytest.mark.parametrize("name", sorted(NEED_OPTIONAL_FEATURES))
def test_bare_vulkan_names_the_capability_to_add(name):
    with pytest.raises(CompileError, match=rf"(?s){name}\.mlir:\d+:\d+: error: .*\+[A-Z]\w+"):
        gpuspv.compile(KERNELS[name], targets=[BARE_VULKAN])
