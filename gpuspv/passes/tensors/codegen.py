"""Turns a function's graphs into code on memrefs: launches on the host, loops in a kernel."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, cast

from xdsl.dialects.builtin import BytesAttr, DenseIntOrFPElementsAttr, StringAttr, SymbolRefAttr
from xdsl.ir import Block, SSAValue
from xdsl.rewriter import Rewriter

from gpuspv.abi.cnames import Scope
from gpuspv.mlir.builder import Builder
from gpuspv.mlir.dialects import create
from gpuspv.mlir.ir import types
from gpuspv.mlir.ir.op import Op
from gpuspv.mlir.ir.symbols import symbols_used_by
from gpuspv.mlir.syntax.attributes import UNIT
from gpuspv.passes.tensors.branches import last_uses
from gpuspv.passes.tensors.buffers import Buffer
from gpuspv.passes.tensors.emitter import Emitter
from gpuspv.passes.tensors.graph import Graph, Handover, Stored, Work
from gpuspv.passes.tensors.indices import ZERO, points
from gpuspv.passes.tensors.kernel import Kernel
from gpuspv.passes.tensors.launches import Launches
from gpuspv.passes.tensors.mapping import empty_launch
from gpuspv.passes.tensors.memory import Arena, plan
from gpuspv.passes.tensors.memrefs import as_memref, reinterpret
from gpuspv.passes.tensors.preparation import prepared_steps
from gpuspv.passes.tensors.scalars import Apply, Load, Outside
from gpuspv.passes.tensors.schedules.interface import THREADS, launched_groups
from gpuspv.passes.tensors.translation import Function

_UNINITIALIZED = {"gpuspv.uninitialized": UNIT}


class Codegen:
    def __init__(self, function: Function, names: Scope) -> None:
        self._function, self._names = function, names
        self._launches = Launches(function.op, names)
        self._arena = Arena()
        self._views: dict[Buffer, tuple[int, Op]] = {}
        """Each buffer in the arena, with its start. The arena's size is known only at the end."""
        self._globals: dict[int, SSAValue] = {}

    def blocks(self, graphs: Sequence[Graph]) -> None:
        for graph in graphs:
            self.block(graph)
        for graph, buffer in last_uses(graphs) if len(graphs) > 1 else ():
            self._release(graph, buffer.root, Builder.before(cast(Op, graph.block.last_op)))

    def block(self, graph: Graph) -> None:
        steps = plan(graph, list(prepared_steps(graph)))
        for step, ended in steps:
            if isinstance(step, Work):
                b = Builder(step.place, graph.block, step.anchor)
                self._work(graph, step, b)
            else:
                self._hand_over(graph, step)
                b = Builder.after(step.anchor)
                if step.anchor.row.terminator:  # Nothing can follow it, so the call's end frees.
                    continue
            for buffer in ended:
                self._release(graph, buffer, b)
        used = {buffer.root for step, _ in steps for buffer in step.buffers}
        for buffer in graph.received:
            if buffer not in used and not buffer.escapes:
                self._release(graph, buffer, Builder.before(cast(Op, graph.block.last_op)))

    def finish(self) -> None:
        """Allocate the arena, and remove what is left of the tensors."""
        function = self._function
        if self._views:
            type = types.memref_type(types.I8, [self._arena.size])
            arena = self._entry().op("memref.alloc", type=type, attributes=_UNINITIALIZED)
            for _, view in self._views.values():
                view.operands = [arena.results[0], *view.inputs[1:]]
            for block in function.op.body.blocks:
                if (last := cast(Op, block.last_op)).name == "func.return":
                    Builder.before(last).op("memref.dealloc", arena.results[0])
        for old, new in reversed(function.replacements.items()):
            old.replace_all_uses_with(new)
        for op in reversed(function.erased):
            op.replace_by(())
        for value in function.retyped:
            Rewriter.replace_value_with_new_type(value, as_memref(value.type))
        for op in function.op.nested():
            if op.name == "scf.forall" and op.results:
                _drop_outputs(op)

    def _entry(self) -> Builder:
        return Builder.before(cast(Op, self._function.op.body.blocks[0].first_op))

    def _emitter(self, graph: Graph, b: Builder, buffers: list[Buffer]) -> Emitter:
        """Return an emitter for a step, whose buffers then have memory."""

        def argument(each: Buffer | Outside) -> SSAValue:
            return cast(SSAValue, each.root.value) if isinstance(each, Buffer) else each.detail

        emitter = Emitter(b, argument)
        for buffer in buffers:
            if buffer.root.value is None and (buffer.owner is graph or buffer.data is not None):
                buffer.root.value = self._allocate(graph, buffer.root, emitter)
        return emitter

    def _work(self, graph: Graph, work: Work, b: Builder) -> None:
        kernel, emitter = work.kernel, self._emitter(graph, b, work.buffers)
        if work.is_scalar and kernel.effects:
            (element,) = kernel.effects
            self._function.replacements[work.anchor.results[0]] = emitter.value(element).ssa
        elif points(kernel.axes) is ZERO or _changes_nothing(kernel):
            return
        elif graph.on_device or work.is_scalar:
            emitter.run(kernel, kernel.axes)
        elif _names_symbols(kernel):
            _launch_in_place(emitter, kernel.simplified())
        else:
            self._launches.launch(emitter, kernel.simplified())

    def _hand_over(self, graph: Graph, step: Handover) -> None:
        op = step.anchor
        emitter = self._emitter(graph, Builder.before(op), step.buffers)
        for position, stored in step.operands.items() if op.name != "scf.forall" else ():
            op.operands[position] = _shaped(emitter, stored, as_memref(op.inputs[position].type))
        self.blocks(step.graphs)

    def _allocate(self, graph: Graph, buffer: Buffer, emitter: Emitter) -> SSAValue:
        b, count = emitter.builder, buffer.size.number
        if buffer.data is not None:
            if id(buffer.data) not in self._globals:
                self._globals[id(buffer.data)] = self._define_constant(buffer, buffer.data)
            return self._globals[id(buffer.data)]
        sizes = [emitter.value(buffer.size)] if count is None else []
        if graph.on_device:
            return b.op("memref.alloca", sizes, type=buffer.type).results[0]
        if count is None or buffer.escapes:
            return b.value("memref.alloc", sizes, type=buffer.type, attributes=_UNINITIALIZED).ssa
        start = self._arena.take(count * buffer.element_bytes)
        view = b.op("memref.view", start, start, type=buffer.type)
        self._views[buffer] = start, view
        return view.results[0]

    def _release(self, graph: Graph, buffer: Buffer, b: Builder) -> None:
        if buffer in self._views:
            self._arena.release(self._views[buffer][0])
        elif not graph.on_device:
            b.op("memref.dealloc", buffer.value)

    def _define_constant(self, buffer: Buffer, data: bytes) -> SSAValue:
        function = self._function.op
        name = self._names.claim(f"{function.string('sym_name')}_constant_{len(self._globals)}")
        tensor = types.tensor_type(buffer.element, types.shape_of(buffer.type))
        properties = {
            "sym_name": StringAttr(name),
            "sym_visibility": StringAttr("private"),
            "type": buffer.type,
            "initial_value": DenseIntOrFPElementsAttr.new((tensor, BytesAttr(data))),
            "constant": UNIT,
        }
        Builder.before(function).insert(create("memref.global", properties=properties))
        getter = create("memref.get_global", (), [buffer.type], {"name": SymbolRefAttr(name)})
        return self._entry().insert(getter).results[0]


