"""One call from Python, while its arguments and results are turned into C values."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from gpuspv.runner.session import Session

Described = dict[str, Any]
"""An argument or a result in `host.signatures`."""


class PythonCall:
    __slots__ = ("arrays", "misfits", "on_device", "session", "values", "write_backs")

    def __init__(self, session: Session) -> None:
        self.session = session
        self.values: list[object] = []
        self.arrays: dict[int, Any] = {}
        """The array of each memref argument, by position."""
        self.misfits: list[Any] = []
        """The memref arguments whose arrays C cannot use as they are."""
        self.write_backs: list[Callable[[], None]] = []
        self.on_device = False
        """Whether an argument is a device array."""

    def finish(self) -> None:
        for write_back in self.write_backs:
            write_back()


Passer = Callable[[Any, PythonCall], None]
"""Checks an argument, and adds its C values to the call."""

Receiver = Callable[[PythonCall], Callable[[], object]]
"""Adds the pointers for C to fill, and returns what reads a result from them afterwards."""
