"""Checked builds: each kind of access, in each kind of memory."""

import numpy as np
import pytest

import gpuspv
from gpuspv import compiler
from gpuspv.options import Options
from gpuspv.targets import parse_target
from tests.faults.kernels import BOTH_APIS, THREADS, VULKAN_FIRST, failure, source
from tests.support.kernels import BARE_VULKAN, RICH_VULKAN, Program

FAR = 2**40 + 3
ARGUMENTS = "%m: memref<?xi32>, %at: memref<index>"
START = """%i = memref.load %at[] : memref<index>
           %v = vector.broadcast %one : i32 to vector<4xi32>
           %mask = vector.create_mask %c1 : vector<4xi1>
"""

ACCESSES = {
    "load": "%x = memref.load %m[%i] : T // here\n memref.store %x, %m[%c0] : T",
    "store": "memref.store %one, %m[%i] : T // here",
    "affine": "affine.store %one, %m[symbol(%i)] : T // here",
    "atomic": "%x = memref.atomic_rmw addi %one, %m[%i] : (i32, T) -> i32 // here",
    "generic atomic": """%x = memref.generic_atomic_rmw %m[%i] : T { // here
        ^bb0(%old: i32): memref.atomic_yield %one : i32 }""",
    "masked": "vector.maskedstore %m[%i], %mask, %v : T, vector<4xi1>, vector<4xi32> // here",
    "scatter": """%zeros = arith.constant dense<0> : vector<4xi32>
        vector.scatter %m[%i][%zeros], %mask, %v : T, vector<4xi32>, vector<4xi1>, vector<4xi32> // here""",  # noqa: E501
}
MEMORIES = {
    "workgroup": "memref<8xi32, #gpu.address_space<workgroup>>",
    "private": "memref<8xi32, #gpu.address_space<private>>",
}


def arguments(index):
    return [np.zeros(8, np.int32), np.array(index, np.int64)]


@pytest.mark.parametrize("target", VULKAN_FIRST)
@pytest.mark.parametrize("access", ACCESSES)
def test_an_access_outside_a_buffer_fails_with_its_index_and_size(access, target):
    text = source(ARGUMENTS, START + ACCESSES[access].replace("T", "memref<?xi32>"))
    Program(text, target, checked=True).run(arguments(7))
    for index in (8, -1, FAR):
        message = failure(text, target, arguments(index), checked=True)
        assert f"index {index} is out of bounds: the size is 8" in message


@pytest.mark.parametrize("target", VULKAN_FIRST)
@pytest.mark.parametrize("memory", MEMORIES)
def test_a_kernels_own_memory_is_checked(memory, target):
    type = MEMORIES[memory]
    body = f"""{START} %own = memref.alloca() : {type}
        memref.store %one, %own[%i] : {type} // here
        %x = memref.load %own[%t] : {type}
        memref.store %x, %m[%t] : memref<?xi32>"""
    message = failure(source(ARGUMENTS, body), target, arguments(100_000_000), checked=True)
    assert message == "'memref.store': index 100000000 is out of bounds: the size is 8"


@pytest.mark.parametrize("target", BOTH_APIS)
def test_each_dimension_is_checked(target):
    body = START + "memref.store %one, %m[%c0, %i] : memref<2x4xi32> // here"
    text = source("%m: memref<2x4xi32>, %at: memref<index>", body)
    message = failure(text, target, arguments(5), checked=True)
    assert "index 5 is out of bounds in dimension 1: the size is 4" in message


@pytest.mark.parametrize("target", BOTH_APIS)
def test_the_last_lane_of_a_vector_is_checked(target):
    text = source(
        ARGUMENTS, START + "vector.store %v, %m[%i] : memref<?xi32>, vector<4xi32> // here"
    )
    assert list(Program(text, target, checked=True).run(arguments(4))[0]) == [0] * 4 + [1] * 4
    message = failure(text, target, arguments(5), checked=True)
    assert "reaches element 8 of a memref that spans 8" in message


VIEW = "memref<4xi32, strided<[1], offset: ?>>"
SUBVIEW = f"{START} %view = memref.subview %m[%i] [4] [1] : memref<?xi32> to {VIEW}\n"


@pytest.mark.parametrize("target", BOTH_APIS)
def test_a_view_may_hang_over_the_edge_until_it_is_used_there(target):
    text = source(ARGUMENTS, SUBVIEW + f"memref.store %one, %view[%c1] : {VIEW} // here")
    assert list(Program(text, target, checked=True).run(arguments(6))[0]) == [0] * 7 + [1]
    message = failure(text, target, arguments(7), checked=True)
    assert "a view reaches element 8 of memory that has 8" in message


