"""What holds for every workaround."""

import re
from importlib import import_module
from pkgutil import iter_modules

import pytest

from gpuspv.lowering import quirks
from scripts.generate_quirk_table import generated
from tests.support.tools import ROOT

NAMES = [module.name for module in iter_modules(quirks.__path__) if module.name[0] != "_"]
DRIVER = re.compile(r"\b(pocl|lavapipe|llvmpipe|mesa|swiftshader|intel|moltenvk)\b", re.IGNORECASE)


def is_in_system_group(holder):
    marks = getattr(holder, "pytestmark", [])
    return "system" in [mark.name for mark in (marks if isinstance(marks, list) else [marks])]


@pytest.mark.parametrize("name", NAMES)
def test_a_workaround_is_on_and_has_a_default_test_that_fails_without_it(name):
    quirk = import_module(f"{quirks.__name__}.{name}").QUIRK
    assert quirk.is_on
    file = import_module(f"tests.quirks.test_{name}")
    tests = [test for key, test in vars(file).items() if key.startswith("test_")]
    proofs = [test for test in tests if getattr(test, "quirk", None) is quirk]
    assert not is_in_system_group(file)
    assert not all(map(is_in_system_group, proofs))


def test_the_rest_of_the_compiler_names_no_driver():
    folders = [ROOT / "gpuspv" / name for name in ("spirv", "mlir", "passes", "lowering", "host")]
    files = [path for folder in folders for path in folder.rglob("*.py")]
    naming = {path.parent.name for path in files if DRIVER.search(path.read_text())}
    assert naming - {"schedules"} == {"quirks"}  # Schedules say where their sizes were measured.


def test_the_table_in_the_docs_is_current():
    page = (ROOT / "docs" / "contributing" / "quirks.md").read_text()
    assert page == generated(page), (
        "run scripts/generate_quirk_table.py docs/contributing/quirks.md"
    )
