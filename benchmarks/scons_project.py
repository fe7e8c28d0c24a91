"""A project of generated kernels, built through SCons."""

import shutil
from pathlib import Path

from benchmarks.kernel_generator import kernel, write_sources
from benchmarks.mlir_peer import TARGETS, command
from benchmarks.timing import SCONS, Cost, run

OURS = f"""
env = Environment(tools=["default", "gpuspv"])
env.Spirv("out", Glob("src/*.mlir"), targets={list(TARGETS)})
"""

_PEER_COMMANDS = {target: command(target, "$SOURCE", "$TARGET") for target in TARGETS}

# With `prime=1` it skips the commands and only records them as done, which saves a minute.
PEER = f"""
import os
env = Environment()
if ARGUMENTS.get("prime"):
    env["SPAWN"] = lambda shell, _, name, words, __: os.system(f": > {{words[-1]}}")
sources = Glob("src/*.mlir")
for target, command in {_PEER_COMMANDS}.items():
    builder = Builder(action=command)
    for source in sources:
        builder(env, f"out/{{source.name}}.{{target}}.spv", source)
"""


class Project:
    def __init__(self, folder: Path, sconstruct: str, sources: int) -> None:
        self.folder = folder
        self.sources = write_sources(folder / "src", sources)
        self._edits = 0
        (folder / "SConstruct").write_text(sconstruct)

    def build(self, *arguments: str) -> Cost:
        return run([*SCONS, *arguments], self.folder)

    def cold_build(self) -> Cost:
        shutil.rmtree(self.folder / "out", ignore_errors=True)
        (self.folder / ".sconsign.dblite").unlink(missing_ok=True)
        cost = self.build()
        made = len(list(self.folder.glob("out/*.spv")))
        if made != len(self.sources) * len(TARGETS):
            raise RuntimeError(f"the build made only {made} artefacts")
        return cost

    def edit_and_build(self) -> Cost:
        """Give a source in the middle of the project a new body."""
        self._edits += 1
        source = self.sources[len(self.sources) // 2]
        source.write_text(kernel(source.stem, len(self.sources) + self._edits, ops=100))
        cost = self.build()
        sizes = [path.stat().st_size for path in self.folder.glob(f"out/{source.stem}.*.spv")]
        if len(sizes) != len(TARGETS) or 0 in sizes:
            raise RuntimeError(f"the build did not compile {source.name}")
        return cost