USE = "memref.store %one, %handed[%c1] : V // here\n"
CALLEES = {
    "@set": f"func.func @set(%handed: V, %one: i32, %c1: index) {{ {USE} return }}",
    "@same": """func.func @same(%view: V, %c: i1) -> V {
        cf.cond_br %c, ^yes, ^no
        ^yes: return %view : V
        ^no: return %view : V }""",
}
HANDED_ON = {
    "passed": "func.call @set(%view, %one, %c1) : (V, i32, index) -> ()",
    "returned": "%handed = func.call @same(%view, %far) : (V, i1) -> V\n" + USE,
    "selected": "%handed = arith.select %far, %view, %first : V\n" + USE,
    "carried": """%handed = scf.for %j = %c0 to %i step %i iter_args(%old = %first) -> V {
        scf.yield %view : V }\n"""
    + USE,
    "branched": "cf.cond_br %far, ^use(%view : V), ^use(%first : V)\n ^use(%handed: V):\n" + USE,
}
CHOICE = """%far = arith.cmpi ugt, %i, %c0 : index
    %first = memref.subview %m[%c0] [4] [1] : memref<?xi32> to V\n"""


@pytest.mark.parametrize("target", BOTH_APIS)
@pytest.mark.parametrize("way", HANDED_ON)
def test_a_view_that_is_handed_on_may_hang_over_the_edge_too(way, target):
    body = SUBVIEW + (CHOICE + HANDED_ON[way]).replace(" V", f" {VIEW}").replace("(V", f"({VIEW}")
    callee = next((text for name, text in CALLEES.items() if name in body), "")
    text = source(ARGUMENTS, body, callee.replace(" V", f" {VIEW}"))
    assert list(Program(text, target, checked=True).run(arguments(6))[0]) == [0] * 7 + [1]
    message = failure(text, target, arguments(7), checked=True)
    assert "a view reaches element 8 of memory that has 8" in message


@pytest.mark.parametrize("target", BOTH_APIS)
def test_a_choice_between_two_memories_is_checked_whole(target):
    body = f"""{SUBVIEW} %far = arith.cmpi ugt, %i, %c0 : index
        %other = memref.cast %n : memref<4xi32> to {VIEW}
        %either = arith.select %far, %view, %other : {VIEW} // here
        memref.store %one, %either[%c1] : {VIEW}"""
    text, other = source(ARGUMENTS + ", %n: memref<4xi32>", body), np.zeros(4, np.int32)
    assert Program(text, target, checked=True).run([*arguments(4), other])[0][5] == 1
    message = failure(text, target, [*arguments(FAR), other], checked=True)
    assert f"element {FAR} of memory" in message


@pytest.mark.parametrize("target", BOTH_APIS)
def test_a_view_of_bytes_is_checked_in_bytes(target):
    body = f"""{START} %words = memref.view %m[%i][] : memref<32xi8> to memref<2xi32>
        memref.store %one, %words[%c1] : memref<2xi32> // here"""
    text = source("%m: memref<32xi8>, %at: memref<index>", body)
    message = failure(text, target, [np.zeros(32, np.int8), np.array(28)], checked=True)
    assert "byte 32 of memory that has 32" in message


@pytest.mark.parametrize("target", BOTH_APIS)
def test_a_copy_must_fit_its_target(target):
    body = "memref.copy %m, %n : memref<?xi32> to memref<?xi32> // here"
    text = source("%m: memref<?xi32>, %n: memref<?xi32>", body)
    arrays = [np.ones(8, np.int32), np.zeros(4, np.int32)]
    assert "copies 8 elements" in failure(text, target, arrays, checked=True)


def test_a_matrix_is_checked_to_its_last_element():
    matrix = '!gpu.mma_matrix<8x8xf32, "COp">'
    body = f"""{START} %x = arith.constant 1.0 : f32
        %ones = gpu.subgroup_mma_constant_matrix %x : {matrix}
        gpu.subgroup_mma_store_matrix %ones, %m[%i] {{leadDimension = 8 : index}} : {matrix}, memref<?xf32> // here"""  # noqa: E501
    text = source("%m: memref<?xf32>, %at: memref<index>", body)
    target, memory = RICH_VULKAN + "+CooperativeMatrixKHR", np.zeros(68, np.float32)
    assert Program(text, target, checked=True).run([memory, np.array(4)])[0].sum() == 64
    message = failure(text, target, [memory, np.array(8)], checked=True)
    assert "element 71 of a memref that spans 68" in message


SEARCHES = {
    "scf": """%end = scf.while (%j = %t) : (index) -> index {
          %x = memref.load %m[%j] : memref<?xi32> // here
          %goes_on = arith.cmpi ne, %x, %one : i32
          scf.condition(%goes_on) %j : index
        } do {
        ^bb0(%j: index):
          %next = arith.addi %j, %c1 : index
          scf.yield %next : index
        }""",
    "cf": """cf.br ^test(%t : index)
        ^test(%j: index):
          %x = memref.load %m[%j] : memref<?xi32> // here
          %goes_on = arith.cmpi ne, %x, %one : i32
          %next = arith.addi %j, %c1 : index
          cf.cond_br %goes_on, ^test(%next : index), ^found(%j : index)
        ^found(%end: index):""",
}


@pytest.mark.parametrize("target", VULKAN_FIRST)
@pytest.mark.parametrize("form", SEARCHES)
def test_a_search_that_runs_off_the_end_stops(form, target):
    body = SEARCHES[form] + "\ngpu.barrier\nmemref.store %end, %at[] : memref<index>"
    text = source(ARGUMENTS, body)
    with_sentinel = [np.array([0] * THREADS + [1], np.int32), np.array(0)]
    assert Program(text, target, checked=True).run(with_sentinel)[1] == THREADS
    assert "index 8 is out of bounds" in failure(text, target, arguments(0), checked=True)


