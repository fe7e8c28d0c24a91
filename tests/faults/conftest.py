import pytest

from gpuspv.passes.faults import assertions


@pytest.fixture(autouse=True, params=["as usual", pytest.param("noted", marks=pytest.mark.system)])
def reports(request, monkeypatch):
    """Run each test again with the code that a module with many checks gets."""
    if request.param == "noted":
        monkeypatch.setattr(assertions, "_FEW_CHECKS", 0)
