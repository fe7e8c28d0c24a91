"""`gpuspv compile --glue`: the header and the runtime that a library's sources share."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from gpuspv import runtime
from gpuspv.abi import manifest
from gpuspv.abi.interface import Interface
from gpuspv.build import recognition
from gpuspv.build.compiled_templates import CompiledTemplates
from gpuspv.build.outputs import Outputs
from gpuspv.diagnostics import CompileError
from gpuspv.glue import Glue
from gpuspv.host.weights import take_weights


class LibraryFiles:
    def __init__(
        self, name: str, folder: Path, template_dirs: Sequence[Path], is_self_contained: bool
    ) -> None:
        self._name = name
        self._folder = str(folder)
        self._has_own_templates = bool(template_dirs)
        self.glue = Glue(name, template_dirs, CompiledTemplates())
        self._is_self_contained = is_self_contained
        self.header = f"{name}.h"
        self.runtime_files = runtime.FILES

    def glue_file(self, stem: str) -> str:
        return manifest.glue_file(self._name, stem)

    def weights_file(self, stem: str) -> str:
        return manifest.weights_file(self.glue_file(stem))

    def take_weights(self, host_program: Mapping[str, Any]) -> list[bytes]:
        return [] if self._is_self_contained else take_weights(host_program)

    def start(self, outputs: Outputs) -> None:
        """The user's templates may leave no mark, so list their outputs while there is proof."""
        if self._has_own_templates:
            listed = set(outputs.listed())
            for name in recognition.released_library(self._folder, self._name) - listed:
                outputs.adopt(name)

    def fail(self, outputs: Outputs) -> None:
        outputs.remove([self.header], recognition.is_c_file)

    def finish(
        self,
        outputs: Outputs,
        stems: set[str],
        interfaces: Sequence[Interface],
        locate_clashes: Callable[[], None],
    ) -> None:
        try:
            header = self.glue.header(interfaces).encode()
        except CompileError:
            self.fail(outputs)
            locate_clashes()
            raise
        files = {name: path.read_bytes() for name, path in self.runtime_files.items()}
        try:
            stale = self._stale(outputs, stems)
            outputs.update(files | {self.header: header}, stale, recognition.is_c_file)
        except CompileError:
            self.fail(outputs)
            raise

    def _stale(self, outputs: Outputs, stems: set[str]) -> set[str]:
        """Return the C that must not reach the program: a lost source's, or an older runtime's."""
        departed = recognition.stems_in(self._folder) - stems
        # Glue has a second dot, and a header may be another library's.
        listed = (name for name in outputs.listed() if name.count(".") == 1)
        runtimes = {name for name in listed if name.startswith("gpuspv_") and name.endswith(".c")}
        runtimes.update(recognition.released_runtime_files())
        glue = {*map(self.glue_file, departed), *map(self.weights_file, departed)}
        return {*glue, *(runtimes - self.runtime_files.keys())}
