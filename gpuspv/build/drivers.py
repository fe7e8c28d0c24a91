"""When this process may start a driver.

Each loaded program has its own copy of the runtime, so only Python sees what they all do.
"""

from __future__ import annotations

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from gpuspv.abi.tables import Api
from gpuspv.diagnostics import CompileError, Diagnostic

FORKED = (
    "a device was opened before this process was forked, and drivers do not survive a fork; "
    "load programs only after forking, or use multiprocessing's 'spawn' start method"
)

_lock = threading.Lock()
_started_in: set[int] = set()


class NoDeviceError(CompileError):
    """The message says what is missing."""


def api_number(api: str | None) -> int:
    """Return the `gpuspv_api`."""
    return Api[(api or "any").upper()]


@contextmanager
def starting_drivers() -> Iterator[None]:
    """Surround a call that may start a driver. Those cannot overlap, nor follow a fork."""
    if _started_in - {os.getpid()}:
        raise NoDeviceError(Diagnostic(FORKED))
    _started_in.add(os.getpid())
    with _lock:
        yield
