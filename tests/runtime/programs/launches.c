/* Scenarios for launches and the RAL entry point. */
#include <pthread.h>
#include <sys/resource.h>

#include "checks.h"
#include "gpuspv_glue.h"
#include "spy.h"

#define DIM(x, y, z) ((gpuspv_dim3){x, y, z})

static long dispatches(void)
{
    return spy_calls("vkCmdDispatch") + spy_calls("clEnqueueNDRangeKernel");
}

static void memref_refusals(gpuspv_buffer *x, gpuspv_buffer *foreign)
{
    const int64_t huge = INT64_C(1) << 62;
    REFUSED(demo_k_step(ctx, ONE, 1, x, 8, x, 9), "k::step: argument 2: the buffer is too small");
    REFUSED(demo_k_step(ctx, ONE, 1, x, -1, x, 8), "argument 1: size 0 is negative (-1)");
    REFUSED(demo_k_step(ctx, DIM(0, 1, 1), 1, x, INT64_MIN, x, 8), "negative");
    REFUSED(demo_k_step(ctx, ONE, 1, x, huge, x, 8), "overflows");
    REFUSED(demo_k_step(ctx, ONE, 1, NULL, 8, x, 8), "argument 1: the buffer is null");
    REFUSED(demo_k_step(ctx, ONE, 1, x, 8, foreign, 8), "another context");
    REFUSED(demo_k_dense(ctx, ONE, x, huge, 4), "overflows");
    REFUSED(demo_k_dense(ctx, ONE, x, INT64_C(1) << 32, INT64_C(1) << 32), "overflows");
    REFUSED(demo_k_dense(ctx, ONE, x, 3, 11), "it has 32 bytes, and the memref needs 33");
    REFUSED(demo_k_strided(ctx, ONE, x, 2, 2, 4, 1, 3), "the memref needs 36");
    REFUSED(demo_k_strided(ctx, ONE, x, 2, 2, -4, 1, 3), "before the buffer");
    REFUSED(demo_k_strided(ctx, ONE, x, 2, 2, INT64_MIN, 1, 3), "before the buffer");
    REFUSED(demo_k_strided(ctx, ONE, x, 2, 2, 1, 1, -1), "offset is negative");
    REFUSED(demo_k_strided(ctx, ONE, x, 3, 2, huge, 1, 0), "overflows");
    REFUSED(demo_k_scratch(ctx, ONE, 1 << 24, x), "bytes of workgroup memory exceed");
    REFUSED(demo_k_scratch(ctx, ONE, -2, x), "negative");
    if (on_vulkan()) {
        REFUSED(demo_k_report(ctx, ONE, ONE, INT64_C(1) << 31, x), "32-bit index");
        REFUSED(demo_k_report(ctx, ONE, ONE, INT32_MIN - INT64_C(1), x), "32-bit index");
        REFUSED(demo_k_strided(ctx, ONE, x, INT64_C(1) << 40, 2, 0, 1, 0), "32-bit index");
    }
}

static gpuspv_status launch_with_other_block(gpuspv_context *context, void **args, void *user)
{
    args[GPUSPV_LAUNCH_BLOCK] = &(int64_t){4};
    return gpuspv_ral_launch(context, args, user);
}

static void shape_refusals(gpuspv_buffer *x)
{
    const gpuspv_device_info *device = gpuspv_device(ctx);
    const int64_t most = INT32_MAX, threads = device->max_threads;
    REFUSED(demo_k_step(ctx, DIM(1, -1, 0), 1, x, 8, x, 8), "the grid's y is negative");
    REFUSED(demo_k_step(ctx, DIM(1, most + 1, 1), 1, x, 8, x, 8), "the grid's y");
    REFUSED(demo_k_step(ctx, DIM(most / 8 + 1, 1, 1), 1, x, 8, x, 8), "2147483647 threads");
    REFUSED(demo_k_step(ctx, DIM(most / 8, most, most), 1, x, 8, x, 8), "more threads than");
    REFUSED(demo_k_step(ctx, DIM(INT64_MAX, 1, 1), 1, x, 8, x, 8), "the grid's x");
    REFUSED(demo_k_report(ctx, ONE, DIM(0, 1, 1), 1, x), "the block's x is 0");
    REFUSED(demo_k_report(ctx, ONE, DIM(1, 1, device->max_block[2] + 1), 1, x), "the block's z");
    REFUSED(demo_k_report(ctx, ONE, DIM(threads / 2, 4, 1), 1, x), "threads");
    if (!on_vulkan()) {
        REFUSED(demo_k_step(ctx, DIM(1, most, 4), 1, x, 8, x, 8), "more workgroups");
    }
    OK(gpuspv_register(ctx, GPUSPV_LAUNCH_KEY, launch_with_other_block, NULL));
    REFUSED(demo_k_step(ctx, ONE, 1, x, 8, x, 8), "the block's x is 4, but the kernel's is 8");
    OK(gpuspv_register(ctx, GPUSPV_LAUNCH_KEY, NULL, NULL));
}

