"""Binaries that spirv-as makes, so that they owe nothing to gpuspv's writer."""

from functools import cache
from pathlib import Path

from tests.support.spirv import assemble

_FILES = {"vulkan": ("shader.spvasm", "1.3"), "opencl": ("kernel.spvasm", "1.2")}


@cache
def module(api, old="", new="", version=None):
    """Assemble this API's module, with one piece of its text replaced."""
    name, usual_version = _FILES[api]
    text = Path(__file__).with_name(name).read_text(encoding="utf-8")
    assert old in text
    return assemble(text.replace(old, new), "--target-env", f"spv{version or usual_version}")
