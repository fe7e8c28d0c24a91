import numpy as np

from gpuspv.lowering.quirks import scalar_trigonometry
from tests.lowering.math.batch import apply_op
from tests.quirks.switching import fails_without
from tests.support.kernels import OPENCL


@fails_without(scalar_trigonometry.QUIRK)
def test_a_small_lane_is_right_beside_a_large_one():
    angles = np.float32([1e-20, 1e30, 3e-6, 0.001])
    sines = apply_op("math.sin %x : vector<4xf32>", angles, OPENCL)
    np.testing.assert_allclose(sines, np.sin(angles.astype(float)), rtol=5e-7)
