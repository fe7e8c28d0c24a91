"""The cache behind `gpuspv run` and `gpuspv.load`: never stale, and never in the user's way."""

import os
import sys
from concurrent.futures import ThreadPoolExecutor
from hashlib import sha256
from pathlib import Path

import pytest

import gpuspv
from gpuspv.build.cache import recall, remember
from gpuspv.runner import build
from tests.foreign.binaries import assembled
from tests.scons.project import importing, library_function
from tests.support import commands

ASKING = """
func.func private @ask() -> i32
func.func @main() -> i32 {
  %answer = call @ask() : () -> i32
  return %answer : i32
}
"""


def returning(number):
    return f"func.func @main() -> i32 {{ %n = arith.constant {number} : i32\nreturn %n : i32 }}"


@pytest.fixture
def source(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "é $x #1.mlir").write_text(ASKING)
    return tmp_path / "é $x #1.mlir"


@pytest.fixture
def builds(monkeypatch):
    made, real_build = [], build.build
    monkeypatch.setattr(build, "build", lambda *given: made.append(1) or real_build(*given))
    return made


def define_answer(header, number):
    Path(header).parent.mkdir(parents=True, exist_ok=True)
    Path(header).write_text(f"#define ANSWER {number}\n")


def test_the_cache_is_never_stale_and_compiles_the_runtime_once(source, cache, builds):
    header, linked = source.with_name("the #1 $answer.h"), source.with_name("my $ask.c")
    linked.write_text(f'#include "{header.name}"\nint ask(void) {{ return ANSWER; }}\n')
    define_answer(header, 1)

    def answer():
        return gpuspv.load(source, link=[linked]).main(), len(builds)

    assert answer() == (1, 1)
    runtimes = {path: path.stat().st_ino for path in cache.glob("*.a")}
    assert answer() == (1, 1)
    stamp = header.stat()
    define_answer(header, 2)
    os.utime(header, ns=(stamp.st_atime_ns, stamp.st_mtime_ns))
    assert answer() == (2, 2)
    source.write_text(returning(3))
    assert answer() == (3, 3)
    assert runtimes
    assert {path: path.stat().st_ino for path in cache.glob("*.a")} == runtimes


def test_headers_are_tracked_however_the_compiler_finds_them(source, monkeypatch, builds):
    monkeypatch.setenv("CFLAGS", "-O0 -iquote quoted -I./relative -isystem system")
    monkeypatch.setenv("CPATH", "by variable")
    Path("ask.c").write_text('#include "sub/answer.h"\nint ask(void) { return ANSWER; }\n')
    # Each folder is searched before the last, so its new header hides the one in use.
    for number, folder in enumerate(["system", "by variable", "relative", "quoted", "."]):
        for answer in (number, number + 10):
            define_answer(f"{folder}/sub/answer.h", answer)
            assert gpuspv.load(source, link="ask.c").main() == answer
    gpuspv.load(source, link="ask.c")
    assert len(builds) == 10

    Path("sub/answer.h").unlink()
    assert gpuspv.load(source, link="ask.c").main() == 13
    define_answer("other/quoted/sub/answer.h", 99)
    monkeypatch.chdir("other")
    assert gpuspv.load(source, link="../ask.c").main() == 99


def test_a_library_that_the_linker_finds_is_tracked(source, monkeypatch):
    monkeypatch.setenv("LDFLAGS", "-L. -lanswer")
    Path("ask.c").write_text("int answer(void);\nint ask(void) { return answer(); }\n")
    for answer in (1, 2):
        Path("answer.c").write_text(f"int answer(void) {{ return {answer}; }}\n")
        commands.run("sh", "-c", "cc -fPIC -c answer.c && ar rcs libanswer.a answer.o", cwd=".")
        assert gpuspv.load(source, link="ask.c").main() == answer


def test_concurrent_runs_agree_and_a_damaged_library_is_rebuilt(source, cache):
    source.write_text(returning(41))
    before = set(cache.glob("*"))
    with ThreadPoolExecutor() as pool:
        outputs = list(pool.map(lambda _: commands.gpuspv("run", source).stdout, range(2)))
    assert outputs == ["41\n", "41\n"]
    (library,) = set(cache.glob("*.so")) - before
    library.write_bytes(library.read_bytes()[:1000])
    assert commands.gpuspv("run", source).stdout == "41\n"


def test_pruning_deletes_only_old_files_that_gpuspv_wrote(source, monkeypatch):
    monkeypatch.setenv("GPUSPV_CACHE_DIR", ".")
    for name in ("old", "altered", "recent"):
        remember(name, b"made")
    library = b"\x7fELF gpuspv_open"
    digest = sha256(library).hexdigest()[:32]
    released = {
        f"{digest}.so": library,
        f"{'1' * 32}.json": b'{"library": "%s.so", "functions": []}' % digest.encode(),
        f"runtime-{'2' * 32}.a": b"!<arch>\ngpuspv_open",
    }
    mine = ["altered", "notes.txt", f"{'3' * 32}.json", f"{'4' * 32}.so", "build-old/main.c"]
    Path("programs/build-old").mkdir()
    for name, data in (released | dict.fromkeys(mine, b"mine")).items():
        Path("programs", name).write_bytes(data)
    for path in Path("programs").rglob("*"):
        if path.name != "recent":
            os.utime(path, (0, 0))

    remember("new", b"made")

    left = {path.relative_to("programs").as_posix() for path in Path("programs").rglob("*")}
    assert left == {*mine, "build-old", "recent", "new", ".gpuspv-outputs", ".gpuspv-pruned"}


def test_a_file_of_the_user_is_not_replaced(source, monkeypatch):
    monkeypatch.setenv("GPUSPV_CACHE_DIR", ".")
    Path("programs").mkdir()
    Path("programs/taken").write_text("mine")
    remember("taken", b"made")
    assert recall("taken") is None
    assert Path("programs/taken").read_text() == "mine"


def test_defines_includes_and_imports_are_in_the_key(source, builds):
    Path("a.mlir.j2").write_text(importing("m", "f") + returning('{{ N }}{% include "digit.j2" %}'))
    Path("digit.j2").write_text("1")
    Path("shared.mlir").write_text(library_function("f", 1))

    def answer(number):
        options = {"defines": {"N": number}, "imports": "shared.mlir"}
        return gpuspv.load("a.mlir.j2", "vulkan1.0", **options).main(), len(builds)

    assert [answer(1), answer(1), answer(2)] == [(11, 1), (11, 1), (21, 2)]
    Path("digit.j2").write_text("2")
    assert answer(2) == (22, 3)
    Path("shared.mlir").write_text(library_function("f", 2))
    assert answer(2) == (22, 4)
    arguments = ["a.mlir.j2", "-DN=2", "--import", "shared.mlir", "-tvulkan1.0"]
    assert commands.gpuspv("run", *arguments, cwd=".").stdout == "22\n"


def test_an_edited_binary_is_built_again(source):
    launch = "import gpuspv, numpy as np; x, y = np.ones((2, 64), np.float32); "
    launch += (
        "gpuspv.load('saxpy.spv').launch('saxpy.main', (1, 1, 1), x, y, 1.0, 64); print(y.sum())"
    )
    for threads in (64, 32):
        edits = [("LocalSize 64", f"LocalSize {threads}"), ("%uint 64", f"%uint {threads}")]
        Path("saxpy.spv").write_bytes(assembled("saxpy", *edits))
        shown = commands.run(sys.executable, "-c", launch, cwd=".", api="vulkan").stdout
        assert float(shown) == 64 + threads
