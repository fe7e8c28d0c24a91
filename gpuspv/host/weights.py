"""Packs large first contents of globals into one block, which need not pass through C text."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from gpuspv.host.data import Global, Weights

_FEWEST_BYTES = 1 << 20
"""Less than this costs a C compiler next to nothing as text."""
_CACHE_LINE = 64


def place_contents(filled: Sequence[tuple[Global, bytes]]) -> Weights | None:
    """Give each global its `data`, or else its `offset` in the weights that this returns."""
    if sum(len(data) for _, data in filled) < _FEWEST_BYTES:
        for each, data in filled:
            each["data"] = data.hex()
        return None
    from hashlib import sha256

    alignment = _CACHE_LINE
    pieces: list[bytes] = []
    size, digest = 0, sha256()
    for each, data in filled:
        alignment = max(alignment, each["alignment"])
        padding = bytes(-size % max(_CACHE_LINE, each["alignment"]))
        del each["data"]  # A user's template that knows only this must fail, not see zeros.
        each["offset"] = size + len(padding)
        pieces += padding, data
        size = each["offset"] + len(data)
    pieces.append(bytes(-size % _CACHE_LINE))
    for piece in pieces:
        digest.update(piece)
    return {
        "bytes": size + len(pieces[-1]),
        "alignment": alignment,
        "digest": digest.hexdigest()[:32],
        "pieces": pieces,
    }


def take_weights(program: Mapping[str, Any]) -> list[bytes]:
    """Take a host program's weights out of it, if it has any.

    Its C then expects them, one after another, in the file that `manifest.weights_file` names.
    """
    weights: Weights | None = program.get("weights")
    return weights.pop("pieces") if weights else []
