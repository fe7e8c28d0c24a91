from pathlib import Path

from tests.support.commands import run_cases
from tests.support.tools import ROOT

CASES = Path(__file__).with_name("on_device.py")


def test_loaded_programs_on_a_device(api):
    run_cases(CASES, cwd=ROOT, api=api)
