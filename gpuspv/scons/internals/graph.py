"""Questions about SCons' graph, and changes to targets that are already declared."""

from __future__ import annotations

import os
from collections.abc import Callable, Container, Iterator
from contextlib import chdir

import SCons.Node
import SCons.Node.FS
from SCons.Node.FS import _my_normcase

from gpuspv.scons.internals.records import looks_edited, stored_signature
from gpuspv.scons.recipe import Directory, Node


def is_finished(node: Node) -> bool:
    return node.state in (SCons.Node.up_to_date, SCons.Node.executed)


def was_built(node: Node) -> bool:
    return bool(node.state == SCons.Node.executed)


def is_ready(source: Node) -> bool:
    """Return whether a source can be read now, whatever else the build goes on to do."""
    return is_finished(source) or is_plain_source(source)


def is_plain_source(source: Node) -> bool:
    """Return whether no step of the build makes a source, or comes before it."""
    waits = source.depends or source.prerequisites
    return not (waits or source.is_derived() or origin(source).is_derived())


def may_skip(node: Node, asked_for: Container[str]) -> bool:
    """Return whether SCons has yet to reach a node, and will do no more than check it.

    SCons reports on the files whose names are in `asked_for`.
    """
    if node.state != SCons.Node.no_state or node.name in asked_for:
        return False
    if node.depends or node.prerequisites or node.side_effects or node.always_build:
        return False
    # A parent is looked at again only when SCons itself finishes the last of its children.
    return not node.waiting_parents or all(each.ref_count > 1 for each in node.waiting_parents)


def skip(node: Node) -> None:
    """Finish a node that is up to date. A task to do that would cost more than the check did."""
    node.state = SCons.Node.up_to_date
    for parent in node.waiting_parents:
        parent.ref_count -= 1
    node.waiting_parents.clear()


def skip_source(source: Node, asked_for: Container[str]) -> bool:
    """Do what SCons' task for a plain source would. Returns whether the source is finished."""
    if may_skip(source, asked_for) and is_plain_source(source) and origin(source).exists():
        if looks_edited(source) is False and not hasattr(source.get_stored_info().ninfo, "csig"):
            info = source.get_ninfo()  # There is nothing new to record.
            info.timestamp, info.size = source.get_timestamp(), source.get_size()
        else:
            source.make_ready()
            source.visited()
        skip(source)
    return is_finished(source)


def origin(source: Node) -> Node:
    """Return the file that the user edits, rather than its stand-in in a variant folder."""
    if source.duplicate and not source.is_derived() and source.srcnode().rexists():
        return source.srcnode().rfile()
    return source.rfile()


def is_leftover_copy(item: object) -> bool:
    """Return whether `Glob` has found, in a variant folder, the copy of a deleted source."""
    if not isinstance(item, SCons.Node.FS.File) or not item.duplicate or item.is_derived():
        return False
    if item.srcnode().is_derived() or item.srcnode().rexists() or not os.path.lexists(item.abspath):
        return False
    with chdir(item.fs.Top.abspath):  # where SCons keeps its records
        was_seen = hasattr(item.get_stored_info().ninfo, "csig")
    return was_seen and not stored_signature(item)  # A builder declared later may make it.


def forget(node: Node) -> None:
    """Drop all that SCons remembers of a node from an earlier build of this process."""
    node.clear()
    node.set_state(SCons.Node.no_state)


def derived_at(folder: Directory, path: str) -> Node | None:
    """Return the target at an absolute path, without making a node for a path that has none."""
    node = folder.root._lookupDict.get(
        _my_normcase(os.path.splitdrive(path)[1].replace(os.sep, "/"))
    )
    return node if node is not None and node.has_builder() and not node.isdir() else None


def undeclared(folder: Directory) -> list[str]:
    """Return the names in `folder` that the build mentions but has no way to make."""
    return [node.name for node in folder.entries.values() if not node.has_builder()]


def derived_files(top: Directory) -> list[Node]:
    return [node for node in all_nodes(top) if node.sources and node.has_builder()]


def all_nodes(top: Directory) -> Iterator[Node]:
    return (node for root in set(top.fs.Root.values()) for node in root._lookupDict.values())


def combines_objects(node: Node) -> bool:
    """Return whether a node is a program, a library or the like."""
    return bool(node.builder.src_builder and not node.builder.single_source)


def is_installed_copy(node: Node) -> bool:
    return bool(getattr(node.builder, "name", None) == "InstallBuilder")


def before_installing(node: Node) -> Node:
    return node.sources[0] if node.has_builder() and is_installed_copy(node) else node


def install_beside(copy: Node, source: Node) -> Node:
    """Install `source` in the folder of an installed copy, and in the same way."""
    target = copy.dir.File(f"./{source.name}")
    if source not in target.sources:
        copy.builder(copy.env, target, source)
    return target


def override(node: Node, variable: str, value: object) -> None:
    """Change a construction variable for one target that is already declared."""
    executor = node.get_executor()
    executor.overridelist = [*executor.overridelist, {variable: value}]
    executor.cleanup()
    node.clear_memoized_values()


def drop_sources(node: Node, keep: Callable[[list[Node]], list[Node]]) -> None:
    """Filter the sources of a target that is already declared."""
    node.sources = keep(node.sources)
    node.sources_set = set(node.sources)
    for batch in node.get_executor().batches:
        batch.sources = keep(batch.sources)


class _Follower(SCons.Node.FS.File):  # type: ignore[misc]
    """A file whose order-only prerequisites are found anew each time SCons considers it."""

    __slots__ = ()

    def children(self, scan: bool = True) -> list[Node]:
        if self.state <= SCons.Node.pending:
            self.prerequisites[:] = [*self.attributes.required, *self.attributes.followed()]
        return list(super().children(scan))


def wait_for(node: Node, followed: Callable[[], list[Node]]) -> None:
    """Build `node` after further nodes, which may be known only once its sources are finished."""
    node.disambiguate().__class__ = _Follower
    node.attributes.required = list(node.prerequisites or ())
    node.attributes.followed = followed
    node.prerequisites = []
