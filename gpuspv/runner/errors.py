"""What a program that was built can still fail with."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from gpuspv.build.drivers import NoDeviceError

NO_DEVICE, UNSUPPORTED = 3, 4
"""Values of `gpuspv_status`."""


class RunError(RuntimeError):
    """A device could not be opened, or a call failed. `status` is a `gpuspv_status`."""

    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status

    def __reduce__(self) -> tuple[type[RunError], tuple[str, int]]:
        """A `multiprocessing.Pool` hangs on an exception that it cannot unpickle."""
        return type(self), (str(self), self.status)


@contextmanager
def as_run_error() -> Iterator[None]:
    """The lack of a device is an error of the build for `gpuspv compile`, but not here."""
    try:
        yield
    except NoDeviceError as error:
        raise RunError(error.diagnostics[0].message, NO_DEVICE) from None
