"""Public functions as C calls them, external functions, and RAL calls."""

import pytest

from tests.host.harness import lines_of, write_glue

RESULTS = """
memref.global "private" constant @table : memref<2xi32> = dense<[5, 6]>
func.func @several(%n: index, %half: f16, %v: vector<2xi8>)
    -> (memref<?xi32>, memref<?xi32>, memref<2xi32>, f16, i1, vector<2xi8>) {
  %c1 = arith.constant 1 : index
  %nine = arith.constant 9 : i32
  %new = memref.alloc(%n) : memref<?xi32>
  memref.store %nine, %new[%c1] : memref<?xi32>
  %forgotten = memref.alloc(%n) : memref<?xi32>
  %table = memref.get_global @table : memref<2xi32>
  %true = arith.constant true
  %sum = arith.addi %v, %v : vector<2xi8>
  return %new, %new, %table, %half, %true, %sum
      : memref<?xi32>, memref<?xi32>, memref<2xi32>, f16, i1, vector<2xi8>
}
func.func @column(%m: memref<?x3xi32, strided<[?, 1], offset: ?>>)
    -> memref<?xi32, strided<[?], offset: ?>> {
  %c0 = arith.constant 0 : index
  %rows = memref.dim %m, %c0 : memref<?x3xi32, strided<[?, 1], offset: ?>>
  %last = memref.subview %m[0, 2][%rows, 1][1, 1]
      : memref<?x3xi32, strided<[?, 1], offset: ?>> to memref<?xi32, strided<[?], offset: ?>>
  return %last : memref<?xi32, strided<[?], offset: ?>>
}
func.func @any_rank(%m: memref<*xi32>) -> memref<*xi32> {
  return %m : memref<*xi32>
}
"""


def test_the_caller_owns_each_returned_memref(builder):
    body = """
        int32_t *first, *second, *table, grid[] = {0, 1, 2, 3, 4, 5, 6, 7, 8};
        int64_t n, m, stride, offset, rank, sizes[12];
        float half;
        bool flag;
        int8_t in[] = {100, 3}, out[2];
        OK(demo_several(ctx, 3, 0.1f, in, &first, &n, &second, &m, &table, &half, &flag, out));
        assert(n == 3 && m == 3 && first != second && first[1] == 9 && second[1] == 9);
        assert(table[1] == 6 && half == 0x1.998p-4f && flag && out[0] == -56 && out[1] == 6);
        free(first), free(second), free(table);

        OK(demo_column(ctx, grid, 2, 4, 1, &first, &n, &stride, &offset));
        assert(n == 2 && first[offset] == 3 && first[offset + stride] == 7);
        free(first);
        OK(demo_any_rank(ctx, grid, 2, (int64_t[]){2, 4}, &first, &rank, sizes));
        assert(rank == 2 && sizes[1] == 4 && first != grid && first[7] == 7);
        free(first);

        assert(demo_column(ctx, grid, -1, 4, 0, &first, &n, &stride, &offset));
        puts(gpuspv_error(ctx));
        assert(demo_column(ctx, grid, 3, INT64_MAX, 0, &first, &n, &stride, &offset));
        puts(gpuspv_error(ctx));
        assert(demo_column(ctx, NULL, 2, 4, 0, &first, &n, &stride, &offset));
        puts(gpuspv_error(ctx));
        assert(demo_column(ctx, grid, 2, 4, 0, &first, NULL, &stride, &offset));
        puts(gpuspv_error(ctx));
        assert(demo_any_rank(ctx, grid, 13, sizes, &first, &rank, sizes));
        puts(gpuspv_error(ctx));
    """
    assert lines_of(builder.build(RESULTS, body)) == [
        "a memref has the negative size -1",
        "a memref's sizes, strides and offset lead outside any memory",
        "a memref's pointer is null",
        "the parameter result0_size0 is null",
        "arg0 needs a rank from 0 to 12, and that many sizes",
    ]


FAULTS = r"""
func.func private @inner(%fault: index, %outer: memref<4xi32>) {
  %c0 = arith.constant 0 : index
  %c4 = arith.constant 4 : index
  %own = memref.alloc() : memref<4xi32>
  %local = memref.alloca() : memref<4xi32>
  scf.index_switch %fault
  case 0 {
    %never = arith.cmpi ne, %fault, %c0 : index
    cf.assert %never, "100%s \"sure\" ??/ */"
    scf.yield
  }
  case 1 {
    %past = memref.load %own[%c4] : memref<4xi32>
    scf.yield
  }
  case 2 {
    memref.dealloc %outer : memref<4xi32>
    %reuses_the_record = memref.alloc() : memref<4xi32>
    %stale = memref.load %outer[%c0] : memref<4xi32>
    scf.yield
  }
  case 3 {
    memref.dealloc %own : memref<4xi32>
    memref.dealloc %own : memref<4xi32>
    scf.yield
  }
  case 4 {
    %none = arith.subi %fault, %c4 : index
    scf.for %i = %c0 to %c4 step %none {}
    scf.yield
  }
  case 5 {
    %longer = memref.alloc(%fault) : memref<?xi32>
    memref.copy %longer, %own : memref<?xi32> to memref<4xi32>
    scf.yield
  }
  default {}
  return
}
func.func @run(%fault: index) -> (memref<4xi32>, memref<4xi32>) {
  %outer = memref.alloc() : memref<4xi32>
  call @inner(%fault, %outer) : (index, memref<4xi32>) -> ()
  return %outer, %outer : memref<4xi32>, memref<4xi32>
}
"""

