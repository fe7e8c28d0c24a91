"""The text of a module built from xDSL's stock dialects."""

from __future__ import annotations

from io import StringIO

from xdsl.dialects.builtin import Builtin, ModuleOp
from xdsl.ir import Operation
from xdsl.printer import Printer


def print_module(module: ModuleOp) -> str:
    """Print the generic form: xDSL's custom forms are not always MLIR's."""
    if not isinstance(module, Operation):
        raise TypeError(f"a source is a path, MLIR text or a ModuleOp, not {type(module).__name__}")
    text = StringIO()
    printer = Printer(text, print_generic_format=True)
    printer.print_op(module)
    printer.print_metadata([Builtin])
    return text.getvalue()
