"""The bytecode that is kept between processes."""

import os
import subprocess
import sys

import pytest

from gpuspv import user_cache


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("GPUSPV_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


def evaluated(text):
    scope = {}
    with user_cache.cached_compiler("sample") as compiled:
        exec(compiled(f"result = {text}"), scope)
    return scope["result"]


def the_file(cache):
    [path] = (cache / "bytecode").iterdir()
    return path


def test_text_is_compiled_once(monkeypatch):
    assert (evaluated("1 + 1"), evaluated("2 + 2")) == (2, 4)
    monkeypatch.setattr(user_cache, "compile", None, raising=False)
    assert (evaluated("1 + 1"), evaluated("2 + 2")) == (2, 4)


def test_a_damaged_file_is_made_again(cache):
    evaluated("'right'")
    whole = the_file(cache).read_bytes()
    the_file(cache).write_bytes(whole.replace(b"\x05right", b"\x05wrong"))
    assert the_file(cache).read_bytes() != whole
    assert evaluated("'right'") == "right"
    assert b"wrong" not in the_file(cache).read_bytes()


def test_a_file_of_the_users_stays(cache):
    evaluated("1")
    the_file(cache).write_text("mine")
    assert evaluated("2") == 2
    assert the_file(cache).read_text() == "mine"


def test_a_cache_that_cannot_be_written_is_no_error(cache):
    cache.write_text("a file in the folder's place")
    assert evaluated("3") == 3


def test_a_second_import_of_xdsl_compiles_nothing_and_leaves_dataclasses_alone(cache):
    def written():
        program = "import dataclasses, gpuspv.mlir; assert 'exec' not in vars(dataclasses)"
        subprocess.run([sys.executable, "-c", program], check=True)
        return os.stat(the_file(cache))

    first = written()
    assert first.st_size > 10_000
    assert written().st_ino == first.st_ino
