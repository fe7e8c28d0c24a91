"""Calls the functions of one source on one driver, in a process of their own."""

import pickle
import sys
import tempfile
from itertools import repeat
from pathlib import Path

import numpy as np

import gpuspv
from gpuspv import compiler
from gpuspv.runner import RunError
from tests.support.commands import run
from tests.support.tools import CACHE, DRIVERS, ROOT

TARGETS = {
    "lavapipe": "vulkan1.0+Float64",
    "swiftshader": "vulkan1.0",
    "pocl": "opencl2.2+Float64",
    "intel": "opencl2.2+Float64",
}
assert TARGETS.keys() == DRIVERS.keys()


def call_all(text, calls, driver, **options):
    """Make each call, a name and arguments. Return its results and arguments, or its error."""
    with tempfile.TemporaryDirectory() as scratch:
        exchange = Path(scratch, "calls.pickle")
        exchange.write_bytes(pickle.dumps((text, calls, TARGETS[driver], options)))
        variables = {"GPUSPV_CACHE_DIR": str(CACHE / "runner"), "PYTHONPATH": str(ROOT)}
        result = run(sys.executable, "-m", __name__, exchange, api=driver, env=variables)
        assert "Validation" not in result.stdout + result.stderr, result.stdout + result.stderr
        return pickle.loads(exchange.read_bytes())


def call_in_batches(programs, driver, size=50):
    """Yield the outcomes of each program: a text with a `@main`, and the arguments of its calls.

    Many share one build. If that fails, halving the batch finds the program at fault.
    """
    for start in range(0, len(programs), size):
        batch = programs[start : start + size]
        texts = (text.replace("@main(", f"@f{n}(") for n, (text, _) in enumerate(batch))
        calls = [(f"f{n}", arguments) for n, (_, each) in enumerate(batch) for arguments in each]
        try:
            outcomes = iter(call_all("\n// -----\n".join(texts), calls, driver))
        except AssertionError as error:
            if len(batch) > 1:
                yield from call_in_batches(batch, driver, (len(batch) + 1) // 2)
                continue
            outcomes = repeat(f"the process failed: {str(error)[-600:]}")
        yield from ([next(outcomes) for _ in each] for _, each in batch)


def launches_in(text):
    """Return the number of launch ops in each function that has any."""
    counts = {}
    for root in compiler.read(text, glue=True).roots:
        for function in root.nested():
            if function.name == "func.func":
                names = [op.name for op in function.nested()]
                counts[function.string("sym_name")] = names.count("gpu.launch_func")
    return counts


def assert_close(found, wanted, tolerance=1e-5):
    """Floats may differ by a share of the largest element, as a reordered sum does."""
    found, wanted = np.asarray(found), np.asarray(wanted)
    assert found.shape == wanted.shape
    if found.dtype.kind in "fc":
        tolerance = max(tolerance, 4 * np.finfo(found.dtype).eps)
        scale = np.abs(wanted[np.isfinite(wanted)]).max(initial=1)
        np.testing.assert_allclose(found, wanted, rtol=tolerance, atol=tolerance * scale)
    else:
        np.testing.assert_array_equal(found, wanted.astype(found.dtype))


def _outcome(function, arguments):
    try:
        returned = function(*arguments)
    except RunError as error:
        return str(error)
    return (
        returned if isinstance(returned, tuple) else (returned,) * (returned is not None)
    ), arguments


def _serve(exchange):
    text, calls, target, options = pickle.loads(exchange.read_bytes())
    source = exchange.with_name("tensors.mlir")
    source.write_text(text)
    with gpuspv.load(source, [target], **options) as program:
        outcomes = [_outcome(program[name], arguments) for name, arguments in calls]
    exchange.write_bytes(pickle.dumps(outcomes))


if __name__ == "__main__":
    _serve(Path(sys.argv[1]))
