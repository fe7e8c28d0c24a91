"""Runs the modules of this package that have a `measure()`, and prints their rows."""

import compileall
import os
import pkgutil
from importlib import import_module

import click

import benchmarks
import gpuspv
from benchmarks.rows import HEADING
from benchmarks.timing import CORES


def _available() -> list[str]:
    names = (module.name for module in pkgutil.iter_modules(benchmarks.__path__))
    public = (name for name in names if not name.startswith("_"))
    return [name for name in public if hasattr(import_module(f"benchmarks.{name}"), "measure")]


@click.command()
@click.argument("names", nargs=-1, type=click.Choice(_available()))
def main(names: tuple[str, ...]) -> None:
    """Time gpuspv beside its peers, on two cores. A ratio is the peer's figure over ours."""
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:CORES])
    compileall.compile_dir(gpuspv.__path__[0], quiet=1)  # as an installation has
    print(HEADING)
    for name in names or _available():
        for row in import_module(f"benchmarks.{name}").measure():
            print(row, flush=True)


main()
