"""A built program in this process: `gpuspv.load`, and what `gpuspv run` does."""

from __future__ import annotations

import ctypes
import signal
import threading
import weakref
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Self

from gpuspv.abi.cnames import public_name
from gpuspv.abi.tables import Api
from gpuspv.diagnostics import CompileError, Diagnostic, suggest
from gpuspv.options import Options, options_from
from gpuspv.runner import cache, marshal, printing
from gpuspv.runner.request import LIBRARY, AnyPath, Request, make_request

_APIS = {None: Api.ANY, "vulkan": Api.VULKAN, "opencl": Api.OPENCL}
_NO_FITTING_DEVICE = (3, 4)  # GPUSPV_ERROR_NO_DEVICE and GPUSPV_ERROR_UNSUPPORTED
_OTHER_TARGETS = (
    "build for a device that `gpuspv devices` lists; "
    "`--target vulkan1.0 --target opencl1.2` runs on either API"
)


class RunError(RuntimeError):
    """A device could not be opened, or a host function failed. `status` is a `gpuspv_status`."""

    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status


class _Session:
    """A loaded library, with the context that its functions share."""

    def __init__(self, library: ctypes.CDLL, needs_context: bool, api: int) -> None:
        self.library = library
        self.context = ctypes.c_void_p()
        self.lock = threading.Lock()  # A context is for one thread at a time.
        library.gpuspv_runner_error.restype = ctypes.c_char_p
        if needs_context:
            self.check(library.gpuspv_runner_open(api, ctypes.byref(self.context)))
        self.close = weakref.finalize(self, library.gpuspv_runner_close, self.context)
        if needs_context and hasattr(library, "gpuspv_setup"):
            self.check(library.gpuspv_setup(self.context))

    def check(self, status: int) -> None:
        if status != 0:
            message = self.library.gpuspv_runner_error(self.context)
            raise RunError(message.decode(errors="replace"), status)

    def is_on_vulkan(self) -> bool:
        return bool(self.context and self.library.gpuspv_runner_api(self.context) == Api.VULKAN)

    def method(self, signature: dict[str, Any]) -> Callable[..., Any]:
        function = self.library[public_name(LIBRARY, signature["name"])]

        def call(values: Sequence[object]) -> None:
            with self.lock:
                if not self.close.alive:
                    raise ValueError("the program is closed")
                self.check(function(self.context, *values))

        return marshal.wrap(signature, call, self.library.gpuspv_runner_free)


class Program:
    """Has one method for each public host function. `program["name"]` reaches any of them."""

    def __init__(self, session: _Session, functions: Iterable[dict[str, Any]]) -> None:
        self.__session = session
        self.__methods = {function["name"]: session.method(function) for function in functions}
        vars(self).update(self.__methods)

    def __getitem__(self, name: str) -> Callable[..., Any]:
        return self.__methods[name]

    def __getattr__(self, name: str) -> Callable[..., Any]:
        hints = suggest(name, vars(self))
        raise AttributeError("; ".join([f"the program has no public function '{name}'", *hints]))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        Program.close(self)

    def close(self) -> None:
        """Release the device now, instead of when the program is collected."""
        with self.__session.lock:
            self.__session.close()


def load(
    path: AnyPath,
    targets: Iterable[str] | str | None = None,
    link: Iterable[AnyPath] | AnyPath = (),
    api: str | None = None,
    **options: bool,
) -> Program:
    """Build a file's host functions, unless the cache has them, and open a device for them.

    `link` names C or C++ files and libraries that define its external functions. `api` is
    "vulkan" or "opencl". `options` are the fields of `Options`.
    """
    if api not in _APIS:
        raise ValueError(f"api is 'vulkan', 'opencl' or None, not {api!r}")
    request = make_request(path, targets, options_from(options), link)
    built = _find_or_build(request)
    return Program(_open(request, built, _APIS[api]), built.functions)


def run(
    path: AnyPath,
    targets: Iterable[str] | str | None = None,
    entry: str = "main",
    link: Iterable[AnyPath] = (),
    options: Options | None = None,
) -> None:
    """Call a function that takes no arguments, and print its results."""
    request = make_request(path, targets, options or Options(), link)
    built = _find_or_build(request)
    signature = _entry(request, built, entry)
    # Python's handler would wait for the C function to return.
    interrupt = signal.signal(signal.SIGINT, signal.SIG_DFL)
    try:
        if built.prints:
            printing.ask_for_layer()
        session = _open(request, built, Api.ANY)
        if built.prints and session.is_on_vulkan():
            printing.warn_without_layer()
        with Program(session, [signature]) as program:
            results = program[entry]()
    except RunError as error:
        notes = (_OTHER_TARGETS,) if error.status in _NO_FITTING_DEVICE else ()
        raise CompileError(Diagnostic(f"@{entry} failed: {error}", notes=notes)) from None
    finally:
        signal.signal(signal.SIGINT, interrupt)
    for result in [results] if len(signature["results"]) == 1 else results or ():
        print(f"{result:g}" if isinstance(result, float) else result)


def _entry(request: Request, built: cache.Built, name: str) -> dict[str, Any]:
    functions = {function["name"]: function for function in built.functions}
    if name not in functions:
        notes = (*suggest(name, functions), f"choose one with --entry: {', '.join(functions)}")
        problem = f"'{request.name}' has no public function '{name}'"
        raise CompileError(Diagnostic(problem, notes=notes))
    if functions[name]["arguments"]:
        note = "call it through gpuspv.load, or from a function without arguments"
        problem = f"@{name} takes arguments, which a command line cannot give"
        raise CompileError(Diagnostic(problem, notes=(note,)))
    return functions[name]


def _find_or_build(request: Request) -> cache.Built:
    key = request.key()
    if built := cache.find(key):
        return built
    from gpuspv.runner.build import build

    return build(request, key)


def _open(request: Request, built: cache.Built, api: int) -> _Session:
    try:
        library = ctypes.CDLL(str(built.library))
    except OSError as error:
        from gpuspv.runner.build import explain_load_failure

        raise explain_load_failure(request, error) from None
    return _Session(library, built.needs_context, api)
