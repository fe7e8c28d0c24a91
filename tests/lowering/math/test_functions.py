"""The float functions of `math`, within the bounds that the manual states."""

import numpy as np
import pytest

from tests.conformance.scalars import F32, I1, I8, I32, I64
from tests.lowering.math import references, samples
from tests.lowering.math.batch import FLOAT_CASES, Batch, on_floats
from tests.lowering.math.bounds import BOUNDS, bound_of, mistakes
from tests.lowering.math.references import evaluate, expected, operands_of, widened
from tests.support.kernels import (
    BARE_VULKAN,
    OPENCL,
    RICH_VULKAN,
    Program,
    is_vulkan,
    run_kernel,
    target_id,
)
from tests.support.spirv import disassemble

FUNCTIONS = [*references.UNARY, *references.BINARY, *references.ERROR_FUNCTIONS]


def test_the_manual_names_only_functions_that_are_tested():
    assert set(BOUNDS) - set(FUNCTIONS) == {"fpowi"}


@on_floats()
@pytest.mark.parametrize("lanes", [0, 2])
def test_every_function_is_within_its_bound(t, lanes, target):
    batch = Batch(len(samples.singles(t)), lanes)
    for name in FUNCTIONS:
        operands = ", ".join(batch.load(t, column) for column in operands_of(name, t))
        batch.add(f"math.{name} {operands} : {t.type(lanes)}", t, (name, name))
    angle = batch.load(t, samples.singles(t))
    batch.add(f"math.sincos {angle} : {t.type(lanes)}", t, ("sincos", "sin"), ("sincos", "cos"))

    found = []
    for (op, name), actual in batch.run(target).items():
        operands = operands_of(name, t)
        actual, bound = actual[: len(operands[0])], bound_of(name, t, target, operands[0])
        found += mistakes(op, t, target, operands, actual, expected(name, t), bound)
    assert not found, "\n".join(found)


@on_floats([(F32, BARE_VULKAN)])
def test_the_short_paths_for_ordinary_operands(t, target):
    rng, count = np.random.default_rng(5), 1 << 17
    bases = np.float32(2 ** (rng.uniform(-1, 1, count) * rng.choice([1, 4, 16, 126], count)))
    angles = np.float32(rng.uniform(-1, 1, count) * rng.choice([4, 100, 4100], count))
    exponents = np.float32(rng.uniform(-8.1, 8.1, count))
    cases = {"powf": [bases, exponents], "log": [bases], "sin": [angles], "cos": [angles]}
    batch = Batch(count)
    for name, operands in cases.items():
        batch.add(f"math.{name} {', '.join(batch.load(t, x) for x in operands)} : f32", t, name)
    found = []
    for name, actual in batch.run(target).items():
        exact, bound = evaluate(name, t, cases[name]), bound_of(name, t, target, cases[name][0])
        found += mistakes(name, t, target, cases[name], actual, exact, bound)
    assert not found, "\n".join(found)


def whole_exponents(t, integer):
    """Return the exponents of `samples.pairs` as integers, and some of the largest."""
    _, reals = samples.pairs(t)
    limit = np.longdouble(2 ** (integer.bits - 1) - 2)
    whole = np.clip(np.nan_to_num(widened(reals)), -limit, limit)
    return (whole.astype(np.int64) ^ np.arange(len(whole)) % 2).astype(integer.dtype)


@on_floats()
@pytest.mark.parametrize("lanes", [0, 2])
def test_powers_with_whole_and_constant_exponents(t, lanes, target):
    bases, _ = samples.pairs(t)
    batch = Batch(len(bases), lanes)
    base, cases = batch.load(t, bases), {}

    def add(label, exponent, exponent_kind, values, bound):
        name = "powf" if exponent_kind.is_float else "fpowi"
        types = dict.fromkeys([t.type(lanes), exponent_kind.type(lanes)])
        batch.add(f"math.{name} {base}, {exponent} : {', '.join(types)}", t, label)
        cases[label] = np.asarray(values, np.longdouble), bound

    general = bound_of("fpowi", t, target, bases)
    for integer in (I8, I32, I64):
        values = whole_exponents(t, integer)
        add(integer.name, batch.load(integer, values), integer, values, general)
    for count, bound in {1: 0.5, 2: 0.501, 3: 2, 4: 3, -2: general}.items():
        add(f"powf {count}", batch.constant(t, count), t, count, bound)
        add(f"fpowi {count}", batch.constant(I8, I8.wrap(count)), I8, count, bound)

    found = []
    for label, actual in batch.run(target).items():
        exponents, bound = cases[label]
        with np.errstate(all="ignore"):
            exact = widened(bases) ** exponents
        found += mistakes(label, t, target, [bases], actual, exact, bound)
    assert not found, "\n".join(found)


@on_floats([(t, target) for t, target in FLOAT_CASES if t.bits > 16 and is_vulkan(target)])
def test_expansions_give_whole_numbers_exactly(t, target):
    """A result just below a whole number would truncate to the wrong integer."""
    roots, tens, twos = np.arange(1.0, 257), np.arange(256.0) % 11, np.arange(-126.0, 130) // 2
    cases = {
        "cbrt": ([roots**3], roots),
        "log10": ([10**tens], tens),
        "log2": ([2**twos], twos),
        "exp2": ([twos], 2**twos),
        "powf": ([roots, tens % 4], roots ** (tens % 4)),
    }
    batch = Batch(len(roots))
    for name, (operands, _) in cases.items():
        loaded = ", ".join(batch.load(t, t.array(column)) for column in operands)
        batch.add(f"math.{name} {loaded} : {t.name}", t, name)
    for name, actual in batch.run(target).items():
        np.testing.assert_array_equal(actual, cases[name][1], name)


