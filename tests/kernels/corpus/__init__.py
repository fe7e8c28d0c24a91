"""Realistic kernels. Each function builds the case for the `.mlir` file of its name."""

import math

import numpy as np

from tests.kernels.case import Case, unwritten


def _normal(rng, shape, dtype=np.float32):
    return rng.standard_normal(shape).astype(dtype)


def _blank(shape, dtype=np.float32):
    return unwritten(np.empty(shape, dtype))


def _gelu(x):
    wide = x.astype(np.float64)
    return 0.5 * wide * (1 + np.vectorize(math.erf)(wide / math.sqrt(2)))


def vec_add(rng):
    a, b = _normal(rng, 250), _normal(rng, 250)
    return Case([a, b, _blank(250)], (4, 1, 1), (64, 1, 1), {2: a + b})


def matmul_tiled(rng):
    a, b = _normal(rng, (16, 32)), _normal(rng, (32, 24))
    c = (a.astype(np.float64) @ b).astype(np.float32)
    args = [a, b, _blank(c.shape)]
    return Case(args, (3, 2, 1), (8, 8, 1), {2: c}, 1e-5, 1e-5)


def reduce_tree(rng):
    x = _normal(rng, 256)
    sums = x.reshape(4, 64).sum(axis=1, dtype=np.float64).astype(np.float32)
    return Case([x, _blank(4)], (4, 1, 1), (64, 1, 1), {1: sums}, 1e-5, 1e-5)


def mandelbrot(rng):
    # No orbit in this view passes close enough to |z| = 2 for rounding to change a count.
    x0, y0, pitch, limit = -2.109375, -0.953125, 0.125, 24
    rows, cols = np.indices((16, 24))
    c = (x0 + cols * pitch) + 1j * (y0 + rows * pitch)
    z = np.zeros_like(c)
    counts = np.zeros(c.shape, np.int32)
    for _ in range(limit):
        bounded = np.abs(z) <= 2
        z[bounded] = z[bounded] ** 2 + c[bounded]
        counts += bounded
    view = [np.float32(x0), np.float32(y0), np.float32(pitch)]
    args = [_blank(c.shape, np.int32), *view, np.int32(limit)]
    return Case(args, (3, 2, 1), (8, 8, 1), {0: counts})


def conv2d(rng):
    image, weights = _normal(rng, (3, 11, 13)), _normal(rng, (2, 3, 3, 3))
    padded = np.pad(image.astype(np.float64), ((0, 0), (1, 1), (1, 1)))
    windows = np.lib.stride_tricks.sliding_window_view(padded, (3, 3), axis=(1, 2))
    out = np.einsum("cyxij,ocij->oyx", windows, weights).astype(np.float32, order="C")
    args = [image, weights, _blank(out.shape)]
    return Case(args, (2, 3, 2), (8, 4, 1), {2: out}, 1e-5, 1e-5)


def saxpy(rng):
    n, alpha = 301, np.float32(-1.75)
    x, y = _normal(rng, 320), _normal(rng, 320)
    out = y.copy()
    out[:n] += alpha * x[:n]
    args = [np.int64(n), alpha, x, y]
    return Case(args, (2, 1, 1), (64, 1, 1), {3: out}, 1e-6, 1e-6)


def transpose(rng):
    x = _normal(rng, (13, 21))
    return Case([x, _blank((21, 13))], (3, 2, 1), (8, 8, 1), {1: x.T.copy()})


def softmax(rng):
    logits = 3 * _normal(rng, (5, 77))
    logits[1] += 200
    logits[2] -= 200
    logits[3, 40:] = -np.inf
    e = np.exp(logits.astype(np.float64) - logits.max(axis=1, keepdims=True))
    probs = (e / e.sum(axis=1, keepdims=True)).astype(np.float32)
    args = [logits, _blank(probs.shape)]
    return Case(args, (5, 1, 1), (32, 1, 1), {1: probs}, 1e-4, 1e-8)


def dot_subgroup(rng):
    a, b = _normal(rng, 203), _normal(rng, 203)
    result = np.array(10 + a.astype(np.float64) @ b, np.float32)
    args = [a, b, np.array(10, np.float32)]
    return Case(args, (4, 1, 1), (64, 1, 1), {2: result}, 1e-5, 1e-4)


def scan_shuffle(rng):
    x = rng.integers(-1000, 1000, (3, 64), np.int32)
    args = [x, _blank(x.shape, np.int32)]
    return Case(args, (3, 1, 1), (64, 1, 1), {1: x.cumsum(1, np.int32)})


def histogram(rng):
    pixels = rng.integers(0, 256, 1001, np.uint8)
    bins = np.bincount(pixels >> 2, minlength=64).astype(np.int32)
    args = [pixels.view(np.int8), np.zeros(64, np.int32)]
    return Case(args, (3, 1, 1), (64, 1, 1), {1: bins})


def gelu_f16(rng):
    x, bias = 2 * _normal(rng, (5, 37), np.float16), _normal(rng, 37)
    y = _gelu(x + bias).astype(np.float16)
    args = [x, bias, _blank(x.shape, np.float16)]
    return Case(args, (3, 5, 1), (16, 1, 1), {2: y}, 1e-3, 1e-4)


