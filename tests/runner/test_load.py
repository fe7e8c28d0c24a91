"""`gpuspv.load`, on functions that need no device and so can run in this process."""

import multiprocessing
import socket
import sys
import threading
import warnings
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest

import gpuspv
from gpuspv.runner import RunError

GENERAL = "memref<?xi32, strided<[?], offset: ?>>"
SHIFTED = "memref<2x?xi32, strided<[?, 2], offset: 3>>"

SOURCE = f"""
func.func @scale(%m: memref<?x3xf32>, %factor: f32) {{
  %c0 = arith.constant 0 : index
  %rows = memref.dim %m, %c0 : memref<?x3xf32>
  affine.parallel (%i, %j) = (0, 0) to (symbol(%rows), 3) {{
    %old = memref.load %m[%i, %j] : memref<?x3xf32>
    %new = arith.mulf %old, %factor : f32
    memref.store %new, %m[%i, %j] : memref<?x3xf32>
  }}
  return
}}
func.func @assign(%to: memref<?xi32>, %from: memref<?xi32>) {{
  memref.copy %from, %to : memref<?xi32> to memref<?xi32>
  return
}}
func.func @assign_strided(%to: {GENERAL}, %from: {GENERAL}) {{
  memref.copy %from, %to : {GENERAL} to {GENERAL}
  return
}}
func.func @shifted(%m: {SHIFTED}) -> {SHIFTED} {{ return %m : {SHIFTED} }}
func.func @any_rank(%m: memref<*xbf16>) -> memref<*xbf16> {{ return %m : memref<*xbf16> }}
func.func @row(%m: memref<2xvector<3xi16>>, %i: index, %v: vector<3xi16>) -> vector<3xi16> {{
  %row = memref.load %m[%i] : memref<2xvector<3xi16>>
  memref.store %v, %m[%i] : memref<2xvector<3xi16>>
  return %row : vector<3xi16>
}}
func.func @unsigned(%m: memref<2xui8>, %a: ui32, %b: ui4) -> (memref<2xui8>, ui32, ui4) {{
  return %m, %a, %b : memref<2xui8>, ui32, ui4
}}
func.func @scalars(%a: i1, %b: i8, %c: f16, %d: f64) -> (i1, i8, f16, f64) {{
  return %a, %b, %c, %d : i1, i8, f16, f64
}}
memref.global "private" @count : memref<i32> = dense<0>
func.func @next() -> i32 {{
  %count = memref.get_global @count : memref<i32>
  %one = arith.constant 1 : i32
  %old = memref.atomic_rmw addi %one, %count[] : (i32, memref<i32>) -> i32
  return %old : i32
}}
func.func @swap_complex(%m: memref<?xcomplex<f32>>, %z: complex<f32>) -> complex<f32> {{
  %c1 = arith.constant 1 : index
  %old = memref.load %m[%c1] : memref<?xcomplex<f32>>
  memref.store %z, %m[%c1] : memref<?xcomplex<f32>>
  return %old : complex<f32>
}}
func.func @swap_bytes(%m: memref<f8E4M3FN>, %x: f8E4M3FN, %v: vector<2xf8E5M2>)
    -> (f8E4M3FN, vector<2xf8E5M2>, memref<f8E4M3FN>) {{
  %old = memref.load %m[] : memref<f8E4M3FN>
  memref.store %x, %m[] : memref<f8E4M3FN>
  return %old, %v, %m : f8E4M3FN, vector<2xf8E5M2>, memref<f8E4M3FN>
}}
func.func @launch(%n: i32) -> i32 {{ return %n : i32 }}
func.func @"not an identifier"(%flags: memref<i1>) {{
  %flag = memref.load %flags[] : memref<i1>
  cf.assert %flag, "the flag is down"
  return
}}
"""


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    path = tmp_path_factory.mktemp("load") / "functions.mlir"
    path.write_text(SOURCE)
    return path


@pytest.fixture(scope="module")
def program(path):
    return gpuspv.load(path)


def grid():
    return np.arange(24, dtype=np.float32).reshape(4, 6)


