"""What OpenCL 1.2 demands of barriers and atomics, which spirv-val does not check."""

import re

from tests.lowering.sources import built, kernel

SEQUENTIALLY_CONSISTENT, ORDERS = 0x10, 0x1E
DEVICE, WORKGROUP = 1, 2

BODY = """%zero = index.constant 0
%one = index.constant 1
%t = gpu.thread_id x
%cell = memref.alloc() : memref<i32, 3>
scf.for %i = %zero to %t step %one {
  %sum = gpu.all_reduce add %x {} : (i32) -> i32
  %old = memref.atomic_rmw muli %sum, %cell[] : (i32, memref<i32, 3>) -> i32
  %older = memref.atomic_rmw addi %old, %out[] : (i32, memref<i32>) -> i32
}"""


def operands(pattern):
    source = kernel("%x: i32, %out: memref<i32>", BODY, "workgroup_size = [8, 1, 1]")
    found = re.findall(pattern, built(source, "opencl1.2")[1])
    return {tuple(map(int, numbers)) for numbers in found}


def test_barriers_are_sequentially_consistent_within_the_workgroup():
    barriers = operands(r"OpControlBarrier \S+ %uint_(\d+) %uint_(\d+)")
    kinds = {(scope, semantics & ORDERS) for scope, semantics in barriers}
    assert kinds == {(WORKGROUP, SEQUENTIALLY_CONSISTENT)}


def test_atomics_are_relaxed_across_the_device():
    assert operands(r"OpAtomic\w+ \S+ \S+ %uint_(\d+) %uint_(\d+)") == {(DEVICE, 0)}
