"""`gpu.all_reduce` on the drivers."""

import re
from math import prod

import numpy as np
import pytest

from gpuspv.lowering.core import device_type
from tests.lowering.collectives.threads import (
    DTYPES,
    assert_same,
    kinds_of,
    launch,
    per_thread,
    reduce,
    special_terms,
    terms,
)
from tests.lowering.sources import built, kernel
from tests.support.kernels import (
    BARE_VULKAN,
    OPENCL,
    RICH_VULKAN,
    SUBGROUP_VULKAN,
    TARGETS,
    Program,
    on_every_target,
    target_id,
)
from tests.targets.envs import env

TOO_LARGE = pytest.mark.not_on("swiftshader", reason="blocks have at most 256 threads")

ADD = "%y = gpu.all_reduce add %x uniform {} : (i32) -> i32"

# Composes maps v -> a * v + b on 16 bits, which is associative but not commutative.
COMPOSE = """%y = gpu.all_reduce %x uniform {
^bb0(%f: i32, %g: i32):
  %sixteen = arith.constant 16 : i32
  %mask = arith.constant 65535 : i32
  %a = arith.shrui %g, %sixteen : i32
  %fa = arith.shrui %f, %sixteen : i32
  %product = arith.muli %a, %fa : i32
  %high = arith.shli %product, %sixteen : i32
  %scaled = arith.muli %a, %f : i32
  %sum = arith.addi %scaled, %g : i32
  %low = arith.andi %sum, %mask : i32
  %h = arith.ori %high, %low : i32
  gpu.yield %h : i32
} : (i32) -> i32"""


def composed(maps):
    a, b = 1, 0
    for packed in maps.view(np.uint32).tolist():
        a, b = a * (packed >> 16) % 65536, (b * (packed >> 16) + packed) % 65536
    return np.uint32(a << 16 | b).view(np.int32)


@pytest.mark.parametrize(
    ("target", "scalar"),
    [(t, s) for t in TARGETS for s in DTYPES if t != BARE_VULKAN or "64" not in s],
    ids=target_id,
)
def test_every_kind_and_type(target, scalar):
    block, kinds = (11, 2, 2), kinds_of(scalar)
    steps = [f"%y = gpu.all_reduce {kind} %x {{}} : ({scalar}) -> {scalar}" for kind in kinds]
    inputs = np.array([terms(scalar, kind, (16, prod(block))) for kind in kinds])
    if "f" in scalar:
        inputs[2:, :8] = special_terms(scalar, prod(block))
    outputs = launch(Program(per_thread(scalar, steps, block), target), inputs, block)
    for kind, given, found in zip(kinds, inputs, outputs, strict=True):
        assert_same(kind, found, reduce(kind, given.T)[:, None])


def check_sum_and_order(program, block):
    inputs = terms("i32", "add", (2, 2, prod(block))) | 1 << 16
    sums, maps = launch(program, inputs, block)
    assert_same("add", sums, reduce("add", inputs[0].T)[:, None])
    assert_same("region", maps, np.array([[composed(row)] for row in inputs[1]]))


@on_every_target
@pytest.mark.parametrize(
    "block",
    [(1, 1, 1), (1, 7, 1), (33, 1, 1), (256, 1, 1), pytest.param((16, 8, 8), marks=TOO_LARGE)],
)
def test_fixed_blocks(target, block):
    check_sum_and_order(Program(per_thread("i32", [ADD, COMPOSE], block), target), block)


@on_every_target
@pytest.mark.parametrize(
    "blocks",
    [[(1, 1, 1), (5, 3, 2)], pytest.param([(257, 1, 1), (10, 10, 10)], marks=TOO_LARGE)],
    ids=["one-round", "several-rounds"],
)
def test_blocks_that_the_launch_chooses(target, blocks):
    program = Program(per_thread("i32", [ADD, COMPOSE], None), target)
    for block in blocks:
        check_sum_and_order(program, block)


@pytest.mark.parametrize("target", [SUBGROUP_VULKAN], ids=target_id)
@pytest.mark.parametrize("block", [(11, 2, 2), (256, 1, 1)])
def test_subgroups_share_the_work(target, block):
    check_sum_and_order(Program(per_thread("i32", [ADD, COMPOSE], block), target), block)


def test_no_subgroup_instruction_counts_on_lanes_meeting_again_in_a_branch():
    body = "%y = gpu.all_reduce add %x uniform {} : (i32) -> i32"
    text = built(kernel("%x: i32", body, "workgroup_size = [256, 1, 1]"), SUBGROUP_VULKAN)[1]
    assert "OpGroupNonUniformIAdd" in text
    for merge in re.finditer(r"Op(?:Selection|Loop)Merge (%\w+)", text):
        assert "OpGroup" not in text[merge.end() : text.index(f"{merge[1]} = OpLabel")]


