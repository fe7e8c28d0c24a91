"""`cf.assert` in kernels."""

import re
from pathlib import Path

import numpy as np
import pytest

import gpuspv
from gpuspv import compiler
from gpuspv.options import Options
from gpuspv.targets import parse_target
from tests.faults.kernels import BOTH_APIS, THREADS, VULKAN_FIRST, failure, source
from tests.support.commands import run
from tests.support.kernels import RICH_VULKAN, Program

ARGUMENTS = "%m: memref<8xi32>, %bad: index"
ASSERT = """%ok = arith.cmpi ne, %t, %bad : index
            cf.assert %ok, "thread {t} is 100% bad" // here
"""
STORE = "memref.store %one, %m[%t] : memref<8xi32>\n"
SHARED = "memref<i32, #gpu.address_space<workgroup>>"

PLACES = {
    "at the top": ASSERT + "gpu.barrier\n" + STORE,
    "in a loop with barriers": f"""scf.for %j = %c0 to %c4 step %c1 {{
        gpu.barrier\n {ASSERT} gpu.barrier\n {STORE} }}""",
    "before a loop with barriers": f"""{ASSERT}
        scf.for %j = %c0 to %c4 step %c1 {{ gpu.barrier\n {STORE} }}""",
    "before a reduction": f"""{ASSERT} %all = gpu.all_reduce and %one uniform {{}} : (i32) -> i32
        memref.store %all, %m[%t] : memref<8xi32>""",
    "in a function": "func.call @check(%t, %bad) : (index, index) -> ()\n gpu.barrier\n" + STORE,
    "in a graph": f"""cf.br ^loop(%c0 : index)
        ^loop(%j: index):
          {ASSERT} gpu.barrier\n {STORE}
          %next = arith.addi %j, %c1 : index
          %again = arith.cmpi ult, %next, %c4 : index
          cf.cond_br %again, ^loop(%next : index), ^end
        ^end:""",
    "in the thread that the others wait for": f"""%flag = memref.alloc() : {SHARED}
        %zero = arith.constant 0 : i32
        memref.store %zero, %flag[] : {SHARED}
        {ASSERT}
        scf.while : () -> () {{
          gpu.barrier
          %seen = memref.load %flag[] : {SHARED}
          %waits = arith.cmpi eq, %seen, %zero : i32
          gpu.barrier
          scf.condition(%waits)
        }} do {{
          %c3 = arith.constant 3 : index
          %sets = arith.cmpi eq, %t, %c3 : index
          scf.if %sets {{ memref.store %one, %flag[] : {SHARED} }}
          scf.yield
        }}
        {STORE}""",
}


@pytest.mark.parametrize("target", VULKAN_FIRST)
@pytest.mark.parametrize("place", PLACES)
def test_a_failure_gives_its_message_and_line_and_nothing_hangs(place, target):
    callee = f"func.func @check(%t: index, %bad: index) {{ {ASSERT} return }}"
    text = source(ARGUMENTS, PLACES[place], callee * ("@check" in PLACES[place]))
    memory = np.zeros(THREADS, np.int32)
    assert list(Program(text, target).run([memory, THREADS])[0]) == [1] * THREADS
    assert failure(text, target, [memory, 3]) == "assertion failed: thread {t} is 100% bad"


@pytest.mark.parametrize("target", BOTH_APIS)
def test_what_follows_a_failure_does_not_run(target):
    body = f"""{ASSERT} %gap = arith.subi %t, %bad : index
        %huge = arith.constant 0x3FFFFFF0 : index
        %is_bad = arith.cmpi eq, %gap, %c0 : index
        %at = arith.select %is_bad, %huge, %t : index
        memref.store %one, %m[%at] : memref<8xi32>
        %step = arith.select %is_bad, %c0, %c1 : index
        scf.for %j = %c0 to %c4 step %step {{ {STORE} }}"""
    assert "assertion failed" in failure(
        source(ARGUMENTS, body), target, [np.zeros(8, np.int32), 3]
    )


def test_a_matrix_is_not_loaded_after_a_failure():
    matrix = '!gpu.mma_matrix<8x8xf32, "COp">'
    body = f"""%ok = arith.cmpi eq, %at, %c0 : index
        cf.assert %ok, "far" // here
        %x = gpu.subgroup_mma_load_matrix %m[%at] {{leadDimension = 8 : index}} : memref<?xf32> -> {matrix}
        %y = gpu.subgroup_mma_elementwise addf %x, %x : ({matrix}, {matrix}) -> {matrix}
        gpu.subgroup_mma_store_matrix %y, %m[%c0] {{leadDimension = 8 : index}} : {matrix}, memref<?xf32>"""  # noqa: E501
    text = source("%m: memref<?xf32>, %at: index", body)
    target, memory = RICH_VULKAN + "+CooperativeMatrixKHR", np.ones(64, np.float32)
    assert Program(text, target).run([memory, 0])[0].sum() == 128
    assert failure(text, target, [memory, 2**28]) == "assertion failed: far"
    lowered = compiler.ir_after("lower-faults", text, [parse_target(target)], Options())
    assert re.search(r'"scf.if".*\n.*load_matrix', lowered)


def test_a_gather_with_an_assertion_runs_from_the_command_line(api, tmp_path):
    text = Path(__file__).with_name("gather.mlir").read_text()
    path = tmp_path / "gather.mlir"
    path.write_text(text)
    command = "gpuspv", "run", path, "--target", "vulkan1.0", "--target", "opencl1.2"
    assert run(*command, api=api).stdout.split() == ["30", "10"]
    path.write_text(text.replace("[2, 0]", "[2, 99999999]"))
    failed = run(*command, "--no-checked", api=api, status=1)
    assert "gather.mlir:16:5: assertion failed: row out of range" in failed.stderr


def test_moving_an_assertion_or_a_check_remakes_the_artefact():
    def digest(text, **options):
        return compiler.read(text).modules[0].digest(Options(**options))

    asserting, storing = source(ARGUMENTS, ASSERT), source(ARGUMENTS, STORE)
    assert digest(asserting) != digest("\n" + asserting)
    assert digest(storing) == digest("\n" + storing)
    assert digest(storing, checked=True) != digest("\n" + storing, checked=True)


def test_an_assertion_that_surely_holds_costs_nothing():
    holds = '%ok = arith.cmpi ult, %c0, %c1 : index\n cf.assert %ok, "never"\n'
    assert gpuspv.compile(source(ARGUMENTS, holds + STORE)) == gpuspv.compile(
        source(ARGUMENTS, STORE)
    )


@pytest.mark.parametrize("target", BOTH_APIS)
def test_an_assertion_in_the_region_of_a_reduction(target):
    body = """%x = memref.load %m[%t] : memref<8xi32>
        %sum = gpu.all_reduce %x uniform {
        ^bb0(%a: i32, %b: i32):
          %both = arith.addi %a, %b : i32
          %fits = arith.cmpi uge, %both, %a : i32
          cf.assert %fits, "overflow" // here
          "gpu.yield"(%both) : (i32) -> ()
        } : (i32) -> i32
        memref.store %sum, %m[%t] : memref<8xi32>"""
    text = source("%m: memref<8xi32>", body)
    assert list(Program(text, target).run([np.ones(8, np.int32)])[0]) == [8] * 8
    assert failure(text, target, [np.full(8, 2**30, np.int32)]) == "assertion failed: overflow"
