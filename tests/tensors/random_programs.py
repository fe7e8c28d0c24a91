"""Seeded random tensor programs, each with the NumPy that it must agree with.

    python -m tests.tensors.random_programs --count 500 --driver pocl

Elements are small whole numbers, so sums are exact in any order and most results must be equal.
Every size is `?` in some programs.
"""

from itertools import count
from math import prod
from random import Random
from typing import NamedTuple

import click
import numpy as np

from tests.support.tools import DRIVERS
from tests.tensors.harness import TARGETS, assert_close, call_in_batches
from tests.tensors.references import put, softmax, windows

SIZES = (1, 1, 2, 2, 3, 3, 4, 5, 6, 7, 8, 12, 16, 17, 33, 64, 67, 130)
MOST_ELEMENTS = 20_000
LARGEST_VALUE = 1 << 22

BINARY = {
    "f32": {"addf": np.add, "subf": np.subtract, "mulf": np.multiply, "maximumf": np.maximum},
    "i32": {"addi": np.add, "subi": np.subtract, "muli": np.multiply, "minsi": np.minimum},
}


class Tensor(NamedTuple):
    name: str
    array: np.ndarray
    type: str

    @property
    def shape(self):
        return self.array.shape


class TooLargeError(Exception):
    """A step would give too many elements, or values whose sums are no longer exact."""


def _listed(tensors):
    return f"{', '.join(t.name for t in tensors)} : {', '.join(t.type for t in tensors)}"


