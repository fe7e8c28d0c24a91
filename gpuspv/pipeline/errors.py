"""Errors of several targets, as one report."""

from __future__ import annotations

from collections.abc import Iterable

from gpuspv.diagnostics import CompileError, Diagnostic
from gpuspv.mlir.ir.op import Op
from gpuspv.targets import Target

_TARGET_NOTE = "while building for "


def for_target(error: CompileError, module: Op, target: Target) -> CompileError:
    """Name the target, and give the module's place to the diagnostics that have none."""
    placed = (
        each if each.place else module.error(each.message, *each.notes).diagnostics[0]
        for each in error.diagnostics
    )
    return CompileError(*placed).with_note(_TARGET_NOTE + target.name)


def merge(errors: Iterable[CompileError]) -> CompileError:
    """Join errors. One that several targets share shows once, and names them all."""
    targets_of: dict[Diagnostic, dict[str, None]] = {}
    for error in errors:
        for diagnostic in error.diagnostics:
            notes, names = diagnostic.notes, []
            if notes and notes[-1].startswith(_TARGET_NOTE):
                notes, names = notes[:-1], [notes[-1].removeprefix(_TARGET_NOTE)]
            targets_of.setdefault(diagnostic._replace(notes=notes), {}).update(dict.fromkeys(names))
    return CompileError(
        *(
            shared._replace(notes=(*shared.notes, _TARGET_NOTE + ", ".join(targets)))
            if targets
            else shared
            for shared, targets in targets_of.items()
        )
    )
