"""Reads a source of bounded size. A build with nothing to do needs this, but no part of MLIR."""

import os

from gpuspv.diagnostics import Source

FILE_BYTES = 2 << 30
"""Half of it is weights, and a program's static data must lie within 2 GiB."""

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
