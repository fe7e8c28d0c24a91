"""Every scalar op on every type, at edge values, against exact arithmetic in Python.

Where MLIR leaves a result open, the reference gives None: any value will do, but the sanitizers
still forbid undefined behaviour on the way to it.
"""

import itertools
import math
import operator
from fractions import Fraction

import mpmath
import pytest

from tests.host.harness import lines_of

INTEGERS = {"i1": 1, "i5": 5, "i8": 8, "i16": 16, "i32": 32, "i47": 47, "i64": 64, "index": 64}
FLOATS = {"f16": (5, 10), "bf16": (8, 7), "f32": (8, 23), "f64": (11, 52)}
WIDTHS = INTEGERS | {name: 1 + sum(fields) for name, fields in FLOATS.items()}


def check(builder, type, values, cases, arity=2):
    """Run each (text, result type, reference) on all combinations of `values`, given as bits."""
    stored = f"i{WIDTHS[type]}"
    table = f"memref<{len(values)}xi64>"
    lines = [
        f'memref.global "private" @values : {table} = dense<{[signed(v, 64) for v in values]}>',
        "func.func @main() {",
        f"%values = memref.get_global @values : {table}",
    ]
    for name in "abc"[:arity]:
        lines += [
            f"affine.for %i{name} = 0 to {len(values)} {{",
            f"%w{name} = affine.load %values[%i{name}] : {table}",
        ]
        if stored == "i64":
            lines.append(f"%n{name} = arith.bitcast %w{name} : i64 to i64")
        else:
            lines.append(f"%n{name} = arith.trunci %w{name} : i64 to {stored}")
        cast = "index_cast" if type == "index" else "bitcast"
        lines.append(f"%{name} = arith.{cast} %n{name} : {stored} to {type}")
    for number, (text, result, _) in enumerate(cases):
        lines.append(text.replace("%r", f"%r{number}").replace("%_", f"%u{number}"))
        printed = f"i{WIDTHS[result]}"
        cast = "index_cast" if result == "index" else "bitcast"
        lines.append(f"%p{number} = arith.{cast} %r{number} : {result} to {printed}")
        lines.append(f"vector.print %p{number} : {printed}")
    lines += ["}" * arity, "return }"]

    output = iter(lines_of(builder.build("\n".join(lines))))
    for operands in itertools.product(values, repeat=arity):
        for text, result, reference in cases:
            actual, wanted = int(next(output)), reference(*operands)
            where = f"{text} of {[hex(each) for each in operands]}"
            if callable(wanted):
                assert wanted(actual % 2 ** WIDTHS[result]), f"{where} gave {actual:#x}"
            elif wanted is not None:
                assert actual % 2 ** WIDTHS[result] == wanted % 2 ** WIDTHS[result], where


def signed(bits, width):
    return bits - 2**width if bits >= 2 ** (width - 1) else bits


def decode(bits, type):
    """Every value of these types is a Python float."""
    exponent_bits, fraction_bits = FLOATS[type]
    sign, rest = divmod(bits, 2 ** (exponent_bits + fraction_bits))
    exponent, fraction = divmod(rest, 2**fraction_bits)
    if exponent == 2**exponent_bits - 1:
        size = math.nan if fraction else math.inf
    else:
        scale = max(exponent, 1) - (2 ** (exponent_bits - 1) - 1) - fraction_bits
        size = math.ldexp(fraction + (2**fraction_bits if exponent else 0), scale)
    return -size if sign else size


def encode(value, type, mode="to_nearest_even"):
    """Round by bisection, since bit patterns are ordered as their values. NaN gives a test."""
    if value != value:
        return lambda bits: math.isnan(decode(bits, type))
    exponent_bits, fraction_bits = FLOATS[type]
    infinity = (2**exponent_bits - 1) << fraction_bits
    negative = value < 0 or (value == 0 and math.copysign(1, value) < 0)
    sign, size = negative << (exponent_bits + fraction_bits), abs(value)
    low, high = 0, infinity
    while low < high:
        middle = (low + high + 1) // 2
        low, high = (middle, high) if decode(middle, type) <= size else (low, middle - 1)
    if decode(low, type) == size:
        return sign | low
    above = 2**2 ** (exponent_bits - 1) if low + 1 == infinity else decode(low + 1, type)
    excess = 2 * Fraction(size) - Fraction(decode(low, type)) - Fraction(above)
    up = {
        "to_nearest_even": excess > 0 or (excess == 0 and low % 2),
        "to_nearest_away": excess >= 0,
        "toward_zero": False,
        "upward": not negative,
        "downward": negative,
    }[mode]
    return sign | low + up


def integer_edges(width):
    half = 2 ** (width - 1)
    edges = [0, 1, 2, 3, width - 1, width, -1, -2, -7, half, half - 1, 0x9E3779B97F4A7C15]
    return sorted({edge % 2**width for edge in edges})