@on_floats()
@pytest.mark.parametrize("lanes", [0, 2])
def test_classification(t, lanes, target):
    values = samples.singles(t)
    size = np.abs(widened(values))
    wanted = {
        "isnan": np.isnan(size),
        "isinf": np.isinf(size),
        "isfinite": np.isfinite(size),
        "isnormal": np.isfinite(size) & (size >= t.smallest_normal),
    }
    batch = Batch(len(values), lanes)
    for name in wanted:
        batch.add(f"math.{name} {batch.load(t, values)} : {t.type(lanes)}", I1, name)
    for name, actual in batch.run(target).items():
        np.testing.assert_array_equal(actual, wanted[name], name)


def fast_batch(t, flags):
    """Return a batch, and its references, on operands for which Vulkan states a precision."""
    rng = np.random.default_rng(4)
    sizes, angles = t.array(rng.uniform(0.01, 50, 512)), t.array(rng.uniform(-1.4, 1.4, 512))
    counts = t.array(rng.integers(-3, 4, 512))
    operands = {
        **dict.fromkeys(("log", "log2", "log10", "sqrt", "rsqrt", "atan"), (sizes,)),
        **dict.fromkeys(("sin", "cos", "tan", "exp"), (angles,)),
        "tanh": (sizes * angles * t.array([9]),),
        "powf": (-sizes / t.array([4]) - t.array([1]), counts),
        "fma": (sizes, angles, counts),
    }
    functions = references.UNARY | references.BINARY | {"fma": lambda a, b, c: a * b + c}
    batch = Batch(512)
    for name, columns in operands.items():
        loaded = ", ".join(batch.load(t, column) for column in columns)
        batch.add(f"math.{name} {loaded} {flags} : {t.name}", t, name)
    return batch, {name: functions[name](*map(widened, operands[name])) for name in operands}


@on_floats()
def test_fast_math_stays_within_vulkans_precision(t, target):
    batch, wanted = fast_batch(t, "fastmath<fast>")
    tolerance = 2.0**-t.precision + 2**-11
    for name, actual in batch.run(target).items():
        np.testing.assert_allclose(widened(actual), wanted[name], tolerance, 2**-11, err_msg=name)


@pytest.mark.parametrize(
    ("flags", "options", "is_fast"),
    [
        ("", {}, False),
        ("fastmath<nnan,ninf>", {}, False),
        ("fastmath<afn,nnan,ninf>", {}, True),
        ("", {"fast_math": True}, True),
    ],
)
def test_only_fast_math_chooses_vulkans_loose_instructions(flags, options, is_fast):
    batch, _ = fast_batch(F32, flags)
    words = set(
        disassemble(Program(batch.source(), BARE_VULKAN, **options).artefact.binary).split()
    )
    loose = {"Atan", "Cos", "Log", "Log2", "Pow", "Sin", "Tan", "Tanh"}
    assert words & loose == (loose if is_fast else set())
    assert words >= {"Exp", "Fma", "InverseSqrt", "Sqrt"}


def test_fast_math_chooses_opencls_native_functions():
    def native_functions(flags):
        text = disassemble(Program(fast_batch(F32, flags)[0].source(), OPENCL).artefact.binary)
        return {word.removeprefix("native_") for word in text.split() if "native_" in word}

    assert native_functions("fastmath<nnan,ninf>") == set()
    wanted = {"cos", "exp", "log", "log2", "powr", "rsqrt", "sin", "sqrt", "tan"}
    assert native_functions("fastmath<fast>") == wanted


TWO_WIDTHS = """
gpu.module @kernels {
  func.func @gpuspv_sincos(%x: f32) -> f32 {
    %twice = arith.addf %x, %x : f32
    return %twice : f32
  }
  gpu.func @both(%singles: memref<1xf32>, %doubles: memref<1xf64>, %count: i64) kernel {
    %single = affine.load %singles[0] : memref<1xf32>
    %double = affine.load %doubles[0] : memref<1xf64>
    %angle = func.call @gpuspv_sincos(%single) : (f32) -> f32
    %sine = math.sin %angle : f32
    %a = math.fpowi %sine, %count : f32, i64
    %b = math.fpowi %double, %count : f64, i64
    affine.store %a, %singles[0] : memref<1xf32>
    affine.store %b, %doubles[0] : memref<1xf64>
    gpu.return
  }
}
"""


@pytest.mark.parametrize("target", [RICH_VULKAN, OPENCL], ids=target_id)
def test_expansions_for_two_widths_and_a_users_function_stay_apart(target):
    arguments = [np.float32([0.25]), np.float64([3]), np.int64(5)]
    singles, doubles, _ = run_kernel(TWO_WIDTHS, target, arguments, block=(1, 1, 1))
    assert singles[0] == pytest.approx(np.sin(0.5) ** 5, rel=1e-5)
    assert doubles[0] == 243


@on_floats()
def test_constant_operands(t, target):
    """gpuspv and the drivers both take other paths when they know an operand."""
    batch, cases = Batch(1), {}
    for name in FUNCTIONS:
        operands = [t.array([value]) for value in (-0.75, 5)[: len(operands_of(name, t))]]
        constants = ", ".join(batch.constant(t, float(column[0])) for column in operands)
        batch.add(f"math.{name} {constants} : {t.name}", t, name)
        cases[name] = operands
    found = []
    for name, actual in batch.run(target).items():
        operands = cases[name]
        exact, bound = evaluate(name, t, operands), bound_of(name, t, target, operands[0])
        found += mistakes(name, t, target, operands, actual, exact, bound)
    assert not found, "\n".join(found)
