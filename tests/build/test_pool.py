"""Workers that die, and systems that allow none."""

import sys

import pytest

from tests.support.commands import run

SQUARES = """
import errno, os, subprocess, threading
from gpuspv.build.pool import Pool, forked_map
from gpuspv.build.tasks import Task

def refuse(*_, **__):
    raise OSError(errno.EAGAIN, "Resource temporarily unavailable")

def refuse_thread(_):
    raise RuntimeError("can't start new thread")

def fork_once(fork=os.fork):
    os.fork = refuse
    return fork()

tasks = [Task(f"task {n}", 1_000_000, n) for n in range(6)]
%s
try:
    os.wait()
except ChildProcessError:
    print("no worker is left")
"""


def test_a_worker_that_dies_fails_its_task_alone_and_leaves_no_other_behind():
    work = "lambda n: os._exit(9) if n in (2, 3) else n * n"
    script = SQUARES % f"print(*forked_map({work}, tasks, cores=2), sep='\\n')"
    stopped = "gpuspv: error: a worker stopped while compiling task %d\nnote: its exit status was 9"
    expected = ["0", "1", stopped % 2, stopped % 3, "16", "25", "no worker is left\n"]
    assert run(sys.executable, "-c", script).stdout == "\n".join(expected)


@pytest.mark.parametrize("fork", ["refuse", "fork_once"])
@pytest.mark.parametrize("thread", ["refuse_thread", "threading.Thread.start"])
def test_the_work_is_done_where_there_are_no_more_processes_or_threads(fork, thread):
    limits = f"os.fork, threading.Thread.start = {fork}, {thread}\n"
    script = SQUARES % f"{limits}print(*forked_map(lambda n: n * n, tasks, cores=3))"
    assert run(sys.executable, "-c", script).stdout == "0 1 4 9 16 25\nno worker is left\n"


def test_the_work_is_done_where_no_interpreter_can_be_started():
    steps = (
        "subprocess.Popen = refuse\npool = Pool(abs, 3)\nprint(*map(pool.wait, pool.submit(tasks)))"
    )
    assert run(sys.executable, "-c", SQUARES % steps).stdout == "0 1 2 3 4 5\nno worker is left\n"
