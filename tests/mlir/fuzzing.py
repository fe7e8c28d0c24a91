"""Compile mutated kernels. Each must give a located error, or valid SPIR-V.

A long run: python -m tests.mlir.fuzzing --count 100000 --oracle
"""

import argparse
import re
import subprocess
import sys
import tempfile
import time
import traceback
from collections import Counter
from functools import cache, partial
from pathlib import Path
from random import Random
from typing import NamedTuple

from gpuspv import compiler
from gpuspv.diagnostics import CompileError, Source
from gpuspv.mlir.ir.op import UnknownOp
from gpuspv.options import Options
from gpuspv.spirv.tools import target_environment
from gpuspv.targets import parse_target
from tests.mlir.reading import SAMPLES, generic, mlir_opt
from tests.support.fuzz import mutate
from tests.support.kernels import TARGETS
from tests.support.tools import ROOT, spirv_tool

BATCH = 2000
SLOWEST_SECONDS = 5

_FAMILIES = [
    r"%[\w#]+",
    r"\^\w+",
    r"@\w+",
    r"\b(?:i1|i8|i16|i32|i64|index|f16|bf16|f32|f64)\b|(?<=x)[if]\d+\b",
    r"\b(?:vector|memref|tensor)<[^<>]*>|![a-z]\w*\b(?!\.)|\b(?:i32|f32|index)\b",
    r"\b(?:arith|math|index|memref|vector|scf|cf|gpu|affine|func|linalg|tensor|bufferization)\.\w+",
    r"(?<![\w%^#.])-?\d+|(?<=x)\d+(?=x)|\?",
    r"(?<=[ <])[a-z_]+(?=[ ,>])",
]
"""Words that can stand in for each other, so that a mutant is often still well-formed."""

_TENSOR_FILES = ("tensors", "linalg_named")
_NUMBERS = ["0", "1", "-1", "2", "3", "5", "64", "65537", "2147483648", "9223372036854775807"]

_HARMLESS = re.compile(
    # Rules that only serve MLIR's own passes.
    "cannot be used as a (dimension id|symbol)|must be a valid (dimension or )?symbol"
    "|must be a (valid )?dimension|gpu.container_module|does not support properties"
    # The insides of attributes that gpuspv ignores.
    "|dialect attributes|unknown attribute|found unsupported 'spirv|struct parameter name"
    "|no attribute parsing hook|unknown escape|mlir-opt crashed"
    "|ParallelLoopDimMappingAttr|gpu::Processor|pretty dialect name"
)
"""What mlir-opt refuses for other reasons than types or scopes, and gpuspv can compile."""


class Fault(NamedTuple):
    kind: str
    detail: str
    text: str
    target: str = ""


def _each_function(text):
    """Yield each public function with all that it may need, so that mutants stay small."""
    parts = re.split(r"(?m)^(?=func\.func )", text)
    for part in parts[1:]:
        if not part.startswith("func.func private"):
            names = (re.search(r"@\w+\(", other)[0] for other in parts[1:])
            called = (o for name, o in zip(names, parts[1:], strict=True) if name in part)
            yield "".join([parts[0], *called])


