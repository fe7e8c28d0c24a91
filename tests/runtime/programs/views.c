/* Scenarios for views. */
#include "checks.h"
#include "spy.h"

static gpuspv_buffer *view_of(gpuspv_buffer *buffer, size_t offset, size_t bytes)
{
    gpuspv_buffer *view;
    OK(gpuspv_view(ctx, buffer, offset, bytes, &view));
    EXPECT(gpuspv_size(view) == bytes);
    return view;
}

static size_t below(size_t limit)
{
    static uint32_t state = 1;
    state = state * 1664525 + 1013904223;
    return (state >> 8) % limit;
}

/* Random transfers on views of views, at any byte, beside the same on an array. */
static void view_transfers(void)
{
    enum {
        BYTES = 600,
        VIEWS = 12
    };
    unsigned char model[BYTES] = {0}, data[BYTES];
    gpuspv_buffer *views[VIEWS];
    unsigned char *places[VIEWS] = {model};
    open_device();
    OK(gpuspv_alloc(ctx, BYTES, &views[0]));
    OK(gpuspv_write(ctx, views[0], 0, model, BYTES));
    for (size_t i = 1; i < VIEWS; i++) {
        const size_t parent = below(i), room = gpuspv_size(views[parent]), skip = below(room / 4);
        views[i] = view_of(views[parent], skip, room - skip - below(room / 8));
        places[i] = places[parent] + skip;
    }
    for (int round = 0; round < 400; round++) {
        const size_t to = below(VIEWS), from = below(VIEWS), at = below(40), from_at = below(40);
        const size_t period = 1 + below(8), bytes = period * below(9);
        for (size_t i = 0; i < bytes + period; i++) {
            data[i] = (unsigned char)(round % 2 ? below(256) : (size_t)round + i % 2);
        }
        if (round % 3 == 0) {
            OK(gpuspv_write(ctx, views[to], at, data, bytes));
            memcpy(places[to] + at, data, bytes);
        } else if (round % 3 == 1) {
            OK(gpuspv_copy(ctx, views[to], at, views[from], from_at, bytes));
            memmove(places[to] + at, places[from] + from_at, bytes);
        } else {
            OK(gpuspv_fill(ctx, views[to], at, bytes, data, period));
            for (size_t i = 0; i < bytes; i++) {
                places[to][at + i] = data[i % period];
            }
        }
        const size_t seen = round % 2 ? 0 : from;
        OK(gpuspv_read(ctx, views[seen], 0, data, gpuspv_size(views[seen])));
        EXPECT(memcmp(data, places[seen], gpuspv_size(views[seen])) == 0);
    }
    EXPECT(spy_calls("vkCmdFillBuffer") + spy_calls("clEnqueueFillBuffer") > 20);
}

static void view_lifetimes(void)
{
    int32_t value;
    open_device();
    gpuspv_buffer *whole = counting(0, 64), *part = view_of(whole, 12, 100);
    gpuspv_buffer *inner = view_of(part, 8, 8);
    OK(gpuspv_free(ctx, whole));
    OK(gpuspv_free(ctx, part));
    REFUSED(gpuspv_read(ctx, whole, 0, &value, sizeof value), "was freed");
    REFUSED(gpuspv_free(ctx, whole), "was freed");
    gpuspv_buffer *later = counting(1000, 64); /* It must not get the memory of `whole`. */
    EXPECT(element(inner, 1) == 6);
    const long blocks = spy.live_blocks;
    OK(gpuspv_free(ctx, inner));
    EXPECT(spy.live_blocks == blocks - 2);
    for (size_t i = 0; i < 20; i++) {
        view_of(later, i, 4); /* Closing frees these, in any order. */
    }
}

/* At each offset, also where a view overlaps another argument or has outlived its buffer. */
static void view_launches(void)
{
    open_device();
    for (int32_t skip = 0; skip < 70; skip += 3) {
        gpuspv_buffer *whole = counting(0, 100), *rest = view_of(whole, 4 * (size_t)skip, 96);
        gpuspv_buffer *x = view_of(rest, 0, 32), *y = view_of(rest, 36, 32);
        OK(gpuspv_free(ctx, whole));
        OK(demo_k_step(ctx, ONE, 10, x, 8, y, 8));
        OK(demo_k_step(ctx, ONE, 1, x, 1, rest, 1));
        OK(gpuspv_free(ctx, x));
        OK(gpuspv_free(ctx, y));
        EXPECT(element(rest, 0) == 3 * skip && element(rest, 8) == skip + 8);
        EXPECT(element(rest, 9) == 2 * (skip + 9) + 10 * skip);
        EXPECT(element(rest, 16) == 2 * (skip + 16) + 10 * (skip + 7));
        EXPECT(element(rest, 17) == skip + 17);
        OK(gpuspv_free(ctx, rest));
    }
}

static void view_refusals(void)
{
    int32_t values[4] = {0};
    gpuspv_context *other;
    open_device();
    OK(gpuspv_open(GPUSPV_API_ANY, &other));
    gpuspv_buffer *whole = counting(0, 8), *part = view_of(whole, 4, 8), *none = whole;
    REFUSED(gpuspv_view(ctx, whole, 4, 32, &none), "past the end of a buffer of 32 bytes");
    EXPECT(none == NULL);
    REFUSED(gpuspv_view(ctx, part, 4, 8, &none), "past the end of a buffer of 8 bytes");
    REFUSED(gpuspv_view(ctx, whole, SIZE_MAX, 2, &none), "past the end");
    REFUSED(gpuspv_view(ctx, whole, 2, SIZE_MAX, &none), "past the end");
    REFUSED(gpuspv_view(ctx, NULL, 0, 0, &none), "null");
    REFUSED(gpuspv_view(ctx, whole, 0, 0, NULL), "null");
    EXPECT(gpuspv_view(NULL, whole, 0, 0, &none) == GPUSPV_ERROR_ARGUMENT);
    EXPECT(gpuspv_view(other, whole, 0, 0, &none) == GPUSPV_ERROR_ARGUMENT);
    REFUSED(gpuspv_write(ctx, part, 0, values, 12), "past the end");
    REFUSED(gpuspv_fill(ctx, part, 8, 4, values, 4), "past the end");
    REFUSED(gpuspv_copy(ctx, whole, 0, part, 0, 12), "past the end");
    REFUSED(demo_k_step(ctx, ONE, 1, part, 3, whole, 3), "too small");
    REFUSED(demo_k_step(ctx, ONE, 1, view_of(whole, 2, 8), 2, whole, 2), "multiple");
    OK(gpuspv_write(ctx, view_of(whole, 32, 0), 0, NULL, 0));
    EXPECT(element(whole, 3) == 3);
    gpuspv_close(other);
}

const scenario view_scenarios[] = {
    {"view_transfers", view_transfers},
    {"view_lifetimes", view_lifetimes},
    {"view_launches", view_launches},
    {"view_refusals", view_refusals},
    {NULL, NULL},
};
