"""A hash of IR that ignores comments, white space, locations, SSA names and target envs."""

from __future__ import annotations

import json
import marshal
from collections.abc import Iterable
from hashlib import sha256
from itertools import count
from struct import pack

from xdsl.dialects.builtin import FloatAttr, IntegerAttr
from xdsl.ir import Attribute, TypeAttribute

from gpuspv.mlir.analysis.lookup import TARGET_ENV, written_at
from gpuspv.mlir.ir.attributes import Keywords
from gpuspv.mlir.ir.blocks import blocks_of
from gpuspv.mlir.ir.op import Op
from gpuspv.mlir.ir.spelling import spell

_PLAIN_MARSHAL = 2
"""The last version whose bytes do not depend on which equal objects are the same object."""

_types: dict[int, tuple[Attribute, str]] = {}
"""By the id of a type, which each entry keeps alive."""


def digest(module: Op, context: object, with_lines: bool) -> str:
    """Hash a module's body together with `context`, which is any JSON data.

    Each op adds its names and counts to one list and what it refers to to two others, so the work
    per op is a few appends, and each distinct type or attribute is spelt once.
    """
    ops = module.nested()[1:]
    shapes: list[object] = []
    nodes: list[object] = []  # values and blocks, which count only by identity
    attributes: list[Attribute] = []
    for op in ops:
        inputs, results, properties = op.inputs, op.results, op.properties
        shapes += op.name, len(inputs), len(results), len(properties)
        if properties:
            shapes += properties
            attributes += properties.values()
        nodes += inputs
        for result in results:
            nodes.append(result)
            attributes.append(result.type)
        if op.attributes and (names := sorted(op.attributes.keys() - {TARGET_ENV})):
            shapes.append(names)
            attributes += [op.attributes[name] for name in names]
        if op.next_op is None:  # It ends its block, so only it may have successors.
            shapes += None, len(op.successor_uses)
            nodes.append(id(op.parent))
            nodes += map(id, op.successors) if op.successor_uses else ()
        for region in op.regions:
            blocks = blocks_of(region)
            shapes.append(tuple([(len(block.args), block.first_op is None) for block in blocks]))
            for block in blocks:
                nodes += (id(block), *block.args)
                attributes += [argument.type for argument in block.args]

    identities = list(map(id, attributes))
    distinct = dict(zip(identities, attributes, strict=True))
    spellings = list(map(_text, distinct.values()))
    ranks = dict(zip(dict.fromkeys(spellings), count()))
    numbers = dict(zip(distinct, map(ranks.get, spellings), strict=True))
    # An assertion's message says where it stands.
    placed = ops if with_lines else [op for op in ops if op.name == "cf.assert"]
    texts = json.dumps([context, [*map(written_at, placed)]])
    parts = [texts, shapes, _numbered(nodes), [*map(numbers.get, identities)], [*ranks]]
    return sha256(marshal.dumps(parts, _PLAIN_MARSHAL)).hexdigest()


def _text(attribute: Attribute) -> str:
    """Most attributes are numbers, which differ from module to module, or types, which do not."""
    if type(attribute) is IntegerAttr:
        return f"{attribute.value.data}:{_text(attribute.type)}"
    if type(attribute) is FloatAttr:
        return f"{pack('<d', attribute.value.data).hex()}:{attribute.type.name}"
    if type(attribute) is Keywords:
        return repr(attribute.data)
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
