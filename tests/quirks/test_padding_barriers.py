import numpy as np
import pytest

from gpuspv.lowering.quirks import padding_barriers
from tests.lowering.sources import built, kernel
from tests.quirks.switching import fails_without
from tests.support.kernels import OPENCL, Program
from tests.support.tools import using

START = """%t = gpu.thread_id x
%c0 = arith.constant 0 : index
%c1 = arith.constant 1 : index"""

ADD = """scf.execute_region {
  %old = memref.load %data[%t] : memref<8xi32>
  %own = arith.index_cast %t : index to i32
  %new = arith.addi %old, %own : i32
  memref.store %new, %data[%t] : memref<8xi32>
  scf.yield
}"""
STEP = f"{ADD}\ngpu.barrier\n"
LOOP = f"scf.for %i = %c0 to %n step %c1 {{\n{STEP}}}\n"
TREE = """scf.execute_region {
  %c128 = arith.constant 128 : index
  scf.while (%half = %c128) : (index) -> index {
    %more = arith.cmpi ugt, %half, %c0 : index
    scf.condition(%more) %half : index
  } do {
  ^bb0(%half: index):
    STEP
    %next = arith.shrui %half, %c1 : index
    scf.yield %next : index
  }
  scf.yield
}
""".replace("STEP", STEP)

# Without the padding, the driver's table moves at the loop of each. With how often each adds.
CASES = {
    "straight": (STEP * 47 + LOOP, 47 + 3),
    "twice-as-long": (STEP * 95 + LOOP, 95 + 3),
    "unrolled": (TREE * 5 + STEP * 7 + LOOP, 47 + 3),
}


def source_of(body):
    return kernel(
        "%data: memref<8xi32>, %n: index", f"{START}\n{body}", "workgroup_size = [8, 1, 1]"
    )


def padding_of(body):
    text = built(source_of(body), OPENCL)[1]
    padding = text.partition("OpConvertUToPtr")[2].partition("OpBranch")[0]
    return padding.count("OpControlBarrier")


@pytest.mark.parametrize(
    ("name", "barriers"), [("straight", 97), ("twice-as-long", 193), ("unrolled", 97)]
)
@fails_without(padding_barriers.QUIRK)
def test_the_padding_is_longer_than_the_kernel(name, barriers):
    assert padding_of(CASES[name][0]) == barriers


def test_an_ordinary_kernel_has_none():
    assert padding_of(TREE * 2 + LOOP * 2 + STEP * 4) == 0


def check(name):
    body, additions = CASES[name]
    data, _ = Program(source_of(body), OPENCL).run([np.ones(8, "i4"), 3])
    np.testing.assert_array_equal(data, 1 + additions * np.arange(8))


def test_another_driver_drops_it():
    check("straight")


@pytest.mark.system
@pytest.mark.parametrize("name", CASES)
@fails_without(padding_barriers.QUIRK, match="sycl-kernel-reduce-cross-barrier-values")
def test_the_driver_does_not_use_freed_memory(name):
    with using("intel"):
        check(name)