@pytest.mark.parametrize(
    "part",
    [
        lambda whole: whole.reshape(8, 3)[2:5],
        lambda whole: whole[:, ::2],
        lambda whole: whole[::-1, 1:4],
        lambda whole: whole[:3].T,
        lambda whole: whole[:0, :3],
    ],
)
def test_an_array_of_any_layout_is_updated_in_place(program, part):
    actual, expected = grid(), grid()
    part(expected)[...] *= 2
    assert program.scale(part(actual), 2) is None
    np.testing.assert_array_equal(actual, expected)


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        (
            [np.zeros((2, 3)), 1],
            TypeError,
            "argument 0 of scale() must have dtype float32, not float64",
        ),
        ([np.zeros((2, 3), ">f4"), 1], TypeError, "not >f4"),
        ([np.zeros((2, 4), np.float32), 1], ValueError, "must have shape (?, 3), not (2, 4)"),
        ([np.zeros(3, np.float32), 1], ValueError, "must have shape (?, 3), not (3,)"),
        ([[[1.0, 2.0, 3.0]], 1], TypeError, "or DLPack, not list"),
        ([np.zeros((2, 3), np.float32), "2"], TypeError, "argument 1 of scale() must be a number"),
        ([np.zeros((2, 3), np.float32)], TypeError, "scale() takes 2 arguments, not 1"),
        ([np.broadcast_to(np.float32(1), (2, 3)), 2], ValueError, "is read-only"),
    ],
)
def test_a_wrong_argument_is_explained(program, arguments, error, message):
    with pytest.raises(error) as raised:
        program.scale(*arguments)
    assert message in str(raised.value)


def test_a_read_only_array_can_be_read(program):
    target = np.zeros(2, np.uint32)
    program.assign(target, np.frombuffer(np.int32([7, -1]).tobytes(), np.int32))
    assert target.tolist() == [7, 2**32 - 1]


def test_arguments_that_share_memory_are_right_or_refused(program):
    values = np.arange(6, dtype=np.int32)
    program.assign_strided(values[::2], values[1::2])
    assert values.tolist() == [1, 1, 3, 3, 5, 5]
    program.assign(values[1:], values[:-1])
    assert values.tolist() == [1, 1, 1, 3, 3, 5]
    program.assign(values[:3][::-1], values[3:])
    assert values.tolist() == [5, 3, 3, 3, 3, 5]
    with pytest.raises(ValueError, match="shares memory with another argument"):
        program.assign(values[::2], values[:3])


def test_an_array_with_repeated_elements_cannot_be_written(program):
    repeated = np.lib.stride_tricks.as_strided(np.zeros(1, np.int32), (2,), (0,))
    with pytest.raises(ValueError, match="repeats elements, but the function writes to it"):
        program.assign(repeated, np.int32([1, 2]))


def test_returned_memrefs_are_arrays_of_their_own(program):
    given = np.arange(6, dtype=np.int32).reshape(2, 3)
    np.testing.assert_array_equal(program.shifted(given), given, strict=True)
    halves = np.arange(8).astype(ml_dtypes.bfloat16).reshape(2, 2, 2).T
    returned = program.any_rank(halves)
    assert returned.dtype == halves.dtype
    assert returned.tolist() == halves.tolist()
    assert not np.shares_memory(returned, halves)


def test_vectors_are_the_last_dimensions(program):
    rows = np.arange(6, dtype=np.int16).reshape(2, 3)
    assert program.row(rows, 1, [7, 8, -9]).tolist() == [3, 4, 5]
    assert rows.tolist() == [[0, 1, 2], [7, 8, -9]]


def test_complex_numbers(program):
    values = np.array([1, 2, 3 - 4j], np.complex64)
    assert program.swap_complex(values[::2], 5j) == 3 - 4j
    assert program.swap_complex(values, 7) == 2
    assert values.tolist() == [1, 7, 5j]
    with pytest.raises(TypeError, match="must have dtype complex64, not float32"):
        program.swap_complex(values.view(np.float32), 0)


