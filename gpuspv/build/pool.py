"""Runs tasks in worker processes, when there is enough work to pay for them.

Threads alone, as SCons has for `-j`, give a compiler written in Python nothing.
"""

from __future__ import annotations

import os
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, suppress
from threading import Condition, Event, Thread
from time import monotonic
from typing import Any, Generic

from gpuspv.build import workers
from gpuspv.build.tasks import Result, Task, attempt, failure
from gpuspv.build.workers import Worker
from gpuspv.diagnostics import CompileError

# About as much source as a new interpreter compiles in the time that it takes to start.
BYTES_PER_WORKER = 100_000
_SECONDS_PER_WORKER = 0.25
_BYTES_PER_BATCH = 16_000
# With fewer left, a task in a batch or sent ahead might wait while another worker has none.
_SPARE_TASKS_PER_WORKER = 6


class Ticket(Generic[Result]):
    """A task's place in the queue, and then its result."""

    def __init__(self, task: Task) -> None:
        self.task = task
        self.taken = False
        self.done = Event()
        self.result: Result | CompileError


class Pool(Generic[Result]):
    """A queue of tasks, served by one thread for each worker, or by one that compiles itself."""

    def __init__(
        self, work: Callable[[Any], Result], size: int, always_a_worker: bool = False
    ) -> None:
        """`always_a_worker`: the caller has enough to do meanwhile to hide the start of one."""
        self._work = work
        self._size = size if size > 1 else 0
        self._least = int(always_a_worker)
        self._may_spawn = True
        self._submitted_bytes = 0
        self._queue: deque[Ticket[Result]] = deque()
        self._changed = Condition()
        self._servers: list[Thread] = []
        self._retired = 0
        self._workers: list[Worker] = []
        self._idle: list[Worker] = []
        """Workers that were started ahead, and that no thread serves yet."""
        self._closed = False
        self._warm_since = 0.0

    def fork_workers(self) -> None:
        """Start all workers now, or as many as the system allows, as copies of this process."""
        self._may_spawn = False
        with suppress(OSError):
            while len(self._workers) < self._size:
                self._workers.append(workers.fork(self._work, self._workers))
        for worker in self._workers:
            self._start_server(self._serve_by_worker, worker)

    def fork_ahead(self, sizes: Iterable[int], warm_up: Callable[[], None]) -> None:
        """Start workers for tasks of these sizes, which will probably be submitted soon."""
        wanted = total = 0
        for count, size in enumerate(sizes if workers.can_fork_safely() else (), 1):
            total += size
            wanted = min(max(total // BYTES_PER_WORKER, 1), count, self._size)
            if wanted == self._size:
                break
        with suppress(OSError):
            for _ in range(wanted):
                self._workers.append(workers.fork(self._work, self._workers, warm_up))
        self._idle = self._workers[:]
        self._least = max(self._least, len(self._idle))

    def submit(self, tasks: Iterable[Task]) -> list[Ticket[Result]]:
        tickets: list[Ticket[Result]] = [Ticket(task) for task in tasks]
        with self._changed:
            self._queue.extend(tickets)
            self._submitted_bytes += sum(ticket.task.size for ticket in tickets)
            paid_for = min(self._submitted_bytes // BYTES_PER_WORKER, self._size)
            if tickets:
                self._grow(min(max(paid_for, self._least), len(self._servers) + len(tickets)))
            self._changed.notify_all()
        return tickets

    def wait(self, ticket: Ticket[Result]) -> Result | CompileError:
        with self._changed:
            if not ticket.taken:
                self._queue.appendleft(ticket)
        if not self._servers:  # The system gives this process no thread.
            self._run_here(self._take(0, wait=False))
        ticket.done.wait()
        return ticket.result

    def close(self) -> None:
        """Drop the tasks that nothing asked for, and end the workers."""
        with self._changed:
            self._closed = True
            self._changed.notify_all()
        for worker in self._workers:
            worker.process.kill()
        for worker in self._workers:
            worker.process.wait()
        while self._idle:
            self._idle.pop().end()

    def join(self) -> None:
        """Wait, once it is closed, until the pool has no thread left."""
        for server in self._servers:
            server.join()

    def _grow(self, wanted: int) -> None:
        if not self._may_spawn:
            return
        # Even work done in this process gets a thread, as SCons' own have tiny stacks.
        for _ in range(max(wanted, 1) - len(self._servers)):
            self._start_server(self._serve_by_worker if wanted else self._serve_here)

    def _start_server(self, serve: Callable[..., None], *arguments: Worker) -> None:
        server = Thread(target=serve, args=arguments, daemon=True)
        with suppress(RuntimeError):
            server.start()
            self._servers.append(server)

    def _serve_here(self) -> None:
        workers.collect_seldom()
        while batch := self._take(0):
            self._run_here(batch)

    def _run_here(self, batch: list[Ticket[Result]]) -> None:
        self._deliver(batch, [attempt(self._work, ticket.task) for ticket in batch])

    def _serve_by_worker(self, worker: Worker | None = None) -> None:
        workers.collect_seldom()
        while batch := self._take(_BYTES_PER_BATCH):
            worker = worker or self._spawn()
            if worker is None:
                if self._retire(batch):
                    self._serve_here()
                return
            sent = deque([batch])
            try:
                self._keep_busy(worker, sent)
            except Exception:  # Whatever it was, the caller is waiting for an answer.
                reason = worker.end()
                lost = [ticket for batch in sent for ticket in batch]
                self._deliver(
                    lost, [failure(each.task, "a worker stopped", reason) for each in lost]
                )
                worker = None
        if worker is not None:
            worker.end()

    def _spawn(self) -> Worker | None:
        with suppress(IndexError):
            return self._idle.pop()
        if self._may_spawn:
            try:
                worker = workers.spawn(self._work)
                self._workers.append(worker)
                return worker
            except OSError:
                self._may_spawn = False
        return None

    def _keep_busy(self, worker: Worker, sent: deque[list[Ticket[Result]]]) -> None:
        """Stay a batch ahead, or the worker would idle while this thread waits for the GIL."""
        worker.send([ticket.task for ticket in sent[0]])
        while sent:
            with self._changed:
                ahead = self._take(_BYTES_PER_BATCH, wait=False) if self._has_spare_tasks() else []
            if ahead:
                sent.append(ahead)
                worker.send([ticket.task for ticket in ahead])
            self._deliver(sent[0], worker.receive())
            sent.popleft()

    def _has_spare_tasks(self) -> bool:
        return len(self._queue) > _SPARE_TASKS_PER_WORKER * self._size

    def _deliver(
        self, batch: list[Ticket[Result]], results: Sequence[Result | CompileError]
    ) -> None:
        for ticket, result in zip(batch, results, strict=True):
            ticket.result = result
            ticket.done.set()
        self._warm_since = self._warm_since or monotonic()
        if monotonic() - self._warm_since > _SECONDS_PER_WORKER:
            self._add_worker_if_behind()

    def _add_worker_if_behind(self) -> None:
        """Short sources can be slow too, with many targets or with spirv-opt."""
        with self._changed:
            if len(self._servers) < self._size and any(not each.taken for each in self._queue):
                self._grow(len(self._servers) + 1)

    def _take(self, room: int, wait: bool = True) -> list[Ticket[Result]]:
        """Wait for a task, and add the next ones while they fit. Returns none once closed."""
        batch: list[Ticket[Result]] = []
        with self._changed:
            while not self._closed:
                if not self._queue:
                    if batch or not wait:
                        return batch
                    self._changed.wait()
                elif self._queue[0].taken:
                    self._queue.popleft()
                else:
                    room -= self._queue[0].task.size
                    if batch and (room <= 0 or not self._has_spare_tasks()):
                        return batch
                    self._queue[0].taken = True
                    batch.append(self._queue.popleft())
        return []

    def _retire(self, batch: list[Ticket[Result]]) -> bool:
        """Hand back a batch for want of a worker. Returns whether no other thread is left."""
        with self._changed:
            for ticket in batch:
                ticket.taken = False
            self._queue.extendleft(reversed(batch))
            self._changed.notify_all()
            self._retired += 1
            return self._retired == len(self._servers)


def forked_map(
    work: Callable[[Any], Result], tasks: Sequence[Task], cores: int
) -> Iterator[Result | CompileError]:
    """Yield each task's outcome, in order. Neither `work` nor the arguments need be picklable."""
    size = min(cores, len(tasks)) if hasattr(os, "fork") else 0
    pool = Pool(lambda position: work(tasks[position].argument), size)
    with closing(pool):
        pool.fork_workers()
        numbered = (task._replace(argument=position) for position, task in enumerate(tasks))
        tickets = deque(pool.submit(numbered))
        while tickets:
            yield pool.wait(tickets.popleft())
    pool.join()  # The caller may fork again.


def usable_cores() -> int:
    if sys.platform == "linux":
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1
