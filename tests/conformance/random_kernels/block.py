"""Blocks of MLIR text that can also be run, so that a kernel and its reference grow together."""

import math
from copy import copy
from itertools import count
from typing import NamedTuple

from tests.conformance.edges import edge_values
from tests.conformance.scalars import F16, I32, INDEX, Scalar
from tests.conformance.semantics import arith_rule, cast_rules, require

THREADS = 8


class Kind(NamedTuple):
    scalar: Scalar
    lanes: int = 0

    def __str__(self):
        return self.scalar.type(self.lanes)


class Value(NamedTuple):
    """A thread's state maps each value's name to the list of its lanes."""

    name: str
    kind: Kind

    def __str__(self):
        return self.name


class Memory(NamedTuple):
    """A memref of rank 1, full of defined values. A thread's state maps its name to a list."""

    name: str
    scalar: Scalar
    size: int
    type: str
    writable: bool = False

    def __str__(self):
        return self.name


def join(items):
    return ", ".join(map(str, items))


def kinds_of(values):
    return [value.kind for value in values]


def typed(values):
    """Return values as `scf.yield` and branches list them."""
    return f"{join(values)} : {join(kinds_of(values))}"


def declared(values):
    return join(f"{value}: {value.kind}" for value in values)


def assign(state, destinations, sources):
    contents = [state[source.name] for source in sources]
    state.update(zip((value.name for value in destinations), contents, strict=True))


def portable(t, value):
    """Refuse the floats that a bare Vulkan device may mistreat."""
    if t.is_float:
        require(not math.isnan(value) and (t == F16 or not t.is_subnormal(value)))
    return value


