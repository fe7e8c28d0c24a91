"""The operands of SPIR-V's instructions and enumerants, from scripts/generate_grammar.py."""

import json
from pathlib import Path

# By number: the name, and the kinds of the operands. "?" marks an optional one, "*" a repeated one.
Layouts = dict[int, tuple[str, str]]


def _by_number(table: dict[str, list[str]]) -> Layouts:
    return {int(number): (name, operands) for number, (name, operands) in table.items()}


_tables = json.loads(Path(__file__).with_suffix(".json").read_bytes())

INSTRUCTIONS = _by_number(_tables["instructions"])
ENUMERANTS = {kind: _by_number(table) for kind, table in _tables["enumerants"].items()}
MASKS = frozenset(_tables["masks"])  # the kinds whose enumerants are bits
EXTENDED = {name: _by_number(table) for name, table in _tables["extended"].items()}
