"""Seeded, varied kernels, made only of ops that upstream MLIR can also compile to SPIR-V."""

from pathlib import Path
from random import Random

_BINARY_OPS = {
    "f32": ["addf", "addf", "subf", "mulf", "mulf", "divf", "maxnumf", "minnumf"],
    "i32": ["addi", "addi", "subi", "muli", "andi", "ori", "xori", "maxsi", "minui"],
}
_COMPARES = {
    "f32": ["cmpf olt", "cmpf oge", "cmpf une"],
    "i32": ["cmpi slt", "cmpi uge", "cmpi eq"],
}
_CONVERSIONS = {"f32": ("sitofp", "i32"), "i32": ("fptosi", "f32")}
_DEEPEST = 3
_RECENT = 6


class _Kernel:
    """Each new value uses the latest of its type, so that nearly none is dead code."""

    def __init__(self, seed: int) -> None:
        self.random = Random(seed)
        self.length = self.random.choice([256, 1024, 4096, 65536])
        types = ["f32", "i32", *self.random.choices(["f32", "i32"], k=self.random.randrange(4))]
        self.buffers = {f"%buffer{number}": type for number, type in enumerate(types)}
        self.values: dict[str, list[str]] = {"f32": ["%scale"], "i32": ["%seed"]}
        self.lines: list[str] = []
        self.depth = 0
        self.ops = 0

    def text(self, name: str, ops: int) -> str:
        self._emit("%id = gpu.global_id x")
        self._emit("%zero = arith.constant 0 : index")
        self._emit("%one = arith.constant 1 : index")
        self._emit(f"%length = arith.constant {self.length} : index")
        self._emit("%i = arith.remui %id, %length : index")
        self._fill(ops - len(self.buffers) - 1)
        for buffer, type in self.buffers.items():
            self._emit(f"memref.store {self.values[type][-1]}, {self._element(buffer)}")
        self._emit("gpu.return")
        buffers = (f"{buffer}: {self._memref(buffer)}" for buffer in self.buffers)
        size = self.random.choice([32, 64, 128])
        abi = f"#spirv.entry_point_abi<workgroup_size = [{size}, 1, 1]>"
        return "\n".join(
            [
                "module attributes {gpu.container_module} {",
                "  gpu.module @kernels {",
                f"    gpu.func @{name}({', '.join(buffers)}, %scale: f32, %seed: i32)",
                f"        kernel attributes {{spirv.entry_point_abi = {abi}}} {{",
                *self.lines,
                "    }\n  }\n}\n",
            ]
        )

    def _fill(self, until: int) -> None:
        steps = [self._binary, self._constant, self._load, self._select, self._convert]
        weights = [50, 10, 12, 6, 5]
        if self.depth < _DEEPEST:
            steps += [self._loop, self._branch]
            weights += [2, 2]
        while self.ops < until:
            fit = len(steps) if until - self.ops > 20 else 5
            step = self.random.choices(steps[:fit], weights[:fit])[0]
            step(self.random.choice(["f32", "f32", "i32"]))

    def _binary(self, type: str, right: str | None = None) -> None:
        op = self.random.choice(_BINARY_OPS[type])
        right = right or self._recent(type)
        self._define(type, f"arith.{op} {self.values[type][-1]}, {right} : {type}")

    def _constant(self, type: str) -> None:
        number = self.random.randrange(2, 1000)
        self._mix(type, f"arith.constant {number / 8 if type == 'f32' else number} : {type}")

    def _load(self, type: str) -> None:
        buffer = self.random.choice([name for name, held in self.buffers.items() if held == type])
        self._mix(type, f"memref.load {self._element(buffer)}")

    def _convert(self, type: str) -> None:
        op, other = _CONVERSIONS[type]
        self._mix(type, f"arith.{op} {self.values[other][-1]} : {other} to {type}")

    def _select(self, type: str) -> None:
        choices = f"{self.values[type][-1]}, {self._recent(type)}"
        self._define(type, f"arith.select {self._condition()}, {choices} : {type}")

    def _loop(self, type: str) -> None:
        trips = self._result(f"arith.constant {self.random.randrange(2, 17)} : index")
        counter, carried = f"%n{self.ops}", f"%carried{self.ops}"
        result = self._result(
            f"scf.for {counter} = %zero to {trips} step %one "
            f"iter_args({carried} = {self.values[type][-1]}) -> ({type}) {{"
        )
        self._region(type, [carried], "}")
        self.values[type].append(result)

    def _branch(self, type: str) -> None:
        result = self._result(f"scf.if {self._condition()} -> ({type}) {{")
        self._region(type, [], "} else {")
        self._region(type, [], "}")
        self.values[type].append(result)

    def _region(self, type: str, arguments: list[str], end: str) -> None:
        outer = self.values
        self.values = {held: names[-_RECENT:] for held, names in outer.items()}
        self.values[type] += arguments
        self.depth += 1
        self._fill(self.ops + self.random.choice([3, 5, 8, 22]))
        self._emit(f"scf.yield {self.values[type][-1]} : {type}")
        self.depth -= 1
        self.values = outer
        self.lines.append("  " * (self.depth + 3) + end)

    def _condition(self) -> str:
        type = self.random.choice(list(_COMPARES))
        compare = self.random.choice(_COMPARES[type])
        return self._result(
            f"arith.{compare}, {self.values[type][-1]}, {self._recent(type)} : {type}"
        )

    def _recent(self, type: str) -> str:
        return self.random.choice(self.values[type][-_RECENT:-1] or self.values[type])

    def _element(self, buffer: str) -> str:
        return f"{buffer}[%i] : {self._memref(buffer)}"

    def _memref(self, buffer: str) -> str:
        return f"memref<{self.length}x{self.buffers[buffer]}>"

    def _mix(self, type: str, op: str) -> None:
        self._binary(type, self._result(op))

    def _define(self, type: str, op: str) -> None:
        self.values[type].append(self._result(op))

    def _result(self, op: str) -> str:
        name = f"%{self.ops}"
        self._emit(f"{name} = {op}")
        return name

    def _emit(self, line: str) -> None:
        self.lines.append("  " * (self.depth + 3) + line)
        self.ops += 1


def kernel(name: str, seed: int, ops: int) -> str:
    """Return a source with one kernel of about `ops` ops."""
    return _Kernel(seed).text(name, ops)


def write_sources(folder: Path, count: int, ops: int = 100) -> list[Path]:
    folder.mkdir(parents=True, exist_ok=True)
    paths = [folder / f"k{seed:04}.mlir" for seed in range(count)]
    for seed, path in enumerate(paths):
        path.write_text(kernel(path.stem, seed, ops))
    return paths
