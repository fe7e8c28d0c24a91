import numpy as np

from gpuspv.lowering.quirks import scalar_half_conversions
from tests.lowering.math.batch import apply_op
from tests.quirks.switching import fails_without
from tests.support.kernels import OPENCL


@fails_without(scalar_half_conversions.QUIRK)
def test_a_vector_is_widened():
    op = "arith.extf %x : vector<4xf16> to vector<4xf32>"
    widened = apply_op(op, np.float16([1, 2.5, -3, 4]), f"{OPENCL}+Float16", np.float32)
    assert widened.tolist() == [1, 2.5, -3, 4]
