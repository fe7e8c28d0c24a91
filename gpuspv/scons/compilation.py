"""What one build knows of one source: its text, its job, and what is left from the last build."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from threading import Lock
from typing import NamedTuple

from SCons.Errors import BuildError

from gpuspv.abi.manifest import Artefact, ArtefactRecord
from gpuspv.build.pool import Pool, Ticket
from gpuspv.build.tasks import Task
from gpuspv.diagnostics import CompileError
from gpuspv.scons.failures import Failures
from gpuspv.scons.index import Job, Result
from gpuspv.scons.input_files import InputFile
from gpuspv.scons.internals.hooks import BuildRequest
from gpuspv.scons.settings import Settings


class Run(NamedTuple):
    """One build of this SCons process."""

    pool: Pool[Result]
    failures: Failures
    writes: bool
    """False for `-n` and `-q`, and while the ninja tool writes its file."""
    cleans: bool
    request: BuildRequest


class Kept(NamedTuple):
    """An artefact that an earlier build made with today's tools and options."""

    module_digest: str
    env: str
    record: ArtefactRecord


class Compilation:
    def __init__(
        self, files: list[InputFile], stem: str, settings: Settings, glue: bool, run: Run
    ) -> None:
        self._files = files
        """The source, then its imports."""
        self._stem = stem
        self._settings = settings
        self._glue = glue
        self._pool = run.pool
        self._failures = run.failures
        self._lock = Lock()
        self.kept: dict[str, Kept] | None = None
        self.ticket: Ticket[Result] | None = None
        self.result: Result | None = None
        self.failed = False

    @property
    def name(self) -> str:
        return self._files[0].name

    @property
    def text(self) -> bytes:
        return self._files[0].data

    def task(self, keeping: bool = True) -> Task:
        kept = (self.kept or {}) if keeping else {}
        built = frozenset((file, entry.module_digest, entry.env) for file, entry in kept.items())
        targets, options, *_ = self._settings
        source, *imports = (file.file() for file in self._files)
        job = Job(source, tuple(imports), self._stem, targets, options, self._glue, built)
        return Task(self.name, len(self.text), job)

    def index(self) -> bytes:
        return self._wait(lambda result: bool(result.index_data)).index_data

    def artefact(self, file: str) -> Artefact:
        return self._wait(lambda result: file in result.artefacts).artefacts[file]

    def weights(self) -> Sequence[bytes]:
        return self._wait(lambda result: bool(result.weights)).weights

    def record(self, file: str, module_digest: str, env: str) -> ArtefactRecord:
        kept = (self.kept or {}).get(file)
        if kept is not None and (kept.module_digest, kept.env) == (module_digest, env):
            return kept.record
        return self.artefact(file).record

    def is_done(self) -> bool:
        return self.result is not None or (self.ticket is not None and self.ticket.done.is_set())

    def check(self) -> None:
        """Print the source's errors, if it has any."""
        with suppress(BuildError):
            self._wait(lambda result: result.error is None)

    def _result_of(self, ticket: Ticket[Result]) -> Result:
        outcome = self._pool.wait(ticket)
        return Result(b"", {}, outcome) if isinstance(outcome, CompileError) else outcome

    def _wait(self, is_enough: Callable[[Result], bool]) -> Result:
        """Return the job's result, or print all of the source's errors and fail."""
        with self._lock:
            if self.result is None:
                self.result = self._result_of(self.ticket or self._pool.submit([self.task()])[0])
            if not is_enough(self.result) and self.result.error is None:
                # SCons wants one that was kept, as with `AlwaysBuild`.
                self.result = self._result_of(self._pool.submit([self.task(keeping=False)])[0])
            if is_enough(self.result):
                return self.result
            if self.result.error is not None:
                self._failures.report(self.result.error)
            self.failed = True
            raise BuildError(errstr=f"{self.name} did not compile")
