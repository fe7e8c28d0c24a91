"""The C runtime, which ships as source and is compiled by the user's build.

Builds copy its files into one folder, so names are unique and `#include` lines have no folders.
"""

from pathlib import Path

DIRECTORY = Path(__file__).parent

FILES = {path.name: path for path in sorted(DIRECTORY.glob("*/*.[ch]"), key=lambda path: path.name)}

INCLUDE_FLAGS = tuple(sorted({f"-I{path.parent}" for path in FILES.values()}))
"""For compiling the files where they are."""

HEADERS = tuple(name for name in FILES if name.endswith(".h"))

SOURCES = tuple(name for name in FILES if name.endswith(".c"))

DEVICE_SOURCES = tuple(name for name in SOURCES if FILES[name].parent.name != "host")
"""All that a program without host functions needs."""

DISPATCH_SOURCES = tuple(
    f"gpuspv_{name}.c"
    for name in (
        "launch",
        "map",
        "opencl_queue",
        "opencl_dispatch",
        "ral",
        "vulkan_dispatch",
        "vulkan_queue",
    )
)
"""Those in which a dispatch spends its time."""
