"""Turns Python arguments into a public function's C parameters, and its results back."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from importlib import import_module
from importlib.util import find_spec
from types import ModuleType
from typing import TYPE_CHECKING, Any

from gpuspv.abi.cnames import public_name
from gpuspv.diagnostics import CompileError, Diagnostic
from gpuspv.runner import scalars
from gpuspv.runner.calls import Described, Passer, PythonCall, Receiver
from gpuspv.runner.request import LIBRARY

if TYPE_CHECKING:
    from gpuspv.runner.session import Session


def with_numpy(module: str) -> ModuleType:
    """Import a module of this package that needs NumPy, which is optional and slow to import."""
    if find_spec("numpy") is None:
        note = "install it with `pip install numpy`"
        raise CompileError(Diagnostic("memrefs and vectors need NumPy in Python", notes=(note,)))
    return import_module(f"gpuspv.runner.{module}")


def passer(described: Described, label: str, position: int) -> Passer:
    made: Passer
    if described["kind"] != "value":
        made = with_numpy("memrefs").MemrefArgument(described, label, position)
    elif described["vector"]:
        made = with_numpy("vectors").passer(described, label)
    else:
        made = scalars.passer(described, label)
    return made


def _receiver(described: Described) -> Receiver:
    made: Receiver
    if described["kind"] != "value":
        made = with_numpy("memrefs").MemrefResult(described)
    elif described["vector"]:
        made = with_numpy("vectors").receiver(described)
    else:
        made = scalars.receiver(described)
    return made


def prepare(session: Session, passers: Sequence[Passer], given: Sequence[object]) -> PythonCall:
    """Check the arguments, and make C values of them."""
    call = PythonCall(session)
    for add, value in zip(passers, given, strict=True):
        add(value, call)
    if call.misfits:
        call = with_numpy("stand_ins").prepare_again(call, passers, given)
    return call


def wrap(session: Session, signature: dict[str, Any]) -> Callable[..., Any]:
    """Return a function that gives None, one result or a tuple, as Python's own do."""
    name = signature["name"]
    passers = [
        passer(described, f"argument {position} of {name}()", position)
        for position, described in enumerate(signature["arguments"])
    ]
    receivers = [_receiver(described) for described in signature["results"]]
    c_name = public_name(LIBRARY, name)
    functions = session.library.functions
    waiting, queueing = functions[c_name], functions[f"gpuspv_queue_{c_name}"]

    def method(*given: object) -> object:
        if len(given) != len(passers):
            raise TypeError(f"{name}() takes {len(passers)} arguments, not {len(given)}")
        call = prepare(session, passers, given)
        readers = [receive(call) for receive in receivers]
        try:
            with session as library:
                if call.on_device:
                    session.check(queueing(session.context, *call.values))
                    session.check(library.gpuspv_flush(session.context))
                else:
                    session.check(waiting(session.context, *call.values))
                returned = [read() for read in readers]
        finally:
            call.finish()
        return returned[0] if len(returned) == 1 else tuple(returned) or None

    method.__name__ = method.__qualname__ = name
    method.__doc__ = f"@{name} : {signature['type']}"
    return method