class Program:
    def __init__(self, seed):
        self.random, self.values = Random(seed), np.random.default_rng(seed)
        self.element = self.random.choice(["f32", "f32", "i32"])
        self.is_dynamic = self.random.random() < 0.3
        self.lines, self.arguments, self.tensors, self.names = [], [], [], count()
        self.tensors.append(self.given(self.new_shape()))
        for _ in range(self.random.randint(2, 12)):
            self.step()
        others = self.random.sample(self.tensors, min(len(self.tensors), self.random.randint(0, 2)))
        self.results = [self.tensors[-1], *others]
        if self.element == "f32" and self.tensors[-1].shape and self.random.random() < 0.2:
            self.results[0] = self.softmax(self.tensors[-1])

    @property
    def text(self):
        arguments = ", ".join(f"{each.name}: {each.type}" for each in self.arguments)
        head = f"func.func @main({arguments}) -> ({', '.join(t.type for t in self.results)}) {{"
        return "\n".join([head, *self.lines, f"return {_listed(self.results)}", "}\n"])

    def step(self):
        recent = self.random.random() < 0.7
        x = self.tensors[-1] if recent else self.random.choice(self.tensors)
        length = len(self.lines)
        try:
            self.tensors.append(self.random.choice(STEPS)(self, x) or x)
        except TooLargeError:
            del self.lines[length:]

    def new_shape(self, rank=None):
        rank = self.random.randint(1, 4) if rank is None else rank
        while prod(shape := [self.random.choice(SIZES) for _ in range(rank)]) > MOST_ELEMENTS // 4:
            pass
        return tuple(shape)

    def type_of(self, shape, is_dynamic=None):
        is_dynamic = self.is_dynamic if is_dynamic is None else is_dynamic
        sizes = "".join(f"{'?' if is_dynamic else size}x" for size in shape)
        return f"tensor<{sizes}{self.element}>"

    def line(self, text):
        self.lines.append(f"{(name := f'%{next(self.names)}')} = {text}")
        return name

    def add(self, text, array):
        """Add an op, in whose text `$T` is its result's type."""
        array = np.asarray(array)
        if array.size > MOST_ELEMENTS or np.abs(array).max() > LARGEST_VALUE // 1024:
            raise TooLargeError
        type = self.type_of(array.shape)
        return Tensor(self.line(text.replace("$T", type)), array, type)

    def number(self, value):
        literal = float(value) if self.element == "f32" else int(value)
        return self.line(f"arith.constant {literal} : {self.element}")

    def size(self, value):
        """Return a size as an op's lists write it. A dynamic one is hidden from the compiler."""
        if not self.is_dynamic:
            return str(value)
        self.arguments.append(Tensor(f"%n{len(self.arguments)}", np.array(value), "index"))
        return self.arguments[-1].name

    def sizes(self, values):
        return f"[{', '.join(map(self.size, values))}]"

    def given(self, shape):
        """Return an argument, a constant, or an earlier tensor, of this shape."""
        if prod(shape) > MOST_ELEMENTS:
            raise TooLargeError
        earlier = [each for each in self.tensors if each.shape == tuple(shape)]
        if earlier and self.random.random() < 0.6:
            return self.random.choice(earlier)
        array = self.values.integers(-3, 4, shape)
        if self.random.random() < 0.3:
            data = array.astype(f"<{self.element[0]}4").tobytes().hex()
            fixed = self.type_of(shape, is_dynamic=False)
            name = self.line(f'arith.constant dense<"0x{data}"> : {fixed}')
            return self.add(f"tensor.cast {name} : {fixed} to $T", array)
        self.arguments.append(Tensor(f"%a{len(self.arguments)}", array, self.type_of(shape)))
        return self.arguments[-1]

    def start(self, shape):
        """Return what a linalg op accumulates into."""
        if self.random.random() < 0.3:
            return self.given(shape)
        sizes = self.sizes(shape)[1:-1] if self.is_dynamic else ""
        empty = self.add(f"tensor.empty({sizes}) : $T", np.zeros(shape, int))
        value = self.random.choice([0, 0, 1])
        filling = f"ins({self.number(value)} : {self.element}) outs({_listed([empty])})"
        return self.add(f"linalg.fill {filling} -> $T", empty.array + value)

    def linalg(self, head, inputs, output, array, tail="-> $T"):
        text = f"linalg.{head} ins({_listed(inputs)}) outs({_listed([output])}) {tail}"
        return self.add(text, array)

    def binary(self):
        name, function = self.random.choice(list(BINARY[self.element].items()))
        return f"arith.{name}", function

    def elementwise(self, x):
        (name, function), y = self.binary(), self.given(x.shape)
        return self.add(f"{name} {x.name}, {y.name} : $T", function(x.array, y.array))

    def generic(self, x):
        """Combine with a tensor whose dimensions are some of these, in any order."""
        rank = len(x.shape)
        kept = self.random.sample(range(rank), self.random.randint(0, rank))
        y, (name, function) = self.given([x.shape[n] for n in kept]), self.binary()
        wide = y.array.transpose(np.argsort(kept))
        wide = np.expand_dims(wide, [n for n in range(rank) if n not in kept])
        loops = ", ".join(f"d{n}" for n in range(rank))
        results = (loops, ", ".join(f"d{n}" for n in kept), loops)
        maps = ", ".join(f"affine_map<({loops}) -> ({each})>" for each in results)
        iterators = ", ".join(['"parallel"'] * rank)
        t = self.element
        body = f"{{ ^bb0(%x: {t}, %y: {t}, %o: {t}):\n%z = {name} %x, %y : {t}\n"
        body += f"linalg.yield %z : {t} }}"
        head = f"generic {{indexing_maps = [{maps}], iterator_types = [{iterators}]}}"
        return self.linalg(head, [x, y], x, function(x.array, wide), f"{body} -> $T")

    def transpose(self, x):
        order = self.random.sample(range(len(x.shape)), len(x.shape))
        array = x.array.transpose(order)
        tail = f"permutation = {order}"
        return order and self.linalg("transpose", [x], self.start(array.shape), array, tail)

    def broadcast(self, x, added=None, shape=None):
        if added is None:
            added = [self.random.randint(0, len(x.shape))]
            shape = np.insert(np.array(x.shape, int), added, self.random.choice(SIZES[:10]))
        array = np.broadcast_to(np.expand_dims(x.array, added), shape)
        tail = f"dimensions = {added}"
        return len(shape) < 6 and self.linalg(
            "broadcast", [x], self.start(array.shape), array, tail
        )

    def some_dimensions(self, x):
        rank = len(x.shape)
        return sorted(self.random.sample(range(rank), self.random.randint(1, min(rank, 2))))

    def reduce(self, x, dimensions=None):
        if not x.shape:
            return None
        dimensions = dimensions or self.some_dimensions(x)
        name, function = self.random.choice(list(BINARY[self.element].items())[::3])
        if np.abs(x.array).sum(tuple(dimensions)).max() > LARGEST_VALUE:
            raise TooLargeError
        reduced = function.reduce(x.array, tuple(dimensions))
        start, tail = self.start(np.shape(reduced)), f"dimensions = {dimensions}"
        array = function(start.array, reduced)
        return self.linalg(f"reduce {{ arith.{name} }}", [x], start, array, tail)

    def normalize(self, x):
        """Combine each row with a reduction of it."""
        if not x.shape:
            return None
        dimensions, (name, function) = self.some_dimensions(x), self.binary()
        wide = self.broadcast(self.reduce(x, dimensions), dimensions, x.shape)
        return wide and self.add(
            f"{name} {x.name}, {wide.name} : $T", function(x.array, wide.array)
        )

    def softmax(self, x):
        dimension = self.random.randrange(len(x.shape))
        head = f"softmax dimension({dimension})"
        return self.linalg(head, [x], x, softmax(x.array.astype(float), dimension))

    def product(self, x):
        columns = self.new_shape(self.random.choice([0, 1, 1, 1]))
        names = {1: ("dot", "vecmat"), 2: ("matvec", "matmul"), 3: ("batch_matvec", "batch_matmul")}
        if len(x.shape) not in names:
            return None
        y = self.given((*x.shape[:-2], x.shape[-1], *columns))
        right = y.array if columns else y.array[..., None]
        if (np.abs(x.array) @ np.abs(right)).max() > LARGEST_VALUE:
            raise TooLargeError
        array = x.array @ right if columns else (x.array @ right)[..., 0]
        start = self.start(array.shape)
        return self.linalg(names[len(x.shape)][len(columns)], [x, y], start, start.array + array)

    def convolution(self, x):
        if len(x.shape) != 4:
            return None
        window = [self.random.randint(1, min(size, 3)) for size in x.shape[2:]]
        strides = [self.random.randint(1, 2) for _ in window]
        patches = windows(x.array, (1, 1, *window))[:, :, :: strides[0], :: strides[1], 0, 0]
        steps = f"{{strides = dense<{strides}> : tensor<2xi64>}}"
        if self.random.random() < 0.3:
            start, array = self.start(patches.shape[:4]), patches.max((4, 5))
            inputs = [x, self.given(window)]
            return self.linalg(
                f"pooling_nchw_max {steps}", inputs, start, np.maximum(start.array, array)
            )
        y = self.given((self.random.choice(SIZES[:13]), x.shape[1], *window))
        if np.abs(x.array).max() * np.abs(y.array[0]).size * np.abs(y.array).max() > LARGEST_VALUE:
            raise TooLargeError
        array = np.einsum("nchwij,fcij->nfhw", patches, y.array)
        start = self.start(array.shape)
        return self.linalg(f"conv_2d_nchw_fchw {steps}", [x, y], start, start.array + array)

    def collapse(self, x):
        if len(x.shape) < 2:
            return None
        n = self.random.randrange(len(x.shape) - 1)
        array = x.array.reshape(*x.shape[:n], -1, *x.shape[n + 2 :])
        groups = self.groups(n, len(x.shape))
        return self.add(f"tensor.collapse_shape {x.name} {groups} : {x.type} into $T", array)

    def expand(self, x):
        if not 0 < len(x.shape) < 5:
            return None
        n = self.random.randrange(len(x.shape))
        factor = self.random.choice([f for f in range(1, x.shape[n] + 1) if x.shape[n] % f == 0])
        array = x.array.reshape(*x.shape[:n], factor, -1, *x.shape[n + 1 :])
        shape = f"{self.groups(n, array.ndim)} output_shape {self.sizes(array.shape)}"
        return self.add(f"tensor.expand_shape {x.name} {shape} : {x.type} into $T", array)

    @staticmethod
    def groups(joined, rank):
        return [[n, n + 1] if n == joined else [n] for n in range(rank) if n != joined + 1]

    def some_slice(self, x):
        """Return it as NumPy and as MLIR write it."""
        slices = []
        for size in x.shape:
            is_whole = self.random.random() < 0.5
            start = 0 if is_whole else self.random.randrange(size)
            stop = size if is_whole else self.random.randint(start + 1, size)
            slices.append(slice(start, stop, 1 if is_whole else self.random.choice([1, 1, 2, 3])))
        steps = [each.step for each in slices]
        offsets, sizes = [each.start for each in slices], x.array[tuple(slices)].shape
        strides = self.sizes(steps) if self.random.random() < 0.2 else steps
        return tuple(slices), f"{self.sizes(offsets)} {self.sizes(sizes)} {strides}"

    def extract(self, x):
        index, text = self.some_slice(x)
        return self.add(f"tensor.extract_slice {x.name}{text} : {x.type} to $T", x.array[index])

    def insert(self, x):
        index, text = self.some_slice(x)
        y = self.given(np.shape(x.array[index]))
        array = put(x.array, index, y.array)
        return self.add(
            f"tensor.insert_slice {y.name} into {x.name}{text} : {y.type} into $T", array
        )

    def pad(self, x):
        if not x.shape:
            return None
        low, high = ([self.random.choice([0, 0, 1, 2]) for _ in x.shape] for _ in range(2))
        value, indices = self.random.randint(-1, 1), (f"%i{n}: index" for n in range(len(low)))
        body = (
            f"{{ ^bb0({', '.join(indices)}): tensor.yield {self.number(value)} : {self.element} }}"
        )
        array = np.pad(x.array, list(zip(low, high, strict=True)), constant_values=value)
        sides = f"low{self.sizes(low)} high{self.sizes(high)}"
        return self.add(f"tensor.pad {x.name} {sides} {body} : {x.type} to $T", array)

    def concatenate(self, x):
        if not x.shape:
            return None
        n = self.random.randrange(len(x.shape))
        lengths = self.random.choices([x.shape[n], 1, 3], k=self.random.randint(1, 2))
        parts = [x, *(self.given((*x.shape[:n], size, *x.shape[n + 1 :])) for size in lengths)]
        self.random.shuffle(parts)
        listed = _listed(parts).replace(" : ", " : (")
        array = np.concatenate([part.array for part in parts], n)
        return self.add(f"tensor.concat dim({n}) {listed}) -> $T", array)

    def loop(self, x):
        """Carry two tensors, one of which moves a slice of the other into itself."""
        y, steps = self.given(x.shape), self.random.randint(0, 3)
        index, text = self.some_slice(x)
        bounds = [self.line(f"arith.constant {n} : index") for n in (0, steps, 1)]
        a, b, sum, part = (f"%{next(self.names)}" for _ in range(4))
        first, second = x.array, y.array
        for _ in range(steps):
            first, second = put(second, index, (first + second)[index]), first
        t, part_type = x.type, self.type_of(np.shape(x.array[index]))
        pair = self.add(
            f"scf.for %i = {bounds[0]} to {bounds[1]} step {bounds[2]}"
            f" iter_args({a} = {x.name}, {b} = {y.name}) -> ({t}, {t}) {{\n"
            f"{sum} = arith.{next(iter(BINARY[self.element]))} {a}, {b} : {t}\n"
            f"{part} = tensor.extract_slice {sum}{text} : {t} to {part_type}\n"
            f"%next = tensor.insert_slice {part} into {b}{text} : {part_type} into {t}\n"
            f"scf.yield %next, {a} : {t}, {t} }}",
            first,
        )
        self.lines[-1] = self.lines[-1].replace(" = ", ":2 = ", 1)
        self.tensors.append(Tensor(f"{pair.name}#1", second, t))
        return pair._replace(name=f"{pair.name}#0")


