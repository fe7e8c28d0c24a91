import pytest

from gpuspv import compiler
from gpuspv.abi.signature import Argument, Layout
from gpuspv.diagnostics import CompileError, Source
from tests.targets.envs import env

KERNEL = "gpu.func @k() kernel { gpu.return }"


def modules(text):
    return compiler.read(Source("test.mlir", text)).modules


def versions(text):
    return [[target.env.version for target in module.targets] for module in modules(text)]


def source(attributes="", arguments="", launches=()):
    calls = "\n".join(
        f"gpu.launch_func @m::@k blocks in (%c1, %c1, %c1) threads in ({x}, %c1, %c1)"
        for x in launches
    )
    return f"""module attributes {{gpu.container_module}} {{
      gpu.module @m {{
        gpu.func @k({arguments}) kernel attributes {{{attributes}}} {{ gpu.return }}
      }}
      func.func @main(%n: index) {{
        %c0 = arith.constant 0 : index
        %c1 = arith.constant 1 : index
        %c8 = index.constant 8
        {calls}
        return
      }}
    }}"""


def kernel(*args, **kwargs):
    return modules(source(*args, **kwargs))[0].kernels[0]


def refusal(text):
    with pytest.raises(CompileError) as caught:
        modules(text)
    (diagnostic,) = caught.value.diagnostics
    return diagnostic


def abi(fields):
    return f"spirv.entry_point_abi = #spirv.entry_point_abi<{fields}>"


def nested(listed="", own=None, inner=None, outer=None):
    def attribute(version):
        return f"attributes {{spirv.target_env = {env(version)}}}" if version else ""

    module = f"gpu.module @m {listed} {attribute(own)} {{ {KERNEL} }}"
    return f"module {attribute(outer)} {{ module {attribute(inner)} {{ {module} }} }}"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (nested(f"[{env(1.5)}, {env(1.4)}]", 1.3, 1.2, 1.1), [(1, 5), (1, 4)]),
        (nested(f'[#nvvm.target<chip = "sm_80">, {env(1.4)}]', 1.3), [(1, 4)]),
        (nested("[#nvvm.target]", 1.3), [(1, 3)]),
        (nested("", 1.3, 1.2, 1.1), [(1, 3)]),
        (nested("", None, 1.2, 1.1), [(1, 2)]),
        (nested("", None, None, 1.1), [(1, 1)]),
    ],
    ids=["list", "other vendor", "only other vendor", "own", "innermost", "outermost"],
)
def test_the_first_level_that_has_an_env_gives_the_targets(text, expected):
    assert versions(text) == [expected]


def test_the_default_target_is_vulkan_1_0():
    assert [target.name for target in modules(nested())[0].targets] == ["vulkan1.0"]


def test_an_env_on_a_kernel_is_ignored():
    assert versions(source(f"spirv.target_env = {env(1.4)}")) == [[(1, 0)]]


@pytest.mark.parametrize(
    ("attributes", "launches", "expected"),
    [
        (abi("workgroup_size = [8, 1, 1]"), ["%c8", "%n"], (8, 1, 1)),
        ("known_block_size = array<i32: 4, 2, 1>", [], (4, 2, 1)),
        (f"gpu.known_block_size = array<i32: 4, 2, 1>, {abi('')}", [], (4, 2, 1)),
        (
            f"known_block_size = array<i32: 8, 1, 1>, {abi('workgroup_size = [8, 1, 1]')}",
            [],
            (8, 1, 1),
        ),
        (abi(""), ["%c8", "%c8"], (8, 1, 1)),
        ("", ["%c8", "%c1"], None),
        ("", ["%c8", "%n"], None),
        ("", ["%c0"], None),
        ("", [], None),
    ],
)
def test_workgroup_size(attributes, launches, expected):
    assert kernel(attributes, launches=launches).signature.workgroup_size == expected


@pytest.mark.parametrize(
    ("attributes", "fields"),
    [
        (abi("workgroup_size = [0, 1, 1]"), ["workgroup_size"]),
        (abi("workgroup_size = [-4, 1, 1]"), ["workgroup_size"]),
        (abi("workgroup_size = [4, 1]"), ["workgroup_size"]),
        (abi("subgroup_size = 12"), ["subgroup_size"]),
        (abi("subgroup_size = 0"), ["subgroup_size"]),
        (abi("target_width = 7"), ["target_width"]),
        ("known_block_size = array<i32: 0, 1, 1>", ["known_block_size"]),
        ("gpu.known_block_size = array<i32: 4, 1>", ["known_block_size"]),
        ("spirv.entry_point_abi = 3", ["entry_point_abi"]),
        (
            f"known_block_size = array<i32: 4, 1, 1>, {abi('workgroup_size = [8, 1, 1]')}",
            ["known_block_size", "workgroup_size"],
        ),
        (
            "known_block_size = array<i32: 4, 1, 1>, gpu.known_block_size = array<i32: 8, 1, 1>",
            ["known_block_size"],
        ),
    ],
)
def test_a_bad_or_contradicted_field_is_named(attributes, fields):
    diagnostic = refusal(source(attributes))
    assert all(field in diagnostic.message for field in fields)
    assert diagnostic.place.line == 3


