"""The pipeline: read a source, run the passes, and lower each module for each target."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gpuspv import host
from gpuspv.abi.manifest import Artefact
from gpuspv.diagnostics import CompileError, Source
from gpuspv.garbage import paused_collection
from gpuspv.mlir import reader
from gpuspv.mlir.analysis.contents import DECLARATION
from gpuspv.mlir.analysis.device import DeviceModule, device_modules
from gpuspv.mlir.analysis.lookup import host_ops
from gpuspv.mlir.analysis.references import VARIANT_OF
from gpuspv.mlir.ir.op import Op, UnknownOp
from gpuspv.mlir.reader.spirv_dialect import spirv_module_error
from gpuspv.options import Options, options_from
from gpuspv.passes import manager
from gpuspv.passes.manager import Pass
from gpuspv.passes.tensors.schedules.device import device_of
from gpuspv.pipeline.artefacts import finish
from gpuspv.pipeline.c_names import check_c_names, interface
from gpuspv.pipeline.errors import merge
from gpuspv.pipeline.groups import lower_members
from gpuspv.pipeline.target_passes import TargetPasses
from gpuspv.pipeline.unit import Unit, as_source, stem_of
from gpuspv.pipeline.variants import VariantChoice
from gpuspv.targets import Target, env_to_try_first, parse_targets

if TYPE_CHECKING:
    from gpuspv.mlir.passes import ModuleOp

__all__ = [
    "Unit",
    "as_source",
    "build",
    "build_all",
    "compile",
    "host_module",
    "host_program",
    "interface",
    "ir_after",
    "locate_clashes",
    "merge",
    "read",
]

_VIEWS = [f"memref.{name}" for name in ("subview", "transpose", "expand_", "collapse_", "reshape")]
_TENSOR_CODE = ("tensor", "unranked_tensor", "linalg.", "bufferization.", "ml_program.")

# First the whole file, host code included.
FILE_PASSES = [
    Pass("link", "link:link", (DECLARATION,)),
    Pass("check-variants", "variants:check_variants", (VARIANT_OF,)),
    Pass("tensors", "tensors.program:lower_tensors", (*_TENSOR_CODE, "mapping")),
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
# Then each target gets the bodies that it can have, and a copy if a pass has something to decide.
TARGET_PASSES = [
    Pass("schedule", "tensors.schedules.choice:schedule_kernels", ("gpuspv.fused",), device_of),
    Pass("check-bounds", "faults.bounds:check_bounds", ("memref",), lambda _, o: o.checked),
    Pass("lower-faults", "faults.assertions:lower_faults", ("cf.assert", "gpuspv.checked")),
]

PASS_NAMES = ["read", *(each.name for each in FILE_PASSES + MODULE_PASSES + TARGET_PASSES)]

_DEFAULTS = Options()


def compile(
    source: os.PathLike[str] | str | Source | ModuleOp,
    targets: Iterable[str] | str | None = None,
    *,
    imports: Sequence[Source] = (),
    **options: int,
) -> list[Artefact]:
    """Compile a file, MLIR text or an xDSL module, in memory.

    Returns one artefact for each `gpu.module` and target, in that order. Without `targets`, the
    source chooses them. `options` are the fields of `Options`. Raises one `CompileError` that
    holds every error.
    """
    checked = options_from(options)
    chosen = parse_targets([targets] if isinstance(targets, str) else targets or ())
    with paused_collection():
        return build_all(read(source, options=checked, imports=imports), chosen, checked)


def read(
    source: os.PathLike[str] | str | Source | ModuleOp,
    glue: bool = False,
    options: Options = _DEFAULTS,
    imports: Sequence[Source] = (),
) -> Unit:
    """Read a source. With `glue`, host functions are of use even if it has no kernel."""
    source = as_source(source)
    roots = reader.read(source, options.mlir_version)
    for root in roots:
        manager.show("read", root)
        manager.run(FILE_PASSES, root, arguments={"link": (imports, options.mlir_version)})
    modules = device_modules(roots)
    for module in modules:
        manager.run(MODULE_PASSES, module.op)
    modules = [module.rewritten(module.op) for module in modules]
    if not modules and not (glue and host.signatures(roots)):
        raise _no_kernel(source, roots)
    return Unit(source, stem_of(source), roots, modules)


def build_all(unit: Unit, targets: Sequence[Target], options: Options) -> list[Artefact]:
    """Build each module for `targets`, or for its own if there are none."""
    results = [
        result
        for module in unit.modules
        for result in build(unit, module, targets or module.targets, options)
    ]
    if errors := [result for result in results if isinstance(result, CompileError)]:
        raise merge(errors)
    return [result for result in results if isinstance(result, Artefact)]


def build(
    unit: Unit, module: DeviceModule, targets: Sequence[Target], options: Options
) -> list[Artefact | CompileError | None]:
    """Return for each target an artefact, an error, or None if its group leaves it out."""
    choice = VariantChoice(module, TargetPasses(TARGET_PASSES, options))
    return [
        chosen and finish(unit.stem, module, target, chosen, options)
        for target, chosen in zip(targets, lower_members(targets, choice.lower), strict=True)
    ]


def ir_after(
    name: str,
    source: Path | str | Source,
    targets: Sequence[Target],
    options: Options,
    imports: Sequence[Source] = (),
) -> str:
    """Return the IR as one of `PASS_NAMES` leaves it, in parts between `// -----` lines."""
    from gpuspv.mlir.syntax.printer import print_parts

    parts: list[Op] = []

    def keep(passed: str, op: Op) -> None:
        if passed == name:
            parts.append(op.clone())

    with manager.observing(keep):
        unit = read(source, glue=True, options=options, imports=imports)
    passes = TargetPasses(TARGET_PASSES, options)
    for module in unit.modules if any(each.name == name for each in TARGET_PASSES) else ():
        for env in map(env_to_try_first, targets or module.targets):
            chosen = VariantChoice(module, passes).module_for(env)
            with manager.observing(keep):
                passes.run(chosen, env)
    return print_parts(parts)


def host_program(unit: Unit) -> dict[str, Any]:
    """Return the host functions as data for the glue; empty if the source has none."""
    check_c_names([unit])
    return host.translate(unit.roots, unit.modules, EXPANSIONS)


def locate_clashes(
    sources: Iterable[Path | Source], options: Options, imports: Sequence[Source] = ()
) -> None:
    """Raise a library's clashes of C names again, with the places that its interfaces lack."""
    check_c_names([read(source, glue=True, options=options, imports=imports) for source in sources])


def host_module(unit: Unit, targets: Sequence[Target], artefacts: Sequence[Artefact]) -> str:
    """Return the host code as MLIR, with what `build_all` gave as `gpu.binary` ops.

    This takes the modules out of the unit's IR, so it comes last.
    """
    from gpuspv.passes.binaries import host_module_text

    binaries = {
        (each.record["module_key"], each.record["target"]): each.binary for each in artefacts
    }
    objects = {
        module.op: [
            (target.env, binaries[module.key, target.name])
            for target in targets or module.targets
            if (module.key, target.name) in binaries
        ]
        for module in unit.modules
    }
    return host_module_text(unit.roots, objects)


def _no_kernel(source: Source, roots: Sequence[Op]) -> CompileError:
    note = "write a `gpu.func ... kernel` in a gpu.module, or a gpu.launch in a func.func"
    if error := spirv_module_error(source):
        return error
    ops = [op for root in roots for op in host_ops(root)]
    for op in ops:
        if isinstance(op, UnknownOp):
            return op.problem
    return source.error(ops[0].offset if ops else 0, "this file has no kernel", note)
