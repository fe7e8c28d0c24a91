"""The complex dialect against NumPy, in kernels and in host code."""

import sys

import numpy as np
import pytest

import gpuspv
from gpuspv.diagnostics import CompileError
from tests.support.commands import run
from tests.support.kernels import BARE_VULKAN, OPENCL, RICH_VULKAN, run_kernel, target_id

REFERENCES = {
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "div": np.divide,
    "pow": np.power,
    "atan2": lambda y, x: -1j * np.log((x + 1j * y) / np.sqrt(x * x + y * y)),
    "neg": np.negative,
    "conj": np.conj,
    "sign": lambda z: np.where(z == 0, z, z / np.abs(z)),
    "sqrt": np.sqrt,
    "rsqrt": lambda z: 1 / np.sqrt(z),
    "exp": np.exp,
    "expm1": np.expm1,
    "log": np.log,
    "log1p": lambda z: np.where(abs(z) < 1e-4, z - z**2 / 2 + z**3 / 3 - z**4 / 4, np.log(1 + z)),
    "sin": np.sin,
    "cos": np.cos,
    "tan": np.tan,
    "tanh": np.tanh,
    "abs": np.abs,
    "angle": np.angle,
}
BINARY = ("add", "sub", "mul", "div", "pow", "atan2")
REAL = ("abs", "angle")
# These lose digits in proportion to their operands.
ILL_CONDITIONED = ("pow", "atan2")
DTYPES = {"f32": np.complex64, "f64": np.complex128}

INF, NAN = np.inf, np.nan
SPECIAL = [
    ("div", 1 + 1j, 0, complex(INF, INF)),
    ("div", 1 + 1j, complex(INF, INF), 0),
    ("div", complex(INF, NAN), 1 + 1j, complex(INF, -INF)),
    ("abs", complex(NAN, INF), 0, INF),
    ("abs", 5 + 12j, 0, 13),
    ("sqrt", 0, 0, 0),
    ("sqrt", complex(-4, 0.0), 0, 2j),
    ("sqrt", complex(-4, -0.0), 0, -2j),
    ("sqrt", complex(NAN, INF), 0, complex(INF, INF)),
    ("sqrt", complex(-INF, 1), 0, complex(0, INF)),
    ("rsqrt", complex(INF, 1), 0, 0),
    ("sign", 0, 0, 0),
    ("exp", complex(INF, 0), 0, INF),
    ("exp", complex(-INF, INF), 0, 0),
    ("expm1", complex(-INF, 0), 0, -1),
    ("log", 0, 0, -INF),
    ("log", 1, 0, 0),
    ("log1p", -1, 0, -INF),
    ("pow", 0, 0, 1),
    ("pow", 0, 2 + 1j, 0),
    ("pow", complex(INF, 0), 2, INF),
    ("sin", complex(0, INF), 0, complex(0, INF)),
    ("cos", complex(0, INF), 0, INF),
    ("tanh", complex(-INF, 1), 0, -1),
    ("tan", 1 + 1000j, 0, 1j),
    ("add", complex(NAN, 1), 1, complex(NAN, 1)),
]


def every_op():
    """Return ops that fill column `%i` of `%out`, from those of `%z` and `%w`."""
    lines = [f"%{name}.i = memref.load %{name}[%i] : memref<?x!c>" for name in "zw"]
    lines.append("%zero = arith.constant 0.0 : !t")
    for row, name in enumerate(REFERENCES):
        lines.append(f"%{name} = complex.{name} %z.i {', %w.i' * (name in BINARY)} : !c")
        if name in REAL:
            lines.append(f"%{name}.c = complex.create %{name}, %zero : !c")
        lines.append(f"%{name}.row = arith.constant {row} : index")
        result = f"%{name}{'.c' * (name in REAL)}"
        lines.append(f"memref.store {result}, %out[%{name}.row, %i] : memref<?x?x!c>")
    return "\n".join(lines)


