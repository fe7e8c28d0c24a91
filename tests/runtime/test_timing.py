import json
import os
from collections import Counter
from itertools import pairwise

import pytest


def spans(trace):
    return [event for event in json.loads(trace.read_bytes())["traceEvents"] if event["ph"] == "X"]


@pytest.mark.also_on("swiftshader", "intel")
def test_the_timer(scenario, api):
    assert scenario("timer", api) == ""


def test_prepared_kernels_launch_without_compiling(scenario, api):
    assert scenario("prepared", api) == ""


def test_timestamps_are_scaled_and_may_wrap(scenario):
    assert scenario("narrow_timestamps", "vulkan") == ""


def test_launches_are_counted_where_they_cannot_be_timed(scenario):
    heading, _, row, *_ = scenario("no_timestamps", "vulkan", GPUSPV_PROFILE="1").splitlines()
    assert heading.endswith("whose queue has no timestamps")
    assert row.split() == ["1", "-", "-", "-", "-", "k::step"]


@pytest.mark.also_on("swiftshader", "intel")
def test_the_table(scenario, api):
    _, _, *kernels, _, written, read, copied, allocated = map(
        str.split, scenario("known_work", api, GPUSPV_PROFILE="1").splitlines()
    )
    assert {row[-1]: row[0] for row in kernels} == {"k::step": "1100", "k::report": "1"}
    times = [float(row[1]) for row in kernels]
    assert times == sorted(times, reverse=True)
    assert times[0] > 0
    assert all(float(row[4]) <= float(row[3]) for row in kernels)
    assert sum(float(row[2].removesuffix("%")) for row in kernels) == pytest.approx(100, abs=0.2)
    assert written == ["2", "408", "host", "to", "device"]
    assert read == ["1", "4", "device", "to", "host"]
    assert copied == ["1", "24", "within", "the", "device"]
    assert allocated == ["2", "408", "allocated"]


def test_the_trace(scenario, api, tmp_path):
    trace = tmp_path / "trace.json"
    assert scenario("known_work", api, GPUSPV_PROFILE=str(trace)) == ""
    kernels = [event for event in spans(trace) if event["cat"] == "kernel"]
    memory = [event for event in spans(trace) if event["cat"] == "memory"]
    assert Counter(event["name"] for event in kernels) == {"k::step": 1100, "k::report": 1}
    assert [(event["name"], event["args"]["bytes"]) for event in memory] == [
        ("alloc", 400),
        ("write", 400),
        ("alloc", 8),
        ("write", 8),
        ("copy", 24),
        ("read", 4),
    ]
    # The kernels follow each other, and the two clocks agree on what came before and after them.
    ordered = [memory[-2] | {"dur": 0}, *kernels, memory[-1]]
    for before, after in pairwise(ordered):
        assert before["ts"] + before["dur"] <= after["ts"] + 0.01


def test_a_trace_holds_every_context_of_the_latest_process(scenario, tmp_path):
    trace = tmp_path / "trace.json"
    for _ in range(2):
        scenario("two_contexts", "vulkan", GPUSPV_PROFILE=str(trace))
    writes = [event for event in spans(trace) if event["name"] == "write"]
    assert [event["args"]["bytes"] for event in writes] == [4, 8, 12]
    assert len({event["pid"] for event in writes}) == 3


def test_names_stay_text(scenario, tmp_path):
    trace = tmp_path / "trace.json"
    valid = 'a"}, {\\%s\n\x7f é€𝛑'
    name = os.fsdecode(valid.encode() + b"\xff\xc0\x80\xed\xa0\x80\xf8\x90\x80\x80\xe2")
    scenario("awkward_name", "vulkan", GPUSPV_PROFILE=str(trace), MODULE_NAME=name)
    [event] = [event for event in spans(trace) if event["cat"] == "kernel"]
    assert event["name"] == valid + "\xff\xc0\x80\xed\xa0\x80\xf8\x90\x80\x80\xe2::step"


def test_a_users_file_is_not_replaced_by_a_trace(scenario, tmp_path):
    mine = tmp_path / "package.json"
    mine.write_text('{"otherData": 1}')
    output = scenario("report_opening", "vulkan", GPUSPV_PROFILE=str(mine))
    assert output == f"GPUSPV_PROFILE names '{mine}', which gpuspv did not write\n"
    assert mine.read_text() == '{"otherData": 1}'


@pytest.mark.parametrize(
    ("value", "start"),
    [
        ("0", "\n"),
        ("yes", "GPUSPV_PROFILE is 'yes'; it must be 1, or a file name that ends in .json"),
        ("absent/trace.json", "GPUSPV_PROFILE: cannot write 'absent/trace.json': No such file"),
    ],
)
def test_other_values_of_the_variable(scenario, value, start):
    assert scenario("report_opening", "vulkan", GPUSPV_PROFILE=value).startswith(start)


def test_slow_dispatches_do_not_share_a_submission(scenario):
    assert scenario("batches_keep_within_the_watchdog", "vulkan") == ""
