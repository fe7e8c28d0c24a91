"""Spreads work over the cores by forking, so that the compiler is imported only once.

The standard pools take longer to import than a small build takes to run, and their workers outlive
a killed parent. These stop at the first result that nobody reads.
"""

from __future__ import annotations

import os
import pickle
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import BinaryIO, NoReturn, TypeVar

from gpuspv.diagnostics import CompileError, Diagnostic

Item = TypeVar("Item")
Result = TypeVar("Result")


def usable_cores() -> int:
    if sys.platform == "linux":
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def forked_map(
    work: Callable[[Item], Result], items: Sequence[Item], jobs: int
) -> Iterator[Result]:
    """Yield `work(item)` for each item in order. The items are dealt to the workers in turn."""
    workers: dict[int, BinaryIO] = {}
    try:
        for turn in range(jobs):
            reading, writing = os.pipe()
            pid = os.fork()
            if pid == 0:
                for descriptor in (reading, *(pipe.fileno() for pipe in workers.values())):
                    os.close(descriptor)
                _serve(work, items[turn::jobs], writing)
            os.close(writing)
            workers[pid] = os.fdopen(reading, "rb")
        pipes = list(workers.values())
        for position, item in enumerate(items):
            try:
                yield pickle.load(pipes[position % jobs])
            except (EOFError, pickle.UnpicklingError):
                message = f"the process that was compiling {item} ended unexpectedly"
                raise CompileError(Diagnostic(message)) from None
    finally:
        for pipe in workers.values():
            pipe.close()
        for pid in workers:
            os.waitpid(pid, 0)


def _serve(work: Callable[[Item], Result], items: Sequence[Item], descriptor: int) -> NoReturn:
    try:
        with os.fdopen(descriptor, "wb") as pipe:
            for item in items:
                pickle.dump(work(item), pipe)
                pipe.flush()
    except (BrokenPipeError, KeyboardInterrupt):
        pass  # The parent reports it, if it is still there.
    except Exception:
        sys.excepthook(*sys.exc_info())
    finally:
        os._exit(0)