def aliases(part):
    return f"!t = {part}\n!c = complex<{part}>\n"


ARGUMENTS = "%z: memref<?x!c>, %w: memref<?x!c>, %out: memref<?x?x!c>"
KERNEL = f"""gpu.module @kernels {{ gpu.func @k({ARGUMENTS}) kernel {{
  %i = gpu.block_id x
  {every_op()}
  gpu.return
}} }}"""
HOST = f"""func.func @every_op({ARGUMENTS}, %n: index) {{
  affine.for %i = 0 to %n {{ {every_op()} }}
  return
}}"""


def operands(dtype):
    """Ordinary numbers, ones near 0 and 1, ones whose squares overflow or vanish, then SPECIAL."""
    rng, extreme = np.random.default_rng(0), np.finfo(dtype).max ** 0.9

    def column():
        z = rng.normal(size=(6, 40)) + 1j * rng.normal(size=(6, 40))
        return np.concatenate(
            [z[0], 9 * z[1], z[2] / 1e6, 1 + z[3] / 1e3, z[4] * extreme, z[5] / extreme]
        )

    z, w = ([*column(), *(case[side] for case in SPECIAL)] for side in (1, 2))
    return np.array(z, dtype), np.array(w, dtype), np.zeros((len(REFERENCES), len(z)), dtype)


def check(z, w, out):
    count, limits = len(z) - len(SPECIAL), np.finfo(z.dtype)
    wide = [each[:count].astype(np.clongdouble) for each in (z, w)]
    is_moderate = (abs(wide[0]) > 1e-3) & (abs(wide[0]) < 5)
    for row, (name, reference) in zip(out, REFERENCES.items(), strict=True):
        with np.errstate(all="ignore"):
            expected = reference(*wide[: 1 + (name in BINARY)])
            error = abs(row[:count] - expected) / abs(expected)
        fits = (abs(expected) < limits.max) & (abs(expected) > limits.tiny / limits.eps)
        if name in ILL_CONDITIONED:
            fits &= is_moderate & (abs(wide[1]) < 5) & (abs(expected) > 0.1)
        assert fits.sum() >= 40, name
        assert error[fits].max() <= (64 if name in ILL_CONDITIONED else 16) * limits.eps, name
    for column, (name, *given, expected) in enumerate(SPECIAL, count):
        actual = out[list(REFERENCES).index(name), column]
        wanted = np.real(expected), np.imag(expected)
        np.testing.assert_allclose(
            [actual.real, actual.imag], wanted, 4 * limits.eps, err_msg=f"{name}{given}"
        )


def as_pairs(array):
    return array.view(array.real.dtype).reshape(*array.shape, 2)


@pytest.mark.parametrize(
    ("target", "part"),
    [
        (BARE_VULKAN, "f32"),
        pytest.param(OPENCL, "f32", marks=pytest.mark.system),
        pytest.param(RICH_VULKAN, "f64", marks=pytest.mark.system),
    ],
    ids=target_id,
)
def test_every_op_in_a_kernel(target, part):
    z, w, out = operands(DTYPES[part])
    pairs = list(map(as_pairs, (z, w, out)))
    results = run_kernel(aliases(part) + KERNEL, target, pairs, (len(z), 1, 1), (1, 1, 1))
    check(z, w, np.ascontiguousarray(results[2]).view(z.dtype)[..., 0])


@pytest.mark.parametrize("part", [pytest.param("f32", marks=pytest.mark.system), "f64"])
def test_every_op_in_host_code(part, tmp_path, shared_cache):
    (tmp_path / "ops.mlir").write_text(aliases(part) + HOST)
    z, w, out = operands(DTYPES[part])
    with gpuspv.load(tmp_path / "ops.mlir") as program:
        program.every_op(z, w, out, len(z))
    check(z, w, out)


