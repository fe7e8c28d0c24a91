"""Collective ops that only some threads reach, in every kind of control flow."""

import re

import numpy as np
import pytest

from tests.lowering.sources import built, kernel, refusal
from tests.support.kernels import BARE_VULKAN, OPENCL, RICH_VULKAN, TARGETS, run_kernel, target_id
from tests.targets.envs import env

LANES, THREADS = 8, 32
OPENCL_GROUPS = "groups=opencl2.2"
OPENCL_SHUFFLE = "shuffle=opencl3.0+GroupNonUniformShuffle"
WITH_SUBGROUPS = (RICH_VULKAN, OPENCL, OPENCL_GROUPS, OPENCL_SHUFFLE)

_REGION = """{
^bb(%a: i32, %b: i32):
  %both = arith.addi %a, %b : i32
  gpu.yield %both : i32
}"""

# An op on %v, the size of its groups, and what it makes of the values of those that take part.
OPS = {
    "all_reduce": ("gpu.all_reduce add %v {} : (i32) -> i32", THREADS, np.sum),
    "region": (f"gpu.all_reduce %v {_REGION} : (i32) -> i32", THREADS, np.sum),
    "subgroup_reduce": ("gpu.subgroup_reduce minsi %v : (i32) -> i32", LANES, np.min),
    "cluster": ("gpu.subgroup_reduce add %v cluster(size = 4) : (i32) -> i32", 4, np.sum),
    "first": ("gpu.subgroup_broadcast %v, first_active_lane : i32", LANES, lambda v: v[0]),
    "last": ("gpu.subgroup_broadcast %v, specific_lane %last : i32", LANES, lambda v: v[-1]),
}

# Each runs STEP, which takes %v to %w, %n times: for a branch at most once. It takes %x to %y.
FLOWS = {
    "switch": """%y = scf.index_switch %n -> i32
        case 0 { scf.yield %x : i32 }
        default {
          %v = arith.addi %x, %zero : i32
          STEP
          scf.yield %w : i32
        }""",
    "early_exit": """%y = scf.execute_region -> i32 {
          %skips = arith.cmpi eq, %n, %c0 : index
          cf.cond_br %skips, ^leave, ^work(%x : i32)
        ^leave:
          scf.yield %x : i32
        ^work(%v: i32):
          STEP
          scf.yield %w : i32
        }""",
    "for": """%y = scf.for %i = %c0 to %n step %c1 iter_args(%v = %x) -> i32 {
          STEP
          scf.yield %w : i32
        }""",
    "call": """%y = scf.for %i = %c0 to %n step %c1 iter_args(%v = %x) -> i32 {
          %w = func.call @step(%v, %x, %lane, %zero) : (i32, i32, i32, i32) -> i32
          scf.yield %w : i32
        }""",
    "while": """%i, %y = scf.while (%i = %c0, %u = %x) : (index, i32) -> (index, i32) {
          %more = arith.cmpi ult, %i, %n : index
          scf.condition(%more) %i, %u : index, i32
        } do {
        ^bb0(%i: index, %v: i32):
          STEP
          %next = arith.addi %i, %c1 : index
          scf.yield %next, %w : index, i32
        }""",
    "in_the_test": """%i, %y = scf.while (%i = %c0, %v = %x) : (index, i32) -> (index, i32) {
          %more = arith.cmpi ult, %i, %n : index
          %u = scf.if %more -> i32 {
            STEP
            scf.yield %w : i32
          } else {
            scf.yield %v : i32
          }
          scf.condition(%more) %i, %u : index, i32
        } do {
        ^bb0(%i: index, %u: i32):
          %next = arith.addi %i, %c1 : index
          scf.yield %next, %u : index, i32
        }""",
    "blocks": """%y = scf.execute_region -> i32 {
          cf.br ^test(%c0, %x : index, i32)
        ^test(%i: index, %v: i32):
          %more = arith.cmpi ult, %i, %n : index
          cf.cond_br %more, ^work, ^leave
        ^work:
          STEP
          %next = arith.addi %i, %c1 : index
          cf.br ^test(%next, %w : index, i32)
        ^leave:
          scf.yield %v : i32
        }""",
}
BRANCHES = ("switch", "early_exit")


