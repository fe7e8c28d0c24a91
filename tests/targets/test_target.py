import subprocess
import sys
from xml.etree import ElementTree

import pytest

from gpuspv.diagnostics import CompileError
from gpuspv.targets import PRESETS, Target, name_envs, parse_target, parse_targets
from tests.support.tools import VULKAN, cached
from tests.targets.envs import env_text


def test_presets_have_their_apis_spirv_version():
    assert {name: env.version[1] for name, env in PRESETS.items()} == {
        "vulkan1.0": 0,
        "vulkan1.1": 3,
        "vulkan1.2": 5,
        "vulkan1.3": 6,
        "vulkan1.4": 6,
        "opencl1.2": 0,
        "opencl2.0": 0,
        "opencl2.1": 0,
        "opencl2.2": 2,
        "opencl3.0": 4,
    }


def test_the_oldest_presets_are_bare():
    assert PRESETS["vulkan1.0"].capabilities == {"Shader", "Matrix"}
    assert not PRESETS["vulkan1.0"].extensions
    kernel = {"Kernel", "Addresses", "Linkage", "Int8", "Int16", "Int64", "Vector16"}
    assert PRESETS["opencl1.2"].capabilities == {*kernel, "Float16Buffer"}
    assert PRESETS["opencl3.0"].capabilities == PRESETS["opencl1.2"].capabilities


def test_vulkan_presets_need_only_features_that_the_registry_makes_mandatory():
    registry = ElementTree.parse(cached(VULKAN / "share/vulkan/registry/vk.xml"))
    mandatory = set()
    for minor in range(5):
        version = registry.find(f"feature[@name='VK_VERSION_1_{minor}']")
        mandatory.add(version.get("name"))
        for block in version.findall("require"):
            if not block.get("depends"):
                mandatory |= {feature.get("name") for feature in block.findall("feature")}
        # These two follow from required limits, which the registry does not list.
        from_limits = {"GroupNonUniform"} if minor >= 1 else set()
        from_limits |= {"SignedZeroInfNanPreserve"} if minor >= 4 else set()
        for name in PRESETS[f"vulkan1.{minor}"].capabilities - from_limits:
            ways = registry.findall(f"spirvcapabilities/spirvcapability[@name='{name}']/enable")
            assert mandatory & {way.get("feature", way.get("version")) for way in ways}, name


@pytest.mark.parametrize(
    ("text", "capabilities", "extensions"),
    [
        ("vulkan1.2+Int64+Float16", "Int64 Float16", ""),
        ("vulkan1.1+Int64Atomics", "Int64Atomics Int64", ""),
        ("vulkan1.1+StorageBuffer8BitAccess", "StorageBuffer8BitAccess", "KHR_8bit_storage"),
        ("vulkan1.2+StorageBuffer8BitAccess", "StorageBuffer8BitAccess", ""),
        (
            "vulkan1.0+StorageBuffer16BitAccess",
            "StorageBuffer16BitAccess",
            "KHR_16bit_storage KHR_storage_buffer_storage_class",
        ),
        (
            "vulkan1.1+PhysicalStorageBufferAddressesEXT",
            "PhysicalStorageBufferAddresses",
            "KHR_physical_storage_buffer",
        ),
        ("opencl1.2+Groups", "Groups", ""),
        ("opencl2.2+AtomicFloat32AddEXT", "AtomicFloat32AddEXT", "EXT_shader_atomic_float_add"),
        ("vulkan1.0+SPV_KHR_non_semantic_info", "", "KHR_non_semantic_info"),
    ],
)
def test_a_capability_brings_what_it_needs(text, capabilities, extensions):
    name, env, *_ = parse_target(text)
    preset = PRESETS[text.partition("+")[0]]
    assert name == text
    assert env.capabilities == preset.capabilities | set(capabilities.split())
    assert env.extensions == preset.extensions | {f"SPV_{each}" for each in extensions.split()}


