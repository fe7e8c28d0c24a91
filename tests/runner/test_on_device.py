import sys
from pathlib import Path

from tests.support.commands import run
from tests.support.tools import ROOT

CASES = Path(__file__).with_name("on_device.py")


def test_loaded_programs_on_a_device(api):
    options = ["-q", "--noconftest", "--no-header", "--tb=short", "-p", "no:cacheprovider"]
    result = run(sys.executable, "-m", "pytest", *options, "-s", CASES, cwd=ROOT, api=api)
    assert " passed" in result.stdout
    assert "Validation" not in result.stdout
