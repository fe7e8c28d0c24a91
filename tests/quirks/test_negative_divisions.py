import numpy as np
import pytest

from gpuspv.lowering.quirks import negative_divisions
from tests.lowering.sources import built, kernel
from tests.quirks.switching import fails_without
from tests.support.kernels import RICH_VULKAN, run_kernel

ZEROS = [0.0, -0.0]


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
@fails_without(negative_divisions.QUIRK)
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


DIVIDE = """func.func @divide(%a: f32, %b: f32) -> f32 {
  %q = arith.divf %a, %b : f32
  return %q : f32
}"""
ZERO = "%zero = arith.constant 0.0 : f32\n"
DIVIDE_BY_Z = "\n%q = arith.divf %x, %z : f32\nmemref.store %q, %out[%c0] : memref<2xf32>"
HIDDEN_ZEROS = {
    "memory": f"""{ZERO}%own = memref.alloca() : memref<f32>
    memref.store %zero, %own[] : memref<f32>
    %z = memref.load %own[] : memref<f32>{DIVIDE_BY_Z}""",
    "while": f"""{ZERO}%z = scf.while (%a = %zero) : (f32) -> f32 {{
      %more = arith.cmpf ogt, %a, %zero : f32
      scf.condition(%more) %a : f32
    }} do {{ ^bb0(%b: f32): scf.yield %b : f32 }}{DIVIDE_BY_Z}""",
    "block": f"{ZERO}cf.br ^next(%zero : f32)\n^next(%z: f32):{DIVIDE_BY_Z}",
    "last step": f"""{ZERO}%c1 = arith.constant 1 : index
    %z = scf.for %i = %c0 to %c1 step %c1 iter_args(%a = %x) -> f32 {{
      scf.yield %zero : f32
    }}{DIVIDE_BY_Z}""",
    "call": """%zero = arith.constant 0.0 : f32
    %q = func.call @divide(%x, %zero) : (f32, f32) -> f32
    memref.store %q, %out[%c0] : memref<2xf32>""",
    "loop": """%c1 = arith.constant 1 : index
    %c2 = arith.constant 2 : index
    scf.for %i = %c0 to %c2 step %c1 {
      %n = arith.index_cast %i : index to i32
      %f = arith.sitofp %n : i32 to f32
      %q = arith.divf %x, %f : f32
      memref.store %q, %out[%i] : memref<2xf32>
    }""",
}


@pytest.mark.parametrize("case", HIDDEN_ZEROS)
@fails_without(negative_divisions.QUIRK)
def test_a_zero_that_only_the_driver_sees(case):
    body = f"%c0 = arith.constant 0 : index\n{HIDDEN_ZEROS[case]}"
    source = kernel("%x: f32, %out: memref<2xf32>", body, beside=DIVIDE)
    assert run_kernel(source, RICH_VULKAN, [-3.0, np.zeros(2, np.float32)])[1][0] == -np.inf


def test_other_divisions_stay_one_instruction():
    body = """%three = arith.constant 3.0 : f32
    %a = arith.divf %x, %three : f32
    %b = arith.divf %x, %a : f32
    memref.store %b, %out[] : memref<f32>"""
    _, text = built(kernel("%x: f32, %out: memref<f32>", body), RICH_VULKAN)
    assert text.count("OpFDiv") == 2 and "OpBitwise" not in text
