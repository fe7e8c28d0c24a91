"""Gives an error of the SPIR-V builder its place in the source."""

from __future__ import annotations

from collections.abc import Sequence

from gpuspv.diagnostics import CompileError
from gpuspv.mlir.ir.op import Op
from gpuspv.spirv.requirements import MissingCapabilityError, UnsupportedError


class UnfitTargetError(CompileError):
    """The target lacks something that another may have. The source is not at fault."""

    functions: tuple[str, ...] = ()
    """The kernel that needs it, then each function that was being called, the innermost last."""
    later_calls: Sequence[Sequence[str]] = ()
    """The same, without the kernel, for its later calls that the target cannot have either."""


def placed(error: UnsupportedError, op: Op, subject: str) -> CompileError:
    located = op.error(f"{subject} {error.message}", *error.notes)
    is_unfit = isinstance(error, MissingCapabilityError)
    return UnfitTargetError(*located.diagnostics) if is_unfit else located
