"""What the runtime changes in a kernel that has subgroup ops."""


def test_maximal_reconvergence_is_on_where_the_device_has_it(scenario):
    assert scenario("reconvergence_follows_the_device", "vulkan") == ""


def test_an_opencl_gpu_gets_the_loops_that_have_no_barriers(scenario):
    assert scenario("only_gpus_let_subgroups_part", "opencl") == ""
