"""What a kernel sees of its launch, also when that has more workgroups than a device allows."""

import numpy as np
import pytest

from tests.launches import kernel
from tests.support.kernels import TARGETS, program, target_id

pytestmark = pytest.mark.also_on("swiftshader", "intel")

SOURCE = """
gpu.module @m {{
  func.func @group() -> index {{
    %group = gpu.block_id {axis}
    return %group : index
  }}
  gpu.func @k(%out: memref<?x2x3xi32>) kernel {{
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c2 = arith.constant 2 : index
    %thread = gpu.global_id {axis}
    %row = gpu.block_id {other}
    %group = func.call @group() : () -> index
    %groups = gpu.grid_dim {axis}
    %rows = gpu.grid_dim {other}
    %a = arith.index_cast %group : index to i32
    %b = arith.index_cast %groups : index to i32
    %c = arith.index_cast %rows : index to i32
    memref.store %a, %out[%thread, %row, %c0] : memref<?x2x3xi32>
    memref.store %b, %out[%thread, %row, %c1] : memref<?x2x3xi32>
    memref.store %c, %out[%thread, %row, %c2] : memref<?x2x3xi32>
    gpu.return
  }}
}}
"""


@pytest.mark.parametrize("target", TARGETS, ids=target_id)
@pytest.mark.parametrize(
    ("axis", "other", "groups"), [(0, 1, 131_071), (1, 2, 65_536), (2, 0, 70_000)]
)
def test_a_kernel_sees_the_whole_grid(target, axis, other, groups):
    grid, block = [1, 1, 1], [1, 1, 1]
    grid[axis], grid[other], block[axis] = groups, 2, 2
    reporting = program(SOURCE.format(axis="xyz"[axis], other="xyz"[other]), target)
    [out] = reporting.run([np.full((2 * groups, 2, 3), -1, np.int32)], grid, block)
    assert (np.arange(2 * groups) // 2 == out[..., 0].T).all()
    assert (out[..., 1:] == [groups, 2]).all()


@pytest.mark.parametrize("target", TARGETS, ids=target_id)
def test_a_kernel_sees_the_size_of_its_dynamic_shared_memory(target):
    body = """
    %c0 = arith.constant 0 : index
    %shared = gpu.dynamic_shared_memory : memref<?xi8, #gpu.address_space<workgroup>>
    %size = memref.dim %shared, %c0 : memref<?xi8, #gpu.address_space<workgroup>>
    memref.store %size, %out[%c0] : memref<?xindex>
    """
    measuring = program(kernel("%x: f32, %out: memref<?xindex>", body), target)
    for size in (0, 13, 400):
        _, out = measuring.run([1, np.ones(1, np.int64)], block=(1, 1, 1), shared_bytes=size)
        assert out.tolist() == [size]
