"""What each `arith` and `index` op computes, as MLIR's documentation defines it."""

import math
import operator
from collections.abc import Callable
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from tests.conformance.scalars import I1, ROUNDINGS, Scalar


class UndefinedError(Exception):
    """MLIR gives poison or undefined behaviour for these operands, or leaves the result open."""


class Rule(NamedTuple):
    """One op on one choice of types."""

    syntax: str
    """`{0}`, `{1}`... are the operands, `{T}` is the last one's type, `{R}` the last result's."""
    operands: tuple[Scalar, ...]
    results: tuple[Scalar, ...]
    function: Callable
    needs: str = ""
    """What keeps it defined: a valid `shift`, a `divisor`, a `range`, or something `other`."""

    def text(self, operands, lanes=0):
        types = [scalar.type(lanes) for scalar in self.operands or self.results]
        return self.syntax.format(
            *operands, S=types[0], T=types[-1], R=self.results[-1].type(lanes)
        )

    def compute(self, *operands):
        """Return a tuple with each result."""
        exact = self.function(*operands)
        results = zip(self.results, exact if len(self.results) > 1 else [exact], strict=True)
        return tuple(t.round(value) if t.is_float else t.wrap(int(value)) for t, value in results)


def require(condition):
    if not condition:
        raise UndefinedError


def _as_signed(t, function):
    return lambda *operands: function(*map(t.signed, operands))


def _fits_signed(t, value):
    require(t.signed(t.wrap(value)) == value)
    return value


def _fits_unsigned(t, value):
    require(t.wrap(value) == value)
    return value


def _floor_divide(a, b):
    require(b != 0)
    return a // b


def _ceil_divide(a, b):
    return -_floor_divide(-a, b)


def _divide(a, b):
    return _floor_divide(a, b) if (a < 0) == (b < 0) else _ceil_divide(a, b)


def _remainder(a, b):
    return a - b * _divide(a, b)


def _divide_exactly(a, b):
    require(_remainder(a, b) == 0)
    return a // b


def _integer_functions(t):
    """Yield the names in `arith` and in `index`, the function and what it needs."""

    def signed(function):
        return _as_signed(t, function)

    def quotient(function):
        return signed(lambda a, b: _fits_signed(t, function(a, b)))

    def power(amount):
        require(amount < t.bits)
        return 1 << amount

    yield "addi", "add", operator.add, ""
    yield "subi", "sub", operator.sub, ""
    yield "muli", "mul", operator.mul, ""
    yield "andi", "and", operator.and_, ""
    yield "ori", "or", operator.or_, ""
    yield "xori", "xor", operator.xor, ""
    yield "maxui", "maxu", max, ""
    yield "minui", "minu", min, ""
    yield "maxsi", "maxs", signed(max), ""
    yield "minsi", "mins", signed(min), ""
    yield "divui", "divu", _divide, "divisor"
    yield "remui", "remu", _remainder, "divisor"
    yield "ceildivui", "ceildivu", _ceil_divide, "divisor"
    yield "divsi", "divs", quotient(_divide), "divisor"
    yield "remsi", "rems", signed(_remainder), "divisor"
    yield "ceildivsi", "ceildivs", quotient(_ceil_divide), "divisor"
    yield "floordivsi", "floordivs", quotient(_floor_divide), "divisor"
    yield "shli", "shl", lambda a, b: a * power(b), "shift"
    yield "shrui", "shru", lambda a, b: a // power(b), "shift"
    yield "shrsi", "shrs", lambda a, b: t.signed(a) // power(b), "shift"


def _integer_predicates(t):
    yield "eq", operator.eq
    yield "ne", operator.ne
    for name in ("lt", "le", "gt", "ge"):
        yield f"u{name}", getattr(operator, name)
        yield f"s{name}", _as_signed(t, getattr(operator, name))


def _select(t):
    def choose(condition, a, b):
        return a if condition else b

    return Rule("arith.select {0}, {1}, {2} : {S}, {T}", (I1, t, t), (t,), choose)


