"""What a module is stamped with, and what the runtime adds to it or takes from it."""

import numpy as np
import pytest

from tests.launches import kernel
from tests.lowering.sources import built
from tests.support.kernels import OPENCL, RICH_VULKAN, program, run_kernel
from tests.targets.envs import env

SPECIAL_VALUES = """
%c0 = arith.constant 0 : index
%c1 = arith.constant 1 : index
%c2 = arith.constant 2 : index
%zero = arith.constant 0.0 : f32
%infinity = memref.load %a[%c0] : memref<3xf32>
%nan = memref.load %a[%c1] : memref<3xf32>
%negative = memref.load %a[%c2] : memref<3xf32>
%product = arith.mulf %infinity, %zero : f32
%difference = arith.subf %nan, %nan : f32
%signed = arith.mulf %negative, %zero : f32
memref.store %product, %a[%c0] : memref<3xf32>
memref.store %difference, %a[%c1] : memref<3xf32>
memref.store %signed, %a[%c2] : memref<3xf32>
"""

SHUFFLE = """
%x = memref.load %a[] : memref<i32>
%one = arith.constant 1 : i32
%y, %valid = gpu.shuffle xor %x, %one, %x : i32
memref.store %y, %a[] : memref<i32>
"""

MATRICES = """
gpu.func @fill(%out: memref<8x8xf32>, %x: f32) kernel {
  %c0 = arith.constant 0 : index
  %m = gpu.subgroup_mma_constant_matrix %x : !gpu.mma_matrix<8x8xf32, "COp">
  gpu.subgroup_mma_store_matrix %m, %out[%c0, %c0] {leadDimension = 8 : index}
      : !gpu.mma_matrix<8x8xf32, "COp">, memref<8x8xf32>
  gpu.return
}
"""


@pytest.mark.also_on("swiftshader")
@pytest.mark.parametrize("target", ["vulkan1.0", "vulkan1.1", "vulkan1.2"])
def test_special_values_survive_whatever_the_target_says(target):
    values = np.array([np.inf, np.nan, -1], np.float32)
    [out] = run_kernel(kernel("%a: memref<3xf32>", SPECIAL_VALUES), target, [values], block=(1,))
    assert list(map(str, out)) == ["nan", "nan", "-0.0"]


@pytest.mark.parametrize(
    ("body", "target", "version"),
    [
        ("", "opencl3.0", "1.0"),
        ("", env("1.4", "Kernel, Addresses, Int64"), "1.0"),
        (SHUFFLE, OPENCL, "1.3"),
        ("", "opencl2.2", "1.2"),
        ("", "vulkan1.3", "1.6"),
    ],
    ids=["plain", "env", "shuffle", "promised", "vulkan"],
)
def test_where_no_version_is_promised_a_module_has_the_lowest(body, target, version):
    record, text = built(kernel("%a: memref<i32>", body), target)
    assert record["spirv_version"] == version
    assert f"; Version: {version}" in text


@pytest.mark.parametrize("base", [RICH_VULKAN, "older=vulkan1.1"], ids=["rich", "older"])
def test_a_plain_kernel_beside_matrices_may_have_any_block(base):
    source = kernel(
        "%a: memref<i32>, %x: i32", "memref.store %x, %a[] : memref<i32>", beside=MATRICES
    )
    module = program(source, f"{base}+CooperativeMatrixKHR")
    assert module.run([np.array(0, np.int32), 7], block=(3, 1, 1), kernel="k")[0] == 7
    filled, _ = module.run([np.zeros((8, 8), np.float32), 2], block=(8, 1, 1), kernel="fill")
    assert (filled == 2).all()
