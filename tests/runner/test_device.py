import json
import sys

import numpy as np
import pytest

from gpuspv.build.runtime_library import load_runtime
from gpuspv.diagnostics import CompileError
from gpuspv.targets import parse_target
from tests.support.commands import run
from tests.support.kernels import run_kernel

LIST = """
import json
from gpuspv.diagnostics import CompileError
from gpuspv.build.devices import list_devices
from gpuspv.targets import parse_target
try:
    [device] = list_devices()
except CompileError as error:
    print(error)
else:
    assert parse_target(str(device.env)).env == device.env
    print(json.dumps([device.api, device.number, device.kind, str(device.env)]))
"""

HALVE = """
gpu.module @m {
  gpu.func @halve(%x: memref<2xf64>) kernel {
    %i = gpu.thread_id x
    %half = arith.constant 0.5 : f64
    %old = memref.load %x[%i] : memref<2xf64>
    %new = arith.mulf %old, %half : f64
    memref.store %new, %x[%i] : memref<2xf64>
    gpu.return
  }
}
"""


def listing(api):
    return run(sys.executable, "-c", LIST, api=api).stdout


def test_a_devices_env_works_as_a_target(api):
    *identity, text = json.loads(listing(api))
    assert identity == [api, 0, "CPU"]
    env = parse_target(text).env
    assert env.capabilities >= {"Float16", "Float64", "Int64Atomics", "GroupNonUniformShuffle"}
    assert ("GroupNonUniformArithmetic" in env.capabilities) == (api == "vulkan")
    assert env.device_type == "CPU"
    assert env.limit("max_compute_workgroup_invocations") >= 1024
    [result] = run_kernel(HALVE, text, [np.array([1.0, 3.0])], block=(2, 1, 1))
    assert list(result) == [0.5, 1.5]


def test_native_is_the_env_of_the_best_device(api):
    script = (
        "import gpuspv; from gpuspv.build.native import resolve_native\n"
        "print(*resolve_native(['vulkan1.0', 'mine = native']), sep='\\n')\n"
        f"[made] = gpuspv.compile({HALVE!r}, 'native')\n"
        "print(made.record['target'], made.record['api'])"
    )
    lines = run(sys.executable, "-c", script, api=api).stdout.splitlines()
    assert lines == ["vulkan1.0", f"mine ={json.loads(listing(api))[-1]}", f"native {api}"]


def test_no_device_says_what_is_missing():
    output = listing(None)
    assert all(words in output for words in ("no usable device", "Vulkan: ", "OpenCL: "))


@pytest.mark.parametrize(
    ("compiler", "words"), [("no-such-cc", "install a C compiler"), ("false", "did not build")]
)
def test_a_missing_or_broken_compiler(tmp_path, monkeypatch, compiler, words):
    monkeypatch.setenv("GPUSPV_CACHE_DIR", str(tmp_path))
    monkeypatch.setenv("CC", compiler)
    with pytest.raises(CompileError, match=words):
        load_runtime()
    assert [path for path in tmp_path.rglob("*") if path.is_file()] == []
