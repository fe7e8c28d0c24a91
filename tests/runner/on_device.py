"""Cases that open a device. test_on_device.py runs this file in a process that sees one driver."""

import array
import gc
import multiprocessing
import pickle
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import gpuspv
from gpuspv.runner import RunError

PROGRAMS = Path(__file__).with_name("programs")


def load(name="device"):
    return gpuspv.load(PROGRAMS / f"{name}.mlir")


@pytest.fixture(scope="module")
def program():
    return load()


@pytest.fixture(scope="module")
def kernels():
    return load("kernels_only")


def words(*values):
    return np.array(values, np.int32)


def test_results_are_on_the_device_if_an_argument_is(program):
    x = program.to_device(words(1, 2, 3))
    y, count = program.doubled(x)
    z, _ = program.doubled(y)
    assert (type(z), z.shape, z.dtype, len(z), count) == (type(x), (3,), np.int32, 3, 3)
    assert z.numpy().tolist() == [4, 8, 12]
    assert np.asarray(y, np.float64).tolist() == [2, 4, 6]
    assert type(program.doubled(words(1))[0]) is np.ndarray
    assert program.doubled(program.to_device(words()))[0].numpy().shape == (0,)


def test_either_kind_of_array_is_updated_in_place(program):
    on_device, on_host = program.to_device(words(0, 0)), words(0, 0, 0, 0)
    program.twice(words(1, 2), on_device)
    program.twice(on_device, on_device)
    program.twice(on_device, on_host[::2])
    assert on_host.tolist() == [8, 0, 16, 0]
    on_device.write(words(5, 0, 6)[::2])
    assert on_device.numpy().tolist() == [5, 6]


def test_a_device_array_suits_any_layout(program):
    x = program.to_device(np.arange(12, dtype=np.int32)[::2])
    odd = program.odd(x)
    program.twice_shifted(x)
    program.twice(odd, odd)
    program.twice(words(0), odd)
    assert (x.numpy().tolist(), odd.numpy().tolist()) == ([0, 4, 8, 12, 16, 20], [0, 12, 20])


def test_one_strided_array_passed_twice(program):
    table = np.arange(1, 9, dtype=np.int32).reshape(4, 2)
    column = table[:, 0]
    program.twice(column, column)
    program.twice(table[:, 1], table[:, 1])
    assert table.ravel().tolist() == [2, 4, 6, 8, 10, 12, 14, 16]
    with pytest.raises(ValueError, match="shares memory with another argument"):
        program.twice(column[:3], column[1:])


class Interface:
    def __init__(self, array):
        self.array, self.__array_interface__ = array, array.__array_interface__


class Packed:
    def __init__(self, array, device=1):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, lambda: (device, 0)


class Copying:
    def __array__(self, dtype=None, copy=None):
        return words(1, 2)


def test_other_libraries_arrays(program):
    target = words(0, 0)
    program.twice(Copying(), Interface(target))
    program.twice(Packed(target), Packed(target))
    assert program.to_device(Packed(target)).numpy().tolist() == target.tolist() == [4, 8]
    plain = array.array("i", [1, 2])
    program.twice(plain, plain)
    assert list(plain) == [2, 4]
    with pytest.raises(ValueError, match="is read-only, but the function writes to it"):
        program.twice(target, Copying())
    with pytest.raises(TypeError, match="another library's device"):
        program.twice(Packed(target, device=2), target)


def test_a_wrong_device_array_is_explained(program):
    with pytest.raises(TypeError, match="must have dtype int32 or uint32, not float32"):
        program.doubled(program.to_device(np.zeros(2, np.float32)))
    with pytest.raises(ValueError, match=r"must have shape \(6\), not \(1,\)"):
        program.odd(program.to_device(words(1)))
    with pytest.raises(TypeError, match="no memref has elements of dtype object"):
        program.to_device(np.array([None]))
    with pytest.raises(ValueError, match=r"needs shape \(1,\), not \(2,\)"):
        program.to_device(words(1)).write(words(1, 2))
    with load() as other:
        foreign = other.to_device(words(1))
        with pytest.raises(ValueError, match=r"argument 0 of doubled\(\) .* of another program"):
            program.doubled(foreign)
    for use in (foreign.numpy, lambda: other.doubled(foreign), lambda: other.to_device(words(1))):
        with pytest.raises(ValueError, match="the program is closed"):
            use()
    with pytest.raises(TypeError, match="cannot be copied or pickled"):
        pickle.dumps(foreign)


def test_arrays_outlive_their_program_object():
    program = load()
    on_device, (on_host, _) = program.to_device(words(7)), program.doubled(words(4))
    del program
    gc.collect()
    assert on_device.numpy().tolist() == [7]
    del on_device
    gc.collect()
    assert on_host.tolist() == [8]


def test_threads_can_share_a_program(program):
    def quadrupled(number):
        x = program.to_device(words(number))
        return program.doubled(program.doubled(x)[0])[0].numpy()[0]

    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(quadrupled, range(40))) == list(range(0, 160, 4))


