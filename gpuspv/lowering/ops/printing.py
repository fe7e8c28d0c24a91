"""`gpu.printf` and `vector.print`: OpenCL's printf, and on Vulkan the validation layer's."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from gpuspv.lowering.core.context import Context
from gpuspv.lowering.core.kinds import Kind
from gpuspv.lowering.core.rules import rule
from gpuspv.lowering.core.vectors import Vector, lanes_of
from gpuspv.lowering.numerics import floats
from gpuspv.lowering.ops import printf_formats as formats
from gpuspv.lowering.ops.printf_formats import Conversion
from gpuspv.lowering.ops.printf_pieces import Part, print_in_pieces
from gpuspv.lowering.quirks import respelt_printf
from gpuspv.mlir.analysis.vector_print import prints_unsigned, texts_around
from gpuspv.mlir.ir.op import Op
from gpuspv.spirv.requirements import MissingCapabilityError, UnsupportedError
from gpuspv.spirv.values import Value

_DEBUG_PRINTF = 1


class _FormatStrings(dict[str, Value]):
    """The variable that holds each of a module's formats, on OpenCL."""


@rule("gpu.printf")
def printf(context: Context, op: Op, *values: Value) -> None:
    kinds = [context.kind(operand.type) for operand in op.inputs]
    _print(context, op.string("format") or "", list(zip(kinds, values, strict=True)))


@rule("vector.print")
def print_value(context: Context, op: Op, value: Value | Vector | None = None) -> None:
    texts = [formats.escape(text) for text in texts_around(op)]
    if value is None or len(texts) == 1:
        _print(context, texts[0], [])
        return
    kind = context.kind(op.inputs[0].type)
    conversion = "%g" if kind.is_float else "%u" if prints_unsigned(op) else "%d"
    _print(context, conversion.join(texts), [(kind, lane) for lane in lanes_of(value)])


def _print(context: Context, text: str, arguments: Sequence[tuple[Kind, Value]]) -> None:
    pieces = formats.parse(text)
    count = sum(isinstance(piece, Conversion) for piece in pieces)
    if count != len(arguments):
        raise UnsupportedError(f"has a format for {count} values, but is given {len(arguments)}")
    waiting = iter(arguments)
    parts: list[Part] = [
        (piece, None) if isinstance(piece, str) else _converted(context, piece, *next(waiting))
        for piece in pieces
    ]
    if parts:
        print_words = _print_on_opencl if context.spirv.is_opencl else _print_on_vulkan
        print_in_pieces(parts, partial(print_words, context))


def _converted(context: Context, conversion: Conversion, kind: Kind, value: Value) -> Part:
    if not context.spirv.is_opencl and (conversion.letter == "c" or conversion.flags.strip("0")):
        raise MissingCapabilityError(
            f"has {conversion.written!r} in its format, which Vulkan's printf cannot print",
            "it has no %c, and no flag but 0",
        )
    value = _promoted(context, conversion, kind, value)
    return conversion.spell(is_long=not kind.is_float and value.type.bits == 64), value


def _promoted(context: Context, conversion: Conversion, kind: Kind, value: Value) -> Value:
    """Return a value in 32 or 64 bits. Its own type says which, whatever the format's length."""
    if conversion.is_float != kind.is_float:
        raise UnsupportedError(
            f"cannot print an {kind.name} with {conversion.written!r}",
            f"use {'%f' if kind.is_float else '%d'}, or convert the value",
        )
    if kind.is_float:
        return floats.widen(value)
    if kind.bits > conversion.bits:
        kind = context.backend.kind(f"i{conversion.bits}")
        value = kind.from_integer(value)
    is_signed = conversion.is_signed and kind.bits > 1
    wide = kind.type if kind.bits > 32 else context.spirv.u32
    return kind.widen(value, is_signed).resize(wide, is_signed)


def _print_on_opencl(context: Context, parts: list[Part]) -> None:
    text, ids = _joined(parts)
    spirv, variable = context.spirv, context.use(_format_string(context, text))
    start = spirv.emit("Bitcast", spirv.pointer("UniformConstant", spirv.integer(8)), variable.id)
    spirv.extended(None, "printf", spirv.u32, start.id, *ids)


def _format_string(context: Context, text: str) -> Value:
    spirv, variables = context.spirv, context.backend.state(_FormatStrings)
    if text not in variables:
        byte = spirv.integer(8)
        characters = [byte.constant(code) for code in text.encode(errors="surrogateescape") + b"\0"]
        contents = spirv.constant_composite(spirv.array(byte, len(characters)), characters)
        variable = spirv.global_variable("UniformConstant", contents.type, "format", contents)
        spirv.decorate(variable.id, "Constant")
        variables[text] = variable
    return variables[text]


def _print_on_vulkan(context: Context, parts: list[Part]) -> None:
    spirv = context.spirv
    if not spirv.needs.at_least((1, 6)):
        spirv.needs.require_extension("SPV_KHR_non_semantic_info")
    library = spirv.instruction_set("NonSemantic.DebugPrintf")
    messages = [parts]
    if respelt_printf.QUIRK.applies(spirv):
        messages = respelt_printf.messages(parts, spirv.u32.constant(0))
    for text, ids in map(_joined, messages):
        spirv.emit("ExtInst", spirv.void(), library, _DEBUG_PRINTF, spirv.string(text), *ids)


def _joined(parts: list[Part]) -> tuple[str, list[int]]:
    return "".join(text for text, _ in parts), [value.id for _, value in parts if value]
