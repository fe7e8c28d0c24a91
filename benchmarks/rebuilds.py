"""A null build and a one-file edit, beside plain SCons Builders that call the peer."""

from collections.abc import Iterator
from functools import partial

from benchmarks.rows import Row
from benchmarks.scons_project import OURS, PEER, Project
from benchmarks.timing import fastest, scratch


def measure() -> Iterator[Row]:
    with scratch() as folder:
        ours = Project(folder / "ours", OURS, sources=200)
        peer = Project(folder / "peer", PEER, sources=200)
        ours.cold_build()
        peer.build("prime=1")
        for work, step in [
            ("Null build", Project.build),
            ("One-file edit", Project.edit_and_build),
        ]:
            mine, theirs = fastest(5, partial(step, ours), partial(step, peer))
            yield Row(f"{work}, 200 sources, 4 targets", mine.seconds, theirs.seconds, goal=2)
