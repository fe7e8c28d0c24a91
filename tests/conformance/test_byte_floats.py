"""The 8-bit floats in kernels and in host code, against ml_dtypes on every value."""

import ml_dtypes
import numpy as np
import pytest

import gpuspv
from gpuspv.mlir.ir.types import BYTE_FLOATS
from tests.conformance.scalars import ROUNDINGS
from tests.lowering.sources import kernel, refusal
from tests.support.commands import run
from tests.support.kernels import BARE_VULKAN, TARGETS, run_kernel, target_id
from tests.support.tools import PYTHON_BIN

DTYPES = {name: getattr(ml_dtypes, f"float8_{name[2:].lower()}") for name in BYTE_FLOATS}
WIDER = {"f16": np.float16, "bf16": ml_dtypes.bfloat16, "f32": np.float32, "f64": np.float64}
ONE_OF_EACH_KIND = ("f8E5M2", "f8E4M3FN", "f8E4M3FNUZ", "f8E8M0FNU")
COUNT = 2048
BYTES = np.resize(np.arange(256, dtype=np.uint8), COUNT)

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def finite_values(name):
    values = BYTES[:256].view(DTYPES[name]).astype(float)
    return np.unique(values[np.isfinite(values)])


def around_ties(name, dtype):
    """Return each value, each tie with its two neighbours, and what lies outside the range."""
    values = finite_values(name)
    beyond = 2 * values[-1] - values[-2] if name != "f8E8M0FNU" else 2 * values[-1]
    steps = np.array([-beyond, *values, beyond])
    ties = ((steps[:-1] + steps[1:]) / 2).astype(dtype).view(f"i{np.dtype(dtype).itemsize}")
    near = np.concatenate([ties - 1, ties, ties + 1]).view(dtype)
    far = np.array([0.0, -0.0, np.inf, -np.inf, np.nan, 1e-30, -1e-30, 1e30, -1e30, *steps])
    return np.resize(np.concatenate([near, far.astype(dtype)]), COUNT)


def rounded(values, name, mode):
    """Round by searching the type's values, which ml_dtypes does only to nearest."""
    values, choices = values.astype(float), finite_values(name)
    if mode == "to_nearest_away":
        return np.nextafter(values, values * 2).astype(DTYPES[name])
    below = choices[np.clip(np.searchsorted(choices, values, "right") - 1, 0, None)]
    above = choices[np.clip(np.searchsorted(choices, values), None, len(choices) - 1)]
    inner, outer = np.where(values < 0, above, below), np.where(values < 0, below, above)
    goes_out = {"toward_zero": False, "upward": values > 0, "downward": values < 0}[mode]
    overflows = goes_out & (np.abs(values) > choices[-1])
    chosen = np.where(overflows, np.inf, np.where(goes_out, outer, inner))
    return np.where(np.isfinite(values), np.copysign(chosen, values), values).astype(DTYPES[name])


