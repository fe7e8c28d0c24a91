"""The error for a file that is already in MLIR's SPIR-V dialect."""

from __future__ import annotations

import re
import shlex
from pathlib import PurePath

from gpuspv.diagnostics import CompileError, Source

_SPIRV_MODULE = re.compile(r'//.*|("?spirv\.module\b)')
_OUTER_MODULE = re.compile(r'^[ \t]*"?(?:builtin\.)?module\b', re.MULTILINE)
_COMMENT_OR_STRING = re.compile(r'//.*|"(?:[^"\\\n]|\\.)*+"')
_SERIALIZE = "mlir-translate --no-implicit-module --serialize-spirv"


def spirv_module_error(source: Source) -> CompileError | None:
    """Return how to make a `.spv` source of the file's `spirv.module`, if it has one."""
    found = next((each for each in _SPIRV_MODULE.finditer(source.text) if each[1]), None)
    if found is None:
        return None
    file = shlex.quote(source.name)
    output = shlex.quote(str(PurePath(source.name).with_suffix(".spv")))
    command = f"{_SERIALIZE} {file} -o {output}"
    before = _COMMENT_OR_STRING.sub("", source.text[: found.start()])
    if depth := before.count("{") - before.count("}"):
        # mlir-translate takes only a spirv.module that stands alone.
        indent = "  " * (depth + (not _OUTER_MODULE.search(source.text, 0, found.start())))
        extract = f"mlir-opt {file} | sed -n '/^{indent}spirv.module/,/^{indent}}}/p'"
        command = f"{extract} | {_SERIALIZE} -o {output}"
    return source.error(
        found.start(),
        "gpuspv takes a spirv.module only as a .spv file",
        f"make that with: {command}",
    )
