"""Builds a program that the cache lacks, through SCons."""

from __future__ import annotations

import json
import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any

from gpuspv import compiler
from gpuspv.abi.host import external_name
from gpuspv.diagnostics import CompileError, Diagnostic
from gpuspv.glue import Glue
from gpuspv.mlir import reader
from gpuspv.mlir.analysis.lookup import host_ops
from gpuspv.runner import cache
from gpuspv.runner.cache import Built
from gpuspv.runner.request import LIBRARY, SCAFFOLD, Request
from gpuspv.scons import fingerprints
from gpuspv.targets import parse_targets

_LONGEST_OPTIMISED = 4000  # statements


def build(request: Request, key: str) -> Built:
    unit = _read(request)
    targets = parse_targets(request.targets)
    program = compiler.host_program(unit)
    if not program:
        note = "write a func.func that launches the kernels, or build them with `gpuspv compile`"
        raise unit.roots[0].error("this file has no public host function", note)
    try:
        cache.directory().mkdir(parents=True, exist_ok=True)
        cache.prune()
        with tempfile.TemporaryDirectory(dir=cache.directory(), prefix="build-") as folder:
            scratch = Path(folder)
            _write_project(request, program, scratch)
            if log := _run_scons(request, scratch):
                # SCons saw a copy of the source, so have a kernel's error raised for the real one.
                compiler.build_all(unit, targets, request.options)
                raise CompileError(Diagnostic(f"the C of '{request.name}' did not build:\n{log}"))
            report = json.loads((scratch / "report.json").read_text())
            library = cache.store_library(scratch / report["library"])
            functions = compiler.interface(unit)["functions"]
            built = Built(library, functions, program["needs_context"], _has_kernel_output(unit))
            _remember(key, built, report["inputs"], scratch)
            return built
    except OSError as error:
        message = f"cannot build in '{cache.directory()}': {error.strerror}"
        note = "set GPUSPV_CACHE_DIR to a folder that you can write to"
        raise CompileError(Diagnostic(message, notes=(note,))) from None


def _read(request: Request) -> compiler.Unit:
    return compiler.read(reader.decode(request.name, request.text), glue=True)


def _has_kernel_output(unit: compiler.Unit) -> bool:
    ops = (op for module in unit.modules for op in module.op.nested())
    return any(op.name in ("gpu.printf", "vector.print") for op in ops)


def _is_worth_optimising(program: dict[str, Any]) -> bool:
    """C compilers take quadratic time to optimise a very long function."""
    return all(len(function["lines"]) <= _LONGEST_OPTIMISED for function in program["functions"])


def _write_project(request: Request, program: dict[str, Any], scratch: Path) -> None:
    shutil.copytree(SCAFFOLD, scratch, dirs_exist_ok=True, copy_function=shutil.copyfile)
    (scratch / "program.mlir").write_bytes(request.text)
    for position, text in enumerate(Glue(LIBRARY).defaults(program)):
        (scratch / f"default{position}.c").write_text(text)
    settings = {
        "targets": request.targets,
        "options": request.options._asdict(),
        "link": request.link,
        "toolchain": request.toolchain,
        "optimise": _is_worth_optimising(program),
    }
    (scratch / "request.json").write_text(json.dumps(settings))


def _run_scons(request: Request, scratch: Path) -> str | None:
    """Return what SCons printed if it failed."""
    shared_runtime = cache.directory() / f"runtime-{request.runtime_key()}.a"
    with suppress(FileNotFoundError):
        shutil.copyfile(shared_runtime, scratch / "runtime.a")
        cache.mark_used(shared_runtime)
    reused = (scratch / "runtime.a").exists()
    search_path = [str(fingerprints.PACKAGE.parent), *filter(None, [os.getenv("PYTHONPATH")])]
    finished = subprocess.run(
        [sys.executable, "-m", "SCons", "--silent", "--no-site-dir", f"-j{os.cpu_count() or 1}"],
        cwd=scratch,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(search_path), "SCONSFLAGS": ""},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        errors="replace",
    )
    if finished.returncode != 0:
        return finished.stdout.rstrip() or f"SCons exited with status {finished.returncode}"
    if not reused:
        (scratch / "runtime.a").replace(shared_runtime)
    return None


def _remember(key: str, built: Built, inputs: list[str], scratch: Path) -> None:
    """Store nothing if a linked file changed during the build, which may have seen either text."""
    digests = {path: cache.digest_of(Path(path)) for path in inputs}
    started = (scratch / "request.json").stat().st_ctime_ns
    if all(os.stat(path).st_ctime_ns <= started for path in inputs):
        cache.store(key, built, digests, scratch)


def explain_load_failure(request: Request, error: OSError) -> CompileError:
    """Point at the declaration that nothing defines, if that is why a library does not load."""
    undefined = str(error).rpartition(" ")[2]
    for root in _read(request).roots:
        for op in host_ops(root):
            name = op.string("sym_name") or ""
            symbol = external_name(name)
            if op.name == "func.func" and undefined in (symbol, name):
                note = f"define {symbol} in a C file, and pass that with --link or link=[...]"
                return op.error(f"nothing defines the external function '{name}'", note)
    return CompileError(Diagnostic(f"cannot load the build of '{request.name}': {error}"))
