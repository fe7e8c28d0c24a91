"""The conformance kernels on PoCL, with lavapipe as the reference."""

from pathlib import Path

from tests.conformance import examples
from tests.support.kernels import BARE_VULKAN, OPENCL, Program


def assert_pocl_agrees_with_lavapipe(stem, kernel):
    example = examples.Example(Path(examples.__file__).with_name("ir") / f"{stem}.mlir", "")
    arguments, block = example.arguments[kernel], (examples.THREADS, 1, 1)
    actual, expected = (
        Program(example.source, target).run(arguments, block=block, kernel=kernel)
        for target in (OPENCL, BARE_VULKAN)
    )
    assert not example.mistakes(kernel, actual, expected)
