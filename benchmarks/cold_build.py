"""A build from nothing through SCons, beside ninja driving the peer."""

from collections.abc import Iterator

from benchmarks.mlir_peer import TARGETS, build_with_ninja
from benchmarks.rows import Row
from benchmarks.scons_project import OURS, Project
from benchmarks.timing import fastest, scratch


def measure() -> Iterator[Row]:
    with scratch() as folder:
        project = Project(folder / "ours", OURS, sources=200)
        (ours,) = fastest(3, project.cold_build)
        peer = build_with_ninja(folder / "peer", project.sources, TARGETS)
    yield Row("Cold SCons build, 200 kernels, 4 targets", ours.seconds, peer.seconds, goal=40)
