"""The scalar body of a linalg op, a `tensor.generate` or a `tensor.pad`, as expressions."""

from __future__ import annotations

from collections.abc import Sequence

from xdsl.ir import Block, SSAValue

from gpuspv.mlir.builder import Builder
from gpuspv.mlir.ir import types
from gpuspv.mlir.ir.effects import Effect
from gpuspv.mlir.ir.folding import CONSTANTS
from gpuspv.mlir.ir.op import Op, ops_of
from gpuspv.passes.tensors.arithmetic import results_of
from gpuspv.passes.tensors.expressions import Expr
from gpuspv.passes.tensors.graph import Tensor
from gpuspv.passes.tensors.indices import ONE, ZERO, Index
from gpuspv.passes.tensors.scalars import Memory, Operator, choose, constant, within
from gpuspv.passes.tensors.sizes import evaluate
from gpuspv.passes.tensors.translation import Translation, unproved

_COMPUTES = (Effect.PURE, Effect.GUARDED, Effect.NESTED)
_TENSOR_QUERIES = ("tensor.extract", "tensor.dim")
_MOST_CHOICES = 6
"""In one body. Each may double its code, so further branches stay as they are written."""


def only_computes(op: Op) -> bool:
    """Tell whether what is inside an op neither touches memory nor fails."""
    inner = op.nested()[1:]
    return all(each.effect in _COMPUTES or each.name == "linalg.index" for each in inner)


def dimension_of(tensor: Tensor, dimension: Index) -> Index:
    size: Expr = ZERO
    for number, each in enumerate(tensor.shape):
        size = choose([within(dimension - number, ONE)], each, size)
    return Index.of(size)


def _picks_element(select: Op) -> bool:
    """Front ends extract at any index, and then drop the element if that was outside the tensor."""
    waiting = [select]
    for _ in range(_MOST_CHOICES):
        arms = (value for op in waiting for value in op.inputs[1:] if value.has_one_use())
        owners = [value.owner for value in arms if isinstance(value.owner, Op)]
        if any(op.name == "tensor.extract" for op in owners):
            return True
        waiting = [op for op in owners if op.name == "arith.select"]
    return False


