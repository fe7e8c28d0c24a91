import pytest

from tests.support.commands import copy_sample, output_of, scons


@pytest.mark.system
def test_a_model_becomes_a_c_program_for_both_apis(tmp_path):
    folder = copy_sample("digits", tmp_path)
    scons(folder)
    for api in ("vulkan", "opencl"):
        assert output_of(folder / "digits", api) == "This is a 7, with a chance of 1.00\n"
