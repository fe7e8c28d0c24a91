/* Printing, filling and comparing memrefs for MLIR's test programs. */
#include "gpuspv_host_internal.h"

#include <time.h>

#include "gpuspv_host_helpers.h"

gpuspv_array gpuspv_array_of(gpuspv_scalar scalar, size_t bytes, int64_t rank, const void *argument)
{
    gpuspv_array array = {.scalar = scalar, .unranked = rank < 0};
    if (array.unranked) {
        const gpuspv_unranked *unranked = argument;
        rank = unranked->rank;
        argument = unranked->descriptor;
    }
    array.layout = gpuspv_described(bytes, rank, argument, &array.aligned);
    return array;
}

/* ---- Elements ---- */

typedef union any_bits {
    uint8_t of8;
    uint16_t of16;
    uint32_t of32;
    uint64_t of64;
} any_bits;

static uint64_t read_bits(const gpuspv_array *array, const int64_t *indices)
{
    const size_t bytes = array->layout.element_bytes;
    any_bits bits = {.of64 = 0};
    memcpy(&bits, gpuspv_element(&array->layout, array->aligned, indices), bytes);
    return bytes == 1 ? bits.of8 : bytes == 2 ? bits.of16 : bytes == 4 ? bits.of32 : bits.of64;
}

static void write_bits(const gpuspv_array *array, const int64_t *indices, uint64_t value)
{
    const size_t bytes = array->layout.element_bytes;
    any_bits bits = {.of64 = value};
    if (bytes == 1) {
        bits.of8 = (uint8_t)value;
    }
    if (bytes == 2) {
        bits.of16 = (uint16_t)value;
    }
    if (bytes == 4) {
        bits.of32 = (uint32_t)value;
    }
    memcpy(gpuspv_element(&array->layout, array->aligned, indices), &bits, bytes);
}

static int64_t as_signed(const gpuspv_array *array, uint64_t bits)
{
    return gpuspv_sign_extend((int64_t)bits, 8 * (int)array->layout.element_bytes);
}

static double decode(const gpuspv_array *array, uint64_t bits)
{
    switch (array->scalar) {
    case GPUSPV_F16:
        return gpuspv_f16_from_bits((uint16_t)bits);
    case GPUSPV_BF16:
        return gpuspv_bf16_from_bits((uint16_t)bits);
    case GPUSPV_F32:
        return gpuspv_f32_from_bits((uint32_t)bits);
    case GPUSPV_F64:
        return gpuspv_f64_from_bits(bits);
    default:
        return (double)as_signed(array, bits);
    }
}

static uint64_t encode(const gpuspv_array *array, double value)
{
    switch (array->scalar) {
    case GPUSPV_F16:
        return gpuspv_f16_bits(gpuspv_round_f16(value, GPUSPV_NEAREST_EVEN));
    case GPUSPV_BF16:
        return gpuspv_bf16_bits(gpuspv_round_bf16(value, GPUSPV_NEAREST_EVEN));
    case GPUSPV_F32:
        return gpuspv_f32_bits((float)value);
    case GPUSPV_F64:
        return gpuspv_f64_bits(value);
    default:
        return (uint64_t)gpuspv_fptosi(value, 64);
    }
}

/* ---- Printing ---- */

static void print_list(const char *name, int64_t count, const int64_t *values)
{
    printf(" %s = [", name);
    for (int64_t i = 0; i < count; ++i) {
        printf("%s%" PRId64, i ? ", " : "", values[i]);
    }
    putchar(']');
}

void gpuspv_print_shape(gpuspv_array array)
{
    const gpuspv_memref *layout = &array.layout;
    printf("%sMemref base@ = %#" PRIxPTR " rank = %" PRId64 " offset = %" PRId64,
           array.unranked ? "Unranked " : "", (uintptr_t)array.aligned, layout->rank,
           layout->offset);
    print_list("sizes", layout->rank, layout->sizes);
    print_list("strides", layout->rank, layout->strides);
}

static void print_element(const gpuspv_array *array, const int64_t *indices)
{
    const uint64_t bits = read_bits(array, indices);
    switch (array->scalar) {
    case GPUSPV_CHARACTER:
        putchar((int)bits);
        break;
    case GPUSPV_SIGNED:
        printf("%" PRId64, as_signed(array, bits));
        break;
    case GPUSPV_UNSIGNED:
        printf("%" PRIu64, bits);
        break;
    default:
        printf("%g", decode(array, bits));
    }
}

