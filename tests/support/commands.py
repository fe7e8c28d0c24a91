"""Runs gpuspv, SCons and built programs as a user would."""

import shutil
import subprocess
import sys
import tempfile

from tests.support.tools import PYTHON_BIN, ROOT, environment


def run(*command, cwd=None, api=None, status=0, env=None):
    """Run a command that sees only `api`'s driver, and require an exit status.

    Without `cwd` it runs in an empty folder, since a driver that aborts may leave files.
    """
    with tempfile.TemporaryDirectory() as scratch:
        result = subprocess.run(
            [str(word) for word in command],
            cwd=cwd or scratch,
            env=environment(api) | (env or {}),
            capture_output=True,
            text=True,
            timeout=300,
        )
    assert result.returncode == status, result.stdout + result.stderr
    assert "Traceback" not in result.stderr, result.stderr
    return result


def gpuspv(*arguments, **options):
    return run(PYTHON_BIN / "gpuspv", *arguments, **options)


def scons(folder, *arguments, **options):
    return run(PYTHON_BIN / "scons", "-Q", *arguments, cwd=folder, **options)


def run_cases(file, *arguments, **options):
    """Run a file of tests in a process of its own, so that it can load one driver."""
    quiet = ["-q", "--noconftest", "--no-header", "--tb=short", "-p", "no:cacheprovider", "-s"]
    command = [sys.executable, "-m", "pytest", *quiet, "--rootdir", ROOT, file, *arguments]
    result = run(*command, **options)
    assert " passed" in result.stdout
    assert "Validation" not in result.stdout + result.stderr


def output_of(program, api):
    """Return what a program prints. The validation layer must add nothing."""
    result = run(program, api=api)
    assert result.stderr == ""
    assert "Validation" not in result.stdout
    return result.stdout


def copy_sample(name, parent):
    """Copy a sample out of the checkout, into a folder with a space in its name."""
    built = shutil.ignore_patterns(".*", "*.gpuspv", "*.o", "build")
    return shutil.copytree(ROOT / "samples" / name, parent / f"my {name}", ignore=built)