def test_a_launch_that_contradicts_the_kernel_is_refused_at_the_launch():
    diagnostic = refusal(source(abi("workgroup_size = [8, 1, 1]"), launches=["%c8", "%c1"]))
    assert "workgroup_size = [8, 1, 1]" in diagnostic.message
    assert "threads in (%c1" in diagnostic.place.text


def test_subgroup_size_and_target_width_are_kept():
    described = kernel(abi("subgroup_size = 8, target_width = 32"))
    assert (described.subgroup_size, described.target_width) == (8, 32)


def test_signature():
    types = ["bf16", "vector<3xi8>", "memref<?x4xvector<2xf32>, strided<[?, 1], offset: 2>>"]
    arguments = ", ".join(f"%a{i}: {type}" for i, type in enumerate(types))
    (module,) = modules(source(arguments=arguments))
    assert module.kernels[0].signature.arguments == (
        Argument("bf16"),
        Argument("i8", (3,)),
        Argument("f32", (2,), Layout((None, 4), (None, 1), 2)),
    )
    assert module.argument_types == {"k": types}


@pytest.mark.parametrize("type", ["memref<*xf32>", "memref<4xf32, 5>", "!gpu.async.token"])
def test_an_argument_that_no_launch_can_pass_is_refused(type):
    assert type in refusal(source(arguments=f"%a: {type}")).message


def bound(name, type, place):
    return f"%{name}: {type} {{spirv.interface_var_abi = #spirv.interface_var_abi<{place}>}}"


def test_interface_var_abi_overrides_bindings():
    arguments = [
        bound("a", "memref<4xf32>", "(2, 7)"),
        bound("b", "f32", "(0, 0), StorageBuffer"),
        bound("c", "f32", "(0, 0), PushConstant"),
        "%d: memref<4xf32>",
    ]
    signature = kernel(arguments=", ".join(arguments)).signature
    assert [argument.binding for argument in signature.arguments] == [(2, 7), (0, 0), None, None]


@pytest.mark.parametrize("second", [bound("b", "memref<4xf32>", "(0, 1)"), "%b: memref<4xf32>"])
def test_clashing_bindings_are_refused(second):
    diagnostic = refusal(source(arguments=f"{bound('a', 'memref<4xf32>', '(0, 1)')}, {second}"))
    assert diagnostic.message == "arguments 0 and 1 both have set 0, binding 1"


def test_dynamic_shared_memory_is_found_through_calls():
    (module,) = modules("""gpu.module @m {
      func.func @inner() {
        %0 = gpu.dynamic_shared_memory : memref<?xi8, #gpu.address_space<workgroup>>
        return
      }
      func.func @outer() { func.call @inner() : () -> ()  return }
      gpu.func @uses() kernel { func.call @outer() : () -> ()  gpu.return }
      gpu.func @plain() kernel { gpu.return }
    }""")
    assert [each.signature.dynamic_shared_memory for each in module.kernels] == [True, False]


def test_keys_are_distinct_and_safe_on_any_file_system():
    names = ["m", "m", "M", "m_1", "../up", "a/b", "a:b", "a.b", "é" * 300, "é" * 301]
    found = modules("\n// -----\n".join(f'gpu.module @"{name}" {{ {KERNEL} }}' for name in names))
    keys = [module.key for module in found]
    assert [module.name for module in found] == names
    assert keys[:2] == ["m", "m_1"]
    assert len({key.lower() for key in keys}) == len(names)
    assert all(key.isascii() and len(key) < 100 and not set(key) & set("./:") for key in keys)


def test_a_launch_sizes_only_the_kernel_in_its_own_module():
    found = modules(f"module {{ {source(launches=['%c8'])} {source(launches=['%c1'])} }}")
    assert [each.kernels[0].signature.workgroup_size for each in found] == [(8, 1, 1), (1, 1, 1)]


def test_a_module_without_kernels_is_passed_over():
    found = modules(f"gpu.module @empty {{ }}\ngpu.module @m {{ {KERNEL} }}")
    assert [module.name for module in found] == ["m"]


@pytest.mark.parametrize(
    "text",
    ["module { }", "func.func @f() { return }", "gpu.module @m { gpu.func @f() { gpu.return } }"],
)
def test_a_file_without_kernels_says_what_to_write(text):
    diagnostic = refusal(text)
    assert "no kernel" in diagnostic.message
    assert "gpu.launch" in diagnostic.notes[0]


def test_host_functions_alone_are_enough_for_glue():
    assert compiler.read(Source("test.mlir", "func.func @f() { return }"), glue=True).modules == []


@pytest.mark.parametrize("name", ["a\\00b", "\\FF"])
def test_a_name_that_spirv_cannot_hold_is_refused(name):
    text = f'gpu.module @m {{ gpu.func @"{name}"() kernel {{ gpu.return }} }}'
    assert "entry point" in refusal(text).message


def test_every_kernel_reports_its_error():
    bad = f"kernel attributes {{{abi('target_width = 7')}}} {{ gpu.return }}"
    with pytest.raises(CompileError) as caught:
        modules(f"gpu.module @m {{\ngpu.func @a() {bad}\ngpu.func @b() {bad} }}")
    assert [each.place.line for each in caught.value.diagnostics] == [2, 3]
