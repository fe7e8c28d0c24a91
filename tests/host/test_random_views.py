"""Random launches, copies, fills, loads and stores on overlapping views, against NumPy."""

import random
from pathlib import Path

import numpy as np
import pytest

from tests.support.commands import run

FILES = Path(__file__).with_name("device_data")

SIZE, SHIFT, STEPS = 12000, 4000, 60
LEFT, RIGHT, ARENA, VARIABLE, CONSTANT = range(5)
THREE, TWO, COPY, FILL, STORE, LOAD, TEMPORARY = range(7)
TABLE = random.Random(0).randbytes(SIZE)

OUTCOME = np.dtype(
    [
        ("both", "i1", SHIFT + SIZE),
        ("arena", "i1", SIZE),
        ("variable", "i1", SIZE),
        ("sums", "i4", STEPS),
    ]
)


class Model:
    """Makes the calls of interpreter.c, and works out what each leaves by running it in order."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.now = np.zeros((), OUTCOME)
        self.now["variable"] = 1
        both = self.now["both"]
        self.memories = [both[:SIZE], both[SHIFT:], self.now["arena"], self.now["variable"]]
        self.memories.append(np.frombuffer(TABLE, np.int8))

    def call(self):
        # With a limit of 11,000 bytes no memory fits one buffer.
        context, on_device = self.random.random() < 0.25, self.random.random() < 0.5
        header = [context, on_device, self.random.choice([11_000, 1 << 20])]
        self.now["arena"] = 0
        # Views crowd round a few places, so that most of them overlap.
        self.places = [self.random.randrange(1500) * 4 for _ in range(2)] + [0, SHIFT]
        steps = [number for step in range(STEPS) for number in self.step(step)]
        return np.array(header + steps, np.int64).tobytes(), self.now.copy()

    def view(self, memories):
        stride = self.random.choice([1, 1, 1, 2, 3])
        byte = self.random.choice(self.places) + 4 * self.random.randrange(12)
        return [self.random.choice(memories), byte, self.random.randrange(6), stride]

    def arrays(self, view, count):
        memory, byte, first, stride = view
        words = self.memories[memory][byte:][: 4 * (count * stride + first + 5)].view(np.int32)
        return words[:count], words[first::stride][:count], words[5:][:count], words.view(np.int16)

    def step(self, step):
        kind = self.random.choice([THREE, THREE, TWO, COPY, COPY, FILL, STORE, LOAD, TEMPORARY])
        count = self.random.choice([0, 1, 2, 7, 30, self.random.randrange(300)])
        value = self.random.choice([0, -1, self.random.randrange(-(2**30), 2**30)])
        writable = [self.random.randrange(4)] * 8 + [LEFT, RIGHT, ARENA, VARIABLE]
        views = [self.view(each) for each in ([*writable, CONSTANT, CONSTANT], writable, writable)]
        if self.random.random() < 0.1:
            self.misalign(kind, views)
        self.run(step, kind, count, value, *(self.arrays(view, count) for view in views))
        return [kind, count, value, *(number for view in views for number in view)]

    def misalign(self, kind, views):
        """A kernel cannot have two memrefs that cut each other's elements, but host code can."""
        if kind == TWO:
            views[0][0], views[1][0] = CONSTANT, self.random.choice([ARENA, VARIABLE])
        if kind != THREE:
            views[1][1] += self.random.randrange(4)

    def run(self, step, kind, count, value, a, b, c):
        (a_dense, a_strided, _, _), (_, b_strided, b_shifted, _) = a, b
        each = [slice(i, i + 1) for i in range(count)]
        if kind == THREE:
            for i in each:
                b_strided[i] += a_dense[i]
                c[3][i] = a_dense[i].astype(np.int16) - c[3][i]
        elif kind == TWO:
            for i in each:
                b_shifted[i] += 3 * a_strided[i]
        elif kind == LOAD:
            total = 0
            for loaded in a_strided.tolist():
                total = (31 * total + loaded + 2**31) % 2**32 - 2**31
            self.now["sums"][step] = total
        else:
            made = {COPY: a_strided.copy(), FILL: value, TEMPORARY: 3 * a_strided}
            b_strided[:] = made.get(kind, value + np.arange(count))


@pytest.fixture(scope="module")
def interpreter(builder):
    text = (FILES / "interpreter.mlir").read_text().replace("CONSTANT", TABLE.hex())
    above = (FILES / "interpreter.c").read_text()
    return builder.build(text, "interpret(ctx, argv[1], argv[2]);", above)


@pytest.mark.parametrize(
    ("seed", "calls"), [(1, 30), pytest.param(2, 300, marks=pytest.mark.system)]
)
def test_a_function_behaves_as_if_its_ops_ran_in_order(interpreter, api, seed, calls, tmp_path):
    model = Model(seed)
    tables, expected = zip(*(model.call() for _ in range(calls)), strict=True)
    (tmp_path / "calls").write_bytes(b"".join(tables))
    env = {"ASAN_OPTIONS": "detect_leaks=0:use_sigaltstack=0"}
    result = run(interpreter, "calls", "results", cwd=tmp_path, api=api, env=env)
    assert result.stdout + result.stderr == ""
    actual = np.fromfile(tmp_path / "results", OUTCOME)
    for number, (got, wanted) in enumerate(zip(actual, expected, strict=True)):
        for name in OUTCOME.names:
            np.testing.assert_array_equal(got[name], wanted[name], f"{name} after call {number}")
