"""Parallel loops, index splitting, scans and reshapes inside kernels."""

import numpy as np
import pytest

from tests.lowering.sources import kernel
from tests.support.kernels import TARGETS, run_kernel, target_id

SOURCE = kernel(
    "%in: memref<3x4xi32>, %out: memref<7x12xi32>",
    """
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c3 = arith.constant 3 : index
    %c4 = arith.constant 4 : index
    %seed = arith.constant 100 : i32
    %sum = scf.parallel (%i, %j) = (%c0, %c1) to (%c3, %c4) step (%c1, %c1) init (%seed) -> i32 {
      %v = memref.load %in[%i, %j] : memref<3x4xi32>
      scf.reduce(%v : i32) {
      ^bb0(%a: i32, %b: i32):
        %s = arith.addi %a, %b : i32
        scf.reduce.return %s : i32
      }
    }
    affine.store %sum, %out[0, 0] : memref<7x12xi32>
    %most = affine.parallel (%i, %j) = (0, max(0, 1)) to (3, min(4, 3)) reduce ("maxs") -> i32 {
      %v = affine.load %in[%i, %j] : memref<3x4xi32>
      affine.yield %v : i32
    }
    affine.store %most, %out[0, 1] : memref<7x12xi32>
    scf.forall (%k) in (12) {
      %at:2 = affine.delinearize_index %k into (%c4, 3) : index, index
      %v = memref.load %in[%at#1, %at#0] : memref<3x4xi32>
      %back = affine.linearize_index [%at#0, %at#1] by (%c3) : index
      memref.store %v, %out[%c1, %back] : memref<7x12xi32>
    }
    %all = affine.vector_load %in[0, 0] : memref<3x4xi32>, vector<3x4xi32>
    %ones = arith.constant dense<1> : vector<4xi32>
    %sums, %last = vector.scan <add>, %all, %ones {inclusive = false, reduction_dim = 0}
        : vector<3x4xi32>, vector<4xi32>
    affine.vector_store %sums, %out[2, 0] : memref<7x12xi32>, vector<3x4xi32>
    affine.vector_store %last, %out[5, 0] : memref<7x12xi32>, vector<4xi32>
    %shape = memref.alloca() : memref<2xindex>
    affine.store %c4, %shape[0] : memref<2xindex>
    affine.store %c3, %shape[1] : memref<2xindex>
    %tall = memref.reshape %in(%shape) : (memref<3x4xi32>, memref<2xindex>) -> memref<?x?xi32>
    %cell = memref.alloca_scope -> i32 {
      %v = memref.load %tall[%c3, %c1] : memref<?x?xi32>
      memref.alloca_scope.return %v : i32
    }
    affine.store %cell, %out[6, 0] : memref<7x12xi32>
    """,
)


@pytest.mark.parametrize("target", TARGETS, ids=target_id)
def test_loop_nests_scans_and_reshapes(target):
    values = np.random.default_rng(1).permutation(12).astype(np.int32).reshape(3, 4) - 20
    expected = np.zeros((7, 12), np.int32)
    expected[0, :2] = 100 + values[:, 1:].sum(), values[:, 1:3].max()
    expected[1] = values.T.flatten()
    expected[2:5, :4] = 1 + values.cumsum(axis=0) - values
    expected[5, :4] = expected[4, :4]
    expected[6, 0] = values.reshape(4, 3)[3, 1]
    _, out = run_kernel(SOURCE, target, [values, np.zeros_like(expected)])
    np.testing.assert_array_equal(out, expected)
