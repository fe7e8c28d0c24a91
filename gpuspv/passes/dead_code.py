"""Removes what no store, print or barrier depends on, so that it asks nothing of the target."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import cast

from xdsl.ir import Block, OpResult, SSAValue, Use

from gpuspv.mlir.analysis.contents import may_hold
from gpuspv.mlir.analysis.lookup import host_ops
from gpuspv.mlir.analysis.references import Variants, is_private, unreached, variants_in
from gpuspv.mlir.dialects import create
from gpuspv.mlir.ir.blocks import blocks_of
from gpuspv.mlir.ir.effects import Effect
from gpuspv.mlir.ir.op import Op, UnknownOp, ops_of
from gpuspv.mlir.ir.symbols import symbol_table

_REMOVABLE = tuple(each for each in Effect if each not in (Effect.WRITES, Effect.UNKNOWN))
_YIELDING = ("scf.for", "scf.if", "scf.index_switch")
_FOR_BOUNDS = 3


def remove_dead_code(module: Op) -> None:
    while _sweep_regions(module) or _remove_dead_calls(module):
        pass


def remove_dead_symbols(module: Op) -> None:
    """Erase the functions and globals that no kernel reaches."""
    symbols = symbol_table(module)
    kernels = {name: op for name, op in symbols.items() if "gpu.kernel" in op.attributes}
    others = symbols.keys() - kernels.keys()
    for name in unreached(others, kernels.values(), symbols, variants_in(symbols)):
        symbols[name].replace_by(())


def erase_moved_symbols(
    symbols: Mapping[str, Op], moved: Iterable[str], variants: Variants
) -> None:
    """Of the top-level symbols that kernels have copies of, erase those that nothing else needs."""
    private = {name for name in moved if is_private(symbols[name])}
    functions = [op for op in symbols.values() if op.name == "func.func"]
    if private and any(isinstance(op, UnknownOp) for each in functions for op in host_ops(each)):
        return  # It may refer to any of them.
    kept = (op for op in functions if op.string("sym_name") not in private)
    for name in unreached(private, kept, symbols, variants):
        symbols[name].replace_by(())


def _remove_dead_calls(module: Op) -> bool:
    """Erase the calls whose results are unused, of functions that only compute and always end."""
    if not may_hold(module, ("func.call",)):
        return False
    calls = [op for op in module.nested() if op.name == "func.call"]
    unused = [op for op in calls if all(result.first_use is None for result in op.results)]
    harmless = _harmless_functions(symbol_table(module)) if unused else ()
    dead = [op for op in unused if op.string("callee") in harmless]
    for call in dead:
        call.replace_by(())
    return bool(dead)


def _harmless_functions(symbols: Mapping[str, Op]) -> set[str]:
    """Work from callees up to their callers, so that no recursive function is among them."""
    callees: dict[str, set[str]] = {}
    callers = defaultdict(list)
    for name in symbols.keys() - variants_in(symbols).keys():
        _, *body = symbols[name].nested()
        others = (op for op in body if op.name != "func.call")
        if body and all(op.effect in _REMOVABLE and not op.successors for op in others):
            callees[name] = {op.string("callee") or "" for op in body if op.name == "func.call"}
            for callee in callees[name]:
                callers[callee].append(name)
    harmless = [name for name, called in callees.items() if not called]
    for name in harmless:  # It grows as callers are found.
        for caller in callers[name]:
            callees[caller].remove(name)
            harmless += [caller] * (not callees[caller])
    return set(harmless)


def _sweep_regions(parent: Op) -> bool:
    """Return whether another sweep may find more: blocks need not come after those they use."""
    if parent.name == "vector.mask":
        return False
    again = False
    for region in parent.regions:
        blocks = blocks_of(region)
        for block in reversed(blocks):
            count = len(blocks) > 1 and len(ops_of(block))
            again |= _sweep(block)
            again |= bool(count) and count != len(ops_of(block))
    return again


def _sweep(block: Block) -> bool:
    again = False
    for op in reversed(ops_of(block)):
        if op.regions:
            if op.name in _YIELDING and any(result.first_use is None for result in op.results):
                op = _without_dead_results(op)
            again |= _sweep_regions(op)
        for result in op.results:
            if result.first_use is not None:
                break
        else:
            if not op.row.terminator and _is_removable(op):
                op.replace_by(())
    return again


def _is_removable(op: Op) -> bool:
    if op.effect not in _REMOVABLE:
        return False
    return not op.regions or all(inner.effect in _REMOVABLE for inner in op.nested())


def _without_dead_results(op: Op) -> Op:
    """Drop the results that nothing uses. What only computed them is then dead."""
    dead = [result.index for result in op.results if _feeds_only_itself(result)]
    if not dead:
        return op

    def kept(values: Sequence[SSAValue]) -> list[SSAValue]:
        return [value for position, value in enumerate(values) if position not in dead]

    is_loop = op.name == "scf.for"
    inputs = [*op.inputs[:_FOR_BOUNDS], *kept(op.inputs[_FOR_BOUNDS:])] if is_loop else op.inputs
    for region in op.regions:
        ending = cast(Op, region.block.last_op)
        ending.operands = kept(ending.inputs)
    for position in reversed(dead if is_loop else ()):
        argument = op.body.block.args[1 + position]
        argument.replace_all_uses_with(op.inputs[_FOR_BOUNDS + position])
        op.body.block.erase_arg(argument)
    results = kept(op.results)
    regions = [op.detach_region(0) for _ in op.regions]
    types = [result.type for result in results]
    smaller = create(op.name, inputs, types, op.properties, op.attributes, regions, at=op)
    cast(Block, op.parent).insert_op_before(smaller, op)
    for old, new in zip(results, smaller.results, strict=True):
        old.replace_all_uses_with(new)
    op.replace_by(())
    return smaller


def _feeds_only_itself(result: OpResult) -> bool:
    """Follow a result, and what carries it round a loop, to see that no effect depends on it."""
    if result.first_use is not None:
        return False
    waiting = list(_carriers(cast(Op, result.op), result.index))
    seen = set(waiting)
    while waiting:
        for use in waiting.pop().uses:
            following = _flows_into(use)
            if following is None:
                return False
            waiting += (value for value in following if value not in seen)
            seen.update(following)
    return True


def _flows_into(use: Use) -> list[SSAValue] | None:
    """Return the values that an operand decides, or None if it matters beyond those."""
    user = cast(Op, use.operation)
    parent = cast(Op, user.enclosing)
    if user.name == "scf.yield" and parent.name in _YIELDING:
        return list(_carriers(parent, use.index))
    if user.name == "scf.for" and use.index >= _FOR_BOUNDS:
        return list(_carriers(user, use.index - _FOR_BOUNDS))
    if user.row.terminator or not _is_removable(user):
        return None
    return list(user.results)


def _carriers(op: Op, position: int) -> Iterator[SSAValue]:
    yield op.results[position]
    if op.name == "scf.for":
        yield op.body.block.args[1 + position]
