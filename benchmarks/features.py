"""`gpuspv.compile` on each kind of kernel. The peer is our own cost for an op of a plain kernel."""

import gc
import time
from collections.abc import Callable, Iterator

import gpuspv
from benchmarks.feature_sources import FEATURES, plain
from benchmarks.mlir_peer import TARGETS
from benchmarks.rows import Row
from gpuspv import compiler

OPS = 4_000
ROUNDS = 5


def microseconds_per_op(write: Callable[[int], str], ops: int, rounds: int = ROUNDS) -> float:
    source = write(ops)
    count = sum(1 for root in compiler.read(source).roots for _ in root.nested())
    times = []
    for _ in range(rounds):
        gc.collect()
        start = time.process_time()
        gpuspv.compile(source, TARGETS)
        times.append(time.process_time() - start)
    return 1e6 * min(times) / count


def measure() -> Iterator[Row]:
    for name, write in FEATURES.items():
        ours, peer = microseconds_per_op(write, OPS), microseconds_per_op(plain, OPS)
        yield Row(f"An op: {name}", ours, peer, goal=1 / 3, unit="µs")
    large, small = microseconds_per_op(plain, 200_000, rounds=1), microseconds_per_op(plain, OPS)
    yield Row("An op: one kernel of 200,000", large, small, goal=1 / 3, unit="µs")
