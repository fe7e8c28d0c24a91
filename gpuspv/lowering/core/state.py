"""Where a feature keeps what it needs from one op to the next."""

from __future__ import annotations

from typing import Any, TypeVar, cast

State = TypeVar("State")


class HasStates:
    def __init__(self) -> None:
        self._states: dict[type, Any] = {}

    def state(self, type_: type[State]) -> State:
        """Return this object's one instance of a feature's class, which is made on first use."""
        if type_ not in self._states:
            self._states[type_] = type_()
        return cast("State", self._states[type_])
