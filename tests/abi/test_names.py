import pytest

from gpuspv.abi import manifest, ral
from gpuspv.abi.cnames import Scope, check_library_name, identifier
from gpuspv.abi.signature import Argument, Layout
from gpuspv.diagnostics import CompileError


def test_the_launch_key_is_the_one_of_2021():
    assert ral.LAUNCH_KEY == (
        "ral_kernel_launch___cpu___pvoid_pvoid_pvoid_i64_i64_i64_i64_i64_i64_i32_i32_ppvoid___void"
    )


def test_keys_encode_inputs_and_outputs():
    inputs = [
        Argument("index"),
        Argument("bf16"),
        Argument("i1"),
        Argument("f32", memref=Layout((None, 4))),
    ]
    outputs = [Argument("i8", memref=Layout(())), Argument("f64")]
    key = ral.key(
        "t", "gpu", [ral.CONTEXT, *map(ral.type_code, inputs)], map(ral.type_code, outputs)
    )
    assert key == "t___gpu___pvoid_i64_f16_i1_m2df32___m0di8_f64"


def test_vectors_have_no_code():
    with pytest.raises(ValueError, match="vectors"):
        ral.type_code(Argument("f32", (4,)))


@pytest.mark.parametrize(
    ("text", "expected"),
    [("a_b", "a_b"), ("a.b*/", "a_b__"), ("2d", "m2d"), ("", "m"), ("日本", "u65e5u672c")],
)
def test_identifiers(text, expected):
    assert identifier(text) == expected


def test_long_identifiers_are_short_and_distinct():
    first, second = identifier("a" * 999 + "x"), identifier("a" * 999 + "y")
    assert first != second
    assert len(first) <= 200


def test_a_scope_never_gives_a_name_twice():
    scope = Scope(["a_2"])
    assert [scope.claim(name) for name in ("a", "a", "a", "a_1")] == ["a", "a_1", "a_3", "a_1_1"]


@pytest.mark.parametrize("name", ["", "../up", "a b", "gpuspv", "GPUSPV_glue"])
def test_bad_library_names(name):
    with pytest.raises(CompileError):
        check_library_name(name)


def test_artefact_files():
    assert manifest.artefact_file("s", "k", "vulkan1.2+Int64") == "s.k.vulkan1.2+Int64.spv"
    long_names = {manifest.artefact_file("s", "k", "vulkan1.3" + "+Int8" * n) for n in (60, 61)}
    assert [len(name) < 120 for name in long_names] == [True, True]


@pytest.mark.parametrize("text", ["[]", "{}", "{", '{"format": 3, "source": "", "artefacts": []}'])
def test_other_json_is_not_a_manifest(text):
    with pytest.raises(ValueError):
        manifest.loads(text)