static void launch_refusals(void)
{
    gpuspv_context *other;
    gpuspv_buffer *foreign;
    open_device();
    OK(gpuspv_open(GPUSPV_API_ANY, &other));
    OK(gpuspv_alloc(other, 32, &foreign));
    gpuspv_buffer *x = counting(0, 8);
    memref_refusals(x, foreign);
    shape_refusals(x);
    EXPECT(demo_k_step(NULL, ONE, 1, x, 8, x, 8) == GPUSPV_ERROR_ARGUMENT);
    OK(demo_k_step(ctx, DIM(0, 1, 1), 1, x, 8, x, 8));
    OK(demo_k_report(ctx, DIM(1, 1, 0), DIM(0, 0, 0), 1, x));
    EXPECT(dispatches() == 0);
    expect_usable();
    gpuspv_close(other);
}

static void arguments(void)
{
    open_device();
    gpuspv_buffer *out = counting(0, 8);
    OK(demo_k_strided(ctx, ONE, out, 2, 2, -4, 1, 6));
    EXPECT(element(out, 3) == 7);
    OK(demo_k_placed(ctx, ONE, 41, out));
    EXPECT(element(out, 0) == 41);
    OK(demo_k_scratch(ctx, ONE, 3, out));
    EXPECT(element(out, 0) == 3);
    OK(demo_k_scratch(ctx, ONE, 1000, out));
    EXPECT(element(out, 0) == 1000);
    OK(demo_k_report(ctx, ONE, ONE, INT32_MIN, out));
    EXPECT(element(out, 0) == 1 && element(out, 1) == INT32_MIN);

    /* More launches than the batches in flight hold, each with its own staged values. */
    int32_t lanes[16] = {0};
    for (int32_t i = 1; i <= 1200; i++) {
        lanes[0] = i;
        lanes[3] = 2 * i;
        OK(demo_k_many(ctx, ONE, lanes, lanes, lanes, out));
    }
    EXPECT(element(out, 0) == 1 + 3 * 1200 * 1201 / 2);
}

static void steady_round(gpuspv_buffer **buffers)
{
    for (int i = 0; i < 300; i++) {
        OK(demo_k_step(ctx, ONE, i, buffers[i % 3], 8, buffers[3], 8));
        OK(demo_k_report(ctx, ONE, DIM(1 + i % 2, 1, 1), i, buffers[0]));
    }
    EXPECT(element(buffers[0], 0) == 2 && element(buffers[0], 1) == 299);
}

static void steady_path(void)
{
    open_device();
    gpuspv_buffer *buffers[] = {counting(0, 8), counting(0, 8), counting(0, 8), counting(0, 8)};
    EXPECT(spy_calls("vkCreateShaderModule") + spy_calls("clBuildProgram") == 0);
    steady_round(buffers);
    const long heap_calls = spy.heap_calls, updates = spy_calls("vkUpdateDescriptorSets");
    const long submissions = spy_calls("vkQueueSubmit");
    steady_round(buffers);
    EXPECT(spy.heap_calls == heap_calls);
    EXPECT(spy_calls("vkUpdateDescriptorSets") == updates);
    EXPECT(spy_calls("vkCreateShaderModule") + spy_calls("clBuildProgram") ==
           (on_vulkan() ? 3 : 1));
    EXPECT(on_vulkan() ? spy_calls("vkCreateComputePipelines") == 3
                       : spy_calls("clCreateKernel") == 2);
    EXPECT(spy_calls("vkQueueSubmit") - submissions <= 6);
}

