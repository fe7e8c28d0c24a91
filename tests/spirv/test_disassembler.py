import random
from array import array

import pytest

from gpuspv.diagnostics import CompileError
from gpuspv.spirv.disassembler import disassemble
from gpuspv.spirv.summary import summarize
from tests.spirv.modules import module
from tests.support.spirv import assemble

HEADER_BYTES = 20


def test_the_text_assembles_to_the_same_words(api):
    binary = module(api)
    assert assemble(disassemble(binary))[HEADER_BYTES:] == binary[HEADER_BYTES:]


def test_floats_that_are_not_ieee_keep_their_bits():
    bfloat = "%bf = OpTypeFloat 16 BFloat16KHR\n%third = OpConstant %bf !0xbeab\n%signature ="
    binary = module("opencl", "%signature =", bfloat)
    assert assemble(disassemble(binary))[HEADER_BYTES:] == binary[HEADER_BYTES:]


def test_the_text_is_readable():
    lines = [line.strip() for line in disassemble(module("vulkan")).splitlines()]
    assert {
        "; Version: 1.3",
        "%GlobalInvocationId = OpVariable %ptr_Input_v3u32 Input",
        "OpDecorate %data Binding 3",
        "%i16_n32768 = OpConstant %i16 -32768",
        "%f32_0_100000001 = OpConstant %f32 0.100000001",
    } <= set(lines)


def test_either_byte_order_is_read():
    words = array("I", module("vulkan"))
    words.byteswap()
    assert disassemble(words.tobytes()) == disassemble(module("vulkan"))


@pytest.mark.parametrize(
    ("damage", "expected"),
    [
        (lambda binary: b"", "magic number"),
        (lambda binary: b"module {}\n", "magic number"),
        (lambda binary: binary[:-1], "cut short"),
        (lambda binary: binary[:24], "word 5 has a bad length, 2"),
        (lambda binary: binary[:28], "no OpMemoryModel"),
        (lambda binary: binary + bytes(4), "bad length, 0"),
        (lambda binary: binary + b"\xff\xff\x01\x00", "unknown opcode 65535"),
        (lambda binary: binary + b"\x11\x00\x01\x00", "bad operands of OpCapability"),
    ],
)
def test_a_corrupt_file_is_named(damage, expected):
    with pytest.raises(CompileError, match=f"k.spv is not valid SPIR-V: .*{expected}"):
        disassemble(damage(module("vulkan")), "k.spv")


@pytest.mark.parametrize("read", [disassemble, summarize])
def test_a_mutant_is_read_or_refused(read, api):
    generator = random.Random(1)
    outcomes = set()
    for _ in range(300):
        words = array("I", module(api))
        at = generator.randrange(len(words))
        flipped = words[at] ^ 1 << generator.randrange(32)
        words[at] = generator.choice([flipped, generator.choice(words), generator.randrange(64)])
        try:
            read(words.tobytes())
            outcomes.add("read")
        except CompileError:
            outcomes.add("refused")
    assert outcomes == {"read", "refused"}
