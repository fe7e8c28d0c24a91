"""Views at any offset, and memrefs far into a buffer."""

import numpy as np
import pytest

from tests.launches import kernel
from tests.support.drivers import BufferView, DriverError
from tests.support.kernels import (
    BARE_VULKAN,
    OPENCL,
    RICH_VULKAN,
    on_every_target,
    program,
    target_id,
)

pytestmark = pytest.mark.also_on("swiftshader", "intel")

INTEGERS = {"i8": np.int8, "i16": np.int16, "i32": np.int32, "i64": np.int64}


def view(array):
    return array.view(BufferView)


def whole(result):
    """Return all the memory behind an array that a launch has returned."""
    return np.frombuffer(result.base, result.dtype)


def doubling(type_, element):
    return kernel(
        f"%from: {type_}, %to: {type_}",
        f"""
        %i = gpu.thread_id x
        %x = memref.load %from[%i] : {type_}
        %y = arith.addi %x, %x : {element}
        memref.store %y, %to[%i] : {type_}
        """,
    )


@on_every_target
@pytest.mark.parametrize("element", INTEGERS)
def test_a_view_may_start_at_any_element(target, element):
    double = program(doubling(f"memref<?x{element}>", element), target)
    for source, sink in [(1, 10), (7, 259), (256, 2), (0, 5)]:
        memory = (np.arange(300) % 61).astype(INTEGERS[element])
        arguments = [view(memory[source : source + 5]), view(memory[sink : sink + 5])]
        result = whole(double.run(arguments, block=(5, 1, 1))[1])[:300].copy()
        memory[sink : sink + 5] = 2 * memory[source : source + 5]
        assert result.tolist() == memory.tolist()


@on_every_target
def test_a_view_of_vectors(target):
    memory = np.arange(80, dtype=np.int32).reshape(20, 4).copy()
    double = program(doubling("memref<?xvector<4xi32>>", "vector<4xi32>"), target)
    _, doubled = double.run([view(memory[1:4]), view(memory[17:])], block=(3, 1, 1))
    assert doubled.tolist() == (2 * memory[1:4]).tolist()


@on_every_target
def test_a_strided_view(target):
    memory = np.arange(40, dtype=np.int16)
    double = program(doubling("memref<?xi16, strided<[?], offset: ?>>", "i16"), target)
    _, doubled = double.run([view(memory[3:12:3]), view(memory[21:27:2])], block=(3, 1, 1))
    assert doubled.tolist() == [6, 12, 18]


@on_every_target
@pytest.mark.parametrize(("element", "start"), [("i8", 1), ("i8", 7), ("i16", 3), ("i32", 3)])
def test_atomics_on_a_view(target, element, start):
    body = f"""
    %t = gpu.thread_id x
    %c3 = arith.constant 3 : index
    %i = arith.remui %t, %c3 : index
    %one = arith.constant 1 : {element}
    %old = memref.atomic_rmw addi %one, %a[%i] : ({element}, memref<3x{element}>) -> {element}
    """
    memory = np.zeros(12, INTEGERS[element])
    counting = program(kernel(f"%a: memref<3x{element}>", body), target)
    [counts] = counting.run([view(memory[start : start + 3])], (2, 1, 1), (30, 1, 1))
    memory[start : start + 3] = 20
    assert whole(counts)[:12].tolist() == memory.tolist()


@on_every_target
def test_a_view_must_suit_the_widest_access(target):
    body = """
    %c0 = arith.constant 0 : index
    %words = memref.view %a[%c0][] : memref<8xi8> to memref<2xi32>
    %x = arith.constant -1 : i32
    memref.store %x, %words[%c0] : memref<2xi32>
    """
    filling, memory = program(kernel("%a: memref<8xi8>", body), target), np.zeros(16, np.int8)
    [filled] = filling.run([view(memory[4:12])], block=(1, 1, 1))
    assert filled.tolist() == [-1] * 4 + [0] * 4
    with pytest.raises(DriverError, match=r"starts at byte 2 .* needs a multiple of 4"):
        filling.run([view(memory[2:10])], block=(1, 1, 1))


@pytest.mark.parametrize("target", [BARE_VULKAN, RICH_VULKAN, OPENCL], ids=target_id)
@pytest.mark.parametrize("options", [{"optimize": True}, {"source_lines": True}], ids=str)
def test_views_work_whatever_the_build_options(target, options):
    memory = np.arange(20, dtype=np.int8)
    double = program(doubling("memref<?xi8>", "i8"), target, **options)
    _, doubled = double.run([view(memory[1:4]), view(memory[6:9])], block=(3, 1, 1))
    assert doubled.tolist() == [2, 4, 6]