def _integer_rules(t):
    def halves(value):
        return value, value >> t.bits

    def product(a, b):
        return halves(a * b)

    for name, _, function, needs in _integer_functions(t):
        yield Rule(f"arith.{name} {{0}}, {{1}} : {{T}}", (t, t), (t,), function, needs)
    for name, function in _integer_predicates(t):
        yield Rule(f"arith.cmpi {name}, {{0}}, {{1}} : {{T}}", (t, t), (I1,), function)
    carry = "arith.addui_extended {0}, {1} : {T}, {R}"
    yield Rule(carry, (t, t), (t, I1), lambda a, b: halves(a + b))
    yield Rule("arith.mului_extended {0}, {1} : {T}", (t, t), (t, t), product)
    yield Rule("arith.mulsi_extended {0}, {1} : {T}", (t, t), (t, t), _as_signed(t, product))


def _flagged_integer_rules(t):
    functions = {name: function for name, _, function, _ in _integer_functions(t)}

    def rule(name, flags, function):
        return Rule(f"arith.{name} {{0}}, {{1}} {flags} : {{T}}", (t, t), (t,), function, "other")

    def no_signed_wrap(name, a, b):
        return _fits_signed(t, functions[name](t.signed(a), b if name == "shli" else t.signed(b)))

    def no_unsigned_wrap(name, a, b):
        return _fits_unsigned(t, functions[name](a, b))

    def shift_exactly(name, a, b):
        require(b < t.bits and a % (1 << b) == 0)
        return functions[name](a, b)

    for name in ("addi", "subi", "muli", "shli"):
        yield rule(name, "overflow<nsw>", partial(no_signed_wrap, name))
        yield rule(name, "overflow<nuw>", partial(no_unsigned_wrap, name))
    yield rule("divui", "exact", _divide_exactly)
    yield rule("divsi", "exact", _as_signed(t, lambda a, b: _fits_signed(t, _divide_exactly(a, b))))
    for name in ("shrui", "shrsi"):
        yield rule(name, "exact", partial(shift_exactly, name))


def index_dialect_rules(t):
    """Return the ops of the `index` dialect, which has no vector forms."""
    rules = [
        Rule(f"index.{name} {{0}}, {{1}}", (t, t), (t,), function, needs)
        for _, name, function, needs in _integer_functions(t)
    ]
    for name, function in _integer_predicates(t):
        rules.append(Rule(f"index.cmp {name}({{0}}, {{1}})", (t, t), (I1,), function))
    return [
        *rules,
        Rule("index.sizeof", (), (t,), lambda: t.bits),
        Rule("index.constant -7", (), (t,), lambda: -7),
        Rule("index.bool.constant true", (), (I1,), lambda: 1),
        Rule("index.bool.constant false", (), (I1,), lambda: 0),
    ]


def _ieee(function):
    def compute(a, b):
        # Rounding first to 53 bits does not change the result of one op on a narrower float.
        with np.errstate(all="ignore"):
            return float(function(a, b))

    return compute


def _unordered(a, b):
    return math.isnan(a) or math.isnan(b)


def _propagating_nan(choose, a, b):
    return math.nan if _unordered(a, b) else choose(a, b, key=lambda x: (x, math.copysign(1, x)))


def _ignoring_nan(choose, a, b):
    if _unordered(a, b):
        return b if math.isnan(a) else a
    require(a != b or math.copysign(1, a) == math.copysign(1, b))
    return choose(a, b)


def _compare_floats(relation, if_unordered, a, b):
    return if_unordered if _unordered(a, b) else relation(a, b)


def _float_rules(t):
    functions = {
        "addf": (_ieee(np.add), ""),
        "subf": (_ieee(np.subtract), ""),
        "mulf": (_ieee(np.multiply), ""),
        "divf": (_ieee(np.divide), "other"),
        "remf": (_ieee(np.fmod), "other"),
        "maximumf": (partial(_propagating_nan, max), ""),
        "minimumf": (partial(_propagating_nan, min), ""),
        "maxnumf": (partial(_ignoring_nan, max), ""),
        "minnumf": (partial(_ignoring_nan, min), ""),
    }
    for name, (function, needs) in functions.items():
        yield Rule(f"arith.{name} {{0}}, {{1}} : {{T}}", (t, t), (t,), function, needs)
    yield Rule("arith.negf {0} : {T}", (t,), (t,), operator.neg)
    predicates = {
        "false": lambda a, b: False,
        "true": lambda a, b: True,
        "uno": _unordered,
        "ord": lambda a, b: not _unordered(a, b),
    }
    for name in ("eq", "ne", "lt", "le", "gt", "ge"):
        predicates[f"o{name}"] = partial(_compare_floats, getattr(operator, name), False)
        predicates[f"u{name}"] = partial(_compare_floats, getattr(operator, name), True)
    for name, function in predicates.items():
        yield Rule(f"arith.cmpf {name}, {{0}}, {{1}} : {{T}}", (t, t), (I1,), function)


