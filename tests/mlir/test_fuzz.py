"""A short, seeded run of the fuzzer."""

import pytest

from tests.mlir.fuzzing import fuzz


def test_a_mutant_gives_a_located_error_or_valid_spirv():
    counts, faults = fuzz(range(1000), oracle=False)
    assert faults == []
    assert counts["compiled"] > 50
    assert counts["refused while reading"] > 500


def test_a_mutant_of_a_tensor_program_does_too():
    counts, faults = fuzz(range(400), oracle=False, on_tensors=True)
    assert faults == []
    assert counts["compiled"] > 20


@pytest.mark.system
@pytest.mark.parametrize("on_tensors", [False, True])
def test_mlir_opt_accepts_the_mutants_that_we_do(on_tensors):
    counts, faults = fuzz(range(1000, 2000), oracle=True, on_tensors=on_tensors)
    assert faults == []
    assert counts["shown to mlir-opt"] > 50