def source(op, flow, abi):
    highest = "%last = gpu.subgroup_reduce maxui %lane : (i32) -> i32" if "%last" in op else ""
    step = f"{highest}\n%shared = {op}\n%w = arith.addi %shared, %x : i32"
    body = f"""%c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %zero = arith.constant 0 : i32
    %tx = gpu.thread_id x
    %ty = gpu.thread_id y
    %lane = arith.index_cast %tx : index to i32
    %x = memref.load %data[%ty, %tx] : memref<4x8xi32>
    %steps = memref.load %counts[%ty, %tx] : memref<4x8xi32>
    %n = arith.index_cast %steps : i32 to index
    {flow.replace("STEP", step)}
    memref.store %y, %data[%ty, %tx] : memref<4x8xi32>"""
    function = f"""func.func @step(%v: i32, %x: i32, %lane: i32, %zero: i32) -> i32 {{
      {step}
      return %w : i32
    }}"""
    return kernel("%data: memref<4x8xi32>, %counts: memref<4x8xi32>", body, abi, function)


def expected(x, counts, size, combine):
    values = x.copy()
    for step in range(counts.max()):
        for first in range(0, THREADS, size):
            busy = first + np.flatnonzero(counts[first : first + size] > step)
            if busy.size:
                values[busy] = combine(values[busy]) + x[busy]
    return values


@pytest.mark.parametrize("flow", FLOWS)
@pytest.mark.parametrize(
    ("op", "target"),
    [
        pytest.param(op, target, id=f"{op}-{target_id(target)}")
        for op, (_, size, _) in OPS.items()
        for target in ((BARE_VULKAN, RICH_VULKAN, OPENCL) if size == THREADS else WITH_SUBGROUPS)
    ],
)
def test_only_the_threads_that_reach_the_op_take_part(op, target, flow):
    text, size, combine = OPS[op]
    random = np.random.default_rng(1)
    x, counts = (random.integers(*span, THREADS, np.int32) for span in ((1, 99), (0, 4)))
    counts[[0, -1]] = counts[LANES : 2 * LANES] = 0
    # Workgroup reductions take another path if the launch chooses the size.
    abi = "" if flow == "while" else "workgroup_size = [8, 4, 1]"
    found = run_kernel(source(text, FLOWS[flow], abi), target, [x, counts], block=(8, 4, 1))[0]
    steps = counts.clip(max=1) if flow in BRANCHES else counts
    assert found.tolist() == expected(x, steps, size, combine).tolist()


@pytest.mark.parametrize("target", [BARE_VULKAN, OPENCL], ids=target_id)
def test_a_region_keeps_its_order_if_all_threads_turn_out_to_take_part(target):
    keep_last = """gpu.all_reduce %v {
    ^bb(%a: i32, %b: i32):
      gpu.yield %b : i32
    } : (i32) -> i32"""
    x, counts = np.arange(THREADS, dtype=np.int32), np.ones(THREADS, np.int32)
    text = source(keep_last, FLOWS["early_exit"], "workgroup_size = [8, 4, 1]")
    assert run_kernel(text, target, [x, counts])[0].tolist() == (x + x[-1]).tolist()


@pytest.mark.parametrize("target", TARGETS, ids=target_id)
def test_threads_that_leave_a_loop_of_blocks_apart_keep_different_totals(target):
    body = """%t = gpu.thread_id x
    %one = arith.constant 1 : i32
    %all = arith.constant 16 : i32
    %steps = memref.load %data[%t] : memref<16xi32>
    cf.br ^loop(%one : i32)
    ^loop(%i: i32):
    %present = gpu.all_reduce add %one {} : (i32) -> i32
    %next = arith.addi %i, %one : i32
    %more = arith.cmpi slt, %i, %steps : i32
    cf.cond_br %more, ^loop(%next : i32), ^end
    ^end:
    %was_late = arith.cmpi slt, %present, %all : i32
    scf.if %was_late {
      %total = gpu.all_reduce add %steps {} : (i32) -> i32
      memref.store %total, %data[%t] : memref<16xi32>
    }"""
    source = kernel("%data: memref<16xi32>", body, "workgroup_size = [16, 1, 1]")
    [found] = run_kernel(source, target, [np.repeat(np.int32([1, 2]), 8)])
    assert found.tolist() == [1] * 8 + [16] * 8


