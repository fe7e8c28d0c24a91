"""What the cache holds of a built program."""

from __future__ import annotations

from pathlib import Path
from typing import Any, NamedTuple

from gpuspv.build import cache
from gpuspv.build.dependencies import Dependencies


class Built(NamedTuple):
    library: Path
    functions: list[dict[str, Any]]
    """As `host.signatures` describes them."""
    needs_context: bool
    prints: bool
    """Whether a kernel does."""


def find(key: str) -> Built | None:
    entry = cache.find(key)
    return None if entry is None else Built(entry.file, **entry.facts)


def store(key: str, built: Built, dependencies: Dependencies) -> Built:
    """Return the same program, with its library in the cache."""
    facts = built._asdict()
    entry = cache.store(key, facts.pop("library"), facts, dependencies)
    return built._replace(library=entry.file)
