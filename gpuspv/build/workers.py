"""Processes that run batches of tasks: pickles in through one pipe, and out through another.

A worker is forked where that is safe. Once SCons has started its threads, it is a new interpreter.
The standard pools take longer to import than a small build takes to run, and their workers outlive
a killed parent.
"""

from __future__ import annotations

import gc
import os
import pickle
import signal
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from threading import Lock, Thread
from typing import IO, Any, NoReturn, Protocol

from gpuspv.build.fingerprints import PACKAGE
from gpuspv.build.tasks import Task, attempt

Work = Callable[[Any], Any]

# IR is many small objects that all live until their task ends: collecting sooner finds nothing.
_ALLOCATIONS_BETWEEN_COLLECTIONS = 500_000

# With room for many results, a worker need not wait while its parent is busy.
_PIPE_BYTES = 1 << 20

# The package is loaded by location, so that a worker runs the very code that its parent does.
_START_WORKER = """
import sys
from importlib.util import module_from_spec, spec_from_file_location
spec = spec_from_file_location("gpuspv", sys.argv[1])
sys.path[:] = sys.argv[2:]
sys.modules["gpuspv"] = module_from_spec(spec)
spec.loader.exec_module(sys.modules["gpuspv"])
from gpuspv.build.workers import serve_standard_streams
serve_standard_streams()
"""


class _Process(Protocol):
    def kill(self) -> None: ...

    def wait(self) -> int: ...


class Worker:
    def __init__(self, process: _Process, tasks: IO[bytes], results: IO[bytes]) -> None:
        self.process = process
        self.pipes = (tasks, results)
        if sys.platform == "linux":
            import fcntl

            with suppress(OSError):  # The user's pipes have a quota.
                for pipe in self.pipes:
                    fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)

    def send(self, message: object) -> None:
        pickle.dump(message, self.pipes[0])
        self.pipes[0].flush()

    def receive(self) -> Any:
        return pickle.load(self.pipes[1])

    def end(self) -> str:
        """End the process, close its pipes, and say how it ended."""
        self.process.kill()
        for pipe in self.pipes:
            with suppress(BrokenPipeError):
                pipe.close()
        status = self.process.wait()
        return f"it got signal {-status}" if status < 0 else f"its exit status was {status}"


def spawn(work: Work) -> Worker:
    """Start a new interpreter. `work` must be a function that it can import."""
    import subprocess

    # Ctrl-C ends a worker at once, and with no stderr it does so quietly.
    process = subprocess.Popen(
        [sys.executable, "-P", "-c", _START_WORKER, PACKAGE / "__init__.py", *sys.path],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
    )
    assert process.stdin is not None and process.stdout is not None
    worker = Worker(process, process.stdin, process.stdout)
    worker.send(work)
    return worker


def can_fork_safely() -> bool:
    """Return whether this process is sure to have no other thread, not even a driver's."""
    try:
        return len(os.listdir("/proc/self/task")) == 1
    except OSError:
        return False


def fork(
    work: Work, siblings: Iterable[Worker], warm_up: Callable[[], None] | None = None
) -> Worker:
    """Copy this process, which must have no other thread.

    With `warm_up`, the copy calls that first and takes tasks of any size. Without, it may fork too.
    """
    descriptors: list[int] = []
    try:
        descriptors += os.pipe()
        descriptors += os.pipe()
        pid = os.fork()
    except OSError:
        for descriptor in descriptors:
            os.close(descriptor)
        raise
    tasks_in, tasks_out, results_in, results_out = descriptors
    if pid == 0:
        inherited = [pipe.fileno() for sibling in siblings for pipe in sibling.pipes]
        for descriptor in (tasks_out, results_in, *inherited):
            os.close(descriptor)  # or no worker would notice that the parent has gone
        tasks = os.fdopen(tasks_in, "rb")
        batches = _read_in_turn(tasks) if warm_up is None else _read_ahead(tasks, warm_up)
        _serve(work, batches, os.fdopen(results_out, "wb"))
    os.close(tasks_in)
    os.close(results_out)
    return Worker(_Child(pid), os.fdopen(tasks_out, "wb"), os.fdopen(results_in, "rb"))


class _Child:
    def __init__(self, pid: int) -> None:
        self._pid = pid
        self._status: int | None = None
        self._lock = Lock()  # Once it is reaped, its number may be another process's.

    def kill(self) -> None:
        with self._lock:
            if self._status is None:
                os.kill(self._pid, signal.SIGKILL)

    def wait(self) -> int:
        with self._lock:
            if self._status is None:
                self._status = os.waitstatus_to_exitcode(os.waitpid(self._pid, 0)[1])
            return self._status


def collect_seldom() -> None:
    gc.set_threshold(_ALLOCATIONS_BETWEEN_COLLECTIONS)


def serve_standard_streams() -> NoReturn:
    collect_seldom()
    _serve(pickle.load(sys.stdin.buffer), _read_ahead(sys.stdin.buffer), sys.stdout.buffer)


def _serve(work: Work, batches: Iterable[list[Task]], results: IO[bytes]) -> NoReturn:
    try:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        for batch in batches:
            pickle.dump([attempt(work, task) for task in batch], results)
            results.flush()
    finally:
        os._exit(1)  # The parent reports it, if it is still there.


def _read_in_turn(tasks: IO[bytes]) -> Iterator[list[Task]]:
    while True:
        yield pickle.load(tasks)


def _read_ahead(
    tasks: IO[bytes], warm_up: Callable[[], None] = lambda: None
) -> Iterator[list[Task]]:
    """A thread reads, so that the parent never waits to send, and its end is seen at once."""
    from queue import SimpleQueue

    batches: SimpleQueue[list[Task]] = SimpleQueue()

    def receive() -> None:
        try:
            for batch in _read_in_turn(tasks):
                batches.put(batch)
        finally:
            os._exit(0)  # The parent has gone, however it ended: stop even in the middle of a task.

    Thread(target=receive, daemon=True).start()
    with suppress(Exception):  # A task will meet the same fault, and report it.
        warm_up()
    while True:
        yield batches.get()
