"""The samples that have host functions, on both drivers."""

import json
import sys
from math import comb
from operator import itemgetter

import numpy as np

from tests.support.commands import copy_sample, output_of, run, scons

APIS = ("vulkan", "opencl")


def test_the_pipeline_runs_from_cpp_and_a_host_edit_remakes_no_kernel(tmp_path):
    folder = copy_sample("pipeline", tmp_path)
    scons(folder)
    row = " ".join(f"{comb(8, k) / 70:.3f}" for k in range(9))
    for api in APIS:
        assert output_of(folder / "pipeline", api) == f"peak 70: 0.000 {row} 0.000\n"

    source = folder / "normalise.mlir"
    source.write_text(source.read_text().replace("return %peak", "return %zero"))
    steps = scons(folder).stdout
    assert ".spv" not in steps
    assert "main.cpp" not in steps
    assert output_of(folder / "pipeline", "vulkan").startswith("peak 0:")


def test_the_custom_call_reaches_the_applications_function(tmp_path):
    folder = copy_sample("custom_call", tmp_path)
    scons(folder)
    for api in APIS:
        assert output_of(folder / "custom_call", api) == "the median square is 9\n"


def test_numpy_saves_the_mandelbrot_set(tmp_path):
    folder = copy_sample("mandelbrot", tmp_path)
    rows, columns = np.mgrid[0:541:5, 0:720:5]
    left, top, pixel = map(float, np.float32([-2.3, 270 * 3.2 / 720, 3.2 / 720]))
    points = left + 1j * top + (columns - 1j * rows) * pixel
    orbit = points
    for _ in range(300):
        orbit = np.where(abs(orbit) < 16, orbit * orbit + points, orbit)
    for api in APIS:
        output = run(sys.executable, "draw.py", f"{api}.ppm", cwd=folder, api=api).stdout
        assert output == f"saved {api}.ppm; the set's area is about 1.5\n"
        header, pixels = (folder / f"{api}.ppm").read_bytes().split(b"\n", 1)
        assert header == b"P6 720 541 255"
        black = ~np.frombuffer(pixels, np.uint8).reshape(541, 720, 3).any(axis=2)
        assert np.mean(black[::5, ::5] != (abs(orbit) < 16)) < 0.001


def decoded():
    def made_up(seed, count):
        return ((seed * 37 + np.arange(count) * (seed + 11)) % 101 - 50) / 50

    wq, wk, wv = (made_up(seed, 128 * 128).reshape(128, 128) / 8 for seed in (1, 2, 3))
    keys, values, y = [], [], 0
    for step in range(100):
        x = made_up(step, 128) + y / 2
        keys.append(wk @ x)
        values.append(wv @ x)
        scores = np.exp(np.array(keys) @ (wq @ x) / np.sqrt(128))
        y = scores @ np.array(values) / scores.sum()
    return y


def test_the_decoder_moves_only_each_steps_input_and_output(tmp_path):
    folder = copy_sample("decoder", tmp_path)
    scons(folder)
    for api in APIS:
        trace = tmp_path / f"{api}.json"
        output = run(folder / "decoder", api=api, env={"GPUSPV_PROFILE": str(trace)}).stdout
        np.testing.assert_allclose([*map(float, output.split()[3:6])], decoded()[:3], atol=2e-4)

        events = json.loads(trace.read_text())
        events = events["traceEvents"] if isinstance(events, dict) else events
        memory = sorted(
            (each for each in events if each.get("cat") == "memory"), key=itemgetter("ts")
        )
        moves = [(each["name"], each["args"]["bytes"]) for each in memory]
        first_output = moves.index(("read", 512))
        assert moves[first_output + 1 :] == [("write", 512), ("read", 512)] * 99
        assert [size for name, size in moves[:first_output] if name == "write"] == [65536] * 3 + [
            512
        ]
        assert sum(each.get("cat") == "kernel" for each in events) == 500
