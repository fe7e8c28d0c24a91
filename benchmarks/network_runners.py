"""Prints the seconds that one call of a network takes, having checked its result.

python -m benchmarks.network_runners IREE|tinygrad|TARGET STEM
"""

# mypy: disable-error-code="import-not-found"
import json
import os
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.timing import SCRIPTS, scratch

_WARM_UP_CALLS = 3
"""tinygrad replays its launches from the third call on."""
_LEAST_CALLS = 5
_LEAST_SECONDS = 1
_IREE_CALLS = 15
_TOLERANCE = 1e-4
"""As a share of the largest element."""


def _check(found: Any, expected: Any) -> None:
    np.testing.assert_allclose(found, expected, rtol=0, atol=_TOLERANCE * np.abs(expected).max())


def _fastest_call(call: Callable[[], Any], expected: Any) -> float:
    for _ in range(_WARM_UP_CALLS):
        _check(call(), expected)
    times: list[float] = []
    while len(times) < _LEAST_CALLS or sum(times) < _LEAST_SECONDS:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return min(times)


def _gpuspv(target: str, stem: Path, inputs: list[Any], expected: Any) -> float:
    import gpuspv

    with gpuspv.load(stem.with_suffix(".mlir"), None if target == "native" else target) as program:
        return _fastest_call(lambda: np.asarray(program.main(*inputs)), expected)


def _tinygrad(stem: Path, inputs: list[Any], expected: Any) -> float:
    os.environ["DEV"] = "CL"
    from tinygrad import Tensor, TinyJit
    from tinygrad.nn.onnx import OnnxRunner

    runner = OnnxRunner(stem.with_suffix(".onnx"))

    def network(*tensors: Any) -> Any:
        (result,) = runner({f"x{n}": tensor for n, tensor in enumerate(tensors)}).values()
        return result.realize()

    jitted = TinyJit(network)
    return _fastest_call(lambda: jitted(*map(Tensor, inputs)).numpy(), expected)


def _iree(stem: Path, inputs: list[Any], expected: Any) -> float:
    """Its Python binding fails on lavapipe. Its tools leave the inputs on the device."""
    flags = ["--device=vulkan", f"--module={stem.with_suffix('.vmfb')}", "--function=main"]
    with scratch() as folder:
        for number, array in enumerate(inputs):
            np.save(folder / f"{number}.npy", array.astype("i4") if array.dtype == "i8" else array)
            flags.append(f"--input=@{folder}/{number}.npy")
        result = folder / "result.npy"
        subprocess.check_output([SCRIPTS / "iree-run-module", *flags, f"--output=@{result}"])
        _check(np.load(result), expected)
        seconds = _fastest_iree_call(flags, 2)  # The first includes the driver's compiling.
        return seconds if seconds > _LEAST_SECONDS else _fastest_iree_call(flags, _IREE_CALLS)


def _fastest_iree_call(flags: list[str], calls: int) -> float:
    options = ["--benchmark_format=json", "--benchmark_min_time=1x", "--time_unit=ms"]
    command = [str(SCRIPTS / "iree-benchmark-module"), *flags, *options]
    report = subprocess.check_output([*command, f"--benchmark_repetitions={calls}"])
    runs = (each for each in json.loads(report)["benchmarks"] if each["run_type"] == "iteration")
    return float(min(each["real_time"] for each in runs)) / 1000


def main(runner: str, name: str) -> None:
    stem = Path(name)
    arrays = np.load(stem.with_suffix(".npz"))
    inputs = [arrays[f"x{n}"] for n in range(len(arrays.files) - 1)]
    peers = {"IREE": _iree, "tinygrad": _tinygrad}
    seconds = peers.get(runner) or (lambda *arguments: _gpuspv(runner, *arguments))
    print(seconds(stem, inputs, arrays["y0"]))


if __name__ == "__main__":
    main(*sys.argv[1:])