def test_8_bit_floats(program):
    cell = np.array(-1.5, ml_dtypes.float8_e4m3fn)
    old, lanes, new = program.swap_bytes(cell, 0.3, [0.3, -512])
    assert (old, lanes.tolist(), new.dtype, float(new)) == (
        -1.5,
        [0.3125, -512],
        cell.dtype,
        0.3125,
    )
    assert program.swap_bytes(np.array(0x38, np.uint8), 0, [0, 0])[0] == 1


def test_scalars_are_checked_and_rounded(program):
    assert program.scalars(np.True_, 255, 0.1, np.float32(0.5)) == (True, -1, 1638 / 2**14, 0.5)
    with pytest.raises(ValueError, match="is 256, which does not fit i8"):
        program.scalars(True, 256, 0, 0)
    with pytest.raises(TypeError, match="must be an integer, not float"):
        program.scalars(True, 1.0, 0, 0)


def test_a_failure_raises_and_leaves_the_program_usable(program):
    with pytest.raises(RunError, match="assertion failed: the flag is down"):
        program["not an identifier"](np.array(False))
    assert program["not an identifier"](np.array(True)) is None


def test_a_misspelt_function_gets_a_hint(program):
    with pytest.raises(AttributeError, match="did you mean 'scale'"):
        program.scal()


def test_a_closed_program_refuses_calls(path):
    with gpuspv.load(path) as program:
        assert program.scalars(0, 0, 0, 0) == (False, 0, 0, 0)
    with pytest.raises(ValueError, match="closed"):
        program.scalars(0, 0, 0, 0)


def mapped_libraries():
    return Path("/proc/self/maps").read_text().count("/load-")


def test_globals_belong_to_one_load_and_end_with_it(path):
    before = mapped_libraries()
    with gpuspv.load(path) as first, gpuspv.load(path) as second:
        assert (first.next(), first.next(), second.next()) == (0, 1, 0)
        assert mapped_libraries() > before
    assert mapped_libraries() == before
    assert gpuspv.load(path).next() == 0


def test_a_program_without_a_device_works_after_a_fork(path):
    program = gpuspv.load(path)
    child = multiprocessing.get_context("fork").Process(target=lambda: sys.exit(5 + program.next()))
    program.next()
    child.start()
    child.join(60)
    assert child.exitcode == 6


def test_a_fork_while_another_thread_holds_a_global(tmp_path):
    (tmp_path / "held.mlir").write_text("""
    memref.global "private" @value : memref<i32> = dense<7>
    func.func private @meet(i32)
    func.func @get(%socket: i32) -> i32 {
      %global = memref.get_global @value : memref<i32>
      func.call @meet(%socket) : (i32) -> ()
      %value = memref.load %global[] : memref<i32>
      return %value : i32
    }""")
    (tmp_path / "meet.c").write_text("""#include <unistd.h>
    void meet(int socket) { char c = 0; if (write(socket, &c, 1) == 1 && read(socket, &c, 1)) {} }
    """)
    program = gpuspv.load(tmp_path / "held.mlir", link=[tmp_path / "meet.c"])
    child = multiprocessing.get_context("fork").Process(target=lambda: sys.exit(program.get(-1)))
    ours, theirs = socket.socketpair()
    holder = threading.Thread(target=program.get, args=[theirs.fileno()])
    with ours, theirs:
        holder.start()
        ours.recv(1)
        with warnings.catch_warnings(action="ignore"):  # Python warns of a fork beside a thread.
            child.start()
        child.join(20)
        child.kill()
        ours.send(b"x")
        holder.join()
    assert child.exitcode == 7


def test_a_function_keeps_the_name_of_a_method(program):
    assert program.launch(3) == 3


def test_unsigned_types_come_back_unsigned(program):
    array, wide, narrow = program.unsigned(np.array([200, 1], np.uint8), 2**32 - 1, 15)
    assert (array.tolist(), wide, narrow) == ([200, 1], 2**32 - 1, 15)


def test_an_unknown_option_names_the_nearest(path):
    with pytest.raises(TypeError, match="did you mean 'fast_math'"):
        gpuspv.load(path, fastmath=True)