FAILING_HEAP = """
static int until_failure = -1;
void *__real_calloc(size_t count, size_t size);
void *__wrap_calloc(size_t count, size_t size) {
    return until_failure-- == 0 ? NULL : __real_calloc(count, size);
}
void *__real_malloc(size_t size);
void *__wrap_malloc(size_t size) { return until_failure-- == 0 ? NULL : __real_malloc(size); }
"""
WRAPPED = ["-Wl,--wrap=calloc,--wrap=malloc"]


def test_a_failing_call_says_why_and_frees_what_it_allocated(builder):
    body = """
        int32_t *a, *b;
        for (int fault = 0; fault < 6; ++fault) {
            assert(demo_run(ctx, fault, &a, &b) == GPUSPV_ERROR_PROGRAM);
            puts(gpuspv_error(ctx));
        }
        int refusals = 0;
        for (;; ++refusals) {
            until_failure = refusals;
            const gpuspv_status status = demo_run(ctx, 6, &a, &b);
            if (status == GPUSPV_OK) break;
            assert(status == GPUSPV_ERROR_MEMORY);
        }
        assert(refusals == 5); /* three records, and the two blocks that are touched */
        free(a), free(b);
    """
    assert lines_of(builder.build(FAULTS, body, FAILING_HEAP, WRAPPED)) == [
        'assertion failed: 100%s "sure" ??/ */',
        "out of bounds: 4 bytes at byte 16 of an allocation of 16",
        "a memref is used after it was freed",
        "a memref is used after it was freed",
        "the step of a loop is not positive",
        "a copy's source and target have different shapes",
    ]


def test_a_large_table_keeps_its_values_and_takes_writes(builder):
    data = b"".join(number.to_bytes(4, "little") for number in range(70_000)).hex()
    text = f"""
        memref.global "private" @table : memref<70000xi32> = dense<"0x{data}"> {{alignment = 64}}
        func.func @main() {{
          %table = memref.get_global @table : memref<70000xi32>
          %last = arith.constant 69999 : index
          %one = arith.constant 1 : i32
          %old = memref.atomic_rmw addi %one, %table[%last] : (i32, memref<70000xi32>) -> i32
          vector.print %old : i32
          return
        }}
    """
    assert lines_of(builder.build(text, "OK(demo_main(ctx));" * 2)) == ["69999", "70000"]


def test_an_alloca_lasts_one_iteration(builder):
    text = """
        func.func @main() {
          affine.for %i = 0 to 1000 {
            %scratch = memref.alloca() : memref<index>
            memref.store %i, %scratch[] : memref<index>
          }
          return
        }
    """
    # One block for each iteration, and one record that they all use in turn.
    body = "until_failure = 1001; OK(demo_main(ctx)); assert(until_failure == 0);"
    assert lines_of(builder.build(text, body, FAILING_HEAP, WRAPPED)) == []


EXTERNALS = """
func.func private @iota(index) -> (i8, memref<?xf32>, f64)
func.func private @total(memref<*xf32>, i1) -> f32
func.func private @erase_rank(memref<?xf32>) -> memref<*xf32>
func.func private @printI64(i64)
func.func @main() {
  %c3 = arith.constant 3 : index
  %true = arith.constant true
  %tag, %values, %more = call @iota(%c3) : (index) -> (i8, memref<?xf32>, f64)
  %any = call @erase_rank(%values) : (memref<?xf32>) -> memref<*xf32>
  %total = call @total(%any, %true) : (memref<*xf32>, i1) -> f32
  vector.print %tag : i8
  vector.print %more : f64
  vector.print %total : f32
  memref.dealloc %values : memref<?xf32>
  return
}
"""

DESCRIPTOR = "typedef struct { float *allocated, *aligned; int64_t offset, size, stride; } row;"


