import numpy as np
import pytest

from gpuspv.lowering.quirks import unsigned_halves
from tests.lowering.math.batch import apply_op
from tests.lowering.sources import built, kernel
from tests.quirks.switching import fails_without
from tests.support.kernels import BARE_VULKAN

CONVERSION = "arith.uitofp %x : i32 to f32"


@fails_without(unsigned_halves.QUIRK)
def test_each_half_is_converted():
    body = f"%y = {CONVERSION}\nmemref.store %y, %out[] : memref<f32>"
    _, text = built(kernel("%x: i32, %out: memref<f32>", body), BARE_VULKAN)
    assert text.count("OpConvertUToF") == 2


@pytest.mark.also_on("swiftshader")
def test_a_number_just_below_a_tie_rounds_down():
    number = np.uint32([0xF000_017F])
    assert apply_op(CONVERSION, number.view(np.int32), BARE_VULKAN, np.float32) == 0xF000_0100
