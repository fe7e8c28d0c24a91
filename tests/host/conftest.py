import pytest

from tests.host.harness import Builder
from tests.support.tools import CACHE


@pytest.fixture(scope="session")
def builder(tmp_path_factory):
    return Builder(tmp_path_factory)


@pytest.fixture
def shared_cache(monkeypatch):
    """For `gpuspv.load`: a cache in the checkout, so that the runtime is compiled once."""
    monkeypatch.setenv("GPUSPV_CACHE_DIR", str(CACHE / "runner"))
