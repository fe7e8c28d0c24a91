"""Writes depfiles for Make and Ninja.

The two read some names differently. Such a name is spelt for Make, which would otherwise stop.
Ninja then takes it for a missing input and runs the command again, so nothing is ever stale.
"""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from glob import glob

_ESCAPES = str.maketrans({" ": "\\ ", "#": "\\#", "$": "$$", ":": "\\:"})
# What Make cannot be told to take literally, and a wildcard must stand for.
_UNSPELLABLE = re.compile(r"[\x00-\x1f;|]|\\(?=[ #:%*?\[\\]|$)|[ :&]$|^~")
_WILDCARDS = re.compile(r"[*?\[]")
_ONE_RULE = re.compile(rb"[^\n]+:( \\\n  [^\n]+)+\n(\n[^\n]+( \\\n  [^\n]+)*:\n)?")


def contents(targets: Sequence[str], inputs: Sequence[str]) -> bytes:
    """Return the rule, and an empty one that keeps Make going when an input has been deleted."""
    spelt = [_spell(path) for path in inputs]
    # In the first word of a list, a `=` would make Make read an assignment.
    spelt.sort(key=lambda word: "=" in word)
    heading = " ".join(_spell(path, is_target=True) for path in targets)
    rule = " \\\n  ".join([f"{heading}:", *spelt])
    may_vanish = " \\\n  ".join(word for word in spelt if "%" not in word)
    return os.fsencode(f"{rule}\n\n{may_vanish}:\n")


def is_ours(path: str, data: bytes) -> bool:
    """Every depfile of gpuspv's has one layout, and lists the compiler's own source."""
    lists_compiler = re.search(rb"gpuspv[/\\]compiler\.py\s", data)
    return lists_compiler is not None and _ONE_RULE.fullmatch(data) is not None


def _spell(path: str, is_target: bool = False) -> str:
    unspellable = _UNSPELLABLE.search(path) or (is_target and "=" in path)
    if unspellable or (_WILDCARDS.search(path) and glob(path) not in ([], [path])):
        path = re.sub(r"[*\[\\%=]", "?", _UNSPELLABLE.sub("?", path))
    if path.isalpha():
        path = f"./{path}"  # It may be a directive, such as `include`.
    spelt = path.translate(_ESCAPES)
    return spelt.replace("%", "\\%") if is_target else spelt
