"""The signatures of the outputs' contents. A model's weights are signed on the way to its link."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from threading import Thread

from SCons.Util import hash_signature

from gpuspv.build import fingerprints

LARGE_BYTES = 1 << 20


def sign(contents: bytes) -> str:
    """As SCons does, but for large contents: processors have instructions for SHA-256, not MD5."""
    is_large = len(contents) > LARGE_BYTES
    return fingerprints.of_bytes(contents) if is_large else str(hash_signature(contents))


def start_signing(contents: bytes) -> Callable[[], str]:
    """Return a function that gives the signature. Large contents are signed meanwhile."""
    if len(contents) > LARGE_BYTES:
        signed: list[str] = []
        thread = Thread(target=lambda: signed.append(sign(contents)))

        def wait() -> str:
            thread.join()
            return signed[0]

        with suppress(RuntimeError):  # The system gives this process no thread.
            thread.start()
            return wait
    return partial(sign, contents)