def test_external_functions_follow_the_c_interface(builder):
    above = """
        typedef struct { int64_t rank; row *descriptor; } unranked;
        typedef struct { int8_t tag; row values; double more; } iota_results;
        void _mlir_ciface_iota(iota_results *results, int64_t n) {
            float *block = malloc((n + 1) * sizeof *block);
            for (int i = 0; i < n; ++i) block[i + 1] = i + 1.0f;
            *results = (iota_results){-3, {block, block + 1, 0, n, 1}, 2.5};
        }
        void _mlir_ciface_erase_rank(unranked *result, row *values) {
            *result = (unranked){1, memcpy(malloc(sizeof *values), values, sizeof *values)};
        }
        float _mlir_ciface_total(unranked *any, bool negate) {
            float sum = 0;
            assert(any->rank == 1);
            for (int i = 0; i < any->descriptor->size; ++i) sum += any->descriptor->aligned[i];
            return negate ? -sum : sum;
        }
    """
    assert lines_of(builder.build(EXTERNALS, above=DESCRIPTOR + above)) == ["-3", "2.5", "-6"]


DISPATCHES = r"""
func.func @main(%ctx: !disc_ral.context, %m: memref<2x?xbf16>) -> memref<?xf32> {
  %n = arith.constant 2 : index
  %half = arith.constant 1.0 : f16
  %r:2 = "disc_ral.dispatch"(%ctx, %n, %half, %m)
      {backend_config = "cpu", call_target_name = "t", has_side_effect = false}
      : (!disc_ral.context, index, f16, memref<2x?xbf16>) -> (i32, memref<?xf32>)
  vector.print %r#0 : i32
  "disc_ral.dispatch"(%ctx) {device = "gpu", backend_config = "a \"b\"", call_target_name = "*/é"}
      : (!disc_ral.context) -> ()
  "disc_ral.dispatch"(%ctx) {device = "gpu", backend_config = "c", call_target_name = "*/é"}
      : (!disc_ral.context) -> ()
  return %r#1 : memref<?xf32>
}
"""
KEY = "t___cpu___pvoid_i64_f16_m2df16___i32_m1df32"


def test_a_dispatch_passes_its_key_and_slots(builder):
    above = """
        static gpuspv_status t(gpuspv_context *ctx, void **args, void *user) {
            assert(*(void **)args[0] == ctx && *(void **)args[4] == user);
            assert(*(int64_t *)args[1] == 2 && *(uint16_t *)args[2] == 0x3c00);
            for (int i = 5; i < 10; ++i) printf("%d ", (int)*(int64_t *)args[i]);
            float *block = calloc(2, sizeof *block);
            block[1] = 4;
            *(int32_t *)args[10] = -8;
            *(row *)args[11] = (row){block, block, 0, 2, 1};
            return GPUSPV_OK;
        }
        static gpuspv_status echo(gpuspv_context *ctx, void **args, void *user) {
            (void)ctx, (void)user;
            puts(*(const char **)args[1]);
            return GPUSPV_OK;
        }
    """
    body = f"""
        uint16_t halves[6];
        float *result;
        int64_t size;
        assert(demo_main(ctx, halves, 3, &result, &size) == GPUSPV_ERROR_UNKNOWN_KEY);
        assert(strstr(gpuspv_error(ctx), "{KEY}"));
        OK(gpuspv_register(ctx, "{KEY}", t, halves));
        OK(gpuspv_register(ctx, "*/é___gpu___pvoid_pvoid___void", echo, NULL));
        OK(demo_main(ctx, halves, 3, &result, &size));
        assert(size == 2 && result[1] == 4);
        free(result);
    """
    program = builder.build(DISPATCHES, body, DESCRIPTOR + above)
    assert lines_of(program, "vulkan") == ["0 2 3 3 1 -8", 'a "b"', "c"]


def test_each_key_exists_once(tmp_path):
    assert write_glue(DISPATCHES, tmp_path).read_text().count("___gpu___") == 1


@pytest.mark.parametrize(
    "name", ["int", "a b", r"*/ \22 ??/ \0A", "größe", "1", "x" * 5000], ids=len
)
def test_any_symbol_stays_harmless_text(builder, name):
    text = f"""
        memref.global "private" @"{name}." : memref<i32> = dense<4>
        func.func private @"{name}_"() -> i32 {{
          %global = memref.get_global @"{name}." : memref<i32>
          %value = memref.load %global[] : memref<i32>
          %true = arith.constant true
          cf.assert %true, "{name}"
          return %value : i32
        }}
        func.func private @"{name}-"() -> i32 {{
          %value = call @"{name}_"() : () -> i32
          return %value : i32
        }}
        func.func @"{name}"() {{ return }}
        func.func @main() {{
          %value = call @"{name}-"() : () -> i32
          vector.print %value : i32
          return
        }}
    """
    assert lines_of(builder.build(text)) == ["4"]
