from pathlib import Path

import pytest

from gpuspv import runtime
from tests.support.commands import run

NO_DEVICE = 3


def test_the_first_variant_that_fits_runs(scenario):
    assert scenario("report", "vulkan") == "vulkan1.1 on device 0\n"
    assert scenario("report", "opencl") == "opencl2.2 on device 0\n"
    assert scenario("report_last_fits", "vulkan") == "fits on device 0\n"


def test_older_versions_of_vulkan(scenario):
    assert scenario("report_with_vulkan_1_1", "vulkan") == "vulkan1.1 on device 0\n"
    assert scenario("report_with_vulkan_1_0", "vulkan").endswith("on device 0\n")


def test_the_error_lists_what_each_variant_lacks(scenario):
    heading, *reasons = scenario("report_none_fits", "vulkan").splitlines()
    assert heading.endswith("can run no variant of module k:")
    assert [reason.partition(" (the limit")[0] for reason in reasons] == [
        "  version needs SPIR-V 1.9",
        "  needs needs AtomicFloat64AddEXT, SPV_NV_unheard_of",
        "  block needs a workgroup size of 8x1x5000 for step",
        "  threads needs a workgroup size of 8x1000x1 for step",
        "  memory needs 1073741824 bytes of workgroup memory for report",
        "  subgroup needs a subgroup size of 128 for step",
        "  sets needs 100 descriptor sets for dense",
        "  matrices needs a subgroup size that divides 1 for the matrices of dense",
    ]


def test_a_table_that_lacks_its_last_members_is_refused(scenario):
    assert "the table of module k is incomplete" in scenario("report_incomplete_table", "vulkan")


def test_a_variant_that_the_driver_cannot_build_is_passed_over(scenario):
    output = scenario("report_after_failed_build", "opencl")
    assert output == "opencl2.2 after clBuildProgram failed\n"


def test_a_gpu_comes_before_a_cpu(scenario, both_drivers):
    assert scenario("report_with_gpu", "vulkan") == "vulkan1.1 on device 1\n"
    output = scenario("report_opencl_first_with_gpu", "vulkan", **both_drivers)
    assert output == "vulkan1.1 on device 1\n"


@pytest.mark.parametrize(
    ("name", "variables", "target"),
    [
        ("report", {}, "vulkan1.1"),
        ("report_opencl_first", {}, "opencl2.2"),
        ("report_opencl_only", {}, "opencl2.2"),
        ("report", {"GPUSPV_API": "opencl"}, "opencl2.2"),
        ("report", {"GPUSPV_VARIANT": "opencl2.2"}, "opencl2.2"),
        ("report", {"GPUSPV_VARIANT": "vulkan1.0"}, "vulkan1.0"),
    ],
)
def test_the_choice_between_two_apis(scenario, both_drivers, name, variables, target):
    assert scenario(name, "vulkan", **both_drivers, **variables) == f"{target} on device 0\n"


def test_an_api_without_variants_is_not_picked(scenario):
    output = scenario("report_opencl_only", "vulkan")
    assert output == "no usable device:\n  OpenCL: the loader found no driver\n"


@pytest.mark.parametrize(("wanted", "index"), [("0", 0), ("LLVMpipe", 0), ("posing", 1)])
def test_a_device_by_index_or_name(scenario, wanted, index):
    output = scenario("report_with_gpu", "vulkan", GPUSPV_DEVICE=wanted)
    assert output == f"vulkan1.1 on device {index}\n"


@pytest.mark.parametrize(
    ("variables", "words"),
    [
        ({"GPUSPV_DEVICE": "7"}, "no usable device matches '7':\n  Vulkan device 0 (llvmpipe"),
        ({"GPUSPV_API": "metal"}, "GPUSPV_API is 'metal'"),
        (
            {"GPUSPV_VARIANT": "fast"},
            "vulkan1.0 needs to be the variant asked for, which is 'fast'",
        ),
        ({"GPUSPV_VERBOSE": "1"}, "(CPU), runs 1 of 1 modules\n"),
        ({"GPUSPV_VERBOSE": "1"}, "gpuspv: module k runs as vulkan1.1\n"),
    ],
)
def test_what_variables_report(scenario, variables, words):
    assert words in scenario("report", "vulkan", **variables)


def test_a_module_that_open_could_not_see_is_explained(scenario):
    output = scenario("report_opened_without_the_header", "vulkan")
    assert output.endswith("include the library's header in the file that calls it\n")


def test_subgroup_kernels_get_the_size_that_the_device_reports(scenario):
    assert scenario("subgroup_size_is_pinned", "vulkan") == ""


def test_options_come_before_variables(scenario):
    variables = {"GPUSPV_API": "opencl", "GPUSPV_VARIANT": "vulkan1.1"}
    assert scenario("options_beat_variables", "vulkan", **variables) == ""


def test_no_driver(scenario):
    assert scenario("report", None).splitlines() == [
        "no usable device:",
        "  Vulkan: the loader found no driver",
        "  OpenCL: the loader found no driver",
    ]


def test_no_loader(glue, tmp_path):
    sources = [Path(__file__).with_name("standalone.c"), *glue.glob("demo*.c")]
    sources += [glue / name for name in runtime.DEVICE_SOURCES]
    run("cc", f"-I{glue}", *sources, "-ldl", "-o", "app", cwd=tmp_path)
    for name in ("libvulkan.so.1", "libOpenCL.so.1"):
        (tmp_path / name).write_text("Found first, and not a library.")
    output = run(tmp_path / "app", env={"LD_LIBRARY_PATH": str(tmp_path)}, status=NO_DEVICE).stdout
    assert "Vulkan: cannot open the loader libvulkan.so.1" in output
    assert "OpenCL: cannot open the loader libOpenCL.so.1" in output
