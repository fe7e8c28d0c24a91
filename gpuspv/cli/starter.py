"""`gpuspv init`: copies the starter project."""

from pathlib import Path

from gpuspv.diagnostics import CompileError, Diagnostic
from gpuspv.templates import DIRECTORY


def write_starter(folder: Path) -> list[str]:
    """Return the names of the files written. It replaces no file."""
    starter = Path(DIRECTORY, "starter")
    names = sorted(path.name for path in starter.iterdir() if path.is_file())
    if present := [name for name in names if (folder / name).exists()]:
        message = f"{folder} already has {', '.join(present)}"
        raise CompileError(Diagnostic(message, notes=("name a new or empty folder",)))
    folder.mkdir(parents=True, exist_ok=True)
    for name in names:
        (folder / name).write_bytes((starter / name).read_bytes())
    return names
