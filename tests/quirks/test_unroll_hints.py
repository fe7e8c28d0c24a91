"""OpenCL drivers are asked to unroll short loops, and no others."""

import numpy as np
import pytest

from gpuspv.lowering.quirks import unroll_hints
from tests.lowering.sources import built, kernel
from tests.quirks.switching import fails_without
from tests.support.kernels import OPENCL, run_kernel


def summing(stop, more=""):
    body = f"""%start = arith.constant -2 : i32
    %stop = {stop} : i32
    %step = arith.constant 3 : i32
    %sum = scf.for %i = %start to %stop step %step iter_args(%s = %n) -> i32 : i32 {{
      {more}
      %next = arith.addi %s, %i : i32
      scf.yield %next : i32
    }}
    memref.store %sum, %out[] : memref<i32>"""
    return kernel("%n: i32, %out: memref<i32>", body)


@pytest.mark.also_on("intel")
@fails_without(unroll_hints.QUIRK)
def test_a_short_loop_is_unrolled_on_opencl():
    source = summing("arith.constant 20")
    assert "Unroll" in built(source, OPENCL)[1]
    assert "Unroll" not in built(source, "vulkan1.1")[1]
    found = run_kernel(source, OPENCL, [100, np.zeros((), np.int32)])[1]
    assert found == 100 + sum(range(-2, 20, 3))


@pytest.mark.parametrize(
    "source",
    [
        summing("arith.constant 3000"),
        summing("arith.constant -9"),
        summing("arith.addi %n, %n"),
        summing("arith.constant 20", "scf.execute_region { scf.yield }"),
    ],
    ids=["long", "empty", "unknown", "nested"],
)
def test_other_loops_are_left_alone(source):
    assert "Unroll" not in built(source, OPENCL)[1]


def stepping_down(step):
    body = f"""%start = arith.constant 64 : i32
    %one = arith.constant 1 : i32
    %last, %sum = scf.while (%i = %start, %s = %n) : (i32, i32) -> (i32, i32) {{
      %more = arith.cmpi uge, %i, %one : i32
      scf.condition(%more) %i, %s : i32, i32
    }} do {{
    ^bb0(%i: i32, %s: i32):
      %next = arith.{step} %i, %one : i32
      %more = arith.addi %s, %i : i32
      scf.yield %next, %more : i32, i32
    }}
    memref.store %sum, %out[] : memref<i32>"""
    return kernel("%n: i32, %out: memref<i32>", body)


@pytest.mark.also_on("intel")
@fails_without(unroll_hints.QUIRK)
def test_a_while_loop_is_unrolled_if_it_halves_a_constant():
    assert "Unroll" in built(stepping_down("shrui"), OPENCL)[1]
    assert "Unroll" not in built(stepping_down("subi"), OPENCL)[1]
    assert run_kernel(stepping_down("shrui"), OPENCL, [100, np.zeros((), np.int32)])[1] == 227