def integer_binaries(width):
    half = 2 ** (width - 1)

    def as_signed(function):
        return lambda a, b: function(signed(a, width), signed(b, width))

    def dividing(function):
        return lambda a, b: None if b == 0 or (a, b) == (-half, -1) else function(Fraction(a, b))

    def shifting(function):
        return lambda a, b: function(a, b) if b < width else None

    return {
        "add": operator.add,
        "sub": operator.sub,
        "mul": operator.mul,
        "and": operator.and_,
        "or": operator.or_,
        "xor": operator.xor,
        "divs": as_signed(dividing(math.trunc)),
        "floordivs": as_signed(dividing(math.floor)),
        "ceildivs": as_signed(dividing(math.ceil)),
        "rems": as_signed(lambda a, b: a - b * math.trunc(Fraction(a, b)) if b else None),
        "divu": dividing(math.floor),
        "ceildivu": dividing(math.ceil),
        "remu": lambda a, b: a % b if b else None,
        "mins": as_signed(min),
        "maxs": as_signed(max),
        "minu": min,
        "maxu": max,
        "shl": shifting(operator.lshift),
        "shru": shifting(operator.rshift),
        "shrs": shifting(lambda a, b: signed(a, width) >> b),
    }


def integer_power(base, power, width):
    if power >= 0:
        return pow(base, power, 2**width)
    return {0: None, 1: 1, -1: (-1) ** (power % 2)}.get(base, 0)


def integer_cases(type):
    width = INTEGERS[type]

    def s(bits):
        return signed(bits, width)

    for name, reference in integer_binaries(width).items():
        yield f"%r = arith.{name}i %a, %b : {type}", type, reference
        if type == "index":
            yield f"%r = index.{name} %a, %b", type, reference
    for name in ("eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge"):
        relation, read = getattr(operator, name[-2:]), s if name[0] == "s" else int
        for other in "ab":

            def compare(a, b, relation=relation, read=read, other=other):
                return relation(read(a), read(a if other == "a" else b))

            yield f"%r = arith.cmpi {name}, %a, %{other} : {type}", "i1", compare
    yield f"%r = math.absi %a : {type}", type, lambda a, b: abs(s(a))
    yield f"%r = math.ctpop %a : {type}", type, lambda a, b: a.bit_count()
    yield f"%r = math.ctlz %a : {type}", type, lambda a, b: width - a.bit_length()
    yield f"%r = math.cttz %a : {type}", type, lambda a, b: len(f"{a:0{width}b}".split("1")[-1])
    both = f"%_, %r = arith.%s_extended %a, %b : {type}".replace
    yield both("%s", "mului"), type, lambda a, b: a * b >> width
    yield both("%s", "mulsi"), type, lambda a, b: s(a) * s(b) >> width
    if type == "index":
        yield "%r = index.casts %a : index to i8", "i8", lambda a, b: a
        return
    yield both("%s", "addui") + ", i1", "i1", lambda a, b: a + b >> width
    yield f"%r = math.ipowi %a, %b : {type}", type, lambda a, b: integer_power(s(a), s(b), width)
    yield f"%r = arith.index_cast %a : {type} to index", "index", lambda a, b: s(a)
    yield f"%r = arith.index_castui %a : {type} to index", "index", lambda a, b: a
    for other, size in INTEGERS.items():
        if other != "index" and size > width:
            yield f"%r = arith.extsi %a : {type} to {other}", other, lambda a, b: s(a)
            yield f"%r = arith.extui %a : {type} to {other}", other, lambda a, b: a
        elif size < width:
            yield f"%r = arith.trunci %a : {type} to {other}", other, lambda a, b: a


@pytest.mark.parametrize("type", INTEGERS)
def test_integers_wrap_as_mlir_says(builder, type):
    check(builder, type, integer_edges(INTEGERS[type]), list(integer_cases(type)))


@pytest.mark.parametrize("type", ["i1", "i32", "i64"])
def test_integers_round_once_on_the_way_to_floats(builder, type):
    width = INTEGERS[type]
    # Just past a tie of bf16 and of f32, by less than a double can hold.
    ties = [2**62 + 2**54 + 1, 2**62 + 2**38 + 1, 2**63 + 2**55 + 1, 65519, 65520, 257]
    values = sorted({*integer_edges(width), *(tie % 2**width for tie in ties)})
    cases = [
        (
            f"%r = arith.{op} %a : {type} to {to}",
            to,
            lambda a, op=op, to=to: encode(signed(a, width) if op == "sitofp" else a, to),
        )
        for op in ("sitofp", "uitofp")
        for to in FLOATS
    ]
    check(builder, type, values, cases, arity=1)


