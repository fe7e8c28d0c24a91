"""NumPy for the comments in `programs/`."""

import numpy as np


def softmax(x, axis=-1):
    weights = np.exp(x - x.max(axis, keepdims=True, initial=-np.inf))
    return weights / weights.sum(axis, keepdims=True)


def normalized(x):
    return (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 1e-5)


def put(whole, index, part):
    result = whole.copy()
    result[index] = part
    return result


def repeat(count, step, *values):
    """Return what a loop carries in the end. `step` takes the counter and those values."""
    for counter in range(count):
        values = step(counter, *values)
        values = values if isinstance(values, tuple) else (values,)
    return values if len(values) > 1 else values[0]


def windows(x, shape):
    return np.lib.stride_tricks.sliding_window_view(x, shape)
