"""IR as MLIR text, in the generic form that mlir-opt 22 and the reader both take."""

from __future__ import annotations

from collections.abc import Iterable

from xdsl.ir import Block, Region, SSAValue

from gpuspv.mlir.ir.op import Op, UnknownOp, ops_of
from gpuspv.mlir.ir.spelling import quote, spell, spell_all, spell_dictionary

__all__ = ["print_op", "print_parts", "quote", "spell"]


def print_op(op: Op) -> str:
    """Return an op's text. Raises the deferred error of any `UnknownOp` inside it."""
    printer = _Printer()
    printer.op(op, "")
    return "".join(printer.pieces)


def print_parts(ops: Iterable[Op]) -> str:
    """Return a file with a part for each op, which says whose numbering its enums have."""
    return "// mlir-version: 22\n" + "\n// -----\n\n".join(map(print_op, ops))


class _Printer:
    def __init__(self) -> None:
        self.pieces: list[str] = []
        self.values: dict[SSAValue, str] = {}
        self.blocks: dict[Block, str] = {}

    def op(self, op: Op, indent: str) -> None:
        if isinstance(op, UnknownOp):
            raise op.problem
        write = self.pieces.append
        write(f"{indent}{self.names(op.results)} = " if op.results else indent)
        write(f'"{op.name}"({self.names(op.inputs)})')
        if op.successors:
            write(f"[{', '.join(map(self.label, op.successors))}]")
        if op.properties:
            write(f" <{spell_dictionary(op.properties)}>")
        for index, region in enumerate(op.regions):
            write(", " if index else " (")
            self.region(region, indent)
        if op.regions:
            write(")")
        if op.attributes:
            write(f" {spell_dictionary(op.attributes)}")
        write(f" : ({spell_all(op.operand_types)}) -> ({spell_all(op.result_types)})\n")

    def region(self, region: Region, indent: str) -> None:
        self.pieces.append("{\n")
        for block in region.blocks:
            if block.args or block.is_empty or block is not region.first_block:
                arguments = (f"{self.names([arg])}: {spell(arg.type)}" for arg in block.args)
                self.pieces.append(f"{indent}{self.label(block)}({', '.join(arguments)}):\n")
            for op in ops_of(block):
                self.op(op, indent + "  ")
        self.pieces.append(f"{indent}}}")

    def names(self, values: Iterable[SSAValue]) -> str:
        known = self.values
        return ", ".join(known.setdefault(value, f"%{len(known)}") for value in values)

    def label(self, block: Block) -> str:
        return self.blocks.setdefault(block, f"^bb{len(self.blocks)}")
