"""Runs code around each build, for which SCons has no public hook."""

from __future__ import annotations

import atexit
import gc
import os
import sys
from typing import Any, NamedTuple, Protocol

import SCons.Script.Main

from gpuspv.scons.internals import graph, nodes
from gpuspv.scons.recipe import Directory, Node


class BuildRequest(NamedTuple):
    """What a build is asked for."""

    options: Any
    artefacts: set[Node]
    """Those on the command line."""
    names: set[str]
    """Of the targets on the command line, or else of the default ones, without their folders."""
    is_default: bool


class Observer(Protocol):
    def start(self, top: Directory, request: BuildRequest) -> None: ...

    def finish(self) -> None: ...


def observe_builds(observer: Observer) -> None:
    """Call the observer around each build: once a process, or more with `--interactive`."""
    build_targets = SCons.Script.Main._build_targets
    path_when_reading = sys.path[:]

    def observed(fs: Any, options: Any, targets: list[str], target_top: str | None) -> Any:
        # SCons has dropped what SConscripts added, and xDSL and Jinja are imported late.
        sys.path += [folder for folder in path_when_reading if folder not in sys.path]
        nodes.restore_outputs(graph.all_nodes(fs.Top))
        start = fs.Dir(target_top or ".")
        gc.freeze()  # The graph lives as long as SCons does: collections would only re-read it.
        names = [name for name in map(str, targets) if name.endswith(".spv")]
        artefacts = {fs.Entry(name, start) for name in names}
        asked_for = {os.path.basename(str(each)) for each in SCons.Script.BUILD_TARGETS}
        try:
            observer.start(fs.Top, BuildRequest(options, artefacts, asked_for, not targets))
            if hasattr(options, "disable_ninja"):
                from gpuspv.scons.internals import ninja

                ninja.connect(options, list(graph.all_nodes(fs.Top)))
            return build_targets(fs, options, targets, target_top)
        finally:
            observer.finish()

    SCons.Script.Main._build_targets = observed
    atexit.register(gc.freeze)  # Or Python would take the graph apart, node by node.
