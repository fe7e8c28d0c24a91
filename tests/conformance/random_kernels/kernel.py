"""Whole random kernels, and modules of many."""

import random
from contextlib import suppress
from itertools import count

import numpy as np

from tests.conformance.random_kernels import flow, straight, together
from tests.conformance.random_kernels.block import THREADS, Block, Kind, Memory, join
from tests.conformance.random_kernels.habits import Habits, intricate_habits
from tests.conformance.scalars import F64, FLOATS, I32, INDEX, INTEGERS
from tests.conformance.semantics import UndefinedError, arith_rule

INPUTS = 16
WIDE_SEEDS = range(800, 1000)
"""In each thousand seeds, the kernels that may use f64 and subgroups."""
INTRICATE_SEEDS = range(500, 900)
"""In each thousand seeds, the kernels that are mostly control flow."""


def is_wide(seed):
    return seed % 1000 in WIDE_SEEDS


def scalars_for(wide):
    return [t for t in (*INTEGERS, INDEX, *FLOATS) if wide or t != F64]


def input_values(t):
    """Return what every kernel finds in its input buffer of this type."""
    block = Block(random.Random(t.name), [t], "")
    return [block.random_number(t) for _ in range(INPUTS)]


class Kernel:
    """A function for one workgroup: it reads the inputs, and writes a value and a checksum."""

    def __init__(self, seed, attempt):
        rng = random.Random(f"{seed} {attempt}")
        self.seed = seed
        habits = intricate_habits(rng) if seed % 1000 in INTRICATE_SEEDS else Habits()
        scalars = [I32, *rng.sample(scalars_for(is_wide(seed)), habits.other_types)]
        self.block = block = Block(rng, scalars, f"k{seed}", habits, is_wide(seed))
        self.inputs = [
            Memory(f"%in_{t.name}", t, INPUTS, f"memref<{INPUTS}x{t.name}>")
            for t in dict.fromkeys(scalars)
        ]
        block.memories += self.inputs
        self.phases = []
        """The steps between barriers."""
        self.shared = []
        self.thread = block.thread
        self._start()
        flow.fill(block, rng.randint(2, 4))
        if habits.outer_barriers and rng.random() < 0.4:
            self._exchange()
        flow.fill(block, rng.randint(2, 4))
        self.result = straight.without_signed_zero(block, block.pick(Kind(rng.choice(scalars))))
        block.used.add(self.result)
        flow.observe(block)
        self.phases.append(block.steps)
        self.expected = self._simulate()

    def _start(self):
        block, checksum = self.block, self.block.checksum
        block.add([f"{checksum} = memref.alloca() : {checksum.type}"], lambda state: None)
        thread = block.cast(self.thread, I32)
        straight.write(block, checksum, thread, block.constant(Kind(INDEX), [0]))
        block.arith("muli", block.arith("addi", thread, self.seed), 0x9E3779B1)
        for memory in block.rng.sample(self.inputs, min(2, len(self.inputs))):
            straight.load(block, memory)
        straight.private_array(block)
        if block.habits.accesses:
            together.own_cells(block)

    def _barrier(self):
        self.block.lines.append("gpu.barrier")
        self.phases.append(self.block.steps)
        self.block.steps = []

    def _exchange(self):
        """Each thread fills a cell of workgroup memory, and perhaps updates any atomically."""
        block = self.block
        t = block.rng.choice(block.scalars)
        memory = together.workgroup_memory(block, t)
        self.shared.append(memory)
        straight.write(block, memory, block.pick(Kind(t)), self.thread)
        self._barrier()
        if t.name in ("i8", "i16", "i32") or (t.name == "i64" and is_wide(self.seed)):
            self._update_atomically(memory)
            self._barrier()
        block.memories.append(memory)
        straight.load(block, memory)
        if block.rng.random() < 0.5:  # What has been loaded must outlast its cell.
            flow.fill(block, 1)
            self._barrier()
            straight.write(block, memory, block.pick(Kind(t)), self.thread)
            self._barrier()

    def _update_atomically(self, memory):
        block, t = self.block, memory.scalar
        kind = block.rng.choice(["addi", "andi", "ori", "xori", "maxs", "minu"])
        update = arith_rule(kind.removesuffix("i") + "i", t).compute
        value, at = block.pick(Kind(t)), block.below(THREADS)

        def step(state):
            cells, [position] = state[memory.name], state[at.name]
            [cells[position]] = update(cells[position], *state[value.name])

        types = f"({t.name}, {memory.type}) -> {t.name}"
        block.add([f"memref.atomic_rmw {kind} {value}, {memory}[{at}] : {types}"], step)

    def _simulate(self):
        """Return the result of each thread, and the checksum of each."""
        common = {memory.name: input_values(memory.scalar) for memory in self.inputs}
        common |= {memory.name: [None] * THREADS for memory in self.shared}
        checksum = self.block.checksum.name
        states = [{**common, self.thread.name: [t], checksum: [None]} for t in range(THREADS)]
        for steps in self.phases:
            for state in states:
                for step in steps:
                    step(state)
        return [[state[name][0] for state in states] for name in (self.result.name, checksum)]

    def text(self):
        block = self.block
        arguments = join(f"{memory}: {memory.type}" for memory in self.inputs)
        types = f"{self.result.kind}, i32"
        return [
            *block.definitions,
            f"func.func private @k{self.seed}({self.thread}: index, {arguments}) -> ({types}) {{",
            *block.indented(),
            f"  %checksum = affine.load {block.checksum}[0] : {block.checksum.type}",
            f"  func.return {self.result}, %checksum : {types}",
            "}",
        ]


