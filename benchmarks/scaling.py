"""Builds of 2,000 sources. The peer is linear growth: ten times our cost for 200."""

from collections.abc import Iterator
from functools import partial

from benchmarks.rows import Row
from benchmarks.scons_project import OURS, Project
from benchmarks.timing import fastest, scratch

FACTOR = 10

STEPS = {
    "Cold build": Project.cold_build,
    "Null build": Project.build,
    "One-file edit": Project.edit_and_build,
}


def measure() -> Iterator[Row]:
    with scratch() as folder:
        small = Project(folder / "small", OURS, sources=200)
        large = Project(folder / "large", OURS, sources=200 * FACTOR)
        for work, step in STEPS.items():
            few, many = fastest(2, partial(step, small), partial(step, large))
            name = f"{work}, 2,000 sources, beside 10 x 200"
            yield Row(name, many.seconds, few.seconds * FACTOR, goal=1)
            yield Row(f"{name}: memory", many.megabytes, few.megabytes * FACTOR, goal=1, unit="MB")
