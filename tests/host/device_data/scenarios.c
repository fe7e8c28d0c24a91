/* Scenarios for functions.mlir. The linker leads the runtime's calls through the wrappers here. */
#include "engine.h"
#include "gpuspv_interop.h"

#include <pthread.h>

static struct {
    size_t up, down, reads, waits, fills, allocations;
} seen;

static long live_blocks, until_failure = -1;

static bool fails_now(void)
{
    return until_failure-- == 0;
}

#define WRAP(name, note, parameters, ...)                                          \
    gpuspv_status __real_##name parameters;                                        \
    gpuspv_status __wrap_##name parameters                                         \
    {                                                                              \
        note;                                                                      \
        return fails_now() ? gpuspv_fail(c, GPUSPV_ERROR_MEMORY, "injected fault") \
                           : __real_##name(__VA_ARGS__);                           \
    }

typedef gpuspv_context context;
typedef gpuspv_buffer buffer;

/* clang-format off */
WRAP(gpuspv_write, seen.up += n, (context *c, buffer *b, size_t at, const void *host, size_t n),
     c, b, at, host, n)
WRAP(gpuspv_read, (seen.down += n, seen.reads++),
     (context *c, buffer *b, size_t at, void *host, size_t n), c, b, at, host, n)
WRAP(gpuspv_fill, seen.fills++,
     (context *c, buffer *b, size_t at, size_t n, const void *p, size_t m), c, b, at, n, p, m)
WRAP(gpuspv_alloc, seen.allocations++, (context *c, size_t n, buffer **b), c, n, b)
WRAP(gpuspv_wait, seen.waits++, (context *c), c)
/* clang-format on */

void *__real_malloc(size_t bytes), *__real_calloc(size_t count, size_t bytes);
void *__real_realloc(void *block, size_t bytes), __real_free(void *block);

static void *counted(void *block)
{
    live_blocks += block != NULL;
    return block;
}

void *__wrap_malloc(size_t bytes)
{
    return fails_now() ? NULL : counted(__real_malloc(bytes));
}

void *__wrap_calloc(size_t count, size_t bytes)
{
    return fails_now() ? NULL : counted(__real_calloc(count, bytes));
}

void *__wrap_realloc(void *block, size_t bytes)
{
    return block ? __real_realloc(block, bytes) : __wrap_malloc(bytes);
}

void __wrap_free(void *block)
{
    live_blocks -= block != NULL;
    __real_free(block);
}

/* Prints what has happened since the last report. */
static void report(const char *what)
{
    printf("%s: %zu up, %zu down, %zu allocations, %zu waits\n", what, seen.up, seen.down,
           seen.allocations, seen.waits + seen.reads);
    memset(&seen, 0, sizeof seen);
}

static buffer *filled(context *ctx, size_t count, int32_t value)
{
    buffer *made;
    OK(gpuspv_alloc(ctx, count * sizeof value, &made));
    OK(gpuspv_fill(ctx, made, 0, count * sizeof value, &value, sizeof value));
    memset(&seen, 0, sizeof seen);
    return made;
}

static int32_t element(context *ctx, buffer *words, size_t position)
{
    int32_t value;
    OK(__real_gpuspv_read(ctx, words, position * sizeof value, &value, sizeof value));
    return value;
}

static void steps_with_pointers(context *ctx)
{
    static const int32_t x[] = {1, 1, 1, 1}; /* A write to this would crash. */
    for (int step = 0; step < 3; ++step) {
        int32_t *total;
        int64_t size;
        OK(demo_step(ctx, (int32_t *)x, 4, &total, &size));
        printf("%d ", total[3]);
        free(total);
        report("step");
    }
}

static void steps_with_buffers(context *ctx)
{
    buffer *x = filled(ctx, 4, 1), *total;
    for (int step = 0; step < 3; ++step) {
        int64_t size;
        OK(gpuspv_queue_demo_step(ctx, x, 4, &total, &size));
        assert(size == 4 && gpuspv_size(total) == 16);
        printf("%d ", element(ctx, total, 3));
        OK(gpuspv_free(ctx, total));
        report("step");
    }
    OK(gpuspv_queue_demo_remember(ctx, x, 4));
    report("zeros");
    OK(gpuspv_queue_demo_scratch(ctx, x, 4));
    assert(seen.fills == 0 && element(ctx, x, 0) == 2);
}