static long peak_kilobytes(void)
{
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_maxrss;
}

static void million(void)
{
    open_device();
    gpuspv_buffer *x = counting(1, 8), *y = counting(0, 8);
    long warm = 0;
    for (int32_t i = 1; i <= 1000000; i++) {
        OK(demo_k_step(ctx, ONE, i, x, 8, y, 8));
        warm = i == 50000 ? peak_kilobytes() : warm;
    }
    uint32_t wanted = 0;
    for (uint32_t i = 1; i <= 1000000; i++) {
        wanted = 2 * wanted + i;
    }
    EXPECT((uint32_t)element(y, 0) == wanted);
    printf("%ld\n", peak_kilobytes() - warm);
}

static void *work_alone(void *unused)
{
    open_device();
    for (int i = 0; i < 50; i++) {
        expect_usable();
    }
    gpuspv_close(ctx);
    EXPECT(spy.live_blocks == 0);
    return unused;
}

static void threads(void)
{
    pthread_t workers[3];
    for (int i = 0; i < 3; i++) {
        EXPECT(pthread_create(&workers[i], NULL, work_alone, NULL) == 0);
    }
    for (int i = 0; i < 3; i++) {
        pthread_join(workers[i], NULL);
    }
}

static gpuspv_status add_user(gpuspv_context *context, void **args, void *user)
{
    (void)context;
    *(int32_t *)args[2] = *(int32_t *)args[1] + *(int32_t *)user;
    return *(int32_t *)args[1] < 0 ? GPUSPV_ERROR_PROGRAM : GPUSPV_OK;
}

static gpuspv_status rename_kernel(gpuspv_context *context, void **args, void *name)
{
    args[GPUSPV_LAUNCH_NAME] = &name;
    return gpuspv_ral_launch(context, args, NULL);
}

static gpuspv_status ral_call(const char *key, void **args)
{
    disc_ral_call(ctx, key, args);
    return gpuspv_ral_status(ctx);
}

static void ral(void)
{
    static const char key[] = "add___cpu___pvoid_i32___i32";
    char copy[sizeof key];
    int32_t in = 2, out = 0;
    void *args[] = {&ctx, &in, &out};
    open_device();
    FAILS(ral_call(key, args), GPUSPV_ERROR_UNKNOWN_KEY, key);
    OK(gpuspv_register(ctx, strcpy(copy, key), add_user, &(int32_t){10}));
    memset(copy, 0, sizeof copy);
    OK(ral_call(key, args));
    EXPECT(out == 12);
    OK(gpuspv_register(ctx, key, add_user, &(int32_t){20}));
    OK(ral_call(key, args));
    EXPECT(out == 22);
    in = -1;
    FAILS(ral_call(key, args), GPUSPV_ERROR_PROGRAM, key);
    OK(gpuspv_register(ctx, key, NULL, NULL));
    FAILS(ral_call(key, args), GPUSPV_ERROR_UNKNOWN_KEY, key);
    REFUSED(ral_call(NULL, args), "null");
    REFUSED(ral_call(GPUSPV_LAUNCH_KEY, NULL), "blob");

    /* A kernel's name need not be the table's own string, nor keep its text. */
    char name[8] = "step";
    gpuspv_buffer *x = counting(1, 8);
    OK(gpuspv_register(ctx, GPUSPV_LAUNCH_KEY, rename_kernel, name));
    OK(demo_k_step(ctx, ONE, 1, x, 8, x, 8));
    EXPECT(element(x, 0) == 3);
    strcpy(name, "absent");
    REFUSED(demo_k_step(ctx, ONE, 1, x, 8, x, 8), "module k has no kernel absent");
}

const scenario launch_scenarios[] = {
    {"launch_refusals", launch_refusals},
    {"arguments", arguments},
    {"steady_path", steady_path},
    {"million", million},
    {"threads", threads},
    {"ral", ral},
    {NULL, NULL},
};
