"""A loaded library with its context, and the rules for using them from Python."""

from __future__ import annotations

import ctypes
import os
import threading
import weakref
from collections import deque
from typing import Any

from gpuspv.abi.tables import Api
from gpuspv.build.drivers import FORKED, starting_drivers
from gpuspv.runner.errors import NO_DEVICE, RunError, as_run_error
from gpuspv.runner.library import LoadedLibrary

_sessions: weakref.WeakSet[Session] = weakref.WeakSet()


class Session:
    """Use it inside `with session:`, which lets in one thread at a time while it is open."""

    def __init__(self, library: LoadedLibrary, api: int) -> None:
        self._library: LoadedLibrary | None = library
        self._api = api
        self._lock = threading.Lock()
        self._inherited = False
        self._dropped: deque[ctypes.c_void_p] = deque()
        self.context = ctypes.c_void_p()
        """Null until a device is open."""
        self._close = weakref.finalize(self, _close_context, library, self.context)
        _sessions.add(self)

    @property
    def library(self) -> LoadedLibrary:
        if self._library is None:
            raise ValueError("the program is closed")
        return self._library

    def __enter__(self) -> ctypes.CDLL:
        if self._inherited:
            raise RunError(FORKED, NO_DEVICE)
        self._lock.acquire()
        if self._library is None:
            self._lock.release()
        return self.library.functions

    def __exit__(self, *_: object) -> None:
        self._free_dropped()
        self._lock.release()

    def check(self, status: int) -> None:
        if status != 0:
            message = self.library.functions.gpuspv_error(self.context)
            raise RunError(message.decode(errors="replace"), status)

    def call(self, name: str, *arguments: Any) -> None:
        """Call a function of the runtime that takes the context first."""
        with self as library:
            self.check(getattr(library, name)(self.context, *arguments))

    def open_device(self, must_fit: bool = False) -> None:
        """With `must_fit`, fail unless the device can run every module."""
        with self as library:
            if self.context:
                return
            with as_run_error(), starting_drivers():
                status = library.gpuspv_runner_open(self._api, must_fit, ctypes.byref(self.context))
            self.check(status)
            if hasattr(library, "gpuspv_setup"):
                self.check(library.gpuspv_setup(self.context))

    def is_on_vulkan(self) -> bool:
        return bool(
            self.context and self.library.functions.gpuspv_runner_api(self.context) == Api.VULKAN
        )

    def drop(self, buffer: ctypes.c_void_p) -> None:
        """Free a buffer. The collector may call this in any thread, even during a call."""
        self._dropped.append(buffer)
        if self._lock.acquire(blocking=False):
            self.__exit__()

    def _free_dropped(self) -> None:
        while self._dropped:
            buffer = self._dropped.popleft()
            if self._close.alive:
                self.library.functions.gpuspv_free(self.context, buffer)

    def close(self) -> None:
        with self._lock:
            self._close()
            self._library = None

    def note_fork(self) -> None:
        """In the child. Another thread may have held the lock, and the context is the parent's."""
        self._lock = threading.Lock()
        if self.context and self._close.detach():
            self._inherited = True


def _close_context(library: LoadedLibrary, context: ctypes.c_void_p) -> None:
    library.functions.gpuspv_close(context)
    context.value = None


def _note_fork() -> None:
    for session in _sessions:
        session.note_fork()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_note_fork)
