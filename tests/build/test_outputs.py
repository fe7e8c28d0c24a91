"""The ledger of outputs, under other processes and sudden ends."""

import os
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from gpuspv import CompileError
from gpuspv.build.outputs import LEDGER, Outputs
from tests.support.commands import run

KILLED_AT_A_STEP = """
import os, sys
from gpuspv.build.outputs import Outputs
steps = iter(range(int(sys.argv[1])))
def step(event, _):
    if event in ("open", "os.rename", "os.remove", "fcntl.flock") and next(steps, None) is None:
        os._exit(0)
outputs = Outputs(".")
import fcntl
sys.addaudithook(step)
outputs.update({"kept": b"second", "new": b"second"}, stale=["gone"])
outputs.close()
os.write(1, b"finished")
"""


def update(folder, files, stale=()):
    with closing(Outputs(str(folder))) as outputs:
        outputs.update(files, stale)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_a_process_killed_at_any_step_leaves_only_what_the_next_can_replace(tmp_path):
    last = {"kept": b"third", "new": b"third"}
    update(tmp_path / "clean", last)
    for step in range(100):
        folder = tmp_path / str(step)
        update(folder, {"kept": b"first", "gone": b"first"})
        finished = run(sys.executable, "-c", KILLED_AT_A_STEP, step, cwd=folder).stdout
        update(folder, last, stale=["gone"])
        assert contents(folder) == contents(tmp_path / "clean")
        if finished:
            break
    assert 10 < step < 99


def test_concurrent_writers_lose_no_record(tmp_path):
    def write_many(writer):
        for turn in range(40):
            update(tmp_path, {f"own{writer}": b"%d" % turn, "shared": b"%d %d" % (writer, turn)})

    with ThreadPoolExecutor(4) as threads:
        list(threads.map(write_many, range(4)))
    update(tmp_path, {}, stale=["shared", *(f"own{writer}" for writer in range(4))])
    assert contents(tmp_path) == {}


@pytest.mark.parametrize("name", ["a\nb", "é \\ #", "\udcff", "a\rb"])
def test_any_name_is_remembered(tmp_path, name):
    update(tmp_path, {name: b"first"})
    update(tmp_path, {name: b"second"})
    assert (tmp_path / name).read_bytes() == b"second"


def test_a_line_that_was_cut_short_spoils_no_other(tmp_path):
    update(tmp_path, {"a": b"first"})
    with open(tmp_path / LEDGER, "ab") as ledger:
        ledger.write(b"0123")
    Outputs(str(tmp_path)).update({"b": b"first"})
    update(tmp_path, {"a": b"second", "b": b"second"})
    assert b"0123\n" not in (tmp_path / LEDGER).read_bytes()


@pytest.mark.parametrize(
    ("make", "reason"),
    [
        (lambda path: path.write_text("mine"), "gpuspv did not write it"),
        (lambda path: path.touch(), "gpuspv did not write it"),
        (lambda path: path.mkdir(), "it is a folder"),
        (lambda path: path.symlink_to("ours"), "it is a link"),
        (lambda path: path.symlink_to("nowhere"), "it is a link"),
        (os.mkfifo, "it is not a plain file"),
    ],
)
def test_what_is_in_the_way_stays_and_nothing_is_written(tmp_path, make, reason):
    update(tmp_path, {"ours": b"first"})
    make(tmp_path / "taken")
    before = os.lstat(tmp_path / "taken")
    with pytest.raises(CompileError, match=f"taken' is in the way, and {reason}"):
        update(tmp_path, {"ours": b"second", "taken": b"first"})
    update(tmp_path, {}, stale=["taken"])
    assert os.lstat(tmp_path / "taken").st_ctime_ns == before.st_ctime_ns
    assert (tmp_path / "ours").read_bytes() == b"first"
    assert set(os.listdir(tmp_path)) == {LEDGER, "ours", "taken"}


def test_a_hard_link_keeps_its_contents(tmp_path):
    update(tmp_path, {"a": b"first"})
    os.link(tmp_path / "a", tmp_path / "backup")
    update(tmp_path, {"a": b"second"})
    assert (tmp_path / "backup").read_bytes() == b"first"


@pytest.mark.parametrize("text", ["mine", "\nmine", "#\nmine"])
def test_a_file_with_the_ledgers_name_stays(tmp_path, text):
    (tmp_path / LEDGER).write_text(text)
    with pytest.raises(CompileError, match="is in the way"):
        update(tmp_path, {"a": b"first"})
    assert contents(tmp_path) == {LEDGER: text.encode()}
