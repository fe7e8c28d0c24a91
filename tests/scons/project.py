"""A project on disk, built by real SCons."""

import os
import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path
from typing import NamedTuple

import gpuspv
from tests.support import tools

SITE = f"--site-dir={tools.ROOT / 'site_scons'}"

# The default tools take a third of a small build's time.
PRELUDE = """
DefaultEnvironment(tools=[])
env = Environment(tools=["gcc", "g++", "gnulink", "ar", "gpuspv"])
"""


def module(name, value=1, arguments="", envs=(), type="i32"):
    """Return a module whose kernel `fill` stores `value`."""
    listed = f"[{', '.join(envs)}]" if envs else ""
    return f"""
gpu.module @{name} {listed} {{
  gpu.func @fill(%out: memref<4x{type}>{arguments}) kernel
      attributes {{known_block_size = array<i32: 4, 1, 1>}} {{
    %i = gpu.global_id x
    %value = arith.constant {value} : {type}
    memref.store %value, %out[%i] : memref<4x{type}>
    gpu.return
  }}
}}
"""


def library_function(name, value):
    return (
        f"func.func @{name}() -> i32 {{\n%n = arith.constant {value} : i32\nreturn %n : i32\n}}\n"
    )


def importing(name, function, **options):
    """Return a module whose kernel `fill` stores what a function of an import returns."""
    text = module(name, "VALUE", **options)
    text = text.replace("arith.constant VALUE :", f"func.call @{function}() : () ->")
    return text.replace("  gpu.func", f"  func.func private @{function}() -> i32\n  gpu.func")


@cache
def foreign_binary(value, target):
    """Another compiler's number in the header makes it none of gpuspv's own."""
    ((_, binary),) = gpuspv.compile(module("m", value), target)
    return binary[:8] + b"\x0b\0\x08\0" + binary[12:]


def main_c(*calls, headers=("demo.h",)):
    """Return C, and C++, that runs each `fill` kernel and prints what it stored."""
    includes = "".join(f'#include "{header}"\n' for header in headers)
    return f"""{includes}#include <stdio.h>
int main(void) {{
    gpuspv_status (*kernels[])(gpuspv_context *, gpuspv_dim3, gpuspv_buffer *) =
        {{{", ".join(calls)}}};
    gpuspv_context *ctx;
    gpuspv_buffer *out;
    gpuspv_dim3 grid = {{1, 1, 1}};
    int value;
    if (gpuspv_open(GPUSPV_API_ANY, &ctx) || gpuspv_alloc(ctx, 16, &out)) return 1;
    for (unsigned i = 0; i < {len(calls)}; i++) {{
        if (kernels[i](ctx, grid, out) || gpuspv_read(ctx, out, 12, &value, 4)) return 2;
        printf("%d ", value);
    }}
    gpuspv_free(ctx, out);
    gpuspv_close(ctx);
    return 0;
}}
"""


class Build(NamedTuple):
    stdout: str
    stderr: str
    remade: set[str]
    """The names of the files that were written, without SCons' and gpuspv's own records."""
    deleted: set[str]

    def ending(self, *suffixes):
        return {name for name in self.remade if name.endswith(suffixes)}


class Project:
    def __init__(self, root, variables=None):
        self.root = Path(root)
        self.root.mkdir(parents=True, exist_ok=True)
        self.variables = dict(variables or {})
        self.site = SITE

    def __truediv__(self, name):
        return self.root / name

    def write(self, files):
        for name, text in files.items():
            (self / name).parent.mkdir(parents=True, exist_ok=True)
            text = PRELUDE + text if name == "SConstruct" else text
            (self / name).write_bytes(text.encode() if isinstance(text, str) else text)
        return self

    def edit(self, name, old, new):
        text = (self / name).read_text()
        assert old in text
        (self / name).write_text(text.replace(old, new, 1))

    def append(self, name, text):
        (self / name).write_text((self / name).read_text() + text)

    def copy(self, root):
        shutil.copytree(self.root, root, dirs_exist_ok=True)
        return Project(root, self.variables)

    def start(self, *arguments, variables=None, **options):
        return subprocess.Popen(
            [sys.executable, "-m", "SCons", "-Q", self.site, *arguments],
            cwd=self.root,
            env=os.environ | self.variables | (variables or {}),
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            **options,
        )

    def build(self, *arguments, status=0, **options):
        before = self._stamps()
        with self.start(*arguments, **options) as process:
            stdout, stderr = process.communicate(timeout=600)
        assert process.returncode == status, stdout + stderr
        assert "Traceback" not in stderr
        after = self._stamps()
        remade = {path.name for path, stamp in after.items() if before.get(path) != stamp}
        return Build(stdout, stderr, remade, {path.name for path in before.keys() - after.keys()})

    def files(self, pattern="*"):
        found = (path for path in self.root.rglob(pattern) if path.is_file())
        return {path.relative_to(self.root).as_posix() for path in found}

    def contents(self):
        names = self.files() - {".sconsign.dblite"}
        return {name: (self / name).read_bytes() for name in names}

    def _stamps(self):
        paths = [self / name for name in self.files() if not name.endswith((".index", ".dblite"))]
        return {path: (path.stat().st_ino, path.stat().st_ctime_ns) for path in paths}


def fake_program(folder, name, script):
    """Write a shell script, and return the variables that put it first on PATH."""
    folder.mkdir(exist_ok=True)
    (folder / name).write_text(f"#!/bin/sh\n{script}\n")
    (folder / name).chmod(0o755)
    return {"PATH": f"{folder}{os.pathsep}{os.environ['PATH']}"}