class Body:
    def __init__(self, translation: Translation, op: Op, loops: Sequence[Index] = ()) -> None:
        self._translation, self._op, self._loops = translation, op, loops
        self._values: dict[SSAValue, Expr] = {}
        self._choices = 0
        self.effects: list[Expr] = []
        """The ops that have to run, in order, whether or not their results are used."""

    def results(self, arguments: Sequence[Expr], block: Block | None = None) -> list[Expr]:
        block = block or self._op.body.block
        self._set(block.args, arguments)
        *ops, ending = ops_of(block)
        for op in ops:
            self._set(op.results, self._read(op))
        return list(map(self._get, ending.inputs))

    def _set(self, values: Sequence[SSAValue], exprs: Sequence[Expr]) -> None:
        for value, expr in zip(values, exprs, strict=True):
            self._values[value] = Index.of(expr) if expr.type is types.INDEX else expr

    def _get(self, value: SSAValue) -> Expr:
        return self._values.get(value) or self._translation.scalar(value)

    def _indices(self, values: Sequence[SSAValue]) -> list[Index]:
        return [Index.of(self._get(value)) for value in values]

    def _read(self, op: Op) -> Sequence[Expr]:
        name = op.name
        self._check(op)
        if name == "linalg.index":
            return [self._loops[op.integer("dim") or 0]]
        if name in CONSTANTS:
            return [constant(op.properties["value"])]
        if name in _TENSOR_QUERIES:
            tensor, indices = (
                self._translation.tensor(op, op.inputs[0]),
                self._indices(op.inputs[1:]),
            )
            if name == "tensor.dim":
                return [dimension_of(tensor, *indices)]
            return [tensor[unproved(indices, tensor.shape)]]
        if name == "affine.apply":
            applied, operands = op.affine_map("map"), self._indices(op.inputs)
            return [evaluate(applied.results[0], operands, operands[applied.num_dims :])]
        if name in ("arith.addi", "arith.subi", "arith.muli") and op.inputs[0].type is types.INDEX:
            left, right = self._indices(op.inputs)
            if name != "arith.muli":
                return [left + right if name == "arith.addi" else left - right]
            if not (left.operands and right.operands):
                return [left * right]
        if name == "arith.select" and self._is_idle_broadcast(op):
            return [self._get(op.inputs[2])]
        if name == "arith.select" and op.inputs[0].type is types.I1 and _picks_element(op):
            condition, *arms = map(self._get, op.inputs)
            return [choose([condition], *arms)]
        if name == "scf.if" and op.results and self._choices < _MOST_CHOICES and only_computes(op):
            self._choices += 1
            then, otherwise = (self.results((), region.block) for region in op.regions)
            condition = self._get(op.inputs[0])
            return [choose([condition], *pair) for pair in zip(then, otherwise, strict=True)]
        return self._apply(op)

    def _is_idle_broadcast(self, select: Op) -> bool:
        """Tell whether an op is `size == 1 ? 0 : index`, of an index that is below that size."""
        test = select.inputs[0].owner
        if not isinstance(test, Op) or test.name != "arith.cmpi":
            return False
        size, one, zero, index = map(self._get, (*test.inputs, *select.inputs[1:]))
        is_plain = test.words("predicate") == ("eq",) and one is ONE and zero is ZERO
        return is_plain and Index.of(index).is_below(Index.of(size))

    def _check(self, op: Op) -> None:
        has_tensors = any(types.is_tensor(value.type) for value in (*op.inputs, *op.results))
        is_linalg = op.name.startswith("linalg.") and op.name != "linalg.index"
        if is_linalg or (has_tensors and op.name not in _TENSOR_QUERIES):
            message = f"'{op.name}' cannot stand in the body of '{self._op.name}'"
            raise op.error(message, "compute tensors before it, and tensor.extract from them")

    def _apply(self, op: Op) -> Sequence[Expr]:
        operands = list(map(self._get, op.inputs))
        captured: dict[SSAValue, Expr] = {}
        if op.regions:
            captured = self._captured_by(op)
        has_effect = op.effect not in _COMPUTES or not only_computes(op)
        serial = next(self._translation.function.serials) if has_effect or op.regions else None
        operator = Operator(op.name, op.result_types, op.properties, op, list(captured), serial)
        results = results_of(operator, [*operands, *captured.values()])
        if has_effect:
            self.effects.append(results[0])
        return results[: len(op.results)]

    def _captured_by(self, op: Op) -> dict[SSAValue, Expr]:
        """Make an op with regions fit to be copied into a kernel, and return what it needs."""
        captured: dict[SSAValue, Expr] = {}

        def given(expr: Expr) -> SSAValue:
            stand_in = Block(arg_types=[expr.type]).args[0]
            captured[stand_in] = expr
            return stand_in

        for inner in op.nested()[1:]:
            self._check(inner)
            b = Builder.before(inner)
            if inner.name in _TENSOR_QUERIES:
                tensor = self._translation.tensor(inner, inner.inputs[0])
                sizes = [b.wrap(given(size)) for size in tensor.shape]
                result = b.constant(0)
                if inner.name == "tensor.dim":
                    for number, size in enumerate(sizes):
                        result = b.wrap(inner.inputs[1]).eq(number).select(size, result)
                else:
                    for index, size in zip(inner.inputs[1:], sizes, strict=True):
                        result = result * size + index
                    buffer = self._translation.graph.borrow(self._op, tensor).buffer
                    memref = given(Memory.make(buffer.type, (), buffer))
                    result = b.value("memref.load", memref, [result])
                b.replace(inner, [result])
        nested = op.nested()[1:]
        defined = {argument for block in op.walk_blocks() for argument in block.args}
        used = (value for inner in nested for value in inner.inputs)
        inside = defined | {result for inner in nested for result in inner.results}
        outside = [value for value in used if value not in inside]
        return {value: captured.get(value) or self._get(value) for value in outside}
