"""Takes long hexadecimal constants out of a file before it becomes text.

A model's file is nearly all weights. Decoded straight from its bytes, they are never copied as
digits, and every search of the text passes over them for free.
"""

from __future__ import annotations

import re
from binascii import a2b_hex
from collections.abc import Iterator
from contextlib import suppress
from io import BytesIO, TextIOWrapper

from gpuspv.diagnostics import CUT, Source
from gpuspv.mlir.ir import limits
from gpuspv.mlir.syntax.literals import RESOURCE_ALIGNMENT_BYTES

_OPENING = b'"0x'
_FEWEST_DIGITS = 1024
_BEFORE_A_BLOB = rb"(?:dense<|(:))[ \t]*\Z"
_LONGEST_CONTEXT = 16


def source_without_blobs(name: str, data: bytes) -> Source:
    """Decode a file. Bytes that are not UTF-8 may stand in comments and strings."""
    found = list(_blobs(data))
    cut = sum(2 * len(blob) for _, blob in found)
    limits.check_text_size(name, len(data) - cut)
    pieces, blobs = [], {}
    rest = length = 0
    for start, blob in found:
        pieces.append(_text(data[rest:start]))
        length += len(pieces[-1])
        blobs[length] = blob
        length += len(CUT)
        rest = start + 2 * len(blob)
    return Source(name, CUT.join([*pieces, _text(data[rest:])]), blobs=blobs)


def _blobs(data: bytes) -> Iterator[tuple[int, bytes]]:
    """Yield where the digits of each `dense<"0x...">` and resource start, and their bytes."""
    end = 0
    while (opening := data.find(_OPENING, end)) >= 0:
        start = opening + len(_OPENING)
        if (end := data.find(b'"', start)) < 0:
            return
        if end - start < _FEWEST_DIGITS:
            continue
        if context := re.search(_BEFORE_A_BLOB, data[max(0, opening - _LONGEST_CONTEXT) : opening]):
            start += 2 * RESOURCE_ALIGNMENT_BYTES if context[1] else 0
            with suppress(ValueError):  # The parser says what is wrong with it.
                yield start, a2b_hex(memoryview(data)[start:end])


def _text(data: bytes) -> str:
    return TextIOWrapper(BytesIO(data), "utf-8-sig", "surrogateescape").read()
