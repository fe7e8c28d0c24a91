"""Builds programs into a cache, and calls them from Python."""

from gpuspv.runner.command import run
from gpuspv.runner.errors import RunError
from gpuspv.runner.program import Program, load

__all__ = ["Program", "RunError", "load", "run"]
