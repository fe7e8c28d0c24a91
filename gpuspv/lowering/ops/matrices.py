"""`gpu.subgroup_mma_*`, on Vulkan's KHR cooperative matrices."""

from __future__ import annotations

from collections.abc import Sequence
from typing import cast

from xdsl.dialects.builtin import IntegerType, Signedness
from xdsl.ir import SSAValue

from gpuspv.lowering.core.context import Context
from gpuspv.lowering.core.kinds import Kind
from gpuspv.lowering.core.matrix_types import matrix_type
from gpuspv.lowering.core.rules import rule
from gpuspv.lowering.memory.access import note_write
from gpuspv.lowering.memory.descriptor import Memref
from gpuspv.lowering.memory.storage import Storage
from gpuspv.lowering.numerics.combining import apply
from gpuspv.mlir.ir.attributes import MmaMatrixType
from gpuspv.mlir.ir.op import Op
from gpuspv.spirv.grammar import ENUMS
from gpuspv.spirv.memory_model import NON_PRIVATE
from gpuspv.spirv.requirements import MissingCapabilityError, UnsupportedError
from gpuspv.spirv.values import Value

_MOST_ALIGNMENT = 16

# Each elementwise op's instruction, or else the `arith` op of an element.
_FLOAT_OPS = {
    "addf": "FAdd",
    "subf": "FSub",
    "mulf": "FMul",
    "divf": "FDiv",
    "negatef": "FNegate",
    "extf": "FConvert",
    "maxf": "arith.maximumf",
    "minf": "arith.minimumf",
}
_INTEGER_OPS = {
    "addi": "IAdd",
    "subi": "ISub",
    "muli": "IMul",
    "divs": "SDiv",
    "divu": "UDiv",
    "negates": "SNegate",
}


def _matrix(value: SSAValue) -> MmaMatrixType:
    return cast("MmaMatrixType", value.type)


@rule("gpu.subgroup_mma_load_matrix")
def load(context: Context, op: Op, memref: Memref, *indices: Value) -> Value:
    matrix = _matrix(op.results[0])
    type_ = matrix_type(context, matrix)

    def load_from(storage: Storage) -> list[Value]:
        pointer, *layout = _locate(op, matrix, memref, indices, storage)
        return [context.spirv.emit("CooperativeMatrixLoadKHR", type_, pointer, *layout)]

    return memref.in_storage(load_from)[0]


@rule("gpu.subgroup_mma_store_matrix")
def store(context: Context, op: Op, value: Value, memref: Memref, *indices: Value) -> None:
    if op.integer("leadDimension") == 0:
        raise UnsupportedError("has a leadDimension of 0, which would store each row over the last")

    def store_into(storage: Storage) -> list[Value]:
        note_write(storage)
        pointer, *layout = _locate(op, _matrix(op.inputs[0]), memref, indices, storage)
        context.spirv.statement("CooperativeMatrixStoreKHR", pointer, value.id, *layout)
        return []

    memref.in_storage(store_into)


