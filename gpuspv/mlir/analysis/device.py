"""The `gpu.module`s of a file, each with its kernels and its targets."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from copy import copy

from xdsl.dialects.builtin import SymbolRefAttr

from gpuspv.abi.cnames import Scope
from gpuspv.abi.interface import type_text
from gpuspv.abi.manifest import module_key
from gpuspv.diagnostics import CompileError, Diagnostic
from gpuspv.mlir.analysis.kernels import SPECIALIZES, Kernel, describe_kernel
from gpuspv.mlir.analysis.lookup import host_ops, innermost, targets_of
from gpuspv.mlir.ir.op import Op
from gpuspv.mlir.ir.symbols import symbol_table
from gpuspv.options import Options

__all__ = ["DeviceModule", "Kernel", "device_modules"]

_Launches = Mapping[tuple[Op | None, str, str], Sequence[Op]]
"""By enclosing `builtin.module`, module name and kernel name."""


class DeviceModule:
    """A `gpu.module` that holds at least one kernel."""

    def __init__(self, op: Op, key: str, symbols: dict[str, Op], kernels: list[Kernel]) -> None:
        self.op = op
        self.name = op.string("sym_name") or ""
        self.key = key
        """Unique in the file, where modules may share a name, and safe in a file name."""
        self.symbols = symbols
        self.kernels = kernels
        """Their signatures are those of the source, whatever passes do afterwards."""
        self.targets = targets_of(op)
        self.argument_types = {
            kernel.signature.name: [type_text(argument) for argument in kernel.signature.arguments]
            for kernel in kernels
        }

    def rewritten(self, op: Op) -> DeviceModule:
        """Return the same module, with the functions that passes have left in `op`."""
        module = copy(self)
        module.op, module.symbols = op, symbol_table(op)
        copies = {_original_of(each): each for each in module.symbols.values() if _is_copy(each)}
        module.kernels = []
        for kernel in self.kernels:
            name = kernel.signature.name
            specialized = kernel.rewritten(copies.pop(name)) if name in copies else None
            rewritten = kernel.rewritten(module.symbols[name])
            module.kernels.append(rewritten._replace(specialized=specialized))
        for stray in copies.values():
            raise stray.error(f"{SPECIALIZES} must name another kernel of this module")
        return module

    @property
    def entry_points(self) -> list[Kernel]:
        """The kernels and their specialized copies."""
        return [each for kernel in self.kernels for each in (kernel, kernel.specialized) if each]

    def digest(self, options: Options) -> str:
        """Return a hash of all that lowering reads, apart from the target."""
        from gpuspv.mlir.analysis.digest import digest

        # A signature may come from launches, which lie outside the module, or from dead code.
        signatures = [kernel.signature for kernel in self.kernels]
        blocks = [(each.workgroup_size, each.dynamic_shared_memory) for each in signatures]
        with_lines = options.source_lines or options.checked
        return digest(self.op, [self.name, blocks, options], with_lines)


class _FileNames(Scope):
    def compared(self, name: str) -> str:
        return name.lower()  # as some file systems do


def device_modules(roots: Iterable[Op]) -> list[DeviceModule]:
    """Return the modules that hold kernels, in order, or raise the errors of all their kernels."""
    ops = [op for root in roots for op in host_ops(root)]
    launches = _launches(ops)
    keys = _FileNames()
    modules: list[DeviceModule] = []
    errors: list[Diagnostic] = []
    for op in ops:
        if op.name != "gpu.module":
            continue
        symbols = symbol_table(op)
        if kernels := _kernels(op, symbols, launches, errors):
            key = keys.claim(module_key(op.string("sym_name") or ""))
            modules.append(DeviceModule(op, key, symbols, kernels))
    if errors:
        raise CompileError(*errors)
    return modules


def described(module: Op) -> DeviceModule:
    """Describe one `gpu.module` by itself, as if nothing launched its kernels."""
    symbols, errors = symbol_table(module), list[Diagnostic]()
    kernels = _kernels(module, symbols, {}, errors)
    if errors:
        raise CompileError(*errors)
    return DeviceModule(module, "", symbols, kernels).rewritten(module)


def _is_copy(op: Op) -> bool:
    return SPECIALIZES in op.attributes


def _original_of(specialized: Op) -> str | None:
    original = specialized.attributes[SPECIALIZES]
    return original.root_reference.data if isinstance(original, SymbolRefAttr) else None


def _launches(ops: Iterable[Op]) -> _Launches:
    launches = defaultdict(list)
    for op in ops:
        if op.name == "gpu.launch_func" and isinstance(name := op.get("kernel"), SymbolRefAttr):
            for kernel in name.nested_references.data:
                container = innermost(op, "builtin.module")
                launches[container, name.root_reference.data, kernel.data].append(op)
    return launches


def _kernels(
    module: Op, symbols: Mapping[str, Op], launches: _Launches, errors: list[Diagnostic]
) -> list[Kernel]:
    container, module_name = module.enclosing, module.string("sym_name") or ""
    sharing = _users_of_dynamic_shared_memory(symbols)
    kernels = []
    for name, op in symbols.items():
        if op.name == "gpu.func" and op.get("gpu.kernel") is not None and not _is_copy(op):
            launched = launches.get((container, module_name, name), ())
            try:
                kernels.append(describe_kernel(op, launched, name in sharing))
            except CompileError as error:
                errors += error.diagnostics
    return kernels


def _users_of_dynamic_shared_memory(symbols: Mapping[str, Op]) -> set[str]:
    """Return the functions that use it, themselves or through the functions they call."""
    callers = defaultdict(list)
    waiting = []
    for name, function in symbols.items():
        for op in function.nested():
            if op.name == "func.call":
                callers[op.string("callee")].append(name)
            elif op.name == "gpu.dynamic_shared_memory":
                waiting.append(name)
    users = set()
    while waiting:
        name = waiting.pop()
        users.add(name)
        waiting += callers.pop(name, ())
    return users
