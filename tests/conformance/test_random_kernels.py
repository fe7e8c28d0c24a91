"""A quick run of the random kernels.

To look into a seed, run `python -m tests.conformance.random_kernels --first SEED --count 1`.
"""

import pytest

from tests.conformance.cpu import run_on_cpu
from tests.conformance.random_kernels.block import THREADS
from tests.conformance.random_kernels.kernel import INTRICATE_SEEDS, WIDE_SEEDS, Module
from tests.conformance.random_kernels.run import targets_for, wrong_seeds

pytestmark = pytest.mark.parametrize(
    "seeds",
    [range(30), WIDE_SEEDS[-10:], INTRICATE_SEEDS[:20], INTRICATE_SEEDS[-10:]],
    ids=["narrow", "wide", "intricate", "intricate-wide"],
)


def test_every_target_agrees_with_the_reference(seeds):
    module = Module(seeds, per_entry_point=5)
    wrong = {target: wrong_seeds(module, target) for target in targets_for(module)}
    assert not any(wrong.values()), wrong


@pytest.mark.system
def test_the_reference_agrees_with_upstream(seeds):
    module = Module(seeds, per_entry_point=5)
    assert module.wrong_seeds(run_on_cpu(module.source, module.arguments(), THREADS)) == []
