"""Small kernels as text, and what becomes of them."""

import pytest

import gpuspv
from gpuspv.diagnostics import CompileError
from tests.support.spirv import disassemble, validate

BODY_LINE = 3
"""The line of a source on which its kernel's body starts."""


def kernel(arguments, body, abi="workgroup_size = [1, 1, 1]", beside=""):
    attributes = f"attributes {{spirv.entry_point_abi = #spirv.entry_point_abi<{abi}>}}"
    return (
        f"gpu.module @m {{\ngpu.func @k({arguments}) kernel {attributes} {{\n"
        f"{body.strip()}\ngpu.return\n}}\n{beside}\n}}\n"
    )


def built(source, target, **options):
    """Return the manifest record and the disassembly of a valid artefact."""
    [artefact] = gpuspv.compile(source, [target], **options)
    validate(artefact)
    return artefact.record, disassemble(artefact.binary)


def refusal(source, target="vulkan1.0"):
    with pytest.raises(CompileError) as caught:
        gpuspv.compile(source, [target])
    [diagnostic] = caught.value.diagnostics
    return diagnostic
