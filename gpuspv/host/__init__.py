"""Host functions, as the typed data of `data.py`, for the templates in `templates/host/`.

The translator is imported only for a file that has host functions.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from gpuspv.mlir.analysis.device import DeviceModule
from gpuspv.mlir.ir.op import Op, ops_of
from gpuspv.passes.manager import Pass


def signatures(roots: Sequence[Op]) -> list[dict[str, Any]]:
    """Describe each public function. What C cannot call is left for `translate` to refuse."""
    functions = list(public_functions(roots))
    if not functions:
        return []
    from gpuspv.host.boundary import signature

    return [dict(signature(function)) for function in functions]


def translate(
    roots: Sequence[Op], modules: Sequence[DeviceModule], passes: Sequence[Pass]
) -> dict[str, Any]:
    """Translate the public functions and all that they use; empty if there are none.

    `passes` run on each function first.
    """
    functions = list(public_functions(roots))
    if not functions:
        return {}
    from gpuspv.host.translator import translate_program

    return dict(translate_program(functions, modules, passes))


def public_functions(modules: Sequence[Op]) -> Iterator[Op]:
    for module in modules:
        for op in ops_of(module.regions[0].block):
            if op.name == "builtin.module":
                yield from public_functions([op])
            elif op.name == "func.func" and op.regions[0].blocks and _is_public(op):
                yield op


def _is_public(function: Op) -> bool:
    return function.string("sym_visibility") in (None, "public")
