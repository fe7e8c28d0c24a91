import pytest

import gpuspv
from gpuspv.lowering.quirks import not_by_comparison
from tests.lowering.sources import built, kernel
from tests.quirks.switching import fails_without
from tests.support.gpu_compilers import machine_code

BODY = """%t = gpu.thread_id x
%is_early = index.cmp ult(%t, %n)
scf.if %is_early {
  %sum = gpu.all_reduce add %x {} : (f32) -> f32
  memref.store %sum, %out[%t] : memref<8xf32>
}"""
SOURCE = kernel("%n: index, %x: f32, %out: memref<8xf32>", BODY, "workgroup_size = [8, 1, 1]")


@fails_without(not_by_comparison.QUIRK)
def test_the_predicate_of_an_else_has_no_logical_not():
    assert "OpLogicalNot " not in built(SOURCE, "opencl2.2")[1]


@pytest.mark.system
def test_intel_s_gpu_compiler_builds_it():
    [artefact] = gpuspv.compile(SOURCE, ["opencl2.2"])
    assert machine_code(artefact)["k"].instructions > 0
