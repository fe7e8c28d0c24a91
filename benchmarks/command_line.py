"""`gpuspv compile` on many small kernels, one large one and one small one."""

import shutil
from collections.abc import Iterator
from pathlib import Path

from benchmarks.kernel_generator import write_sources
from benchmarks.mlir_peer import TARGETS, build_with_ninja, optimizer
from benchmarks.rows import Row
from benchmarks.timing import SCRIPTS, Cost, fastest, run, scratch


def measure() -> Iterator[Row]:
    every, first = list(TARGETS), list(TARGETS)[:1]
    with scratch() as folder:
        many = write_sources(folder / "many", 200)
        large = write_sources(folder / "large", 1, ops=20_000)
        for work, sources, targets, goal in [
            ("200 kernels, 4 targets", many, every, 3.5),
            ("20,000 ops, 4 targets", large, every, 2),
            ("20,000 ops, 1 target", large, first, 1),
            ("one small kernel, 4 targets", many[:1], every, 1),
        ]:
            ours, peer = _compare(folder, sources, targets)
            yield Row(f"gpuspv compile, {work}", ours.seconds, peer.seconds, goal)
        ours = _compile(folder, large, every)
        peer = run([*optimizer(first[0]), str(large[0]), "-o", "lowered.mlir"], folder)
        yield Row("Peak memory, 20,000 ops", ours.megabytes, peer.megabytes, goal=1, unit="MB")


def _compare(folder: Path, sources: list[Path], targets: list[str]) -> list[Cost]:
    """The peer takes all sources in one process for each target."""
    joined = folder / "joined.mlir"
    joined.write_text("// -----\n".join(source.read_text() for source in sources))
    return fastest(
        3,
        lambda: _compile(folder, sources, targets),
        lambda: build_with_ninja(folder / "peer", [joined], targets),
    )


def _compile(folder: Path, sources: list[Path], targets: list[str]) -> Cost:
    shutil.rmtree(folder / "out", ignore_errors=True)
    options = [f"--target={target}" for target in targets]
    command = [str(SCRIPTS / "gpuspv"), "compile", *map(str, sources), *options, "-o", "out"]
    return run(command, folder)
