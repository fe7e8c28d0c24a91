import re

import numpy as np
import pytest

from gpuspv.lowering.quirks import unconditional_barriers
from tests.lowering.sources import built, kernel
from tests.quirks.examples import assert_pocl_agrees_with_lavapipe
from tests.quirks.switching import fails_without
from tests.support.gpu_compilers import compile_for_intel
from tests.support.kernels import OPENCL, Program
from tests.support.spirv import assemble, disassemble
from tests.support.tools import using

SUM = "%total = gpu.subgroup_reduce add %v uniform : (i32) -> i32"
# Each subgroup takes as many steps as its count says, if that is below 5.
RAGGED = """%t = gpu.thread_id x
%subgroup = gpu.subgroup_id : index
%zero = arith.constant 0 : i32
%one = arith.constant 1 : i32
%five = arith.constant 5 : i32
%n = memref.load %counts[%subgroup] : memref<4xi32>
%own = memref.load %data[%t] : memref<32xi32>
%is_wanted = arith.cmpi slt, %n, %five : i32
scf.if %is_wanted {{
  %last = scf.for %i = %zero to %n step %one iter_args(%v = %own) -> i32 : i32 {{
    {}
    %next = arith.addi %total, %own : i32
    scf.yield %next : i32
  }}
  memref.store %last, %data[%t] : memref<32xi32>
}}"""
STEPS = {
    "marked": SUM,
    "proved": SUM.replace(" uniform", ""),
    "nested, through memory": """%done = scf.while (%j = %zero) : (i32) -> i32 {
      %more = arith.cmpi slt, %j, %n : i32
      scf.condition(%more) %j : i32
    } do {
    ^bb0(%j: i32):
      %sum = gpu.subgroup_reduce add %v : (i32) -> i32
      memref.store %sum, %data[%t] : memref<32xi32>
      %following = arith.addi %j, %one : i32
      scf.yield %following : i32
    }
    %total = memref.load %data[%t] : memref<32xi32>""",
}
TARGET = f"{OPENCL}+SubgroupDispatch"
ABI = "workgroup_size = [32, 1, 1], subgroup_size = 8"


@fails_without(unconditional_barriers.QUIRK)
def test_barriers_stand_in_branches():
    assert_pocl_agrees_with_lavapipe("conditional_barriers", "structured")


def ragged(step=SUM):
    return kernel("%data: memref<32xi32>, %counts: memref<4xi32>", RAGGED.format(step), ABI)


def check(program):
    own, counts = np.arange(32, dtype="i4").reshape(4, 8), np.array([3, 0, 7, 1], "i4")
    expected = own.copy()
    for row, count in enumerate(counts):
        for _ in range(count if count < 5 else 0):
            expected[row] = expected[row].sum() + own[row]
    np.testing.assert_array_equal(program.run([own.ravel(), counts])[0], expected.ravel())


def for_a_gpu(binary):
    text = re.sub(r"(OpSpecConstant \S+) 0", r"\1 1", disassemble(binary))
    return assemble(text, "--target-env", "spv1.2")


@pytest.mark.parametrize("step", STEPS.values(), ids=STEPS)
def test_a_loop_whose_subgroups_take_different_steps(step):
    assert "SpecId 1" in built(ragged(step), TARGET)[1]
    check(Program(ragged(step), TARGET))


@pytest.mark.parametrize(
    "step",
    [
        "%total = gpu.all_reduce add %v {} : (i32) -> i32",
        """%is_odd = arith.trunci %v : i32 to i1
        %total = scf.if %is_odd -> i32 {
          %part = gpu.subgroup_reduce add %v : (i32) -> i32
          scf.yield %part : i32
        } else { scf.yield %v : i32 }""",
    ],
    ids=["of the workgroup", "of some lanes"],
)
def test_a_loop_that_needs_every_thread_has_one_form(step):
    assert "SpecId" not in built(ragged(step), TARGET)[1]


@pytest.mark.system
@pytest.mark.parametrize("step", STEPS.values(), ids=STEPS)
def test_the_form_for_gpus_computes_the_same(step):
    program = Program(ragged(step), TARGET)
    with using("intel"):
        check(program)
        program.artefact = program.artefact._replace(binary=for_a_gpu(program.artefact.binary))
        check(program)


@pytest.mark.system
def test_the_form_for_gpus_has_no_barrier():
    binary = Program(ragged(), "opencl2.2+Groups").artefact.binary
    assert "sync.bar" in compile_for_intel(binary, simd=8)["k"].assembly
    assert "sync.bar" not in compile_for_intel(for_a_gpu(binary), simd=8)["k"].assembly
