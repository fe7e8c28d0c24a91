/* Scenarios for buffers and transfers. */
#include "checks.h"
#include "spy.h"

enum {
    MIB = 1 << 20
};

static void transfers(void)
{
    enum {
        BYTES = 7 * MIB + 3
    };
    unsigned char *model = malloc(BYTES), *got = malloc(BYTES);
    for (size_t i = 0; i < BYTES; i++) {
        model[i] = (unsigned char)(i * 7 + i / 251);
    }
    gpuspv_buffer *a, *b;
    open_device();
    OK(gpuspv_alloc(ctx, BYTES, &a));
    OK(gpuspv_alloc(ctx, BYTES, &b));
    EXPECT(gpuspv_size(a) == BYTES);
    OK(gpuspv_write(ctx, a, 0, model, BYTES));
    OK(gpuspv_copy(ctx, b, 0, a, 0, BYTES));
    OK(gpuspv_write(ctx, a, 0, got, BYTES)); /* must not overtake the copy */

    OK(gpuspv_copy(ctx, b, 5, b, 2, 1001));
    memmove(model + 5, model + 2, 1001);
    OK(gpuspv_copy(ctx, b, 2000, b, 2003, 77));
    memmove(model + 2000, model + 2003, 77);
    OK(gpuspv_write(ctx, b, 11, "abc", 3));
    memcpy(model + 11, "abc", 3);
    OK(gpuspv_fill(ctx, b, 3001, 3 * 100001, "xyz", 3));
    for (size_t i = 0; i < 3 * 100001; i++) {
        model[3001 + i] = (unsigned char)"xyz"[i % 3];
    }
    OK(gpuspv_fill(ctx, b, MIB, 3 * 5000, model + 2 * MIB, 5000));
    for (size_t i = 0; i < 3; i++) {
        memcpy(model + MIB + 5000 * i, model + 2 * MIB, 5000);
    }
    OK(gpuspv_read(ctx, b, 1, got, BYTES - 1));
    EXPECT(memcmp(got, model + 1, BYTES - 1) == 0);
    free(model);
    free(got);
}

static void buffer_refusals(void)
{
    char host[32] = {0};
    gpuspv_context *other;
    gpuspv_buffer *foreign, *empty, *none = (gpuspv_buffer *)host;
    open_device();
    OK(gpuspv_open(GPUSPV_API_ANY, &other));
    OK(gpuspv_alloc(other, 32, &foreign));
    gpuspv_buffer *buffer = counting(0, 4);

    REFUSED(gpuspv_write(ctx, buffer, 1, host, 16), "past the end of a buffer of 16 bytes");
    REFUSED(gpuspv_write(ctx, buffer, SIZE_MAX, host, 2), "past the end");
    REFUSED(gpuspv_read(ctx, buffer, 8, host, SIZE_MAX - 3), "past the end");
    REFUSED(gpuspv_read(ctx, buffer, 17, host, 0), "past the end");
    REFUSED(gpuspv_copy(ctx, buffer, 0, buffer, 12, 8), "past the end");
    REFUSED(gpuspv_copy(ctx, buffer, 12, buffer, 0, 8), "past the end");
    REFUSED(gpuspv_fill(ctx, buffer, 4, 16, host, 4), "past the end");
    REFUSED(gpuspv_fill(ctx, buffer, 0, 6, host, 4), "pattern");
    REFUSED(gpuspv_fill(ctx, buffer, 0, 4, host, 0), "pattern");
    REFUSED(gpuspv_write(ctx, NULL, 0, host, 4), "null");
    REFUSED(gpuspv_write(ctx, buffer, 0, NULL, 4), "null");
    REFUSED(gpuspv_read(ctx, buffer, 0, NULL, 4), "null");
    REFUSED(gpuspv_alloc(ctx, 4, NULL), "null");
    REFUSED(gpuspv_read(ctx, foreign, 0, host, 4), "another context");
    REFUSED(gpuspv_free(ctx, foreign), "another context");
    gpuspv_buffer *stale = counting(0, 4);
    OK(gpuspv_free(ctx, stale));
    REFUSED(gpuspv_read(ctx, stale, 0, host, 4), "was freed");
    REFUSED(demo_k_step(ctx, ONE, 1, stale, 4, buffer, 4), "was freed");
    REFUSED(gpuspv_free(ctx, stale), "was freed");
    EXPECT(gpuspv_free(NULL, buffer) == GPUSPV_ERROR_ARGUMENT);
    FAILS(gpuspv_alloc(ctx, SIZE_MAX, &none), GPUSPV_ERROR_MEMORY, "limit");
    EXPECT(none == NULL);
    EXPECT(gpuspv_wait(NULL) == GPUSPV_ERROR_ARGUMENT && strstr(gpuspv_error(NULL), "null"));

    OK(gpuspv_free(ctx, NULL));
    OK(gpuspv_alloc(ctx, 0, &empty));
    OK(gpuspv_write(ctx, empty, 0, NULL, 0));
    OK(gpuspv_read(ctx, empty, 0, NULL, 0));
    OK(demo_k_step(ctx, ONE, 1, empty, 0, empty, 0));
    EXPECT(element(buffer, 3) == 3);
    expect_usable();
    gpuspv_close(other);
    REFUSED(gpuspv_write(ctx, foreign, 0, host, 4), "another context");
}

