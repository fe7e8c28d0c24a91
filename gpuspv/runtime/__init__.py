"""The C runtime, which ships as source and is compiled by the user's build.

Builds copy its files into one folder, so names are unique and `#include` lines have no folders.
"""

from pathlib import Path

DIRECTORY = Path(__file__).parent

FILES = {path.name: path for path in sorted(DIRECTORY.glob("*/*.[ch]"), key=lambda path: path.name)}

INCLUDE_FLAGS = tuple(sorted({f"-I{path.parent}" for path in FILES.values()}))
"""For compiling the files where they are."""

HEADERS = tuple(name for name in FILES if name.endswith(".h"))

PUBLIC_HEADERS = ("gpuspv.h", "gpuspv_glue.h", "gpuspv_interop.h")
"""Those that an application may include."""

SOURCES = tuple(name for name in FILES if name.endswith(".c"))

DEVICE_SOURCES = tuple(name for name in SOURCES if FILES[name].parent.name != "host")
"""All that a program without host functions needs."""

_DISPATCH = {
    "core": ("arguments", "launch", "map", "ral"),
    "opencl": ("opencl_dispatch", "opencl_queue"),
    "vulkan": ("vulkan_descriptors", "vulkan_dispatch", "vulkan_queue"),
}
_JOINED_DISPATCH = {
    f"gpuspv_dispatch_{folder}.c": [f"gpuspv_{name}.c" for name in names]
    for folder, names in _DISPATCH.items()
}
_HELPERS = "gpuspv_host_helpers.c"  # Few programs link it.
_APART = {_HELPERS, *(name for names in _JOINED_DISPATCH.values() for name in names)}

_JOINED = _JOINED_DISPATCH | {
    f"gpuspv_all_{folder}.c": [
        name for name in SOURCES if FILES[name].parent.name == folder and name not in _APART
    ]
    for folder in ("core", "host", "opencl", "vulkan")
}

UNITS = (*_JOINED, _HELPERS)
"""SOURCES as fewer files, since starting a compiler costs more than compiling a small one.

A unit may join the files of a folder, so static names are unique within each.
"""

DISPATCH_UNITS = tuple(_JOINED_DISPATCH)
"""Those in which a dispatch spends its time."""

HOST_CALL_UNIT = "gpuspv_all_host.c"
"""The one in which a host function's call spends its time."""

HOST_UNITS = (HOST_CALL_UNIT, _HELPERS)
"""Those that only host functions need."""


def read(name: str) -> bytes:
    """Return the content of a file or of a unit."""
    if name not in _JOINED:
        return FILES[name].read_bytes()
    # Some of the files need this macro, which must come before the first system header.
    head = b"#ifndef _GNU_SOURCE\n#define _GNU_SOURCE\n#endif\n"
    return head + b"".join(
        b'#line 1 "%s"\n%s' % (part.encode(), read(part)) for part in _JOINED[name]
    )
