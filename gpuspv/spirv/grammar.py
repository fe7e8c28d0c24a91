"""The numbers of SPIR-V's instructions and enumerants, and what each one needs.

scripts/generate_grammar.py makes the tables. They are JSON because that loads much faster
than Python source that has no cached bytecode.
"""

import json
import os

MAGIC = 0x07230203

# Alternative capabilities (for a capability: all those it implies), alternative extensions,
# and the version that has it in core, if any does.
Needs = tuple[tuple[str, ...], tuple[str, ...], tuple[int, int] | None]

with open(os.path.join(os.path.dirname(__file__), "grammar.json"), "rb") as _file:
    _tables = json.load(_file)

OPCODES: dict[str, int] = _tables["opcodes"]  # without the "Op" prefix
ENUMS: dict[str, dict[str, int]] = _tables["enums"]  # by kind, with aliases
GLSL: dict[str, int] = _tables["glsl"]
OPENCL: dict[str, int] = _tables["opencl"]
CAPABILITY_ALIASES: dict[str, str] = _tables["capability_aliases"]  # to the canonical name

# By kind, with "Op" for instructions. What needs nothing is left out.
NEEDS: dict[str, dict[str, Needs]] = {
    kind: {
        name: (tuple(capabilities), tuple(extensions), version and tuple(version))
        for name, (capabilities, extensions, version) in table.items()
    }
    for kind, table in _tables.pop("needs").items()
}
