"""Run many random kernels on the standard targets, and print the seeds of those that fail."""

import os
import sys
from collections import Counter
from itertools import product
from pathlib import Path

import click

from gpuspv.diagnostics import CompileError
from tests.conformance.random_kernels.kernel import Module
from tests.conformance.random_kernels.run import targets_for, wrong_seeds
from tests.support.drivers import DriverError
from tests.support.kernels import can_run, target_id
from tests.support.tools import DRIVERS, spirv_tool, using


@click.command(help=__doc__)
@click.option("--first", default=0, show_default=True, help="The first seed.")
@click.option("--count", default=10_000, show_default=True, help="How many kernels to run.")
@click.option("--per-module", default=50, show_default=True)
@click.option("--per-entry-point", default=5, show_default=True)
@click.option(
    "--driver",
    "drivers",
    multiple=True,
    type=click.Choice(list(DRIVERS)),
    default=("lavapipe", "pocl"),
    show_default=True,
)
@click.option("--keep", type=Path, help="A folder for the source of each module that fails.")
def main(first, count, per_module, per_entry_point, drivers, keep):
    os.environ["PATH"] = f"{spirv_tool('spirv-val').parent}{os.pathsep}{os.environ['PATH']}"
    ran, failed = Counter(), Counter()
    for start in range(first, first + count, per_module):
        seeds = range(start, min(start + per_module, first + count))
        module = Module(seeds, per_entry_point)
        for driver, target in product(drivers, targets_for(seeds)):
            if not can_run(driver, target):
                continue
            name = f"{target_id(target)} on {driver}"
            try:
                with using(driver):
                    wrong = wrong_seeds(module, target)
            except (CompileError, DriverError, AssertionError) as error:
                click.echo(f"{name}: {error}")
                wrong = list(seeds)
            ran[name] += len(seeds)
            failed[name] += len(wrong)
            if wrong:
                click.echo(f"{name}: WRONG {wrong}")
            if wrong and keep:
                keep.mkdir(parents=True, exist_ok=True)
                (keep / f"random_{start}.mlir").write_text(module.source)
        totals = ", ".join(f"{name} {failed[name]} wrong of {ran[name]}" for name in ran)
        click.echo(f"up to seed {seeds[-1]}: {totals}")
    sys.exit(1 if failed.total() else 0)


main()
