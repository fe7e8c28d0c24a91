"""A kernel may allocate memory whose size it computes, if that size has a constant bound."""

import numpy as np
import pytest

import gpuspv
from gpuspv.diagnostics import CompileError
from tests.support.kernels import BARE_VULKAN, OPENCL, run_kernel, target_id

SIZES = {
    "minimum": "%n = affine.min affine_map<(d)[s] -> (4, s - d)>(%at)[%length]",
    "unsigned minimum": """%rest = arith.subi %length, %at : index
        %c4 = arith.constant 4 : index
        %n = arith.minui %rest, %c4 : index""",
    "difference": """%end = affine.min affine_map<(d)[s] -> (d + 4, s)>(%at)[%length]
        %n = arith.subi %end, %at : index""",
    "size of a view": """%rest = affine.min affine_map<(d)[s] -> (4, s - d)>(%at)[%length]
        %view = memref.subview %x[%at] [%rest] [1] : memref<?xi32> to !view
        %n = memref.dim %view, %c0 : !view""",
}


def reverse_tiles(size, space):
    return f"""
    !view = memref<?xi32, strided<[1], offset: ?>>
    !scratch = memref<?xi32, #gpu.address_space<{space}>>
    gpu.module @kernels {{
      gpu.func @reverse(%x: memref<?xi32>) kernel {{
        %c0 = arith.constant 0 : index
        %length = memref.dim %x, %c0 : memref<?xi32>
        %tile = gpu.block_id x
        %at = affine.apply affine_map<(d) -> (4 * d)>(%tile)
        {size}
        %scratch = memref.alloc(%n) : !scratch
        %part = memref.subview %x[%at] [%n] [1] : memref<?xi32> to !view
        memref.copy %part, %scratch : !view to !scratch
        %count = memref.dim %scratch, %c0 : !scratch
        affine.for %i = 0 to %count {{
          %v = affine.load %scratch[symbol(%count) - 1 - %i] : !scratch
          memref.store %v, %part[%i] : !view
        }}
        memref.dealloc %scratch : !scratch
        gpu.return
      }}
    }}"""


@pytest.mark.parametrize("target", [BARE_VULKAN, OPENCL], ids=target_id)
@pytest.mark.parametrize(
    ("size", "space"), list(zip(SIZES, ["private", "workgroup"] * 2, strict=True))
)
def test_each_tile_is_reversed_through_its_own_memory(target, size, space):
    source, data = reverse_tiles(SIZES[size], space), np.arange(10, dtype=np.int32)
    (out,) = run_kernel(source, target, [data], (3, 1, 1), (1, 1, 1))
    assert out.tolist() == [3, 2, 1, 0, 7, 6, 5, 4, 9, 8]


def test_a_size_without_a_bound_is_refused_with_its_type_as_written():
    source = reverse_tiles("%n = arith.subi %length, %at : index", "workgroup")
    with pytest.raises(CompileError) as raised:
        gpuspv.compile(source)
    (diagnostic,) = raised.value.diagnostics
    assert (
        "'memref.alloc' allocates memref<?xi32, #gpu.address_space<workgroup>>"
        in diagnostic.message
    )
    assert "%scratch = memref.alloc" in diagnostic.place.text
