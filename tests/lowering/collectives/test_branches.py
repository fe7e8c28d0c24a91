"""Collective ops in branches that only some threads take."""

import re

import numpy as np
import pytest

from tests.lowering.sources import built, kernel
from tests.support.kernels import OPENCL, RICH_VULKAN, TARGETS, run_kernel, target_id

BLOCK = "workgroup_size = [8, 4, 1]"
THREAD = """%c0 = arith.constant 0 : index
%c8 = arith.constant 8 : index
%tx = gpu.thread_id x
%ty = gpu.thread_id y
%row = arith.muli %ty, %c8 : index
%t = arith.addi %row, %tx : index"""


@pytest.mark.parametrize("target", TARGETS, ids=target_id)
def test_all_reduce_counts_only_the_threads_in_its_branch(target):
    cell = "memref<i32, strided<[], offset: ?>>"
    body = f"""{THREAD}
    %n = memref.dim %in, %c0 : memref<?xi32>
    %inside = arith.cmpi ult, %t, %n : index
    scf.if %inside {{
      %view = memref.subview %out[%t] [1] [1] : memref<32xi32> to {cell}
      %x = memref.load %in[%t] : memref<?xi32>
      %hundred = arith.constant 100 : i32
      %is_odd = arith.trunci %x : i32 to i1
      %y = scf.if %is_odd -> i32 {{
        %sum = gpu.all_reduce add %x {{}} : (i32) -> i32
        scf.yield %sum : i32
      }} else {{
        %least = gpu.all_reduce minsi %x {{}} : (i32) -> i32
        %share = arith.divsi %hundred, %x : i32
        %both = arith.addi %least, %share : i32
        scf.yield %both : i32
      }}
      %z = arith.addi %y, %hundred : i32
      memref.store %z, %view[] : {cell}
    }}"""
    source = kernel("%in: memref<?xi32>, %out: memref<32xi32>", body, BLOCK)
    x = np.arange(3, 24, dtype=np.int32)
    found = run_kernel(source, target, [x, np.full(32, -1, np.int32)])[1]
    expected = np.where(x % 2, x[x % 2 == 1].sum(), 4 + 100 // x) + 100
    assert found.tolist() == [*expected, *[-1] * 11]


@pytest.mark.parametrize("target", [RICH_VULKAN, OPENCL], ids=target_id)
def test_the_first_subgroup_finishes_a_sum(target):
    partials = "memref<32xf32, 3>"
    body = f"""{THREAD}
    %partials = memref.alloc() : {partials}
    %lane = gpu.lane_id
    %subgroup = gpu.subgroup_id : index
    %count = gpu.num_subgroups : index
    %x = memref.load %in[%t] : memref<32xf32>
    %partial = gpu.subgroup_reduce add %x uniform : (f32) -> f32
    memref.store %partial, %partials[%subgroup] : {partials}
    gpu.barrier
    %is_first = arith.cmpi eq, %subgroup, %c0 : index
    scf.if %is_first {{
      %has_term = arith.cmpi ult, %lane, %count : index
      scf.if %has_term {{
        %term = memref.load %partials[%lane] : {partials}
        %one = arith.constant 1 : i32
        %width = arith.index_cast %count : index to i32
        %neighbour, %valid = gpu.shuffle xor %term, %one, %width : f32
        %pair = arith.addf %term, %neighbour : f32
        %twice = gpu.subgroup_reduce add %pair : (f32) -> f32
        memref.store %twice, %out[%t] : memref<32xf32>
      }}
    }}"""
    source = kernel("%in: memref<32xf32>, %out: memref<32xf32>", body, BLOCK)
    x = np.arange(32, dtype=np.float32)
    found = run_kernel(source, target, [x, np.zeros_like(x)])[1]
    assert found.tolist() == [2 * x.sum()] * 4 + [0] * 28


def test_on_vulkan_a_branch_that_all_threads_take_alike_skips_the_op():
    body = "scf.if %wanted { %y = gpu.all_reduce add %x {} : (f32) -> f32 }"
    arguments = "%flag: i32, %x: f32"
    source = kernel(arguments, f"%wanted = arith.trunci %flag : i32 to i1\n{body}", BLOCK)
    text = built(source, "vulkan1.0")[1]
    first_merge = re.search(r"OpSelectionMerge (%\w+)", text)[1]
    assert text.rindex("OpControlBarrier") < text.index(f"{first_merge} = OpLabel")
