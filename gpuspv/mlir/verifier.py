"""Checks IR against the rows. The reader uses these same checks on each op that it makes."""

from __future__ import annotations

from collections.abc import Iterable

from xdsl.ir import Block, Region, SSAValue

from gpuspv.mlir.analysis.dominance import Dominators
from gpuspv.mlir.ir.op import Op, UnknownOp, home_of, ops_of
from gpuspv.mlir.ir.symbols import Symbols


def verify(root: Op) -> None:
    """Raise a `CompileError` unless an op, and everything in it, is valid."""
    _check_scopes(root, set())
    ops = [op for op in root.nested() if not isinstance(op, UnknownOp)]
    for op in reversed(ops):  # An op's check relies on those of the ops inside it.
        op.row.verify(op)
        if op.row.terminator and op.next_op is not None:
            raise op.error(f"'{op.name}' must be the last op of its block")
        for region in op.regions:
            check_dominance(region)
    link(ops)


def link(ops: Iterable[Op]) -> None:
    """Run the checks that look beyond an op, such as at the function that it calls."""
    symbols = Symbols()
    for op in ops:
        if op.row.link is not None:
            op.row.link(op, symbols)


def check_dominance(region: Region) -> None:
    """Check the values that one block of a region takes from another."""
    if region.first_block is region.last_block:
        return
    dominators = Dominators(region)
    for block in dominators.order:
        for outer in ops_of(block):
            for op in outer.nested() if outer.regions else (outer,):
                for index, value in enumerate(op.inputs):
                    home = home_of(value)
                    if home is block or home.parent is not region:
                        continue
                    if not dominators.dominates(home, block):
                        message = (
                            f"operand {index} of '{op.name}' is not defined on every path here"
                        )
                        raise op.error(message, "pass it as a block argument")


def _check_scopes(parent: Op, visible: set[SSAValue]) -> None:
    """Check that each value is in reach of its users. In text, the names see to that."""
    if parent.row.regions.isolated:
        visible = set()
    for region in parent.regions:
        defined = {block: _defined_in(block) for block in region.blocks}
        visible.update(*defined.values())
        for block, values in defined.items():
            visible.difference_update(values)
            visible.update(block.args)
            for op in ops_of(block):
                for index, value in enumerate(op.inputs):
                    if value not in visible:
                        raise op.error(f"operand {index} of '{op.name}' is not defined here")
                if op.regions:
                    _check_scopes(op, visible)
                visible.update(op.results)
        visible.difference_update(*defined.values())


def _defined_in(block: Block) -> list[SSAValue]:
    return [*block.args, *(result for op in ops_of(block) for result in op.results)]
