"""Interfaces and artefacts in, C out, through the Jinja templates."""

from gpuspv.glue.render import Glue

__all__ = ["Glue"]
