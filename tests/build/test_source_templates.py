"""`NAME.mlir.j2`: what it renders to, and where its errors point."""

from pathlib import Path

import pytest

import gpuspv
from gpuspv.build import sources
from gpuspv.build.defines import freeze, parse_assignment
from gpuspv.build.sources import SourceFile

FAMILY = """\
{% import "parts/macros.j2" as parts %}
{# A comment
   of two lines. #}
gpu.module @fill {
{% for type in TYPES %}
  gpu.func @fill_{{ type }}(%out: memref<{{ parts.size() | trim | int * 2 }}x{{ type }}>) kernel {
    %i = gpu.global_id x
    {{ parts.constant("%value", type) | indent(4) }}
    {%- if CHECKS %}

    {% include "parts/check.j2" %}
    {% endif %}
    memref.store %value, %out[%i] : memref<{{ SIZE * 2 }}x{{ type }}>
    gpu.return
  }
{% endfor %}
}
"""
FILES = {
    "fill.mlir.j2": FAMILY,
    "parts/macros.j2": """\
{% macro size() %}
{{ SIZE }}
{% endmacro %}
{% macro constant(name, type) %}
// It spans lines.
{{ name }} = arith.constant {{ 1e-05 if type == "f32" else 7 }} : {{ type }}
{% endmacro %}
""",
    "parts/check.j2": '{% include "limit.j2" %}\n%ok = arith.cmpi ult, %i, %limit : index\n'
    'cf.assert %ok, "too far"\n',
    "parts/limit.j2": "%limit = arith.constant {{ SIZE }} : index\n",
}
DEFINES = {"TYPES": ["f32", "i32"], "SIZE": 4, "CHECKS": True}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("src/parts").mkdir(parents=True)
    for name, text in FILES.items():
        Path("src", name).write_text(text)


def test_a_family_is_named_after_its_template_and_says_where_its_checks_are():
    ((record, _),) = gpuspv.compile("src/fill.mlir.j2", defines=DEFINES, checked=True)
    assert record["file"] == "fill.fill.vulkan1.0.spv"
    assert [kernel["arguments"][0] for kernel in record["kernels"]] == [
        "memref<8xf32>",
        "memref<8xi32>",
    ]
    for kernel in record["kernels"]:
        places = {tuple(fault.split(":")[:2]) for fault in kernel["faults"]}
        assert places == {("fill.mlir.j2", "13"), ("check.j2", "3")}


def test_what_it_includes_depends_on_the_defines():
    def paths(**changes):
        return sources.load("src/fill.mlir.j2", freeze(DEFINES | changes)).paths()

    assert paths() == [f"src/{name}" for name in FILES]
    assert paths(CHECKS=False) == ["src/fill.mlir.j2", "src/parts/macros.j2"]


@pytest.mark.parametrize(
    ("name", "old", "new", "line", "said"),
    [
        ("fill.mlir.j2", "gpu.global_id", "gpu.globl_id", 7, "gpu.globl_id"),
        ("fill.mlir.j2", "%out[%i]", "%out[%j]", 13, "%j"),
        ("fill.mlir.j2", "in TYPES", "in TYPOS", 5, "did you mean 'TYPES'"),
        ("fill.mlir.j2", "if CHECKS", "if OTHER", 9, "-D OTHER=VALUE"),
        ("fill.mlir.j2", "parts/check", "gone", 11, "there is no file 'src/gone.j2'"),
        ("fill.mlir.j2", "{% endif %}", "{% end %}", 12, "unknown tag 'end'"),
        ("fill.mlir.j2", "SIZE * 2", "SIZE // 0", 13, "ZeroDivisionError"),
        ("fill.mlir.j2", "SIZE * 2", "[1, 2] | random", 13, "No filter named 'random'"),
        ("parts/macros.j2", "arith.constant", "arith.konstant", 6, "arith.konstant"),
        ("parts/macros.j2", "{{ name }}", "{{ name }", 6, "unexpected '}'"),
        ("parts/check.j2", "cmpi ult", "cmpi less", 2, "less"),
        ("parts/limit.j2", ": index", ": indx", 1, "indx"),
        ("parts/limit.j2", "%limit", '{% include "limit.j2" %}', 1, "RecursionError"),
    ],
)
def test_an_error_points_to_the_line_that_the_user_wrote(name, old, new, line, said):
    Path("src", name).write_text(FILES[name].replace(old, new))
    with pytest.raises(gpuspv.CompileError) as raised:
        gpuspv.compile(Path("src/fill.mlir.j2"), defines=DEFINES)
    assert str(raised.value).startswith(f"src/{name}:{line}:")
    assert said in str(raised.value)


def test_a_template_that_measures_its_own_text_renders_right():
    text = "{% set line %}\nab\n{% endset %}\n{% if line | length == 3 %}\n\n{% endif %}\nfault\n"
    Path("odd.mlir.j2").write_text(text)
    with pytest.raises(gpuspv.CompileError, match=r"^odd.mlir.j2 \(rendered\):2:1"):
        gpuspv.compile("odd.mlir.j2")


def test_values_on_a_command_line():
    texts = ["A", "B=false", "C=-16", "D=1e-3", "E=f32", "F=['f32', 8]", "G=0x7F", "H='1'", "I=[a"]
    values = [True, False, -16, 0.001, "f32", ["f32", 8], "0x7F", "1", "[a"]
    assert list(map(parse_assignment, texts)) == list(zip("ABCDEFGHI", values, strict=True))


@pytest.mark.parametrize("defines", [{"a b": 1}, {"A": {1, 2}}, {"A": [float("nan")]}, ["A=1"]])
def test_defines_that_could_not_be_signed_are_refused(defines):
    with pytest.raises(gpuspv.CompileError, match="define"):
        gpuspv.compile("src/fill.mlir.j2", defines=defines)


@pytest.mark.parametrize(
    ("expression", "text"),
    [
        ("[[1e-05, 2.0], [True, 'f32']]", "[[1.0e-05, 2.0], [true, f32]]"),
        ("[1e-05, False] | join(', ')", "1.0e-05, false"),
        ("[{'x': 1e20}, {'x': 3}] | join('x', attribute='x')", "1.0e+20x3"),
    ],
)
def test_the_items_of_a_list_are_spelt_as_mlir_does(expression, text):
    template = f"{{{{ {expression} }}}}".encode()
    assert SourceFile("list.mlir.j2", template).source().text == text
