"""Follows a page of the manual, as docs/contributing/testing.md describes."""

import re
import subprocess

from tests.support.tools import environment

BLOCK = re.compile(r"(?:^`([^`\n]+)`:\n\n)?^```(\w+)\n(.*?)^```", re.MULTILINE | re.DOTALL)
COMMAND = re.compile(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)


def blocks(page, language):
    return [text for _, found, text in BLOCK.findall(page.read_text()) if found == language]


def follow(page, folder, variables):
    """Write the page's files, run its commands and then its Python, and check what they print."""
    assert has_examples(page)
    for name, language, text in BLOCK.findall(page.read_text()):
        if name:
            (folder / name).write_text(text)
        for command, expected in COMMAND.findall(text) if language == "console" else ():
            check(command, expected, folder, variables)
    if examples := blocks(page, "pycon"):
        (folder / "examples.txt").write_text("\n".join(examples))
        check("python -m doctest examples.txt", "", folder, variables)


def has_examples(page):
    return bool(blocks(page, "console") or blocks(page, "pycon"))


def check(command, expected, folder, variables):
    """Run a shell command. It must fail if `expected` shows an error, and succeed otherwise."""
    result = subprocess.run(
        command,
        shell=True,
        cwd=folder,
        env=environment("vulkan") | variables,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=300,
    )
    assert result.returncode == ("error:" in expected), result.stdout
    pattern = ".*".join(map(re.escape, expected.split("..."))) if expected else ".*"
    assert re.fullmatch(pattern, result.stdout, re.DOTALL), f"$ {command}\n{result.stdout}"