static void print_dimension(const gpuspv_array *array, int64_t *indices, int dimension)
{
    const bool innermost = dimension + 1 == array->layout.rank;
    putchar('[');
    for (int64_t i = 0; i < array->layout.sizes[dimension]; ++i) {
        if (i > 0) {
            printf(", %s%*s", innermost ? "" : "\n", dimension + 1, "");
        }
        indices[dimension] = i;
        if (innermost) {
            print_element(array, indices);
        } else {
            print_dimension(array, indices, dimension + 1);
        }
    }
    putchar(']');
}

void gpuspv_print_array(gpuspv_array array)
{
    int64_t indices[GPUSPV_MAX_RANK] = {0};
    gpuspv_print_shape(array);
    puts(" data = ");
    if (array.layout.rank == 0) {
        array.layout.rank = array.layout.sizes[0] = 1;
        array.layout.strides[0] = 0;
    }
    print_dimension(&array, indices, 0);
    putchar('\n');
}

/* ---- Filling ---- */

static void fill_bits(const gpuspv_array *array, uint64_t bits)
{
    int64_t indices[GPUSPV_MAX_RANK] = {0};
    if (gpuspv_is_empty(&array->layout)) {
        return;
    }
    do {
        write_bits(array, indices, bits);
    } while (gpuspv_advance(&array->layout, indices));
}

void gpuspv_fill_floats(gpuspv_array array, double value)
{
    fill_bits(&array, encode(&array, value));
}

void gpuspv_fill_integers(gpuspv_array array, int64_t value)
{
    fill_bits(&array, array.scalar < GPUSPV_F16 ? (uint64_t)value : encode(&array, (double)value));
}

void gpuspv_fill_random(gpuspv_array array, double low, double high, bool whole)
{
    static THREAD_LOCAL uint64_t state = 1;
    int64_t indices[GPUSPV_MAX_RANK] = {0};
    if (gpuspv_is_empty(&array.layout)) {
        return;
    }
    do {
        state = state * 6364136223846793005u + 1442695040888963407u; /* a full-period LCG */
        double value = low + (high - low) * (double)(state >> 11) * 0x1p-53;
        if (whole) {
            value = (double)gpuspv_fptosi(value, 64);
        }
        write_bits(&array, indices, encode(&array, value));
    } while (gpuspv_advance(&array.layout, indices));
}

/* ---- Comparing ---- */

static double magnitude(double value)
{
    return value < 0 ? -value : value;
}

/* Walks each in its own row-major order, until either ends. */
static int64_t count_differences(const gpuspv_array *actual, const gpuspv_array *expected,
                                 double absolute, double relative)
{
    int64_t here[GPUSPV_MAX_RANK] = {0}, there[GPUSPV_MAX_RANK] = {0}, count = 0;
    if (gpuspv_is_empty(&actual->layout) || gpuspv_is_empty(&expected->layout)) {
        return 0;
    }
    do {
        const uint64_t actual_bits = read_bits(actual, here);
        const uint64_t expected_bits = read_bits(expected, there);
        const double got = decode(actual, actual_bits), wanted = decode(expected, expected_bits);
        const double allowed = absolute + relative * magnitude(wanted);
        if (actual->scalar < GPUSPV_F16 && actual->scalar == expected->scalar) {
            count += actual_bits != expected_bits;
        } else {
            count += !(got == wanted || (isfinite(wanted) && magnitude(got - wanted) <= allowed));
        }
    } while (gpuspv_advance(&actual->layout, here) && gpuspv_advance(&expected->layout, there));
    return count;
}

bool gpuspv_allclose(gpuspv_array actual, gpuspv_array expected)
{
    return count_differences(&actual, &expected, 1e-4, 1e-3) == 0;
}

void gpuspv_print_allclose(gpuspv_array actual, gpuspv_array expected)
{
    printf("[ALLCLOSE: %s]\n", gpuspv_allclose(actual, expected) ? "TRUE" : "FALSE");
}

int64_t gpuspv_verify(gpuspv_array actual, gpuspv_array expected)
{
    if (!gpuspv_same_shape(&actual.layout, &expected.layout)) {
        return -1;
    }
    const double relative = actual.scalar == GPUSPV_F64 ? 1e-12 : 1e-6;
    return count_differences(&actual, &expected, 0, relative);
}

int64_t gpuspv_nanoseconds(void)
{
    struct timespec now = {0};
#ifdef TIME_UTC
    timespec_get(&now, TIME_UTC);
#else /* MinGW's default C library predates C11. */
    now.tv_sec = time(NULL);
#endif
    return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}
