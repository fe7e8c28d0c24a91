"""A function behaves as if run in order, and moves data only when it must."""

import numpy as np

from tests.host.harness import lines_of

APIS = ("vulkan", "opencl")
STRIDED = "memref<?xi32, strided<[?], offset: ?>>"

# One thread, which reads each element after it wrote the one before: aliases must be exact.
KERNELS = "gpu.module @kernels {{ {} }}".format(
    "\n".join(
        f"""
        gpu.func @{name}(%from: {type}, %to: {type}) kernel {{
          %c0 = arith.constant 0 : index
          %c1 = arith.constant 1 : index
          %three = arith.constant 3 : i32
          %n = memref.dim %to, %c0 : {type}
          scf.for %i = %c0 to %n step %c1 {{
            %a = memref.load %from[%i] : {type}
            %b = memref.load %to[%i] : {type}
            %scaled = arith.muli %a, %three : i32
            %sum = arith.addi %scaled, %b : i32
            memref.store %sum, %to[%i] : {type}
          }}
          gpu.return
        }}"""
        for name, type in (("dense", "memref<?xi32>"), ("strided", STRIDED))
    )
)


def launch(kernel, source, target):
    type = "memref<?xi32>" if kernel == "dense" else STRIDED
    return (
        f"gpu.launch_func @kernels::@{kernel} blocks in (%c1, %c1, %c1) threads in (%c1, %c1, %c1) "
        f"args({source} : {type}, {target} : {type})"
    )


def module(functions):
    return f"module attributes {{gpu.container_module}} {{\n{KERNELS}\n{functions}\n}}"


COUNTING = """
static int reads, writes;
gpuspv_status __real_gpuspv_read(gpuspv_context *, gpuspv_buffer *, size_t, void *, size_t);
gpuspv_status __real_gpuspv_write(gpuspv_context *, gpuspv_buffer *, size_t, const void *, size_t);
gpuspv_status __wrap_gpuspv_read(gpuspv_context *c, gpuspv_buffer *b, size_t o, void *h, size_t n) {
    return ++reads, __real_gpuspv_read(c, b, o, h, n);
}
gpuspv_status __wrap_gpuspv_write(
        gpuspv_context *c, gpuspv_buffer *b, size_t o, const void *h, size_t n) {
    return writes += n > 0, __real_gpuspv_write(c, b, o, h, n);
}
"""


def test_data_that_only_kernels_touch_stays_on_the_device(builder):
    text = module(f"""
        func.func @iterate(%in: memref<?xi32>, %out: memref<?xi32>) {{
          %c0 = arith.constant 0 : index
          %c1 = arith.constant 1 : index
          %c2 = arith.constant 2 : index
          %c8 = arith.constant 8 : index
          %one = arith.constant 1 : i32
          %arena = memref.alloc() : memref<16xi8>
          %left = memref.view %arena[%c0][%c2] : memref<16xi8> to memref<?xi32>
          %right = memref.view %arena[%c8][%c2] : memref<16xi8> to memref<?xi32>
          %ones = gpu.alloc(%c2) : memref<?xi32>
          {launch("dense", "%in", "%left")}
          {launch("dense", "%in", "%ones")}
          %last:2 = scf.for %i = %c0 to %c8 step %c1 iter_args(%a = %left, %b = %right)
              -> (memref<?xi32>, memref<?xi32>) {{
            %copy = gpu.alloc(%c2) : memref<?xi32>
            gpu.memcpy %copy, %a : memref<?xi32>, memref<?xi32>
            gpu.memset %ones, %one : memref<?xi32>, i32
            {launch("dense", "%copy", "%b")}
            {launch("dense", "%ones", "%b")}
            %peek = memref.load %in[%c0] : memref<?xi32>
            gpu.dealloc %copy : memref<?xi32>
            scf.yield %b, %a : memref<?xi32>, memref<?xi32>
          }}
          {launch("dense", "%last#0", "%out")}
          return
        }}
    """)
    body = """
        static const int32_t in[] = {1, 2}; /* A write to this would crash. */
        int32_t out[] = {0, 0};
        OK(demo_iterate(ctx, (int32_t *)in, 2, out, 2));
        printf("%d %d: %d up, %d down", out[0], out[1], writes, reads);
    """
    a, b = np.array([3, 6]), 0
    for _ in range(8):
        a, b = b + 3 * a + 3, a
    wrapped = ["-Wl,--wrap=gpuspv_read,--wrap=gpuspv_write"]
    program = builder.build(text, body, COUNTING, wrapped)
    for api in APIS:
        assert lines_of(program, api) == [f"{3 * a[0]} {3 * a[1]}: 2 up, 1 down"]


def test_arguments_may_overlap(builder):
    text = module(f"""
        func.func @dense(%a: memref<?xi32>, %b: memref<?xi32>) {{
          %c1 = arith.constant 1 : index
          {launch("dense", "%a", "%b")}
          return
        }}
        func.func @strided(%a: {STRIDED}, %b: {STRIDED}) {{
          %c1 = arith.constant 1 : index
          {launch("strided", "%a", "%b")}
          return
        }}
        func.func @bridged(%a: memref<?xi32>, %b: memref<?xi32>, %both: memref<4xi32>) -> i32 {{
          %c1 = arith.constant 1 : index
          %c2 = arith.constant 2 : index
          {launch("dense", "%a", "%b")}
          %seen = memref.load %both[%c2] : memref<4xi32>
          return %seen : i32
        }}
    """)
    body = """
        int32_t x[] = {1, 1, 1, 1}, seen;
        OK(demo_strided(ctx, x, 3, 1, 0, x + 1, 3, 1, 0));
        printf("%d %d %d %d\\n", x[0], x[1], x[2], x[3]);
        OK(demo_dense(ctx, x, 4, x, 2));
        OK(demo_bridged(ctx, x, 2, x + 2, 2, x, &seen));
        printf("%d %d %d %d, %d\\n", x[0], x[1], x[2], x[3], seen);
        OK(demo_dense(ctx, NULL, 0, NULL, 0));
        OK(demo_dense(ctx, x, 3, x + 1, 3));
        printf("%d %d %d %d\\n", x[0], x[1], x[2], x[3]);
    """
    program = builder.build(text, body)
    for api in APIS:
        assert lines_of(program, api) == ["1 4 13 40", "4 16 25 88, 25", "4 28 109 415"]


