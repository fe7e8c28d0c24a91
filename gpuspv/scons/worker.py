"""A process that runs batches of jobs: pickles in on stdin, pickles out on stdout."""

from __future__ import annotations

import gc
import os
import pickle
import signal
import sys
import traceback
from queue import SimpleQueue
from threading import Thread

from gpuspv.diagnostics import CompileError, Diagnostic
from gpuspv.scons.jobs import Job, Result, run

# IR is many small objects that all live until their job ends: collecting sooner finds nothing.
_ALLOCATIONS_BETWEEN_COLLECTIONS = 500_000


def attempt(job: Job) -> Result:
    """Run a job. A fault in gpuspv fails that source, whichever thread or process met it."""
    try:
        return run(job)
    except Exception:
        return failure(job, "internal error", traceback.format_exc().rstrip())


def failure(job: Job, message: str, note: str) -> Result:
    diagnostic = Diagnostic(f"{message} while compiling {job.name}", notes=(note,))
    return Result(b"", {}, CompileError(diagnostic))


def collect_seldom() -> None:
    gc.set_threshold(_ALLOCATIONS_BETWEEN_COLLECTIONS)


def serve() -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    collect_seldom()
    batches: SimpleQueue[list[Job]] = SimpleQueue()
    Thread(target=_receive, args=(batches,), daemon=True).start()
    while True:
        pickle.dump([attempt(job) for job in batches.get()], sys.stdout.buffer)
        sys.stdout.buffer.flush()


def _receive(batches: SimpleQueue[list[Job]]) -> None:
    try:
        while True:
            batches.put(pickle.load(sys.stdin.buffer))
    finally:
        os._exit(0)  # SCons has gone, however it ended: stop even in the middle of a job.
