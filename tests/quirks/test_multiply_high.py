import numpy as np

from gpuspv.lowering.quirks import multiply_high
from tests.lowering.math.batch import apply_op
from tests.quirks.switching import fails_without
from tests.support.kernels import OPENCL


@fails_without(multiply_high.QUIRK)
def test_the_high_half_of_a_product():
    assert (
        apply_op("arith.mului_extended %x, %x : i32", np.int32([3 << 20]), OPENCL, results=2)
        == 9 << 8
    )
