"""The C names of a library's dispatch functions, and the clashes between its sources."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from gpuspv import host
from gpuspv.abi.cnames import Scope, c_name_part
from gpuspv.abi.interface import (
    RENAME_NOTE,
    Interface,
    KernelInterface,
    ModuleInterface,
    clashes,
    public_functions,
)
from gpuspv.mlir.analysis.device import DeviceModule, Kernel
from gpuspv.mlir.ir.op import Op
from gpuspv.pipeline.errors import merge
from gpuspv.pipeline.unit import Unit


def interface(unit: Unit) -> Interface:
    """Return all that a library's header needs of this source."""
    c_names = iter(_dispatch_names(unit.modules))
    modules = [
        ModuleInterface(
            name=module.name,
            key=module.key,
            kernels=[
                KernelInterface(
                    c_name=next(c_names),
                    signature=kernel.signature,
                    argument_names=kernel.argument_names,
                )
                for kernel in module.kernels
            ],
        )
        for module in unit.modules
    ]
    return {"source": unit.file_name, "modules": modules, "functions": host.signatures(unit.roots)}


def check_c_names(units: Sequence[Unit]) -> None:
    """Refuse each public function that would get the C name of an earlier one."""
    ops: list[Op] = []
    for unit in units:
        ops += (kernel.op for module in unit.modules for kernel in module.kernels)
        ops += host.public_functions(unit.roots)
    functions = (function for unit in units for function in public_functions(interface(unit)))
    if found := list(clashes(functions)):
        raise merge(ops[position].error(message, RENAME_NOTE) for position, message in found)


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