def _locate(
    op: Op, matrix: MmaMatrixType, memref: Memref, indices: Sequence[Value], storage: Storage
) -> list[int]:
    """Return the operands that say where a matrix lies: pointer, layout, stride and access."""
    context, kind = storage.context, memref.kind
    spirv = context.spirv
    if storage.space not in ("global", "workgroup"):
        raise UnsupportedError(f"needs a buffer or workgroup memory, not {storage.space} memory")
    is_transposed = op.get("transpose") is not None
    element_bytes = context.kind(matrix.element).bytes
    stride_bytes = (op.integer("leadDimension") or 0) * element_bytes
    alignment = min(matrix.shape[0 if is_transposed else 1] * element_bytes, _MOST_ALIGNMENT)
    # The pointer may have another type than the components. The stride counts that type.
    cell = kind.type if storage.holds(kind) else storage.integer_cell(8 * kind.bytes)
    cell_bytes = kind.bytes if storage.holds(kind) else cell.bits // 8
    alignment = max(alignment, cell_bytes)
    storage.alignment = max(storage.alignment, alignment)
    if stride_bytes % alignment or not 0 <= stride_bytes < 2**31:
        raise UnsupportedError(
            f"has rows {stride_bytes} bytes apart, but Vulkan needs a multiple of {alignment}",
            f"make leadDimension a multiple of {alignment // element_bytes}",
        )
    position = context.index.type.coerce(memref.address(indices))
    if cell_bytes > kind.bytes:
        position = position // (cell_bytes // kind.bytes)
    pointer = storage.pointer(cell, position * max(kind.bytes // cell_bytes, 1))
    order = ENUMS["CooperativeMatrixLayout"]["ColumnMajorKHR" if is_transposed else "RowMajorKHR"]
    stride = spirv.u32.constant(stride_bytes // cell_bytes)
    return [pointer.id, spirv.u32.constant(order).id, stride.id, NON_PRIVATE]


@rule("gpu.subgroup_mma_compute")
def multiply_add(context: Context, op: Op, a: Value, b: Value, c: Value) -> Value:
    left, right, total = (_matrix(operand) for operand in op.inputs)
    kinds = [context.kind(matrix.element) for matrix in (left, right, total, total)]
    if len({kind.is_float for kind in kinds}) > 1:
        raise UnsupportedError("cannot mix matrices of integers and of floats")
    # Sums wrap alike whatever their sign, and devices pair unsigned sums with unsigned factors.
    signs = [_is_signed(left), _is_signed(right)]
    signs += [any(signs)] * 2
    sizes = (*total.shape, left.shape[1])
    _check_offered(context, sizes, kinds)
    names = [_component_name(kind, sign) for kind, sign in zip(kinds, signs, strict=True)]
    context.features.add(":".join(["cooperativeMatrix", "x".join(map(str, sizes)), *names]))
    if kinds[0].is_float:
        context.read_fast_math()
    # The operand has one bit for each of A, B, C and the result.
    signed_bits = sum(is_signed << bit for bit, is_signed in enumerate(signs))
    operands = [a.id, b.id, c.id, *([signed_bits] if signed_bits else [])]
    return context.spirv.emit("CooperativeMatrixMulAddKHR", c.type, *operands)


def _is_signed(matrix: MmaMatrixType) -> bool:
    element = matrix.element
    return isinstance(element, IntegerType) and element.signedness.data != Signedness.UNSIGNED


def _component_name(kind: Kind, is_signed: bool) -> str:
    return kind.name if kind.is_float or is_signed else f"u{kind.bits}"


def _check_offered(context: Context, sizes: tuple[int, ...], kinds: list[Kind]) -> None:
    """Check against the shapes that the env lists, if it does. The runtime asks the device."""

    def spell(sizes: Sequence[int], names: Sequence[str]) -> str:
        a, b, c, result = (name.lstrip("su") for name in names)
        return f"{'x'.join(map(str, sizes))} ({a} * {b} + {c} -> {result})"

    listed = context.backend.env.limit("cooperative_matrix_properties_khr") or ()
    offered = [spell(entry[:3], entry[3:7]) for entry in listed if entry.scope == "Subgroup"]
    wanted = spell(sizes, [kind.name for kind in kinds])
    if listed and wanted not in offered:
        raise MissingCapabilityError(
            f"multiplies {wanted}, which is not in the target's cooperative_matrix_properties_khr",
            f"for subgroups it lists {', '.join(offered) or 'nothing'}",
        )


@rule("gpu.subgroup_mma_constant_matrix")
def splat(context: Context, op: Op, value: Value) -> Value:
    type_ = matrix_type(context, _matrix(op.results[0]))
    return context.spirv.emit("CompositeConstruct", type_, value.id)


@rule("gpu.subgroup_mma_elementwise")
def elementwise(context: Context, op: Op, *operands: Value) -> Value:
    spirv, (name,) = context.spirv, op.words("opType")
    result = _matrix(op.results[0])
    kind, type_ = context.kind(result.element), matrix_type(context, result)
    instruction = (_FLOAT_OPS if kind.is_float else _INTEGER_OPS).get(name)
    if instruction is None or not _gives(name, _matrix(op.inputs[0]), result, context):
        types = ", ".join(str(operand.type) for operand in op.inputs)
        raise UnsupportedError(f"cannot apply {name} to ({types}) to give {result}")
    if instruction.startswith("arith."):
        return _element_by_element(context, instruction, kind, operands)
    if kind.is_float:
        context.read_fast_math()
        if len(operands) == 2:
            return spirv.emit_exact(instruction, *operands)
    return spirv.emit(instruction, type_, *[operand.id for operand in operands])


def _gives(name: str, source: MmaMatrixType, result: MmaMatrixType, context: Context) -> bool:
    """MLIR does not check an elementwise op's result type."""
    if name != "extf":
        return source == result
    narrow, wide = context.kind(source.element), context.kind(result.element)
    is_alike = (source.shape, source.operand) == (result.shape, result.operand)
    return is_alike and narrow.is_float and narrow.bits < wide.bits


def _element_by_element(
    context: Context, name: str, kind: Kind, operands: Sequence[Value]
) -> Value:
    spirv, type_ = context.spirv, operands[0].type
    variables = [_in_variable(operand) for operand in operands]

    def compute(position: Value, _: list[Value]) -> list[Value]:
        elements = [spirv.element_pointer(each, type_.element, position) for each in variables]
        spirv.store(elements[0], apply(context, name, kind, *map(spirv.load, elements)))
        return []

    length = spirv.emit("CooperativeMatrixLengthKHR", spirv.u32, type_.id)
    spirv.count((spirv.u32.constant(0), length, spirv.u32.constant(1)), [], compute)
    return spirv.load(variables[0])


def _in_variable(matrix: Value) -> Value:
    """Only a pointer can reach an element whose position is not a constant."""
    spirv = matrix.type.builder
    variable = spirv.variable(matrix.type)
    spirv.store(variable, matrix)
    return variable


def _own_element(variable: Value, indices: Sequence[Value]) -> Value:
    if len(indices) != 1:
        raise UnsupportedError("takes one index on Vulkan, where a thread's elements form a row")
    return variable.type.builder.element_pointer(variable, variable.type.element.element, *indices)


@rule("gpu.subgroup_mma_extract_thread_local")
def extract(context: Context, op: Op, matrix: Value, *indices: Value) -> Value:
    return context.spirv.load(_own_element(_in_variable(matrix), indices))


@rule("gpu.subgroup_mma_insert_thread_local")
def insert(context: Context, op: Op, value: Value, matrix: Value, *indices: Value) -> Value:
    if op.results[0].type != op.inputs[1].type:
        raise UnsupportedError(f"must give a {op.inputs[1].type}, like its operand")
    variable = _in_variable(matrix)
    context.spirv.store(_own_element(variable, indices), value)
    return context.spirv.load(variable)
