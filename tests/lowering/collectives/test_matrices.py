"""`gpu.subgroup_mma_*` on lavapipe, whose matrices are 8 by 8."""

import numpy as np
import pytest

from tests.lowering.collectives.threads import DTYPES
from tests.lowering.sources import BODY_LINE, built, kernel, refusal
from tests.support.drivers import DriverError
from tests.support.kernels import RICH_VULKAN, run_kernel, target_id
from tests.targets.envs import env

RICH = RICH_VULKAN + "+CooperativeMatrixKHR"
WORDS_ONLY = "words=vulkan1.1+CooperativeMatrixKHR+Float16+Int8"
"""Its buffers have only 32-bit cells."""

ONE_SUBGROUP = "workgroup_size = [8, 1, 1]"
INDICES = "\n".join(f"%c{n} = arith.constant {n} : index" for n in (0, 1, 8, 16))


def matrix(element, use="C"):
    return f'!gpu.mma_matrix<8x8x{element}, "{use}Op">'


def load(name, source, at, memref, type_, lead=16, more=""):
    attributes = f"{{leadDimension = {lead} : index{more}}}"
    return (
        f"{name} = gpu.subgroup_mma_load_matrix {source}[{at}] {attributes} : {memref} -> {type_}"
    )


def store(name, target, at, memref, type_, lead=16, more=""):
    attributes = f"{{leadDimension = {lead} : index{more}}}"
    return f"gpu.subgroup_mma_store_matrix {name}, {target}[{at}] {attributes} : {type_}, {memref}"


def product(left, right, total, transposed=""):
    """Return a kernel for c += a * b on 16 by 16, with one subgroup for each tile of c."""
    a, b, c = (f"memref<16x16x{name.lstrip('su')}>" for name in (left, right, total))
    types = matrix(left, "A"), matrix(right, "B"), matrix(total)

    def place(name, row, column):
        is_transposed = name in transposed
        at = f"{column}, {row}" if is_transposed else f"{row}, {column}"
        return {"at": at, "more": ", transpose" * is_transposed}

    body = f"""{INDICES}
    %bx = gpu.block_id x
    %by = gpu.block_id y
    %i = arith.muli %by, %c8 : index
    %j = arith.muli %bx, %c8 : index
    {load("%start", "%c", memref=c, type_=types[2], **place("c", "%i", "%j"))}
    %sum = scf.for %k = %c0 to %c16 step %c8 iter_args(%acc = %start) -> {types[2]} {{
      {load("%left", "%a", memref=a, type_=types[0], **place("a", "%i", "%k"))}
      {load("%right", "%b", memref=b, type_=types[1], **place("b", "%k", "%j"))}
      %next = gpu.subgroup_mma_compute %left, %right, %acc : {types[0]}, {types[1]} -> {types[2]}
      scf.yield %next : {types[2]}
    }}
    {store("%sum", "%c", memref=c, type_=types[2], **place("c", "%i", "%j"))}"""
    return kernel(f"%a: {a}, %b: {b}, %c: {c}", body, ONE_SUBGROUP)


def random_matrix(element, seed, shape=(16, 16)):
    random = np.random.default_rng(seed)
    if element in ("si8", "ui8"):
        return random.integers(0, 256, shape, np.uint8).view(
            np.int8 if element == "si8" else np.uint8
        )
    return random.integers(-5, 6, shape).astype(DTYPES[element])


@pytest.mark.parametrize("target", [RICH, WORDS_ONLY], ids=target_id)
@pytest.mark.parametrize(
    ("left", "right", "total", "transposed"),
    [
        ("f16", "f16", "f16", ""),
        ("f16", "f16", "f32", "a"),
        ("f16", "f16", "f32", "bc"),
        ("si8", "si8", "i32", "b"),
        ("ui8", "ui8", "i32", ""),
    ],
)
def test_products(target, left, right, total, transposed):
    a, b, c = (random_matrix(name, seed) for seed, name in enumerate((left, right, total)))
    stored = [
        np.ascontiguousarray(m.T if name in transposed else m).view(DTYPES[element.lstrip("su")])
        for name, m, element in zip("abc", (a, b, c), (left, right, total), strict=True)
    ]
    found = run_kernel(product(left, right, total, transposed), target, stored, (2, 2, 1))[2]
    expected = c + a.astype(float) @ b.astype(float)
    np.testing.assert_array_equal(found.T if "c" in transposed else found, expected)


def _truncating(a, b):
    return np.trunc(a / b)


