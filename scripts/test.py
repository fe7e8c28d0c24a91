"""Install whatever the tests need into .venv and .cache, then run them.

    python3 scripts/test.py [--system] [pytest's arguments]

It needs only Python and a C compiler. --system adds the tests that need more drivers, and the
Debian packages that .ci/run installs.
"""

import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
VENV = ROOT / ".venv"
PYTHON = VENV / "bin" / "python"


def install_package() -> None:
    """Make the virtual environment, unless it is up to date with pyproject.toml."""
    wanted = (ROOT / "pyproject.toml").read_bytes()
    installed = VENV / "installed-pyproject.toml"
    if installed.exists() and installed.read_bytes() == wanted:
        return
    if not (VENV / "bin" / "pip").exists():
        venv.create(VENV, with_pip=True, symlinks=True)
    run(PYTHON, "-m", "pip", "install", "--quiet", "--editable", ".[test,dev]")
    installed.write_bytes(wanted)


def run(*command: str | Path) -> None:
    if status := subprocess.run(command, cwd=ROOT).returncode:
        sys.exit(status)


def main(arguments: list[str]) -> None:
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("gpuspv needs Python 3.11 or later")
    install_package()
    system = ["--system"] if "--system" in arguments else []
    run(PYTHON, "scripts/install_drivers.py", *system)
    group = [] if system else ["-m", "not system"]
    rest = [argument for argument in arguments if argument != "--system"]
    os.chdir(ROOT)
    os.execv(PYTHON, [str(PYTHON), "-m", "pytest", "-n", "auto", *group, *rest])


if __name__ == "__main__":
    main(sys.argv[1:])
