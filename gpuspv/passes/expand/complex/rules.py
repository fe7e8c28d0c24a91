"""Expands the `complex` dialect's ops, once their types are vectors."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, cast

from xdsl.dialects.builtin import ArrayAttr, VectorType
from xdsl.ir import Attribute, SSAValue

from gpuspv.mlir.builder import Builder, Value
from gpuspv.mlir.ir import types
from gpuspv.mlir.ir.constants import dense_array
from gpuspv.mlir.ir.op import Op
from gpuspv.passes.expand.complex import formulas
from gpuspv.passes.expand.complex.formulas import Complex
from gpuspv.passes.expand.complex.retyping import retype

Formula = Callable[..., Complex | Value]

# MLIR rounds after each step of these.
_ARITHMETIC: dict[str, Formula] = {
    "complex.add": formulas.add,
    "complex.conj": formulas.conjugate,
    "complex.create": Complex,
    "complex.eq": formulas.equal,
    "complex.im": lambda z: z.im,
    "complex.mul": formulas.multiply,
    "complex.neg": formulas.negate,
    "complex.neq": formulas.unequal,
    "complex.re": lambda z: z.re,
    "complex.sub": formulas.subtract,
}
# These compute in f32 at least.
_FUNCTIONS: dict[str, Formula] = {
    "complex.abs": formulas.magnitude,
    "complex.angle": formulas.angle,
    "complex.atan2": formulas.atan2,
    "complex.cos": formulas.cos,
    "complex.div": formulas.divide,
    "complex.exp": formulas.exp,
    "complex.expm1": formulas.exp_minus_one,
    "complex.log": formulas.log,
    "complex.log1p": formulas.log_one_plus,
    "complex.pow": formulas.power,
    "complex.powi": formulas.integer_power,
    "complex.rsqrt": formulas.reciprocal_square_root,
    "complex.sign": formulas.sign,
    "complex.sin": formulas.sin,
    "complex.sqrt": formulas.square_root,
    "complex.tan": formulas.tan,
    "complex.tanh": formulas.tanh,
}
EXPANDED = (*_ARITHMETIC, *_FUNCTIONS, "complex.bitcast", "complex.constant")


class _FlaggingBuilder(Builder):
    """Gives every float op the fast-math flags of the op that it stands for."""

    def insert(self, op: Op) -> Op:
        if "fastmath" in op.properties and "fastmath" in self.place.properties:
            op.properties["fastmath"] = self.place.properties["fastmath"]
        return super().insert(op)


def expand_complex(root: Op) -> None:
    retype(root)
    for op in [op for op in root.nested() if op.name.startswith("complex.")]:
        b = _FlaggingBuilder.before(op)
        result = _bitcast(b, op) if op.name == "complex.bitcast" else _compute(b, op)
        if isinstance(result, Complex):
            result = b.value("vector.from_elements", list(result), type=op.results[0].type)
        b.replace(op, [result])


def _compute(b: Builder, op: Op) -> Complex | Value:
    if op.name == "complex.constant":
        return Complex(*map(b.constant, cast("ArrayAttr[Any]", op.get("value")).data))
    operands = [_parts(b, value) for value in op.inputs]
    if op.name in _ARITHMETIC:
        return _ARITHMETIC[op.name](*operands)
    part = types.element_of(op.inputs[0].type)
    wide = part if types.bit_width(part) >= 32 else types.FLOATS["f32"]
    result = _FUNCTIONS[op.name](*(_cast(each, "extf", wide) for each in operands))
    return _cast(result, "truncf", part)


def _cast(number: Complex | Value, name: str, part: Attribute) -> Complex | Value:
    if isinstance(number, Complex):
        return Complex(*(each.cast(name, part) for each in number))
    return number.cast(name, part) if number.is_float else number


def _lane(b: Builder, vector: SSAValue | Value, lane: int) -> Value:
    scalar = types.element_of(vector.type)
    return b.value("vector.extract", vector, static_position=dense_array([lane]), type=scalar)


def _parts(b: Builder, value: SSAValue) -> Complex | Value:
    if not isinstance(value.type, VectorType):
        return b.wrap(value)
    if isinstance(value.owner, Op) and value.owner.name == "vector.from_elements":
        return Complex(*b.values(value.owner.inputs))
    return Complex(_lane(b, value, 0), _lane(b, value, 1))


def _bitcast(b: Builder, op: Op) -> Value:
    source, type = b.wrap(op.inputs[0]), op.results[0].type
    if source.type is type:
        return source
    if isinstance(type, VectorType):
        whole = b.value("vector.broadcast", source, type=types.vector_type(source.type, [1]))
        return b.value("vector.bitcast", whole, type=type)
    return _lane(b, b.value("vector.bitcast", source, type=types.vector_type(type, [1])), 0)