static void kept_results(context *ctx)
{
    buffer *x = filled(ctx, 4, 0), *totals[100];
    int64_t size;
    for (int step = 0; step < 100; ++step) {
        OK(gpuspv_queue_demo_step(ctx, x, 4, &totals[step], &size));
    }
    for (int step = 0; step < 100; ++step) {
        assert(element(ctx, totals[step], 0) == 102 + 2 * step);
    }
}

static int32_t step_and_peek(context *stepper, context *peeker)
{
    context *ctx = stepper;
    int32_t x[] = {0, 0, 0, 0}, *total, last;
    int64_t size;
    OK(demo_step(stepper, x, 4, &total, &size));
    free(total);
    OK(demo_peek(ctx = peeker, &last));
    return last;
}

static void shared_global(context *ctx)
{
    context *other;
    int32_t x[] = {0, 0, 0, 0}, *total, last;
    int64_t size;
    OK(gpuspv_open(GPUSPV_API_ANY, &other));
    assert(step_and_peek(ctx, NULL) == 408);
    assert(step_and_peek(ctx, other) == 416);
    assert(step_and_peek(other, ctx) == 424);
    OK(demo_step(other, x, 4, &total, &size));
    free(total);
    OK(demo_poke(ctx, 7));
    gpuspv_close(other);
    OK(demo_peek(NULL, &last));
    OK(demo_step(ctx, x, 4, &total, &size));
    assert(last == 432 && total[0] == 9 && total[3] == 440);
    free(total);
}

enum {
    THREAD_STEPS = 150
};

/* Between its steps, a thread goes on using its context, from which the other fetches the global.
 */
static void *step_and_work(void *unused)
{
    context *ctx = NULL;
    for (int step = 0; step < THREAD_STEPS; ++step) {
        int32_t x[] = {0, 0, 0, 0}, *total;
        int64_t size;
        if (step % 50 == 0) {
            gpuspv_close(ctx);
            OK(gpuspv_open(GPUSPV_API_ANY, &ctx));
        }
        OK(demo_step(ctx, x, 4, &total, &size));
        free(total);
        for (int32_t value = 0; value < 4; ++value) {
            buffer *own = filled(ctx, 4, value);
            assert(element(ctx, own, 3) == value);
            OK(gpuspv_free(ctx, own));
        }
    }
    gpuspv_close(ctx);
    return unused;
}

static void global_in_threads(context *ctx)
{
    pthread_t other;
    int32_t last;
    assert(pthread_create(&other, NULL, step_and_work, NULL) == 0);
    step_and_work(NULL);
    assert(pthread_join(other, NULL) == 0);
    OK(demo_peek(ctx, &last));
    assert(last == 400 + 2 * THREAD_STEPS * 8);
}

static void host_accesses(context *ctx)
{
    static int32_t words[1 << 14];
    int32_t sum;
    OK(demo_rows(ctx, words, 1024));
    assert(words[0] == 16 && words[768] == 2);
    report("rows");
    OK(gpuspv_queue_demo_rows(ctx, filled(ctx, 1024, 0), 1024));
    report("rows on the device");

    for (int i = 0; i < 1 << 14; ++i) {
        words[i] = 1;
    }
    OK(demo_sweep(ctx, words, 1 << 14, &sum));
    assert(sum == 14 << 13 && words[0] == 10 && words[(1 << 14) - 1] == 4);
    assert(seen.down <= 2 * sizeof words && seen.up <= 2 * sizeof words);
}

static void far_view(context *ctx)
{
    int32_t x[] = {1, 2, 3, 4};
    OK(demo_far(ctx, x));
    assert(x[0] == 2 && x[3] == 8 && seen.up == sizeof x && seen.down == sizeof x);
}

static void misuse(context *ctx)
{
    context *other;
    buffer *x = filled(ctx, 4, 1), *freed = filled(ctx, 4, 1), *odd, *total;
    int64_t size;
    OK(gpuspv_open(GPUSPV_API_ANY, &other));
    OK(gpuspv_view(ctx, x, 1, 12, &odd));
    buffer *const wrong[] = {NULL, filled(other, 4, 1), filled(ctx, 3, 1), freed};
    OK(gpuspv_free(ctx, freed));
    for (size_t i = 0; i < sizeof wrong / sizeof *wrong; ++i) {
        assert(gpuspv_queue_demo_step(ctx, wrong[i], 4, &total, &size) == GPUSPV_ERROR_ARGUMENT);
        puts(gpuspv_error(ctx));
    }
    assert(gpuspv_queue_demo_step(ctx, x, 4, NULL, &size) == GPUSPV_ERROR_ARGUMENT);
    assert(gpuspv_queue_demo_step(ctx, x, -1, &total, &size) == GPUSPV_ERROR_ARGUMENT);
    assert(gpuspv_queue_demo_step(NULL, x, 4, &total, &size) == GPUSPV_ERROR_ARGUMENT);
    assert(gpuspv_queue_demo_remember(ctx, odd, 3) == GPUSPV_ERROR_ARGUMENT);
    OK(gpuspv_queue_demo_step(ctx, x, 4, &total, &size));
    assert(element(ctx, total, 0) == 103);
    gpuspv_close(other);
}

