import numpy as np

from gpuspv.lowering.quirks import ballot_arithmetic
from tests.lowering.sources import kernel
from tests.quirks.switching import fails_without
from tests.support.kernels import OPENCL, run_kernel

BODY = """%t = gpu.thread_id x
%two = arith.constant 2 : index
%is_late = arith.cmpi ugt, %t, %two : index
scf.if %is_late {
  %x = memref.load %data[%t] : memref<8xi32>
  %y = gpu.subgroup_broadcast %x, first_active_lane : i32
  memref.store %y, %data[%t] : memref<8xi32>
}"""


@fails_without(ballot_arithmetic.QUIRK)
def test_the_first_active_lane_is_found():
    source = kernel("%data: memref<8xi32>", BODY, "workgroup_size = [8, 1, 1]")
    [data] = run_kernel(source, OPENCL, [np.arange(8, dtype=np.int32)])
    assert data.tolist() == [0, 1, 2, 3, 3, 3, 3, 3]
