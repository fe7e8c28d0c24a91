"""Random control flow: `scf` regions, reducible `cf` graphs and calls."""

from typing import NamedTuple

from tests.conformance.random_kernels import straight, together
from tests.conformance.random_kernels.block import (
    Block,
    Kind,
    assign,
    declared,
    join,
    kinds_of,
    typed,
)
from tests.conformance.scalars import I1, I32, INDEX


def fill(block, count):
    """Add random statements. Control flow thins out with depth, which bounds a kernel's size."""
    statements, weights = list(straight.STATEMENTS), list(straight.STATEMENTS.values())
    habits, chance = block.habits, block.rng.random
    barriers = habits.inner_barriers if block.depth else habits.outer_barriers
    for _ in range(count):
        if block.is_uniform and chance() < barriers:
            together.barrier(block)
        if chance() < habits.collectives:
            together.collective(block)
        if block.depth < len(habits.flow) and chance() < habits.flow[block.depth]:
            kinds = [branch, while_loop, switch, graph, graph, call]
            block.rng.choice(kinds + [for_loop] * habits.counted_loops)(block)
        elif chance() < habits.accesses:
            straight.shuffle_memory(block)
        else:
            block.rng.choices(statements, weights)[0](block)


def observe(block):
    """Fold whatever nothing has read into the checksum, which so records the path taken too."""
    unread = [v for v in block.own if v not in block.used]
    if not unread:
        return
    block.used.update(unread)
    kept = len(block.values), len(block.own)
    checksum, first = block.checksum, block.constant(Kind(INDEX), [0])
    total = block.op(
        Kind(I32), f"memref.load {{0}}[{{1}}] : {checksum.type}", _first, checksum, first
    )
    for value in unread:
        total = block.arith(
            "addi", block.arith("muli", total, 16777619), straight.as_word(block, value)
        )
    straight.write(block, checksum, total, first)
    del block.values[kept[0] :], block.own[kept[1] :]


def _first(cells, at):
    return [cells[at[0]]]


def _kinds(block):
    return [block.any_value().kind for _ in range(block.rng.randint(1, 2))]


def _body(block, kinds):
    """Fill a block, and return values of these kinds for it to yield."""
    fill(block, block.rng.randint(1, 2))
    values = [block.pick(kind) for kind in kinds]
    observe(block)
    return values


def _stays_uniform(block):
    return block.is_uniform and block.rng.random() < block.habits.uniform_flow


def _arm(outer, results, is_uniform):
    """Return the lines of a region that yields `results`, and a function that runs it."""
    block = outer.nested(is_uniform=is_uniform)
    values = _body(block, kinds_of(results))

    def run(state):
        block.run(state)
        assign(state, results, values)

    return [*block.indented(), f"  scf.yield {typed(values)}"], run


def branch(block):
    is_uniform, results = _stays_uniform(block), block.fresh(_kinds(block))
    condition = block.below(2, I1, is_uniform) if is_uniform else block.pick(Kind(I1))
    then_lines, then = _arm(block, results, is_uniform)
    else_lines, otherwise = _arm(block, results, is_uniform)
    header = f"scf.if {condition} -> ({join(kinds_of(results))}) {{"
    lines = [header, *then_lines, "} else {", *else_lines, "}"]
    block.define(
        results, lines, lambda state: (then if state[condition.name][0] else otherwise)(state)
    )


def _far_base(block):
    """Return 0, or a number close to where an index outgrows a word."""
    if block.rng.random() < 0.6:
        return 0
    return block.rng.choice([2**31, 2**32, -(2**31), 2**40]) - block.rng.choice([2, 5, 9])


def _signed(state, value):
    return value.kind.scalar.signed(state[value.name][0])


def switch(block):
    is_uniform = _stays_uniform(block)
    base = _far_base(block)
    key = block.arith("addi", block.below(4, INDEX, is_uniform), base)
    results = block.fresh(_kinds(block))
    lines, runs = [f"scf.index_switch {key} -> {join(kinds_of(results))}"], {}
    for case in (*block.rng.sample(range(base, base + 4), block.rng.randint(1, 2)), None):
        arm, runs[case] = _arm(block, results, is_uniform)
        lines += ["default {" if case is None else f"case {case} {{", *arm, "}"]
    block.define(results, lines, lambda state: runs.get(_signed(state, key), runs[None])(state))


