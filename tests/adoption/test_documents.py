"""Follows the README and the tutorial.

A block after a line such as "`main.c`:" is a file. In a `console` block, each `$` line is a
command and the lines after it are its output, where `...` stands for any text.
"""

import json
import re
import subprocess

import pytest

from tests.support.commands import gpuspv
from tests.support.tools import ROOT, environment

BLOCK = re.compile(r"(?:^`([^`\n]+)`:\n\n)?^```(\w+)\n(.*?)^```", re.MULTILINE | re.DOTALL)
COMMAND = re.compile(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)
CODE = re.compile(r"```.*?```|`[^`\n]*`", re.DOTALL)
README = ROOT / "README.md"


def blocks(page, language):
    return [text for _, found, text in BLOCK.findall(page.read_text()) if found == language]


def check(command, expected, folder):
    result = subprocess.run(
        command,
        shell=True,
        cwd=folder,
        env=environment("vulkan") | {"GPUSPV_CACHE_DIR": str(folder / "cache")},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=300,
    )
    assert result.returncode == ("error:" in expected), result.stdout
    pattern = ".*".join(map(re.escape, expected.split("..."))) if expected else ".*"
    assert re.fullmatch(pattern, result.stdout, re.DOTALL), f"$ {command}\n{result.stdout}"


@pytest.mark.parametrize(
    "page", ["README.md", "docs/tutorial.md", "docs/source-templates.md", "docs/libraries.md"]
)
def test_the_examples_do_what_the_page_says(page, tmp_path):
    commands = 0
    for name, language, text in BLOCK.findall((ROOT / page).read_text()):
        if name:
            (tmp_path / name).write_text(text)
        for command, expected in COMMAND.findall(text) if language == "console" else ():
            check(command, expected, tmp_path)
            commands += 1
    assert commands > 0


def test_the_first_command_builds_the_sample(checkout):
    check(blocks(README, "sh")[0], "", checkout)
    check("samples/saxpy/saxpy", "1000 of 1000 results are right on ...", checkout)
    assert (checkout / "samples" / "saxpy" / "SConstruct").read_text() in blocks(README, "python")


def test_the_template_example(tmp_path):
    (template,) = blocks(ROOT / "docs" / "templates.md", "jinja")
    (tmp_path / "header.h.j2").write_text(template)
    source = ROOT / "samples" / "saxpy" / "saxpy.mlir"
    gpuspv("compile", source, "--glue", "demo", "--templates", tmp_path, "-o", tmp_path / "out")
    assert "#define DEMO_KERNELS_SAXPY_THREADS 64\n" in (tmp_path / "out" / "demo.h").read_text()


def test_the_manifest_example(tmp_path):
    example = blocks(ROOT / "docs" / "abi.md", "json")[0]
    source = ROOT / "templates" / "starter" / "scale.mlir"
    gpuspv("compile", source, "--target", "vulkan1.1", "-o", tmp_path)
    assert json.loads((tmp_path / "scale.manifest.json").read_text()) == json.loads(example)


def test_links_between_pages_lead_somewhere():
    links = [
        page.parent / link
        for page in (README, *(ROOT / "docs").glob("*.md"))
        for link in re.findall(r"\]\((?!https?:|#)([^)#\s]+)", CODE.sub("", page.read_text()))
    ]
    assert links
    assert [link for link in links if not link.exists()] == []
