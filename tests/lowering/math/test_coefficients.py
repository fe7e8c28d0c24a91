import sys
from pathlib import Path

from gpuspv.lowering.numerics.elementary import coefficients
from tests.support.commands import run
from tests.support.tools import ROOT


def test_the_coefficients_are_what_their_script_derives():
    generated = run(sys.executable, ROOT / "scripts" / "generate_coefficients.py")
    assert generated.stdout == Path(coefficients.__file__).read_text()
