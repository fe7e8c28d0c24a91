"""Copies of a module that have one body for each function with variants."""

from __future__ import annotations

from collections.abc import Sequence, Set
from copy import copy
from typing import NamedTuple

from xdsl.dialects.builtin import StringAttr, SymbolRefAttr
from xdsl.ir import Block

from gpuspv.mlir.analysis.device import DeviceModule, Kernel
from gpuspv.mlir.analysis.kernels import SPECIALIZES, entry_point_of
from gpuspv.mlir.analysis.references import VARIANT_OF, base_of
from gpuspv.mlir.ir.op import Op
from gpuspv.mlir.ir.symbols import SYMBOL_PROPERTIES, symbols_used_by


class BodySelection(NamedTuple):
    """Some of a module's kernels, and all that they reach with a choice of bodies."""

    kernels: Sequence[Kernel]
    bodies: dict[str, str]
    """The body of each reached function that has variants, a caller before its callees."""
    symbols: list[str]

    @property
    def variants(self) -> list[str]:
        return [body for name, body in self.bodies.items() if body != name]


class Bodies:
    """Those of one module. A selection and its copy cost only as much as they reach."""

    def __init__(self, module: DeviceModule) -> None:
        self.module = module
        symbols = module.symbols
        self._rank = {name: position for position, name in enumerate(symbols)}
        self._uses = {
            name: [*dict.fromkeys(used for _, used in symbols_used_by(op))]
            for name, op in symbols.items()
        }
        self._specialized = {
            op.string(SPECIALIZES): name
            for name, op in symbols.items()
            if SPECIALIZES in op.attributes
        }

    def select(self, kernels: Sequence[Kernel], passed_over: Set[str]) -> BodySelection:
        """Give each function its first variant that is not passed over, or else its own body."""
        bodies: dict[str, str] = {}

        def body_of(name: str) -> str:
            if name in self.module.variants and name not in bodies:
                left = (each for each in self.module.variants[name] if each not in passed_over)
                bodies[name] = next(left, name)
            return bodies.get(name, name)

        reached = [body_of(kernel.signature.name) for kernel in kernels]
        reached += [self._specialized[name] for name in reached if name in self._specialized]
        seen = set(reached)
        for caller in reached:  # It grows as calls are found.
            for name in self._uses[caller]:
                callee = name if self._falls_back(caller, name) else body_of(name)
                if callee not in seen:
                    seen.add(callee)
                    reached.append(callee)
        return BodySelection(kernels, bodies, sorted(reached, key=self._rank.__getitem__))

    def copy(self, selection: BodySelection) -> DeviceModule:
        """In the copy, a kernel's variant has the kernel's name, and a function's keeps its own."""
        module, bodies = copy(self.module), selection.bodies
        clones = {name: self._clone(name, bodies) for name in selection.symbols}
        module.kernels, module.has_chosen_variants = [], bool(selection.variants)
        for kernel in selection.kernels:
            name = kernel.signature.name
            if (body := bodies.get(name, name)) != name:
                clones[body].attributes["sym_name"] = StringAttr(name)
                if body in self._specialized:
                    clones[self._specialized[body]].attributes[SPECIALIZES] = SymbolRefAttr(name)
            abi = entry_point_of(clones[body])
            module.kernels.append(
                kernel._replace(subgroup_size=abi.subgroup_size, target_width=abi.target_width)
            )
        op = module.op.clone_without_regions()
        op.body.add_block(Block(clones.values()))
        return module.rewritten(op)

    def _clone(self, name: str, bodies: dict[str, str]) -> Op:
        clone = self.module.symbols[name].clone()
        clone.attributes.pop(VARIANT_OF, None)
        if any(used in bodies for used in self._uses[name]):
            for user, used in symbols_used_by(clone):
                if used in bodies and not self._falls_back(name, used):
                    user.properties[SYMBOL_PROPERTIES[user.name]] = SymbolRefAttr(bodies[used])
        return clone

    def _falls_back(self, caller: str, callee: str) -> bool:
        """A variant that calls the function which it replaces gets that function's own body."""
        return base_of(self.module.symbols[caller]) == callee