/* Each input is overwritten or freed while the launch that reads it is still queued. */
static void call_order(void)
{
    open_device();
    gpuspv_buffer *y = counting(0, 8), *kept = counting(0, 8);
    uint32_t wanted = 0;
    for (int32_t i = 0; i < 700; i++) {
        gpuspv_buffer *x = counting(i, 8 + (size_t)i % 3 * 100);
        OK(demo_k_step(ctx, ONE, 3, x, 8, y, 8));
        OK(gpuspv_free(ctx, x));
        OK(gpuspv_write(ctx, kept, 0, &i, sizeof i));
        OK(demo_k_step(ctx, ONE, 1, kept, 8, y, 8));
        wanted = 2 * (2 * wanted + 3 * (uint32_t)i) + (uint32_t)i;
        if (i % 13 == 0 && i < 200) {
            EXPECT((uint32_t)element(y, 0) == wanted);
        }
    }
    EXPECT((uint32_t)element(y, 0) == wanted);
    OK(demo_k_step(ctx, ONE, 1, kept, 8, y, 8)); /* Closing must cope with queued work. */
}

static void many_buffers(void)
{
    enum {
        COUNT = 6000
    };
    static gpuspv_buffer *buffers[COUNT];
    spy.max_allocations = 40;
    open_device();
    for (int32_t i = 0; i < COUNT; i++) {
        buffers[i] = counting(i, 1 + (size_t)i % 200);
    }
    for (int32_t i = 0; i < COUNT; i += 2) {
        OK(gpuspv_free(ctx, buffers[i]));
        buffers[i] = counting(i, 1 + (size_t)i % 200);
    }
    for (int32_t i = 0; i < COUNT; i += 7) {
        EXPECT(element(buffers[i], (size_t)i % 200) == i + i % 200);
    }
    EXPECT(spy_calls("vkAllocateMemory") <= 40);
}

static void allocation_limit(void)
{
    gpuspv_buffer *first, *second;
    spy.max_allocations = 1;
    open_device();
    OK(gpuspv_alloc(ctx, 40 * MIB, &first));
    FAILS(gpuspv_alloc(ctx, 41 * MIB, &second), GPUSPV_ERROR_MEMORY, "no memory");
    OK(gpuspv_free(ctx, first));
    OK(gpuspv_alloc(ctx, 41 * MIB, &second));
}

/* Large buffers of changing sizes, freed in flight with no wait, must not pile up. */
static void memory_comes_back(void)
{
    open_device();
    gpuspv_buffer *y = counting(0, 8);
    for (size_t i = 0; i < 20; i++) {
        gpuspv_buffer *x;
        OK(gpuspv_alloc(ctx, (100 + i) * MIB, &x));
        OK(demo_k_step(ctx, ONE, 0, x, 8, y, 8));
        OK(gpuspv_free(ctx, x));
        EXPECT(spy_calls("vkAllocateMemory") - spy_calls("vkFreeMemory") <= 5);
    }
    EXPECT(element(y, 1) == 1 << 20);
    EXPECT(spy_calls("vkAllocateMemory") - spy_calls("vkFreeMemory") <= 2);
}

static void freed_memory_is_waited_for(void)
{
    open_device();
    gpuspv_buffer *y = counting(0, 8);
    for (long i = 0; i < 7; i++) {
        gpuspv_buffer *x;
        OK(gpuspv_alloc(ctx, 100 * MIB, &x));
        EXPECT(spy_calls("clWaitForEvents") == i / 3);
        OK(demo_k_step(ctx, ONE, 0, x, 8, y, 8));
        OK(gpuspv_free(ctx, x));
    }
    EXPECT(element(y, 1) == 1 << 7);
}

/* More than the staging memory holds, from one array that changes at once. */
static void small_writes(void)
{
    enum {
        WRITES = 40,
        COUNT = 10000
    };
    static int32_t values[COUNT];
    open_device();
    gpuspv_buffer *all = counting(0, WRITES * COUNT);
    for (int32_t i = 0; i < WRITES; i++) {
        values[0] = values[COUNT - 1] = -i;
        OK(gpuspv_write(ctx, all, (size_t)i * sizeof values, values, sizeof values));
    }
    for (int32_t i = 0; i < WRITES; i++) {
        EXPECT(element(all, (size_t)i * COUNT) == -i);
        EXPECT(element(all, (size_t)i * COUNT + COUNT - 1) == -i);
    }
}

static void report_copies(void)
{
    open_device();
    EXPECT(element(counting(5, 4), 3) == 8);
    printf("%ld copies\n", spy_calls("vkCmdCopyBuffer"));
}

static void report_discrete_copies(void)
{
    spy.discrete = true;
    report_copies();
}

const scenario buffer_scenarios[] = {
    {"transfers", transfers},
    {"buffer_refusals", buffer_refusals},
    {"call_order", call_order},
    {"many_buffers", many_buffers},
    {"allocation_limit", allocation_limit},
    {"memory_comes_back", memory_comes_back},
    {"freed_memory_is_waited_for", freed_memory_is_waited_for},
    {"small_writes", small_writes},
    {"report_copies", report_copies},
    {"report_discrete_copies", report_discrete_copies},
    {NULL, NULL},
};