def float_edges(type):
    numbers = [0.0, -0.0, 1.0, -1.0, 0.1, 2.5, -3.5, 300.0, 1 + 2**-8, math.inf, -math.inf]
    infinity = encode(math.inf, type)
    return [*(encode(number, type) for number in numbers), 1, infinity - 1, infinity + 1]


def exactly(function, rough):
    """Compute in fractions. Zeros, infinities and NaN follow from doubles."""

    def compute(*values):
        if all(map(math.isfinite, values)) and (exact := function(*map(Fraction, values))):
            return exact
        return rough(*values)

    return compute


def divide(a, b):
    return a / b if b else a * math.copysign(math.inf, b)


def extreme(choose, propagates):
    def compute(a, b):
        numbers = [each for each in (a, b) if not math.isnan(each)]
        if len(numbers) < (2 if propagates else 1):
            return math.nan
        return choose(numbers, key=lambda each: (each, math.copysign(1, each)))

    return compute


FLOAT_BINARIES = {
    "arith.addf": exactly(operator.add, operator.add),
    "arith.subf": exactly(operator.sub, operator.sub),
    "arith.mulf": exactly(operator.mul, operator.mul),
    "arith.divf": exactly(lambda a, b: b and a / b, divide),
    "arith.remf": lambda a, b: math.fmod(a, b) if b and not math.isinf(a) else math.nan,
    "arith.minimumf": extreme(min, True),
    "arith.maximumf": extreme(max, True),
    "arith.minnumf": extreme(min, False),
    "arith.maxnumf": extreme(max, False),
    "math.copysign": math.copysign,
}


def whole(function):
    return lambda a: math.copysign(function(a), a) if math.isfinite(a) else a


FLOAT_UNARIES = {
    "arith.negf": operator.neg,
    "math.absf": abs,
    "math.floor": whole(math.floor),
    "math.ceil": whole(math.ceil),
    "math.trunc": whole(math.trunc),
    "math.roundeven": whole(round),
    "math.round": whole(lambda a: math.floor(abs(Fraction(a)) + Fraction(1, 2))),
}


def compare_floats(predicate, a, b):
    if math.isnan(a) or math.isnan(b):
        return predicate[0] in "ut"
    if predicate in ("true", "false", "ord", "uno"):
        return predicate in ("true", "ord")
    return getattr(operator, predicate[1:])(a, b)


def truncated(value, least, most):
    return int(value) if math.isfinite(value) and least <= int(value) <= most else None


def float_cases(type):
    def case(text, result, function, mode="to_nearest_even"):
        def reference(*bits):
            value = function(*(decode(each, type) for each in bits))
            return encode(value, result, mode) if result in FLOATS else value

        return text, result, reference

    for name, function in FLOAT_BINARIES.items():
        yield case(f"%r = {name} %a, %b : {type}", type, function)
    for name, unary in FLOAT_UNARIES.items():
        yield case(f"%r = {name} %a : {type}", type, lambda a, b, unary=unary: unary(a))
    relations = ("eq", "ne", "lt", "le", "gt", "ge")
    for name in ["true", "false", "ord", "uno", *(k + r for k in "ou" for r in relations)]:
        text = f"%r = arith.cmpf {name}, %a, %b : {type}"
        yield case(text, "i1", lambda a, b, name=name: compare_floats(name, a, b))
    least_normal = decode(2 ** FLOATS[type][1], type)
    tests = {name: getattr(math, name) for name in ("isnan", "isinf", "isfinite")}
    tests["isnormal"] = lambda a: least_normal <= abs(a) < math.inf
    for name, test in tests.items():
        yield case(f"%r = math.{name} %a : {type}", "i1", lambda a, b, test=test: test(a))
    for to in ("i1", "i8", "i47", "i64"):
        half = 2 ** (INTEGERS[to] - 1)
        for op, limits in {"fptosi": (-half, half - 1), "fptoui": (0, 2 * half - 1)}.items():
            text = f"%r = arith.{op} %a : {type} to {to}"
            yield case(text, to, lambda a, b, limits=limits: truncated(a, *limits))
    for to in FLOATS:
        if WIDTHS[to] > WIDTHS[type]:
            yield case(f"%r = arith.extf %a : {type} to {to}", to, lambda a, b: a)
    # A signalling NaN is among the operands, and must come through a bitcast unchanged.
    yield f"%r = arith.bitcast %a : {type} to i{WIDTHS[type]}", f"i{WIDTHS[type]}", lambda a, b: a


@pytest.mark.parametrize("type", FLOATS)
def test_floats_round_after_every_op(builder, type):
    check(builder, type, float_edges(type), list(float_cases(type)))


