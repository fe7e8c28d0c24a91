"""The functions in `programs/`, against the NumPy in the comments above each.

// with: a = (5, 7), n = 3      a call: shapes of random arrays, and values; others follow types
// gives: a.sum(0), n + 1       the results
// leaves: m = m + 1            what a memref holds afterwards; other arguments must not change
// fails: n = 9 -> outside      a call that is refused, and part of the message
// launches: 2                  how many launch ops the function has
"""

import re
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest

from tests.tensors import references
from tests.tensors.harness import assert_close, call_all, launches_in

FILES = {path.stem: path.read_text() for path in Path(__file__).parent.glob("programs/*.mlir")}
DTYPES = {"i1": "?", "index": "i8", "complex<f32>": "c8"}
DTYPES |= {f"{kind}{bits}": f"{kind}{bits // 8}" for kind in "fi" for bits in (8, 16, 32, 64)}

_FUNCTION = r"((?:^//.*\n)+)func\.func @(\w+)\(([^()]*)\)"


class Case(NamedTuple):
    file: str
    types: dict
    notes: dict


def _cases():
    for file, text in sorted(FILES.items()):
        for alias, type in re.findall(r"(?m)^(!\w+) = (.*)", text):
            text = re.sub(rf"{alias}\b", type, text)
        for comments, name, parameters in re.findall(_FUNCTION, text, re.MULTILINE):
            notes = defaultdict(list)
            for key, note in re.findall(r"// (\w+): (.*)", comments):
                notes[key].append(note)
            types = dict(re.findall(r"%(\w+): ((?:[^%]*>|\w+))", parameters))
            yield name, Case(file, types, notes)


CASES = dict(_cases())


def evaluate(text, **values):
    return eval(text, vars(references) | values)


def arguments_of(case, given):
    random, given = np.random.default_rng(0), evaluate(f"dict({given})")
    arguments = {}
    for name, type in case.types.items():
        sizes, element = re.match(r"(?:\w+<((?:[\d?*]+x)*))?(complex<f32>|\w+)", type).groups()
        value, dtype = given.get(name), np.dtype(DTYPES[element])
        if value is None or isinstance(value, tuple):
            shape = [int(n) for n in (sizes or "").split("x")[:-1]] if value is None else value
            value = (
                random.normal(size=shape) if dtype.kind in "fc" else random.integers(-9, 10, shape)
            )
            value = value + 1j * random.normal(size=shape) if dtype.kind == "c" else value
        array = np.array(np.greater(value, 0) if dtype.kind == "b" else value, dtype)
        arguments[name] = array.item() if sizes is None else array
    return arguments


def calls_of(name):
    case = CASES[name]
    refused = [note.partition(" -> ")[0] for note in case.notes["fails"]]
    return [arguments_of(case, given) for given in [*(case.notes["with"] or [""]), *refused]]


def outcomes_on(driver):
    calls = [(name, list(each.values())) for name in CASES for each in calls_of(name)]
    outcomes = defaultdict(list)
    text = "\n// -----\n".join(FILES.values())
    for (name, _), outcome in zip(calls, call_all(text, calls, driver), strict=True):
        outcomes[name].append(outcome)
    return outcomes


OTHER_DRIVERS = [
    pytest.param(d, marks=pytest.mark.system) for d in ("pocl", "swiftshader", "intel")
]


@pytest.mark.parametrize("driver", ["lavapipe", *OTHER_DRIVERS])
def test_the_functions_agree_with_numpy(driver):
    failures = []
    for name, outcomes in outcomes_on(driver).items():
        try:
            check(name, outcomes)
        except AssertionError as error:
            failures.append(f"@{name}: {error}")
    assert not failures, "\n".join(failures)


def check(name, outcomes):
    notes, calls = CASES[name].notes, calls_of(name)
    count = len(calls) - len(notes["fails"])
    assert notes["gives"] or notes["leaves"]
    for note, outcome in zip(notes["fails"], outcomes[count:], strict=True):
        assert note.partition(" -> ")[2] in outcome
    for arguments, outcome in zip(calls[:count], outcomes, strict=False):
        assert not isinstance(outcome, str), outcome
        results, afterwards = outcome
        wanted = [each for note in notes["gives"] for each in evaluate(f"[{note}]", **arguments)]
        left = arguments | evaluate(f"dict({', '.join(notes['leaves'])})", **arguments)
        for pair in zip([*results, *afterwards], [*wanted, *left.values()], strict=True):
            assert_close(*pair)


@pytest.mark.parametrize("file", FILES)
def test_fusion_leaves_these_launches(file):
    cases = {name: case.notes["launches"] for name, case in CASES.items() if case.file == file}
    wanted = {name: int(note) for name, notes in cases.items() for note in notes}
    found = launches_in(FILES[file])
    assert wanted
    assert {name: found[name] for name in wanted} == wanted
