"""A source's index, which says what the source holds, and the job that makes it with the artefacts.

Workers import this module, so it must not import SCons.
"""

from __future__ import annotations

import json
from collections.abc import Sequence
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING, Any, NamedTuple, NotRequired, TypedDict

from gpuspv import foreign
from gpuspv.abi.manifest import Artefact, artefact_file
from gpuspv.build import fingerprints
from gpuspv.build.sources import SourceFile
from gpuspv.diagnostics import CompileError
from gpuspv.options import Options
from gpuspv.targets import Target, parse_target

if TYPE_CHECKING:
    from gpuspv.abi.interface import Interface
    from gpuspv.mlir.analysis.device import DeviceModule

NamedEnv = tuple[str, str, str]
"""A target's name, its variant, and the canonical text of its env, with its group if any."""

IN_GROUP = " in the group "


class ModuleSummary(TypedDict):
    name: str
    key: str
    digest: str
    targets: list[NamedEnv]
    left_out: list[str]
    """The variants, among the members of a group, that it does without."""


class SourceSummary(TypedDict):
    """The first line of a source's index. The second, which may be long, is its host program."""

    modules: list[ModuleSummary]
    interface: Interface | None
    """Only for a source of a library."""
    host_digest: str
    weights_digest: NotRequired[str]


class Job(NamedTuple):
    source: SourceFile
    imports: tuple[SourceFile, ...]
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
    weights: Sequence[bytes] = ()


def import_compiler() -> None:
    import_module("gpuspv.build.jobs")


def run(job: Job) -> Result:
    if foreign.is_binary(job.source.name):
        return _take_binary(job)
    from gpuspv.build import jobs
    from gpuspv.host.weights import take_weights

    modules: dict[str, ModuleSummary] = {}

    def targets_for(module: DeviceModule) -> Sequence[Target]:
        digest = module.digest(job.options)
        own = [named_env(target) for target in module.targets]
        modules[module.key] = ModuleSummary(
            name=module.name, key=module.key, digest=digest, targets=own, left_out=[]
        )
        return [
            _target(name, variant, env)
            for name, variant, env in job.targets or own
            if (artefact_file(job.stem, module.key, variant), digest, env) not in job.built
        ]

    compiled = jobs.run(job.source, job.imports, targets_for, job.options, job.glue)
    for module, target in compiled.left_out:
        modules[module.key]["left_out"].append(target.variant)
        modules[module.key]["left_out"].sort()  # The order of the targets is no input of an index.
    weights = take_weights(compiled.host_program)
    index = _write_index(list(modules.values()), compiled.interface, compiled.host_program)
    artefacts = {
        artefact_file(job.stem, each.record["module_key"], each.record["variant"]): each
        for each in compiled.artefacts
    }
    return Result(index, artefacts, compiled.error, weights)


def _take_binary(job: Job) -> Result:
    made = foreign.compile(job.source.name, job.source.data, job.options)
    record = made.artefact.record
    module = ModuleSummary(
        name=record["module"],
        key=record["module_key"],
        digest=made.digest,
        targets=[named_env(made.target)],
        left_out=[],
    )
    index = _write_index([module], made.interface if job.glue else None, {})
    return Result(index, {record["file"]: made.artefact}, None)


def is_index(data: bytes) -> bool:
    return data.startswith(b'{"modules": [') and b'"host_digest": "' in data


def read_summary(index: bytes) -> SourceSummary:
    summary: SourceSummary = json.loads(index.partition(b"\n")[0])
    return summary


def read_host_program(index: bytes) -> dict[str, Any]:
    program: dict[str, Any] = json.loads(index.partition(b"\n")[2])
    return program


def _write_index(
    modules: list[ModuleSummary], interface: Interface | None, host_program: dict[str, Any]
) -> bytes:
    program = json.dumps(host_program).encode()
    digest = fingerprints.of_bytes(program)
    summary: SourceSummary = {"modules": modules, "interface": interface, "host_digest": digest}
    if weights := host_program.get("weights"):
        summary["weights_digest"] = weights["digest"]
    return b"%s\n%s\n" % (json.dumps(summary).encode(), program)


@cache
def named_env(target: Target) -> NamedEnv:
    return target.name, target.variant, f"{target.env}{target.group and IN_GROUP}{target.group}"


@cache
def _target(name: str, variant: str, env: str) -> Target:
    env, _, group = env.partition(IN_GROUP)
    return Target(name, parse_target(env).env, variant, group)
