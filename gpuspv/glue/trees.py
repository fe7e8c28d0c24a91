"""Prints the trees of `gpuspv/host/tree.py`, each form as `templates/host/forms.j2` spells it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from gpuspv.glue.context import Module
from gpuspv.glue.ctext import c_chars

_SEPARATORS = {"list": ", ", "spaced": " "}


def c_tree(tree: Any, forms: Mapping[str, str], modules: Mapping[str, Module] = {}) -> str:
    """Spell a node, or the list that JSON made of one.

    `modules` is for the two forms that ask about a kernel.
    """
    if type(tree) in (str, int):
        return str(tree)
    *fields, form = tree
    if form == "runtime_call" and fields[0] in forms:
        form, (fields, _) = fields
    elif form in _SEPARATORS:
        return _SEPARATORS[form].join(_spelt(fields[0], forms, modules))
    elif form == "text":
        text = c_chars(fields[0])
        return text if text.startswith('"') else forms["long_text"].format(text)
    elif form in ("kernel", "writes"):
        (module_key, _), (name, _), *position = fields
        kernel = modules[module_key].kernels[name]
        if form == "kernel":
            return kernel.c_name
        return forms["true" if position[0] in kernel.writes else "false"]
    return forms[form].format(*_spelt(fields, forms, modules))


def _spelt(
    trees: Sequence[Any], forms: Mapping[str, str], modules: Mapping[str, Module]
) -> list[str]:
    """Most are variables, which are not worth a call."""
    return [tree if type(tree) is str else c_tree(tree, forms, modules) for tree in trees]
