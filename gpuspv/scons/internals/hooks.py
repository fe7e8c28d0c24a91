"""Runs code around each build, for which SCons has no public hook."""

from __future__ import annotations

import gc
import sys
from typing import Any, Protocol

import SCons.Script.Main

from gpuspv.scons.internals import graph, nodes
from gpuspv.scons.recipe import Directory, Node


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
        nodes.restore_outputs(graph.all_nodes(fs.Top))
        start = fs.Dir(target_top or ".")
        gc.freeze()  # The graph lives as long as SCons does: collections would only re-read it.
        names = [name for name in map(str, targets) if name.endswith(".spv")]
        try:
            observer.start(options, fs.Top, [fs.Entry(name, start) for name in names])
            if hasattr(options, "disable_ninja"):
                from gpuspv.scons.internals import ninja

                ninja.connect(options, list(graph.all_nodes(fs.Top)))
            return build_targets(fs, options, targets, target_top)
        finally:
            observer.finish()

    SCons.Script.Main._build_targets = observed
