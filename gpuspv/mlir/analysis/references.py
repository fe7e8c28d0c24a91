"""Which functions and globals some code reaches, and which functions stand in for others."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence

from xdsl.dialects.builtin import SymbolRefAttr

from gpuspv.mlir.ir.op import Op
from gpuspv.mlir.ir.symbols import symbols_used_by

VARIANT_OF = "gpuspv.variant_of"
"""Names the function that this one replaces, on each target that can have it."""

FUNCTIONS = ("func.func", "gpu.func")

Variants = Mapping[str, Sequence[str]]
"""The names of each function's variants, the preferred one first."""


def base_of(op: Op) -> str | None:
    """Return the name of the function of which this is a variant, if it is one."""
    base = op.attributes.get(VARIANT_OF)
    is_variant = isinstance(base, SymbolRefAttr) and op.name in FUNCTIONS
    return op.string(VARIANT_OF) if is_variant else None


def is_private(symbol: Op) -> bool:
    return symbol.string("sym_visibility") == "private" or base_of(symbol) is not None


def variants_in(symbols: Mapping[str, Op]) -> dict[str, list[str]]:
    variants: dict[str, list[str]] = {}
    for name, op in symbols.items():
        if (base := base_of(op)) is not None:
            variants.setdefault(base, []).append(name)
    return variants


def family_of(name: str, symbols: Mapping[str, Op], variants: Variants) -> list[str]:
    """Return a function with its variants, given any one of them. A global is by itself."""
    base = base_of(symbols[name]) or name
    return [each for each in (base, *variants.get(base, ())) if each in symbols]


def unreached(
    names: Iterable[str], code: Iterable[Op], symbols: Mapping[str, Op], variants: Variants
) -> set[str]:
    """Return those of `names` that `code` does not use, itself or through others of them."""
    left, waiting = set(names), list(code)
    while waiting and left:
        for _, name in symbols_used_by(waiting.pop()):
            if name in left:
                found = left.intersection([name, *family_of(name, symbols, variants)])
                left -= found
                waiting += (symbols[each] for each in found)
    return left
