"""Runs commands in scratch folders, and measures them."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

CORES = 2

SCRIPTS = Path(sys.executable).parent
SCONS = [str(SCRIPTS / "scons"), f"-j{CORES}"]


class Cost(NamedTuple):
    seconds: float
    megabytes: float
    """The peak of the largest process."""


def run(command: Sequence[str], folder: Path) -> Cost:
    """Run a command that must succeed."""
    with tempfile.TemporaryFile("w+") as log, tempfile.NamedTemporaryFile("r") as peak:
        # A child's peak starts at its parent's size, so the parent must be a small program.
        measured = ["/usr/bin/time", "--format=%M", f"--output={peak.name}", *command]
        start = time.perf_counter()
        status = subprocess.call(measured, cwd=folder, stdout=log, stderr=log)
        seconds = time.perf_counter() - start
        if status != 0:
            log.seek(0)
            raise RuntimeError(f"{' '.join(command[:3])} failed:\n{log.read()[-3000:]}")
        return Cost(seconds, int(peak.read()) / 1024)


def fastest(rounds: int, *attempts: Callable[[], Cost]) -> list[Cost]:
    """Return the best cost of each attempt. They take turns, so noise falls on all alike."""
    costs = [[attempt() for attempt in attempts] for _ in range(rounds)]
    return [min(column) for column in zip(*costs, strict=True)]


@contextmanager
def scratch() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="gpuspv-benchmark-") as folder:
        yield Path(folder)
