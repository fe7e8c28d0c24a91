"""A kernel may have any name, though drivers use it for files and symbols."""

import numpy as np
import pytest

from tests.support.kernels import BARE_VULKAN, OPENCL, program, target_id

NAMES = ["dense/MatMul", "dense_MatMul", "..", "a b'$(x)", "llvm.sin", "sinf", "\u5c42", "n" * 5000]

KERNEL = """
  gpu.func @"{name}"(%out: memref<i32>) kernel {{
    %number = arith.constant {number} : i32
    memref.store %number, %out[] : memref<i32>
    gpu.return
  }}
"""


@pytest.mark.also_on("swiftshader", "intel")
@pytest.mark.parametrize("target", [BARE_VULKAN, OPENCL], ids=target_id)
def test_each_name_leads_to_its_own_kernel(target):
    kernels = "".join(KERNEL.format(name=name, number=at) for at, name in enumerate(NAMES))
    module = program(f"gpu.module @m {{{kernels}}}", target)
    for number, name in enumerate(NAMES):
        assert module.run([np.array(-1, np.int32)], block=(1, 1, 1), kernel=name) == [number]
