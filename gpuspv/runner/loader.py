"""Chooses the targets of a program, finds or builds it, and opens a device for it."""

from __future__ import annotations

import json
import os
from collections.abc import Callable
from contextlib import closing
from typing import TYPE_CHECKING, NamedTuple

from gpuspv.build import fingerprints
from gpuspv.build.cache import recall, remember
from gpuspv.build.drivers import NoDeviceError, api_number
from gpuspv.build.native import NATIVE, resolve_native
from gpuspv.build.runtime_library import EarlyBuild
from gpuspv.diagnostics import CompileError
from gpuspv.runner import cache
from gpuspv.runner.cache import Built, SourceFacts
from gpuspv.runner.errors import NO_DEVICE, UNSUPPORTED, RunError, as_run_error
from gpuspv.runner.library import LoadedLibrary
from gpuspv.runner.request import Request
from gpuspv.runner.session import Session

if TYPE_CHECKING:
    from gpuspv.compiler import Unit
    from gpuspv.foreign.module import ForeignModule
    from gpuspv.targets import Api


class Opened(NamedTuple):
    built: Built
    session: Session


class Loader:
    """Whatever the cache has is used without importing the compiler."""

    def __init__(
        self,
        request: Request,
        api: Api | None,
        before_opening: Callable[[Built], None] = lambda _: None,
    ) -> None:
        self._request, self._api, self._before_opening = request, api, before_opening
        self._key = request.key()
        self._runtime = EarlyBuild(request.toolchain)
        self._unit: Unit | ForeignModule | None = None

    def open(self) -> Opened:
        with as_run_error(), closing(self._runtime):
            if self._request.targets:
                return self._open(self._built_for(resolve_native(self._request.targets, self._api)))
            return self._open_by_default()

    def _open_by_default(self) -> Opened:
        facts = self._source_facts()
        if not facts.has_kernels:
            return self._open(self._built_for([]))
        if built := self._built_for_named_targets(facts.named_apis):
            try:
                return self._open(built, must_fit=True)
            except RunError as error:
                if error.status not in (NO_DEVICE, UNSUPPORTED):
                    raise
        try:
            return self._open(self._built_for_native())
        except NoDeviceError:
            if facts.needs_device:
                raise
        return self._open(self._built_for([]))

    def _built_for_named_targets(self, apis: list[Api]) -> Built | None:
        """Build nothing for an API that the machine lacks."""
        allowed = [api for api in apis if self._api in (None, api)]
        if allowed and (built := cache.find(self._key_for([]))):
            return built
        return self._built_for([]) if any(map(_native_of, allowed)) else None

    def _built_for_native(self) -> Built:
        """If the best device cannot have the kernels, the best one of the other API may."""
        best = resolve_native([NATIVE], self._api)
        if self._api is not None:
            return self._built_for(best)
        passed_over = f"passed-over-{self._key_for(best)}"
        if recall(passed_over) is not None and (other := _other_native(best)):
            return self._built_for(other)
        try:
            return self._built_for(best)
        except CompileError as error:
            if not (other := _other_native(best)):
                raise
            try:
                built = self._built_for(other)
            except CompileError:
                raise error from None
        remember(passed_over, b"")
        return built

    def _key_for(self, targets: list[str]) -> str:
        return fingerprints.of_data([self._key, targets])

    def _source_facts(self) -> SourceFacts:
        name = f"source-{self._key}"
        if stored := recall(name):
            return SourceFacts(*json.loads(stored))
        self._runtime.start()
        from gpuspv.runner import build

        self._unit = build.read(self._request)
        facts = build.source_facts(self._unit)
        remember(name, json.dumps(facts).encode())
        return facts

    def _built_for(self, targets: list[str]) -> Built:
        key = self._key_for(targets)
        if built := cache.find(key):
            return built
        self._runtime.start()
        from gpuspv.runner import build

        unit, self._unit = self._unit or build.read(self._request), None
        return build.build(self._request._replace(targets=targets), unit, key)

    def _open(self, built: Built, must_fit: bool = False) -> Opened:
        self._before_opening(built)
        try:
            # Linked code may have left threads or handlers behind, so it stays loaded.
            library = LoadedLibrary(built.library, unload=not self._request.link)
        except OSError as error:
            from gpuspv.runner.build import explain_load_failure

            raise explain_load_failure(self._request, error) from None
        session = Session(library, api_number(self._api))
        if built.needs_context:
            session.open_device(must_fit)
        return Opened(built, session)


def _native_of(api: Api) -> list[str]:
    """Return the target of an API's best device, if it has one and GPUSPV_API allows that."""
    if os.environ.get("GPUSPV_API", "") not in ("", "any", api):
        return []
    try:
        return resolve_native([NATIVE], api)
    except NoDeviceError:
        return []


def _other_native(best: list[str]) -> list[str]:
    from gpuspv.targets import parse_target

    return _native_of("opencl" if parse_target(best[0]).env.api == "vulkan" else "vulkan")
