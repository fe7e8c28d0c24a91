"""Checks each `gpuspv.variant_of`, and gives a variant what it inherits."""

from __future__ import annotations

from collections.abc import Mapping

from xdsl.dialects.builtin import ArrayAttr, DictionaryAttr, StringAttr, SymbolRefAttr

from gpuspv.diagnostics import suggest
from gpuspv.mlir.analysis.lookup import host_ops, place_of
from gpuspv.mlir.analysis.references import FUNCTIONS, VARIANT_OF
from gpuspv.mlir.ir.op import Op, ops_of
from gpuspv.mlir.ir.spelling import spell
from gpuspv.mlir.ir.symbols import SYMBOL_TABLES, symbol_table
from gpuspv.mlir.ir.types import is_tensor


def check_variants(module: Op) -> None:
    symbols = symbol_table(module)
    for op in ops_of(module.body.block):
        if VARIANT_OF in op.attributes:
            base = _base(op, symbols)
            _check(op, base)
            _inherit(op, base)
        elif op.name in SYMBOL_TABLES:
            check_variants(op)


def _base(variant: Op, symbols: Mapping[str, Op]) -> Op:
    named = variant.attributes[VARIANT_OF]
    if variant.name not in FUNCTIONS:
        raise variant.error(f"only a gpu.func or a func.func can have {VARIANT_OF}")
    if not isinstance(named, SymbolRefAttr) or named.nested_references.data:
        raise variant.error(f"{VARIANT_OF} must name a function of the same module, as in @f")
    name = named.root_reference.data
    if name not in symbols:
        others = (f"@{each}" for each, op in symbols.items() if op is not variant)
        raise variant.error(
            f"this is a variant of @{name}, but there is no @{name} in this module",
            *(suggest(f"@{name}", others) or ["define or declare it beside its variants"]),
        )
    return symbols[name]


def _check(variant: Op, base: Op) -> None:
    name, where = f"@{base.string('sym_name')}", f"it is at {place_of(base)}"
    if VARIANT_OF in base.attributes:
        raise variant.error(f"{name} is itself a variant, and so can have none", where)
    is_kernel = "gpu.kernel" in variant.attributes
    if variant.name != base.name or (is_kernel and "gpu.kernel" not in base.attributes):
        raise variant.error(f"this is a {_kind(variant)}, but {name} is a {_kind(base)}", where)
    signature = variant.function_type
    if signature is not base.function_type:
        message = f"this variant has the type {spell(signature)}"
        raise variant.error(f"{message}, but {name} has {spell(base.function_type)}", where)
    launches = any(op.name in ("gpu.launch", "gpu.launch_func") for op in host_ops(variant))
    if launches or any(map(is_tensor, (*signature.inputs, *signature.outputs))):
        raise variant.error(
            "a variant is device code, so it cannot launch kernels or take tensors",
            "write a variant of the kernel, or of a function that the kernel calls",
        )


def _kind(function: Op) -> str:
    return "kernel" if "gpu.kernel" in function.attributes else function.name


def _inherit(variant: Op, base: Op) -> None:
    if variant.name == "func.func":
        variant.properties["sym_visibility"] = StringAttr("private")  # It has no C function.
    elif "gpu.kernel" in base.attributes:
        variant.attributes["gpu.kernel"] = base.attributes["gpu.kernel"]
        inherited, own = base.get("arg_attrs"), variant.get("arg_attrs")
        if isinstance(inherited, ArrayAttr):
            pairs = zip(inherited, own if isinstance(own, ArrayAttr) else inherited, strict=True)
            merged = (DictionaryAttr({**first.data, **second.data}) for first, second in pairs)
            variant.properties["arg_attrs"] = ArrayAttr(merged)
