"""Sources on disk, built by `gpuspv compile`."""

from tests.support.commands import gpuspv
from tests.support.tools import ROOT

SAXPY = (ROOT / "samples" / "saxpy" / "saxpy.mlir").read_text()
BROKEN = SAXPY.replace("arith.addf", "arith.addff")
PADDING = "// Enough text that the build is spread over the cores.\n" * 200


def module(name):
    return SAXPY.replace("@kernels", f"@{name}")


class Project:
    def __init__(self, folder):
        self.folder = folder
        self.out = folder / "out"

    def write(self, **sources):
        for stem, text in sources.items():
            (self.folder / f"{stem}.mlir").write_text(text)
        return [f"{stem}.mlir" for stem in sources]

    def compile(self, *arguments, status=0):
        return gpuspv("compile", *arguments, "-o", "out", cwd=self.folder, status=status)

    def outputs(self):
        return {path.name for path in self.out.iterdir()}

    def contents(self):
        return {path.name: path.read_bytes() for path in self.out.iterdir()}

    def stamps(self):
        return {
            path.name: (path.stat().st_ino, path.stat().st_mtime_ns) for path in self.out.iterdir()
        }
