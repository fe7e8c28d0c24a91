"""`gpuspv.load`, and the program that it gives."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any, Self

from gpuspv.diagnostics import suggest
from gpuspv.options import RUN_DEFAULTS, options_from
from gpuspv.runner import marshal
from gpuspv.runner.loader import Loader, Opened
from gpuspv.runner.request import AnyPath, make_request

if TYPE_CHECKING:
    from gpuspv.runner.device_arrays import DeviceArray
    from gpuspv.runner.kernels import Kernels, Sizes
    from gpuspv.targets import Api


class Program:
    """Has one method for each public host function. `program["name"]` reaches any of them.

    A function hides a method of the same name, which `Program.close(program)` still reaches.
    """

    def __init__(self, opened: Opened) -> None:
        self.__session = session = opened.session
        self.__modules = opened.built.modules
        self.__kernels: Kernels | None = None
        functions = opened.built.functions
        self.__methods = {each["name"]: marshal.wrap(session, each) for each in functions}
        vars(self).update(self.__methods)

    def __getitem__(self, name: str) -> Callable[..., Any]:
        return self.__methods[name]

    def __getattr__(self, name: str) -> Callable[..., Any]:
        hints = suggest(name, vars(self))
        raise AttributeError("; ".join([f"the program has no public function '{name}'", *hints]))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        Program.close(self)

    def to_device(self, array: Any) -> DeviceArray:
        """Copy an array to the device. Functions and kernels then use it where it is."""
        made: DeviceArray = marshal.with_numpy("device_arrays").to_device(self.__session, array)
        return made

    def launch(
        self,
        kernel: str,
        grid: Sizes,
        *arguments: Any,
        block: Sizes | None = None,
        shared_bytes: int = 0,
    ) -> None:
        """Run the kernel "module.name" on a grid of workgroups.

        `block` is for a kernel that has no size of its own, and `shared_bytes` for one that uses
        `gpu.dynamic_shared_memory`.
        """
        if self.__kernels is None:
            from gpuspv.runner.kernels import Kernels

            self.__kernels = Kernels(self.__session, self.__modules)
        self.__kernels.launcher(kernel)(grid, arguments, block, shared_bytes)

    def wait(self) -> None:
        """Wait for the work that calls with device arrays have queued, and raise its failure."""
        if self.__session.context:
            self.__session.call("gpuspv_wait")

    def close(self) -> None:
        """Release the device and the globals now, instead of when the program is collected."""
        self.__session.close()


def load(
    path: AnyPath,
    targets: Iterable[str] | str | None = None,
    link: Iterable[AnyPath] | AnyPath = (),
    api: Api | None = None,
    *,
    imports: Iterable[AnyPath] | AnyPath = (),
    defines: Mapping[str, Any] | None = None,
    **options: int,
) -> Program:
    """Build a file, unless the cache has it, and open a device for it.

    Without `targets`, it is built for those that it names if a device can run them, and otherwise
    for `native`. `link` names C or C++ files and libraries that define its external functions.
    `api` is "vulkan" or "opencl". `imports` and `defines` are as for `gpuspv.compile`, and
    `options` are the fields of `Options`.
    """
    if api not in (None, "vulkan", "opencl"):
        raise ValueError(f"api is 'vulkan', 'opencl' or None, not {api!r}")
    request = make_request(
        path, targets, options_from(options, RUN_DEFAULTS), link, imports, defines
    )
    return Program(Loader(request, api).open())
