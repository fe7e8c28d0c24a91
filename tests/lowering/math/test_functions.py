"""The float functions of `math`, within the bounds that the manual states."""

import numpy as np
import pytest

from gpuspv.lowering.numerics.elementary import (
    angles,
    fused_multiply_add,
    logarithm,
    ordinary_power,
    power,
    steps,
    trigonometric,
)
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


def mistakes_in_f32(cases):
    """Run each op on its operands, which all have the same length."""
    batch = Batch(len(next(iter(cases.values()))[0]))
    for name, operands in cases.items():
        batch.add(f"math.{name} {', '.join(batch.load(F32, x) for x in operands)} : f32", F32, name)
    found = []
    for name, actual in batch.run(BARE_VULKAN).items():
        operands = cases[name]
        exact, bound = evaluate(name, F32, operands), bound_of(name, F32, BARE_VULKAN, operands[0])
        found += mistakes(name, F32, BARE_VULKAN, operands, actual, exact, bound)
    return "\n".join(found)


@pytest.fixture(params=["as the driver has it", "rounding twice"])
def any_multiply_add(request, monkeypatch):
    if request.param == "rounding twice":
        for module in angles, fused_multiply_add, logarithm, ordinary_power, steps, trigonometric:
            monkeypatch.setattr(module, "multiply_add", lambda a, b, c: a * b + c)


@on_floats([(F32, BARE_VULKAN)])
def test_the_short_paths_for_ordinary_operands(t, target, any_multiply_add, monkeypatch):
    """The long paths are broken here, so these operands must not take them."""
    monkeypatch.setattr(power, "_any_power", lambda base, exponent: -base)
    monkeypatch.setattr(angles, "_reduce_any", lambda x: [steps.to_integer(x), x])
    rng, count = np.random.default_rng(5), 1 << 17
    bases = np.float32(2 ** (rng.uniform(-1, 1, count) * rng.choice([1, 4, 16, 125], count)))
    exponents = np.clip(rng.uniform(-9, 9, count), -8, 8)
    exponents = np.float32(exponents / np.maximum(1, abs(exponents * np.log2(bases)) / 124))
    radians = np.float32(rng.uniform(-1, 1, count) * rng.choice([4, 100, 4096], count))
    right_angles = np.float32(np.arange(-2607, 2608) * np.pi / 2)
    radians[: len(right_angles)] = right_angles
    cases = {"powf": [bases, exponents], "log": [bases], "sin": [radians], "cos": [radians]}
    assert not mistakes_in_f32(cases)


@on_floats([(F32, BARE_VULKAN)])
def test_large_powers_of_bases_near_one(t, target, any_multiply_add):
    """These lie on both sides of the limit of the short path, where its error is largest."""
    rng, count = np.random.default_rng(6), 1 << 17
    bases = np.float32(1 + rng.choice([-0.3, 0.42], count) * 2 ** rng.uniform(-6, 0, count))
    limit = np.minimum(0.33 / abs(np.log(bases)) ** 3, 87 / abs(np.log(bases)))
    exponents = np.float32(limit * rng.choice([-1, 1], count) * rng.uniform(0.7, 1.1, count))
    assert not mistakes_in_f32({"powf": [bases, exponents]})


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


@on_floats([(F32, BARE_VULKAN), (F32, OPENCL)])
@pytest.mark.parametrize("lanes", [0, 2])
def test_a_fast_power_takes_zero_and_negative_bases(t, lanes, target):
    bases = t.array([0, 0, -2, -2, -2, -2, -1, -1, -1, -1])
    exponents = t.array([0, 2.5, 0, 3, -3, 6, 2**24 - 1, 2**24, -(2**31), 1e30])
    batch = Batch(len(bases), lanes)
    base, size, exponent = (batch.load(t, column) for column in (bases, abs(bases), exponents))
    cases = {
        "any": (base, exponent, bases.astype(float) ** exponents),
        "even": (base, batch.constant(t, 6), bases**6),
        "odd": (base, batch.constant(t, 5), bases**5),
        "zero": (base, batch.constant(t, 0), bases**0),
        "fraction": (size, batch.constant(t, 2.5), abs(bases) ** 2.5),
        "known base": (batch.constant(t, 3), base, 3**bases),
    }
    for name, (x, y, _) in cases.items():
        batch.add(f"math.powf {x}, {y} fastmath<fast> : {t.type(lanes)}", t, name)
    for name, actual in batch.run(target).items():
        np.testing.assert_allclose(actual, cases[name][2], 1e-5, err_msg=name)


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
