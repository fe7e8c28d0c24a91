"""Tables, vectors and loops that are long enough to need other treatment."""

import numpy as np
import pytest

from tests.support.kernels import TARGETS, run_kernel, target_id

pytestmark = pytest.mark.parametrize("target", TARGETS, ids=target_id)


@pytest.mark.parametrize("count", [101, 40_001], ids=["embedded", "buffer"])
def test_a_table(target, count):
    table = np.random.default_rng(0).integers(-(2**15), 2**15, count, np.int16)
    source = f"""
    !table = memref<{table.size}xi16>
    gpu.module @kernels {{
      memref.global "private" constant @table : !table = dense<"0x{table.tobytes().hex()}">
      gpu.func @look_up(%places: memref<8xindex>, %out: memref<8xi16>) kernel {{
        %t = gpu.thread_id x
        %table = memref.get_global @table : !table
        %place = memref.load %places[%t] : memref<8xindex>
        %x = memref.load %table[%place] : !table
        memref.store %x, %out[%t] : memref<8xi16>
        gpu.return
      }}
    }}"""
    places = np.array([0, 1, 15, 16, 31, 32, 77, count - 1])
    _, out = run_kernel(source, target, [places, np.zeros(8, np.int16)], block=(8, 1, 1))
    np.testing.assert_array_equal(out, table[places])


def test_long_vectors_through_a_long_loop(target):
    source = """
    !tile = vector<3x11xi32>
    gpu.module @kernels {
      gpu.func @repeat(%data: memref<4x13xi32>, %count: index) kernel {
        %c0 = index.constant 0
        %c1 = index.constant 1
        %step = vector.load %data[%c1, %c1] : memref<4x13xi32>, !tile
        %total = scf.for %i = %c0 to %count step %c1 iter_args(%sum = %step) -> !tile {
          %next = arith.addi %sum, %step : !tile
          scf.yield %next : !tile
        }
        vector.store %total, %data[%c0, %c0] : memref<4x13xi32>, !tile
        gpu.return
      }
    }"""
    data = np.arange(52, dtype=np.int32).reshape(4, 13)
    expected = data.copy()
    expected[:3, :11] = data[1:, 1:12] * 100_001
    out, _ = run_kernel(source, target, [data, np.int64(100_000)], block=(1, 1, 1))
    np.testing.assert_array_equal(out, expected)
