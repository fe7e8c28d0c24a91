"""Cases that open a device, each named after the source that it runs.

test_on_device.py runs some of them in a process that sees one driver, and has the `.spv` files in
its working directory.
"""

import numpy as np
import pytest

import gpuspv
from gpuspv.runner import RunError

random = np.random.default_rng(0)


def floats(*shape):
    return random.integers(-50, 50, shape).astype(np.float32)


def test_saxpy():
    program = gpuspv.load("saxpy.spv")
    x, y = floats(10, 10), floats(100)
    expected = np.concatenate([y[:90] + 2 * x.ravel()[:90], y[90:]])
    x.flags.writeable = False
    program.launch("saxpy.main", 2, x, y, 2.0, 90)
    assert np.array_equal(y, expected)

    on_device = program.to_device(y)
    program.launch("saxpy.main", 2, on_device, on_device, 3.0, 100)
    assert np.array_equal(on_device.numpy(), 4 * y)

    # Neighbours, at addresses that no device could bind.
    both = floats(131)
    expected = both[66:] + both[1:66]
    program.launch("saxpy.main", 2, both[1:66], both[66:], 1.0, 65)
    assert np.array_equal(both[66:], expected)

    strided = floats(200)
    expected = strided[::2] + x.T.ravel()
    program.launch("saxpy.main", 2, x.T, strided[::2], 1.0, 100)
    assert np.array_equal(strided[::2], expected)


def test_saxpy_refuses_bad_launches():
    program = gpuspv.load("saxpy.spv")
    x = floats(64)
    with pytest.raises(TypeError, match="must have dtype float32, not float64"):
        program.launch("saxpy.main", 1, np.zeros(64), x, 2.0, 64)
    program.launch("saxpy.main", 1, np.zeros(32).view("float32"), x, 2.0, 64)
    with pytest.raises(TypeError, match="takes 4 arguments, not 3"):
        program.launch("saxpy.main", 1, x, x, 2.0)
    with pytest.raises(RunError, match=r"grid's y is 70000; for a shader from a \.spv file"):
        program.launch("saxpy.main", (1, 70000), x, x, 2.0, 0)


def test_layouts():
    scene = [floats(3), floats(2, 3), floats(3), -7, floats(3), 8, 1]
    corners = np.array([[1, 2], [3, 2**32 - 1]])
    pushed = [-5, 0.1, floats(3), corners, floats(3, 3), floats(3, 3)]
    expected = np.concatenate([np.ravel(each).astype(float) for each in scene + pushed])
    numbers = np.zeros_like(expected)
    gpuspv.load("layouts.spv").launch("layouts.main", 1, *scene, numbers, *pushed)
    assert np.array_equal(numbers, expected)


def test_narrow():
    program = gpuspv.load("narrow.spv")
    numbers, points = np.zeros(10), floats(2, 3)
    pushed = [-100, 0.1, 60000, -(2**40), 200]
    received = [-100, float(np.float16(0.1)), 60000, -(2**40), 200]
    for constants in [[], [-300], [300, 1e100, False, 2**32 - 1], [300, 1e100 + 1e85, False, 1]]:
        program.launch("narrow.main", 1, numbers, points, *pushed, *constants)
        defaults = [-3, 0.1, True, 7][len(constants) :]
        assert numbers.tolist() == [*received, *constants, *defaults, points[1, 1]]


def test_sums():
    program = gpuspv.load("sums.spv")
    values = floats(100)
    padded = np.pad(values, (0, 28))
    for block, scale in [(16, []), (64, []), (16, [4.0])]:
        sums = np.zeros(128 // block, np.float32)
        program.launch("sums.main", len(sums), values, sums, *scale, block=block)
        assert np.array_equal(sums, [*scale, 1.5][0] * padded.reshape(-1, block).sum(1))
    for count in (3, 0):  # The length is the array's, after longer ones.
        program.launch("sums.main", 1, values[:count], sums, 1.0, block=16)
        assert sums[0] == values[:count].sum()
    with pytest.raises(RunError, match="the block's y is 2, but the kernel's is 1"):
        program.launch("sums.main", 1, values, sums, block=(16, 2))


def test_particles():
    program = gpuspv.load("particles.spv")
    particle = np.dtype([("position", "f4", 3), ("kind", "u4")])
    state = np.zeros((), [("moved", "u4"), ("padding", "u4", 3), ("all", particle, 11)])
    state["all"]["kind"] = random.integers(0, 128, 11)
    steps, unused = floats(128, 4), np.zeros(4, np.int32)
    program.launch("particles.main", 1, state, steps, unused, block=(4, 4))
    assert state["moved"] == 11
    assert np.array_equal(state["all"]["position"], steps[state["all"]["kind"], :3])
    with pytest.raises(RunError, match="argument 1: the buffer is too small"):
        program.launch("particles.main", 1, state, steps[:100], unused, block=(4, 4))
    with pytest.raises(RunError, match="the block's x and y must be equal"):
        program.launch("particles.main", 1, state, steps, unused, block=(4, 2))


def test_pair():
    program = gpuspv.load("pair.spv")
    counts, levels = np.zeros(8, np.int32), np.zeros(2, np.float32)
    program.launch("pair.count", 1, counts, 5)
    program.launch("pair.mark", 1, levels)
    assert np.array_equal(counts, 5 * np.arange(8))
    assert levels.tolist() == [0.5, 0]


@pytest.fixture(scope="module")
def opencl():
    return gpuspv.load("kernels.spv")


def test_kernels_take_global_pointers(opencl):
    x, y = floats(100), floats(100)
    expected = y + 2 * x
    opencl.launch("kernels.saxpy", 4, 2.0, x, y, 100, block=32)
    assert np.array_equal(y, expected)
    opencl.launch("kernels.saxpy", 1, 1.0, y[1:4], y[4:7], 3, block=32)
    assert np.array_equal(y[4:7], expected[1:4] + expected[4:7])
    with pytest.raises(RunError, match="arguments 1 and 2 overlap in part"):
        opencl.launch("kernels.saxpy", 1, 1.0, y[:50], y, 3, block=32)


def test_kernels_take_local_and_constant_pointers(opencl):
    values, factors = np.arange(32, dtype=np.int32), np.array([2, -3], np.int32)
    expected = values.reshape(2, 16)[:, ::-1].ravel() * np.tile(factors, 16)
    opencl.launch("kernels.reverse", 2, values, factors, 16 * 4)
    assert np.array_equal(values, expected)


def test_kernels_take_structs_and_vectors(opencl):
    out = np.zeros(12)
    options = [-1, 0.1, [2, 3, 4], [5, 6, 7], [0] * 10]  # LLVM spells the padding out.
    opencl.launch("kernels.echo", 1, out, 200, *options, [8, 9, 10], 11, 12, 2**40, block=1)
    assert out.tolist() == [200, -1, 0.1, 2, 4, 5, 7, 8, 10, 11, 12, 2**40]


def test_tiles():
    program, total = gpuspv.load("tiles.spv"), np.zeros(1, np.float32)
    program.launch("tiles.main", 1, total, 100, False, block=16)
    assert total == 101
    for rows, is_padded, block in [(100_000, False, 16), (100_000, True, 16), (4000, True, 128)]:
        size = rows * (block // 2 + is_padded) * 16 + 4 * 4
        with pytest.raises(RunError, match=f"at least {size} bytes of workgroup memory"):
            program.launch("tiles.main", 1, total, rows, is_padded, block=block)
