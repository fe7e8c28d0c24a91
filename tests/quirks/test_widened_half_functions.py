import numpy as np

from gpuspv.lowering.quirks import widened_half_functions
from tests.lowering.math.batch import apply_op
from tests.quirks.switching import fails_without
from tests.support.kernels import OPENCL


@fails_without(widened_half_functions.QUIRK)
def test_a_half_is_rounded_down():
    assert apply_op("math.floor %x : f16", np.float16([-2.5]), f"{OPENCL}+Float16") == -3
