"""Large vector ops become loops: the values stay right, and the code does not grow with them."""

import numpy as np
import pytest

import gpuspv
from tests.support.kernels import on_both_apis, run_kernel

PRODUCT = """{
  indexing_maps = [affine_map<(m, n, k) -> (m, k)>, affine_map<(m, n, k) -> (k, n)>,
                   affine_map<(m, n, k) -> (m, n)>],
  iterator_types = ["parallel", "parallel", "reduction"]}"""


def kernel(size, scalar, body, beside=""):
    """`body` makes `%r` from `%v`, which is the whole of a square buffer."""
    return f"""
    !t = {scalar}
    !v = vector<{size}x{size}x{scalar}>
    !row = vector<{size}x{scalar}>
    !mask = vector<{size}x{size}xi1>
    !m = memref<{size}x{size}x{scalar}>
    gpu.module @kernels {{
      {beside}
      gpu.func @k(%m: !m, %n: index) kernel {{
        %c0 = arith.constant 0 : index
        %c1 = arith.constant 1 : index
        %v = vector.load %m[%c0, %c0] : !m, !v
        {body}
        vector.store %r, %m[%c0, %c0] : !m, !v
        gpu.return
      }}
    }}"""


def run(target, data, body, beside=""):
    scalar = {"int32": "i32", "float16": "f16"}[data.dtype.name]
    source = kernel(len(data), scalar, body, beside)
    return run_kernel(source, target, [data, np.int64(3)], block=(1, 1, 1))[0]


def numbers(size):
    return np.random.default_rng(size).integers(-9, 10, (size, size), np.int32)


@on_both_apis
def test_a_half_precision_product_rounds_after_every_step(target):
    data = np.random.default_rng(0).normal(size=(16, 16)).astype(np.float16)
    expected = data.copy()
    for k in range(16):
        expected += data[:, k, None] * data[k]
    body = f"%r = vector.contract {PRODUCT} %v, %v, %v : !v, !v into !v"
    np.testing.assert_array_equal(run(target, data, body), expected)


@on_both_apis
def test_a_product_of_a_quarter_of_a_million_terms(target):
    data = numbers(64)
    body = f"%r = vector.contract {PRODUCT} %v, %v, %v : !v, !v into !v"
    np.testing.assert_array_equal(run(target, data, body), data @ data + data)


@on_both_apis
def test_loops_and_branches_swap_and_update_large_vectors(target):
    body = """
    %turned = vector.transpose %v, [1, 0] : !v to !v
    %steps, %a, %b = scf.for %i = %c0 to %n step %c1
        iter_args(%count = %c0, %x = %v, %y = %turned) -> (index, !v, !v) {
      %row = vector.extract %x[%i] : !row from !v
      %first = vector.insert %row, %y[0] : !row into !v
      %both = vector.insert %row, %first[19] : !row into !v
      %is_odd = arith.index_cast %i : index to i1
      %z = scf.if %is_odd -> !v {
        %sum = arith.addi %both, %y : !v
        scf.yield %sum : !v
      } else {
        scf.yield %both : !v
      }
      %more = arith.addi %count, %c1 : index
      scf.yield %more, %z, %x : index, !v, !v
    }
    %r, %none = scf.while (%left = %steps, %total = %a) : (index, !v) -> (!v, index) {
      %goes_on = arith.cmpi ne, %left, %c0 : index
      scf.condition(%goes_on) %total, %left : !v, index
    } do {
    ^bb0(%total: !v, %left: index):
      %less = arith.subi %left, %c1 : index
      %next = arith.subi %total, %b : !v
      scf.yield %less, %next : index, !v
    }"""
    data = numbers(20)
    x, y = data, data.T
    for i in range(3):
        both = y.copy()
        both[[0, 19]] = x[i]
        x, y = both + y if i % 2 else both, x
    np.testing.assert_array_equal(run(target, data, body), x - 3 * y)


@on_both_apis
def test_a_large_constant_and_a_long_shuffle_become_tables(target):
    data, constant = numbers(24), numbers(25)[1:, 1:]
    rows = np.random.default_rng(0).permutation(48)[:24]
    body = f"""
    %constant = arith.constant dense<{constant.tolist()}> : !v
    %r = vector.shuffle %v, %constant {rows.tolist()} : !v, !v"""
    np.testing.assert_array_equal(run(target, data, body), np.concatenate([data, constant])[rows])


POWER = """
    func.func @power(%x: !v, %n: index) -> (index, !v) {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %cell = memref.alloca() : memref<2x!v>
      memref.store %x, %cell[%c1] : memref<2x!v>
      cf.br ^loop(%c1, %x : index, !v)
    ^loop(%i: index, %total: !v):
      %factor = memref.load %cell[%c1] : memref<2x!v>
      %next = arith.muli %total, %factor : !v
      %j = arith.addi %i, %c1 : index
      %goes_on = arith.cmpi ult, %i, %n : index
      cf.cond_br %goes_on, ^loop(%j, %next : index, !v), ^done(%total : !v)
    ^done(%result: !v):
      return %i, %result : index, !v
    }"""
CALLS = """
    %a:2 = func.call @power(%v, %n) : (!v, index) -> (index, !v)
    %b:2 = func.call @power(%a#1, %a#0) : (!v, index) -> (index, !v)
    %r = arith.subi %b#1, %a#1 : !v"""


@on_both_apis
def test_functions_blocks_and_memrefs_take_large_vectors(target):
    data = numbers(32)
    np.testing.assert_array_equal(run(target, data, CALLS, POWER), data**9 - data**3)
    assert len(gpuspv.compile(kernel(32, "i32", CALLS, POWER), target)[0].binary) < 24_000


BODIES = {
    "contraction": f"%r = vector.contract {PRODUCT} %v, %v, %v : !v, !v into !v",
    "outer product": """%row = vector.extract %v[%n] : !row from !v
        %r = vector.outerproduct %row, %row, %v : !row, !row""",
    "reduction": """%row = vector.extract %v[1] : !row from !v
        %sums = vector.multi_reduction <add>, %v, %row [1] : !v to !row
        %sum = vector.reduction <add>, %sums : !row into !t
        %r = vector.insert %sum, %v[%n, %n] : !t into !v""",
    "scan": """%row = vector.extract %v[1] : !row from !v
        %r, %last = vector.scan <add>, %v, %row {inclusive = true, reduction_dim = 0} : !v, !row""",
    "masked transfer": """%mask = vector.create_mask %n, %n : !mask
        %pad = arith.constant 1.0 : !t
        %r = vector.transfer_read %m[%n, %n], %pad, %mask : !m, !v""",
    "elementwise": "%e = math.exp %v : !v\n%r = vector.fma %e, %v, %v : !v",
}


@pytest.mark.parametrize("name", BODIES)
def test_the_code_is_short_whatever_the_size(name):
    (artefact,) = gpuspv.compile(kernel(100, "f16", BODIES[name]), "vulkan1.0")
    assert len(artefact.binary) < 12_000
