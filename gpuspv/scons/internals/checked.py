"""Files that SCons verifies before it trusts them, and never takes from the user."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import SCons.Action
import SCons.Node
import SCons.Node.FS
from SCons.Errors import BuildError

from gpuspv.build.files import read_plain_file
from gpuspv.build.outputs import Outputs
from gpuspv.diagnostics import CompileError
from gpuspv.scons import ownership
from gpuspv.scons.internals import records, signatures
from gpuspv.scons.recipe import Node


class Checked(SCons.Node.FS.File):  # type: ignore[misc]
    """A file that is up to date only if it still holds what was built.

    SCons records its work when it exits. After SIGKILL, a file can hold a later version than
    the record says, and undoing the edit would make SCons trust it.
    """

    __slots__ = ()

    def is_up_to_date(self) -> bool:
        return bool(super().is_up_to_date()) and self.is_intact()

    def is_intact(self) -> bool:
        found = self.rfile()
        return bool(getattr(found.get_stored_info().ninfo, "csig", None) == self.get_csig())

    def make_ready(self) -> None:
        super().make_ready()
        self.note_tampering()

    def note_tampering(self) -> None:
        # Its dependents may have been made from that version too.
        self.attributes.tampered = self.exists() and not self.is_intact()

    def get_contents(self) -> bytes:
        try:
            return bytes(super().get_contents())
        except IsADirectoryError:
            return b""  # Making the file says what is in the way.

    @contextmanager
    def among_outputs(self) -> Iterator[tuple[Outputs, str]]:
        """Give the outputs that this file is one of, and its name there."""
        try:
            yield ownership.locate(self.dir.get_abspath(), self.name)
        except CompileError as error:
            message, _, notes = error.diagnostics[0]
            raise BuildError(self, "; ".join([message, *notes])) from None

    def is_recorded(self, name: str, contents: bytes) -> bool:
        return records.has_record_of(self.dir, self.name, contents)

    def recognise(self, name: str, contents: bytes) -> bool:
        """Return whether a file that the ledger lacks is an earlier version of this one."""
        return self.is_recorded(name, contents)

    def make_way(self) -> None:
        """Clear this file's place, for a compiler or a `CacheDir` to fill."""
        with self.among_outputs() as (outputs, name):
            outputs.make_way(name, self.recognise)
        self.clear_memoized_values()

    def adopt(self) -> None:
        with self.among_outputs() as (outputs, name):
            outputs.adopt(name)

    def remove(self) -> bool:
        with self.among_outputs() as (outputs, name):
            return bool(outputs.remove([name], self.recognise))


class _Object(Checked):
    """What SCons' own builder compiles from generated C."""

    __slots__ = ()

    def recognise(self, name: str, contents: bytes) -> bool:
        return self.is_recorded(name, contents) or (b"\0" in contents and b"gpuspv" in contents)

    def prepare(self) -> None:
        if self.state == SCons.Node.executing and SCons.Action.execute_actions:
            # With `-i`, SCons would go on to record a file in the way as built.
            self.store_info = 0  # type: ignore[misc]
            self.make_way()
            self.store_info = 1  # type: ignore[misc]
            self.attributes.has_made_way = True
        super().prepare()

    def get_content_hash(self) -> str:
        signature = getattr(self.attributes, "signature", None)
        return str(signature() if signature else signatures.sign(self.get_contents()))

    def built(self) -> None:
        if getattr(self.attributes, "has_made_way", False):
            self.attributes.has_made_way = False
            if (contents := read_plain_file(self.get_abspath())) is not None:
                self.attributes.signature = signatures.start_signing(contents)
                with self.among_outputs() as (outputs, name):
                    outputs.adopt(name, contents)
        try:
            super().built()
        finally:
            self.attributes.signature = None


def has_changed(node: Checked, target: Node, previous: Any, repository: Node = None) -> bool:
    """Decide by content: times have whole seconds, and two builds may fall within one."""
    tampered = getattr(node.attributes, "tampered", False)
    return bool(tampered or node.changed_content(target, previous))


def check_object(node: Node) -> None:
    node.disambiguate().__class__ = _Object
    node.Decider(has_changed)
