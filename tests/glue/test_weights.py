"""Large constants reach a program through a file beside the C."""

import pytest

import gpuspv as package
from tests.adoption.test_windows import wine  # noqa: F401 - a fixture
from tests.glue.weights_program import COUNT, MAIN_C, expected, source
from tests.support.commands import gpuspv, run
from tests.support.tools import system_tool

STRICT = ["-std=c11", "-Wall", "-Wextra", "-Wpedantic", "-Werror"]
ODD_NAME = 'a "b\\n é$%,;'


def compile_glue(folder, text, *flags, stem="net"):
    (folder / f"{stem}.mlir").write_text(text)
    gpuspv("compile", f"{stem}.mlir", "--glue", "demo", "-o", "out", *flags, cwd=folder)
    return folder / "out"


@pytest.fixture(scope="module")
def moved(tmp_path_factory):
    """An output folder that has since got an odd name, and the objects of the rest of a program."""
    folder = tmp_path_factory.mktemp("weights")
    out = compile_glue(folder, source()).rename(folder / ODD_NAME)
    (folder / "main.c").write_text(MAIN_C)
    run("cc", "-c", "main.c", *out.glob("gpuspv_*.c"), "-I", out, cwd=folder)
    return out, sorted(folder.glob("*.o"))


@pytest.mark.parametrize(
    "compiler",
    [
        "gcc -O0",
        "clang -O2",
        pytest.param("gcc -O2 -flto -flto-partition=max", marks=pytest.mark.system),
        pytest.param("gcc -O2 -fdata-sections -Wl,--gc-sections", marks=pytest.mark.system),
    ],
)
def test_a_moved_folder_builds_from_any_working_directory(moved, tmp_path, compiler):
    out, objects = moved
    assert (out / "demo.net.c").stat().st_size < COUNT // 10
    for cwd in (tmp_path, out.parent, out):
        glue = out / "demo.net.c"
        glue = glue if cwd == tmp_path else glue.relative_to(cwd)
        inputs = [glue, *objects, "-ldl", "-lm"]
        run(*compiler.split(), *STRICT, *inputs, "-o", tmp_path / "app", cwd=cwd)
        assert run(tmp_path / "app").stdout == expected()


@pytest.mark.parametrize(
    "target", ["arm64-apple-macos", "i686-pc-windows-msvc", "armv7-linux-gnueabihf"]
)
def test_other_object_formats_hold_the_weights(moved, tmp_path, target):
    out, _ = moved
    text = (out / "demo.net.c").read_text()
    block = text[text.index("/* The assembler") : text.index("#undef GPUSPV_WEIGHTS")]
    weights = (out / "demo.net.c.weights").read_bytes()
    (tmp_path / "part.c").write_text(block)  # The rest needs that system's headers.
    (tmp_path / "part.c.weights").write_bytes(weights)
    run("clang", f"--target={target}", *STRICT, "-c", "part.c", cwd=tmp_path)
    assert weights in (tmp_path / "part.o").read_bytes()


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("change", [-4, 4])
def test_weights_of_the_wrong_size_do_not_compile(moved, tmp_path, compiler, change):
    out, _ = moved
    (tmp_path / "net.c").write_bytes((out / "demo.net.c").read_bytes())
    size = (out / "demo.net.c.weights").stat().st_size
    (tmp_path / "net.c.weights").write_bytes(bytes(size + change))
    assert ".org" in run(compiler, "-c", "net.c", "-I", out, cwd=tmp_path, status=1).stderr


def test_the_advice_for_a_compiler_without_an_assembler_works(moved, tmp_path):
    out, objects = moved
    like_msvc = [
        "clang",
        "-fms-extensions",
        "-fgnuc-version=0",
        "-U__clang__",
        "-fno-gnu-inline-asm",
    ]
    refusal = run(*like_msvc, "-c", out / "demo.net.c", status=1)
    assert "give gpuspv --self-contained" in refusal.stderr
    out = compile_glue(tmp_path, source(), "--self-contained")
    assert not list(out.glob("*.weights"))
    run(*like_msvc, out / "demo.net.c", *objects, "-ldl", "-lm", "-o", tmp_path / "app")
    assert run(tmp_path / "app").stdout == expected()


def test_the_c_changes_with_the_weights_and_stale_weights_go(tmp_path):
    out = compile_glue(tmp_path, source())
    before = (out / "demo.net.c").read_text()
    assert (compile_glue(tmp_path, source(first=1)) / "demo.net.c").read_text() != before
    compile_glue(tmp_path, source(), stem="other")
    assert [file.name for file in out.glob("*.weights")] == ["demo.other.c.weights"]
    compile_glue(tmp_path, source(count=1000), stem="other")
    assert not list(out.glob("*.weights"))


def test_a_users_file_in_the_way_stays(tmp_path):
    (tmp_path / "demo.net.c.weights").write_text("mine")
    (tmp_path / "net.mlir").write_text(source())
    result = gpuspv("compile", "net.mlir", "--glue", "demo", "-o", ".", cwd=tmp_path, status=1)
    assert "demo.net.c.weights" in result.stderr
    assert (tmp_path / "demo.net.c.weights").read_text() == "mine"


@pytest.mark.system
def test_windows(moved, wine, tmp_path):  # noqa: F811 - the fixture
    out, _ = moved
    compiler = [system_tool("x86_64-w64-mingw32-gcc"), "-std=c11", "-I", out]
    run(*compiler, "-c", out.parent / "main.c", *out.glob("gpuspv_*.c"), cwd=tmp_path)
    for flags in ("-O0", "-O2 -flto"):
        inputs = [out / "demo.net.c", *tmp_path.glob("*.o")]
        run(*compiler, *STRICT, *flags.split(), *inputs, "-o", "app.exe", cwd=tmp_path)
        assert run(system_tool("wine"), tmp_path / "app.exe", env=wine).stdout == expected()


@pytest.mark.parametrize(
    "flags", ["", pytest.param("-ffile-prefix-map=/=elsewhere/", marks=pytest.mark.system)]
)
def test_load(tmp_path, monkeypatch, flags):
    monkeypatch.setenv("CFLAGS", flags)
    (tmp_path / "net.mlir").write_text(source(first=3))
    with package.load(tmp_path / "net.mlir") as program:
        assert " ".join(map(str, program.main())) == expected(first=3)
