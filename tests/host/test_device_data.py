"""What stays on the device from call to call, and the form of a function that takes buffers."""

from pathlib import Path

import pytest

from tests.support.commands import run
from tests.support.tools import ROOT, VULKAN

FILES = Path(__file__).with_name("device_data")
ENGINE = ROOT / "samples" / "engine_interop"

WRAPPED = ["malloc", "calloc", "realloc", "free"]
WRAPPED += [f"gpuspv_{name}" for name in ("write", "read", "fill", "alloc", "wait")]
CHECKED = {
    "VK_LAYER_VALIDATE_SYNC": "1",
    # The drivers leak, and PoCL's LLVM replaces the signal stack.
    "ASAN_OPTIONS": "detect_leaks=0:use_sigaltstack=0",
}


@pytest.fixture(scope="module")
def scenario(builder, tmp_path_factory):
    # A folder of its own lets the program start without the rest of the loader's prefix.
    loader = tmp_path_factory.mktemp("loader") / "libvulkan.so.1"
    loader.symlink_to(VULKAN / "lib" / loader.name)
    flags = ["-pthread", f"-I{ENGINE}", "-idirafter", VULKAN / "include", ENGINE / "engine.c"]
    flags += ["-Wl,--no-as-needed,--allow-shlib-undefined", loader, f"-Wl,-rpath,{loader.parent}"]
    flags += [f"-Wl,--wrap={name}" for name in WRAPPED]
    text, above = ((FILES / name).read_text() for name in ("functions.mlir", "scenarios.c"))
    program = builder.build(text, "run_scenario(ctx, argv[1]);", above, flags)

    def lines(name, api):
        result = run(program, name, api=api, env=CHECKED)
        assert result.stderr == ""
        return result.stdout.splitlines()

    return lines


def test_after_the_first_call_only_arguments_and_results_move(scenario, api):
    first, *later = scenario("steps_with_pointers", api)
    assert first.startswith("409 step: 48 up, 16 down")
    assert [line.rpartition(",")[0] for line in later] == [
        "418 step: 16 up, 16 down, 0 allocations",
        "427 step: 16 up, 16 down, 0 allocations",
    ]


def test_a_call_on_buffers_moves_nothing_and_does_not_wait(scenario, api):
    assert scenario("steps_with_buffers", api) == [
        "409 step: 32 up, 0 down, 4 allocations, 0 waits",
        "418 step: 0 up, 0 down, 0 allocations, 0 waits",
        "427 step: 0 up, 0 down, 0 allocations, 0 waits",
        "zeros: 0 up, 0 down, 1 allocations, 0 waits",
    ]


def test_a_store_uploads_what_it_changed(scenario, api):
    rows, on_device = scenario("host_accesses", api)
    assert rows.startswith("rows: 4108 up, 4096 down")
    assert on_device == "rows on the device: 16 up, 0 down, 0 allocations, 0 waits"


@pytest.mark.parametrize(
    "name",
    [
        "kept_results",
        "shared_global",
        "global_in_threads",
        "far_view",
        pytest.param("failures", marks=pytest.mark.system),
    ],
)
def test_a_scenario_that_checks_itself(scenario, api, name):
    assert scenario(name, api) == []


def test_a_wrong_buffer_is_refused_and_the_context_stays_usable(scenario, api):
    assert scenario("misuse", api) == [
        "memref argument 0: the buffer is null",
        "memref argument 0: the buffer belongs to another context, or was freed",
        "memref argument 0: the buffer is too small: it has 12 bytes, and the memref needs 16",
        "memref argument 0: the buffer belongs to another context, or was freed",
    ]


def test_a_recorded_call_can_run_many_times(scenario):
    assert scenario("recording", "vulkan") == [
        "host code reads memory that is on the device, but recorded work has not run yet",
        "53 418 418",
        "53 427 427",
    ]