def _changes_nothing(kernel: Kernel) -> bool:
    return not kernel.effects and all(
        isinstance(value, Load) and (value.detail.root, value.operands) == (buffer.root, indices)
        for buffer, indices, value in kernel.stores
    )


def _names_symbols(kernel: Kernel) -> bool:
    written = (expr.detail.written for expr in kernel.expressions if isinstance(expr, Apply))
    return any(next(symbols_used_by(op), None) for op in written if op is not None)


def _launch_in_place(emitter: Emitter, kernel: Kernel) -> None:
    """Leave a `gpu.launch`. Outlining then brings along the functions and globals that it uses."""
    b, count = emitter.builder, emitter.value(points(kernel.rows))
    ending = empty_launch(b, [emitter.value(launched_groups(kernel)), 1, 1, THREADS, 1, 1])
    body = cast(Block, ending.parent)
    with b.inside(body, ending):
        row = b.wrap(body.args[0]) * THREADS + body.args[3]

        def work() -> None:
            emitter.bind_point(kernel.rows, row)
            emitter.run(kernel, kernel.columns)

        emitter.when(row.ult(count), work)


def _shaped(emitter: Emitter, stored: Stored, type: Any) -> SSAValue:
    """Return a flat buffer as a memref of the type that its user wants."""
    b, memref = emitter.builder, emitter.memref(stored.buffer)
    ranked = type
    if type.name != "memref":
        ranked = types.memref_type(stored.element, [types.DYNAMIC] * len(stored.shape))
    if stored.buffer.root.type is not ranked:
        memref = reinterpret(b, memref, ranked, list(map(emitter.value, stored.shape)))
    return memref if ranked is type else b.op("memref.cast", memref, type=type).results[0]


def _drop_outputs(forall: Op) -> None:
    """Its body writes them in place."""
    *bounds, outputs = forall.segments()
    block = forall.body.block
    for argument in block.args[-len(outputs) :]:
        block.erase_arg(argument)
    regions = [forall.detach_region(0)]
    plain = create(
        forall.name, (), (), forall.properties, forall.attributes, regions, [*bounds, ()], forall
    )
    Builder.before(forall).insert(plain)
    forall.replace_by(())
