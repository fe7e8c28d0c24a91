"""What the cache holds of a built program."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from gpuspv.build import cache
from gpuspv.build.dependencies import Dependencies

if TYPE_CHECKING:
    from gpuspv.abi.interface import ModuleInterface
    from gpuspv.targets import Api


class SourceFacts(NamedTuple):
    """What decides the targets of a source, when none are given."""

    has_kernels: bool
    needs_device: bool
    named_apis: list[Api]
    """Those of the targets that the source names; empty unless it names some for every module."""


class Built(NamedTuple):
    library: Path
    functions: list[dict[str, Any]]
    """As `host.signatures` describes them."""
    modules: list[ModuleInterface]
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
