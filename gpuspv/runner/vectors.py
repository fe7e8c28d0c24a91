"""Vectors and complex numbers, which C passes as pointers to their lanes."""

from __future__ import annotations

from collections.abc import Callable
from math import prod
from numbers import Complex
from typing import Any

import numpy as np

from gpuspv.runner.calls import Described, Passer, PythonCall, Receiver
from gpuspv.runner.scalars import c_type, converter, decoded, is_byte_float


def passer(described: Described, label: str) -> Passer:
    shape, convert = tuple(described["vector"]), converter(described, label)
    lanes = c_type(described) * prod(shape)

    def add(value: Any, call: PythonCall) -> None:
        if described.get("complex"):
            if not isinstance(value, Complex):
                raise TypeError(f"{label} must be a number, not {type(value).__name__}")
            value = value.real, value.imag
        if np.shape(value) != shape:
            raise ValueError(f"{label} must have shape {shape}, not {np.shape(value)}")
        call.values.append(lanes(*map(convert, np.ravel(value))))

    return add


def receiver(described: Described) -> Receiver:
    shape = tuple(described["vector"])
    make = c_type(described) * prod(shape)

    def receive(call: PythonCall) -> Callable[[], object]:
        lanes = make()
        call.values.append(lanes)
        if described.get("complex"):
            return lambda: complex(*lanes)
        if is_byte_float(described["scalar"]):
            return lambda: np.reshape([decoded(described, lane) for lane in lanes], shape)
        return lambda: np.array(lanes).reshape(shape)

    return receive