@pytest.mark.parametrize(
    "body",
    [
        "memref.store %one, %s[%t] : memref<8xi32>",
        """%n = memref.dim %m, %c0 : memref<?xi32>
           %inside = arith.cmpi slt, %t, %n : index
           scf.if %inside { memref.store %one, %m[%t] : memref<?xi32> }""",
        """%n = memref.dim %m, %c0 : memref<?xi32>
           scf.for %j = %t to %n step %c4 { memref.store %one, %m[%j] : memref<?xi32> }""",
    ],
)
def test_a_check_that_can_be_proved_is_left_out(body):
    text = source("%m: memref<?xi32>, %s: memref<8xi32>", body)
    assert gpuspv.compile(text, checked=True) == gpuspv.compile(text)


@pytest.mark.parametrize("target", BOTH_APIS)
def test_a_loop_whose_step_is_not_positive_is_skipped(target):
    body = f"""{START} %size = memref.dim %m, %c0 : memref<?xi32>
        scf.for %j = %c0 to %size step %i {{ // here
          memref.store %one, %m[%j] : memref<?xi32>
        }}"""
    text = source(ARGUMENTS, body)
    stored, _ = Program(text, target, checked=True).run(arguments(3))
    assert stored.tolist() == [1, 0, 0, 1, 0, 0, 1, 0]
    for step in (0, -1000):
        message = failure(text, target, arguments(step), checked=True)
        assert message == f"'scf.for': the step {step} is not positive"


@pytest.mark.parametrize("target", BOTH_APIS)
def test_a_reinterpreted_argument_may_reach_all_of_its_buffer(target):
    """`--expand-strided-metadata` leaves kernels that take only a memref's base."""
    view = "memref<4xi32, strided<[1], offset: ?>>"
    body = f"""%i = memref.load %at[] : memref<index>
        %view = memref.reinterpret_cast %m to offset: [%i], sizes: [4], strides: [1]
            : memref<i32> to {view}
        memref.store %one, %view[%c1] : {view} // here"""
    text = source("%m: memref<i32>, %at: memref<index>", body)
    stored, _ = Program(text, target, checked=True).run(arguments(6))
    assert stored.tolist() == [0] * 7 + [1]
    for offset in (1000, -2):
        message = failure(text, target, arguments(offset), checked=True)
        assert f"a view reaches element {offset + 1} of memory" in message


@pytest.mark.parametrize("name", ["check-bounds", "lower-faults"])
def test_printed_ir_is_not_checked_twice(name):
    text = source(ARGUMENTS, SUBVIEW + f"memref.store %one, %view[%c1] : {VIEW}")
    printed = compiler.ir_after(name, text, [parse_target(BARE_VULKAN)], Options(checked=True))
    [again], [direct] = (
        gpuspv.compile(each, BARE_VULKAN, checked=True) for each in (printed, text)
    )
    for key in ("params", "workgroup_size"):
        assert again.record["kernels"][0][key] == direct.record["kernels"][0][key]


LOOKUP = """%i = arith.index_cast %larger : i32 to index
    %table = memref.get_global @table : memref<4xi32>
    %entry = memref.load %table[%i] : memref<4xi32> // here
"""
REDUCTION = """%x = memref.load %m[%t] : memref<8xi32>
    %is_late = arith.cmpi uge, %t, %c4 : index
    scf.if %is_late {{
      %most = gpu.all_reduce %x {{
      ^bb0(%a: i32, %b: i32):
        %larger = arith.maxsi %a, %b : i32
        {}
        "gpu.yield"(%entry) : (i32) -> ()
      }} : (i32) -> i32
      memref.store %most, %m[%t] : memref<8xi32>
    }}"""
TABLE = "memref.global constant @table : memref<4xi32> = dense<[0, 1, 2, 3]>"
IN_A_REDUCTION = {
    "directly": (REDUCTION.format(LOOKUP), TABLE),
    "in a call": (
        REDUCTION.format("%entry = func.call @look_up(%larger) : (i32) -> i32"),
        f"{TABLE} func.func @look_up(%larger: i32) -> i32 {{ {LOOKUP} return %entry : i32 }}",
    ),
}


@pytest.mark.parametrize("target", BOTH_APIS)
@pytest.mark.parametrize("how", IN_A_REDUCTION)
def test_a_table_index_in_a_reduction_is_reported(how, target):
    """The first thread combines the terms, though it has none of its own."""
    text = source("%m: memref<8xi32>", *IN_A_REDUCTION[how])
    [most] = Program(text, target, checked=True).run([np.arange(8, dtype=np.int32) % 4])
    assert list(most) == [0, 1, 2, 3, 3, 3, 3, 3]
    message = failure(text, target, [np.full(8, 2**30, np.int32)], checked=True)
    assert f"index {2**30} is out of bounds: the size is 4" in message