def test_an_index_out_of_bounds_fails_the_call_or_the_next_read(program):
    message = r"device.mlir:14:7: .* index 2 is out of bounds: the size is 2"
    short = words(0, 0)
    with pytest.raises(RunError, match=message):
        program.twice(words(1, 2, 3), short)
    assert short.tolist() == [2, 4]
    with pytest.raises(RunError, match=message):
        program.launch("kernels.twice", 3, words(1, 2, 3), short, block=1)
    on_device = program.to_device(short)
    for next_read in (on_device.numpy, program.wait):
        program.twice(words(3, 4, 5), on_device)
        with pytest.raises(RunError, match=message):
            next_read()
    assert on_device.numpy().tolist() == [6, 8]


def test_each_load_has_its_own_globals():
    with load() as first, load() as second:
        assert (first.next(), first.next(), second.next()) == (1, 2, 1)
    assert load().next() == 1


def test_a_kernel_takes_either_kind_of_array(kernels):
    x, y = np.arange(8, dtype=np.float32), np.ones(16, np.float32)
    on_device = kernels.to_device(x)
    assert kernels.launch("kernels.saxpy", (2, 1, 1), 2.0, x, on_device) is None
    kernels.launch("kernels.saxpy", 2, 1.0, on_device, y[::2], block=4)
    assert y.tolist() == [value for i in range(8) for value in (3 * i + 1, 1)]
    kernels.launch("kernels.saxpy", [1], 10.0, x[:4], x[4:])
    kernels.launch("kernels.saxpy", [1], 1.0, x, x)
    assert x.tolist() == [0, 2, 4, 6, 4, 15, 26, 37]


def test_a_launch_sizes_the_block_and_workgroup_memory(kernels):
    m = np.arange(6, dtype=np.int32).reshape(2, 3)
    kernels.launch("tiles.reverse", (1, 2), m, (3,), [0, 10], block=3, shared_bytes=12)
    assert m.tolist() == [[12, 11, 10], [15, 14, 13]]


def test_a_reinterpreted_argument_ends_where_its_array_does(kernels):
    def mark(marks, position):
        kernels.launch("bases.mark", 1, marks, position, block=1)
        kernels.wait()

    for marks in words(0, 0, 0), kernels.to_device(words(0, 0, 0)):
        mark(marks, 2)
        with pytest.raises(RunError, match="a view reaches element 3 of memory that has 3"):
            mark(marks, 3)
        assert np.asarray(marks).tolist() == [0, 0, 1]


def test_a_kernel_takes_complex_numbers(kernels):
    z = kernels.to_device(np.complex64([1, 2 + 3j]))
    kernels.launch("numbers.rotate", 2, z, 1j, block=1)
    assert z.numpy().tolist() == [1j, -3 + 2j]


X = np.zeros(4, np.float32)
M = np.zeros((1, 1), np.int32)


@pytest.mark.parametrize(
    ("arguments", "block", "error", "message"),
    [
        (("saxpy", 1), None, ValueError, "did you mean 'kernels.saxpy'"),
        (("kernels.saxpi", 1), None, ValueError, "did you mean 'kernels.saxpy'"),
        (("kernels.saxpy", 1, X, X), None, TypeError, "takes 3 arguments, not 2"),
        (("kernels.saxpy", 1.0, 1, X, X), None, TypeError, "one, two or three integers"),
        (("kernels.saxpy", -1, 1, X, X), None, ValueError, "negative or too large"),
        (("kernels.saxpy", 1, 1, X, X), 8, ValueError, r"has a block of \(4, 1, 1\), not 8"),
        (("kernels.saxpy", 1, 1, X, M), None, TypeError, "argument 2 of kernels.saxpy must have"),
        (("tiles.reverse", 1, M, 1, [0, 0]), None, TypeError, "needs block="),
        (("tiles.reverse", 1, M, (), [0, 0]), 1, ValueError, "is workgroup memory"),
        (("tiles.reverse", 1, M, 1, [0, 0]), 10**6, RunError, "the block's x is 1000000"),
    ],
)
def test_a_wrong_launch_is_explained(kernels, arguments, block, error, message):
    with pytest.raises(error, match=message):
        kernels.launch(*arguments, block=block)


inherited = []


def call_inherited(_):
    return inherited[0].next()


def close_inherited(_):
    inherited[0].close()
    inherited.clear()
    return gc.collect() >= 0


def load_anew(_):
    return load().next()


def test_a_forked_child_gets_an_error_and_leaves_the_parent_alone():
    inherited[:] = [load(), load().to_device(words(1))]
    assert inherited[0].next() == 1
    with multiprocessing.get_context("fork").Pool(1) as pool:
        for work in (call_inherited, load_anew):
            with pytest.raises(RunError, match="'spawn' start method"):
                pool.map_async(work, [0]).get(60)
        assert pool.map_async(close_inherited, [0]).get(60) == [True]
    assert inherited[0].next() == 2
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        assert pool.map_async(load_anew, [0]).get(120) == [1]
