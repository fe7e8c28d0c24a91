"""One call of a builder: its settings, and the work that its sources need in one build."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property

from gpuspv.build import fingerprints
from gpuspv.scons import settings
from gpuspv.scons.compilation import Compilation, Run
from gpuspv.scons.input_files import InputFile
from gpuspv.scons.recipe import Environment, Inputs
from gpuspv.scons.units import UnitNodes

_SOURCES_PER_SUBMISSION = 50


class BuilderCall:
    def __init__(self, env: Environment, glue: bool) -> None:
        self.env = env
        self.glue = glue
        self.base = env.Dir(".")
        """The folder of the SConscript that made the call."""
        self.units: list[UnitNodes] = []

    def read_settings(self) -> settings.Settings:
        return settings.read(self.env, self.base)

    def start(self, run: Run, following: list[BuilderCall]) -> None:
        """`following` are calls that SCons will probably reach soon after this one."""
        self.run = run
        self._following = following
        self.settings = self.read_settings()
        self.imports = [
            InputFile(node, self.settings.defines, f"import {number}, ")
            for number, node in enumerate(self.settings.imports, 1)
        ]
        options = self.settings.options
        if options.optimize or options.validate:
            settings.share_program_path(self.env)
        vars(self).pop("tools", None)
        self._may_queue = run.writes and not run.cleans

    @cached_property
    def tools(self) -> Inputs:
        chosen = self.settings.options._asdict().items()
        tools = {
            "gpuspv": fingerprints.of_compiler(),
            "xDSL": fingerprints.of_xdsl(),
            "a build option": " ".join(f"{name}={value}" for name, value in chosen if value),
        }
        if self.settings.options.optimize:
            tools["spirv-opt"] = fingerprints.of_program("spirv-opt")
        return tools

    def unreached(self) -> Iterator[Compilation]:
        """Yield the stale sources, once SCons has stopped."""
        self._may_queue = False
        for unit in self.units:
            if unit.compilation.ticket or unit.is_stale():
                yield unit.note_kept()

    def finish(self) -> None:
        self._may_queue = False
        for unit in self.units:
            unit.remove_stale_outputs()

    def work_ahead(self) -> None:
        """Start on all sources once SCons reaches one, so that workers never wait for SCons."""
        for call in (self, *self._following):
            call._queue_stale_sources()
        self._following = []

    def _queue_stale_sources(self) -> None:
        if not self._may_queue:
            return
        self._may_queue = False
        for start in range(0, len(self.units), _SOURCES_PER_SUBMISSION):
            units = self.units[start : start + _SOURCES_PER_SUBMISSION]
            left = (unit for unit in units if not unit.skip_if_current())
            stale = [unit.note_kept() for unit in left if unit.is_stale()]
            tickets = self.run.pool.submit(compilation.task() for compilation in stale)
            for compilation, ticket in zip(stale, tickets, strict=True):
                compilation.ticket = ticket
