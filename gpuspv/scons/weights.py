"""The file of weights beside a source's glue. Whether there is one shows only in the index."""

from __future__ import annotations

import os

from gpuspv.abi import manifest
from gpuspv.scons.c_folder import CFolder
from gpuspv.scons.internals.nodes import Output
from gpuspv.scons.recipe import Inputs, Node, Recipe
from gpuspv.scons.units import UnitNodes


class WeightsFile(Recipe):
    def __init__(self, files: CFolder, unit: UnitNodes, glue_file: str) -> None:
        self._files = files
        self._unit = unit
        self._name = manifest.weights_file(glue_file)
        self._node: Output | None = None
        self._is_self_contained = False

    def start(self, is_self_contained: bool) -> None:
        """Declare what an earlier build left, or it would be deleted as an orphan."""
        self._is_self_contained = is_self_contained
        if os.path.lexists(self._files.src.entry_abspath(self._name)):
            self._declare()

    def nodes(self) -> list[Node]:
        """Return what the glue must wait for, and delete a file that it no longer reads."""
        unit, run = self._unit, self._unit.call.run
        if run.cleans:
            return [self._node] if self._node else []
        if not unit.settle():
            return []
        if self.is_wanted():
            return [self._declare()]
        if self._node and run.writes:
            self._node.delete()
        return []

    def is_wanted(self) -> bool:
        unit = self._unit
        if unit.call.run.cleans:
            return True
        return unit.settle() and bool(self._digest()) and not self._is_self_contained

    def needs(self) -> list[Node]:
        return [self._unit.index]

    def inputs(self) -> Inputs:
        return {"the weights": self._digest()}

    def prepare(self) -> None:
        self._unit.note_kept()

    def make(self) -> bytes:
        return b"".join(self._unit.compilation.weights())

    def recognise(self, name: str, contents: bytes) -> bool:
        return False

    def _digest(self) -> str:
        return self._unit.summary.get("weights_digest", "")

    def _declare(self) -> Output:
        if self._node is None:
            self._node = self._files.declare(self._files.src, self._name, self, self._unit.source)
            self._node.set_local()  # Glue that is made here cannot see a repository's.
            self._unit.dependents.append(self._node)
        return self._node
