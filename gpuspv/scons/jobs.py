"""The work on one source: read it once, and lower whatever is not built yet.

A job touches no file, so it may run in any process, and before SCons asks for it.
"""

from __future__ import annotations

import hashlib
import json
from functools import cache
from typing import TYPE_CHECKING, Any, NamedTuple, TypedDict

from gpuspv.abi.manifest import Artefact, artefact_file
from gpuspv.diagnostics import CompileError
from gpuspv.options import Options
from gpuspv.targets import Target, parse_target

if TYPE_CHECKING:
    from gpuspv.abi.interface import Interface

NamedEnv = tuple[str, str, str]
"""A target's name, its variant, and the canonical text of its env."""


class ModuleSummary(TypedDict):
    name: str
    key: str
    digest: str
    targets: list[NamedEnv]


class Summary(TypedDict):
    """The first line of a source's index. The second, which may be long, is its host program."""

    modules: list[ModuleSummary]
    interface: Interface | None
    """Only for a source of a library."""
    host_digest: str


class Job(NamedTuple):
    name: str
    text: bytes
    stem: str
    targets: tuple[NamedEnv, ...]
    options: Options
    glue: bool
    built: frozenset[tuple[str, str, str]]
    """The file, module digest and env of each artefact that needs no lowering."""


class Result(NamedTuple):
    index_data: bytes
    """Empty when the source as a whole failed."""
    artefacts: dict[str, Artefact]
    error: CompileError | None


def run(job: Job) -> Result:
    from gpuspv import compiler
    from gpuspv.mlir import reader

    try:
        unit = compiler.read(reader.decode(job.name, job.text), glue=job.glue, options=job.options)
    except CompileError as error:
        return Result(b"", {}, error)

    modules: list[ModuleSummary] = []
    artefacts: dict[str, Artefact] = {}
    errors: list[CompileError] = []
    for module in unit.modules:
        digest = module.digest(job.options)
        own = [named_env(target) for target in module.targets]
        modules.append({"name": module.name, "key": module.key, "digest": digest, "targets": own})
        wanted = {
            file: _target(name, variant, env)
            for name, variant, env in job.targets or own
            if (file := artefact_file(job.stem, module.key, variant), digest, env) not in job.built
        }
        if not wanted:
            continue
        outcomes = compiler.build(unit, module, list(wanted.values()), job.options)
        for file, outcome in zip(wanted, outcomes, strict=True):
            if isinstance(outcome, CompileError):
                errors.append(outcome)
            else:
                artefacts[file] = outcome

    try:
        interface = compiler.interface(unit) if job.glue else None
        host_program = compiler.host_program(unit) if job.glue else {}
    except CompileError as error:
        return Result(b"", {}, compiler.merge([*errors, error]))
    index = _write_index(modules, interface, host_program)
    return Result(index, artefacts, compiler.merge(errors) if errors else None)


def read_summary(index: bytes) -> Summary:
    summary: Summary = json.loads(index.partition(b"\n")[0])
    return summary


def read_host_program(index: bytes) -> dict[str, Any]:
    program: dict[str, Any] = json.loads(index.partition(b"\n")[2])
    return program


def _write_index(
    modules: list[ModuleSummary], interface: Interface | None, host_program: dict[str, Any]
) -> bytes:
    program = json.dumps(host_program).encode()
    digest = hashlib.sha256(program).hexdigest()
    summary: Summary = {"modules": modules, "interface": interface, "host_digest": digest}
    return b"%s\n%s\n" % (json.dumps(summary).encode(), program)


@cache
def named_env(target: Target) -> NamedEnv:
    return target.name, target.variant, str(target.env)


@cache
def _target(name: str, variant: str, env: str) -> Target:
    return Target(name, parse_target(env).env, variant)