def spmv_csr(rng):
    dense = _normal(rng, (45, 38), np.float64) * (rng.random((45, 38)) < 0.15)
    dense[[0, 17, 44]] = 0
    rows, columns = np.nonzero(dense)
    row_start = np.searchsorted(rows, np.arange(46)).astype(np.int64)
    x = _normal(rng, 38, np.float64)
    args = [row_start, columns.astype(np.int64), dense[rows, columns], x, _blank(45, np.float64)]
    return Case(args, (2, 1, 1), (32, 1, 1), {4: dense @ x}, 1e-12, 1e-12)


def counter_rng(rng):
    stream, seed, mask = -5, 0xC3A5_1F07_8B2D_E941, 0xFFFF_FFFF
    words = []
    for counter in range(100):
        left, right, key = counter, stream & mask, (seed ^ seed >> 32) & mask
        for _ in range(8):
            product = left * 0xD256D193
            left, right = product >> 32 ^ key ^ right, product & mask
            key = (key + 0x9E3779B9) & mask
        words.append(left << 32 | right)
    bits = np.array(words, np.uint64)
    uniform = ((bits >> np.uint64(40)) / 2**24).astype(np.float32)
    args = [np.int32(stream), np.int64(seed - 2**64), _blank(100, np.int64), _blank(100)]
    return Case(args, (4, 1, 1), (32, 1, 1), {2: bits.view(np.int64), 3: uniform})


def quantize_i8(rng):
    # A power-of-two scale keeps the division exact, so the ties are real ties.
    scale, zero_point = np.float32(1 / 32), np.int32(-9)
    x = 2 * _normal(rng, 148)
    x[:8] = np.array([0.5, 1.5, 2.5, -0.5, -1.5, -2.5, 900, -900]) * scale
    codes = np.clip(np.rint(x / scale) + zero_point, -128, 127).astype(np.int8)
    restored = ((codes.astype(np.int32) - zero_point) * scale).astype(np.float32)
    args = [x, _blank(148, np.int8), _blank(148), scale, zero_point]
    return Case(args, (3, 1, 1), (16, 1, 1), {1: codes, 2: restored})


def gemv_vec8(rng):
    a, x = _normal(rng, (21, 43)), _normal(rng, 43)
    y = (a.astype(np.float64) @ x).astype(np.float32)
    return Case([a, x, _blank(21)], (2, 1, 1), (16, 1, 1), {2: y}, 1e-5, 1e-5)


def heat3d(rng):
    u, rate = _normal(rng, (5, 8, 12)), np.float32(0.1)
    wide = u.astype(np.float64)
    ring = sum(np.roll(wide, shift, axis) for axis in range(3) for shift in (-1, 1))
    out = _blank(u.shape)
    out[1:-1, 1:-1, 1:-1] = (wide + rate * (ring - 6 * wide))[1:-1, 1:-1, 1:-1]
    args = [u, _blank(u.shape), rate]
    return Case(args, (2, 2, 2), (2, 4, 2), {1: out}, 1e-5, 1e-6)


def window_filter(rng):
    signal = _normal(rng, 75)
    modes = rng.integers(-1, 6, 75, np.int32)
    modes[[0, 1, 73, 74]] = [0, 4, 1, 0]
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(signal, 2, "edge"), 5)
    smooth = windows @ (np.array([1, 4, 6, 4, 1]) / 16)
    slope = windows @ (np.arange(-2, 3) / 10)
    choices = [smooth, slope, np.ptp(windows, axis=1)]
    out = np.select([modes == 0, modes == 1, modes == 4], choices, signal).astype(np.float32)
    args = [signal, modes, _blank(75)]
    return Case(args, (3, 1, 1), (32, 1, 1), {2: out}, 1e-5, 1e-6)


def divmod_gcd(rng):
    a, b = rng.integers(-5000, 5000, 90), rng.integers(-60, 60, 90)
    a[:10] = [7, -7, 7, -7, 0, -12, 12, 2**31 - 1, -(2**31), 5]
    b[:10] = [2, 2, -2, -2, -3, 4, -4, -10, 7, 0]
    defined = b != 0
    p, q = a[defined], b[defined]
    rem = np.fmod(p, q)
    out = _blank((5, 90), np.int32)
    out[:, defined] = [(p - rem) // q, rem, p // q, -(-p // q), np.gcd(p, q)]
    args = [a.astype(np.int32), b.astype(np.int32), _blank(out.shape, np.int32)]
    return Case(args, (3, 1, 1), (32, 1, 1), {2: out})


def nan_minmax(rng):
    a, b = _normal(rng, 70), _normal(rng, 70)
    special = [np.nan, np.inf, -np.inf, 1.5, -2.0]
    a[:25], b[:25] = np.repeat(special, 5), np.tile(special, 5)
    picked = np.stack([np.minimum(a, b), np.maximum(a, b), np.fmin(a, b), np.fmax(a, b)])
    flags = np.stack([np.isnan(a) | np.isnan(b), ~(a >= b), (a < b) | (a > b)])
    args = [a, b, _blank(picked.shape), ~flags]
    return Case(args, (3, 1, 1), (32, 1, 1), {2: picked, 3: flags})
