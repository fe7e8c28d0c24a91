"""Kernels in which each thread takes one value, and the NumPy side of reductions."""

from math import prod

import ml_dtypes
import numpy as np

from tests.lowering.sources import kernel

DTYPES = {
    "i1": np.bool_,
    "i8": np.int8,
    "i16": np.int16,
    "i32": np.int32,
    "i64": np.int64,
    "f16": np.float16,
    "bf16": ml_dtypes.bfloat16,
    "f32": np.float32,
    "f64": np.float64,
}
_INTEGER_KINDS = ("add", "mul", "and", "or", "xor", "minsi", "maxsi", "minui", "maxui")
_FLOAT_KINDS = ("add", "mul", "minnumf", "maxnumf", "minimumf", "maximumf")

_THREAD = """
%tx = gpu.thread_id x
%ty = gpu.thread_id y
%tz = gpu.thread_id z
%sx = gpu.block_dim x
%sy = gpu.block_dim y
%plane = arith.muli %tz, %sy : index
%rows = arith.addi %plane, %ty : index
%first = arith.muli %rows, %sx : index
%t = arith.addi %first, %tx : index
%b = gpu.block_id x
"""


def per_thread(type_, steps, block, prelude="", beside="", guard="arith.constant true"):
    """Return a kernel whose step k turns `%x`, from in[k, block, thread], into `%y` for out.

    `%k` and `%t` are the step's and the thread's numbers. A block of None is left to the launch.
    """
    memref = f"memref<?x?x?x{type_}>"
    body = [_THREAD, prelude, f"%runs = {guard}"]
    for number, step in enumerate(steps):
        body.append(f"""scf.if %runs {{
            %k = arith.constant {number} : index
            %x = memref.load %in[%k, %b, %t] : {memref}
            {step}
            memref.store %y, %out[%k, %b, %t] : {memref}
        }}""")
    abi = f"workgroup_size = {list(block)}" if block else ""
    return kernel(f"%in: {memref}, %out: {memref}", "\n".join(body), abi, beside)


def launch(program, inputs, block):
    """Return what a `per_thread` kernel makes of inputs[step, block, thread]."""
    assert inputs.shape[2] == prod(block)
    return program.run([inputs, np.zeros_like(inputs)], (inputs.shape[1], 1, 1), block)[1]


def kinds_of(scalar):
    return _FLOAT_KINDS if "f" in scalar else _INTEGER_KINDS


def terms(scalar, kind, shape, seed=0):
    """Return values whose reduction is the same in any order, and depends on most of them."""
    random, dtype = np.random.default_rng(seed), DTYPES[scalar]
    is_rare = random.random(shape) < 2 / shape[-1]
    if scalar == "i1":
        return is_rare ^ (random.random((*shape[:-1], 1)) < 0.5)
    if "f" not in scalar:
        bits = random.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype)
        chosen = {"mul": bits | 1, "and": np.where(is_rare, bits, -1), "or": bits * is_rare}
        return chosen.get(kind, bits).astype(dtype)
    if kind == "add":
        return random.integers(-3, 4, shape).astype(dtype)
    if kind == "mul":
        return (random.choice([-1, 1], shape) * np.where(is_rare, 2, 1)).astype(dtype)
    # Close together, so that the low word of an f64 decides.
    return (random.choice([-1, 1], shape) * (1 + random.random(shape) ** 9)).astype(dtype)


def special_terms(scalar, count):
    """Return rows of floats with NaNs, infinities and zeros of both signs."""
    nan, inf = np.nan, np.inf
    rows = [[1, nan, -2], [nan], [-nan, 3], [0.0, -0.0], [-0.0], [inf, -inf], [nan, inf], [-inf]]
    return np.array([np.resize(row, count) for row in rows]).astype(DTYPES[scalar])


def reduce(kind, values):
    """Reduce along the first axis as MLIR does."""
    dtype = values.dtype
    if dtype == np.bool_:  # As a signed number, true is -1.
        return reduce(kind, -values.astype(np.int8)) & 1 != 0
    if dtype.kind == "i":
        functions = {"add": np.add, "mul": np.multiply, "min": np.minimum, "max": np.maximum}
        function = functions.get(kind[:3]) or getattr(np, f"bitwise_{kind}")
        viewed = values.view(f"u{dtype.itemsize}") if kind.endswith("ui") else values
        return function.reduce(viewed).astype(dtype)
    wide = values.astype(np.float64)
    if kind in ("add", "mul"):
        return (wide.sum(0) if kind == "add" else wide.prod(0)).astype(dtype)
    if kind.endswith("numf"):
        return getattr(np, f"f{kind[:3]}").reduce(wide).astype(dtype)
    best = getattr(np, kind[:-1]).reduce(wide)
    is_negative = (np.any if kind == "minimumf" else np.all)(np.signbit(wide), axis=0)
    return np.where(best == 0, np.where(is_negative, -0.0, 0.0), best).astype(dtype)


def assert_same(kind, actual, expected):
    actual, expected = np.broadcast_arrays(actual, expected)
    if actual.dtype.kind not in "bi":
        actual, expected = actual.astype(np.float64), expected.astype(np.float64)
    np.testing.assert_array_equal(actual, expected, kind)
    if kind.endswith("imumf"):
        zeros = expected == 0
        np.testing.assert_array_equal(np.signbit(actual[zeros]), np.signbit(expected[zeros]), kind)
