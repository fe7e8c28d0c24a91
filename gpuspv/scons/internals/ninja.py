"""Fits the outputs into the file that SCons' `ninja` tool writes.

The tool would have a server make each of them. It reaches only those that some command names,
knows nothing of templates, and answers a second request for a file before it has built that.
So all outputs become one step, which calls SCons.
"""

from __future__ import annotations

import os
from typing import Any

import SCons.Script

from gpuspv.build import fingerprints
from gpuspv.scons.internals.nodes import Output
from gpuspv.scons.recipe import Environment, Node

_TARGET = "gpuspv-outputs"
_VARIABLES = {"cmd": f"$SCONS_INVOCATION {_TARGET}", "description": "Running gpuspv", "restat": 1}

_Build = dict[str, Any]


def connect(options: Any, nodes: list[Node]) -> None:
    outputs = [node for node in nodes if isinstance(node, Output)]
    if not options.disable_ninja:
        step = _Step()
        for output in outputs:
            output.attributes.ninja_build_callback = step.take_over
        for node in nodes:
            if node.check_attributes("ninja_file"):
                node.add_dependency(outputs)
    elif _TARGET in SCons.Script.COMMAND_LINE_TARGETS:
        SCons.Script.BUILD_TARGETS = outputs


class _NoGeneratedHeaders(list[str]):
    """The tool makes each step wait for all generated headers, but one may embed an artefact."""

    def append(self, _: str) -> None:
        pass


class _Step:
    def __init__(self) -> None:
        self._build: _Build | None = None
        self._named: set[str] = set()
        self._always_runs = False

    def take_over(self, env: Environment, node: Output, build: _Build) -> None:
        """Move what the tool has for one output, which comes after those that it needs."""
        (name,) = build["outputs"]
        needed = [*build["inputs"], *build["implicit"], *build["order_only"]]
        build.update(rule="phony", outputs=[f"{name}.moved"], inputs=[], implicit=[], order_only=[])
        if self._build is None:
            self._build = build
            build.update(
                rule="GENERATED_CMD",
                outputs=[],
                implicit=[str(fingerprints.PACKAGE / "__init__.py")],  # new with each installation
                order_only=_NoGeneratedHeaders(),
                variables=_VARIABLES,
            )
        elif self._always_runs:
            needed.append(f"{name}.moved")  # Ninja takes a phony step with no input for changed.
            self._always_runs = False
        self._always_runs |= node.recipe.has_unlisted_inputs()
        with node.among_outputs() as (outputs, listed_as):
            # `ninja -t clean` deletes whatever is called an output.
            if outputs.has(listed_as) or not os.path.lexists(node.get_abspath()):
                self._build["outputs"].append(name)
        self._named.add(name)
        for path in (*needed, *node.recipe.files_read()):
            if path not in self._named:
                self._named.add(path)
                self._build["implicit"].append(path)
