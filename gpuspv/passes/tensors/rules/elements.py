"""Ops that make a tensor from scalars, or ask one for a scalar; and elementwise arithmetic."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, cast

from xdsl.ir import Attribute

from gpuspv.mlir.builder import Builder
from gpuspv.mlir.ir import types
from gpuspv.mlir.ir.constants import dense_attribute, element_bits
from gpuspv.mlir.ir.folding import constant_of
from gpuspv.mlir.ir.op import Op
from gpuspv.passes.tensors.arithmetic import results_of
from gpuspv.passes.tensors.bodies import Body, dimension_of
from gpuspv.passes.tensors.buffers import Buffer
from gpuspv.passes.tensors.expressions import Expr, walk
from gpuspv.passes.tensors.graph import Read, Shape, Stored, Tensor, Work
from gpuspv.passes.tensors.indices import ONE, Index, axes_of, counters, flatten
from gpuspv.passes.tensors.kernel import Kernel
from gpuspv.passes.tensors.scalars import (
    Load,
    Operator,
    Size,
    choose,
    from_bytes,
    within,
)
from gpuspv.passes.tensors.translation import Translation, rule


def filled(t: Translation, op: Op, shape: Sequence[Index], value: Expr) -> Tensor:
    return t.graph.define(op, shape, lambda _: value)


def constant_tensor(t: Translation, op: Op, attribute: Any) -> Tensor:
    element, data = attribute.type.element_type, attribute.data.data
    shape = [Index.of(size) for size in types.shape_of(attribute.type)]
    if len(data) <= types.byte_size(element):
        return filled(t, op, shape, from_bytes(data, element))
    return Stored(
        Buffer(element, Index.of(len(data) // types.byte_size(element)), data=data), shape
    )


def result_shape(t: Translation, op: Op) -> Shape:
    return t.mixed(op, types.shape_of(op.results[0].type), "sizes", are_sizes=True)


def _either(t: Translation, op: Op, first: Tensor, second: Tensor) -> Tensor:
    """One condition may choose between tensors of different sizes."""
    b, condition = Builder.before(op), t.scalar(op.inputs[0])

    def size(one: Index, other: Index) -> Index:
        chosen = t.emit(b, choose([condition], one, other)).ssa
        return one if one is other else Index.of(Size.make(types.INDEX, (), chosen))

    shape = list(map(size, first.shape, second.shape))
    return t.graph.define(op, shape, lambda at: choose([condition], first[at], second[at]))


def elementwise(t: Translation, op: Op) -> Sequence[Tensor]:
    if op.name == "arith.constant":
        return [constant_tensor(t, op, op.properties["value"])]
    tensors = {value: t.tensor(op, value) for value in op.inputs if types.is_tensor(value.type)}
    shapes = {types.shape_of(value.type) for value in (*tensors, *op.results)}
    if not tensors or len(shapes) > 1 or not all(map(types.is_tensor, op.result_types)):
        raise op.error(f"'{op.name}' must keep a tensor's shape")
    shape, *others = (tensor.shape for tensor in tensors.values())
    if op.name == "arith.select" and op.inputs[0] not in tensors and others not in ([], [shape]):
        return [_either(t, op, *tensors.values())]
    for other in others:
        shape = tuple(t.require_equal(op, *pair) for pair in zip(shape, other, strict=True))
    indices = counters(shape)
    results = [types.element_of(type) for type in op.result_types]
    operands = [tensors[v][indices] if v in tensors else t.scalar(v) for v in op.inputs]
    formulas = results_of(Operator(op.name, results, op.properties, op), operands)
    return [t.graph.add(op, indices, formula) for formula in formulas]


@rule("tensor.empty", "bufferization.alloc_tensor")
def _empty(t: Translation, op: Op) -> Tensor:
    """Its elements are undefined. Zeros cost no more than anything else."""
    if op.inputs and types.is_tensor(op.inputs[0].type):
        return t.tensor(op, op.inputs[0])
    return filled(t, op, result_shape(t, op), from_bytes(b"", types.element_of(op.results[0].type)))


@rule("tensor.splat")
def _splat(t: Translation, op: Op) -> Tensor:
    return filled(t, op, result_shape(t, op), t.scalar(op.inputs[0]))


@rule("tensor.from_elements")
def _from_elements(t: Translation, op: Op) -> Tensor:
    type = op.results[0].type
    shape = [Index.of(size) for size in types.shape_of(type)]

    def among(elements: Sequence[Expr], position: Index) -> Expr:
        half = len(elements) // 2
        if not half:
            return elements[0] if elements else from_bytes(b"", types.element_of(type))
        first, second = among(elements[:half], position), among(elements[half:], position - half)
        return choose([within(position, Index.of(half))], first, second)

    known = list(map(constant_of, op.inputs))
    if known and None not in known and types.is_scalar(element := types.element_of(type)):
        bits = (element_bits(cast(Attribute, each))[0] for each in known)
        data = b"".join(each.to_bytes(types.byte_size(element), "little") for each in bits)
        return constant_tensor(t, op, dense_attribute(type, data))
    elements = list(map(t.scalar, op.inputs))
    return t.graph.define(op, shape, lambda indices: among(elements, flatten(indices, shape)))


@rule("tensor.generate")
def _generate(t: Translation, op: Op) -> Tensor:
    shape, body = result_shape(t, op), Body(t, op)
    indices = counters(shape)
    (formula,) = body.results(indices)
    if not body.effects:
        return t.graph.add(op, indices, formula)
    t.pending.flush(op)
    target = t.graph.temporary(formula.type, shape)
    kernel = Kernel(axes_of(indices), (target.store(indices, formula),), tuple(body.effects))
    t.graph.steps.append(Work(kernel, op, op))
    return target


@rule("tensor.dim", "tensor.rank")
def _dim(t: Translation, op: Op) -> None:
    tensor = t.function.tensors.get(op.inputs[0])
    if tensor is None:
        asked = Builder.before(op).op(op.name.replace("tensor", "memref"), *op.inputs)
        t.function.replacements[op.results[0]] = asked.results[0]
    elif op.name == "tensor.rank":
        t.answer(op, Index.of(len(tensor.shape)))
    else:
        t.answer(op, dimension_of(tensor, t.index(op.inputs[1])))


def element_position(t: Translation, op: Op, tensor: Tensor) -> Shape:
    indices = tuple(map(t.index, op.group("indices")))
    for index, size in zip(indices, tensor.shape, strict=True):
        t.require_inside(op, [index], size, ONE)
    return indices


@rule("tensor.extract")
def extract(t: Translation, op: Op) -> None:
    tensor = t.tensor(op, op.inputs[0])
    element = tensor[element_position(t, op, tensor)]
    if any(isinstance(part, Read | Load) for part in walk([element])):
        t.graph.steps.append(Work(Kernel((), (), (element,)), op, op, is_scalar=True))
    else:
        t.answer(op, Index.of(element) if element.type is types.INDEX else element)