class Block:
    def __init__(self, rng, scalars, prefix, habits=None, has_subgroups=False):
        self.rng = rng
        self.habits = habits
        self.has_subgroups = has_subgroups
        self.scalars = scalars
        self.names = (f"{prefix}_{number}" for number in count())
        self.definitions = []
        """Text for the module: functions and globals."""
        self.used = set()
        self.depth = 0
        self.is_uniform = True
        """Whether all threads run it together, so that it may hold a barrier."""
        self.checksum = Memory(f"%{prefix}_checksum", I32, 1, "memref<1xi32>")
        self.thread = Value(f"%{prefix}_thread", Kind(INDEX))
        self.values, self.memories = [], []
        """What is in scope."""
        self.counters = []
        """The i32 values in scope that change as loops go round, and that all threads share."""
        self.own, self.lines, self.steps = [], [], []

    def nested(self, arguments=(), values=None, is_uniform=False):
        """Return an empty block that sees its arguments and `values`, by default all in scope."""
        block = copy(self)
        block.own, block.lines, block.steps = [], [], []
        block.depth, block.is_uniform = self.depth + 1, self.is_uniform and is_uniform
        block.values = [*(self.values if values is None else values), *arguments]
        block.memories = list(self.memories)
        block.counters = list(self.counters) if values is None else []
        return block

    def run(self, state):
        for step in self.steps:
            step(state)

    def add(self, lines, step):
        self.lines += lines
        self.steps.append(step)

    def indented(self):
        return [f"  {line}" for line in self.lines]

    def fresh(self, kinds):
        return [Value(f"%{next(self.names)}", kind) for kind in kinds]

    def define(self, results, lines, step):
        """Add an op with these results. Its text starts after the `=`."""
        self.add([f"{join(results)} = {lines[0]}", *lines[1:]], step)
        self.values += results
        self.own += results

    def op(self, kind, text, function, *operands):
        """Add an op whose one result is `function` of its operands' lanes or contents."""
        [result] = self.fresh([kind])

        def step(state):
            state[result.name] = function(*(state[operand.name] for operand in operands))

        self.used.update(operands)
        self.define([result], [text.format(*operands, R=kind)], step)
        return result

    def apply(self, rule, *operands):
        """Add an elementwise op, and return its first result."""
        lanes = operands[0].kind.lanes
        results = self.fresh(Kind(t, lanes) for t in rule.results)

        def step(state):
            rows = map(rule.compute, *(state[operand.name] for operand in operands))
            for result, column in zip(results, zip(*rows, strict=True), strict=True):
                state[result.name] = [portable(result.kind.scalar, value) for value in column]

        self.used.update(operands)
        self.define(results, [rule.text(operands, lanes)], step)
        return results[0]

    def arith(self, name, *operands):
        """Add a plain `arith` op. Numbers among the operands become constants."""
        kind = [operand for operand in operands if isinstance(operand, Value)][-1].kind
        values = [x if isinstance(x, Value) else self.constant(kind, [x]) for x in operands]
        return self.apply(arith_rule(name, kind.scalar), *values)

    def cast(self, value, scalar, name=""):
        """Add the first conversion whose name has `name` in it."""
        if value.kind.scalar == scalar:
            return value
        rules = cast_rules(value.kind.scalar, scalar)
        return self.apply(next(rule for rule in rules if name in rule.syntax), value)

    def constant(self, kind, numbers):
        t = kind.scalar
        numbers = [t.round(x) if t.is_float else t.wrap(x) for x in numbers]
        lanes = numbers if len(numbers) > 1 else numbers * (kind.lanes or 1)
        value = self.op(kind, t.constant(numbers, kind.lanes), lambda: lanes)
        self.forget(value)
        return value

    def forget(self, value):
        """Keep a dull value from being picked or observed."""
        self.values.remove(value)
        self.own.remove(value)

    def random_number(self, t):
        if t.is_float:
            return t.round(
                self.rng.choice([self.rng.uniform(-9, 9), self.rng.randint(-40, 40) / 4])
            )
        return self.rng.choice([self.rng.choice(edge_values(t)), self.rng.getrandbits(t.bits)])

    def choose(self, values):
        """Prefer a value that nothing reads yet, which makes chains of ops long."""
        unread = [value for value in values if value not in self.used]
        value = self.rng.choice(unread if unread and self.rng.random() < 0.8 else values)
        self.used.add(value)
        return value

    def any_value(self):
        return self.choose(self.values)

    def pick(self, kind):
        """Return a value of this kind: one in scope, a constant, or one made from others."""
        matches = [value for value in self.values if value.kind == kind]
        if self.rng.random() < self.habits.constants:
            numbers = [self.random_number(kind.scalar) for _ in range(kind.lanes or 1)]
            return self.constant(kind, numbers)
        if matches:
            return self.choose(matches)
        if kind.lanes:
            parts = [self.pick(Kind(kind.scalar)) for _ in range(kind.lanes)]
            text = f"vector.from_elements {join(parts)} : {{R}}"
            return self.choose([self.op(kind, text, lambda *xs: [x for [x] in xs], *parts)])
        sources = [v for v in self.values if not v.kind.lanes and not v.kind.scalar.is_float]
        source = self.choose([value for value in sources if value.kind.scalar != INDEX])
        name = self.rng.choice(["index_cast ", "index_castui"]) if kind.scalar == INDEX else ""
        return self.choose([self.cast(source, kind.scalar, name)])

    def shared_value(self):
        """Return a run-time i32 that is the same in every thread."""
        if self.counters and self.rng.random() < 0.6:
            base = self.rng.choice(self.counters)
        else:
            base = self.cast(self.op(Kind(INDEX), "gpu.block_id x", lambda: [0]), I32)
        return self.arith("addi", base, self.rng.randrange(100))

    def below(self, bound, scalar=INDEX, is_uniform=False):
        """Return a run-time value from 0 up to, but not including, `bound`."""
        source = self.shared_value() if is_uniform else self.pick(Kind(I32))
        value = self.cast(self.arith("remui", source, bound), scalar)
        self.used.add(value)
        return value
