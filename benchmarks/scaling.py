"""Each feature at a size and at ten times that. The peer is linear growth from the smaller.

The figures are CPU times. Start-up makes the smaller cost more, so linear work has a ratio over 1.
"""

import json
import resource
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import gpuspv
from benchmarks import scaling_sources as sources
from benchmarks.rows import Row
from benchmarks.scons_project import OURS, Project
from benchmarks.timing import SCONS, SCRIPTS, run, scratch
from tests.support.tools import ROOT, environment

FACTOR = 10
GOAL = 1 / 1.5
"""Quadratic work would have a tenth."""
TARGETS = ["vulkan1.1", "opencl2.2"]

Measure = Callable[[int], float]
Write = Callable[[int], sources.Files]


def _cpu_seconds(work: Callable[[], object]) -> float:
    """Of this process and of its children."""

    def now() -> float:
        children = resource.getrusage(resource.RUSAGE_CHILDREN)
        return time.process_time() + children.ru_utime + children.ru_stime

    start = now()
    work()
    return now() - start


def _written(files: sources.Files, folder: Path) -> tuple[str, list[str]]:
    """Return the source and its imports."""
    for name, content in files.items():
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    source, *others = files
    return source, [name for name in others if name.endswith(".mlir")]


def _python(write: Write, size: int, checked: bool = False) -> float:
    with scratch() as folder:
        source, imports = _written(write(size), folder)
        paths = [folder / name for name in imports]
        work = partial(gpuspv.compile, folder / source, TARGETS, imports=paths, checked=checked)
        return min(_cpu_seconds(work) for _ in range(2))


def _scons(write: Write, size: int) -> float:
    with scratch() as folder:
        source, imports = _written(write(size), folder)
        call = f"env.Spirv('out', {source!r}, targets={TARGETS}, imports={imports})"
        (folder / "SConstruct").write_text(f"env = Environment(tools=['gpuspv'])\n{call}\n")
        return _cpu_seconds(partial(run, SCONS, folder))


def _command_and_c(write: Write, size: int) -> float:
    with scratch() as folder:
        source, _ = _written(write(size), folder)
        compiling = [str(SCRIPTS / "gpuspv"), "compile", source, "--glue=demo", "-o", "."]
        commands = compiling, ["cc", "-O1", "-c", "demo.main.c"]
        return _cpu_seconds(lambda: [run(command, folder) for command in commands])


BUILDS: list[tuple[str, int, Measure]] = [
    ("Python: kernels", 100, partial(_python, sources.kernels)),
    ("Python: modules", 100, partial(_python, sources.modules)),
    ("Python: kernels with variants", 50, partial(_python, sources.variants)),
    ("Python: function variants in one kernel", 20, partial(_python, sources.function_variants)),
    ("Python: specialized kernels", 50, partial(_python, sources.specialized)),
    ("Python: checked accesses", 200, partial(_python, sources.accesses, checked=True)),
    ("Python: assertions", 200, partial(_python, sources.assertions)),
    ("Python: fused tensor ops", 200, partial(_python, sources.fused_ops)),
    ("Python: functions in a .spv", 200, partial(_python, sources.shader)),
    ("SCons: imports", 50, partial(_scons, sources.imports)),
    ("SCons: imports in a chain", 50, partial(_scons, sources.import_chain)),
    ("SCons: includes of a template", 50, partial(_scons, sources.template)),
    ("Command and C: layers of a network", 60, partial(_command_and_c, sources.layers)),
    ("Command and C: launches", 50, partial(_command_and_c, sources.launches)),
    ("Command and C: host functions", 30, partial(_command_and_c, sources.host_functions)),
    ("Command and C: arguments", 20, partial(_command_and_c, sources.arguments)),
]
PROJECT_STEPS = {
    "cold build": Project.cold_build,
    "null build": Project.build,
    "one edit": Project.edit_and_build,
}


def _row(work: str, size: int, few: float, many: float) -> Row:
    return Row(f"{work}, {size * FACTOR:,}", many, few * FACTOR, GOAL)


def measure() -> Iterator[Row]:
    for work, size, seconds in BUILDS:
        yield _row(work, size, seconds(size), seconds(size * FACTOR))
    with scratch() as folder:
        projects = [Project(folder / str(size), OURS, size) for size in (200, 200 * FACTOR)]
        for name, step in PROJECT_STEPS.items():
            few, many = (_cpu_seconds(partial(step, project)) for project in projects)
            yield _row(f"SCons: {name}, sources", 200, few, many)
        variables = environment("vulkan") | {"VK_INSTANCE_LAYERS": ""}
        variables |= {"GPUSPV_CACHE_DIR": str(folder), "MESA_SHADER_CACHE_DISABLE": "true"}
        command = [sys.executable, "-m", "benchmarks.scaling_runs", str(FACTOR)]
        for line in subprocess.check_output(command, cwd=ROOT, env=variables).splitlines():
            yield _row(*json.loads(line))