ELEMENTWISE = {
    "f32": {
        "addf": np.add,
        "subf": np.subtract,
        "mulf": np.multiply,
        "divf": np.divide,
        "maxf": np.maximum,
        "minf": np.minimum,
        "negatef": np.negative,
    },
    "i32": {
        "addi": np.add,
        "subi": np.subtract,
        "muli": np.multiply,
        "divs": _truncating,
        "divu": lambda a, b: (a.view(np.uint32) // b.view(np.uint32)).view(np.int32),
        "negates": np.negative,
    },
}


@pytest.mark.parametrize(("element", "table"), [("f32", "f32"), ("f16", "f32"), ("i32", "i32")])
def test_elementwise(element, table):
    functions, type_, memref = ELEMENTWISE[table], matrix(element), f"memref<?x8x8x{element}>"
    body = [INDICES, *(load(f"%m{n}", "%in", f"%c{n}, %c0, %c0", memref, type_, 8) for n in (0, 1))]
    for number, name in enumerate(functions):
        operands = ["%m0"] if "negate" in name else ["%m0", "%m1"]
        body += [
            f"%at{number} = arith.constant {number} : index",
            f"%{name} = gpu.subgroup_mma_elementwise {name} {', '.join(operands)}"
            f" : ({', '.join([type_] * len(operands))}) -> {type_}",
            store(f"%{name}", "%out", f"%at{number}, %c0, %c0", memref, type_, 8),
        ]
    given = random_matrix(element, 0, (2, 8, 8))
    given[1] = np.random.default_rng(1).choice([-4, -1, 2, 8], (8, 8))
    if table == "f32":
        given[0, 0, 0] = given[1, 1, 1] = np.nan
    source = kernel(f"%in: {memref}, %out: {memref}", "\n".join(body), ONE_SUBGROUP)
    found = run_kernel(source, RICH, [given, np.zeros((len(functions), 8, 8), given.dtype)])[1]
    for result, (name, function) in zip(found, functions.items(), strict=True):
        operands = given[:1] if "negate" in name else given
        np.testing.assert_array_equal(result, function(*operands), name)


@pytest.mark.parametrize("target", [RICH, WORDS_ONLY], ids=target_id)
def test_workgroup_memory_atomics_and_single_elements(target):
    """Threads stage a tile; the matrix is widened, scaled, squared by element and counted."""
    tile, half, single = "memref<8x8xf16, 3>", matrix("f16"), matrix("f32")
    body = f"""{INDICES}
    %tile = memref.alloc() : {tile}
    %t = gpu.thread_id x
    scf.for %j = %c0 to %c8 step %c1 {{
      %v = memref.load %in[%t, %j] : memref<8x8xf16>
      memref.store %v, %tile[%j, %t] : {tile}
    }}
    gpu.barrier
    {load("%narrow", "%tile", "%c0, %c0", tile, half, 8)}
    %wide = gpu.subgroup_mma_elementwise extf %narrow : ({half}) -> {single}
    %factor = gpu.subgroup_mma_constant_matrix %scale : {single}
    %scaled = func.call @times(%wide, %factor) : ({single}, {single}) -> {single}
    %squared = scf.for %e = %c0 to %c8 step %c1 iter_args(%m = %scaled) -> {single} {{
      %x = gpu.subgroup_mma_extract_thread_local %m[%e] : {single} -> f32
      %square = arith.mulf %x, %x : f32
      %old = memref.atomic_rmw addf %square, %sum[] : (f32, memref<f32>) -> f32
      %next = gpu.subgroup_mma_insert_thread_local %square, %m[%e] : f32, {single} -> {single}
      scf.yield %next : {single}
    }}
    {store("%squared", "%out", "%c0, %c0", "memref<8x8xf32>", single, 8)}"""
    times = f"""func.func @times(%a: {single}, %b: {single}) -> {single} {{
      %c = gpu.subgroup_mma_elementwise mulf %a, %b : ({single}, {single}) -> {single}
      return %c : {single}
    }}"""
    arguments = "%in: memref<8x8xf16>, %scale: f32, %out: memref<8x8xf32>, %sum: memref<f32>"
    source, given = kernel(arguments, body, ONE_SUBGROUP, times), random_matrix("f16", 0, (8, 8))
    blank = np.zeros((8, 8), np.float32), np.zeros((), np.float32)
    *_, found, total = run_kernel(source, target, [given, np.float32(3), *blank])
    expected = (3 * given.T.astype(np.float32)) ** 2
    np.testing.assert_array_equal(found, expected)
    assert total == expected.sum()

    record, text = built(source, target)
    assert "OpMemoryModel Logical Vulkan" in text
    assert "VulkanMemoryModelDeviceScope" not in record["capabilities"]
    assert "NonPrivatePointer" in text


def test_a_lead_dimension_of_zero_repeats_a_row():
    body = f"""{INDICES}
    {load("%m", "%row", "%c0", "memref<2xvector<4xf32>>", matrix("f32"), 0)}
    {store("%m", "%out", "%c0, %c0", "memref<8x8xf32>", matrix("f32"), 8)}"""
    source = kernel("%row: memref<2xvector<4xf32>>, %out: memref<8x8xf32>", body, ONE_SUBGROUP)
    row = np.arange(8, dtype=np.float32)
    found = run_kernel(source, RICH, [row.reshape(2, 4), np.zeros((8, 8), np.float32)])[1]
    np.testing.assert_array_equal(found, np.tile(row, (8, 1)))


def test_the_shape_is_recorded_for_the_runtime():
    record, _ = built(product("ui8", "si8", "i32"), RICH)
    assert record["kernels"][0]["features"] == [
        "cooperativeMatrix:8x8x8:u8:i8:i32:i32",
        "matrixA:8x8:i8",
        "matrixB:8x8:i8",
        "matrixC:8x8:i32",
    ]


@pytest.mark.parametrize(
    ("shape", "threads", "lack"), [("16x16", 8, "matrixC:16x16:f32"), ("8x8", 12, "subgroup")]
)
def test_what_the_device_cannot_run_is_refused(shape, threads, lack):
    body = f'%m = gpu.subgroup_mma_constant_matrix %x : !gpu.mma_matrix<{shape}xf32, "COp">'
    source = kernel("%x: f32", body, f"workgroup_size = [{threads}, 1, 1]")
    with pytest.raises(DriverError, match=lack):
        run_kernel(source, RICH, [1.0])


def test_a_module_without_matrices_keeps_the_glsl_model():
    record, text = built(kernel("", "gpu.barrier"), RICH)
    assert record["capabilities"] == ["Shader"]
    assert "GLSL450" in text


def test_any_matrix_brings_the_vulkan_model():
    assert "Logical Vulkan" in built(kernel("", f"%m = ub.poison : {matrix('f32')}"), RICH)[1]


def offering(size):
    types = "a_type = f16, b_type = f16, c_type = f32, result_type = f32"
    sizes = f"m_size = {size}, n_size = {size}, k_size = {size}"
    shape = f"#spirv.coop_matrix_props_khr<{sizes}, {types}, acc_sat = false, scope = <Subgroup>>"
    limits = f"cooperative_matrix_properties_khr = [{shape}]"
    return env("1.3", "Shader, Float16, CooperativeMatrixKHR", "SPV_KHR_cooperative_matrix", limits)


def test_shapes_that_the_env_lists_are_checked():
    source = product("f16", "f16", "f32")
    assert "VulkanMemoryModel" in built(source, offering(8))[0]["capabilities"]
    error = refusal(source, offering(16))
    assert "multiplies 8x8x8 (f16 * f16 + f32 -> f32)" in error.message
    assert "16x16x16" in error.notes[0]


HALVES = "memref<16x16xf16>"
LOAD = load("%m", "%in", "%i, %i", HALVES, matrix("f16"))


@pytest.mark.parametrize(
    ("body", "target", "advice"),
    [
        (LOAD, "vulkan1.3+Float16", "add +CooperativeMatrixKHR"),
        (LOAD, "vulkan1.3+CooperativeMatrixKHR", "add +Float16"),
        (LOAD, "vulkan1.0+CooperativeMatrixKHR", "use vulkan1.1+CooperativeMatrixKHR"),
        (LOAD, "opencl3.0", "for a Vulkan target"),
        (LOAD.replace("= 16", "= 12"), RICH, "make leadDimension a multiple of 8"),
    ],
)
def test_errors_say_what_to_change(body, target, advice):
    error = refusal(kernel(f"%in: {HALVES}, %i: index", body), target)
    assert error.message.startswith("'gpu.subgroup_mma_load_matrix'")
    assert error.place.line == BODY_LINE
    assert advice in error.notes[0]


def _applied(name, count, result="f16"):
    operands, types = ", ".join(["%m"] * count), ", ".join([matrix("f16")] * count)
    return f"%r = gpu.subgroup_mma_elementwise {name} {operands} : ({types}) -> {matrix(result)}"


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (_applied("addi", 2), "cannot apply addi"),
        (_applied("addf", 2, "f32"), "cannot apply addf"),
        (_applied("extf", 1), "cannot apply extf"),
        (store("%m", "%in", "%i, %i", HALVES, matrix("f16"), 0), "leadDimension of 0"),
        (
            f"%own = memref.alloca() : {HALVES}\n"
            + store("%m", "%own", "%i, %i", HALVES, matrix("f16")),
            "not private memory",
        ),
        (
            f"%x = gpu.subgroup_mma_extract_thread_local %m[%i, %i] : {matrix('f16')} -> f16",
            "takes one index",
        ),
    ],
)
def test_what_mlir_lets_through_is_refused(body, message):
    assert message in refusal(kernel(f"%in: {HALVES}, %i: index", f"{LOAD}\n{body}"), RICH).message
