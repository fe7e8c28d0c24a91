"""Goes on past a call that the target cannot have, to find the other such calls in the same walk.

Each may be a variant to pass over. The walk fails in the end, so its words are never used.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from gpuspv.diagnostics import CompileError
from gpuspv.lowering.core.context import Context
from gpuspv.lowering.core.errors import UnfitTargetError
from gpuspv.lowering.memory.carrying import Carrier
from gpuspv.mlir.ir.op import Op
from gpuspv.spirv.requirements import UnsupportedError


class _Failures(list[tuple[UnfitTargetError, tuple[Op, ...]]]):
    """Each with the calls that led to it."""


def or_zeros(context: Context, call: Op, lower: Callable[[], list[Any]]) -> list[Any]:
    """Lower a call. If the target lacks something for it, note that and give zeros."""
    before = vars(context).copy(), vars(context.spirv).copy()
    try:
        return lower()
    except UnfitTargetError as error:
        context.state(_Failures).append((error, context.call_stack))
    vars(context).update(before[0])
    vars(context.spirv).update(before[1], bound=context.spirv.bound)
    carrier = Carrier(context, call.results)
    return carrier.rebuild([context.spirv.null(part) for part in carrier.types])


@contextmanager
def raising_the_first(context: Context) -> Iterator[None]:
    """Surround a kernel's body. Later errors of other kinds may come from the zeros."""
    failures = context.state(_Failures)
    try:
        yield
    except (CompileError, UnsupportedError):
        if not failures:
            raise
    if failures:
        (error, context.call_stack), *later = failures
        error.later_calls = [[call.string("callee") or "" for call in calls] for _, calls in later]
        raise error
