"""A first `gpuspv run` and a first small library, beside gpuspv 0.1 from Git's history."""

import compileall
import os
import sys
from collections.abc import Callable, Iterator
from functools import partial
from itertools import count
from pathlib import Path
from unittest.mock import patch

from benchmarks.kernel_generator import write_sources
from benchmarks.programs import LIBRARY
from benchmarks.rows import Row
from benchmarks.timing import SCONS, Cost, fastest, run, scratch
from tests.support.tools import ROOT, environment

RELEASE = "d848031"

PROGRAM = """
func.func @main() -> f32 {
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  %count = arith.constant 64 : index
  %factor = arith.constant FACTOR.0 : f32
  %data = memref.alloc() : memref<64xf32>
  scf.for %i = %zero to %count step %one {
    memref.store %factor, %data[%i] : memref<64xf32>
  }
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %one, %gy = %one, %gz = %one)
             threads(%tx, %ty, %tz) in (%sx = %count, %sy = %one, %sz = %one) {
    %old = memref.load %data[%tx] : memref<64xf32>
    %new = arith.mulf %old, %factor : f32
    memref.store %new, %data[%tx] : memref<64xf32>
    gpu.terminator
  }
  %first = memref.load %data[%zero] : memref<64xf32>
  memref.dealloc %data : memref<64xf32>
  return %first : f32
}
"""

_numbers = count(2)


def _release(folder: Path) -> Path:
    """Return a folder that holds the package as an installation would."""
    run(["git", "archive", f"--output={folder / 'release.tar'}", RELEASE], ROOT)
    release = folder / "release"
    release.mkdir()
    run(["tar", "xf", "../release.tar", "gpuspv", "templates"], release)
    (release / "templates").rename(release / "gpuspv" / "templates")
    compileall.compile_dir(release, quiet=1)
    return release


def _run(project: Path) -> Cost:
    (project / "new.mlir").write_text(PROGRAM.replace("FACTOR", str(next(_numbers))))
    return run([sys.executable, "-m", "gpuspv", "run", "new.mlir"], project)


def _library(project: Path) -> Cost:
    write_sources(project, 1)
    (project / "SConstruct").write_text(LIBRARY.replace("demo", f"demo{next(_numbers)}"))
    return run(SCONS, project)


def _in_new_project(work: Callable[[Path], Cost], checkout: Path, cache: Path | None) -> Cost:
    with scratch() as project, scratch() as empty:
        variables = {"PYTHONPATH": str(checkout), "GPUSPV_CACHE_DIR": str(cache or empty)}
        with patch.dict(os.environ, environment("lavapipe"), VK_INSTANCE_LAYERS="", **variables):
            return work(project)


def measure() -> Iterator[Row]:
    with scratch() as folder:
        checkouts = {"ours": ROOT, "theirs": _release(folder)}
        for name, work in [("gpuspv run of a new file", _run), ("Cold one-file library", _library)]:
            # With a cache, the first round fills it, from another file or project.
            for state, is_kept in [("cache in use", True), ("empty cache", False)]:
                attempts = (
                    partial(_in_new_project, work, checkout, folder / side if is_kept else None)
                    for side, checkout in checkouts.items()
                )
                ours, theirs = fastest(4, *attempts)
                yield Row(f"{name}, {state}, beside 0.1", ours.seconds, theirs.seconds, goal=2)
