"""The source's hints on unrolling."""

import re

import numpy as np
import pytest

from tests.lowering.sources import built, kernel
from tests.support.kernels import BARE_VULKAN, OPENCL, run_kernel, target_id

UNROLL = "spirv.loop_control = #spirv.loop_control<Unroll>"
HINTS = {
    UNROLL: "Unroll",
    "spirv.loop_control = #spirv.loop_control<DontUnroll>": "DontUnroll",
    "loop_annotation = #llvm.loop_annotation<unroll = <full = true>>": "Unroll",
    "loop_annotation = #llvm.loop_annotation<mustProgress = true, unroll = #never>": "DontUnroll",
    "llvm.loop_annotation = #llvm.loop_annotation<unroll = <count = 600 : i32>>": "Unroll",
    "llvm.loop_annotation = #llvm.loop_annotation<unroll = <count = 4 : i32>>": "None",
    "note = 1": "None",
}
COUNTED = """%t = gpu.thread_id x
%zero = arith.constant 0 : i32
%sum = affine.for %i = 0 to 600 iter_args(%total = %zero) -> i32 {{
  %x = memref.load %data[%i] : memref<600xi32>
  %next = arith.addi %total, %x : i32
  affine.yield %next : i32
}} {{{}}}
gpu.barrier
memref.store %sum, %data[%t] : memref<600xi32>"""
on_apis = pytest.mark.parametrize("target", [BARE_VULKAN, OPENCL], ids=target_id)


def counted(hint):
    source = kernel("%data: memref<600xi32>", COUNTED.format(hint), "workgroup_size = [4, 1, 1]")
    return f"#never = #llvm.loop_unroll<disable = true>\n{source}"


def controls(source, target):
    return re.findall(r"OpLoopMerge \S+ \S+ (\w+)", built(source, target)[1])


@pytest.mark.parametrize("hint", HINTS)
def test_a_hint_reaches_the_driver_on_both_apis(hint):
    assert controls(counted(hint), BARE_VULKAN) == controls(counted(hint), OPENCL) == [HINTS[hint]]


@on_apis
def test_an_unrolled_loop_reads_before_a_later_store(target):
    [data] = run_kernel(counted(UNROLL), target, [np.ones(600, np.int32)])
    assert data[:5].tolist() == [600] * 4 + [1]


def test_a_while_loop_takes_a_hint():
    body = f"""%last = scf.while (%x = %n) : (i32) -> i32 {{
      %more = arith.cmpi ugt, %x, %m : i32
      scf.condition(%more) %x : i32
    }} do {{
    ^bb0(%x: i32):
      %next = arith.subi %x, %m : i32
      scf.yield %next : i32
    }} attributes {{{UNROLL}}}
    memref.store %last, %out[] : memref<i32>"""
    assert controls(kernel("%n: i32, %m: i32, %out: memref<i32>", body), BARE_VULKAN) == ["Unroll"]
