import pytest

from gpuspv import compiler


@pytest.fixture(autouse=True)
def ops_as_written(monkeypatch):
    """These tests are of the rules, so no op may be folded or found dead before it reaches one.

    The conformance tests and whole kernels go through all the passes.
    """
    simplifying = ("fold", "hoist", "cse", "dead-code")
    kept = [each for each in compiler.MODULE_PASSES if each.name not in simplifying]
    monkeypatch.setattr(compiler, "MODULE_PASSES", kept)
