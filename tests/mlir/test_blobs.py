"""Long hexadecimal constants are read apart from the text, and nothing shows it."""

import pytest

from gpuspv.diagnostics import CompileError
from gpuspv.mlir import reader
from gpuspv.mlir.ir import limits
from gpuspv.mlir.ir.spelling import spell

FIRST, SECOND = bytes(range(256)) * 4, bytes(range(255, -1, -1)) * 4
TYPE = "tensor<1024xi8>"


def constant(name, literal, rest=""):
    return f"%{name} = arith.constant {rest}{literal} : {TYPE}\n"


def dense(data):
    return f'dense<"0x{data.hex().upper()}">'


def constants_of(text):
    (module,) = reader.read(reader.decode("a.mlir", text.encode()))
    return [op for op in module.nested() if op.name == "arith.constant"]


def values_of(text):
    return [op.properties["value"].data.data for op in constants_of(text)]


def test_the_digits_never_become_text():
    source = reader.decode("a.mlir", constant("a", dense(FIRST)).encode())
    assert source.text == constant("a", 'dense<"0x...">')


def test_lines_that_differ_only_in_their_digits_differ():
    lines = [constant(name, dense(data)) for name, data in enumerate([FIRST, SECOND, FIRST])]
    text = "\ufeff// é\n" + "".join(lines)
    assert values_of(text) == values_of(text.replace("\n", "\r\n")) == [FIRST, SECOND, FIRST]


def test_resources():
    blobs = f'x: "0x04000000{FIRST.hex()}",\n y: "0x04000000{SECOND.hex()}"'
    text = constant("a", "dense_resource<y>") + constant("b", "dense_resource<x>")
    text += f"{{-# dialect_resources: {{ builtin: {{ {blobs} }} }} #-}}"
    assert values_of(text) == [SECOND, FIRST]


def test_an_attribute_that_is_kept_as_text_keeps_its_digits():
    attributes = [f"#mine.table<{dense(data)}>" for data in (FIRST, SECOND, FIRST)]
    text = "".join(constant(n, "dense<0>", f"{{a = {a}}} ") for n, a in enumerate(attributes))
    assert [spell(op.attributes["a"]) for op in constants_of(text)] == attributes


def test_an_error_after_the_digits_has_its_column_in_the_file():
    text = constant("a", dense(FIRST)).replace(TYPE, "oops")
    with pytest.raises(CompileError) as raised:
        constants_of(text)
    heading, line, caret, *_ = str(raised.value).splitlines()
    assert heading.startswith(f"a.mlir:1:{text.index('oops') + 1}: ")
    assert line[caret.index("^") :] == "oops"


@pytest.mark.parametrize("digits", [FIRST.hex() + "0", FIRST.hex() + "zz", "..."])
def test_bad_digits_are_refused(digits):
    with pytest.raises(CompileError, match=r"a.mlir:2:.*hex digit pairs"):
        constants_of(constant("a", dense(FIRST)) + constant("b", f'dense<"0x{digits}">'))


def test_only_the_rest_of_a_file_counts_as_text(monkeypatch):
    monkeypatch.setattr(limits, "TEXT_BYTES", 100)
    assert values_of(constant("a", dense(FIRST))) == [FIRST]
    with pytest.raises(CompileError, match="text is larger than the limit"):
        constants_of(constant("a", f"dense<{[1] * 1024}>"))
