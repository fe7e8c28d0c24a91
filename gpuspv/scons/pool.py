"""Runs jobs ahead of SCons, in worker processes when there is enough work to pay for them.

SCons runs `-j` on threads, which gives a compiler written in Python nothing.
"""

from __future__ import annotations

import pickle
import subprocess
import sys
from collections import deque
from collections.abc import Iterable
from contextlib import suppress
from threading import Condition, Event, Thread
from time import monotonic

from gpuspv.build.fingerprints import PACKAGE
from gpuspv.scons import worker
from gpuspv.scons.jobs import Job, Result

# About as much source as a worker compiles in the time that it takes to start.
BYTES_PER_WORKER = 100_000
_SECONDS_PER_WORKER = 0.25
_BYTES_PER_BATCH = 16_000
# With fewer left, a job sent ahead might wait while another worker has none.
_SPARE_JOBS_PER_WORKER = 6

# The package is loaded by location, so that a worker runs the very code that SCons does.
_START_WORKER = """
import sys
from importlib.util import module_from_spec, spec_from_file_location
spec = spec_from_file_location("gpuspv", sys.argv[1])
sys.path[:] = sys.argv[2:]
sys.modules["gpuspv"] = module_from_spec(spec)
spec.loader.exec_module(sys.modules["gpuspv"])
from gpuspv.scons.worker import serve
serve()
"""


class Ticket:
    """A job's place in the queue, and then its result."""

    def __init__(self, job: Job) -> None:
        self.job = job
        self.taken = False
        self.done = Event()
        self.result: Result


class Pool:
    """A queue of jobs, served by one thread for each worker, or by one that compiles itself."""

    def __init__(self, size: int, always_a_worker: bool) -> None:
        """`always_a_worker`: SCons has enough to do meanwhile to hide the start of one."""
        self._size = size if size > 1 else 0
        self._least = int(always_a_worker)
        self._submitted_bytes = 0
        self._queue: deque[Ticket] = deque()
        self._changed = Condition()
        self._servers = 0
        self._processes: list[subprocess.Popen[bytes]] = []
        self._closed = False
        self._warm_since = 0.0

    def submit(self, jobs: Iterable[Job]) -> list[Ticket]:
        tickets = [Ticket(job) for job in jobs]
        with self._changed:
            self._queue.extend(tickets)
            self._submitted_bytes += sum(len(ticket.job.text) for ticket in tickets)
            paid_for = min(self._submitted_bytes // BYTES_PER_WORKER, self._size)
            if tickets:
                self._grow(min(max(paid_for, self._least), self._servers + len(tickets)))
            self._changed.notify_all()
        return tickets

    def wait(self, ticket: Ticket) -> Result:
        with self._changed:
            if not ticket.taken:
                self._queue.appendleft(ticket)
        ticket.done.wait()
        return ticket.result

    def close(self) -> None:
        """Drop the jobs that nothing asked for, and end the workers."""
        with self._changed:
            self._closed = True
            self._changed.notify_all()
        for process in self._processes:
            process.kill()
        for process in self._processes:
            process.wait()

    def _grow(self, workers: int) -> None:
        # Even work done in this process gets a thread, as SCons' own have tiny stacks.
        while self._servers < max(workers, 1):
            self._servers += 1
            Thread(
                target=self._serve_by_worker if workers else self._serve_here, daemon=True
            ).start()

    def _serve_here(self) -> None:
        worker.collect_seldom()
        while batch := self._take(0):
            self._deliver(batch, [worker.attempt(ticket.job) for ticket in batch])

    def _serve_by_worker(self) -> None:
        worker.collect_seldom()
        process = None
        while batch := self._take(_BYTES_PER_BATCH):
            sent = deque([batch])
            try:
                process = process or self._start_worker()
                self._keep_busy(process, sent)
            except Exception as error:  # Whatever it was, SCons is waiting for an answer.
                reason = str(error) if process is None else _end(process)
                lost = [ticket for batch in sent for ticket in batch]
                results = [worker.failure(each.job, "a worker stopped", reason) for each in lost]
                self._deliver(lost, results)
                process = None
        if process is not None:
            _end(process)

    def _keep_busy(self, process: subprocess.Popen[bytes], sent: deque[list[Ticket]]) -> None:
        """Stay a batch ahead, or the worker would idle while this thread waits for the GIL."""
        assert process.stdout is not None
        _send(process, sent[0])
        while sent:
            with self._changed:
                is_long = len(self._queue) > _SPARE_JOBS_PER_WORKER * self._size
                ahead = self._take(_BYTES_PER_BATCH, wait=False) if is_long else []
            if ahead:
                sent.append(ahead)
                _send(process, ahead)
            self._deliver(sent[0], pickle.load(process.stdout))
            sent.popleft()

    def _deliver(self, batch: list[Ticket], results: list[Result]) -> None:
        for ticket, result in zip(batch, results, strict=True):
            ticket.result = result
            ticket.done.set()
        self._warm_since = self._warm_since or monotonic()
        if monotonic() - self._warm_since > _SECONDS_PER_WORKER:
            self._add_worker_if_behind()

    def _add_worker_if_behind(self) -> None:
        """Short sources can be slow too, with many targets or with spirv-opt."""
        with self._changed:
            if self._servers < self._size and any(not ticket.taken for ticket in self._queue):
                self._grow(self._servers + 1)

    def _take(self, room: int, wait: bool = True) -> list[Ticket]:
        """Wait for a job, and add the next ones while they fit. Returns none once closed."""
        batch: list[Ticket] = []
        with self._changed:
            while not self._closed:
                if not self._queue:
                    if batch or not wait:
                        return batch
                    self._changed.wait()
                elif self._queue[0].taken:
                    self._queue.popleft()
                else:
                    room -= len(self._queue[0].job.text)
                    if batch and room <= 0:
                        return batch
                    self._queue[0].taken = True
                    batch.append(self._queue.popleft())
        return []

    def _start_worker(self) -> subprocess.Popen[bytes]:
        # Ctrl-C ends a worker at once, and with no stderr it does so quietly.
        process = subprocess.Popen(
            [sys.executable, "-P", "-c", _START_WORKER, PACKAGE / "__init__.py", *sys.path],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )
        self._processes.append(process)
        return process


def _send(process: subprocess.Popen[bytes], batch: list[Ticket]) -> None:
    assert process.stdin is not None
    pickle.dump([ticket.job for ticket in batch], process.stdin)
    process.stdin.flush()


def _end(process: subprocess.Popen[bytes]) -> str:
    """End a worker, close its pipes, and say how it ended."""
    with suppress(BrokenPipeError), process:
        process.kill()
    status = process.wait()
    return f"it got signal {-status}" if status < 0 else f"its exit status was {status}"
