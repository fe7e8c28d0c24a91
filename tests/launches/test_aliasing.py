"""Two arguments that are one buffer."""

import numpy as np
import pytest

from tests.kernels import KERNELS
from tests.launches import kernel
from tests.lowering.sources import built
from tests.support.drivers import BufferView
from tests.support.kernels import on_every_target, program

ARGUMENTS = "%a: memref<4xi32>, %b: memref<4xi32>, %out: memref<4xi32>"
LOAD = "%i = gpu.thread_id x\n%x = memref.load %a[%i] : memref<4xi32>\n"
STORE = "memref.store %x, %b[%i] : memref<4xi32>\n"
SQUARE = "%square = arith.muli %x, %x : i32\nmemref.store %square, %b[%i] : memref<4xi32>\n"
RELOAD = """
%after = memref.load %a[%i] : memref<4xi32>
memref.store %after, %out[%i] : memref<4xi32>
"""
NEIGHBOURS = """
gpu.barrier
%c3 = arith.constant 3 : index
%j = arith.subi %c3, %i : index
%after = memref.load %a[%j] : memref<4xi32>
memref.store %after, %out[%i] : memref<4xi32>
"""
LATE_USE = "memref.store %x, %out[%i] : memref<4xi32>"
LOOP = f"""
%c0 = arith.constant 0 : index
%c1 = arith.constant 1 : index
%n = gpu.block_dim x
scf.for %k = %c0 to %n step %c1 {{
  %i = gpu.thread_id x
  %x = memref.load %a[%k] : memref<4xi32>
  {STORE}
}}
"""

also_on_the_other_drivers = pytest.mark.also_on("swiftshader", "intel")


@also_on_the_other_drivers
@on_every_target
@pytest.mark.parametrize(
    ("rest", "shared", "separate"),
    [
        (RELOAD, [4, 9, 16, 25], [2, 3, 4, 5]),
        (NEIGHBOURS, [25, 16, 9, 4], [5, 4, 3, 2]),
        (LATE_USE, [2, 3, 4, 5], [2, 3, 4, 5]),
    ],
    ids=["reload", "neighbours", "late use"],
)
def test_a_kernel_runs_on_shared_and_separate_buffers_in_turn(target, rest, shared, separate):
    squaring = program(kernel(ARGUMENTS, LOAD + SQUARE + rest), target)
    a, b, out = np.arange(2, 6, dtype=np.int32), np.zeros(4, np.int32), np.zeros(4, np.int32)
    for second, wanted in [(b, separate), (a, shared), (b, separate)]:
        assert squaring.run([a, second, out], block=(4, 1, 1))[2].tolist() == wanted


@also_on_the_other_drivers
@on_every_target
def test_views_that_overlap_in_part(target):
    memory, out = np.arange(9, dtype=np.int32), np.zeros(4, np.int32)
    a, b = memory[1:5].view(BufferView), memory[2:6].view(BufferView)
    source = kernel(ARGUMENTS, f"{LOAD}gpu.barrier\n{SQUARE}{NEIGHBOURS}")
    assert program(source, target).run([a, b, out], block=(4, 1, 1))[2].tolist() == [9, 4, 1, 1]


@pytest.mark.parametrize(
    ("body", "decorations"),
    [
        (LOAD + STORE, ["NonWritable", "Aliased"]),
        (LOAD + STORE + LATE_USE, ["Aliased"]),
        (LOAD + "gpu.barrier\n" + STORE, ["Aliased"]),
        (LOOP, ["Aliased"]),
        (LOAD + STORE + 'gpu.printf "%d", %x : i32', ["Aliased"]),
        (LOAD + SQUARE + NEIGHBOURS, ["Aliased", "Coherent"]),
    ],
    ids=["one store", "two stores", "barrier", "loop", "printf", "shared store"],
)
def test_an_artefact_promises_only_what_holds_for_any_buffers(body, decorations):
    _, text = built(kernel(ARGUMENTS, body), "vulkan1.3")
    found = [name for name in ("NonWritable", "Aliased", "Coherent") if f"_arg_0 {name}" in text]
    assert found == decorations


def test_a_kernel_that_ends_with_its_one_store_keeps_its_inputs_non_writable():
    assert built(KERNELS["gemv_vec8"], "vulkan1.1")[1].count(" NonWritable") == 2