/* Each allocation and transfer fails in turn. A step either fails or gives the right total. */
static void failures(context *warm)
{
    int refusals = 0;
    (void)warm;
    for (long turn = 0;; ++turn) {
        const long blocks = live_blocks;
        context *ctx;
        int32_t x[] = {1, 1, 1, 1}, *total = NULL;
        buffer *queued = NULL;
        int64_t size;
        OK(demo_poke(ctx = NULL, 0));
        OK(gpuspv_open(GPUSPV_API_ANY, &ctx));
        buffer *ones = filled(ctx, 4, 1);
        until_failure = turn;
        gpuspv_status status = demo_step(ctx, x, 4, &total, &size);
        if (status == GPUSPV_OK) {
            assert(total[0] == 3);
            free(total);
            status = gpuspv_queue_demo_step(ctx, ones, 4, &queued, &size);
        }
        const bool injected = until_failure < 0;
        until_failure = -1;
        assert(status == GPUSPV_OK ? element(ctx, queued, 0) == 6 : gpuspv_error(ctx)[0] != '\0');
        refusals += status != GPUSPV_OK;
        gpuspv_close(ctx);
        assert(live_blocks == blocks);
        if (!injected) {
            assert(status == GPUSPV_OK && refusals > 20);
            return;
        }
    }
}

static void recording(context *ctx)
{
    const VkDeviceCreateInfo plain = {.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO};
    engine e = engine_start(plain);
    const gpuspv_vulkan_device device = {e.instance,     e.physical_device,  e.device, e.queue,
                                         e.queue_family, ENGINE_API_VERSION, &plain};
    OK(gpuspv_vulkan_adopt(&device, NULL, &ctx));
    buffer *x = filled(ctx, 4, 1), *recorded, *direct;
    gpuspv_recording *frame;
    int32_t last;
    int64_t size;
    engine_begin(&e);
    OK(gpuspv_vulkan_begin_recording(ctx, e.commands));
    OK(gpuspv_queue_demo_poke(ctx, 50));
    OK(gpuspv_queue_demo_step(ctx, x, 4, &recorded, &size));
    assert(gpuspv_queue_demo_peek(ctx, &last) == GPUSPV_ERROR_ARGUMENT);
    puts(gpuspv_error(ctx));
    OK(gpuspv_vulkan_end_recording(ctx, &frame));
    engine_end(&e);

    /* The constant is there although the command buffer has not run. */
    OK(gpuspv_queue_demo_step(ctx, x, 4, &direct, &size));
    for (int run = 0; run < 2; ++run) {
        OK(gpuspv_wait(ctx));
        engine_run(&e);
        OK(demo_peek(ctx, &last));
        printf("%d %d %d\n", element(ctx, recorded, 0), element(ctx, recorded, 3), last);
    }
    assert(element(ctx, direct, 0) == 103 && element(ctx, direct, 3) == 409);
    OK(gpuspv_vulkan_release_recording(ctx, frame));
    gpuspv_close(ctx);
    engine_stop(&e);
}

static void run_scenario(context *ctx, const char *name)
{
#define SCENARIO(function)  \
    {                       \
        #function, function \
    }
    static const struct {
        const char *name;
        void (*run)(context *ctx);
    } scenarios[] = {
        SCENARIO(steps_with_pointers),
        SCENARIO(steps_with_buffers),
        SCENARIO(kept_results),
        SCENARIO(shared_global),
        SCENARIO(global_in_threads),
        SCENARIO(host_accesses),
        SCENARIO(far_view),
        SCENARIO(misuse),
        SCENARIO(failures),
        SCENARIO(recording),
    };
    size_t chosen = 0;
    while (strcmp(scenarios[chosen].name, name) != 0) {
        ++chosen;
    }
    memset(&seen, 0, sizeof seen);
    scenarios[chosen].run(ctx);
}
