"""Which pointers a module may write through."""

from __future__ import annotations

from collections import defaultdict

from gpuspv.spirv.decoder import Instruction
from gpuspv.spirv.index import ModuleIndex, closure, ids_of

_READS = {"Load", "AtomicLoad", "ArrayLength", "CooperativeMatrixLoadKHR"}
_PASSES_ON = {
    "AccessChain",
    "InBoundsAccessChain",
    "PtrAccessChain",
    "InBoundsPtrAccessChain",
    "PtrCastToGeneric",
    "Bitcast",
    "CopyObject",
    "Phi",
    "Select",
}


def possibly_written(module: ModuleIndex) -> set[int]:
    """Return each id that has any use but a read, directly or through an id made from it."""
    origins: defaultdict[int, list[int]] = defaultdict(list)
    parameters = {function: module.parameters(function) for function in module.functions}
    written: set[int] = set()
    for body in module.functions.values():
        for instruction in body:
            ids = list(ids_of(instruction))
            if instruction.name in _PASSES_ON and instruction.result:
                origins[instruction.result] += ids
            elif instruction.name == "FunctionCall" and _has_body(module, ids[1]):
                for parameter, argument in zip(parameters[ids[1]], ids[2:], strict=False):
                    origins[parameter.result or 0].append(argument)
            elif not _only_reads(instruction):
                written.update(ids)
    return closure(written, origins)


def _has_body(module: ModuleIndex, function: int) -> bool:
    body = module.functions.get(function)
    return body is not None and body[-2].name not in ("Function", "FunctionParameter")


def _only_reads(instruction: Instruction) -> bool:
    if instruction.name == "ExtInst":
        return str(instruction.values[2]).startswith("vload")
    return instruction.name in _READS