def for_loop(block):
    t = block.rng.choice([INDEX, *(t for t in block.scalars if not t.is_float and t.bits > 4)])
    start, stride = block.rng.randint(-2, 2), block.rng.randint(1, 2)
    is_uniform, base = _stays_uniform(block), _far_base(block) if t.bits == 64 else 0
    if block.rng.random() < block.habits.fixed_trips:
        stop = block.constant(Kind(t), [base + block.rng.randint(0, 6)])
    else:
        stop = block.below(5, t, is_uniform)
        stop = block.arith("addi", stop, base) if base else stop
    start += base
    bounds = [block.constant(Kind(t), [start]), stop, block.constant(Kind(t), [stride])]
    kinds = _kinds(block)
    initial = [block.pick(kind) for kind in kinds]
    (counter, *carried), results = block.fresh([Kind(t), *kinds]), block.fresh(kinds)
    body = block.nested([counter, *carried], is_uniform=is_uniform)
    word = body.cast(counter, I32)
    if is_uniform:
        body.counters.append(word)
    yielded = _body(body, kinds)

    def step(state):
        assign(state, carried, initial)
        for i in range(start, _signed(state, stop), stride):
            state[counter.name] = [t.wrap(i)]
            body.run(state)
            assign(state, carried, yielded)
        assign(state, results, carried)

    pairs = join(f"{a} = {b}" for a, b in zip(carried, initial, strict=True))
    header = "scf.for {} = {} to {} step {}".format(counter, *bounds)
    header += f" iter_args({pairs}) -> ({join(kinds)}) : {t.name} {{"
    block.define(results, [header, *body.indented(), f"  scf.yield {typed(yielded)}", "}"], step)


def _spend(block, fuel, is_uniform):
    """Return the fuel less one, and a random condition that fails once the fuel is gone."""
    left = block.arith("subi", fuel, 1)
    wants = block.arith("cmpi ne,", block.below(4, I32, is_uniform), 0)
    again = block.arith("andi", block.arith("cmpi sge,", left, 0), wants)
    block.used.add(again)
    return left, again


def while_loop(block):
    first_kinds, second_kinds = _kinds(block), _kinds(block)
    is_uniform = _stays_uniform(block)
    initial = [block.below(4, I32, is_uniform), *(block.pick(kind) for kind in first_kinds)]
    first = block.fresh(kinds_of(initial))
    second, results = (block.fresh([Kind(I32), *second_kinds]) for _ in range(2))
    before, after = (block.nested(values, is_uniform=is_uniform) for values in (first, second))
    if is_uniform:
        before.counters.append(first[0])
        after.counters.append(second[0])
    fuel, again = _spend(before, first[0], is_uniform)
    passed = [fuel, *_body(before, second_kinds)]
    yielded = [second[0], *_body(after, first_kinds)]

    def step(state):
        assign(state, first, initial)
        before.run(state)
        while state[again.name][0]:
            assign(state, second, passed)
            after.run(state)
            assign(state, first, yielded)
            before.run(state)
        assign(state, results, passed)

    pairs = join(f"{a} = {b}" for a, b in zip(first, initial, strict=True))
    lines = [
        f"scf.while ({pairs}) : ({join(kinds_of(first))}) -> ({join(kinds_of(second))}) {{",
        *before.indented(),
        f"  scf.condition({again}) {typed(passed)}",
        "} do {",
        f"^bb0({declared(second)}):",
        *after.indented(),
        f"  scf.yield {typed(yielded)}",
        "}",
    ]
    block.define(results, lines, step)


class Edge(NamedTuple):
    target: int | None
    """`None` leaves the region."""
    values: list


class Node(NamedTuple):
    block: Block
    key: object
    """The value that picks an edge. The first edge is taken for a key that has none."""
    edges: list[Edge]


