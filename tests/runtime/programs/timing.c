/* Scenarios for the timer, the profile, and how long a batch takes. */
#define _POSIX_C_SOURCE 200809L
#include <time.h>

#include "checks.h"
#include "gpuspv_glue.h"
#include "gpuspv_vulkan_api.h"
#include "spy.h"

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static void steps(gpuspv_buffer *x, int count, int64_t groups)
{
    for (int i = 0; i < count; i++) {
        OK(demo_k_step(ctx, ((gpuspv_dim3){groups, 1, 1}), 1, x, 8, x, 8));
    }
}

static void timer(void)
{
    double seconds = 0;
    open_device();
    gpuspv_buffer *x = counting(1, 8);
    REFUSED(gpuspv_stop_timer(ctx, &seconds), "not started");
    EXPECT(gpuspv_start_timer(NULL) == GPUSPV_ERROR_ARGUMENT);
    steps(x, 1, 1); /* still queued when the timer starts */
    const double start = now();
    OK(gpuspv_start_timer(ctx));
    steps(x, 2, 1000);
    REFUSED(gpuspv_stop_timer(ctx, NULL), "null");
    OK(gpuspv_stop_timer(ctx, &seconds));
    EXPECT(seconds > 0 && seconds <= now() - start);
    EXPECT(element(x, 0) == 27);
    REFUSED(gpuspv_stop_timer(ctx, &seconds), "not started");
    for (int i = 0; i < 600; i++) {
        OK(gpuspv_start_timer(ctx)); /* More than a batch has room for. */
    }
    OK(gpuspv_stop_timer(ctx, &seconds));
    OK(gpuspv_start_timer(ctx)); /* Closing copes with one that runs. */
}

static long compilations(void)
{
    return spy_calls("vkCreateComputePipelines") + spy_calls("clBuildProgram") +
           spy_calls("clCreateKernel");
}

static void prepared(void)
{
    EXPECT(gpuspv_prepare(NULL) == GPUSPV_ERROR_ARGUMENT);
    open_device();
    gpuspv_status status = GPUSPV_ERROR_MEMORY;
    for (long turn = 1; status == GPUSPV_ERROR_MEMORY; turn = turn % 60 + 1) {
        spy.countdown = turn;
        status = gpuspv_prepare(ctx);
    }
    spy.countdown = 0;
    OK(status);
    EXPECT(spy.failed != NULL);
    const long before = compilations();
    OK(gpuspv_prepare(ctx));
    expect_usable();
    EXPECT(compilations() == before);
    gpuspv_close(ctx);
    OK(gpuspv_open_with(&(gpuspv_options){.variant = "absent"}, &ctx));
    FAILS(gpuspv_prepare(ctx), GPUSPV_ERROR_UNSUPPORTED, "no variant of module k");
}

static uint32_t timestamp_bits;

POSE(void, vkGetPhysicalDeviceQueueFamilyProperties, VkPhysicalDevice device, uint32_t *count,
     VkQueueFamilyProperties *families)
{
    real_vkGetPhysicalDeviceQueueFamilyProperties(device, count, families);
    families[0].timestampValidBits = timestamp_bits;
}

POSE(void, vkGetPhysicalDeviceProperties, VkPhysicalDevice device, VkPhysicalDeviceProperties *all)
{
    real_vkGetPhysicalDeviceProperties(device, all);
    all->limits.timestampPeriod = 50;
}

/* The counter goes up by 1,000 at each timestamp, and wraps after the second. */
POSE(VkResult, vkGetQueryPoolResults, VkDevice device, VkQueryPool pool, uint32_t first,
     uint32_t count, size_t bytes, void *data, VkDeviceSize stride, VkQueryResultFlags flags)
{
    static uint64_t counter = (UINT64_C(1) << 36) - 2500;
    for (uint32_t i = 0; i < count; i++) {
        ((uint64_t *)data)[i] = (counter += 1000) % (UINT64_C(1) << 36);
    }
    return VK_SUCCESS;
}

static void narrow_timestamps(void)
{
    double seconds;
    USE(vkGetPhysicalDeviceQueueFamilyProperties);
    USE(vkGetPhysicalDeviceProperties);
    USE(vkGetQueryPoolResults);
    timestamp_bits = 36;
    open_device();
    OK(gpuspv_start_timer(ctx));
    OK(gpuspv_stop_timer(ctx, &seconds));
    EXPECT(seconds > 99.9e-6 && seconds < 100.1e-6);
}

static void no_timestamps(void)
{
    USE(vkGetPhysicalDeviceQueueFamilyProperties);
    open_device();
    FAILS(gpuspv_start_timer(ctx), GPUSPV_ERROR_UNSUPPORTED, "no timestamps");
    expect_usable();
}

