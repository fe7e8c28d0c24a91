"""ONNX's operator tests, through a real front end.

    python -m tests.tensors.operators build/operators --driver pocl

If the folder is empty, they are first exported into it, which takes a long time.
"""

import shlex
import subprocess
from collections import defaultdict
from pathlib import Path

import click
import numpy as np

from gpuspv.mlir.syntax.front_ends import lowering_advice
from tests.support.tools import CACHE, DRIVERS, cached
from tests.tensors.harness import TARGETS, call_in_batches


def front_end_tool(name):
    return cached(CACHE / "front-ends" / "bin" / name)


def front_end(*arguments):
    command = [front_end_tool("python"), Path(__file__).with_name("front_end.py"), *arguments]
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True)


def export(folder, names=()):
    """Lower the tests with the command that an error advises for a model from ONNX."""
    front_end("export", shlex.split(lowering_advice("torch.operator")[0])[-4], folder, *names)


def arrays_of(path, letter):
    with np.load(path.with_suffix(".npz")) as arrays:
        return [arrays[f"{letter}{n}"] for n in range(sum(name[0] == letter for name in arrays))]


def difference(path, outcome):
    """Return what is wrong with a call's outcome, at the tolerance of ONNX's own runner."""
    if isinstance(outcome, str):
        return outcome
    for found, wanted in zip(outcome[0], arrays_of(path, "y"), strict=True):
        found = np.asarray(found).astype(wanted.dtype)
        if found.shape != wanted.shape:
            return f"the shape is {found.shape}, not {wanted.shape}"
        is_float = wanted.dtype.kind == "f"
        tolerances = (4e-3, 1e-3) if wanted.itemsize == 2 else (1e-3, 1e-6)
        wrong = ~np.isclose(found, wanted, *tolerances, True) if is_float else found != wanted
        if wrong.any():
            return f"{found[wrong][:4]}, not {wanted[wrong][:4]}"
    return None


def failures(paths, driver):
    """Yield each test that goes wrong, and how. Tests that have the same program share it."""
    by_text = defaultdict(list)
    for path in paths:
        by_text[path.read_text()].append(path)
    programs = [(text, [arrays_of(path, "x") for path in each]) for text, each in by_text.items()]
    for tests, outcomes in zip(by_text.values(), call_in_batches(programs, driver), strict=True):
        for path, outcome in zip(tests, outcomes, strict=True):
            if (fault := difference(path, outcome)) is not None:
                yield path, fault


@click.command(help=__doc__)
@click.argument("folder", type=Path)
@click.option("--driver", type=click.Choice(list(DRIVERS)), default="lavapipe")
@click.option("--only", default="*", help="A pattern for the tests' names.")
@click.option("--target", help="In place of the driver's usual one.")
def main(folder, driver, only, target):
    TARGETS[driver] = target or TARGETS[driver]
    folder = folder.resolve()
    if not any(folder.glob("*.mlir")):
        folder.mkdir(parents=True, exist_ok=True)
        export(folder)
    paths, wrong = sorted(folder.glob(f"{only}.mlir")), []
    for path, fault in failures(paths, driver):
        click.echo(f"{path.stem}: {fault}")
        wrong.append(str(path))
    excused = front_end("judge", *wrong).stdout.splitlines()
    ours = [Path(path).stem for path in wrong if path not in excused]
    click.echo(f"{len(paths) - len(wrong)} of {len(paths)} are right.")
    click.echo(
        f"IREE's CPU back end also gets {len(excused)} of the others wrong. The rest: {ours}"
    )
    raise SystemExit(bool(ours))


if __name__ == "__main__":
    main()
