"""From lowered words to an artefact with its record."""

from __future__ import annotations

from gpuspv.abi.manifest import Artefact, ArtefactRecord, artefact_file
from gpuspv.diagnostics import CompileError
from gpuspv.lowering import Lowered
from gpuspv.mlir.analysis.device import DeviceModule
from gpuspv.options import Options
from gpuspv.pipeline.errors import for_target
from gpuspv.pipeline.target_passes import Chosen
from gpuspv.targets import Target


def finish(
    stem: str, module: DeviceModule, target: Target, chosen: Chosen, options: Options
) -> Artefact | CompileError:
    lowered, bodies = chosen
    if isinstance(lowered, CompileError):
        return for_target(lowered, module.op, target)
    record = _record(stem, module, target, lowered)
    if bodies:
        record["bodies"] = dict(bodies)
    try:
        return Artefact(record, _run_tools(lowered.binary, target, options))
    except CompileError as error:
        return for_target(error, module.op, target)


def _run_tools(binary: bytes, target: Target, options: Options) -> bytes:
    if options.optimize or options.validate:
        from gpuspv.spirv import tools

        if options.optimize:
            binary = tools.optimize(binary, target.env.api)
        if options.validate:
            tools.validate(binary, target.env.api)
    return binary


def _record(stem: str, module: DeviceModule, target: Target, lowered: Lowered) -> ArtefactRecord:
    minor, major = lowered.binary[5:7]  # of the header's version word
    record: ArtefactRecord = {
        "module": module.name,
        "module_key": module.key,
        "target": target.name,
        "variant": target.variant,
        "api": target.env.api,
        "file": artefact_file(stem, module.key, target.variant),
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
