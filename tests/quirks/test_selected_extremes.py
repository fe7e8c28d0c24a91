import numpy as np
import pytest

from gpuspv.lowering.quirks import selected_extremes
from tests.lowering.sources import built, kernel
from tests.quirks.switching import fails_without
from tests.support.kernels import BARE_VULKAN, run_kernel

# Only the driver sees that the operand is a constant.
BODY = """%cell = memref.alloca() : memref<i32>
%negative = arith.constant -12 : i32
%four = arith.constant 4 : i32
memref.store %negative, %cell[] : memref<i32>
%x = memref.load %cell[] : memref<i32>
%least = arith.minsi %x, %four : i32
%most = arith.maxsi %x, %four : i32
affine.store %least, %out[0] : memref<2xi32>
affine.store %most, %out[1] : memref<2xi32>"""
SOURCE = kernel("%out: memref<2xi32>", BODY)


@fails_without(selected_extremes.QUIRK)
def test_no_signed_extreme_is_an_instruction():
    assert not {"SMin", "SMax"} & set(built(SOURCE, BARE_VULKAN)[1].split())


@pytest.mark.also_on("swiftshader")
def test_the_extremes_of_constants():
    [out] = run_kernel(SOURCE, BARE_VULKAN, [np.zeros(2, np.int32)])
    assert out.tolist() == [-12, 4]
