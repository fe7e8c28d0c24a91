"""All use of SCons' internals.

SCons' public builders need every target's name, and whole files as dependencies, when the
SConscript is read. Here a source names its artefacts only once it is read, and each depends on
a part of it. So outputs are `Output` nodes, which ask a `Recipe` what they need and what they
are made from. They are also several times cheaper than SCons' own.
"""

from __future__ import annotations

import gc
import json
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import chdir
from pathlib import Path
from typing import Any, Protocol

import SCons.Action
import SCons.Builder
import SCons.CacheDir
import SCons.Defaults
import SCons.Executor
import SCons.Node
import SCons.Node.FS
import SCons.SConsign
import SCons.Script.Main
from SCons.Errors import UserError
from SCons.Node.FS import _my_normcase
from SCons.Util import hash_signature

from gpuspv.scons.recipe import Directory, Environment, Inputs, Node, Recipe, differences
from gpuspv.scons.settings import MESSAGES

_ACTION_NAME = "gpuspv "


class _Write(SCons.Action.FunctionAction):  # type: ignore[misc]
    """The action of every `Output`."""

    def __init__(self) -> None:
        super().__init__(_write, {})

    def __str__(self) -> str:
        return _ACTION_NAME.strip()

    def strfunction(
        self, target: list[Output], source: list[Node], env: Environment, executor: Any = None
    ) -> str:
        variable = target[0].recipe.message
        if variable is None:
            return ""
        text = env.get(variable) or MESSAGES[variable]
        if text != MESSAGES[variable]:
            return str(env.subst(text, raw=1, target=target, source=source))
        verb, subject = text.split()  # `subst` costs as much as all the rest of a step.
        return f"{verb} {source[0] if subject == '$SOURCE' else target[0].get_internal_path()}"


def _write(target: list[Output], source: list[Node], env: Environment) -> None:
    node = target[0]
    path = node.get_abspath()
    try:
        contents = node.recipe.make()
        if node.exists():
            os.unlink(path)  # It may be read-only, or a hard link.
        with open(path, "wb") as file:
            file.write(contents)
        node._memo["written"] = contents
    except BaseException:
        Path(path).unlink(missing_ok=True)
        raise


_BUILDER = SCons.Builder.Builder(action=_Write(), name="gpuspv")


class _Executor(SCons.Executor.Executor):  # type: ignore[misc]
    """SCons' own finds its one target through the machinery of `$TARGETS`."""

    __slots__ = ()

    def get_action_targets(self) -> list[Output]:
        return list(self.batches[0].targets)


class _Checked(SCons.Node.FS.File):  # type: ignore[misc]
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


def _has_changed(node: _Checked, target: Node, previous: Any, repository: Node = None) -> bool:
    """Decide by content: times have whole seconds, and two builds may fall within one."""
    tampered = getattr(node.attributes, "tampered", False)
    return bool(tampered or node.changed_content(target, previous))


def check_contents(node: Node) -> None:
    """Make SCons verify a derived file before it trusts it."""
    node.disambiguate().__class__ = _Checked
    node.Decider(_has_changed)


