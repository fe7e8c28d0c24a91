"""The sizes past which a file is refused, all far above real use."""

import os

from gpuspv.diagnostics import Source

FILE_BYTES = 2 << 30
"""Half of it is weights, and a program's static data must lie within 2 GiB."""
TEXT_BYTES = 256 << 20
"""Of a file, apart from its long hexadecimal constants."""
NESTING = 256
"""Of regions, types, attributes and affine expressions together."""
RANK = 64
VECTOR_LENGTH = 1 << 16
"""Elements of one vector, over all its dimensions."""
CONSTANT_BYTES = 1 << 30
"""Of one dense constant, with a splat written out."""
ALIAS_BYTES = 1 << 20
"""Of an alias that is built from other aliases, with those written out."""
RESULTS = VECTOR_LENGTH
AFFINE_TERMS = 256

_PIPE_BYTES = 1 << 16


def read_within_limit(path: str) -> bytes:
    """Read a source, but only one byte of what passes the limit. A pipe has no known size."""
    pieces, left = [], FILE_BYTES + 1
    with open(path, "rb", buffering=0) as file:
        at_once = max(os.fstat(file.fileno()).st_size, _PIPE_BYTES)
        while piece := file.read(min(at_once, left)):
            pieces.append(piece)
            left -= len(piece)
    return b"".join(pieces)


def check_file_size(name: str, size: int) -> None:
    if size > FILE_BYTES:
        message = f"this file is larger than the limit of {FILE_BYTES >> 30} GiB"
        raise Source(name, "").error(0, message, "split it, or pass its weights as arguments")


def check_text_size(name: str, size: int) -> None:
    if size > TEXT_BYTES:
        message = f"this file's text is larger than the limit of {TEXT_BYTES >> 20} MiB"
        advice = 'split it, or write its constants as dense<"0x...">, which do not count'
        raise Source(name, "").error(0, message, advice)
