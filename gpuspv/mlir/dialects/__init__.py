"""The ops that gpuspv reads. Each module here has a table of rows, loaded when first needed."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from importlib import import_module

from xdsl.ir import Attribute, Region, SSAValue

from gpuspv.mlir.ir.constants import dense_array
from gpuspv.mlir.ir.op import SEGMENT_SIZES, Op
from gpuspv.mlir.ir.rows import Row
from gpuspv.mlir.ir.types import I32

_TABLES = {
    "builtin": ("builtin",),
    "func": ("func",),
    "arith": ("arith",),
    "index": ("index",),
    "math": ("math",),
    "complex": ("complex",),
    "memref": ("memref", "memref_views"),
    "scf": ("scf", "scf_parallel"),
    "cf": ("cf",),
    "affine": ("affine",),
    "ub": ("ub",),
    "spirv": ("spirv",),
    "vector": ("vector", "vector_memory", "vector_algebra", "vector_retired"),
    "gpu": ("gpu", "gpu_subgroup", "gpu_host"),
    "async": ("asynchronous",),
    "disc_ral": ("disc_ral",),
    "linalg": ("linalg", "linalg_composite"),
    "tensor": ("tensor",),
    "bufferization": ("bufferization",),
    "ml_program": ("ml_program",),
}

_rows: dict[str, Row] = {}


def find(name: str) -> Row | None:
    if name not in _rows:
        for table in _TABLES.get(name.partition(".")[0], ()):
            _rows.update(_load(table))
            if name in _rows:
                break
    return _rows.get(name)


def row(name: str) -> Row:
    find(name)
    return _rows[name]


def op_names() -> list[str]:
    return [name for tables in _TABLES.values() for table in tables for name in _load(table)]


def create(
    name: str,
    operands: Sequence[SSAValue] = (),
    result_types: Sequence[Attribute] = (),
    properties: Mapping[str, Attribute] = {},
    attributes: Mapping[str, Attribute] = {},
    regions: Sequence[Region] = (),
    segments: Sequence[Sequence[SSAValue]] | None = None,
    at: Op | None = None,
) -> Op:
    """Make an op, unchecked, at another's place. `segments` gives its operands by group."""
    if segments is not None:
        operands = [value for group in segments for value in group]
        sizes = dense_array([len(group) for group in segments], I32)
        properties = {**properties, SEGMENT_SIZES: sizes}
    op = Op(row(name), operands, result_types, properties, attributes, regions)
    return op if at is None else op.placed_at(at)


def _load(table: str) -> dict[str, Row]:
    rows: dict[str, Row] = import_module(f"{__name__}.{table}").ROWS
    return rows
