"""Runs a list of passes, and loads only those that have something to do."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from importlib import import_module
from typing import NamedTuple

from gpuspv.mlir.analysis.contents import may_hold, note_new_contents
from gpuspv.mlir.ir.op import Op
from gpuspv.options import Options
from gpuspv.targets import TargetEnv

Observer = Callable[[str, Op], None]
"""Takes a pass's name and the IR as the pass left it."""

_observers: list[tuple[Observer, bool]] = []


class Pass(NamedTuple):
    name: str
    function: str
    """`module:function` in this package. It takes an op, and changes it in place."""
    triggers: tuple[str, ...] = ()
    """It runs only if the name of an op, a type or a function's attribute starts with one of
    these. With none, it always runs."""
    choice: Callable[[TargetEnv, Options], Hashable] | None = None
    """For a per-target pass: all that it needs of the target and the options, which is its second
    argument. A false one leaves it out. Targets that choose alike share one copy of the IR."""

    def has_work_in(self, root: Op) -> bool:
        return not self.triggers or may_hold(root, self.triggers)


def run(
    passes: Sequence[Pass],
    root: Op,
    choices: Sequence[Hashable] | None = None,
    arguments: Mapping[str, Sequence[object]] = {},
) -> None:
    """`arguments` has, by its name, what a pass takes after the op."""
    for position, each in enumerate(passes):
        choice = choices is None or choices[position]
        is_idle = not (choice and each.has_work_in(root))
        if not is_idle:
            chosen = [choice] * (each.choice is not None)
            _load(each.function)(root, *chosen, *arguments.get(each.name, ()))
            if each.triggers:  # The others bring in no new kind of op.
                note_new_contents(root)
        show(each.name, root, is_idle)


@cache
def _load(function: str) -> Callable[..., None]:
    module, _, name = function.partition(":")
    loaded: Callable[..., None] = getattr(import_module(f"{__package__}.{module}"), name)
    return loaded


def show(name: str, root: Op, is_idle: bool = False) -> None:
    for observer, sees_idle in _observers:
        if sees_idle or not is_idle:
            observer(name, root)


@contextmanager
def observing(observer: Observer, idle: bool = True) -> Iterator[None]:
    """Call `observer` after every pass; with `idle`, also after one that had nothing to do."""
    _observers.append((observer, idle))
    try:
        yield
    finally:
        _observers.remove((observer, idle))
