from gpuspv.spirv.grammar import ENUMS, GLSL, NEEDS, OPCODES, OPENCL
from scripts.generate_grammar import generate
from tests.support.tools import ROOT, VULKAN, cached


def test_the_tables_are_what_the_generator_makes():
    generated = generate(cached(VULKAN / "include/spirv/unified1"))
    committed = {name: (ROOT / "gpuspv/spirv" / name).read_text("utf-8") for name in generated}
    stale = [name for name in generated if generated[name] != committed[name]]
    assert not stale, "run scripts/generate_grammar.py"


def test_the_tables_agree_with_the_specification():
    assert (OPCODES["IAdd"], GLSL["Exp"], OPENCL["exp"]) == (128, 27, 19)
    assert ENUMS["MemorySemantics"]["WorkgroupMemory"] == 0x100
    assert OPCODES["SDotKHR"] == OPCODES["SDot"]
    assert "IAdd" not in NEEDS["Op"]
    assert NEEDS["Capability"]["Int64Atomics"] == (("Int64",), (), (1, 0))
    assert NEEDS["Capability"]["CooperativeMatrixKHR"][1:] == (
        ("SPV_KHR_cooperative_matrix",),
        None,
    )
