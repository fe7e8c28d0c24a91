"""Spreads work over the cores by forking, so that the compiler is imported only once.

The standard pools take longer to import than a small build takes to run, and their workers outlive
a killed parent. These stop at the first result that nobody reads.
"""

from __future__ import annotations

import os
import pickle
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import BinaryIO, NamedTuple, NoReturn, TypeVar

from gpuspv import compiler
from gpuspv.abi.manifest import Artefact
from gpuspv.diagnostics import CompileError, Diagnostic
from gpuspv.mlir.analysis.device import DeviceModule
from gpuspv.options import Options
from gpuspv.targets import Target

Item = TypeVar("Item")
Result = TypeVar("Result")


class _Share(NamedTuple):
    """The part of one source that a worker lowers at a time."""

    module: DeviceModule
    targets: list[Target]

    def __str__(self) -> str:
        return f"@{self.module.name}"


def build_all(
    unit: compiler.Unit, targets: Sequence[Target], options: Options, jobs: int
) -> list[Artefact]:
    """Do what `compiler.build_all` does, on several cores."""
    wanted = {module: targets or module.targets for module in unit.modules}
    shares = [_Share(module, group) for module in wanted for group in _split(wanted[module])]
    outcomes = forked_map(lambda share: compiler.build(unit, *share, options), shares, jobs)
    results = {
        (share.module, target): result
        for share, outcome in zip(shares, outcomes, strict=True)
        for target, result in zip(share.targets, outcome, strict=True)
    }
    in_order = (results[module, target] for module in wanted for target in wanted[module])
    return compiler.artefacts_among(in_order)


def _split(targets: Sequence[Target]) -> list[list[Target]]:
    """Keep one API's targets together, as they have the most in common; or else halve them."""
    vulkan = [target for target in targets if target.env.api == "vulkan"]
    groups = [vulkan, [target for target in targets if target not in vulkan]]
    if not all(groups):
        groups = [list(targets[::2]), list(targets[1::2])]
    return [group for group in groups if group]


def usable_cores() -> int:
    if sys.platform == "linux":
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def forked_map(
    work: Callable[[Item], Result], items: Sequence[Item], jobs: int
) -> Iterator[Result]:
    """Yield `work(item)` for each item in order. The items are dealt to the workers in turn."""
    jobs = min(jobs, len(items))
    if jobs < 2 or not hasattr(os, "fork"):
        yield from map(work, items)
        return
    workers: dict[int, BinaryIO] = {}
    try:
        for turn in range(jobs):
            reading, writing = os.pipe()
            pid = os.fork()
            if pid == 0:
                for descriptor in (reading, *(pipe.fileno() for pipe in workers.values())):
                    os.close(descriptor)
                _serve(work, items[turn::jobs], writing)
            os.close(writing)
            workers[pid] = os.fdopen(reading, "rb")
        pipes = list(workers.values())
        for position, item in enumerate(items):
            try:
                yield pickle.load(pipes[position % jobs])
            except (EOFError, pickle.UnpicklingError):
                message = f"the process that was compiling {item} ended unexpectedly"
                raise CompileError(Diagnostic(message)) from None
    finally:
        for pipe in workers.values():
            pipe.close()
        for pid in workers:
            os.waitpid(pid, 0)


def _serve(work: Callable[[Item], Result], items: Sequence[Item], descriptor: int) -> NoReturn:
    try:
        with os.fdopen(descriptor, "wb") as pipe:
            for item in items:
                pickle.dump(work(item), pipe)
                pipe.flush()
    except (BrokenPipeError, KeyboardInterrupt):
        pass  # The parent reports it, if it is still there.
    except Exception:
        sys.excepthook(*sys.exc_info())
    finally:
        os._exit(0)