@cache
def _seeds(on_tensors):
    chosen = [path for name, path in SAMPLES.items() if (name in _TENSOR_FILES) == on_tensors]
    chosen += sorted(ROOT.glob("tests/tensors/programs/*.mlir")) * on_tensors
    custom = [re.sub(r"(?m)^ *//.*\n", "", path.read_text()) for path in chosen]
    if on_tensors:  # Named ops are alike, so only some of them are seeds.
        split = (list(_each_function(text)) for text in custom)
        custom = [each for parts in split for each in parts[:: 1 + len(parts) // 20]]
        custom = [text for text in custom if '"0x01' not in text]  # MLIR 22 refuses that spelling.
    return custom * 3 + [generic(text)[0] for text in custom]


def _swap_word(text, random, seeds):
    family = random.choice(_FAMILIES)
    found = list(re.finditer(family, text))
    if not found:
        return text
    others = [
        match[0]
        for match in re.finditer(family, random.choice([text] * 3 + [random.choice(seeds)]))
    ]
    old = random.choice(found)
    new = random.choice(_NUMBERS if old[0].isdigit() or not others else others)
    if random.random() < 0.2:
        return text.replace(old[0], new)
    return text[: old.start()] + new + text[old.end() :]


def _move_line(text, random):
    lines = text.split("\n")
    at = random.randrange(len(lines))
    line = lines.pop(at) if random.random() < 0.7 else lines[at]
    if random.random() < 0.7:
        lines.insert(max(0, at + random.randint(-8, 8)), line)
    return "\n".join(lines)


def mutant(random, seeds):
    text = random.choice(seeds)
    for _ in range(random.choice([1, 1, 1, 2, 3])):
        change = random.choices([mutate, partial(_swap_word, seeds=seeds), _move_line], [2, 6, 2])[
            0
        ]
        text = change(text, random) if text else text
    return text


def _compile(text, target, on_tensors):
    """Return whether the reader took all of a source, and its artefacts or its error."""
    source, whole = Source("fuzz.mlir", text), False
    try:
        unit = compiler.read(source)
        whole = not any(isinstance(op, UnknownOp) for root in unit.roots for op in root.nested())
        artefacts = compiler.build_all(unit, [parse_target(target)], Options())
        if on_tensors:  # Much of what they become is host code.
            compiler.host_program(unit)
        return whole, artefacts
    except CompileError as error:
        return whole, error


def _invalid(binaries):
    """Run one spirv-val for each environment, and yield a fault for each binary it refuses."""
    with tempfile.TemporaryDirectory() as scratch:
        origins = {}
        for index, (binary, (api, text, target)) in enumerate(binaries.items()):
            path = Path(scratch, target_environment(binary, api), f"{index}.spv")
            path.parent.mkdir(exist_ok=True)
            path.write_bytes(binary)
            origins[path] = text, target
        for folder in Path(scratch).iterdir():
            command = [spirv_tool("spirv-val"), "--target-env", folder.name]
            if subprocess.run([*command, folder], capture_output=True).returncode == 0:
                continue
            for path in folder.iterdir():
                result = subprocess.run([*command, path], capture_output=True, text=True)
                if result.returncode:
                    yield Fault("invalid SPIR-V", result.stderr, *origins[path])


def fuzz(seeds, oracle, on_tensors=False):
    """Try the mutant of each seed. Return counts of the outcomes, and the faults."""
    counts, faults, binaries, accepted = Counter(), [], {}, {}
    for seed in seeds:
        random = Random(seed)
        text, target = mutant(random, _seeds(on_tensors)), random.choice(TARGETS)
        started = time.process_time()
        try:
            whole, outcome = _compile(text, target, on_tensors)
        except Exception:
            faults.append(Fault("traceback", traceback.format_exc(limit=-2), text, target))
            continue
        if time.process_time() - started > SLOWEST_SECONDS:
            faults.append(Fault("slow", f"seed {seed}", text, target))
        if whole:
            accepted[text] = None
        if not isinstance(outcome, CompileError):
            counts["compiled"] += 1
            binaries.update({each.binary: (each.record["api"], text, target) for each in outcome})
        elif all(diagnostic.place for diagnostic in outcome.diagnostics) and str(outcome):
            counts["refused after reading" if whole else "refused while reading"] += 1
        else:
            faults.append(Fault("error with no place", str(outcome), text, target))
    faults += _invalid(binaries)
    if oracle and accepted:
        counts["shown to mlir-opt"] += len(accepted)
        for text, error in zip(accepted, mlir_opt(list(accepted))[1], strict=True):
            if error and _HARMLESS.search(error):
                counts["refused only by mlir-opt, harmlessly"] += 1
            elif error:
                faults.append(Fault("refused only by mlir-opt", error, text))
    return counts, faults


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=BATCH)
    parser.add_argument("--seed", type=int, default=0, help="of the first mutant")
    parser.add_argument("--oracle", action="store_true", help="also ask mlir-opt")
    parser.add_argument("--tensors", action="store_true", help="mutate tensor programs")
    parser.add_argument("--keep", type=Path, default=Path("build/fuzz"), help="where faults go")
    arguments = parser.parse_args()
    totals, seen = Counter(), {}
    end = arguments.seed + arguments.count
    for start in range(arguments.seed, end, BATCH):
        seeds = range(start, min(start + BATCH, end))
        counts, faults = fuzz(seeds, arguments.oracle, arguments.tensors)
        totals += counts + Counter(f"FAULT: {fault.kind}" for fault in faults)
        for fault in faults:
            likeness = re.sub(r"\d+|'[^']*'", "", fault.detail)[:200]
            if likeness not in seen:
                path = seen[likeness] = arguments.keep / f"{len(seen)}.mlir"
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_text(fault.text, errors="surrogateescape")
                print(
                    f"{path}: {fault.kind} {fault.target.partition('=')[0]}\n{fault.detail.strip()}"
                )
    for outcome, count in sorted(totals.items()):
        print(f"{count:8} {outcome}")
    return bool(seen)


if __name__ == "__main__":
    sys.exit(main())
