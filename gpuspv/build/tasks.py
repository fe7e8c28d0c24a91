"""A piece of work that fails alone, whichever thread or process runs it."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

from gpuspv.diagnostics import CompileError, Diagnostic

Result = TypeVar("Result")


class Task(NamedTuple):
    name: str
    """What is being compiled, for messages."""
    size: int
    """In bytes of source."""
    argument: Any


def attempt(work: Callable[[Any], Result], task: Task) -> Result | CompileError:
    try:
        return work(task.argument)
    except CompileError as error:
        return CompileError(*error.diagnostics)  # without the frames, which hold the IR
    except MemoryError:
        return CompileError(Diagnostic(f"{task.name}: out of memory"))
    except Exception:
        from traceback import format_exc

        return failure(task, "internal error", format_exc().rstrip())


def failure(task: Task, message: str, note: str) -> CompileError:
    return CompileError(Diagnostic(f"{message} while compiling {task.name}", notes=(note,)))
