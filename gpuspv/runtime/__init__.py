"""The C runtime, which ships as source and is compiled by the user's build."""

from pathlib import Path

DIRECTORY = Path(__file__).parent

SOURCES = tuple(sorted(path.name for path in DIRECTORY.glob("*.c")))

DEVICE_SOURCES = tuple(name for name in SOURCES if not name.startswith("gpuspv_host"))
"""All that a program without host functions needs."""

DISPATCH_SOURCES = tuple(
    f"gpuspv_{name}.c" for name in ("launch", "map", "opencl", "ral", "vulkan_dispatch")
)
"""Those in which a dispatch spends its time."""

HEADERS = tuple(sorted(path.name for path in DIRECTORY.glob("*.h")))
