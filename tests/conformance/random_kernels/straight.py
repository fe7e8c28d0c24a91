"""Random statements without control flow. Each adds to a block."""

from functools import reduce

from tests.conformance.random_kernels.block import Kind, Memory, join, portable
from tests.conformance.scalars import F32, I8, I32, INDEX, integer
from tests.conformance.semantics import arith_rule, arith_rules, cast_rules, index_dialect_rules

_INTEGER_REDUCTIONS = {name: f"{name}i" for name in ("add", "mul", "and", "or", "xor")} | {
    name: name for name in ("minsi", "minui", "maxsi", "maxui")
}
_FLOAT_REDUCTIONS = {"add": "addf", "minimumf": "minimumf", "maxnumf": "maxnumf"}
_INDEX_STEPS = [
    *(("addi", number) for number in (1, -1, 2**31)),
    *(("muli", number) for number in (2, 60_000, -1)),
    *(("andi", number) for number in (2**31 - 1, 2**32 - 1)),
    ("shrui", 1),
    ("maxsi", 0),
]


def _safe_divisor(block, divisor):
    """Replace 0 and -1, which can overflow, by 1."""
    is_unsafe = block.arith("cmpi ule,", block.arith("addi", divisor, 1), 1)
    return block.arith("select", is_unsafe, 1, divisor)


def _arith_rules(t):
    # Upstream cannot compile the extended ops on `index`, so it could not check the reference.
    return [rule for rule in arith_rules(t) if t != INDEX or len(rule.results) == 1]


