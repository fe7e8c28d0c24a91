"""`gpuspv init`: copies the starter project."""

import os
from pathlib import Path

from gpuspv.diagnostics import CompileError, Diagnostic
from gpuspv.templates import DIRECTORY


def write_starter(folder: Path) -> list[str]:
    """Return the names of the files written. It replaces no file."""
    starter = Path(DIRECTORY, "starter")
    files = {path.name: path for path in sorted(starter.iterdir()) if path.is_file()}
    ignore_list = files.pop("gitignore")  # Packaging leaves out names that start with a dot.
    if not os.path.lexists(folder / ".gitignore"):
        files[".gitignore"] = ignore_list
    if present := [name for name in files if os.path.lexists(folder / name)]:
        message = f"{folder} already has {', '.join(present)}"
        raise CompileError(Diagnostic(message, notes=("name a new or empty folder",)))
    folder.mkdir(parents=True, exist_ok=True)
    for name, path in files.items():
        with open(folder / name, "xb") as file:
            file.write(path.read_bytes())
    return list(files)
