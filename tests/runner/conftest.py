import pytest


@pytest.fixture(scope="package", autouse=True)
def cache(tmp_path_factory):
    """One cache for these tests and for what they start, so the runtime is compiled once."""
    folder = tmp_path_factory.mktemp("user's $cache #1")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GPUSPV_CACHE_DIR", str(folder))
        patch.setenv("CFLAGS", "-O0")
        yield folder / "programs"
