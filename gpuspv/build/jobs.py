"""The work on one source: read it once, and lower it for all the targets that need that.

A job writes no file, so it may run in any process, and before anything asks for it.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

from gpuspv import compiler, foreign
from gpuspv.abi.interface import Interface
from gpuspv.abi.manifest import Artefact
from gpuspv.build.sources import SourceFile, imported
from gpuspv.build.tasks import Task
from gpuspv.diagnostics import CompileError
from gpuspv.mlir.analysis.device import DeviceModule
from gpuspv.options import Options
from gpuspv.targets import Target

_Outcome = Artefact | CompileError | None


class Compiled(NamedTuple):
    unit: compiler.Unit
    artefacts: list[Artefact]
    """By module, then by target, without those that failed."""
    left_out: list[tuple[DeviceModule, Target]]
    """The members of a group that a module does without."""
    interface: Interface | None
    host_program: dict[str, Any]
    error: CompileError | None
    """Why artefacts are missing."""


def run(
    source: SourceFile,
    imports: tuple[SourceFile, ...],
    targets_for: Callable[[DeviceModule], Sequence[Target]],
    options: Options,
    glue: bool,
    cores: int = 1,
) -> Compiled:
    """Compile a source, with its host side if `glue` is set. Raises if it fails as a whole."""
    unit = compiler.read(source.source(), glue, options, imported(imports))
    wanted = {module: targets for module in unit.modules if (targets := targets_for(module))}
    if cores > 1:
        outcomes = _lower_in_workers(unit, wanted, options, cores)
    else:
        outcomes = [
            outcome
            for module, targets in wanted.items()
            for outcome in compiler.build(unit, module, targets, options)
        ]
    errors = [outcome for outcome in outcomes if isinstance(outcome, CompileError)]
    try:
        interface = compiler.interface(unit) if glue else None
        host_program = compiler.host_program(unit) if glue else {}
    except CompileError as error:
        raise compiler.merge([*errors, error]) from None
    artefacts = [outcome for outcome in outcomes if isinstance(outcome, Artefact)]
    merged = compiler.merge(errors) if errors else None
    pairs = ((module, target) for module in wanted for target in wanted[module])
    left_out = [pair for pair, outcome in zip(pairs, outcomes, strict=True) if outcome is None]
    return Compiled(unit, artefacts, left_out, interface, host_program, merged)


def locate_clashes(
    files: Iterable[SourceFile], imports: tuple[SourceFile, ...], options: Options
) -> None:
    """Raise a library's clashes of C names with their places, if the sources have any."""
    sources = (file.source() for file in files if not foreign.is_binary(file.name))
    compiler.locate_clashes(sources, options, imported(imports))


def _lower_in_workers(
    unit: compiler.Unit, wanted: dict[DeviceModule, Sequence[Target]], options: Options, cores: int
) -> list[_Outcome]:
    from gpuspv.build.pool import forked_map

    shares = [(module, group) for module in wanted for group in _split(wanted[module])]
    size = len(unit.source.text) // max(len(shares), 1)
    tasks = [Task(f"@{module.name}", size, (module, group)) for module, group in shares]
    results = forked_map(
        lambda share: compiler.build(unit, share[0], share[1], options), tasks, cores
    )
    outcomes: dict[tuple[DeviceModule, Target], _Outcome] = {}
    for (module, group), result in zip(shares, results, strict=True):
        for position, target in enumerate(group):
            outcomes[module, target] = (
                result if isinstance(result, CompileError) else result[position]
            )
    return [outcomes[module, target] for module in wanted for target in wanted[module]]


def _split(targets: Sequence[Target]) -> list[list[Target]]:
    """Keep one API's targets together, as they have the most in common; or else halve them."""
    vulkan = [target for target in targets if target.env.api == "vulkan"]
    groups = [vulkan, [target for target in targets if target not in vulkan]]
    if not all(groups):
        groups = [list(targets[::2]), list(targets[1::2])]
    return [group for group in groups if group]