@pytest.mark.parametrize(
    ("text", "column", "expected"),
    [
        ("vulkan1.5", 1, "unknown preset 'vulkan1.5'"),
        ("Vulkan1.1", 1, "did you mean 'vulkan1.1'?"),
        ("", 1, "the choices are vulkan1.0, "),
        ("vulkan1.1+int64", 11, "did you mean 'Int64'?"),
        ("vulkan1.1+Flaot16", 11, "did you mean 'Float16'?"),
        ("vulkan1.1+", 11, "expected the capability, found the end"),
        ("vulkan1.1+Vector16", 11, "Vulkan does not have the capability Vector16"),
        ("opencl2.2+Shader", 11, "OpenCL does not have the capability Shader"),
        ("vulkan1.0+GroupNonUniformShuffle", 11, "use vulkan1.1+GroupNonUniformShuffle"),
        ("opencl2.2+GroupNonUniformRotateKHR", 11, "use opencl3.0+GroupNonUniformRotateKHR"),
        ("vulkan1.1,opencl2.2", 10, "give each target separately"),
        ("../up=vulkan1.1", 1, "cannot be a target's name"),
        ('a"*/=vulkan1.1', 1, "cannot be a target's name"),
        ("=vulkan1.1", 1, "cannot be a target's name"),
        ("n" * 65 + "=vulkan1.1", 1, "cannot be a target's name"),
    ],
)
def test_bad_targets_are_explained(text, column, expected):
    with pytest.raises(CompileError) as caught:
        parse_target(text)
    assert str(caught.value).startswith(f"<target>:1:{column}: error: ")
    assert expected in str(caught.value)


def test_a_name_can_be_given_to_either_form():
    written = env_text("Shader, GroupNonUniform", device="api=Vulkan")
    assert parse_target("fast=vulkan1.1") == Target("fast", PRESETS["vulkan1.1"])
    assert parse_target(f" fast = {written}") == Target("fast", PRESETS["vulkan1.1"])
    assert parse_target(written) == Target("vulkan1.1", PRESETS["vulkan1.1"])


def test_a_list_keeps_its_order_and_drops_repeats():
    targets = parse_targets(["opencl2.2", "vulkan1.1", "opencl2.2", "again=opencl2.2"])
    assert [target.name for target in targets] == ["opencl2.2", "vulkan1.1", "again"]


def test_all_errors_of_a_list_are_reported():
    with pytest.raises(CompileError) as caught:
        parse_targets(["a=vulkan1.1", "a=vulkan1.2", "A=vulkan1.1", "metal"])
    assert [diagnostic.message for diagnostic in caught.value.diagnostics] == [
        "the target name 'a' is already taken by 'a'",
        "the target name 'A' is already taken by 'a'",
        "unknown preset 'metal'",
    ]


def test_an_envs_name_does_not_depend_on_its_neighbours():
    envs = [parse_target(env_text(names)).env for names in ("Shader", "Shader, Int8", "Kernel")]
    targets = name_envs(envs)
    assert len({target.name for target in targets}) == 3
    assert name_envs(envs[:0:-1]) == targets[:0:-1]
    assert [parse_target(f"{name}={env}") for name, env, *_ in targets] == targets


def test_a_repeated_env_is_numbered():
    targets = name_envs([PRESETS["vulkan1.0"]] * 2)
    assert [target.name for target in targets] == ["vulkan1.0", "vulkan1.0-2"]


def test_targets_need_no_heavy_import():
    code = "import sys, gpuspv.targets; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "gpuspv.targets" in modules
    assert not {"xdsl", "SCons", "jinja2", "gpuspv.spirv.layouts"}.intersection(modules)


def test_respelt_capabilities_give_one_variant_unless_both_are_asked_for():
    texts = ["vulkan1.2+Int64+Float16", "vulkan1.2+Float16+Shader+Int64+Float16"]
    assert {parse_target(text).variant for text in texts} == {"vulkan1.2+Float16+Int64"}
    assert [target.variant for target in parse_targets(texts)] == texts
    assert parse_target(f"own={texts[0]}").variant == "own"


@pytest.mark.parametrize(
    ("text", "words"), [("nativ", "did you mean 'native'"), ("native+Int64", "takes no '\\+'")]
)
def test_a_mistake_with_native_is_explained(text, words):
    with pytest.raises(CompileError, match=words):
        parse_target(text)
