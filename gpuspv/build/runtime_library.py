"""The whole runtime as a library in the user's cache, for `run`, `load` and the list of devices."""

from __future__ import annotations

import ctypes
import sys
from contextlib import suppress
from pathlib import Path
from threading import Thread

from gpuspv import runtime, templates
from gpuspv.build import cache, fingerprints
from gpuspv.build.toolchain import CBuild, Toolchain
from gpuspv.diagnostics import CompileError, Diagnostic

RUNNER_FILES = Path(templates.DIRECTORY, "runner")

_ENTRY = RUNNER_FILES / "entry.c"
_OPTIMISED = (runtime.HOST_CALL_UNIT, *runtime.DISPATCH_UNITS)

_early_builds: list[Thread] = []


def runtime_archive(toolchain: Toolchain) -> Path:
    """Return the static library, which is built into the cache once."""
    for thread in _early_builds[:]:
        thread.join()
    return _find_or_build(toolchain)


class EarlyBuild:
    """Builds the static library in the background, while the caller reads its source."""

    def __init__(self, toolchain: Toolchain) -> None:
        self._toolchain = toolchain
        self._thread: Thread | None = None

    def start(self) -> None:
        if self._thread is None and not cache.has(_key("runtime", self._toolchain)):
            with suppress(RuntimeError):  # The system gives this process no thread.
                (thread := Thread(target=self._build)).start()
                _early_builds.append(thread)
                self._thread = thread

    def close(self) -> None:
        if self._thread is not None:
            self._thread.join()
            _early_builds.remove(self._thread)
            self._thread = None

    def _build(self) -> None:
        with suppress(CompileError, OSError):  # `runtime_archive` tries again, and reports it.
            _find_or_build(self._toolchain)


def load_runtime() -> ctypes.CDLL:
    """Return the shared library, which is built into the cache once."""
    toolchain = Toolchain.from_environment()
    key = _key("shared-runtime", toolchain)
    entry = cache.find(key) or _link(toolchain, key)
    try:
        library = ctypes.CDLL(str(entry.file))
    except OSError as error:
        raise CompileError(Diagnostic(f"cannot load the runtime: {error}")) from None
    library.gpuspv_error.restype = ctypes.c_char_p
    return library


def _key(kind: str, toolchain: Toolchain) -> str:
    code = [fingerprints.of_file(file) for file in (_ENTRY, __file__)]
    return f"{kind}-{fingerprints.of_data([toolchain.key(), code])}"


def _find_or_build(toolchain: Toolchain) -> Path:
    key = _key("runtime", toolchain)
    if entry := cache.find(key):
        return entry.file
    with cache.scratch() as scratch:
        build = CBuild(toolchain, scratch, "the runtime")
        for name in runtime.UNITS:
            (scratch / name).write_bytes(runtime.read(name))
        optimised = [scratch / name for name in _OPTIMISED]
        # Little time is spent in the rest, which takes twice as long to compile if it is optimised.
        rest = [*(scratch / name for name in runtime.UNITS if name not in _OPTIMISED), _ENTRY]
        objects = build.compile([*optimised, *rest], () if toolchain.words("CFLAGS") else rest)
        return cache.store(key, build.archive("runtime.a", objects), {}, build.dependencies).file


def _link(toolchain: Toolchain, key: str) -> cache.CachedFile:
    with cache.scratch() as scratch:
        build = CBuild(toolchain, scratch, "the runtime")
        archive = str(runtime_archive(toolchain))
        whole = (
            ["-Wl,-all_load", archive]
            if sys.platform == "darwin"
            else ["-Wl,--whole-archive", archive, "-Wl,--no-whole-archive"]
        )
        return cache.store(key, build.link("runtime.so", [], whole), {}, build.dependencies)