def _fast(rule):
    """Return the rule with `fastmath<fast>`, on the values where that changes nothing."""

    def on_ordinary_values(*operands):
        result = rule.function(*operands)
        numbers = [*operands, result] if rule.results[0].is_float else operands
        require(all(0.01 < abs(number) < 1000 for number in numbers))
        return result

    syntax = rule.syntax.replace(" :", " fastmath<fast> :")
    return rule._replace(syntax=syntax, function=on_ordinary_values, needs="other")


@cache
def arith_rules(t):
    """Return every `arith` op whose operands have this type, other than the casts."""
    if not t.is_float:
        return (*_integer_rules(t), *_flagged_integer_rules(t), _select(t))
    rules = list(_float_rules(t))
    exact = ("addf", "subf", "mulf", "negf", "maximumf", "minnumf", "cmpf ult,", "cmpf oge,")
    fast = [_fast(rule) for rule in rules if rule.syntax.removeprefix("arith.").startswith(exact)]
    return (*rules, *fast, _select(t))


def arith_rule(name, t):
    """Return the plain form of one op, such as `addi` or `cmpi ult,`."""
    return next(rule for rule in arith_rules(t) if rule.syntax.startswith(f"arith.{name} "))


def _to_integer(fits, t, value):
    require(math.isfinite(value))
    return fits(t, math.trunc(value))


def _bits_of(t, value):
    require(not math.isnan(value))
    return t.to_bits(value)


def _casts(a, b):
    """Yield the op with its flags, the function and what it needs."""
    if "index" in (a.name, b.name):
        if a != b and not a.is_float and not b.is_float:
            yield "arith.index_cast {0}", a.signed, ""
            yield "arith.index_castui {0}", int, ""
            yield "index.casts {0}", a.signed, ""
            yield "index.castu {0}", int, ""
    elif a.is_float and b.is_float:
        if a.bits < b.bits:
            yield "arith.extf {0}", float, ""
        elif a.bits > b.bits:
            yield "arith.truncf {0}", float, ""
            for mode in ROUNDINGS:
                yield f"arith.truncf {{0}} {mode}", partial(b.round, mode=mode), "other"
        elif a != b:
            yield "arith.bitcast {0}", lambda x: b.from_bits(_bits_of(a, x)), "other"
    elif a.is_float:
        yield "arith.fptosi {0}", partial(_to_integer, _fits_signed, b), "range"
        yield "arith.fptoui {0}", partial(_to_integer, _fits_unsigned, b), "range"
        if a.bits == b.bits:
            yield "arith.bitcast {0}", partial(_bits_of, a), "other"
    elif b.is_float:
        yield "arith.sitofp {0}", a.signed, ""
        yield "arith.uitofp {0}", int, ""
        if a.bits == b.bits:
            yield "arith.bitcast {0}", b.from_bits, "other"
    elif a.bits < b.bits:
        yield "arith.extsi {0}", a.signed, ""
        yield "arith.extui {0}", int, ""
    elif a.bits > b.bits:
        yield "arith.trunci {0}", int, ""
        yield "arith.trunci {0} overflow<nsw>", lambda x: _fits_signed(b, a.signed(x)), "other"


@cache
def cast_rules(source, result):
    """Return every op that turns one type into another."""
    return tuple(
        Rule(f"{op} : {{T}} to {{R}}", (source,), (result,), function, needs)
        for op, function, needs in _casts(source, result)
    )


def scaling_rules(source, result):
    """Return `scaling_extf` or `scaling_truncf`, with scales that are powers of two."""
    if not (source.is_float and result.is_float) or source.bits == result.bits:
        return ()
    widens = source.bits < result.bits

    def scaled(value, scale):
        require(math.frexp(scale)[0] == 0.5 and 2**-12 <= scale <= 2**12)
        exact = value * scale if widens else value / scale
        require(widens or not source.is_subnormal(exact))
        return exact

    name = "scaling_extf" if widens else "scaling_truncf"
    syntax = f"arith.{name} {{0}}, {{1}} : {{S}}, {{T}} to {{R}}"
    return (Rule(syntax, (source, source), (result,), scaled, "other"),)
