"""Which barriers order accesses to buffers."""

import re

import numpy as np
import pytest

from tests.lowering.sources import built, kernel
from tests.support.kernels import BARE_VULKAN, OPENCL, TARGETS, Program

BUFFER = "memref<8xi32>"
SHARED = "memref<8xi32, #gpu.address_space<workgroup>>"
ARGUMENTS = f"%a: {BUFFER}, %b: {BUFFER}, %n: index, %c: i1"
START = f"""%t = gpu.thread_id x
%c0 = arith.constant 0 : index
%c1 = arith.constant 1 : index
%one = arith.constant 1 : i32
%shared = memref.alloc() : {SHARED}
%private = memref.alloca() : {BUFFER}
"""
FUNCTIONS = f"""func.func @wait() {{ gpu.barrier
  return }}
func.func @write(%m: {BUFFER}, %t: index, %x: i32) {{
  memref.store %x, %m[%t] : {BUFFER}
  return
}}"""

WORDS = {
    "|": "gpu.barrier",
    "read": f"%x$ = memref.load %a[%t] : {BUFFER}\nmemref.store %x$, %shared[%t] : {SHARED}",
    "write": f"memref.store %one, %b[%t] : {BUFFER}",
    "atomic": f"%x$ = memref.atomic_rmw addi %one, %b[%c0] : (i32, {BUFFER}) -> i32",
    "shared": f"memref.store %one, %shared[%t] : {SHARED}",
    "private": f"memref.store %one, %private[%t] : {BUFFER}",
    "view": f"""%v$ = memref.cast %b : {BUFFER} to memref<?xi32>
        memref.store %one, %v$[%t] : memref<?xi32>""",
    "either": f"""%v$ = arith.select %c, %a, %b : {BUFFER}
        memref.store %one, %v$[%t] : {BUFFER}""",
    "wait()": "func.call @wait() : () -> ()",
    "write()": f"func.call @write(%b, %t, %one) : ({BUFFER}, index, i32) -> ()",
    "for": "scf.for %i$ = %c0 to %n step %c1 {",
    "if": "scf.if %c {",
    "else": "} else {",
    "end": "}",
    "top:": "cf.br ^top\n^top:",
    "again": "cf.cond_br %c, ^top, ^out\n^out:",
}

# Each kernel in those words, and which of its barriers order buffers.
CASES = {
    "shared | shared": "-",
    "private | write": "-",
    "write | shared": "-",
    "shared | write": "-",
    "read | read": "-",
    "write | read": "+",
    "read | write": "+",  # The two arguments may be one buffer.
    "write | write": "+",
    "atomic | atomic": "+",
    "view | read": "+",
    "either | read": "+",
    "read | shared | write": "+-",
    "shared | read | atomic": "-+",
    "read | for shared | end write": "+-",
    "for | write end": "+",
    "for read | shared | end write": "+-",
    "for read | end": "-",
    "write for | end | read": "++",  # The loop may take no steps.
    "write if | end | read": "++",
    "if write | else | read end": "--",
    "top: | write again": "+",
    "write wait() read": "+",
    "write wait() shared": "-",
    "write() | read": "+",
    "read | write()": "+",
}


def source_of(case):
    lines = (WORDS[word].replace("$", str(n)) for n, word in enumerate(case.split()))
    return kernel(ARGUMENTS, START + "\n".join(lines), "workgroup_size = [8, 1, 1]", FUNCTIONS)


@pytest.mark.parametrize("case", CASES)
def test_only_the_first_barrier_between_two_accesses_that_conflict(case):
    text = built(source_of(case), BARE_VULKAN)[1]
    semantics = re.findall(r"OpControlBarrier \S+ \S+ %uint_(\d+)", text)
    assert "".join("+" if int(each) & 0x40 else "-" for each in semantics) == CASES[case]


@pytest.mark.parametrize(("case", "count"), [("write | read", 1), ("write | shared", 0)])
def test_opencl_names_its_own_memory(case, count):
    assert built(source_of(case), OPENCL)[1].count(f"%uint_{0x310}\n") == count


@pytest.mark.parametrize("target", TARGETS)
def test_a_write_reaches_another_thread_through_a_second_argument(target):
    body = f"""{START}%own = arith.index_cast %t : index to i32
        memref.store %own, %a[%t] : {BUFFER}
        gpu.barrier
        memref.store %own, %shared[%t] : {SHARED}
        gpu.barrier
        %other = arith.xori %t, %c1 : index
        %x = memref.load %b[%other] : {BUFFER}
        %y = memref.load %shared[%other] : {SHARED}
        %sum = arith.addi %x, %y : i32
        gpu.barrier
        memref.store %sum, %a[%t] : {BUFFER}"""
    data = np.full(8, 100, "i4")
    source = kernel(f"%a: {BUFFER}, %b: {BUFFER}", body, "workgroup_size = [8, 1, 1]")
    assert list(Program(source, target).run([data, data])[0]) == [2 * (t ^ 1) for t in range(8)]