def arithmetic(block):
    first = block.any_value()
    t, lanes = first.kind
    refused = ("other", "divisor", "shift") if t.bits == 1 else ("other",)
    rules = [rule for rule in _arith_rules(t) if rule.needs not in refused]
    compares = block.rng.random() < 0.15
    rule = block.rng.choice([rule for rule in rules if ("cmp" in rule.syntax) == compares])
    operands = [block.pick(Kind(scalar, lanes)) for scalar in rule.operands[:-1]]
    operands.insert(block.rng.randint(len(operands) // 2, len(operands)), first)
    _apply_safely(block, rule, operands)


def _apply_safely(block, rule, operands):
    if rule.needs == "shift":
        bits = rule.operands[0].bits
        operands[1] = block.arith("remui", operands[1], block.rng.choice([bits, -(-bits // 2)]))
    elif rule.needs == "divisor":
        operands[1] = _safe_divisor(block, operands[1])
    return block.apply(rule, *operands)


def conversion(block):
    value, result = block.any_value(), block.rng.choice(block.scalars)
    rules = [rule for rule in cast_rules(value.kind.scalar, result) if rule.needs != "other"]
    rules = [rule for rule in rules if not (value.kind.lanes and rule.syntax.startswith("index."))]
    if not rules:
        return
    rule = block.rng.choice(rules)
    if rule.needs == "range":
        limit = min(2.0 ** (result.bits - 2), 32768)
        value = block.arith("minimumf", value, limit)
        value = block.arith("maximumf", value, -limit if "fptosi" in rule.syntax else 0)
    block.apply(rule, value)


def index_arithmetic(block):
    """Compute with indices whose ranges are known, and lie on either side of 32 bits."""

    def bounded():
        source = block.pick(Kind(block.rng.choice([I8, I32, I32])))
        value = block.cast(source, INDEX, block.rng.choice(["index_cast ", "index_castui"]))
        name, number = block.rng.choice(_INDEX_STEPS)
        return block.arith(name, value, number) if block.rng.random() < 0.5 else value

    rules = [*_arith_rules(INDEX), *index_dialect_rules(INDEX)]
    rules = [rule for rule in rules if rule.operands == (INDEX, INDEX) and rule.needs != "other"]
    value = bounded()
    for _ in range(block.rng.randint(1, 3)):
        if value.kind.scalar == INDEX:
            value = _apply_safely(block, block.rng.choice(rules), [value, bounded()])


def _some_vector(block):
    vectors = [value for value in block.values if value.kind.lanes]
    if vectors and block.rng.random() < 0.8:
        return block.choose(vectors)
    return block.pick(Kind(block.rng.choice(block.scalars), block.rng.choice([2, 3, 4, 5, 8])))


def extract(block):
    vector = _some_vector(block)
    text = f"vector.extract {{0}}[{{1}}] : {{R}} from {vector.kind}"
    lane = block.below(vector.kind.lanes)
    block.op(Kind(vector.kind.scalar), text, lambda lanes, at: [lanes[at[0]]], vector, lane)


def insert(block):
    def inserted(part, lanes, at):
        return [*lanes[: at[0]], *part, *lanes[at[0] + 1 :]]

    vector = _some_vector(block)
    part = block.pick(Kind(vector.kind.scalar))
    text = f"vector.insert {{0}}, {{1}}[{{2}}] : {part.kind} into {{R}}"
    block.op(vector.kind, text, inserted, part, vector, block.below(vector.kind.lanes))


def shuffle(block):
    a = _some_vector(block)
    b = block.pick(a.kind)
    picks = [block.rng.randrange(2 * a.kind.lanes) for _ in range(block.rng.randint(1, 6))]
    text = f"vector.shuffle {{0}}, {{1}} {picks} : {a.kind}, {b.kind}"
    block.op(Kind(a.kind.scalar, len(picks)), text, lambda x, y: [(x + y)[i] for i in picks], a, b)


def _reduce(block, vector, kind, name):
    t = vector.kind.scalar
    combine = arith_rule(name, t).compute

    def reduced(lanes):
        return [reduce(lambda a, b: portable(t, *combine(a, b)), lanes)]

    text = f"vector.reduction <{kind}>, {{0}} : {vector.kind} into {{R}}"
    return block.op(Kind(t), text, reduced, vector)


def reduction(block):
    vector = _some_vector(block)
    kinds = _FLOAT_REDUCTIONS if vector.kind.scalar.is_float else _INTEGER_REDUCTIONS
    _reduce(block, vector, *block.rng.choice(list(kinds.items())))


def repack(block):
    """Bitcast a vector of integers to lanes of another width."""
    vector = _some_vector(block)
    t, lanes = vector.kind
    widths = [s.bits for s in block.scalars if s.bits in (8, 16, 32, 64)]
    widths = [bits for bits in widths if t.bits * lanes % bits == 0 and t.bits * lanes <= 8 * bits]
    if t.is_float or t == INDEX or t.bits not in (8, 16, 32, 64) or not widths:
        return
    result = integer(block.rng.choice(widths))
    count = t.bits * lanes // result.bits

    def repacked(parts):
        whole = sum(part << (i * t.bits) for i, part in enumerate(parts))
        return [result.wrap(whole >> (i * result.bits)) for i in range(count)]

    text = f"vector.bitcast {{0}} : {vector.kind} to {{R}}"
    block.op(Kind(result, count), text, repacked, vector)


def _access(block, memory, lanes):
    """Return an in-bounds position, the dialect to use and the types that end the op."""
    types = f"{memory.type}, {memory.scalar.type(lanes)}" if lanes else memory.type
    places = memory.size - (lanes or 1) + 1
    if block.rng.random() < block.habits.constants:
        at = block.constant(Kind(INDEX), [block.rng.randrange(min(places, 2))])
    else:
        at = block.below(places)
    return at, "vector" if lanes else "memref", types


def _random_lanes(block, memory):
    # Upstream packs vectors of the other widths, so it could not check the reference.
    return block.rng.choice([0, 0, 0, 2, 3]) if memory.scalar.bits in (8, 16, 32, 64) else 0


def load(block, memory=None):
    memory = memory or block.rng.choice(block.memories)
    lanes = _random_lanes(block, memory)
    at, dialect, types = _access(block, memory, lanes)
    text = f"{dialect}.load {{0}}[{{1}}] : {types}"
    kind = Kind(memory.scalar, lanes)
    block.op(kind, text, lambda cells, i: cells[i[0] : i[0] + (lanes or 1)], memory, at)


def write(block, memory, value, at, dialect="memref", types=None):
    def step(state):
        [start], lanes = state[at.name], state[value.name]
        state[memory.name][start : start + len(lanes)] = lanes

    block.used.add(value)
    block.add([f"{dialect}.store {value}, {memory}[{at}] : {types or memory.type}"], step)


def store(block):
    memory = block.rng.choice([memory for memory in block.memories if memory.writable])
    lanes = _random_lanes(block, memory)
    write(block, memory, block.pick(Kind(memory.scalar, lanes)), *_access(block, memory, lanes))


def shuffle_memory(block):
    """Load and store a few times, so that loaded values outlive their cells."""
    for _ in range(block.rng.randint(1, 3)):
        if block.rng.random() < 0.6:
            load(block, block.rng.choice([memory for memory in block.memories if memory.writable]))
        else:
            store(block)


def choose_memory(block):
    """Select at run time between two memrefs of one type."""
    a = block.rng.choice(block.memories)
    b = block.rng.choice([memory for memory in block.memories if memory.type == a.type])
    condition = block.pick(Kind(integer(1)))
    chosen = a._replace(name=f"%{next(block.names)}", writable=a.writable and b.writable)

    def step(state):
        state[chosen.name] = state[a.name if state[condition.name][0] else b.name]

    block.add([f"{chosen} = arith.select {condition}, {a}, {b} : {a.type}"], step)
    block.memories.append(chosen)
    load(block, chosen)


def private_array(block):
    t = block.rng.choice(block.scalars)
    memory = Memory(f"%{next(block.names)}", t, 4, f"memref<4x{t.name}>", writable=True)

    def allocate(state):
        state[memory.name] = [None] * memory.size

    block.add([f"{memory} = memref.alloca() : {memory.type}"], allocate)
    initialise(block, memory)


def initialise(block, memory):
    for position in range(memory.size):
        value = block.pick(Kind(memory.scalar))
        write(block, memory, value, block.constant(Kind(INDEX), [position]))
    block.memories.append(memory)


def global_memory(block, memory, qualifier, initializer):
    """Define a `memref.global`, and return the line that fetches it."""
    symbol = memory.name.replace("%", "@")
    definition = f'memref.global "private" {qualifier}{symbol} : {memory.type} = {initializer}'
    block.definitions.append(definition)
    return f"{memory} = memref.get_global {symbol} : {memory.type}"


def table(block):
    t = block.rng.choice(block.scalars)
    memory = Memory(f"%{next(block.names)}", t, 4, f"memref<4x{t.name}>")
    contents = [block.random_number(t) for _ in range(memory.size)]
    line = global_memory(block, memory, "constant ", f"dense<[{join(map(t.literal, contents))}]>")
    block.add([line], lambda state: state.update({memory.name: contents}))
    block.memories.append(memory)
    load(block, memory)


def without_signed_zero(block, value):
    """Bare Vulkan need not keep the sign of a zero."""
    if not value.kind.scalar.is_float:
        return value
    return block.arith("select", block.arith("cmpf oeq,", value, 0), 1234, value)


def as_word(block, value):
    """Return an i32 that depends on every bit of a value."""
    t, lanes = value.kind
    if t.is_float:
        value = without_signed_zero(block, block.cast(value, t if t.is_wide else F32))
        value = block.cast(value, integer(value.kind.scalar.bits), "bitcast")
    if t.is_wide:
        value = block.arith("addi", value, block.arith("shrui", value, 31))
        value = block.arith("xori", value, block.arith("shrui", value, 32))
    value = block.cast(
        value, I32, block.rng.choice(["extsi", "extui"]) if value.kind.scalar.bits < 32 else ""
    )
    if not lanes:
        return value
    weights = block.constant(value.kind, [3**lane for lane in range(lanes)])
    return _reduce(block, block.arith("muli", value, weights), "add", "addi")


STATEMENTS = {
    arithmetic: 30,
    conversion: 10,
    index_arithmetic: 6,
    extract: 2,
    insert: 2,
    shuffle: 2,
    reduction: 2,
    repack: 2,
    load: 4,
    store: 3,
    choose_memory: 1,
    table: 1,
}
"""How often each is chosen."""
