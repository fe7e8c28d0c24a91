import re

import numpy as np
import pytest

from gpuspv.lowering.quirks import empty_loop_headers
from tests.lowering.sources import built, kernel
from tests.quirks.switching import fails_without
from tests.support.kernels import OPENCL, Program
from tests.support.spirv import assemble, disassemble
from tests.support.tools import using

STEPS = 5

START = """%t = gpu.thread_id x
%x = memref.load %data[%t] : memref<8xi32>
%y = arith.muli %x, %x : i32
%zero = arith.constant 0 : i32
%one = arith.constant 1 : i32
%cells = memref.alloca() : memref<2xi32>
affine.store %x, %cells[0] : memref<2xi32>
affine.store %y, %cells[1] : memref<2xi32>"""

# Each step adds `%b` and the subgroup's total of `%a` to a sum, and hands on `%c` and `%d`.
LOOP = """%r:4 = scf.while (%i = %steps, %s = %zero, %p = %x, %q = %y)
    : (i32, i32, i32, i32) -> (i32, i32, i32, i32) {{
  {before}
  %total = gpu.subgroup_reduce add {a} : (i32) -> i32
  %term = arith.addi %total, {b} : i32
  %sum = arith.addi %s, %term : i32
  {after}
  %again = arith.cmpi sgt, %left, %zero : i32
  scf.condition(%again) %left, %sum, {c}, {d} : i32, i32, i32, i32
}} do {{
^bb0(%e: i32, %f: i32, %g: i32, %h: i32):
  scf.yield %e, %f, %g, %h : i32, i32, i32, i32
}}
memref.store %r#1, %data[%t] : memref<8xi32>"""

COUNT = "%left = arith.subi %i, %one : i32"
SWAP = """%a = affine.load %cells[0] : memref<2xi32>
  %b = affine.load %cells[1] : memref<2xi32>
  affine.store %b, %cells[0] : memref<2xi32>
  affine.store %a, %cells[1] : memref<2xi32>"""
TRIPLE = """%twice = arith.addi %p, %p : i32
  %a = arith.addi %twice, %p : i32"""

# The loop, and what one step makes of its two values.
CASES = {
    "computed": (
        LOOP.format(before=TRIPLE, a="%p", b="%a", c="%a", d="%q", after=COUNT),
        lambda p, q: (p.sum() + 3 * p, 3 * p, q),
    ),
    "swapped": (
        LOOP.format(before="", a="%p", b="%q", c="%q", d="%p", after=COUNT),
        lambda p, q: (p.sum() + q, q, p),
    ),
    "swapped-in-memory": (
        LOOP.format(before=SWAP, a="%a", b="%b", c="%p", d="%q", after=COUNT),
        lambda p, q: (p.sum() + q, q, p),
    ),
}


def source_of(name):
    body = f"{START}\n{CASES[name][0]}"
    return kernel("%data: memref<8xi32>, %steps: i32", body, "workgroup_size = [8, 1, 1]")


def starts_with_a_barrier(source):
    text = built(source, OPENCL)[1]
    return re.search(r"OpLoopMerge.*\n.*OpBranch.*\n.*OpLabel\n.*OpControlBarrier", text)


@fails_without(empty_loop_headers.QUIRK)
def test_a_step_starts_with_a_barrier():
    assert starts_with_a_barrier(source_of("computed"))


def test_not_in_a_module_without_subgroups():
    reduction = "gpu.subgroup_reduce add %p : (i32) -> i32"
    source = source_of("computed").replace(reduction, "arith.addi %p, %p : i32\ngpu.barrier")
    assert not starts_with_a_barrier(source)


def check(program, name):
    x = np.arange(1, 9, dtype="i4")
    expected, p, q = 0, x, x * x
    for _ in range(STEPS):
        term, p, q = CASES[name][1](p, q)
        expected += term
    np.testing.assert_array_equal(program.run([x, STEPS])[0], expected)


@pytest.mark.parametrize("name", CASES)
def test_the_loop_computes_the_same(name):
    check(Program(source_of(name), OPENCL), name)


@pytest.mark.system
@pytest.mark.parametrize("name", CASES)
@fails_without(empty_loop_headers.QUIRK)
def test_each_emulated_lane_keeps_its_own_values(name):
    program = Program(source_of(name), OPENCL)
    # The hint that the runtime adds to a kernel that the driver has failed to vectorise.
    text = re.sub(
        r"OpEntryPoint Kernel (%\w+).*",
        r"\g<0>\nOpExecutionMode \1 VecTypeHint 262146",
        disassemble(program.artefact.binary),
    )
    program.artefact = program.artefact._replace(binary=assemble(text, "--target-env", "spv1.3"))
    with using("intel"):
        check(program, name)
