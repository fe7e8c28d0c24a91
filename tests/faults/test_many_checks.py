"""Modules with many checks, whose threads note a fault and report it later."""

import numpy as np
import pytest

import gpuspv
from gpuspv import compiler
from gpuspv.options import Options
from gpuspv.targets import parse_target
from tests.faults.kernels import THREADS, VULKAN_FIRST, failure, source
from tests.support.kernels import BARE_VULKAN, Program

M = "memref<?xi32>"
ARGUMENTS = f"%m: {M}, %at: memref<index>"
START = "%i = memref.load %at[] : memref<index>\n"


def stores(count, marked=None):
    """Store to the elements from %i on."""
    return "".join(
        f"""%k{n} = arith.constant {n} : index
        %j{n} = arith.addi %i, %k{n} : index
        memref.store %one, %m[%j{n}] : {M} {"// here" * (n == marked)}\n"""
        for n in range(count)
    )


def helper(name, mark=""):
    return f"""func.func @{name}(%m: {M}, %i: index) {{
        %x = memref.load %m[%i] : {M} {mark}
        memref.store %x, %m[%i] : {M}
        return }}\n"""


def call(name, index="%i"):
    return f"func.call @{name}(%m, {index}) : ({M}, index) -> ()\n"


def arguments(index):
    return [np.zeros(50, np.int32), np.array(index, np.int64)]


@pytest.mark.parametrize("target", VULKAN_FIRST)
def test_the_first_of_a_threads_faults_is_reported(target):
    text = source(ARGUMENTS, START + stores(40, marked=30))
    assert Program(text, target, checked=True).run(arguments(10))[0].sum() == 40
    message = failure(text, target, arguments(20), checked=True)
    assert message == "'memref.store': index 50 is out of bounds: the size is 50"


@pytest.mark.parametrize("target", VULKAN_FIRST)
def test_a_fault_before_a_barrier_comes_before_those_after_it(target):
    body = f"""{START} %last = arith.constant {THREADS - 1} : index
        %is_last = arith.cmpi eq, %t, %last : index
        scf.if %is_last {{ {call("f")} }}
        gpu.barrier
        {stores(40)}"""
    text = source(ARGUMENTS, body, helper("f", "// here"))
    assert f"index {2**40} is out" in failure(text, target, arguments(2**40), checked=True)


def test_many_checks_share_one_report():
    text = source(ARGUMENTS, START + call("f") * 40, helper("f"))
    targets, options = [parse_target(BARE_VULKAN)], Options(checked=True)
    printed = compiler.ir_after("lower-faults", text, targets, options)
    _, kernel = printed.split("gpu.func")
    assert printed.count("generic_atomic_rmw") == kernel.count("generic_atomic_rmw") == 1


def test_a_kernel_lists_only_the_messages_that_it_reaches():
    kernels = (
        f"""{helper(f"f{n}")} gpu.func @k{n}(%m: {M}, %i: index) kernel {{
            {call(f"f{n}")} {call("shared")} gpu.return }}"""
        for n in range(5)
    )
    text = f"gpu.module @m {{ {helper('shared')} {''.join(kernels)} }}"
    [artefact] = gpuspv.compile(text, checked=True)
    lists = [kernel["faults"] for kernel in artefact.record["kernels"]]
    assert [len(messages) for messages in lists] == [4] * 5
    assert len({message for messages in lists for message in messages}) == 12
