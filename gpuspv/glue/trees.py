"""Prints the trees of host code, each form as `templates/host/forms.j2` spells it."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from gpuspv.glue.context import Module
from gpuspv.glue.ctext import c_chars

_SEPARATORS = {"list": ", ", "spaced": " "}


def c_tree(tree: Any, forms: Mapping[str, str], modules: Mapping[str, Module] = {}) -> str:
    """`modules` is for the two forms that ask about a kernel."""
    if isinstance(tree, dict):
        text = c_chars(tree["text"])
        return text if text.startswith('"') else forms["long_text"].format(text)
    if not isinstance(tree, list):
        return str(tree)
    form, *operands = tree
    if form in ("kernel", "writes"):
        module_key, name, *position = operands
        kernel = modules[module_key["text"]].kernels[name["text"]]
        if form == "kernel":
            return kernel.c_name
        return forms["true" if position[0] in kernel.writes else "false"]
    texts = [c_tree(operand, forms, modules) for operand in operands]
    if form in forms:
        return forms[form].format(*texts)
    if form in _SEPARATORS:
        return _SEPARATORS[form].join(texts)
    return forms["runtime_call"].format(form, ", ".join(texts))
