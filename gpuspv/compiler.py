"""The pipeline: read a source, run the passes, and lower each module for each target."""

from __future__ import annotations

import os
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence
from itertools import compress
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from gpuspv import host, lowering
from gpuspv.abi.cnames import Scope, c_name_part
from gpuspv.abi.interface import (
    RENAME_NOTE,
    Interface,
    KernelInterface,
    ModuleInterface,
    clashes,
    public_functions,
)
from gpuspv.abi.manifest import Artefact, ArtefactRecord, artefact_file
from gpuspv.diagnostics import CompileError, Diagnostic, Source
from gpuspv.mlir import reader
from gpuspv.mlir.analysis.device import DeviceModule, Kernel, device_modules
from gpuspv.mlir.analysis.lookup import host_ops
from gpuspv.mlir.ir.op import Op, UnknownOp
from gpuspv.options import Options, options_from
from gpuspv.passes import manager
from gpuspv.passes.copies import standalone_copy
from gpuspv.passes.manager import Pass
from gpuspv.passes.tensors.schedules.device import device_of
from gpuspv.targets import Target, TargetEnv, parse_targets

if TYPE_CHECKING:
    from gpuspv.mlir.passes import ModuleOp

_VIEWS = [f"memref.{name}" for name in ("subview", "transpose", "expand_", "collapse_", "reshape")]
_TENSOR_CODE = ("tensor", "unranked_tensor", "linalg.", "bufferization.", "ml_program.")

# First the whole file, host code included.
FILE_PASSES = [
    Pass("tensors", "tensors.program:lower_tensors", _TENSOR_CODE),
    Pass("map-loops", "tensors.mapped_loops:map_loops", ("mapping",)),
    Pass("outline", "outline:outline", ("gpu.launch",)),
    Pass("expand-complex", "expand.complex.rules:expand_complex", ("complex",)),
    Pass("specialize", "specialize:specialize", ("gpu.launch_func",)),
]
# These also run on each host function, when it is translated.
EXPANSIONS = [
    Pass("expand", "expand.rules:expand", ("affine.", "scf.parallel", "scf.forall", *_VIEWS)),
    Pass("expand-vectors", "expand.vectors.rules:expand_vectors", ("vector",)),
    Pass("expand-f8", "expand.byte_floats:expand_byte_floats", ("f8",)),
]
# Then each gpu.module, once for all its targets. What this leaves is the module's rebuild key.
MODULE_PASSES = [
    *EXPANSIONS,
    Pass("fold", "fold:fold_constants"),
    Pass("bound-allocations", "expand.allocations:bound_allocations", ("memref.alloc",)),
    Pass("hoist", "hoist:hoist_invariants"),
    Pass("cse", "cse:merge_common_subexpressions"),
    Pass("dead-code", "dead_code:remove_dead_code"),
    Pass("dead-symbols", "dead_code:remove_dead_symbols"),
]
# Then a copy of the module, for the targets that a pass has something to decide for.
TARGET_PASSES = [
    Pass("schedule", "tensors.schedules.choice:schedule_kernels", ("gpuspv.fused",), device_of),
    Pass("check-bounds", "faults.bounds:check_bounds", ("memref",), lambda _, o: o.checked),
    Pass("lower-faults", "faults.assertions:lower_faults", ("cf.assert", "gpuspv.checked")),
]

PASS_NAMES = ["read", *(each.name for each in FILE_PASSES + MODULE_PASSES + TARGET_PASSES)]

_DEFAULTS = Options()
_TARGET_NOTE = "while building for "


class Unit(NamedTuple):
    """One source, after the passes that all targets share."""

    source: Source
    stem: str
    roots: list[Op]
    modules: list[DeviceModule]

    @property
    def file_name(self) -> str:
        """The source's name without its folder, which would make outputs differ by checkout."""
        return os.path.basename(self.source.name)


def compile(
    source: os.PathLike[str] | str | ModuleOp,
    targets: Iterable[str] | str | None = None,
    **options: int,
) -> list[Artefact]:
    """Compile a file, MLIR text or an xDSL module, in memory.

    Returns one artefact for each `gpu.module` and target, in that order. Without `targets`, the
    source chooses them. `options` are the fields of `Options`. Raises one `CompileError` that
    holds every error.
    """
    checked = options_from(options)
    chosen = parse_targets([targets] if isinstance(targets, str) else targets or ())
    with reader.paused_collection():
        return build_all(read(source, options=checked), chosen, checked)


