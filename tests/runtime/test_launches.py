from gpuspv import runtime
from gpuspv.abi.ral import LAUNCH_KEY
from tests.support.commands import run


def test_bad_launches_are_refused_before_anything_is_submitted(scenario, api):
    assert scenario("launch_refusals", api) == ""


def test_every_kind_of_param_arrives(scenario, api):
    assert scenario("arguments", api) == ""


def test_the_steady_path_creates_and_allocates_nothing(scenario, api):
    assert scenario("steady_path", api) == ""


def test_contexts_work_from_separate_threads(scenario, api):
    assert scenario("threads", api) == ""


def test_registered_functions(scenario):
    assert scenario("ral", "vulkan") == ""


def test_the_header_has_the_compilers_launch_key():
    assert f'"{LAUNCH_KEY}"' in runtime.FILES["gpuspv.h"].read_text()


def test_a_million_dispatches_hold_memory_flat(plain_program, api):
    quick = {"VK_INSTANCE_LAYERS": "", "LP_NUM_THREADS": "0", "POCL_CPU_MAX_CU_COUNT": "1"}
    kilobytes_grown = int(run(plain_program, "million", api=api, env=quick).stdout)
    assert kilobytes_grown < 4096  # A leak of 8 bytes a dispatch would be twice this.
