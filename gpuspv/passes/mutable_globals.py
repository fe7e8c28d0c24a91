"""Mutable globals that kernels use: a copy would part the kernel's from the host's."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from functools import cached_property
from typing import cast

from xdsl.dialects.builtin import MemRefType, SymbolRefAttr
from xdsl.ir import SSAValue
from xdsl.rewriter import InsertPoint, Rewriter

from gpuspv.mlir.analysis.lookup import host_ops
from gpuspv.mlir.analysis.references import Variants, family_of
from gpuspv.mlir.dialects import create
from gpuspv.mlir.ir import types
from gpuspv.mlir.ir.effects import Effect
from gpuspv.mlir.ir.op import Op
from gpuspv.mlir.ir.symbols import Symbols, symbols_used_by


class MutableGlobals:
    """Passes those of one `builtin.module`, whose symbols are given, to outlined code."""

    def __init__(self, symbols: Mapping[str, Op], variants: Variants) -> None:
        self._variants = variants
        self._symbols = symbols
        self._mutable = {name: op for name, op in symbols.items() if _is_mutable_buffer(op)}

    def hoist_out_of(self, launch: Op) -> None:
        """Get each global before the launch, which then captures it."""
        values: dict[str, SSAValue] = {}
        for name in self._used_by(launch):
            getter = create(
                "memref.get_global",
                result_types=[self._symbols[name].properties["type"]],
                properties={"name": SymbolRefAttr(name)},
                at=launch,
            )
            Rewriter.insert_op(getter, InsertPoint.before(launch))
            values[name] = getter.results[0]
        self._substitute(launch, values)

    def add_parameters(self, copy: Op, original: str) -> None:
        """Make the copy of a function take each global after its own arguments."""
        entry = copy.regions[0].first_block
        names = self._by_function[original]
        if entry is None or not names:
            return
        values: dict[str, SSAValue] = {
            name: entry.insert_arg(self._symbols[name].properties["type"], len(entry.args))
            for name in names
        }
        outputs = copy.function_type.outputs.data
        copy.properties["function_type"] = types.function_type(entry.arg_types, outputs)
        copy.properties.pop("arg_attrs", None)
        self._substitute(copy, values)

    def _substitute(self, code: Op, values: Mapping[str, SSAValue]) -> None:
        for op in list(code.nested()) if values else ():
            if op.name == "func.call":
                names = self._by_function[op.string("callee") or ""]
                op.operands = [*op.inputs, *(values[name] for name in names)]
                op.properties.pop("arg_attrs", None)
            elif op.name == "memref.get_global" and (name := op.string("name") or "") in values:
                Rewriter.replace_op(op, [], [values[name]])

    @cached_property
    def _by_function(self) -> defaultdict[str, list[str]]:
        """The globals that each function takes. Each is traced back through the callers once."""
        users: defaultdict[str, set[str]] = defaultdict(set)
        for name, symbol in self._symbols.items() if self._mutable else ():
            if symbol.name == "func.func":
                for _, used in symbols_used_by(symbol):
                    users[used].add(name)
                for relative in family_of(name, self._symbols, self._variants):
                    users[relative].add(name)
        taken = defaultdict(list)
        for variable in self._mutable:
            reached, seen = [variable], {variable}
            for name in reached:  # It grows as callers are found.
                reached += users[name] - seen
                seen |= users[name]
                taken[name].append(variable)
        return taken

    def _family(self, name: str) -> list[Op]:
        """A function and its variants take the same arguments."""
        return [self._symbols[each] for each in family_of(name, self._symbols, self._variants)]

    def _used_by(self, launch: Op) -> list[str]:
        """Return the globals that a launch uses, in the order in which its kernel takes them."""
        if not self._mutable:
            return []
        names: dict[str, None] = {}
        reached, seen = [launch], {launch}
        for caller in reached:  # It grows as calls are found.
            for op in caller.nested():
                if op.name == "memref.get_global":
                    names[op.string("name") or ""] = None
                elif op.name == "func.call":
                    callees = self._family(op.string("callee") or "")
                    reached += [callee for callee in callees if callee not in seen]
                    seen.update(callees)
        return [name for name in names if name in self._mutable]


def refuse_written_copies(root: Op, originals: Mapping[Op, Op]) -> None:
    """A `gpu.module` has a copy of each global that it imports, so the host must not write one."""
    copied = {
        original: cast(Op, copy.enclosing)
        for copy, original in originals.items()
        if _is_mutable_buffer(original) and cast(Op, copy.enclosing).name == "gpu.module"
    }
    symbols = Symbols()
    for op in host_ops(root) if copied else ():
        if op.name == "memref.get_global" and (writer := _possible_writer(op)):
            variable = symbols.inside(symbols.module_of(op))[op.string("name") or ""]
            if module := copied.get(originals.get(variable, variable)):
                raise writer.error(
                    f"this may change @{op.string('name')}, but the kernels of "
                    f"@{module.string('sym_name')} have a copy of it and would not see that",
                    "pass it to the kernel as an argument, or mark it `constant` if it is one",
                )


def _possible_writer(getter: Op) -> Op | None:
    """Return an op that does more with a global, or with a view of it, than to read it."""
    waiting = [getter.results[0]]
    while waiting:
        for use in waiting.pop().uses:
            user = cast(Op, use.operation)
            is_source = user.name == "memref.copy" and use.index == 0
            only_reads = is_source or user.effect in (Effect.PURE, Effect.GUARDED, Effect.READS)
            if user.row.terminator or not only_reads:
                return user
            waiting += (each for each in user.results if "memref" in each.type.name)
    return None


def _is_mutable_buffer(symbol: Op) -> bool:
    type = symbol.get("type") if symbol.name == "memref.global" else None
    in_buffer = isinstance(type, MemRefType) and types.space_of(type) == "global"
    return in_buffer and symbol.get("constant") is None
