"""Constant folding. It starts from the constants, so other ops cost it nothing."""

from __future__ import annotations

from typing import cast

from xdsl.ir import SSAValue

from gpuspv.mlir.builder import Builder
from gpuspv.mlir.ir.folding import CONSTANTS, RULES, integer_of
from gpuspv.mlir.ir.op import Op

_ALL_BITS = 1 << 64


def fold_constants(module: Op) -> None:
    waiting: list[SSAValue] = [op.results[0] for op in module.nested() if op.name in CONSTANTS]
    while waiting:
        for op in [cast(Op, use.operation) for use in waiting.pop().uses]:
            if op.parent is None:  # It was folded through another operand.
                continue
            rule = RULES.get(op.name)
            if op.name == "cf.assert" and integer_of(op.inputs[0]):
                op.replace_by(())
            elif rule is None:
                results = _taken_region(op) if op.regions else ()
                waiting += (value for value in results if _is_constant(value))
            elif (folded := rule(op)) is not None:
                if not isinstance(folded, SSAValue):
                    folded = Builder.before(op).constant(folded).ssa
                op.replace_by([folded])
                waiting += [folded] * _is_constant(folded)


def _is_constant(value: SSAValue) -> bool:
    return getattr(value.owner, "name", None) in CONSTANTS


def _taken_region(op: Op) -> list[SSAValue]:
    """Replace flow that constants decide with the code that it runs, and return its results."""
    if op.name == "scf.for" and _takes_no_step(op):
        initial = list(op.inputs[3:])
        op.replace_by(initial)
        return initial
    if op.name not in ("scf.if", "scf.index_switch"):
        return []
    selector = integer_of(op.inputs[0])
    if selector is None:
        return []
    if op.name == "scf.if":
        return op.inline(0 if selector else 1)
    cases = op.integers("cases")
    return op.inline(1 + cases.index(selector) if selector in cases else 0)


def _takes_no_step(loop: Op) -> bool:
    start, stop = map(integer_of, loop.inputs[:2])
    if start is None or stop is None:
        return False
    if loop.get("unsignedCmp") is not None:
        return start % _ALL_BITS >= stop % _ALL_BITS
    return start >= stop
