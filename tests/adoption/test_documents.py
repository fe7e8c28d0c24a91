"""The examples in the README and the manual work, and their links lead somewhere."""

import json
import os
import re

import pytest

from tests.adoption.pages import blocks, check, follow, has_examples
from tests.support.commands import gpuspv
from tests.support.tools import ROOT

README = ROOT / "README.md"
DOCS = ROOT / "docs"
SAMPLES = ROOT / "samples"
MANUAL = sorted(DOCS.rglob("*.md"))
CODE = re.compile(r"```.*?```|`[^`\n]*`", re.DOTALL)


def test_the_readme_installs_gpuspv_and_runs_a_kernel_and_a_model(checkout, cache):
    check(blocks(README, "sh")[0], "", checkout, {})
    path = os.pathsep.join([str(checkout / ".venv" / "bin"), os.environ["PATH"]])
    follow(README, checkout, cache | {"PATH": path})
    assert blocks(README, "python") == [(checkout / "samples/saxpy/SConstruct").read_text()]


@pytest.mark.parametrize("page", list(filter(has_examples, MANUAL)), ids=lambda page: page.stem)
def test_the_examples_do_what_the_page_says(page, tmp_path, cache):
    follow(page, tmp_path, cache)


def test_the_template_example(tmp_path):
    (template,) = blocks(DOCS / "templates.md", "jinja")
    (tmp_path / "header.h.j2").write_text(template)
    source = SAMPLES / "saxpy" / "saxpy.mlir"
    gpuspv("compile", source, "--glue", "demo", "--templates", tmp_path, "-o", tmp_path / "out")
    assert "#define DEMO_KERNELS_SAXPY_THREADS 64\n" in (tmp_path / "out" / "demo.h").read_text()


def test_the_manifest_example(tmp_path):
    example = blocks(DOCS / "manifest.md", "json")[0]
    source = ROOT / "templates" / "starter" / "scale.mlir"
    gpuspv("compile", source, "--target", "vulkan1.1", "-o", tmp_path)
    assert json.loads((tmp_path / "scale.manifest.json").read_text()) == json.loads(example)


def links(page):
    """Yield the file and the anchor, which may be empty, of each link within the project."""
    for name, anchor in re.findall(
        r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", CODE.sub("", page.read_text())
    ):
        yield (page.parent / name).resolve() if name else page, anchor


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text())
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_links_lead_to_a_page_and_a_heading():
    broken = [
        f"{page.name}: {target.name}#{anchor}"
        for page in (README, ROOT / "CHANGELOG.md", SAMPLES / "README.md", *MANUAL)
        for target, anchor in links(page)
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]
    assert broken == []


def test_the_readme_lists_every_page():
    assert set(MANUAL) - {target for target, _ in links(README)} == set()


def test_the_index_of_samples_lists_every_sample():
    folders = {path for path in SAMPLES.iterdir() if path.is_dir()}
    assert folders - {target for target, _ in links(SAMPLES / "README.md")} == set()
