import random
import re

import pytest

from gpuspv.diagnostics import CompileError, Source
from gpuspv.targets import CooperativeMatrix, parse_env, parse_target
from tests.support.fuzz import mutate
from tests.targets.envs import FULL, KHR_MATRIX, env_text


def read(text):
    return parse_env(Source("k.mlir", text), 0)[0]


def test_a_devices_type_is_kept_but_changes_no_name():
    plain, cpu, other = (
        parse_target(env_text(device=f"api=Vulkan{device}"))
        for device in ("", ", Intel:CPU:7", ", AMD:Other")
    )
    assert (cpu.env.device_type, other, cpu.name) == ("CPU", plain, plain.name)
    assert read(str(cpu.env)) == cpu.env


def test_every_field_is_read():
    env = read(FULL)
    assert (env.api, env.version) == ("vulkan", (1, 5))
    assert env.capabilities == {
        "Shader",
        "VulkanMemoryModel",
        "Matrix",
        "Int64Atomics",
        "Int64",
        "UniformAndStorageBuffer16BitAccess",
        "StorageBuffer16BitAccess",
        "CooperativeMatrixKHR",
    }
    assert {"SPV_KHR_cooperative_matrix", "SPV_KHR_8bit_storage"} <= env.extensions
    assert dict(env.limits) == {
        "max_compute_shared_memory_size": 32768,
        "max_compute_workgroup_invocations": 1024,
        "max_compute_workgroup_size": (1024, 512, 64),
        "subgroup_size": 64,
        "min_subgroup_size": 8,
        "max_subgroup_size": 64,
        "cooperative_matrix_properties_khr": (
            CooperativeMatrix(8, 16, 32, "i8", "ui8", "i32", "i32", False, "Subgroup"),
        ),
        "cooperative_matrix_properties_nv": (
            CooperativeMatrix(8, 8, 8, "f16", "f16", "f32", "f32", None, "Workgroup"),
        ),
    }
    assert env.limit("subgroup_size") == 64
    assert read(env_text()).limit("subgroup_size") is None


def test_reading_starts_and_ends_inside_a_file():
    before, after = "gpu.module @m [", " // done\n] {}"
    env, end = parse_env(Source("k.mlir", before + FULL + after), len(before))
    assert (env, end) == (read(FULL), len(before + FULL))


@pytest.mark.parametrize("gap", [" ", "\r\n\t", " // é, > ]\n"])
def test_any_gap_may_part_two_tokens(gap):
    assert read(gap.join(re.findall(r"#?[\w.]+|\S", FULL))) == read(FULL)


def test_aliases_stand_for_parts():
    text = (
        "#vce = #spirv.vce<v1.3, [Shader], []>\n#size = [8, 4, 2]\n#same = #size\n"
        "#limits = #spirv.resource_limits<max_compute_workgroup_size = #same>\n"
        "#env = #spirv.target_env<#vce, #limits>"
    )
    aliases = {match[1]: match.end() for match in re.finditer(r"(#\w+) = ", text)}
    env, end = parse_env(Source("k.mlir", text), aliases["#env"], aliases)
    assert env == read(env_text(limits="max_compute_workgroup_size = [8, 4, 2]"))
    assert end == len(text)


def test_an_alias_of_itself_is_refused():
    with pytest.raises(CompileError, match="found '#a'"):
        parse_env(Source("k.mlir", "#a = #a\n#spirv.target_env<#a, #a>"), 8, {"#a": 5})


DEFAULTS = (
    "subgroup_size = 32, max_compute_shared_memory_size = 16384, "
    "max_compute_workgroup_invocations = 128, "
    "max_compute_workgroup_size = [128 : i32, 128 : i32, 64 : i32]"
)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (env_text("Shader, Int64"), env_text("Int64, Shader, Int64")),
        (env_text("Shader, Int64Atomics"), env_text("Shader, Matrix, Int64, Int64Atomics")),
        (env_text("Kernel"), env_text("Kernel, Addresses, Int8, Int64, Vector16, Linkage")),
        (env_text("StorageUniform16"), env_text("UniformAndStorageBuffer16BitAccess")),
        (env_text("Bfloat16ConversionINTEL"), env_text("BFloat16ConversionINTEL")),
        (env_text(), env_text(extensions="SPV_KHR_storage_buffer_storage_class")),
        (env_text(), env_text(limits=DEFAULTS)),
        (env_text(), env_text(device="api=Unknown, Unknown:Unknown:0x7fffffff")),
        (env_text(), env_text(device="api=Vulkan, AMD")),
        (env_text(), "#spirv<target_env<#spirv<vce<v1.3,[Shader],[]>>,#spirv<resource_limits<>>>>"),
        (
            env_text(limits=f"cooperative_matrix_properties_khr = [{KHR_MATRIX}]"),
            env_text(limits=f"cooperative_matrix_properties_khr = [{KHR_MATRIX}, {KHR_MATRIX}]"),
        ),
    ],
)
def test_respelt_envs_are_equal(one, other):
    assert read(one) == read(other)
    assert str(read(one)) == str(read(other))