def cases_of(name, has_f64):
    """Yield an op on `%x` and `%y`, the types of those and of its result, and their values."""
    dtype = DTYPES[name]
    x, y = BYTES.view(dtype), np.random.default_rng(0).permutation(BYTES).view(dtype)
    for wide, wide_dtype in WIDER.items():
        if has_f64 or wide != "f64":
            # A device may flush the smallest f8E8M0FNU, which is subnormal in f32.
            kept = np.maximum(BYTES, name == "f8E8M0FNU" and wide == "f64").view(dtype)
            yield f"arith.extf %x : {name} to {wide}", [kept], kept.astype(float).astype(wide_dtype)
            values = around_ties(name, wide_dtype)
            yield (
                f"arith.truncf %x : {wide} to {name}",
                [values],
                values.astype(float).astype(dtype),
            )
    if name == "f8E8M0FNU":
        return
    values = around_ties(name, np.float32)
    for mode in ROUNDINGS.keys() - {"to_nearest_even"}:
        yield f"arith.truncf %x {mode} : f32 to {name}", [values], rounded(values, name, mode)
    a, b = x.astype(np.float32), y.astype(np.float32)
    yield f"arith.addf %x, %y : {name}", [x, y], (a + b).astype(dtype)
    yield f"arith.cmpf olt, %x, %y : {name}", [x, y], a < b
    smallest = float(ml_dtypes.finfo(dtype).smallest_normal)
    yield f"math.isnormal %x : {name}", [x], np.isfinite(a) & (np.abs(a) >= smallest)
    whole = np.arange(-COUNT // 2, COUNT // 2, dtype=np.int32)
    yield f"arith.sitofp %x : i32 to {name}", [whole], whole.astype(float).astype(dtype)
    scales = (BYTES[::-1] % 9 + 123).view(DTYPES["f8E8M0FNU"])
    powers = scales.astype(np.float32)
    yield f"arith.scaling_extf %x, %y : {name}, f8E8M0FNU to f32", [x, scales], a * powers
    scaled = (values / powers).astype(dtype)
    yield f"arith.scaling_truncf %x, %y : f32, f32 to {name}", [values, powers * 1.5], scaled


def memref(array):
    names = {np.dtype(dtype): name for name, dtype in (DTYPES | WIDER).items()}
    return f"memref<{COUNT}x{names.get(array.dtype) or ('i1' if array.dtype == bool else 'i32')}>"


def program(cases):
    """Return the arguments and the ops for element `%i` of a function, and its arrays."""
    arrays, lines = {}, []

    def place(array):
        key = array.dtype, array.tobytes()
        return arrays.setdefault(key, (f"%m{len(arrays)}", array))[0] + f"[%i] : {memref(array)}"

    for number, (op, operands, expected) in enumerate(cases):
        for letter, operand in zip("xy", operands, strict=False):
            lines.append(f"%{letter}{number} = memref.load {place(operand)}")
            op = op.replace(f"%{letter}", f"%{letter}{number}")
        lines.append(f"%r{number} = {op}")
        lines.append(f"memref.store %r{number}, %out{number}[%i] : {memref(expected)}")
    outputs = [(f"%out{number}", np.ones_like(case[2])) for number, case in enumerate(cases)]
    names, values = zip(*arrays.values(), *outputs, strict=True)
    arguments = ", ".join(f"{n}: {memref(array)}" for n, array in zip(names, values, strict=True))
    return arguments, "\n".join(lines), [value.copy() for value in values]


def assert_right(cases, arrays):
    for (op, operands, expected), actual in zip(cases, arrays[-len(cases) :], strict=True):
        actual, expected = actual.view(expected.dtype).astype(float), expected.astype(float)
        is_same = (actual == expected) & (np.signbit(actual) == np.signbit(expected))
        wrong = np.flatnonzero(~(is_same | np.isnan(actual) & np.isnan(expected)))[:4]
        assert not len(wrong), f"{op}: {operands[0][wrong]}: {actual[wrong]}, not {expected[wrong]}"


@pytest.mark.parametrize(
    ("name", "target"),
    [
        pytest.param(
            name,
            target,
            id=f"{name}-{target_id(target)}",
            marks=() if target == BARE_VULKAN and name in ONE_OF_EACH_KIND else pytest.mark.system,
        )
        for name in DTYPES
        for target in TARGETS
    ],
)
def test_every_value_in_a_kernel(name, target):
    cases = list(cases_of(name, has_f64=target != BARE_VULKAN))
    arguments, body, arrays = program(cases)
    source = kernel(arguments, f"%i = gpu.global_id x\n{body}", "workgroup_size = [64, 1, 1]")
    assert_right(cases, run_kernel(source, target, arrays, (COUNT // 64, 1, 1)))


@pytest.mark.system
def test_every_value_in_host_code_from_python(tmp_path, monkeypatch):
    monkeypatch.setenv("GPUSPV_CACHE_DIR", str(tmp_path))
    cases = {name: list(cases_of(name, has_f64=True)) for name in DTYPES}
    programs = {name: program(each) for name, each in cases.items()}
    path = tmp_path / "bytes.mlir"
    function = "func.func @{}({}) {{\naffine.for %i = 0 to {} {{\n{}\n}}\nreturn\n}}\n"
    texts = (function.format(name, each[0], COUNT, each[1]) for name, each in programs.items())
    path.write_text("".join(texts))
    loaded = gpuspv.load(path, targets=[BARE_VULKAN])
    for name, (*_, arrays) in programs.items():
        getattr(loaded, name)(*arrays)
        assert_right(cases[name], arrays)


PROGRAM = """
!e4m3 = f8E4M3FN
memref.global "private" constant @weights : memref<4x!e4m3> = dense<[1.5, -448.0, 0.015625, 3.0]>
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %weights = memref.get_global @weights : memref<4x!e4m3>
  %last = affine.load %weights[3] : memref<4x!e4m3>
  %pair = vector.load %weights[%c0] : memref<4x!e4m3>, vector<2x!e4m3>
  %out = memref.alloc() : memref<4xf8E5M2>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c1, %sy = %c1, %sz = %c1) {
    %row = vector.load %weights[%c0] : memref<4x!e4m3>, vector<4x!e4m3>
    %first = vector.extract %pair[0] : !e4m3 from vector<2x!e4m3>
    %sum = arith.addf %first, %last : !e4m3
    %changed = vector.insert %sum, %row[3] : !e4m3 into vector<4x!e4m3>
    %wide = arith.extf %changed : vector<4x!e4m3> to vector<4xf16>
    %narrow = arith.truncf %wide : vector<4xf16> to vector<4xf8E5M2>
    vector.store %narrow, %out[%c0] : memref<4xf8E5M2>, vector<4xf8E5M2>
    gpu.terminator
  }
  %result = vector.load %out[%c0] : memref<4xf8E5M2>, vector<4xf8E5M2>
  vector.print %result : vector<4xf8E5M2>
  return
}
"""


@pytest.mark.system
@pytest.mark.parametrize(("api", "target"), [("vulkan", "vulkan1.0"), ("opencl", "opencl1.2")])
def test_constants_vectors_and_arguments_in_a_program(api, target, tmp_path):
    (tmp_path / "bytes.mlir").write_text(PROGRAM)
    command = PYTHON_BIN / "gpuspv", "run", "bytes.mlir", "--target", target
    result = run(*command, api=api, cwd=tmp_path, env={"GPUSPV_CACHE_DIR": str(tmp_path / "cache")})
    assert result.stdout == "( 1.5, -448, 0.015625, 4 )\n"


def test_an_atomic_sum_is_refused_with_advice_that_works():
    arguments = "%x: memref<4xf8E5M2>"
    start = "%t = gpu.thread_id x\n%two = arith.constant 2.0 : f8E5M2\n%c0 = index.constant 0\n"
    update = "%old = memref.atomic_rmw addf %two, %x[%c0] : (f8E5M2, memref<4xf8E5M2>) -> f8E5M2"
    assert "generic_atomic_rmw" in refusal(kernel(arguments, start + update)).notes[0]
    update = """%old = memref.generic_atomic_rmw %x[%c0] : memref<4xf8E5M2> {
    ^bb0(%now: f8E5M2):
      %next = arith.addf %now, %two : f8E5M2
      memref.atomic_yield %next : f8E5M2
    }
    %sum = gpu.all_reduce add %two {} : (f8E5M2) -> f8E5M2
    affine.store %sum, %x[1] : memref<4xf8E5M2>"""
    source = kernel(arguments, start + update, "workgroup_size = [3, 1, 1]")
    [x] = run_kernel(source, BARE_VULKAN, [np.ones(4, DTYPES["f8E5M2"])])
    assert x.astype(float).tolist() == [7, 6, 1, 1]
