"""The copy of a kernel that has the constants of its launches written into it."""

import numpy as np
import pytest

from gpuspv.abi.signature import Argument
from tests.support import drivers
from tests.support.kernels import BARE_VULKAN, OPENCL, program, target_id

SOURCE = """module attributes {gpu.container_module} {
  gpu.module @m {
    gpu.func @k(%end: index, %scale: f8E4M3FN, %last: memref<index>, %wide: memref<f32>) kernel {
      %x = arith.extf %scale : f8E4M3FN to f32
      memref.store %end, %last[] : memref<index>
      memref.store %x, %wide[] : memref<f32>
      gpu.return
    }
  }
  func.func @main(%last: memref<index>, %wide: memref<f32>) {
    %c1 = arith.constant 1 : index
    %end = arith.constant END : index
    %scale = arith.constant 1.5 : f8E4M3FN
    gpu.launch_func @m::@k blocks in (%c1, %c1, %c1) threads in (%c1, %c1, %c1)
        args(%end : index, %scale : f8E4M3FN, %last : memref<index>, %wide : memref<f32>)
    return
  }
}"""


def launch(target, end, scale_bits):
    results = np.array(0, np.int64), np.array(0, np.float32)
    built = program(SOURCE.replace("END", str(end)), target)
    end_type, _, *memrefs = built.signatures["k"].arguments
    as_bits = built.signatures["k"]._replace(arguments=(end_type, Argument("i8"), *memrefs))
    return drivers.run(built.artefact, "k", as_bits, [end, scale_bits, *results], (1, 1, 1))[2:]


@pytest.mark.parametrize("target", [BARE_VULKAN, OPENCL], ids=target_id)
def test_an_8_bit_float_is_compared_by_its_bits(target):
    assert launch(target, 7, 0x3C) == [7, 1.5]
    assert launch(target, 7, 0x01) == [7, 2**-9]


def test_an_index_that_is_written_in_need_not_fit_32_bits():
    assert launch(BARE_VULKAN, 2**63 - 1, 0x3C) == [2**63 - 1, 1.5]
