"""What `gpuspv run` does."""

from __future__ import annotations

import signal
from collections.abc import Iterable, Mapping
from contextlib import closing
from typing import Any

from gpuspv.diagnostics import CompileError, Diagnostic, suggest
from gpuspv.options import RUN_DEFAULTS, Options
from gpuspv.runner import marshal, printing
from gpuspv.runner.cache import Built
from gpuspv.runner.errors import NO_DEVICE, UNSUPPORTED, RunError
from gpuspv.runner.loader import Loader
from gpuspv.runner.request import AnyPath, Request, make_request

_OTHER_TARGET = "`--target native` builds for the best device that this machine has"


def run(
    path: AnyPath,
    targets: Iterable[str] | str | None = None,
    entry: str = "main",
    link: Iterable[AnyPath] = (),
    options: Options | None = None,
    imports: Iterable[AnyPath] = (),
    defines: Mapping[str, Any] | None = None,
) -> None:
    """Call a function that takes no arguments, and print its results."""
    request = make_request(path, targets, options or RUN_DEFAULTS, link, imports, defines)
    try:
        results = _call(request, entry)
    except RunError as error:
        was_given = request.targets not in ([], ["native"])
        notes = (_OTHER_TARGET,) if was_given and error.status in (NO_DEVICE, UNSUPPORTED) else ()
        raise CompileError(Diagnostic(f"@{entry} failed: {error}", notes=notes)) from None
    for result in results:
        print(f"{result:g}" if isinstance(result, float) else result)


def _call(request: Request, entry: str) -> Iterable[object]:
    def before_opening(built: Built) -> None:
        _signature(request, built, entry)
        if built.prints:
            printing.ask_for_layer()

    built, session = Loader(request, None, before_opening).open()
    signature = _signature(request, built, entry)
    # Python's handler would wait for the C function to return.
    interrupt = signal.signal(signal.SIGINT, signal.SIG_DFL)
    try:
        with closing(session):
            if built.prints and session.is_on_vulkan():
                printing.warn_without_layer()
            results = marshal.wrap(session, signature)()
    finally:
        signal.signal(signal.SIGINT, interrupt)
    return [results] if len(signature["results"]) == 1 else results or ()


def _signature(request: Request, built: Built, name: str) -> dict[str, Any]:
    functions = {function["name"]: function for function in built.functions}
    if not functions:
        note = "write a func.func that launches the kernels, or launch them through gpuspv.load"
        problem = f"'{request.name}' has no public host function"
        raise CompileError(Diagnostic(problem, notes=(note,)))
    if name not in functions:
        notes = (*suggest(name, functions), f"choose one with --entry: {', '.join(functions)}")
        problem = f"'{request.name}' has no public function '{name}'"
        raise CompileError(Diagnostic(problem, notes=notes))
    if functions[name]["arguments"]:
        note = "call it through gpuspv.load, or from a function without arguments"
        problem = f"@{name} takes arguments, which a command line cannot give"
        raise CompileError(Diagnostic(problem, notes=(note,)))
    return functions[name]
