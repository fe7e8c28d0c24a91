import numpy as np
import pytest

from gpuspv.lowering.quirks import negated_zero_divisions
from tests.lowering.sources import kernel
from tests.quirks.switching import fails_without
from tests.support.kernels import RICH_VULKAN, run_kernel

ZEROS = [0.0, -0.0]


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
@fails_without(negated_zero_divisions.QUIRK)
def test_constant_zeros_on_either_side(dtype):
    pair = f"vector<2xf{np.finfo(dtype).bits}>"
    memref = f"memref<?x{pair}>"
    body = f"""%i = gpu.block_id x
    %zeros = arith.constant dense<{ZEROS}> : {pair}
    %x = memref.load %first[%i] : {memref}
    %a = arith.divf %zeros, %x : {pair}
    %b = arith.divf %x, %zeros : {pair}
    memref.store %a, %first[%i] : {memref}
    memref.store %b, %second[%i] : {memref}"""
    source = kernel(f"%first: {memref}, %second: {memref}", body)
    x = np.array([[number] * 2 for number in (np.nan, -np.inf, 0, -1, 2.5)], dtype)
    results = run_kernel(source, RICH_VULKAN, [x.copy(), x.copy()], grid=(len(x), 1, 1))
    with np.errstate(all="ignore"):
        expected = [dtype(ZEROS) / x, x / dtype(ZEROS)]
    assert str(results[0]) == str(expected[0]) and str(results[1]) == str(expected[1])