@pytest.mark.parametrize("type", ["f32", "f64"])
def test_narrowing_honours_each_rounding_mode(builder, type):
    ties = [1 + 2**-8, 1 + 3 * 2**-8, 1 + 2**-11, 1 + 2**-24, 1 + 2**-8 + 2**-40, 65520, 2**-25]
    numbers = [sign * number for number in [*ties, 3 * 2**-134, 3.4e38] for sign in (1, -1)]
    modes = ["", "to_nearest_even", "to_nearest_away", "toward_zero", "upward", "downward"]
    cases = [
        (
            f"%r = arith.truncf %a {mode} : {type} to {to}",
            to,
            lambda a, to=to, mode=mode: encode(decode(a, type), to, mode or "to_nearest_even"),
        )
        for to in FLOATS
        for mode in modes
        if WIDTHS[to] < WIDTHS[type]
    ]
    values = [*float_edges(type), *(encode(number, type) for number in numbers)]
    check(builder, type, values, cases, arity=1)


SAME_IN_MPMATH = (
    "acos asin asinh atan atanh cbrt cos cosh erf erfc exp expm1 log log10 log1p sin sinh sqrt "
    "tan tanh"
)


@pytest.mark.parametrize("type", FLOATS)
def test_math_functions_are_within_two_units_in_the_last_place(builder, type):
    def case(text, function, slack=2):
        def reference(*bits):
            with mpmath.workprec(400):
                exact = function(*(mpmath.mpf(decode(each, type)) for each in bits))
                wanted = encode(Fraction(int(exact * 2**300), 2**300), type)
            return lambda actual: abs(actual - wanted) <= slack

        return text, type, reference

    unary = {name: getattr(mpmath, name) for name in SAME_IN_MPMATH.split()}
    unary |= {
        "exp2": lambda a: 2**a,
        "log2": lambda a: mpmath.log(a, 2),
        "rsqrt": lambda a: a**-0.5,
    }
    cases = [
        case(f"%r = math.{name} %a : {type}", lambda a, b, c, function=function: function(a))
        for name, function in unary.items()
    ]
    cases += [
        case(f"%r, %_ = math.sincos %a : {type}", lambda a, b, c: mpmath.sin(a)),
        case(f"%_, %r = math.sincos %a : {type}", lambda a, b, c: mpmath.cos(a)),
        case(f"%r = math.powf %a, %b : {type}", lambda a, b, c: a**b),
        case(f"%r = math.atan2 %a, %b : {type}", lambda a, b, c: mpmath.atan2(a, b)),
        case(f"%r = math.fma %a, %b, %c : {type}", lambda a, b, c: a * b + c, slack=0),
        case(
            f"%r = math.clampf %a to [%b, %c] : {type}", lambda a, b, c: max(min(a, c), b), slack=0
        ),
        case(
            f"%_ = arith.constant 3.0 : {type}\n%r = math.acosh %_ : {type}",
            lambda a, b, c: mpmath.acosh(3),
        ),
        case(
            f"%_ = arith.constant -1 : i8\n%r = math.fpowi %a, %_ : {type}, i8",
            lambda a, b, c: 1 / a,
        ),
    ]
    check(builder, type, [encode(number, type) for number in (0.1, 0.75)], cases, arity=3)


def test_scaling_takes_only_the_exponent_of_its_scale(builder):
    values = [encode(number, "f32") for number in (3.0, 0.3, 1000.5)]

    def scaled(a, b, direction):
        return decode(a, "f32") * 2.0 ** (direction * math.floor(math.log2(decode(b, "f32"))))

    cases = [
        (
            f"%r = arith.scaling_{name} %a, %b : f32, f32 to {to}",
            to,
            lambda a, b, to=to, direction=direction: encode(scaled(a, b, direction), to),
        )
        for name, to, direction in (("extf", "f64", 1), ("truncf", "f16", -1))
    ]
    check(builder, "f32", values, cases)


def test_a_fused_bf16_product_on_a_tie_is_decided_by_a_tiny_addend(builder):
    values = [encode(number, "bf16") for number in (1.0625, 1.1875, 2.0**-100, -(2.0**-100))]

    def reference(*bits):
        a, b, c = (Fraction(decode(each, "bf16")) for each in bits)
        return encode(a * b + c, "bf16")

    check(builder, "bf16", values, [("%r = math.fma %a, %b, %c : bf16", "bf16", reference)], 3)


def test_a_loop_that_ends_at_the_largest_integer_ends(builder):
    text = """
        func.func @main() {
          %first = arith.constant 9223372036854775800 : i64
          %end = arith.constant 9223372036854775807 : i64
          %step = arith.constant 5 : i64
          scf.for %i = %first to %end step %step : i64 { vector.print %i : i64 }
          return
        }
    """
    assert lines_of(builder.build(text)) == ["9223372036854775800", "9223372036854775805"]