def read(
    source: os.PathLike[str] | str | Source | ModuleOp,
    glue: bool = False,
    options: Options = _DEFAULTS,
) -> Unit:
    """Read a source. With `glue`, host functions are of use even if it has no kernel."""
    source = _as_source(source)
    roots = reader.read(source, options.mlir_version)
    for root in roots:
        manager.show("read", root)
        manager.run(FILE_PASSES, root)
    modules = device_modules(roots)
    for module in modules:
        manager.run(MODULE_PASSES, module.op)
    modules = [module.rewritten(module.op) for module in modules]
    if not modules and not (glue and host.signatures(roots)):
        raise _no_kernel(source, roots)
    return Unit(source, _stem(source), roots, modules)


def build_all(unit: Unit, targets: Sequence[Target], options: Options) -> list[Artefact]:
    """Build each module for `targets`, or for its own if there are none."""
    return artefacts_among(
        result
        for module in unit.modules
        for result in build(unit, module, targets or module.targets, options)
    )


def artefacts_among(results: Iterable[Artefact | CompileError]) -> list[Artefact]:
    """Return the artefacts if nothing failed, or else raise all the errors."""
    listed = list(results)
    if errors := [result for result in listed if isinstance(result, CompileError)]:
        raise merge(errors)
    return [result for result in listed if isinstance(result, Artefact)]


def build(
    unit: Unit, module: DeviceModule, targets: Sequence[Target], options: Options
) -> list[Artefact | CompileError]:
    """Return an artefact, or the reason why there is none, for each target."""
    results: list[Artefact | CompileError] = []
    outcomes = _lower(module, [target.env for target in targets], options)
    for target, lowered in zip(targets, outcomes, strict=True):
        try:
            if isinstance(lowered, CompileError):
                raise lowered
            binary = _run_tools(lowered.binary, target, options)
            results.append(Artefact(_record(unit, module, target, lowered), binary))
        except CompileError as error:
            results.append(_placed(error, module.op).with_note(_TARGET_NOTE + target.name))
    return results


def ir_after(name: str, source: Path | str, targets: Sequence[Target], options: Options) -> str:
    """Return the IR as one of `PASS_NAMES` leaves it, in parts between `// -----` lines."""
    from gpuspv.mlir.syntax.printer import print_parts

    parts: list[Op] = []

    def keep(passed: str, op: Op) -> None:
        if passed == name:
            parts.append(op.clone())

    with manager.observing(keep):
        unit = read(source, glue=True, options=options)
        if any(each.name == name for each in TARGET_PASSES):
            for module in unit.modules:
                for target in targets or module.targets:
                    _for_target(module, _choices(target.env, options))
    return print_parts(parts)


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


def interface(unit: Unit) -> Interface:
    """Return all that a library's header needs of this source."""
    c_names = iter(_dispatch_names(unit.modules))
    modules = [
        ModuleInterface(
            name=module.name,
            key=module.key,
            kernels=[
                KernelInterface(c_name=next(c_names), signature=kernel.signature)
                for kernel in module.kernels
            ],
        )
        for module in unit.modules
    ]
    return {"source": unit.file_name, "modules": modules, "functions": host.signatures(unit.roots)}


def host_program(unit: Unit) -> dict[str, Any]:
    """Return the host functions as data for the glue; empty if the source has none."""
    _check_c_names([unit])
    return host.translate(unit.roots, unit.modules, EXPANSIONS)


def locate_clashes(sources: Iterable[Path | Source], options: Options) -> None:
    """Raise a library's clashes of C names again, with the places that its interfaces lack."""
    _check_c_names([read(source, glue=True, options=options) for source in sources])


def host_module(unit: Unit, targets: Sequence[Target], artefacts: Sequence[Artefact]) -> str:
    """Return the host code as MLIR, with what `build_all` gave as `gpu.binary` ops.

    This takes the modules out of the unit's IR, so it comes last.
    """
    from gpuspv.passes.binaries import host_module_text

    binaries = (artefact.binary for artefact in artefacts)
    objects = {
        module.op: [(target.env, next(binaries)) for target in targets or module.targets]
        for module in unit.modules
    }
    return host_module_text(unit.roots, objects)