class Output(_Checked):
    """A file made by a `Recipe`. It is remade when the recipe's inputs change, and only then."""

    __slots__ = ()

    @property
    def recipe(self) -> Recipe:
        recipe: Recipe = self.attributes.recipe
        return recipe

    def all_children(self, scan: bool = True) -> list[Node]:
        children = [*self.sources, *self.depends, *self.recipe.needs()]
        return [child for child in children if child not in self.ignore_set]

    children = all_children

    def inputs(self) -> Inputs:
        """Return the recipe's inputs, with what `Depends` and `AddPostAction` have added."""
        inputs = self.recipe.inputs()
        if self.depends:
            inputs = inputs | {f"`{node}'": node.get_csig() for node in self.depends}
        if self.executor.pre_actions or self.executor.post_actions:
            inputs = inputs | {"an added action": hash_signature(self.executor.get_contents())}
        return inputs

    def signature(self) -> str:
        if "signature" not in self._memo:
            self._memo["signature"] = _ACTION_NAME + json.dumps(self.inputs())
        return str(self._memo["signature"])

    def digest(self) -> str:
        return str(hash_signature(self.signature()))

    def stored_digest(self) -> str:
        return str(hash_signature(_stored_signature(self.rfile())))

    def stored_inputs(self) -> Inputs | None:
        """Return the inputs that the file on disk was made from, if it is there and intact."""
        if not self.rexists() or not self.is_intact():
            return None
        return _parse_inputs(_stored_signature(self.rfile()))

    def changed(self, node: Node = None, allowcache: bool = False) -> bool:
        return _stored_signature(node or self) != self.signature()

    def is_up_to_date(self) -> bool:
        if "ready" not in self._memo:
            # A scanner asks whether it may read the file. It reads again if the file is remade.
            return self.state != SCons.Node.executing and bool(self.rexists())
        return not self.recipe.is_wanted() or super().is_up_to_date()

    def is_current(self) -> bool:
        return bool(self.rexists()) and not self.changed(self.rfile()) and self.is_intact()

    def is_cached(self) -> bool:
        if not self._has_cache():
            return False
        _, path = self.get_build_env().get_CacheDir().cachepath(self)
        return path is not None and not self.nocache and os.path.exists(path)

    def explain(self) -> str:
        if not self.rexists():
            return f"building `{self}' because {self.recipe.reason_if_missing()}\n"
        if self.always_build:
            reason = "AlwaysBuild() is specified"
        elif (old := self.stored_inputs()) is None:
            reason = "it is not the file that was last built"
        else:
            reason = " and ".join(differences(old, self.inputs()))
        return f"rebuilding `{self}' because {reason}\n"

    def get_csig(self) -> str:
        info = self.get_ninfo()
        if not hasattr(info, "csig"):
            info.csig = self._sign(self.get_contents())
        return str(info.csig)

    def _sign(self, contents: bytes) -> str:
        if self.recipe.stands_for_inputs():
            contents += _stored_signature(self.rfile()).encode()
        return str(hash_signature(contents))

    def retrieve_from_cache(self) -> bool:
        return self._has_cache() and bool(super().retrieve_from_cache())

    def push_to_cache(self) -> bool:
        return self._has_cache() and bool(super().push_to_cache())

    def _has_cache(self) -> bool:
        """`get_CacheDir` is slow, and may set up the default Environment just to say no."""
        default = getattr(SCons.Defaults._default_env, "_CacheDir_path", None)
        return getattr(self.env, "_CacheDir_path", default) is not None

    def get_cachedir_bsig(self) -> str:
        # The labels are left out because they may hold a path outside the project.
        return str(hash_signature(json.dumps([self.get_internal_path(), *self.inputs().values()])))

    def get_binfo(self) -> Any:
        info = self.new_binfo()
        info.bact = self.signature()
        info.bsources = list(map(origin, self.sources))  # A later build may lack the VariantDir.
        info.bsourcesigs = [source.get_ninfo() for source in self.sources]
        info.bdepends = info.bimplicit = []
        return info

    def make_ready(self) -> None:
        self._memo["ready"] = True
        self._memo.pop("signature", None)  # Only now are the inputs final.
        for source in self.sources:
            source.get_csig()  # Or SCons would record its new time beside its old signature.
        self.note_tampering()

    def prepare(self) -> None:
        for node in self.depends:
            if node.missing():
                raise UserError(f"Explicit dependency `{node}' not found, needed by `{self}'.")
        if self.state == SCons.Node.executing:
            self._createDir()
            self.signature()  # `AlwaysBuild` skips the check that asks for the inputs.
            self.recipe.prepare()

    def build(self, **keywords: Any) -> None:
        super().build(**keywords)
        if not SCons.Action.execute_actions:
            self.recipe.rehearse()

    def built(self) -> None:
        entry = SCons.SConsign.SConsignEntry()
        entry.binfo = self.get_binfo()
        written = self._memo.get("written")
        for parent in self.waiting_parents:  # They scan their sources again.
            for target in getattr(parent, "target_peers", [parent]):
                target.implicit = None
        self.clear()
        self._memo["signature"] = entry.binfo.bact
        if SCons.Node.do_store_info:
            entry.ninfo = self.get_ninfo()
            self.dir.sconsign().set_entry(self.name, entry)
            if written is not None and not self.executor.post_actions:
                self._memo["exists"] = True
                entry.ninfo.csig = self._sign(written)

    def visited(self) -> None:
        self.get_csig()
        if SCons.CacheDir.cache_force and self.recipe.is_wanted():
            self.push_to_cache()

    def release_target_info(self) -> None:
        """Keep the little that there is: recipes ask for it until the build ends."""

    def remove(self) -> bool:
        return self.recipe.is_wanted() and bool(super().remove())


