import numpy as np
import pytest

from gpuspv.lowering.quirks import short_last_subgroup
from tests.lowering.sources import kernel
from tests.quirks.switching import fails_without
from tests.support.kernels import OPENCL, run_kernel

ONE = "%one = arith.constant 1 : i32"


@pytest.mark.parametrize(
    ("step", "expected"),
    [
        (f"{ONE}\n%y = gpu.subgroup_reduce add %one : (i32) -> i32", [8] * 16 + [4] * 4),
        ("%n = gpu.num_subgroups : index\n%y = index.castu %n : index to i32", [3] * 20),
    ],
    ids=["lanes", "subgroups"],
)
@fails_without(short_last_subgroup.QUIRK)
def test_twenty_threads_in_eights_are_counted(step, expected):
    body = f"%t = gpu.thread_id x\n{step}\nmemref.store %y, %out[%t] : memref<20xi32>"
    source = kernel("%out: memref<20xi32>", body, "workgroup_size = [20, 1, 1], subgroup_size = 8")
    [out] = run_kernel(source, f"{OPENCL}+SubgroupDispatch", [np.zeros(20, np.int32)])
    assert out.tolist() == expected
