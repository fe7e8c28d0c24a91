from itertools import count

import numpy as np

from gpuspv.lowering.quirks import inlined_workgroup_memory
from tests.lowering.sources import kernel
from tests.quirks.switching import fails_without
from tests.support.kernels import OPENCL, run_kernel

STARTS = count(1000, 1000)
"""Workgroup memory may still hold the last launch's values."""

CELLS = "memref<8xi32, #gpu.address_space<workgroup>>"
BESIDE = f"""memref.global "private" @cells : {CELLS} = uninitialized
func.func @publish(%t: index, %x: i32) {{
  %cells = memref.get_global @cells : {CELLS}
  memref.store %x, %cells[%t] : {CELLS}
  return
}}"""
BODY = f"""%t = gpu.thread_id x
%x = memref.load %data[%t] : memref<8xi32>
func.call @publish(%t, %x) : (index, i32) -> ()
gpu.barrier
%cells = memref.get_global @cells : {CELLS}
%y = affine.load %cells[7 - symbol(%t)] : {CELLS}
memref.store %y, %data[%t] : memref<8xi32>"""


@fails_without(inlined_workgroup_memory.QUIRK)
def test_a_function_and_its_kernel_share_workgroup_memory():
    source = kernel("%data: memref<8xi32>", BODY, "workgroup_size = [8, 1, 1]", BESIDE)
    given = np.arange(8, dtype=np.int32) + next(STARTS)
    assert run_kernel(source, OPENCL, [given])[0].tolist() == given[::-1].tolist()
