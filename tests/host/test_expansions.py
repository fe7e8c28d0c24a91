"""Expanded ops give what upstream MLIR computes: in host code, and in loops as when written out.

`tests/conformance` has the same files, written out in kernels.
"""

import re

import pytest

import gpuspv
from tests.conformance.cpu import KERNEL
from tests.conformance.examples import THREADS, load_examples
from tests.conformance.test_examples import reference
from tests.support.kernels import BARE_VULKAN, OPENCL, Program, target_id

pytestmark = pytest.mark.system

EXAMPLES = [
    example
    for example in load_examples()
    if re.match(r"vector_|views|parallel_loops", example.name) and "barrier" not in example.source
]
MOST_LANES = {"mixed": 6, "all_in_loops": 0}


@pytest.fixture
def threshold(request, monkeypatch):
    lanes = MOST_LANES[request.param]
    monkeypatch.setattr("gpuspv.passes.expand.vectors.costs._MOST_LANES", lanes)
    monkeypatch.setattr("gpuspv.passes.expand.vectors.costs._MOST_WORK", 2 * lanes)


def each(examples):
    return pytest.mark.parametrize("example", examples, ids=lambda example: example.name)


def check(example, kernel, actual):
    mistakes = example.mistakes(kernel, actual, reference(example)[kernel])
    assert not mistakes, "\n".join(mistakes)


@each(
    [
        example
        for example in EXAMPLES
        if example.name.startswith("vector_") and "f64" not in example.source
    ]
)
@pytest.mark.parametrize("target", [BARE_VULKAN, OPENCL], ids=target_id)
@pytest.mark.parametrize("threshold", ["mixed", "all_in_loops"], indirect=True)
def test_in_a_kernel(example, target, threshold):
    built = Program(example.source, target)
    for kernel, arguments in example.arguments.items():
        check(example, kernel, built.run(arguments, block=(THREADS, 1, 1), kernel=kernel))


def as_host_code(source):
    text = KERNEL.sub(r"func.func @\1(%host.thread: index, \2) {", source)
    text = text.replace("gpu.thread_id x", "index.maxu %host.thread, %host.thread")
    return re.sub(r"gpu\.module @\w+", "module", text).replace("gpu.return", "func.return")


@each(EXAMPLES)
def test_in_host_code(example, tmp_path, shared_cache):
    (tmp_path / "example.mlir").write_text(as_host_code(example.source))
    with gpuspv.load(tmp_path / "example.mlir") as program:
        for kernel, arguments in example.arguments.items():
            arrays = [array.copy() for array in arguments]
            for thread in range(THREADS):
                program[kernel](thread, *arrays)
            check(example, kernel, arrays)
