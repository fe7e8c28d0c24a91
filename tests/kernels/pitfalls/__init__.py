"""Kernels that compilers often get wrong. A function builds the case for each file."""

import numpy as np

from tests.kernels.case import Case, unwritten


def bool_arithmetic(rng):
    lhs = np.array([0, 0, 1, 1, 1, 0, 1, 0], np.bool_)
    rhs = np.array([0, 1, 0, 1, 0, 0, 1, 1], np.bool_)
    out = np.stack([lhs ^ rhs, lhs & rhs, lhs | rhs, lhs & rhs, lhs & ~rhs])
    return Case([lhs, rhs, unwritten(out)], (1, 1, 1), (8, 1, 1), {2: out})


def byte_to_float(rng):
    data = np.array([0, 1, 27, 28, 100, 127, -128, -127, -101, -100, -2, -1], np.int8)
    unsigned = data.view(np.uint8).astype(np.float32)
    wrapped = (data + np.int8(100)).astype(np.float32)
    args = [data, unwritten(unsigned), unwritten(wrapped)]
    return Case(args, (3, 1, 1), (4, 1, 1), {1: unsigned, 2: wrapped})


def dynamic_transpose(rng):
    src = np.arange(35, dtype=np.float32).reshape(5, 7)
    dst = np.full((8, 6), -77, np.float32)  # one spare row and column, which must stay as they are
    out = dst.copy()
    out[:7, :5] = src.T
    return Case([src, dst], (2, 2, 1), (4, 4, 1), {1: out})


def empty_loop_result(rng):
    bounds = np.array(
        [[2, 2, 2], [0, 5, 0], [6, 2, 3], [-4, -1, 1], [3, 4, 5], [9, -9, 9], [1, 1, 7], [8, 0, 2]],
        np.int32,
    )
    out = np.array([[1000 + sum(range(2, stop)) for stop in row] for row in bounds], np.int32)
    return Case([bounds, unwritten(out)], (2, 1, 1), (4, 1, 1), {1: out})


def index_rounded_division(rng):
    num = np.array([13, -13, 13, -13, 12, -12, 12, 0, 0, 1, -1, -2_000_000_001], np.int32)
    den = np.array([4, 4, -4, -4, 4, 4, -4, 5, -5, 9, 9, 1000], np.int32)
    floor = num // den
    ceil = -(-num // den)
    args = [num, den, unwritten(floor), unwritten(ceil)]
    return Case(args, (3, 1, 1), (4, 1, 1), {2: floor, 3: ceil})


def minmax_nan(rng):
    nan, inf = np.nan, np.inf
    lhs = np.array([1.5, nan, -4.0, nan, -inf, nan, 3.0, inf], np.float32)
    rhs = np.array([-2.5, 6.0, nan, nan, nan, inf, 8.0, -inf], np.float32)
    rows = [op(lhs, rhs) for op in (np.maximum, np.minimum, np.fmax, np.fmin)]
    rows.append((np.isnan(lhs) | np.isnan(rhs)).astype(np.float32))
    out = np.stack(rows)
    return Case([lhs, rhs, unwritten(out)], (1, 1, 1), (8, 1, 1), {2: out})


def nested_interface(rng):
    choice = np.array([1, 0, -3, 7, 0, 2, 2, -1], np.int32)
    unused = np.full(8, 555, np.int32)
    table = np.arange(100, 108, dtype=np.int32)
    out = np.where(choice > 0, table, np.arange(8, dtype=np.int32) // 4)
    args = [choice, unused, table, unwritten(out)]
    return Case(args, (2, 1, 1), (4, 1, 1), {1: unused.copy(), 3: out})


def pow_negative_base(rng):
    pairs = [
        (-3, 2), (-3, 3), (-1.5, -1), (-1.5, -2), (-0.5, 7), (-6, 1), (-6, 0), (0, 0),
        (0, 2), (-4, 0.5), (-2, 1.25), (9, 0.5), (2, 1.5), (5, 3), (-1, 2**24), (-1, 2**32),
    ]  # fmt: skip
    base, exponent = (np.array(column, np.float32) for column in zip(*pairs, strict=True))
    with np.errstate(invalid="ignore"):
        out = np.power(base.astype(np.float64), exponent).astype(np.float32)
    args = [base, exponent, unwritten(out)]
    return Case(args, (2, 1, 1), (8, 1, 1), {2: out}, rtol=1e-4, atol=1e-6)


def scalar_arguments(rng):
    src = np.arange(16, dtype=np.float32)
    offset, gain, count, bias = -9, 2.5, 11, 70_000
    dst = unwritten(src)
    out = dst.copy()
    out[:count] = -(src[:count] * gain + (offset + bias))
    args = [np.int8(offset), src, np.float32(gain), np.True_, np.int64(count), dst, np.int32(bias)]
    return Case(args, (2, 1, 1), (8, 1, 1), {5: out})


def signed_remainder(rng):
    low, high = -(2**31), 2**31 - 1
    pairs = [
        (23, 5), (-23, 5), (23, -5), (-23, -5), (-20, 5), (0, -7), (-1, 8), (-3, 1),
        (low, 3), (low, -7), (low, high), (low, low), (high, low), (-9, low), (high, -2), (6, -1),
    ]  # fmt: skip
    num, den = (np.array(column, np.int32) for column in zip(*pairs, strict=True))
    rem = np.fmod(num, den)
    quot = (num - rem) // den
    args = [num, den, unwritten(rem), unwritten(quot)]
    return Case(args, (2, 1, 1), (8, 1, 1), {2: rem, 3: quot})


def workgroup_reverse(rng):
    src = np.arange(192, dtype=np.int32) * 3 + 1
    out = src.reshape(3, 64)[:, ::-1].flatten()
    return Case([src, unwritten(out)], (3, 1, 1), (64, 1, 1), {1: out})