class Graph:
    """Forward edges go anywhere. Backward ones go to a dominator, and spend fuel."""

    def __init__(self, entry, kinds, exit_op):
        self.rng, self.kinds, self.exit_op = entry.rng, kinds, exit_op
        self.size = self.rng.randint(3, 7)
        self.labels = [f"^{next(entry.names)}" for _ in range(self.size)]
        self.arguments = [entry.fresh([Kind(I32), *kinds]) for _ in range(self.size)]
        self.dominators, self.nodes, self.lines = {0: set()}, {}, []
        self.is_uniform = _stays_uniform(entry)
        self._add(0, entry, entry.below(5, I32, self.is_uniform))
        for number in range(1, self.size):
            if number in self.dominators:
                parent = self.nodes[max(self.dominators[number])].block
                block = parent.nested(self.arguments[number], is_uniform=self.is_uniform)
                if self.is_uniform:
                    block.counters.append(self.arguments[number][0])
                block.depth = entry.depth
                self.lines.append(f"{self.labels[number]}({declared(self.arguments[number])}):")
                self._add(number, block, self.arguments[number][0])

    def _add(self, number, block, fuel):
        dominators = self.dominators[number] | {number}
        fill(block, self.rng.randint(0, 1))
        key, targets = None, []
        if number < self.size - 1 and (number == 0 or self.rng.random() < 0.88):
            ahead = range(number + 1, min(number + 4, self.size))
            targets = [self.rng.choice(ahead) for _ in range(self.rng.choice([1, 2, 2, 2, 3]))]
            for target in targets:
                self.dominators[target] = self.dominators.get(target, dominators) & dominators
            if number and self.rng.random() < 0.55:
                fuel, again = _spend(block, fuel, self.is_uniform)
                back = self.rng.choice(sorted(dominators - {0}))
                position = self.rng.randint(1, len(targets))
                forward = block.below(len(targets) + 1, I32, self.is_uniform)
                forward = block.arith(
                    "select", block.arith("cmpi eq,", forward, position), 0, forward
                )
                key = block.arith("select", again, position, forward)
                targets.insert(position, back)
            elif len(targets) > 1:
                key = block.below(len(targets), I32, self.is_uniform)
        edges = [Edge(t, [fuel, *(block.pick(kind) for kind in self.kinds)]) for t in targets]
        edges = edges or [Edge(None, [block.pick(kind) for kind in self.kinds])]
        block.used.add(key)
        terminator = self._terminator(block, key, edges)
        observe(block)
        self.lines += [*block.indented(), f"  {terminator}"]
        self.nodes[number] = Node(block, key, edges)

    def _terminator(self, block, key, edges):
        if edges[0].target is None:
            return f"{self.exit_op} {typed(edges[0].values)}"
        first, *others = (f"{self.labels[edge.target]}({typed(edge.values)})" for edge in edges)
        if not others:
            return f"cf.br {first}"
        if len(others) == 1:
            condition = block.arith("cmpi eq,", key, 1)
            block.used.add(condition)
            return f"cf.cond_br {condition}, {others[0]}, {first}"
        cases = join(f"{case}: {target}" for case, target in enumerate(others, 1))
        return f"cf.switch {key} : i32, [default: {first}, {cases}]"

    def run(self, state, results):
        number = 0
        while number is not None:
            block, key, edges = self.nodes[number]
            block.run(state)
            number, values = edges[state[key.name][0] if key else 0]
            assign(state, results if number is None else self.arguments[number], values)


def graph(block):
    results = block.fresh(_kinds(block))
    body = Graph(block.nested(is_uniform=True), kinds_of(results), "scf.yield")
    lines = [f"scf.execute_region -> ({join(kinds_of(results))}) {{", *body.lines, "}"]
    block.define(results, lines, lambda state: body.run(state, results))


def call(block):
    """Define a function with value and memref arguments, and call it once or twice."""
    kinds, result_kinds = [Kind(I32), *_kinds(block)], _kinds(block)
    parameters = block.fresh(kinds)
    entry = block.nested(parameters, values=[], is_uniform=True)
    writable = block.rng.choice([memory for memory in block.memories if memory.writable])
    # Memrefs and the thread keep their names in the function, so the state needs no new entry.
    entry.memories = list(dict.fromkeys([block.rng.choice(block.memories), writable]))
    memories = [block.checksum, *entry.memories]
    body = Graph(entry, result_kinds, "func.return")
    name, returned = f"@{next(block.names)}", f"({join(result_kinds)})"
    arguments = join(
        [
            declared([*parameters, block.thread]),
            *(f"{memory}: {memory.type}" for memory in memories),
        ]
    )
    block.definitions += [
        f"func.func private {name}({arguments}) -> {returned} {{",
        *body.lines,
        "}",
    ]
    types = join([*kinds, block.thread.kind, *(memory.type for memory in memories)])
    for _ in range(block.rng.choice([1, 1, 1, 2])):
        operands, results = [block.pick(kind) for kind in kinds], block.fresh(result_kinds)

        def step(state, operands=operands, results=results):
            assign(state, parameters, operands)
            body.run(state, results)

        passed = join([*operands, block.thread, *memories])
        block.define(results, [f"func.call {name}({passed}) : ({types}) -> {returned}"], step)
