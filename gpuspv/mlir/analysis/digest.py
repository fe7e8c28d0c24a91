"""A hash of IR that ignores comments, white space, locations, SSA names and target envs."""

from __future__ import annotations

import json
from collections.abc import Iterable
from hashlib import sha256
from itertools import count
from struct import pack

from xdsl.dialects.builtin import FloatAttr, IntegerAttr
from xdsl.ir import Attribute, TypeAttribute

from gpuspv.mlir.analysis.lookup import TARGET_ENV, written_at
from gpuspv.mlir.ir.op import Op, ops_of
from gpuspv.mlir.ir.spelling import spell

_types: dict[int, tuple[Attribute, str]] = {}
"""By the id of a type, which each entry keeps alive."""


def digest(module: Op, context: object, with_lines: bool) -> str:
    """Hash a module's body together with `context`, which is any JSON data.

    Each op adds its counts to one list and what it refers to to two others, so the work per op
    is a few appends, and each distinct type or attribute is spelt once.
    """
    ops = [op for top in ops_of(module.regions[0].block) for op in top.nested()]
    shapes: list[object] = []
    nodes: list[object] = []  # values and blocks, which count only by identity
    attributes: list[Attribute] = []
    for op in ops:
        shapes.append((op.name, len(op.inputs), len(op.results), *op.properties))
        attributes += op.properties.values()
        nodes.append(op.parent)
        nodes += op.inputs
        for result in op.results:
            nodes.append(result)
            attributes.append(result.type)
        if op.attributes:
            names = sorted(op.attributes.keys() - {TARGET_ENV})
            shapes += names
            attributes += [op.attributes[name] for name in names]
        if op.next_op is None:  # Only a terminator has successors.
            shapes.append(len(op.successors))
            nodes += op.successors
        for region in op.regions:
            shapes.append([len(block.args) for block in region.blocks])
            for block in region.blocks:
                nodes += (block, *block.args)
                attributes += block.arg_types

    identities = list(map(id, attributes))
    distinct = dict(zip(identities, attributes, strict=True))
    spelling = {identity: _text(attribute) for identity, attribute in distinct.items()}
    spelt = [spelling[identity] for identity in identities]
    parts = [context, shapes, _numbered(map(id, nodes)), _numbered(spelt), [*dict.fromkeys(spelt)]]
    # An assertion's message says where it stands.
    if placed := ops if with_lines else [op for op in ops if op.name == "cf.assert"]:
        parts.append([*map(written_at, placed)])
    return sha256(json.dumps(parts, check_circular=False).encode()).hexdigest()


def _text(attribute: Attribute) -> str:
    """Most attributes are numbers, which differ from module to module, or types, which do not."""
    if type(attribute) is IntegerAttr:
        return f"{attribute.value.data}:{_text(attribute.type)}"
    if type(attribute) is FloatAttr:
        return f"{pack('<d', attribute.value.data).hex()}:{attribute.type.name}"
    if id(attribute) in _types:
        return _types[id(attribute)][1]
    text = spell(attribute)
    if isinstance(attribute, TypeAttribute):
        _types[id(attribute)] = attribute, text
    return text


def _numbered(items: Iterable[object]) -> list[int]:
    """Replace each item with the position at which it first appears."""
    first: dict[object, int] = {}
    return list(map(first.setdefault, items, count()))
