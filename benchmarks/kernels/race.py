"""Times each kernel and its peers on one driver, and prints a line of JSON for each pair.

python -m benchmarks.kernels.race API [KERNEL]...
"""

import json
import subprocess
import sys
import time
from ctypes import c_void_p
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.kernels import CHECKED
from benchmarks.kernels.cases import CASES, Case
from benchmarks.kernels.device import Device, Launch
from benchmarks.kernels.opencl_c import INDEX_TYPES, OpenCL
from benchmarks.timing import Cost, fastest, scratch
from gpuspv import compiler
from gpuspv.options import Options
from gpuspv.targets import parse_target

_FOLDER = Path(__file__).parent
_TARGETS = {"vulkan": "vulkan1.1", "opencl": "opencl2.2"}
_ROUNDS = 25


def _contestants(device: Device, opencl: OpenCL | None, name: str, case: Case) -> dict[str, Launch]:
    """Return gpuspv's kernel, and then its peers."""
    text = (_FOLDER / f"{name}.mlir").read_text()
    # GLSL's entry point is always `main`, which OpenCL bans.
    unit = compiler.read(text if opencl else text.replace("@run(", "@main("))
    target = parse_target(_TARGETS["opencl" if opencl else "vulkan"])
    [artefact] = compiler.build_all(unit, [target], Options())
    ours = {"gpuspv": device.load(f"{name}_ours", unit, artefact, case)}
    [checked] = compiler.build_all(unit, [target], Options(checked=True))
    ours[CHECKED] = device.load(f"{name}_checked", unit, checked, case)
    if opencl:
        load = partial(opencl.load, _FOLDER / f"{case.peer}.cl", case)
        return ours | {f"OpenCL C with {index}": load(index) for index in INDEX_TYPES}
    glslc = ["glslc", "-O", "--target-env=vulkan1.1", str(_FOLDER / f"{case.peer}.comp"), "-o", "-"]
    theirs = artefact._replace(binary=subprocess.check_output(glslc))
    return ours | {"glslc -O": device.load(f"{name}_glsl", unit, theirs, case)}


def _check(device: Device, launch: Launch, buffers: list[c_void_p], case: Case) -> None:
    for buffer, array in zip(buffers, case.arrays, strict=True):
        device.write(buffer, array)
    launch(buffers)
    np.testing.assert_allclose(device.read(buffers[-1], case.arrays[-1]), case.expected, 1e-5)


def _time(device: Device, launch: Launch, buffers: list[c_void_p]) -> Cost:
    """Both drivers run in this process, so its CPU time is theirs, whatever else is running."""
    start = time.process_time()
    launch(buffers)
    device.call("wait")
    return Cost(time.process_time() - start, 0)


def main(api: str, *names: str) -> None:
    with scratch() as folder:
        device = Device(folder)
        opencl = OpenCL(device) if api == "opencl" else None
        if opencl is None:
            device.open_vulkan()
        for name in names or CASES:
            case = CASES[name]()
            launches = _contestants(device, opencl, name, case)
            buffers = [device.allocate(array) for array in case.arrays]
            for launch in launches.values():
                _check(device, launch, buffers, case)
            attempts = [partial(_time, device, launch, buffers) for launch in launches.values()]
            ours, *theirs = fastest(_ROUNDS, *attempts)
            for peer, cost in zip(list(launches)[1:], theirs, strict=True):
                print(json.dumps([name, peer, ours.seconds, cost.seconds]), flush=True)
            for buffer in buffers:
                device.call("free", buffer)


if __name__ == "__main__":
    main(*sys.argv[1:])
