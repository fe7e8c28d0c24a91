"""Whether a build needs the part of the runtime that serves host functions."""

from __future__ import annotations

from gpuspv.scons.internals import graph
from gpuspv.scons.units import UnitNodes


class HostCode:
    """It answers for all libraries together, since any of them may share another's runtime."""

    def __init__(self) -> None:
        self.units: list[UnitNodes] = []
        self.has_unknown_users = False
        """Set for a runtime that is built alone, perhaps for another project."""
        self._is_possible: bool | None = None

    def start(self) -> None:
        self._is_possible = None

    def is_possible(self) -> bool:
        if self._is_possible is None:
            self._is_possible = self.has_unknown_users or any(map(_may_have_some, self.units))
        return self._is_possible


def _may_have_some(unit: UnitNodes) -> bool:
    """Judge by the text, so that the runtime need not wait for any source to be compiled."""
    source = unit.files[0]
    return (
        source.is_template or not graph.is_plain_source(source.node) or b"func.func" in source.data
    )
