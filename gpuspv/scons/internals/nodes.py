"""The node for a file that gpuspv itself writes.

SCons' public builders need every target's name, and whole files as dependencies, when the
SConscript is read. Here a source names its artefacts only once it is read, and each depends on
a part of it. So outputs are `Output` nodes, which ask a `Recipe` what they need and what they
are made from. They are also several times cheaper than SCons' own.
"""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Container, Iterable
from contextlib import suppress
from functools import partial
from typing import Any

import SCons.Action
import SCons.Builder
import SCons.CacheDir
import SCons.Defaults
import SCons.Executor
import SCons.Node
import SCons.SConsign
from SCons.Errors import BuildError, UserError
from SCons.Node.FS import _my_normcase
from SCons.Util import hash_signature

from gpuspv.build.files import read_file
from gpuspv.scons.internals import graph, signatures
from gpuspv.scons.internals.checked import Checked, has_changed
from gpuspv.scons.internals.records import ACTION_NAME, parse_inputs, stored_signature
from gpuspv.scons.recipe import Directory, Environment, Inputs, Node, Recipe, differences
from gpuspv.scons.settings import MESSAGES

_ignored_failures: set[Node] = set()


class _Write(SCons.Action.FunctionAction):  # type: ignore[misc]
    """The action of every `Output`."""

    def __init__(self) -> None:
        super().__init__(_write, {})

    def __str__(self) -> str:
        return ACTION_NAME.strip()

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
    try:
        contents = node.recipe.make()
        if node.recipe.stands_for_inputs():  # Those are recorded only after this.
            signature: Callable[[], str] = partial(node.sign, contents)
        else:
            signature = signatures.start_signing(contents)
        with node.among_outputs() as (outputs, name):
            outputs.write(name, contents, node.recognise)
        node._memo["written"] = signature
        node.attributes.is_made = True
    except BaseException:
        with suppress(BuildError, OSError):
            node.delete()
        raise


_BUILDER = SCons.Builder.Builder(action=_Write(), name="gpuspv")


class _Executor(SCons.Executor.Executor):  # type: ignore[misc]
    """SCons' own finds its one target through the machinery of `$TARGETS`."""

    __slots__ = ()

    def get_action_targets(self) -> list[Output]:
        return list(self.batches[0].targets)