@pytest.mark.also_on("intel")
def test_a_block_with_more_threads_than_the_memory_has_cells():
    block = (50, 50, 1)
    check_sum_and_order(Program(per_thread("i32", [ADD, COMPOSE], block), OPENCL), block)


@on_every_target
def test_in_a_loop_and_in_a_function(target):
    function = f"func.func @total(%x: i32) -> i32 {{\n{ADD}\nreturn %y : i32\n}}"
    loop = """%zero = arith.constant 0 : index
    %one = arith.constant 1 : index
    %y = scf.for %i = %zero to %b step %one iter_args(%v = %x) -> i32 {
      %sum = func.call @total(%v) : (i32) -> i32
      %mixed = arith.xori %sum, %x : i32
      %least = gpu.all_reduce minsi %mixed {} : (i32) -> i32
      %next = arith.addi %least, %v : i32
      scf.yield %next : i32
    }"""
    block, inputs = (40, 1, 1), terms("i32", "add", (1, 4, 40))
    program = Program(per_thread("i32", [loop], block, beside=function), target)
    for rounds, (given, found) in enumerate(
        zip(inputs[0], launch(program, inputs, block)[0], strict=True)
    ):
        values = given
        for _ in range(rounds):
            values = values + (reduce("add", values) ^ given).min()
        assert_same("loop", found, values)


@on_every_target
def test_a_region_may_branch_and_use_narrow_types(target):
    saturating = """%y = gpu.all_reduce %x {
    ^bb0(%l: i8, %r: i8):
      %limit = arith.constant 100 : i8
      %sum = arith.addi %l, %r : i8
      %over = arith.cmpi ugt, %sum, %limit : i8
      cf.cond_br %over, ^limit, ^sum
    ^limit:
      gpu.yield %limit : i8
    ^sum:
      gpu.yield %sum : i8
    } : (i8) -> i8"""
    block = (36, 1, 1)
    inputs = np.array([[np.arange(36) % 3, np.arange(36)]], np.int8)
    outputs = launch(Program(per_thread("i8", [saturating], block), target), inputs, block)
    assert_same("region", outputs[0], np.array([[36], [100]], np.int8))


@pytest.mark.parametrize(
    ("target", "capabilities"),
    [
        ("vulkan1.0", {"Shader"}),
        ("vulkan1.1+GroupNonUniformShuffle", {"Shader"}),
        (RICH_VULKAN, {"Shader", "GroupNonUniform", "GroupNonUniformArithmetic"}),
        (env("1.0", "Kernel"), {"Kernel", "Addresses", "Int64"}),
        ("opencl3.0+Groups+GroupNonUniformArithmetic", {"Kernel", "Addresses", "Int64"}),
    ],
)
def test_subgroups_are_used_only_where_they_help(target, capabilities):
    record, _ = built(per_thread("i32", [ADD, ADD], (64, 1, 1)), target)
    assert set(record["capabilities"]) == capabilities
    assert record["kernels"][0]["workgroup_memory"] == 65 * 4


def in_a_loop_from_thread(axis, flag):
    body = f"""%t = gpu.thread_id {axis}
    scf.for %i = %t to %n step %n {{
      %y = gpu.all_reduce add %x {flag} {{}} : (f32) -> f32
    }}"""
    return kernel("%n: index, %x: f32", body, "workgroup_size = [8, 1, 1]")


@pytest.mark.parametrize("target", ["vulkan1.0", "opencl1.2"])
def test_threads_are_counted_only_in_a_loop_that_some_may_skip(target):
    assert "OpAtomicExchange" in built(in_a_loop_from_thread("x", ""), target)[1]
    assert "OpAtomicExchange" not in built(in_a_loop_from_thread("x", "uniform"), target)[1]
    assert "OpAtomicExchange" not in built(in_a_loop_from_thread("y", ""), target)[1]


@pytest.mark.parametrize("target", [BARE_VULKAN], ids=target_id)
def test_the_tree_that_a_gpu_takes(target, monkeypatch):
    # The runtime tells a kernel that it is on a CPU, unless the kernel listens elsewhere.
    monkeypatch.setattr(device_type, "IS_CPU_SPEC_ID", device_type.IS_CPU_SPEC_ID - 1)
    for block in (2, 1, 1), (1, 7, 1), (33, 1, 1), (256, 1, 1):
        test_fixed_blocks(target, block)
    test_every_kind_and_type(target, "f32")
    test_in_a_loop_and_in_a_function(target)
