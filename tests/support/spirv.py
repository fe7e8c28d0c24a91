"""SPIRV-Tools as the judge of what gpuspv makes."""

import subprocess

from gpuspv.spirv import tools
from tests.support.tools import spirv_tool


def validate(artefact):
    """Raise, with spirv-val's message, unless the artefact is valid for its API."""
    tools.validate(artefact.binary, artefact.record["api"])


def disassemble(binary, *flags):
    return _run("spirv-dis", binary, *flags).decode()


def assemble(text, *flags):
    return _run("spirv-as", text.encode(), *flags)


def _run(name, data, *flags):
    command = [spirv_tool(name), *flags, "-", "-o", "-"]
    result = subprocess.run(command, input=data, capture_output=True)
    assert result.returncode == 0, result.stderr.decode()
    return result.stdout