def generate(seed):
    """Return the first kernel of this seed that makes no NaN or subnormal."""
    attempts = count()
    while True:
        with suppress(UndefinedError):
            return Kernel(seed, next(attempts))


class Module:
    """Several kernels behind each entry point, since drivers take long to prepare one."""

    def __init__(self, seeds, per_entry_point):
        kernels = [generate(seed) for seed in seeds]
        self.is_wide = any(map(is_wide, seeds))
        self.scalars = scalars_for(self.is_wide)
        self.entry_points = {
            f"from_{kernels[first].seed}": kernels[first : first + per_entry_point]
            for first in range(0, len(kernels), per_entry_point)
        }
        lines = [line for kernel in kernels for line in kernel.text()]
        for name, group in self.entry_points.items():
            lines += self._entry_point(name, group)
        self.source = "\n".join(["gpu.module @kernels {", *lines, "}"])

    def _entry_point(self, name, kernels):
        def output(t):
            return f"memref<{len(kernels)}x{THREADS}x{t.name}>"

        arguments = [f"%in_{t.name}: memref<{INPUTS}x{t.name}>" for t in self.scalars]
        arguments += [f"%out_{t.name}: {output(t)}" for t in self.scalars]
        lines = [
            f"gpu.func @{name}({join(arguments)}, %checksums: {output(I32)}) kernel {{",
            "  %t = gpu.thread_id x",
        ]
        for row, kernel in enumerate(kernels):
            t = kernel.result.kind.scalar
            types = f"(index, {join(memory.type for memory in kernel.inputs)}) -> ({t.name}, i32)"
            lines += [
                f"  %r{row}:2 = func.call @k{kernel.seed}(%t, {join(kernel.inputs)}) : {types}",
                f"  affine.store %r{row}#0, %out_{t.name}[{row}, symbol(%t)] : {output(t)}",
                f"  affine.store %r{row}#1, %checksums[{row}, symbol(%t)] : {output(I32)}",
            ]
        return [*lines, "  gpu.return", "}"]

    def arguments(self):
        """Return the buffers of each entry point."""
        inputs = [t.array(input_values(t)) for t in self.scalars]
        return {
            name: inputs + [np.ones((len(group), THREADS), t.dtype) for t in (*self.scalars, I32)]
            for name, group in self.entry_points.items()
        }

    def wrong_seeds(self, results):
        """Given each entry point's buffers after its launch, return the kernels that went wrong."""
        wrong = []
        for name, kernels in self.entry_points.items():
            *outputs, checksums = results[name][len(self.scalars) :]
            for row, kernel in enumerate(kernels):
                t = kernel.result.kind.scalar
                values = t.values(outputs[self.scalars.index(t)][row])
                if [values, I32.values(checksums[row])] != kernel.expected:
                    wrong.append(kernel.seed)
        return wrong
