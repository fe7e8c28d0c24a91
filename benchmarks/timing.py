"""Runs commands in scratch folders, and measures them."""

import os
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
    with tempfile.TemporaryFile("w+") as log:
        start = time.perf_counter()
        process = subprocess.Popen(command, cwd=folder, stdout=log, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode != 0:
            log.seek(0)
            raise RuntimeError(f"{' '.join(command[:3])} failed:\n{log.read()[-3000:]}")
    return Cost(seconds, usage.ru_maxrss / 1024)


def fastest(rounds: int, *attempts: Callable[[], Cost]) -> list[Cost]:
    """Return the best cost of each attempt. They take turns, so noise falls on all alike."""
    costs = [[attempt() for attempt in attempts] for _ in range(rounds)]
    return [min(column) for column in zip(*costs, strict=True)]


@contextmanager
def scratch() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="gpuspv-benchmark-") as folder:
        yield Path(folder)
