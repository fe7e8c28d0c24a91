"""The kernels in `ir/` give, on each driver, what upstream MLIR computes for them on the CPU."""

from functools import cache

import pytest

from tests.conformance.cpu import run_on_cpu
from tests.conformance.examples import THREADS, load_examples
from tests.support.kernels import BARE_VULKAN, TARGETS, program, target_id


@cache
def reference(example):
    return run_on_cpu(example.source, example.arguments, THREADS)


@pytest.mark.system
@pytest.mark.parametrize(
    ("example", "kernel", "target"),
    [
        pytest.param(example, kernel, target, id=f"{example.name}-{kernel}-{target_id(target)}")
        for example in load_examples()
        for kernel in example.arguments
        for target in TARGETS
        if target != BARE_VULKAN or not example.has_f64
    ],
)
def test_kernel_agrees_with_upstream(example, kernel, target):
    built = program(example.source, target)
    actual = built.run(example.arguments[kernel], block=(THREADS, 1, 1), kernel=kernel)
    mistakes = example.mistakes(kernel, actual, reference(example)[kernel])
    assert not mistakes, "\n".join(mistakes)
