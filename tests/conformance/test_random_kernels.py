"""A quick run of the random kernels.

To look into a seed, run `python -m tests.conformance.random_kernels --first SEED --count 1`.
"""

import re
from functools import cache
from pathlib import Path

import numpy as np
import pytest

from tests.conformance.cpu import KERNEL, run_on_cpu
from tests.conformance.random_kernels.block import THREADS
from tests.conformance.random_kernels.kernel import (
    INTRICATE_SEEDS,
    WIDE_SEEDS,
    Module,
    input_values,
    scalars_for,
)
from tests.conformance.random_kernels.run import targets_for, wrong_seeds
from tests.support.kernels import TARGETS, Program, target_id

SEEDS = {
    "narrow": range(30),
    "wide": WIDE_SEEDS[-10:],
    "intricate": INTRICATE_SEEDS[:20],
    "intricate-wide": INTRICATE_SEEDS[-10:],
}
ONCE_WRONG = sorted(Path(__file__).with_name("once_wrong").glob("*.mlir"))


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


@cache
def run_upstream(path):
    """Return the arguments of a file that an earlier generator wrote, before and after a launch."""
    source, scalars = path.read_text(), {t.name: t for t in scalars_for(wide=False)}
    [(name, listed)] = KERNEL.findall(source)
    arguments = [
        scalars[t].array(input_values(scalars[t]))
        if is_input
        else np.ones((1, THREADS), scalars[t].dtype)
        for is_input, t in re.findall(r"%(in_)?\w+: memref<[\dx]+(\w+)>", listed)
    ]
    return arguments, run_on_cpu(source, {name: arguments}, THREADS)[name]


@pytest.mark.system
@pytest.mark.parametrize("target", TARGETS, ids=target_id)
@pytest.mark.parametrize("path", ONCE_WRONG, ids=lambda path: path.stem)
def test_a_kernel_that_a_driver_once_got_wrong(path, target):
    arguments, expected = run_upstream(path)
    results = Program(path, target).run(arguments, block=(THREADS, 1, 1))
    assert [each.tobytes() for each in results] == [each.tobytes() for each in expected]