PROGRAM = """
!c = complex<f32>
memref.global "private" constant @units : memref<2x!c> = dense<[(1.0, 0.0), (0.0, 1.0)]>
memref.global "private" constant @same : memref<3x!c> = dense<(2.0, -1.0)>

func.func @scale(%factor: !c, %m: memref<?x!c>) -> (!c, memref<3x!c>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = memref.dim %m, %c0 : memref<?x!c>
  %units = memref.get_global @units : memref<2x!c>
  gpu.launch blocks(%i, %j, %k) in (%x = %n, %y = %c1, %z = %c1)
             threads(%l, %o, %p) in (%u = %c1, %v = %c1, %w = %c1) {
    %old = memref.load %m[%i] : memref<?x!c>
    %unit = memref.load %units[%c1] : memref<2x!c>
    %new = scf.for %step = %c0 to %i step %c1 iter_args(%total = %old) -> !c {
      %next = complex.mul %total, %factor : !c
      scf.yield %next : !c
    }
    %sum = complex.add %new, %unit : !c
    memref.store %sum, %m[%i] : memref<?x!c>
    gpu.terminator
  }
  %last = memref.load %m[%c1] : memref<?x!c>
  %same = memref.get_global @same : memref<3x!c>
  return %last, %same : !c, memref<3x!c>
}

func.func @power(%z: !c, %n: i8) -> !c {
  %power = complex.powi %z, %n : !c, i8
  return %power : !c
}

func.func @bits(%z: !c) -> (i64, i1, i1) {
  %bits = complex.bitcast %z : !c to i64
  %back = complex.bitcast %bits : i64 to !c
  %other = complex.constant [1.0 : f32, 2.0 : f32] : !c
  %same = complex.eq %z, %back : !c
  %differs = complex.neq %z, %other : !c
  return %bits, %same, %differs : i64, i1, i1
}

func.func @halves(%x: f16, %y: f16) -> (f16, f16) {
  %z = complex.create %x, %y : complex<f16>
  %size = complex.abs %z : complex<f16>
  %root = complex.sqrt %z : complex<f16>
  %height = complex.im %root : complex<f16>
  return %size, %height : f16, f16
}
"""


CALLS = """
import gpuspv, numpy as np
data = np.array([1, 2j, 3 + 1j], np.complex64)
expected = data * np.array([1, 1 + 2j, -3 + 4j]) + 1j
with gpuspv.load("program.mlir") as program:
    last, same = program.scale(1 + 2j, data)
    assert (last, same.tolist(), data.tolist()) == (expected[1], [2 - 1j] * 3, expected.tolist())
    assert [program.power(1 + 1j, n) for n in (0, 2, 5, -2)] == [1, 2j, -4 - 4j, -0.5j]
    assert program.bits(1 + 2j) == (np.complex64(1 + 2j).view(np.int64), True, False)
    assert program.halves(-3000.0, 4000.0) == (5000, np.float16(4000**0.5))
    on_device = program.to_device(np.array([1, 2j, 3 + 1j], np.complex64))
    program.scale(1 + 2j, on_device)
    assert on_device.numpy().tolist() == expected.tolist()
"""


def test_arguments_results_and_globals_from_python(tmp_path, shared_cache):
    (tmp_path / "program.mlir").write_text(PROGRAM)
    run(sys.executable, "-c", CALLS, cwd=tmp_path, api="vulkan")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("complex.add %x, %x : f32", "needs a complex number, not f32"),
        ("complex.create %x, %x : f32", "gives a complex number, not f32"),
        ("complex.constant [1.0, 2.0] : complex<f32>", "needs two values of f32"),
        ("complex.bitcast %x : f32 to complex<f32>", "an integer or float as wide"),
    ],
)
def test_a_wrong_type_is_a_located_error(line, message):
    text = f"gpu.module @m {{ gpu.func @k(%x: f32) kernel {{\n%z = {line}\ngpu.return }} }}"
    with pytest.raises(CompileError, match=rf":2:6: error: .*{message}"):
        gpuspv.compile(text)
