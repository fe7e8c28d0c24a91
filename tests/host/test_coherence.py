"""A function behaves as if run in order, and moves data only when it must."""

import random

import numpy as np
import pytest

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
    return ++writes, __real_gpuspv_write(c, b, o, h, n);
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
        assert(demo_dense(ctx, x, 3, x + 1, 3) == GPUSPV_ERROR_ARGUMENT);
        assert(strstr(gpuspv_error(ctx), "offset: ?"));
    """
    program = builder.build(text, body)
    for api in APIS:
        assert lines_of(program, api) == ["1 4 13 40", "4 16 25 88, 25"]


class RandomProgram:
    """Random accesses to views of two allocations, with the same done to NumPy arrays."""

    WORDS = 96

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.memories = {name: np.zeros(self.WORDS, np.int32) for name in ("%x", "%y")}
        self.lines = ["%c1 = arith.constant 1 : index"]
        self.lines += [f"{name} = memref.alloc() : memref<384xi8>" for name in self.memories]
        self.printed = []

    def value(self, text):
        self.lines.append(f"%v{len(self.lines)} = {text}")
        return f"%v{len(self.lines) - 1}"

    def index(self, number):
        return self.value(f"arith.constant {number} : index")

    def view(self, size, memory=None, start=None):
        memory = memory or self.random.choice(list(self.memories))
        start = self.random.choice([0, 0, 8, self.random.randrange(72)]) if start is None else start
        shift, count = self.index(4 * start), self.index(size)
        name = self.value(
            f"memref.view {memory}[{shift}][{count}] : memref<384xi8> to memref<?xi32>"
        )
        return name, self.memories[memory][start : start + size]

    def subview(self, size):
        name, array = self.view(24)
        first, step = self.random.randrange(8), self.random.choice([1, 1, 2])
        slices = "".join(f"[{self.index(number)}]" for number in (first, size, step))
        name = self.value(f"memref.subview {name}{slices} : memref<?xi32> to {STRIDED}")
        return name, array[first::step][:size]

    def launch(self, kernel, source, target):
        self.lines.append(launch(kernel, source[0], target[0]))
        for i in range(len(target[1])):
            target[1][i : i + 1] += 3 * source[1][i : i + 1]

    def step(self):
        size, number = self.random.randint(1, 8), self.random.randrange(1000)
        kind = self.random.choice(
            ["dense", "strided"] * 2 + ["copy", "copy", "set", "store", "load"]
        )
        (source, read), (target, written) = self.subview(size), self.subview(size)
        if kind == "strided":
            self.launch(kind, (source, read), (target, written))
        elif kind == "dense":
            views = self.view(size), self.view(size)
            if not np.shares_memory(views[0][1], views[1][1]):
                self.launch(kind, *views)
        elif kind == "copy":
            self.lines.append(f"memref.copy {source}, {target} : {STRIDED} to {STRIDED}")
            written[:] = read.copy()
        elif kind == "load":
            self.show(source, STRIDED, read, size - 1)
        elif kind == "set":
            constant = self.value(f"arith.constant {number} : i32")
            self.lines.append(f"gpu.memset {target}, {constant} : {STRIDED}, i32")
            written[:] = number
        else:
            constant = self.value(f"arith.constant {number} : i32")
            self.lines.append(f"memref.store {constant}, {target}[{self.index(0)}] : {STRIDED}")
            written[0] = number

    def show(self, name, type, array, position):
        loaded = self.value(f"memref.load {name}[{self.index(position)}] : {type}")
        self.lines.append(f"vector.print {loaded} : i32")
        self.printed.append(str(array[position]))

    def finish(self):
        for memory in self.memories:
            name, array = self.view(self.WORDS, memory, 0)
            self.lines.append(
                f"affine.for %i = 0 to {self.WORDS} {{ %e = memref.load {name}[%i] : memref<?xi32>"
                "\nvector.print %e : i32 }"
            )
            self.printed += map(str, array)
        return module("func.func @main() {\n" + "\n".join(self.lines) + "\nreturn }")


@pytest.mark.parametrize("seed", range(2))
def test_random_accesses_through_views_behave_as_if_in_order(builder, seed):
    model = RandomProgram(seed)
    for _ in range(120):
        model.step()
    program = builder.build(model.finish())
    for api in APIS:
        assert lines_of(program, api) == model.printed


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
