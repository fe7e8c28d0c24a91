"""From a file, text or an xDSL module to checked IR."""

from __future__ import annotations

import codecs
import sys
from os import PathLike, fspath, stat
from typing import TYPE_CHECKING

from gpuspv import source_files
from gpuspv.diagnostics import CompileError, Diagnostic, Source
from gpuspv.garbage import paused_collection
from gpuspv.mlir.ir import limits
from gpuspv.mlir.ir.op import Op
from gpuspv.mlir.reader.blobs import source_without_blobs
from gpuspv.mlir.reader.files import FileParser
from gpuspv.mlir.reader.spirv_dialect import spirv_module_error

if TYPE_CHECKING:
    from xdsl.dialects.builtin import ModuleOp

_FRAMES_PER_LEVEL = 30
"""What the reader and the walks after it may use for each level of nesting."""

_OTHER_FORMATS = {
    b"ML\xefR": ("MLIR bytecode", "print it as text: mlir-opt FILE -o FILE.mlir"),
    b"\x03\x02\x23\x07": ("a SPIR-V binary", "give its MLIR source, or use gpuspv inspect"),
    codecs.BOM_UTF16_LE: ("UTF-16", "save it as UTF-8"),
    codecs.BOM_UTF16_BE: ("UTF-16", "save it as UTF-8"),
}


def load(path: str | PathLike[str]) -> Source:
    name = fspath(path)
    try:
        source_files.check_file_size(name, stat(name).st_size)
        data = source_files.read_within_limit(name)
    except OSError as error:
        raise CompileError(Diagnostic(f"cannot read {name}: {error.strerror}")) from None
    return decode(name, data)


def decode(name: str, data: bytes) -> Source:
    """Return a file's text. Bytes that are not UTF-8 may stand in comments and strings."""
    empty = Source(name, "")
    for magic, (format, advice) in _OTHER_FORMATS.items():
        if data.startswith(magic):
            raise empty.error(0, f"this file is {format}, not MLIR text in UTF-8", advice)
    if b"\0" in data[:64]:
        raise empty.error(0, "this file is UTF-16 or binary, not MLIR text", "save it as UTF-8")
    source_files.check_file_size(name, len(data))
    return source_without_blobs(name, data)


def source_of(module: ModuleOp, name: str = "module.mlir") -> Source:
    """Return the text of a module built from xDSL's own dialects."""
    from gpuspv.mlir.syntax.stock import print_module

    return Source(name, print_module(module))


def read(source: Source, mlir_version: int = 0) -> list[Op]:
    """Return a `builtin.module` for each part of the source, with every op checked."""
    limits.check_text_size(source.name, len(source.text))
    sys.setrecursionlimit(max(sys.getrecursionlimit(), _FRAMES_PER_LEVEL * limits.NESTING))
    with paused_collection():
        parser = FileParser(source)
        parser.mlir_version = mlir_version
        modules = list(parser.modules())
    if not modules:
        advice = "write a gpu.func marked 'kernel' in a gpu.module; 'gpuspv init' makes an example"
        empty = source.error(0, "this file is empty: it has no kernel", advice)
        raise spirv_module_error(source) or empty
    return modules
