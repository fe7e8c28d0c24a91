"""The C runtime, which ships as source and is compiled by the user's build."""

from pathlib import Path

DIRECTORY = Path(__file__).parent

SOURCES = tuple(sorted(path.name for path in DIRECTORY.glob("*.c")))

HEADERS = tuple(sorted(path.name for path in DIRECTORY.glob("*.h")))