def _lower(
    module: DeviceModule, envs: Sequence[TargetEnv], options: Options
) -> list[lowering.Lowered | CompileError]:
    groups: defaultdict[tuple[Hashable, ...], list[int]] = defaultdict(list)
    contents = manager.Contents(module.op)
    for position, env in enumerate(envs):
        choices = _choices(env, options)
        is_changed = any(map(contents.trigger, compress(TARGET_PASSES, choices)))
        groups[choices if is_changed else ()].append(position)
    outcomes: dict[int, lowering.Lowered | CompileError] = {}
    for choices, positions in groups.items():
        try:
            chosen = _for_target(module, choices) if choices else module
            lowered = lowering.lower(chosen, [envs[position] for position in positions], options)
            outcomes.update(zip(positions, lowered, strict=True))
        except CompileError as error:
            outcomes.update(dict.fromkeys(positions, error))
    return [outcomes[position] for position in range(len(envs))]


def _choices(env: TargetEnv, options: Options) -> tuple[Hashable, ...]:
    return tuple(each.choice is None or each.choice(env, options) for each in TARGET_PASSES)


def _for_target(module: DeviceModule, choices: Sequence[Hashable]) -> DeviceModule:
    op = standalone_copy(module)
    manager.run(TARGET_PASSES, op, choices)
    return module.rewritten(op)


def _as_source(source: os.PathLike[str] | str | Source | ModuleOp) -> Source:
    if isinstance(source, Source):
        return source
    if isinstance(source, str) and ("\n" in source or "{" in source) and not os.path.isfile(source):
        return reader.decode("<text>", source.encode(errors="surrogateescape"))
    if isinstance(source, str | os.PathLike):
        return reader.load(Path(source))
    return reader.source_of(source)


def _stem(source: Source) -> str:
    """Sources that are not files have names such as `<text>`."""
    is_file = not (source.name.startswith("<") and source.name.endswith(">"))
    return Path(source.name).stem if is_file else source.name[1:-1]


def _no_kernel(source: Source, roots: Sequence[Op]) -> CompileError:
    note = "write a `gpu.func ... kernel` in a gpu.module, or a gpu.launch in a func.func"
    ops = [op for root in roots for op in host_ops(root)]
    for op in ops:
        if isinstance(op, UnknownOp):
            return op.problem
    return source.error(ops[0].offset if ops else 0, "this file has no kernel", note)


def _run_tools(binary: bytes, target: Target, options: Options) -> bytes:
    if options.optimize or options.validate:
        from gpuspv.spirv import tools

        if options.optimize:
            binary = tools.optimize(binary, target.env.api)
        if options.validate:
            tools.validate(binary, target.env.api)
    return binary


def _record(
    unit: Unit, module: DeviceModule, target: Target, lowered: lowering.Lowered
) -> ArtefactRecord:
    minor, major = lowered.binary[5:7]  # of the header's version word
    record: ArtefactRecord = {
        "module": module.name,
        "module_key": module.key,
        "target": target.name,
        "variant": target.variant,
        "api": target.env.api,
        "file": artefact_file(unit.stem, module.key, target.variant),
        "spirv_version": f"{major}.{minor}",
        "capabilities": lowered.capabilities,
        "extensions": lowered.extensions,
        "kernels": [
            {**kernel, "arguments": module.argument_types[kernel["name"]]}
            for kernel in lowered.kernels
        ],
    }
    if lowered.tables:
        record["tables"] = lowered.tables
    return record


def _placed(error: CompileError, op: Op) -> CompileError:
    """Give the op's place to the diagnostics that have none."""
    return CompileError(
        *(
            each if each.place else op.error(each.message, *each.notes).diagnostics[0]
            for each in error.diagnostics
        )
    )


def _dispatch_names(modules: Sequence[DeviceModule]) -> list[str]:
    """Name the kernels' C functions, without the library's prefix.

    `a_b::c` and `a::b_c` would share a name. If host code launches both, they are usable without
    it, so both get a number and the shared name does not exist.
    """
    named: list[tuple[str, Kernel]] = [
        (c_name_part(module.name, kernel.signature.name), kernel)
        for module in modules
        for kernel in module.kernels
    ]
    uses = Counter(name for name, _ in named)
    called_from_c = {name for name, kernel in named if not kernel.launches}
    scope = Scope(uses)
    return [
        scope.claim(name) if uses[name] > 1 and name not in called_from_c else name
        for name, _ in named
    ]


def _check_c_names(units: Sequence[Unit]) -> None:
    """Refuse each public function that would get the C name of an earlier one."""
    ops: list[Op] = []
    for unit in units:
        ops += (kernel.op for module in unit.modules for kernel in module.kernels)
        ops += host.public_functions(unit.roots)
    functions = (function for unit in units for function in public_functions(interface(unit)))
    if found := list(clashes(functions)):
        raise merge(ops[position].error(message, RENAME_NOTE) for position, message in found)
