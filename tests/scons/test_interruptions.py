"""Workers, and builds that end badly."""

import os
import resource
import signal
import time
from pathlib import Path

import pytest

from gpuspv.build.pool import BYTES_PER_WORKER
from tests.scons.project import Project, fake_program, module

SCONSTRUCT = 'env.Spirv(Glob("*.mlir"), validate=True)'
PADDING = "//" + " " * BYTES_PER_WORKER


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


@pytest.mark.parametrize("ending", ["Ctrl-C", "killed worker", "SIGKILL"])
def test_two_workers_run_at_once_and_none_outlives_the_build(project, tmp_path, ending):
    project.write({"SConstruct": SCONSTRUCT} | {f"{n}.mlir": module(n) + PADDING for n in "ab"})
    # Each worker stays in the middle of its job, for as long as it lives.
    script = "touch $PPID.pid; while kill -0 $PPID && [ ! -e go ]; do sleep 0.05; done"
    stall = fake_program(tmp_path / "bin", "spirv-val", script)
    with project.start("-j2", variables=stall, start_new_session=True) as scons:
        try:
            wait_until(lambda: len(project.files("*.pid")) == 2)
            workers = [int(name.removesuffix(".pid")) for name in project.files("*.pid")]
            assert scons.pid not in workers
            if ending == "Ctrl-C":
                os.killpg(scons.pid, signal.SIGINT)
            elif ending == "SIGKILL":
                scons.kill()
            else:
                for worker in workers:
                    os.kill(worker, signal.SIGKILL)
            _, stderr = scons.communicate(timeout=120)
            wait_until(lambda: not any(map(is_running, workers)))
        finally:
            (project / "go").touch()
    assert scons.returncode != 0
    assert "Traceback" not in stderr
    assert ("got signal 9" in stderr) == (ending == "killed worker")
    assert project.build("-j2").ending(".spv") == {"a.a.vulkan1.0.spv", "b.b.vulkan1.0.spv"}


@pytest.mark.parametrize(("jobs", "has_worker"), [("-j1", False), ("-j4", True)])
def test_a_small_build_has_a_worker_only_if_a_core_is_free(project, tmp_path, jobs, has_worker):
    project.write({"SConstruct": SCONSTRUCT, "a.mlir": module("a"), "b.mlir": module("b")})
    spy = fake_program(tmp_path / "bin", "spirv-val", "touch $PPID.pid")
    with project.start(jobs, variables=spy) as scons:
        scons.communicate(timeout=120)
    assert (f"{scons.pid}.pid" not in project.files("*.pid")) == has_worker
    assert project.files("*.pid")


def test_scons_is_not_forked_while_it_has_another_thread(project):
    sconstruct = """
import os, threading, time
threading.Thread(target=time.sleep, args=[600], daemon=True).start()
os.register_at_fork(before=lambda: open("forked", "w").close())
env.Spirv("a.mlir")
"""
    built = project.write({"SConstruct": sconstruct, "a.mlir": module("a")}).build("-j2")
    assert built.ending(".spv", "forked") == {"a.a.vulkan1.0.spv"}


def test_a_worker_joins_when_small_sources_prove_slow(project, tmp_path):
    project.write({"SConstruct": SCONSTRUCT} | {f"{n}.mlir": module(n) for n in "abcd"})
    # The third job cannot end until another process has taken the fourth.
    script = (
        "touch $PPID.pid; echo >> jobs; sleep 0.3\n"
        "while [ $(wc -l < jobs) -eq 3 ] && [ $((n += 1)) -lt 1000 ]; do sleep 0.05; done"
    )
    project.build("-j2", variables=fake_program(tmp_path / "bin", "spirv-val", script))
    assert len(project.files("*.pid")) == 2


def test_workers_serve_many_calls_of_one_source_each(project, tmp_path):
    sources = {f"k{number}.mlir": module("k", number) for number in range(120)}
    each = 'for source in Glob("*.mlir"): env.Spirv(source)'
    project.write({"SConstruct": each} | sources).build("-j2")
    together = Project(tmp_path / "together")
    together.write({"SConstruct": 'env.Spirv(Glob("*.mlir"))'} | sources).build()
    assert project.contents() | {"SConstruct": b""} == together.contents() | {"SConstruct": b""}


def test_an_error_found_by_a_worker_is_located(project):
    project.write({"SConstruct": SCONSTRUCT, "a.mlir": module("a", "1.0", type="f64") + PADDING})
    assert project.build("-j2", status=2).stderr.startswith("a.mlir:")


def test_an_edit_undone_after_sigkill_is_rebuilt(versioned):
    sconstruct = """
import os
app = env.SharedLibrary("app", env.SpirvLibrary("demo", "a.mlir", runtime=False))
if ARGUMENTS.get("die"):
    env.Command("last", app, lambda **_: os.kill(os.getpid(), 9))
"""
    versioned.write({"SConstruct": sconstruct, "a.mlir": module("one")}).build()
    before = versioned.contents()
    versioned.write({"a.mlir": module("one", 2) + module("two")})
    assert "libapp.so" in versioned.build("die=1", status=-signal.SIGKILL).remade
    versioned.write({"a.mlir": module("one")}).build()
    assert versioned.contents() == before


def test_a_write_that_fails_leaves_no_partial_file(project):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (300, 300))

    project.write({"SConstruct": 'env.Spirv("a.mlir")', "a.mlir": module("one")}).build()
    before = project.contents()
    (project / "a.one.vulkan1.0.spv").unlink()
    with project.start(preexec_fn=limit_file_size) as scons:
        _, stderr = scons.communicate(timeout=120)
    assert "[a.one.vulkan1.0.spv]" in stderr
    assert "File too large" in stderr
    assert project.files("*.spv") == set()
    project.build()
    assert project.contents() == before
