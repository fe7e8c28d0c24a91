/* Scenarios for what a whole process shares: two drivers at once, and fork(). */
#define _POSIX_C_SOURCE 200809L
#include <sys/wait.h>
#include <unistd.h>

#include "checks.h"
#include "spy.h"

/* Each driver compiles a kernel before the other is loaded or after, and again once both are. */
static void use_both(gpuspv_api first, gpuspv_api second)
{
    OK(gpuspv_open(first, &ctx));
    expect_usable();
    gpuspv_context *earlier = ctx;
    OK(gpuspv_open(second, &ctx));
    expect_usable();
    gpuspv_close(ctx);
    ctx = earlier;
    gpuspv_buffer *out = counting(0, 2);
    OK(demo_k_report(ctx, ONE, ONE, 9, out));
    EXPECT(element(out, 1) == 9);
}

static void vulkan_then_opencl(void)
{
    use_both(GPUSPV_API_VULKAN, GPUSPV_API_OPENCL);
}

static void opencl_then_vulkan(void)
{
    use_both(GPUSPV_API_OPENCL, GPUSPV_API_VULKAN);
}

static void count_device(const gpuspv_device_info *device, void *count)
{
    *(int *)count += device->spirv_version != 0;
}

static void list_then_open(void)
{
    int count = 0;
    OK(gpuspv_list_devices(GPUSPV_API_ANY, count_device, &count));
    EXPECT(count == 2);
    OK(gpuspv_best_device(NULL, count_device, &count));
    EXPECT(count == 3);
    REFUSED(gpuspv_best_device(NULL, NULL, NULL), "null");
    OK(gpuspv_open(GPUSPV_API_OPENCL, &ctx));
    expect_usable();
}

/* The alarm turns a hang into a failure. */
static void in_child(void (*check)(void))
{
    int outcome;
    const pid_t child = fork();
    if (child == 0) {
        alarm(60);
        check();
        exit(0);
    }
    EXPECT(waitpid(child, &outcome, 0) == child && outcome == 0);
}

static gpuspv_buffer *parents;

static void cannot_open(void)
{
    FAILS(gpuspv_open(GPUSPV_API_ANY, &ctx), GPUSPV_ERROR_NO_DEVICE, "before fork()");
}

static void use_inherited(void)
{
    int32_t value;
    gpuspv_buffer *buffer;
    const long blocks = spy.live_blocks;
    FAILS(demo_k_step(ctx, ONE, 1, parents, 8, parents, 8), GPUSPV_ERROR_DEVICE, "before fork()");
    FAILS(gpuspv_read(ctx, parents, 0, &value, sizeof value), GPUSPV_ERROR_DEVICE, "before fork()");
    FAILS(gpuspv_alloc(ctx, 4, &buffer), GPUSPV_ERROR_DEVICE, "before fork()");
    FAILS(gpuspv_wait(ctx), GPUSPV_ERROR_DEVICE, "before fork()");
    OK(gpuspv_free(ctx, parents));
    gpuspv_close(ctx);
    EXPECT(spy.live_blocks == blocks);
    cannot_open();
}

static void open_and_use(void)
{
    open_device();
    expect_usable();
    gpuspv_close(ctx);
}

static void forking(void)
{
    in_child(open_and_use);
    open_device();
    parents = counting(1, 8);
    OK(demo_k_step(ctx, ONE, 1, parents, 8, parents, 8));
    in_child(use_inherited);
    EXPECT(element(parents, 0) == 3);
    const bool driver_ends = on_vulkan();
    gpuspv_close(ctx);
    ctx = NULL;
    in_child(driver_ends ? open_and_use : cannot_open);
}

const scenario process_scenarios[] = {
    {"vulkan_then_opencl", vulkan_then_opencl},
    {"opencl_then_vulkan", opencl_then_vulkan},
    {"list_then_open", list_then_open},
    {"forking", forking},
    {NULL, NULL},
};