class Output(Checked):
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
            self._memo["signature"] = ACTION_NAME + json.dumps(self.inputs())
        return str(self._memo["signature"])

    def digest(self) -> str:
        return str(hash_signature(self.signature()))

    def stored_digest(self) -> str:
        return str(hash_signature(stored_signature(self.rfile())))

    def stored_inputs(self) -> Inputs | None:
        """Return the inputs that the file on disk was made from, if it is there and intact."""
        if not self.rexists() or not self.is_intact():
            return None
        return parse_inputs(stored_signature(self.rfile()))

    def recorded_inputs(self) -> Inputs:
        """Return the inputs of the last build, whatever has become of the file."""
        return parse_inputs(stored_signature(self.rfile())) or {}

    def changed(self, node: Node = None, allowcache: bool = False) -> bool:
        return stored_signature(node or self) != self.signature()

    def is_up_to_date(self) -> bool:
        if "ready" not in self._memo:
            # A scanner asks whether it may read the file. It reads again if the file is remade.
            return self.state != SCons.Node.executing and bool(self.rexists())
        return not self.recipe.is_wanted() or (bool(self.rexists()) and super().is_up_to_date())

    def is_current(self) -> bool:
        return bool(self.rexists()) and not self.changed(self.rfile()) and self.is_intact()

    def skip_if_current(self, asked_for: Container[str]) -> bool:
        """Finish it now if it is up to date. All that it needs must be finished."""
        if not graph.may_skip(self, asked_for) or SCons.CacheDir.cache_force:
            return False
        record = self.dir.sconsign().entries.get(self.name)
        if record is None or getattr(record.binfo, "bact", None) != self.signature():
            return False
        try:
            digest = self.sign(read_file(self.get_abspath()))
        except OSError:
            return False
        if digest != getattr(record.ninfo, "csig", None):
            return False
        self.get_ninfo().csig = digest
        self._memo["ready"] = True
        self.attributes.is_made = self.attributes.tampered = False
        graph.skip(self)
        return True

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
            info.csig = self.sign(self.get_contents())
        return str(info.csig)

    def sign(self, contents: bytes) -> str:
        if self.recipe.stands_for_inputs():
            contents += stored_signature(self.rfile()).encode()
        return signatures.sign(contents)

    def retrieve_from_cache(self) -> bool:
        if not self._has_cache():
            return False
        if SCons.Action.execute_actions:
            try:
                self.make_way()
            except BuildError:
                return False  # What is there may be just what the recipe makes.
        self.attributes.is_made = super().retrieve_from_cache()
        return bool(self.attributes.is_made)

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
        # A later build may lack the VariantDir.
        info.bsources = list(map(graph.origin, self.sources))
        info.bsourcesigs = [source.get_ninfo() for source in self.sources]
        info.bdepends = info.bimplicit = []
        return info

    def make_ready(self) -> None:
        self._memo["ready"] = True
        self.attributes.is_made = False
        self._memo.pop("signature", None)  # Only now are the inputs final.
        for source in self.sources:
            # Or SCons would record its new time beside its old signature. A copy's signature also
            # shows later that it was a source.
            if source.duplicate or hasattr(source.get_stored_info().ninfo, "csig"):
                source.get_csig()
        self.note_tampering()

    def prepare(self) -> None:
        for node in self.depends:
            if node.missing():
                raise UserError(f"Explicit dependency `{node}' not found, needed by `{self}'.")
        if self.state == SCons.Node.executing:
            if _ignored_failures and not _ignored_failures.isdisjoint(self.children()):
                raise BuildError(self, "what it is made from has failed")
            self._createDir()
            self.signature()  # `AlwaysBuild` skips the check that asks for the inputs.
            self.recipe.prepare()

    def build(self, **keywords: Any) -> None:
        super().build(**keywords)
        if not SCons.Action.execute_actions:
            self.recipe.dry_run()

    def built(self) -> None:
        entry = SCons.SConsign.SConsignEntry()
        entry.binfo = self.get_binfo()
        written = self._memo.get("written")
        # With `-i`, SCons also calls this after a failure, when the file may be the user's.
        is_made = self.attributes.is_made
        if is_made:
            _ignored_failures.discard(self)
        elif SCons.Action.execute_actions:
            _ignored_failures.add(self)
        for parent in self.waiting_parents:  # They scan their sources again.
            for target in getattr(parent, "target_peers", [parent]):
                target.implicit = None
        self.clear()
        self._memo["signature"] = entry.binfo.bact
        if SCons.Node.do_store_info and is_made:
            entry.ninfo = self.get_ninfo()
            self.dir.sconsign().set_entry(self.name, entry)
            if written is not None and not self.executor.post_actions:
                self._memo["exists"] = True
                entry.ninfo.csig = written()
            else:
                self.adopt()

    def visited(self) -> None:
        self.get_csig()
        if SCons.CacheDir.cache_force and self.recipe.is_wanted():
            self.push_to_cache()

    def release_target_info(self) -> None:
        """Keep the little that there is: recipes ask for it until the build ends."""

    def recognise(self, name: str, contents: bytes) -> bool:
        return self.is_recorded(name, contents) or self.recipe.recognise(self.name, contents)

    def remove(self) -> bool:
        return self.recipe.is_wanted() and super().remove()

    def delete(self) -> None:
        """Delete a stale file, if it is just as a build left it."""
        with self.among_outputs() as (outputs, name):
            outputs.remove([name], self.is_recorded)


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


def restore_outputs(nodes: Iterable[Node]) -> None:
    """`Glob` resets the class of what a repository also has."""
    for node in nodes:
        if node.has_builder() and node.builder is _BUILDER:
            _become_output(node)


def _become_output(node: Node) -> None:
    node.__class__ = Output
    node.Decider(has_changed)