def test_a_loop_over_many_views_keeps_every_write(builder):
    text = module(f"""
        func.func @chain(%bytes: memref<800xi8>) {{
          %c1 = arith.constant 1 : index
          affine.for %at = 4 to 800 step 4 {{
            %before = affine.apply affine_map<(at) -> (at - 4)>(%at)
            %from = memref.view %bytes[%before][%c1] : memref<800xi8> to memref<?xi32>
            %to = memref.view %bytes[%at][%c1] : memref<800xi8> to memref<?xi32>
            {launch("dense", "%from", "%to")}
          }}
          return
        }}
    """)
    body = """
        uint32_t words[200] = {1};
        OK(demo_chain(ctx, (int8_t *)words));
        for (int i = 0; i < 200; ++i) printf("%u\\n", words[i]);
    """
    expected = [str(pow(3, power, 2**32)) for power in range(200)]
    assert lines_of(builder.build(text, body), "opencl") == expected


def test_launches_can_be_replaced_and_their_failures_come_back(builder):
    text = """
        func.func @fill(%out: memref<4xi32>, %threads: index)
          attributes {spirv.entry_point_abi = #spirv.entry_point_abi<workgroup_size = [4, 1, 1]>} {
          %c1 = arith.constant 1 : index
          gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
                     threads(%tx, %ty, %tz) in (%sx = %threads, %sy = %c1, %sz = %c1) {
            %value = arith.index_cast %tx : index to i32
            memref.store %value, %out[%tx] : memref<4xi32>
            gpu.terminator
          }
          return
        }
    """
    above = """
        static gpuspv_status traced(gpuspv_context *ctx, void **args, void *user) {
            printf("%s on %d threads\\n", *(const char **)args[2], (int)*(int64_t *)args[6]);
            return gpuspv_ral_launch(ctx, args, user);
        }
    """
    body = """
        int32_t out[4] = {0};
        assert(demo_fill(NULL, out, 4) == GPUSPV_ERROR_ARGUMENT);
        assert(demo_fill(ctx, out, 2) == GPUSPV_ERROR_ARGUMENT);
        puts(gpuspv_error(ctx));
        OK(gpuspv_register(ctx, GPUSPV_LAUNCH_KEY, traced, NULL));
        OK(demo_fill(ctx, out, 4));
        assert(out[3] == 3);
    """
    assert lines_of(builder.build(text, body, above), "vulkan") == [
        "kernel 'fill' needs a block of 4 threads in x",
        "fill on 4 threads",
    ]


def test_one_launch_writes_interleaved_parts_of_an_allocation(builder):
    text = """
        func.func @main() {
          %c0 = arith.constant 0 : index
          %c1 = arith.constant 1 : index
          %c4 = arith.constant 4 : index
          %raw = memref.alloc() : memref<12xi8>
          %all = memref.view %raw[%c0][] : memref<12xi8> to memref<3xi32>
          %middle = memref.view %raw[%c4][] : memref<12xi8> to memref<1xi32>
          %low = memref.subview %all[0][1][1] : memref<3xi32> to memref<1xi32, strided<[1]>>
          %high = memref.subview %all[2][1][1]
              : memref<3xi32> to memref<1xi32, strided<[1], offset: 2>>
          gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
                     threads(%tx, %ty, %tz) in (%sx = %c1, %sy = %c1, %sz = %c1) {
            %one = arith.constant 1 : i32
            %two = arith.constant 2 : i32
            %three = arith.constant 3 : i32
            memref.store %one, %low[%tx] : memref<1xi32, strided<[1]>>
            memref.store %three, %high[%tx] : memref<1xi32, strided<[1], offset: 2>>
            memref.store %two, %middle[%tx] : memref<1xi32>
            gpu.terminator
          }
          %values = vector.load %all[%c0] : memref<3xi32>, vector<3xi32>
          vector.print %values : vector<3xi32>
          return
        }
    """
    program = builder.build(text)
    for api in APIS:
        assert lines_of(program, api) == ["( 1, 2, 3 )"]


def test_a_kernel_can_reinterpret_a_subview_as_its_base(builder):
    text = """
        func.func @sum(%all: memref<2xi32>) {
          %c1 = arith.constant 1 : index
          %last = memref.subview %all[1][1][1]
              : memref<2xi32> to memref<1xi32, strided<[1], offset: 1>>
          gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
                     threads(%tx, %ty, %tz) in (%sx = %c1, %sy = %c1, %sz = %c1) {
            %first = memref.reinterpret_cast %last to offset: [0], sizes: [1], strides: [1]
                : memref<1xi32, strided<[1], offset: 1>> to memref<1xi32>
            %a = memref.load %first[%tx] : memref<1xi32>
            %b = memref.load %last[%tx] : memref<1xi32, strided<[1], offset: 1>>
            %sum = arith.addi %a, %b : i32
            memref.store %sum, %first[%tx] : memref<1xi32>
            gpu.terminator
          }
          return
        }
    """
    body = 'int32_t all[] = {30, 4}; OK(demo_sum(ctx, all)); printf("%d", all[0]);'
    assert lines_of(builder.build(text, body), "vulkan") == ["34"]