STEPS = [
    *[Program.elementwise, Program.generic, Program.product, Program.convolution] * 2,
    *(Program.transpose, Program.broadcast, Program.reduce, Program.normalize, Program.loop),
    *(Program.collapse, Program.expand, Program.extract, Program.insert, Program.pad),
    Program.concatenate,
]


def arguments_of(program):
    dtype = f"{program.element[0]}4"
    return [
        a.array.item() if a.type == "index" else a.array.astype(dtype) for a in program.arguments
    ]


def failures(seeds, driver):
    """Yield each seed whose program goes wrong, and how."""
    programs = list(map(Program, seeds))
    calls = [(program.text, [arguments_of(program)]) for program in programs]
    outcomes = call_in_batches(calls, driver)
    for seed, program, (outcome,) in zip(seeds, programs, outcomes, strict=True):
        try:
            assert not isinstance(outcome, str), outcome
            wanted = [*(each.array for each in program.results), *arguments_of(program)]
            for found, expected in zip([*outcome[0], *outcome[1]], wanted, strict=True):
                assert_close(found, expected)
        except AssertionError as error:
            yield seed, str(error)


@click.command(help=__doc__)
@click.option("--count", default=100)
@click.option("--seed", default=0, help="Of the first program.")
@click.option("--driver", type=click.Choice(list(DRIVERS)), default="lavapipe")
@click.option("--show", is_flag=True, help="Only print the first program.")
@click.option("--target", help="In place of the driver's usual one.")
def main(count, seed, driver, show, target):
    TARGETS[driver] = target or TARGETS[driver]
    if show:
        return click.echo(Program(seed).text)
    wrong = 0
    for failed, fault in failures(range(seed, seed + count), driver):
        click.echo(f"seed {failed}: {fault}")
        wrong += 1
    click.echo(f"{count - wrong} of {count} agree with NumPy on {driver}.")
    raise SystemExit(bool(wrong))


if __name__ == "__main__":
    main()
