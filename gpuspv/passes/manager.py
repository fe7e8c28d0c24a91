"""Runs a list of passes, and loads only those that have something to do."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from importlib import import_module
from typing import Any, NamedTuple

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

    def load(self) -> Callable[..., None]:
        module, _, name = self.function.partition(":")
        function: Callable[..., None] = getattr(import_module(f"{__package__}.{module}"), name)
        return function


class Contents:
    """The names of the ops and types inside an op, found when first asked for."""

    def __init__(self, root: Op) -> None:
        self._root = root
        self._names: set[str] | None = None

    def trigger(self, each: Pass) -> bool:
        if not each.triggers:
            return True
        if self._names is None:
            self._names = _names_in(self._root)
        return any(name.startswith(each.triggers) for name in self._names)


def run(
    passes: Sequence[Pass],
    root: Op,
    choices: Sequence[Hashable] | None = None,
    arguments: Mapping[str, Sequence[object]] = {},
) -> None:
    """`arguments` has, by its name, what a pass takes after the op."""
    contents = Contents(root)
    for position, each in enumerate(passes):
        choice = choices is None or choices[position]
        is_idle = not (choice and contents.trigger(each))
        if not is_idle:
            each.load()(root, *[choice] * (each.choice is not None), *arguments.get(each.name, ()))
            # The others come before any trigger is looked for, or bring in no new kind of op.
            if each.triggers:
                contents = Contents(root)
        show(each.name, root, is_idle)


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


def _names_in(root: Op) -> set[str]:
    ops = root.nested()
    values: list[Any] = [result for op in ops for result in op.results]
    blocks = (block for op in ops if op.regions for each in op.regions for block in each.blocks)
    values += (argument for block in blocks for argument in block.args)
    names = {op.name for op in ops}
    names.update(*({**op.properties, **op.attributes} for op in ops if op.regions))
    for type in {id(type): type for type in [value.type for value in values]}.values():
        while type is not None:
            names.add(type.name)
            type = getattr(type, "element_type", None)
    return names