@pytest.mark.parametrize("target", TARGETS, ids=target_id)
def test_nested_and_successive_loops_each_last_as_long_as_they_are_needed(target):
    inner = FLOWS["for"].replace("%y =", "%z =").replace("%v = %x", "%v = %u")
    nest = f"""%first = scf.for %j = %c0 to %n step %c1 iter_args(%u = %x) -> i32 {{
      {inner}
      scf.yield %z : i32
    }}
    {FLOWS["for"].replace("%v = %x", "%v = %first")}"""
    x, counts = np.arange(THREADS, dtype=np.int32), np.arange(THREADS, dtype=np.int32) % 3
    text = source(OPS["all_reduce"][0], nest, "workgroup_size = [8, 4, 1]")
    values = x.copy()
    for outer, step in [(0, 0), (0, 1), (1, 0), (1, 1), (0, 0), (0, 1)]:
        busy = counts > max(outer, step)
        values[busy] = values[busy].sum() + x[busy]
    assert run_kernel(text, target, [x, counts])[0].tolist() == values.tolist()


@pytest.mark.parametrize("flow", ["switch", "for", "blocks"])
@pytest.mark.parametrize("target", TARGETS, ids=target_id)
def test_the_threads_that_miss_a_partial_barrier_are_brought_to_it(target, flow):
    swap = """scf.execute_region -> i32 {
      %cells = memref.alloc() : memref<4x8xi32, 3>
      memref.store %v, %cells[%ty, %tx] : memref<4x8xi32, 3>
      gpu.barrier {gpuspv.partial}
      %theirs = affine.load %cells[3 - symbol(%ty), symbol(%tx)] : memref<4x8xi32, 3>
      gpu.barrier {gpuspv.partial}
      scf.yield %theirs : i32
    }"""
    text = source(swap, FLOWS[flow], "workgroup_size = [8, 4, 1]")
    text = re.sub(r"func.func @step.*return %w : i32\s*}", "", text, flags=re.DOTALL)
    x, counts = np.arange(THREADS, dtype=np.int32).reshape(4, 8), np.zeros((4, 8), np.int32)
    counts[[0, 3]] = 2
    values = x
    for _ in range(1 if flow in BRANCHES else 2):
        values = np.where(counts, values[::-1] + x, x)
    assert run_kernel(text, target, [x, counts])[0].tolist() == values.tolist()
    assert ("OpAtomicExchange" in built(text, target)[1]) == (flow not in BRANCHES)


def test_a_loop_that_subgroups_leave_apart_has_a_barrier_at_each_end():
    text = source(OPS["subgroup_reduce"][0], FLOWS["for"], "workgroup_size = [8, 4, 1]")
    code = built(text.replace("func.func @step", "func.func private @step"), OPENCL)[1]
    merge = re.search(r"OpLoopMerge (%\w+)", code)
    assert code[merge.end() : code.index(f"{merge[1]} = OpLabel")].count("OpControlBarrier") == 2


def test_the_cell_that_counts_threads_is_named_if_memory_runs_out():
    text = source(OPS["all_reduce"][0], FLOWS["for"], "workgroup_size = [8, 4, 1]")
    target = env(
        "1.0",
        "Shader",
        "SPV_KHR_storage_buffer_storage_class",
        "max_compute_shared_memory_size = 132",
    )
    assert "136 bytes of workgroup memory, 4 of them to count" in refusal(text, target).message