def declare(
    env: Environment, folder: Directory, name: str, recipe: Recipe, source: Node = None
) -> Output:
    """Make `name` in `folder` an output. `source` is what `$SOURCE` stands for."""
    node: Output
    if _my_normcase(name) in folder.entries:
        node = folder.File(f"./{name}")  # A bare name that starts with `#` is top-relative.
    else:  # The same, without parsing a path or looking at the disk.
        node = folder.entries[_my_normcase(name)] = Output(name, folder, folder.fs)
        folder.root._lookupDict[_my_normcase(node.get_labspath())] = node
        folder.implicit = None
    if node.has_builder():
        raise UserError(f"Multiple ways to build the same target were specified for: {node}")
    node.attributes.recipe = recipe
    node.builder_set(_BUILDER)
    node.env_set(env)
    node.set_explicit(True)
    sources = [] if source is None else [source]
    node.set_executor(_Executor(_BUILDER.action, env, [], [node], sources))
    _become_output(node)
    return node


def _become_output(node: Node) -> None:
    node.__class__ = Output
    node.Decider(_has_changed)


def is_finished(node: Node) -> bool:
    return node.state in (SCons.Node.up_to_date, SCons.Node.executed)


def was_built(node: Node) -> bool:
    return bool(node.state == SCons.Node.executed)


def is_ready(source: Node) -> bool:
    """Return whether a source can be read now, whatever else the build goes on to do."""
    waits = source.depends or source.prerequisites
    return is_finished(source) or not (waits or source.is_derived() or origin(source).is_derived())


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
    return was_seen and not _stored_signature(item)  # A builder declared later may make it.


def forget(node: Node) -> None:
    """Drop all that SCons remembers of a node from an earlier build of this process."""
    node.clear()
    node.set_state(SCons.Node.no_state)


def delete(node: Node) -> None:
    Path(node.get_abspath()).unlink(missing_ok=True)
    node.clear()


def _stored_signature(node: Node) -> str:
    return str(getattr(node.get_stored_info().binfo, "bact", ""))


def _parse_inputs(signature: str) -> Inputs | None:
    if not signature.startswith(_ACTION_NAME + "{"):
        return None
    inputs: Inputs = json.loads(signature.removeprefix(_ACTION_NAME))
    return inputs


def made_earlier(folder: Directory) -> Iterator[tuple[str, Inputs, list[str]]]:
    """Yield the name, inputs and sources of each file in `folder` that an earlier build made.

    The inputs are empty for a file that is not an `Output`.
    """
    if not os.path.isdir(folder.get_abspath()):
        return
    entries = folder.sconsign().entries
    for name in os.listdir(folder.get_abspath()):
        entry = entries.get(name)
        if entry is not None and (signature := getattr(entry.binfo, "bact", None)):
            yield name, _parse_inputs(signature) or {}, list(map(str, entry.binfo.bsources))


def has_builder(folder: Directory, name: str) -> bool:
    node = folder.entries.get(_my_normcase(name))
    return node is not None and bool(node.has_builder())


def undeclared(folder: Directory) -> list[str]:
    """Return the names in `folder` that the build mentions but has no way to make."""
    return [node.name for node in folder.entries.values() if not node.has_builder()]


def derived_files(top: Directory) -> list[Node]:
    return [node for node in _all_nodes(top) if node.sources and node.has_builder()]


def recorded_folders(top: Directory) -> list[str]:
    """Return the paths of the folders that earlier builds have written to."""
    if SCons.SConsign.ForDirectory is not SCons.SConsign.DB:  # Each folder has its own records.
        return []
    return list(map(os.fsdecode, SCons.SConsign.Get_DataBase(top)[0].keys()))


def _all_nodes(top: Directory) -> Iterator[Node]:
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


class Observer(Protocol):
    """`named` are the artefacts on the command line."""

    def start(self, options: Any, top: Directory, named: list[Node]) -> None: ...

    def finish(self) -> None: ...


def observe_builds(observer: Observer) -> None:
    """Call the observer around each build: once a process, or more with `--interactive`."""
    build_targets = SCons.Script.Main._build_targets
    path_when_reading = sys.path[:]

    def observed(fs: Any, options: Any, targets: list[str], target_top: str | None) -> Any:
        # SCons has dropped what SConscripts added, and xDSL and Jinja are imported late.
        sys.path += [folder for folder in path_when_reading if folder not in sys.path]
        for node in _all_nodes(fs.Top):  # `Glob` resets the class of what a repository also has.
            if node.has_builder() and node.builder is _BUILDER:
                _become_output(node)
        start = fs.Dir(target_top or ".")
        gc.freeze()  # The graph lives as long as SCons does: collections would only re-read it.
        names = [name for name in map(str, targets) if name.endswith(".spv")]
        try:
            observer.start(options, fs.Top, [fs.Entry(name, start) for name in names])
            return build_targets(fs, options, targets, target_top)
        finally:
            observer.finish()

    SCons.Script.Main._build_targets = observed
