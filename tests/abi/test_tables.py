import pytest

import gpuspv
from gpuspv.abi import tables

SOURCE = """
gpu.module @m {
  gpu.func @k(%out: memref<8x8xf32>, %x: f32) kernel {
    %c0 = arith.constant 0 : index
    %m = gpu.subgroup_mma_constant_matrix %x : !gpu.mma_matrix<8x8xf32, "COp">
    gpu.subgroup_mma_store_matrix %m, %out[%c0, %c0] {leadDimension = 8 : index}
        : !gpu.mma_matrix<8x8xf32, "COp">, memref<8x8xf32>
    gpu.return
  }
}
"""


@pytest.mark.parametrize(("version", "needed"), [("1.5", True), ("1.6", False)])
def test_matrices_need_full_subgroups_before_spirv_1_6(version, needed):
    [artefact] = gpuspv.compile(SOURCE, targets=["vulkan1.2+CooperativeMatrixKHR"])
    artefact.record["spirv_version"] = version
    [variant] = tables.module_table("m", [], [artefact]).variants
    assert ("computeFullSubgroups" in variant.needs) == needed
