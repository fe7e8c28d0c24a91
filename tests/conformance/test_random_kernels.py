"""A quick run of the random kernels.

To look into a seed, run `python -m tests.conformance.random_kernels --first SEED --count 1`.
"""

from functools import cache

import pytest

from tests.conformance.cpu import run_on_cpu
from tests.conformance.random_kernels.block import THREADS
from tests.conformance.random_kernels.kernel import INTRICATE_SEEDS, WIDE_SEEDS, Module
from tests.conformance.random_kernels.run import targets_for, wrong_seeds
from tests.support.kernels import target_id

SEEDS = {
    "narrow": range(30),
    "wide": WIDE_SEEDS[-10:],
    "intricate": INTRICATE_SEEDS[:20],
    "intricate-wide": INTRICATE_SEEDS[-10:],
}


@cache
def module_of(name):
    return Module(SEEDS[name], per_entry_point=5)


@pytest.mark.parametrize(
    ("name", "target"),
    [
        pytest.param(name, target, id=f"{name}-{target_id(target)}")
        for name, seeds in SEEDS.items()
        for target in targets_for(seeds)
    ],
)
def test_every_target_agrees_with_the_reference(name, target):
    assert wrong_seeds(module_of(name), target) == []


@pytest.mark.system
@pytest.mark.parametrize("name", SEEDS)
def test_the_reference_agrees_with_upstream(name):
    module = module_of(name)
    assert module.wrong_seeds(run_on_cpu(module.source, module.arguments(), THREADS)) == []
