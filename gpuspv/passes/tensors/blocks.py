"""Builds the graph of each block, and says who owns a tensor's memory where blocks meet.

A call borrows its operands. Everywhere else a tensor moves: what a region takes or yields, and what
a function returns, is a buffer that nothing else refers to, which its new owner may overwrite.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import cast

from xdsl.dialects.builtin import TensorType
from xdsl.ir import Region, SSAValue

from gpuspv.mlir.analysis.dominance import Dominators
from gpuspv.mlir.analysis.lookup import ancestors
from gpuspv.mlir.builder import Builder
from gpuspv.mlir.dialects import create
from gpuspv.mlir.ir import types
from gpuspv.mlir.ir.effects import Effect
from gpuspv.mlir.ir.op import Op, ops_of
from gpuspv.passes.tensors.branches import split_edges
from gpuspv.passes.tensors.graph import Graph, Handover, Stored, Tensor
from gpuspv.passes.tensors.mapping import is_mapped, unmap
from gpuspv.passes.tensors.rules import bufferization, composite, slices, views  # noqa: F401
from gpuspv.passes.tensors.rules.elements import elementwise
from gpuspv.passes.tensors.rules.structured import structured
from gpuspv.passes.tensors.translation import RULES, Function, Translation

_ELEMENTWISE = ("arith.", "math.", "complex.", "builtin.unrealized_conversion_cast")
_PASSES_TENSORS = ("func.", "scf.", "cf.", "affine.for", "affine.if", "affine.yield")
_TRANSFERS = ("vector.transfer_read", "vector.transfer_write")
_HARMLESS = (Effect.PURE, Effect.GUARDED, Effect.ALLOCATES)
_LOOPS = ("scf.for", "scf.while", "affine.for")


def graphs_of(
    function: Function, region: Region, on_device: bool, homes: Sequence[Stored] = ()
) -> list[Graph]:
    """Return the graphs of a region's blocks, each after those that dominate it.

    `homes` are the buffers that the loop around the region carries its tensors in.
    """
    blocks = list(region.blocks)
    if len(blocks) > 1:
        split_edges(region)
        blocks = list(dict.fromkeys([*Dominators(region).order, *region.blocks]))
    return [_Block(function, Graph(block, on_device), homes).translate() for block in blocks]


def _is_in_mapped_loop(op: Op) -> bool:
    around = list(ancestors(op))[1:]
    return any(map(is_mapped, around)) and not any(o.row.regions.on_device for o in around)


class _Block(Translation):
    def __init__(self, function: Function, graph: Graph, homes: Sequence[Stored]) -> None:
        super().__init__(function, graph)
        self._homes = homes

    def translate(self) -> Graph:
        block, ops = self.graph.block, ops_of(self.graph.block)
        if ops:
            is_borrowed = block is self.function.op.body.first_block
            self._receive(Builder.before(ops[0]), block.args, is_owned=not is_borrowed)
        for op in ops:
            self._translate(op)
        return self.graph

    def _translate(self, op: Op) -> None:
        name = op.name
        has_tensors = any(types.is_tensor(value.type) for value in (*op.inputs, *op.results))
        if name in RULES:
            results = RULES[name](self, op)
        elif name.startswith("linalg.") and op.regions:
            results = structured(self, op)
        elif has_tensors and name.startswith(_ELEMENTWISE):
            results = elementwise(self, op)
        elif has_tensors and name in _TRANSFERS and cast(Op, op.enclosing).name != "vector.mask":
            results = self._transfer(op)
        else:
            if has_tensors and not name.startswith(_PASSES_TENSORS):
                note = "bufferization.to_buffer and to_tensor turn one into the other"
                raise op.error(f"'{name}' takes no tensors; give it memrefs", note)
            self.function.sizes.follow(op)
            if op.effect not in _HARMLESS or op.row.terminator:
                self.pending.flush(op)
            if name == "scf.forall.in_parallel":
                self._insert_in_parallel(op)
            elif has_tensors or op.regions:
                self._hand_over(op)
            return
        listed = [results] if isinstance(results, Tensor) else results or ()
        self.function.tensors.update(zip(op.results, listed, strict=False))
        self.function.erased.append(op)

    def _receive(self, b: Builder, values: Sequence[SSAValue], is_owned: bool) -> None:
        for value in values:
            if types.is_tensor(value.type):
                self.function.retyped.append(value)
            if isinstance(value.type, TensorType) and value not in self.function.tensors:
                owner = self.graph if is_owned else None
                self.function.tensors[value] = self.stored(b, value, value.type, owner)

    def _hand_over(self, op: Op) -> None:
        graph, tensors = self.graph, self.function.tensors
        given = {n: tensors[value] for n, value in enumerate(op.inputs) if value in tensors}
        step, is_owned = Handover(op), True
        if op.name == "func.call":
            step.operands = {n: graph.borrow(op, tensor) for n, tensor in given.items()}
            is_owned = self.function.symbols[op.string("callee") or ""].body.first_block is not None
            # A result of unknown rank may be one of the operands.
            escapes = any(type.name == "unranked_tensor" for type in op.result_types)
        elif self._homes and op.name in ("scf.yield", "affine.yield"):
            self._write_all(op, list(given.values()))
            step.operands, escapes = dict(zip(given, self._homes, strict=True)), False
        elif op.name == "scf.forall":
            for position, (n, tensor) in enumerate(given.items()):
                tile = slices.tile_in_place(self, op, position)
                step.operands[n] = tile or graph.copy(op, tensor)
            escapes = False
        else:
            step.operands, escapes = {n: graph.copy(op, each) for n, each in given.items()}, True
        for stored in step.operands.values():
            stored.buffer.escapes |= escapes

        # A kernel cannot allocate in each step of a loop, so there the first buffers stay.
        stays = op.name == "scf.forall" or (graph.on_device and op.name in _LOOPS)
        homes = list(step.operands.values()) if stays else []
        if homes:
            self._bind(op.body.block.args, homes)
            if op.name != "scf.while":
                self._bind(op.results, homes)
        if homes and graph.on_device and not _is_in_mapped_loop(op):
            unmap(op)  # In a kernel that the user launches, each thread has its own tensors.
        on_device = graph.on_device or op.row.regions.on_device or is_mapped(op)
        for region in op.regions:
            step.graphs += graphs_of(self.function, region, on_device, homes)
        graph.steps.append(step)
        self._receive(Builder.after(op), op.results, is_owned)

    def _transfer(self, op: Op) -> list[Tensor]:
        """Leave the same op on a memref."""
        is_write, (base,) = op.name == "vector.transfer_write", op.group("base")
        stored = (self.graph.copy if is_write else self.graph.borrow)(op, self.tensor(op, base))
        results = () if is_write else op.result_types
        moved = Builder.after(op).insert(create(op.name, op.inputs, results, op.properties, at=op))
        self.function.replacements.update(zip(op.results, moved.results, strict=False))
        self.graph.steps.append(Handover(moved, {op.inputs.index(base): stored}))
        return [stored] * is_write

    def _bind(self, values: Sequence[SSAValue], homes: Sequence[Stored]) -> None:
        tensors = [value for value in values if types.is_tensor(value.type)]
        self.function.tensors.update(zip(tensors, homes, strict=False))

    def _before_writes(self, op: Op, sources: list[Tensor]) -> list[Tensor]:
        """Keep each of several values from seeing what is written for another."""
        return [self.graph.copy(op, each) for each in sources] if len(sources) > 1 else sources

    def _write_all(self, op: Op, sources: list[Tensor]) -> None:
        for source, home in zip(self._before_writes(op, sources), self._homes, strict=True):
            self.graph.write(op, source, home)

    def _insert_in_parallel(self, op: Op) -> None:
        inserts = ops_of(op.body.block)
        sources = [self.tensor(insert, insert.inputs[0]) for insert in inserts]
        for insert, source in zip(inserts, self._before_writes(op, sources), strict=True):
            insert.move_before(op)
            target = cast(Stored, self.function.tensors[insert.inputs[1]])
            slices.write_slice(self, insert, source, target, op)
            self.function.erased.append(insert)
