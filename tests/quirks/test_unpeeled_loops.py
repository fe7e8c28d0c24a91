import numpy as np
import pytest

from gpuspv.lowering.quirks import unpeeled_loops
from tests.lowering.sources import built, kernel
from tests.quirks.switching import fails_without
from tests.support.kernels import OPENCL, run_kernel
from tests.support.tools import using


def handing_on(value):
    body = f"""%block = gpu.block_id x
    %b = arith.index_cast %block : index to i32
    %start = arith.constant -2 : i32
    %one = arith.constant 1 : i32
    %five = arith.constant 5 : i32
    %stop = arith.remui %b, %five : i32
    %last = scf.for %i = %start to %stop step %one iter_args(%x = %one) -> i32 : i32 {{
      affine.store %i, %out[0] : memref<2xi32>
      %sum = arith.addi %x, %i : i32
      scf.yield {value} : i32
    }}
    affine.store %last, %out[1] : memref<2xi32>"""
    return kernel("%out: memref<2xi32>", body)


@pytest.mark.parametrize("value", ["%five", "%stop"])
@fails_without(unpeeled_loops.QUIRK)
def test_a_loop_whose_value_settles_is_not_unrolled(value):
    assert "DontUnroll" in built(handing_on(value), OPENCL)[1]


def test_other_loops_may_be():
    assert "DontUnroll" not in built(handing_on("%sum"), OPENCL)[1]


@pytest.mark.system
@fails_without(unpeeled_loops.QUIRK, match="died")
def test_the_driver_builds_it():
    with using("intel"):
        [out] = run_kernel(handing_on("%five"), OPENCL, [np.zeros(2, "i4")])
    assert out.tolist() == [-1, 5]