def test_real_differences_stay():
    texts = [
        env_text(),
        env_text("Kernel"),
        env_text("Shader, Int64"),
        env_text("Shader, FloatControls2"),
        env_text(extensions="SPV_KHR_8bit_storage"),
        env_text(version="v1.4"),
        env_text(limits="subgroup_size = 8"),
    ]
    assert len({str(read(text)) for text in texts}) == len(texts)


@pytest.mark.parametrize(
    ("capabilities", "device", "api"),
    [
        ("Geometry", "", "vulkan"),
        ("Vector16, Addresses", "", "opencl"),
        ("Shader, Float16Buffer", "", "vulkan"),
        ("Kernel, StorageImageMultisample", "", "opencl"),
        ("Shader, Kernel, Addresses", "api=Vulkan", "vulkan"),
        ("Shader, Kernel, Addresses", "api=OpenCL", "opencl"),
        ("Shader", "api=Metal", "vulkan"),
        ("", "", "vulkan"),
        ("", "api=OpenCL", "opencl"),
        ("Addresses, Int64", "", "opencl"),
    ],
)
def test_the_api_follows_from_the_env(capabilities, device, api):
    assert read(env_text(capabilities, device=device)).api == api


def test_the_other_apis_capabilities_are_dropped():
    both = "Shader, Geometry, Kernel, Addresses, Vector16, Groups, Float64"
    assert read(env_text(both, device="api=Vulkan")) == read(env_text("Geometry, Float64"))
    assert read(env_text(both, device="api=OpenCL")) == read(env_text("Kernel, Groups, Float64"))


@pytest.mark.parametrize(
    ("text", "at", "expected"),
    [
        (env_text("Shadr"), "Shadr", "did you mean 'Shader'?"),
        (env_text(extensions="SPV_KHR_8bit"), "SPV_", "did you mean 'SPV_KHR_8bit_storage'?"),
        (env_text(version="v1.7"), "v1.7", "unknown SPIR-V version 'v1.7'"),
        (env_text("Shader Int64"), "Int64", "expected ',' or ']'"),
        (env_text("Shader,"), "], []", "expected the capability"),
        (env_text(device="api=vulkan"), "vulkan", "did you mean 'Vulkan'?"),
        (env_text(device="AMD:GPU"), "GPU", "unknown device type"),
        (env_text("Shader, Kernel"), "#spirv.target_env", "add 'api=Vulkan,' or 'api=OpenCL,'"),
        (env_text(device="api=OpenCL"), "#spirv.target_env", "needs the Kernel capability"),
        (env_text(limits="subgroup = 8"), "subgroup", "did you mean 'subgroup_size'?"),
        (env_text(limits="subgroup_size = -8"), "-8", "an integer from 1"),
        (env_text(limits="subgroup_size = 4294967296"), "429", "to 2147483647 for subgroup_size"),
        (env_text(limits="subgroup_size = 8, subgroup_size = 4"), "subgroup_size = 4", "twice"),
        (env_text(limits="max_compute_workgroup_size = [8, 8]"), "[8", "needs 3 sizes"),
        (FULL.replace("acc_sat = false, ", ""), "#spirv.coop_matrix_props_khr", "lack acc_sat"),
        (FULL.replace("ui8", "byte"), "byte", "float type for b_type"),
        ("#spirv.target_env<#spirv.vce<v1.0, [], []> >  ", ">  ", "#spirv.resource_limits<>"),
    ],
)
def test_errors_are_located(text, at, expected):
    with pytest.raises(CompileError) as caught:
        read("\n" + text)
    assert str(caught.value).startswith(f"k.mlir:2:{text.index(at) + 1}: error: ")
    assert expected in str(caught.value)


@pytest.mark.parametrize("seed", [FULL, env_text("Kernel"), "big=vulkan1.2+Int64+Float16"])
def test_a_mutant_gives_a_located_error_or_an_env_that_prints_back(seed):
    generator = random.Random(1)
    accepted, refused = [], []
    for _ in range(500):
        try:
            accepted.append(parse_target(mutate(seed, generator)).env)
        except CompileError as error:
            refused += error.diagnostics
    assert accepted and refused
    assert all(diagnostic.place for diagnostic in refused)
    assert [read(str(env)) for env in accepted] == accepted