/* The test knows what this moves and launches. */
static void known_work(void)
{
    const int32_t zero = 0;
    gpuspv_buffer *part;
    open_device();
    gpuspv_buffer *x = counting(1, 100), *out = counting(0, 2);
    OK(gpuspv_view(ctx, x, 40, 40, &part));
    OK(gpuspv_fill(ctx, part, 1, 12, "abc", 3));
    OK(gpuspv_fill(ctx, part, 0, 40, &zero, sizeof zero));
    OK(gpuspv_copy(ctx, part, 0, x, 0, 24));
    steps(x, 1100, 1);
    OK(demo_k_report(ctx, ONE, ONE, 5, out));
    REFUSED(demo_k_step(ctx, ONE, 1, out, 8, out, 8), "too small");
    REFUSED(gpuspv_write(ctx, out, 0, &zero, 12), "past the end");
    EXPECT(element(out, 1) == 5);
}

static void two_contexts(void)
{
    open_device();
    gpuspv_context *first = ctx;
    counting(0, 1);
    open_device();
    counting(0, 2);
    gpuspv_close(first);
    gpuspv_close(ctx);
    open_device();
    counting(0, 3);
}

static gpuspv_status rename_module(gpuspv_context *context, void **args, void *name)
{
    static gpuspv_module renamed;
    renamed = **(const gpuspv_module **)args[GPUSPV_LAUNCH_BLOB];
    renamed.name = name;
    args[GPUSPV_LAUNCH_BLOB] = &(const gpuspv_module *){&renamed};
    return gpuspv_ral_launch(context, args, NULL);
}

static void awkward_name(void)
{
    open_device();
    OK(gpuspv_register(ctx, GPUSPV_LAUNCH_KEY, rename_module, getenv("MODULE_NAME")));
    steps(counting(0, 8), 1, 1);
}

static void report_opening(void)
{
    gpuspv_open(GPUSPV_API_ANY, &ctx);
    puts(gpuspv_error(ctx));
}

/* ---- Batches. Here a dispatch takes `dispatch_seconds`, which pass while the host waits. ---- */

static double dispatch_seconds;
static long batch_sizes[4096], submitted, completed;

POSE(void, vkCmdDispatch, VkCommandBuffer commands, uint32_t x, uint32_t y, uint32_t z)
{
    batch_sizes[submitted]++;
}

POSE(VkResult, vkQueueSubmit, VkQueue queue, uint32_t count, const VkSubmitInfo *info,
     VkFence fence)
{
    submitted++;
    return real_vkQueueSubmit(queue, count, info, fence);
}

static uint64_t posed_clock;

POSE(VkResult, vkWaitForFences, VkDevice device, uint32_t count, const VkFence *fences,
     VkBool32 all, uint64_t timeout)
{
    posed_clock += (uint64_t)(1e9 * dispatch_seconds * (double)batch_sizes[completed++]);
    return real_vkWaitForFences(device, count, fences, all, timeout);
}

uint64_t __real_gpuspv_clock(void);

uint64_t __wrap_gpuspv_clock(void)
{
    return posed_clock ? posed_clock : __real_gpuspv_clock();
}

/* Gives the most dispatches in one batch. */
static long run_batches(gpuspv_buffer *x, int count, int64_t groups, double seconds)
{
    const long first = submitted;
    long most = 0;
    dispatch_seconds = seconds;
    steps(x, count, groups);
    OK(gpuspv_wait(ctx));
    for (long i = first; i < submitted; i++) {
        most = batch_sizes[i] > most ? batch_sizes[i] : most;
    }
    return most;
}

static gpuspv_buffer *open_paced(void)
{
    gpuspv_close(ctx);
    open_device();
    return counting(0, 8);
}

static void batches_keep_within_the_watchdog(void)
{
    USE(vkCmdDispatch);
    USE(vkQueueSubmit);
    USE(vkWaitForFences);
    posed_clock = 1;
    EXPECT(run_batches(open_paced(), 40, 60000, 0.5) == 1);

    /* Few threads with long loops: the first batches are a guess, and the rest are measured. */
    gpuspv_buffer *x = open_paced();
    EXPECT(run_batches(x, 300, 1, 0.1) == 16);
    EXPECT(run_batches(x, 20, 1, 0.1) <= 2);

    /* Quick dispatches fill their batches, even after slow ones. */
    run_batches(x, 100, 1, 2e-6);
    const long before = submitted;
    EXPECT(run_batches(x, 1024, 1, 2e-6) == 256 && submitted == before + 4);
    EXPECT(run_batches(x, 40, 60000, 0.5) <= 2);
}

const scenario timing_scenarios[] = {
    {"timer", timer},
    {"prepared", prepared},
    {"narrow_timestamps", narrow_timestamps},
    {"no_timestamps", no_timestamps},
    {"known_work", known_work},
    {"two_contexts", two_contexts},
    {"awkward_name", awkward_name},
    {"report_opening", report_opening},
    {"batches_keep_within_the_watchdog", batches_keep_within_the_watchdog},
    {NULL, NULL},
};
