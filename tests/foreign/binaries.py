"""The `.spv` files of these tests, from the sources beside them."""

from pathlib import Path

from tests.support.commands import run
from tests.support.spirv import assemble
from tests.support.tools import OPENCL, cached, mlir_tool, system_tool

SOURCES = Path(__file__).with_name("sources")

ASSEMBLED = ("layouts", "saxpy", "sums", "kernels")
"""These have a `.spvasm` too, so that the default group needs no compiler. Each is spirv-dis's
text of what glslc, or clang with llvm-spirv, made of the source."""


def assembled(name, *edits):
    """Return a binary from its `.spvasm`, with each pair of old and new text replaced."""
    text = (SOURCES / f"{name}.spvasm").read_text()
    for old, new in edits:
        assert old in text
        text = text.replace(old, new)
    return assemble(text, "--target-env", "spv1.4" if name == "kernels" else "spv1.0")


def glslc(source, output, *flags):
    run(system_tool("glslc"), *flags, source, "-o", output)
    return output


def clang_and_llvm_spirv(source, output, *flags):
    bitcode = output.with_suffix(".bc")
    language = ["--target=spir64", "-cl-std=CL2.0", "-fno-discard-value-names"]
    run(system_tool("clang"), "-c", "-emit-llvm", *language, *flags, source, "-o", bitcode)
    [translator] = cached(OPENCL / "bin").glob("llvm-spirv-*")
    run(translator, bitcode, "-o", output)
    return output


def clang(source, output, *flags):
    run(system_tool("clang-22"), "-c", "--target=spirv64", *flags, source, "-o", output)
    return output


def mlir_translate(source, output, version=22):
    flags = ["--no-implicit-module", "--serialize-spirv"]
    run(mlir_tool("mlir-translate", version), *flags, source, "-o", output)
    return output
