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
from gpuspv.mlir.analysis.contents import may_hold
from gpuspv.mlir.analysis.kernels import SPECIALIZES, Kernel, describe_kernel
from gpuspv.mlir.analysis.lookup import host_ops, innermost, place_of, targets_of
from gpuspv.mlir.analysis.references import base_of, variants_in
from gpuspv.mlir.ir.op import Op
from gpuspv.mlir.ir.symbols import symbol_table
from gpuspv.options import Options

__all__ = ["DeviceModule", "Kernel", "device_modules"]

_Launches = Mapping[tuple[Op | None, str, str], Sequence[Op]]
"""By enclosing `builtin.module`, module name and kernel name."""


class DeviceModule:
    """A `gpu.module` that holds at least one kernel."""

    has_chosen_variants = False
    """Whether it is a copy in which variants stand in for some functions."""

    def __init__(self, op: Op, key: str, symbols: dict[str, Op], kernels: list[Kernel]) -> None:
        self.op = op
        self.name = op.string("sym_name") or ""
        self.key = key
        """Unique in the file, where modules may share a name, and safe in a file name."""
        self.symbols = symbols
        self.variants = variants_in(symbols)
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
        module.variants = variants_in(module.symbols)
        copies = {_original_of(each): each for each in module.symbols.values() if _is_copy(each)}
        module.kernels = []
        for kernel in self.kernels:
            name = kernel.signature.name
            specialized = kernel.rewritten(copies.pop(name)) if name in copies else None
            rewritten = kernel.rewritten(module.symbols[name])
            module.kernels.append(rewritten._replace(specialized=specialized))
        variants = {name for names in module.variants.values() for name in names}
        for stray in (op for original, op in copies.items() if original not in variants):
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
    may_share = may_hold(module, ("gpu.dynamic_shared_memory",))
    sharing = _users_of_dynamic_shared_memory(symbols) if may_share else ()
    kernels = {}
    for name, op in symbols.items():
        if op.name == "gpu.func" and op.get("gpu.kernel") is not None and not _is_copy(op):
            launched = launches.get((container, module_name, name), ())
            try:
                kernels[name] = describe_kernel(op, launched, name in sharing)
            except CompileError as error:
                errors += error.diagnostics
    for base, names in variants_in(symbols).items():
        for variant in (kernels.pop(name) for name in names if name in kernels):
            if base in kernels and (mismatch := _mismatch(variant, kernels[base])):
                errors += mismatch.diagnostics
    return list(kernels.values())


def _mismatch(variant: Kernel, base: Kernel) -> CompileError | None:
    """One call serves both, and its caller has worked out the grid from one block."""
    own, wanted = variant.signature, base.signature
    where = f"@{wanted.name} is at {place_of(base.op)}"
    for launch in variant.launches:
        message = f"@{own.name} is a variant, and has no entry point of its own"
        return launch.error(message, f"launch @{wanted.name}")
    if own.arguments != wanted.arguments:
        message = f"this variant's arguments are passed otherwise than those of @{wanted.name}"
        return variant.op.error(message, where, "remove their attributes: a variant inherits them")
    if own.workgroup_size not in (None, wanted.workgroup_size):
        block = wanted.workgroup_size
        other = "leaves it to the launch" if block is None else f"has {list(block)}"
        return variant.op.error(
            f"this variant has the workgroup size {list(own.workgroup_size or ())}, "
            f"but @{wanted.name} {other}",
            where,
            "make them equal, or remove the variant's: it then inherits the size",
        )
    return None


def _users_of_dynamic_shared_memory(symbols: Mapping[str, Op]) -> set[str]:
    """Return the functions that use it, themselves or through their callees and variants."""
    callers: defaultdict[str | None, list[str]] = defaultdict(list)
    waiting = []
    for name, function in symbols.items():
        if (base := base_of(function)) is not None:
            callers[name].append(base)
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
