"""One kernel that applies many rules, each to all the edge values on which it is defined."""

from contextlib import suppress
from itertools import cycle, islice, product

from tests.conformance.edges import conversion_values, edge_values
from tests.conformance.scalars import F16, F32, I32, I64
from tests.conformance.semantics import UndefinedError, cast_rules
from tests.support.rows import RowKernel


def samples(rule, flushes_subnormals):
    """Return each tuple of operands to try, with its results."""
    if len(rule.operands) == 1:
        choices = [conversion_values(rule.operands[0], rule.results[0])]
    elif len(rule.operands) == 3:
        choices = [edge_values(t)[:14] for t in rule.operands]
    else:
        choices = map(edge_values, rule.operands)
    found = []
    for operands in product(*choices):
        with suppress(UndefinedError):
            found.append((operands, rule.compute(*operands)))
    flushed = {t for t in rule.operands + rule.results if flushes_subnormals and t != F16}
    return [(a, b) for a, b in found if not any(t.is_subnormal(x) for t in flushed for x in a + b)]


def _with_fixed_operands(found, rng):
    """Keep the samples that share the last operand, or all operands, of a random one."""
    chosen, _ = rng.choice(found)
    fixed = rng.choice([slice(-1, None), slice(None)])
    return [sample for sample in found if repr(sample[0][fixed]) == repr(chosen[fixed])]


class Table(RowKernel):
    """Given `rng`, some operands of each op are constants, which compilers treat apart."""

    def __init__(self, rules, lanes, flushes_subnormals, rng=None, hides_constants=False):
        sampled = [(rule, samples(rule, flushes_subnormals)) for rule in rules]
        if rng:
            sampled = [(rule, _with_fixed_operands(found, rng)) for rule, found in sampled]
        super().__init__(max(len(found) for _, found in sampled), lanes)
        self.checks = []
        self.has_constants = rng is not None
        self.hides_constants = hides_constants
        for rule, found in sampled:
            assert found, f"no operands for {rule.syntax}"
            self._add(rule, list(islice(cycle(found), self.columns)))

    def _operand(self, t, values):
        if self.has_constants and len(set(map(repr, values))) == 1:
            constant = self.emit(t.constant(values[:1], self.lanes))
            return self._hidden(t, constant) if self.hides_constants else constant
        return self.load(t, t.array(values))

    def _hidden(self, t, name):
        """Pass a constant through memory, where only the driver finds it."""
        type_ = f"memref<{t.type(self.lanes)}>"
        cell = self.emit(f"memref.alloca() : {type_}")
        self._lines.append(f"memref.store {name}, {cell}[] : {type_}")
        return self.emit(f"memref.load {cell}[] : {type_}")

    def _widen(self, name, t, expected):
        """A narrow store would hide stray high bits and missing rounding; widening shows them."""
        if t.name == "index" or t.bits in (32, 64):
            return name, t, expected
        wide = F32 if t.is_float else I64 if t.is_wide else I32
        rule = cast_rules(t, wide)[-1 if self.lanes else 0]
        widened = [rule.function(value) for value in expected]
        if not wide.is_float:
            widened = [wide.wrap(value) for value in widened]
        return self.emit(rule.text([name], self.lanes)), wide, widened

    def _add(self, rule, found):
        operands, results = zip(*found, strict=True)
        columns = zip(rule.operands, zip(*operands, strict=True), strict=True)
        names = [self._operand(t, list(values)) for t, values in columns]
        text = rule.text(names, self.lanes)
        op = self.emit(text, len(rule.results))
        for number, t in enumerate(rule.results):
            values = [result[number] for result in results]
            name, stored, expected = self._widen(f"{op}#{number}", t, values)
            row = self.store(stored, name)
            self.checks.append((f"{text} #{number}", operands, stored, row, expected))

    def mistakes_on(self, target):
        """Run the kernel. Return a line for each op that went wrong, with its first operands."""
        buffers = self.buffers_after(target)
        lines = []
        for text, operands, t, row, expected in self.checks:
            actual = buffers[t][row].tolist()
            triples = zip(operands, actual, t.array(expected).tolist(), strict=True)
            # As text, NaN equals NaN and the two zeros differ.
            wrong = {f"{x} gave {a}, not {b}": 0 for x, a, b in triples if repr(a) != repr(b)}
            if wrong:
                lines.append(f"{text}: {len(wrong)} wrong: {'; '.join(islice(wrong, 3))}")
        return lines
