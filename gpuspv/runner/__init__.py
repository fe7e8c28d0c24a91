"""Builds host programs into a cache, and calls them from Python."""

from gpuspv.runner.program import Program, RunError, load, run

__all__ = ["Program", "RunError", "load", "run"]
