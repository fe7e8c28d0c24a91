"""A damaged binary gives a `CompileError`, or else glue and a manifest that can be written."""

import json
import struct
from random import Random

import pytest

from gpuspv import foreign
from gpuspv.abi import manifest
from gpuspv.diagnostics import CompileError
from gpuspv.glue import Glue
from gpuspv.options import Options
from gpuspv.spirv.binary import parse
from gpuspv.spirv.summary import summarize
from tests.foreign.binaries import ASSEMBLED, assembled

GLUE = Glue("demo")
EXTREMES = [0, 1, 2, 255, 0xFFFF, 0x10000, 2**31 - 1, 2**31, 2**32 - 1]


def read(data):
    return foreign.compile("damaged.spv", data, Options())


def damaged(data, random):
    """Most changes keep the instructions whole, so that they get past the decoder."""
    binary = parse(data)
    instructions = [[each.opcode, *each.operands] for each in binary.instructions]
    declarations = next(i for i, each in enumerate(instructions) if each[0] == 54)  # OpFunction
    for _ in range(random.choice([1, 1, 2, 4])):
        at = random.randrange(min(len(instructions), random.choice([declarations, 10**6])))
        words = instructions[at]
        match random.randrange(8):
            case 0:
                del instructions[at]
            case 1:
                instructions.insert(random.randrange(len(instructions)), words[:])
            case 2:
                instructions.insert(random.randrange(len(instructions)), instructions.pop(at))
            case 3:
                words[0] = random.choice(instructions)[0]
            case 4:
                words[random.randrange(len(words))] ^= 1 << random.randrange(16)
            case 5 if len(words) > 1:
                words[random.randrange(1, len(words))] = random.choice(EXTREMES)
            case _:
                words[random.randrange(len(words))] = random.randrange(binary.bound)
    body = [word for first, *rest in instructions for word in (len(rest) + 1 << 16 | first, *rest)]
    result = bytearray(data[:20] + struct.pack(f"<{len(body)}I", *body))
    if random.random() < 0.1:
        result[random.randrange(len(result))] = random.randrange(256)
    return bytes(result)


def fuzz(data, seeds):
    """Return how many were accepted."""
    accepted = 0
    for seed in seeds:
        mutant = damaged(data, Random(seed))
        try:
            json.dumps(summarize(mutant), allow_nan=False)
            made = read(mutant)
        except CompileError as error:
            assert "damaged.spv" in str(error) or "the binary" in str(error)
            continue
        manifest.dumps("damaged.spv", [made.artefact.record])
        GLUE.source(made.interface, {}, [made.artefact])
        accepted += 1
    return accepted


@pytest.mark.parametrize("name", ASSEMBLED)
@pytest.mark.parametrize("count", [50, pytest.param(1500, marks=pytest.mark.system)])
def test_random_damage(name, count):
    assert 0 < fuzz(assembled(name), range(count)) < count


@pytest.mark.parametrize(("name", "step"), [("saxpy", 1), ("kernels", 13)])
def test_every_truncation_is_refused(name, step):
    data = assembled(name)
    boundaries = [4 * each.position for each in parse(data).instructions]
    for length in [*range(24), len(data) - 1, *boundaries[::-step]]:
        with pytest.raises(CompileError, match=r"damaged\.spv (is not valid|has no compute)"):
            read(data[:length])


def test_types_that_double_at_each_level_are_not_walked():
    levels = "".join(f"%t{n + 1} = OpTypeStruct %t{n} %t{n}\n" for n in range(40))
    edit = "%Arguments = OpTypeStruct %float %uint"
    doubled = f"%t0 = OpTypeStruct\n{levels}%Arguments = OpTypeStruct %float %t40"
    with pytest.raises(CompileError, match="in its push constants"):
        read(assembled("saxpy", (edit, doubled)))


def test_a_type_that_holds_itself_is_refused():
    edit = "%Arguments = OpTypeStruct %float %uint", "%Arguments = OpTypeStruct %float %Arguments"
    with pytest.raises(CompileError, match="used as a type before it is one"):
        read(assembled("saxpy", edit))
