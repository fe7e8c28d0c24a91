import re

import numpy as np

from gpuspv.lowering.quirks import distinct_names
from tests.lowering.sources import built, kernel
from tests.quirks.switching import fails_without
from tests.support.kernels import OPENCL, run_kernel

TWICE = "func.func @llvm.twice(%x: i32) -> i32 { %y = arith.addi %x, %x : i32 return %y : i32 }"
ARGUMENTS = "%x: i32, %out: memref<i32>"
BODY = """%y = func.call @llvm.twice(%x) : (i32) -> i32
memref.store %y, %out[] : memref<i32>"""


@fails_without(distinct_names.QUIRK)
def test_a_function_may_be_named_like_an_intrinsic():
    source = kernel(ARGUMENTS, BODY, beside=TWICE)
    assert run_kernel(source, OPENCL, [np.int32(21), np.zeros((), np.int32)])[1] == 42


@fails_without(distinct_names.QUIRK)
def test_each_kernel_s_copy_of_a_function_has_its_own_name():
    other = f"gpu.func @other({ARGUMENTS}) kernel {{ {BODY}\n gpu.return }}"
    text = built(kernel(ARGUMENTS, BODY, beside=f"{TWICE}\n{other}"), OPENCL)[1]
    assert len(set(re.findall(r'OpName %\w+ "(.*twice.*)"', text))) == 2
