/* Scenarios in which allocations and driver calls fail. */
#include "checks.h"
#include "spy.h"

#define TRY(call)              \
    if ((call) != GPUSPV_OK) { \
        return false;          \
    }

/* Returns whether every call succeeded, in which case the result must be right. */
static bool whole_program(void)
{
    const int32_t lanes[16] = {1, 0, 0, 2}, seven = 7;
    int32_t result[8];
    gpuspv_buffer *x, *y, *part;
    TRY(gpuspv_open(GPUSPV_API_ANY, &ctx));
    TRY(gpuspv_alloc(ctx, sizeof result, &x));
    TRY(gpuspv_alloc(ctx, sizeof result, &y));
    TRY(gpuspv_start_timer(ctx));
    TRY(gpuspv_fill(ctx, x, 0, sizeof result, &seven, sizeof seven));
    TRY(gpuspv_write(ctx, x, 0, &seven, sizeof seven));
    TRY(gpuspv_copy(ctx, y, 0, x, 0, sizeof result));
    TRY(demo_k_many(ctx, ONE, lanes, lanes, lanes, y));
    TRY(gpuspv_flush(ctx));
    TRY(gpuspv_stop_timer(ctx, &(double){0}));
    TRY(gpuspv_view(ctx, y, 4, 8, &part));
    TRY(gpuspv_copy(ctx, part, 0, y, 0, 8));
    TRY(gpuspv_free(ctx, x));
    TRY(gpuspv_read(ctx, y, 0, result, sizeof result));
    EXPECT(result[0] == 10 && result[1] == 10 && result[2] == 7 && result[7] == 7);
    return true;
}

/* Prints each function that was made to fail, and whether the program noticed. */
static void fail_each_call(void)
{
    /* An open context keeps the driver loaded, which makes each round quicker. */
    gpuspv_context *warm;
    OK(gpuspv_open(GPUSPV_API_ANY, &warm));
    const spy_state before = spy;
    for (long turn = 1;; turn++) {
        spy.failed = NULL;
        spy.countdown = turn;
        const bool succeeded = whole_program();
        EXPECT(succeeded || strlen(gpuspv_error(ctx)) > 10);
        const char *failed = spy.failed;
        spy.countdown = 0;
        gpuspv_close(ctx);
        ctx = NULL;
        EXPECT(spy.live_blocks == before.live_blocks);
        EXPECT(spy.live_opencl_objects == before.live_opencl_objects);
        if (!failed) {
            EXPECT(succeeded);
            break;
        }
        printf("%s %s\n", failed, succeeded ? "tolerated" : "reported");
    }
    gpuspv_close(warm);
}

static void failing_cache(void)
{
    static const char *const functions[] = {"vkCreatePipelineCache", "vkGetPipelineCacheData",
                                            "clGetProgramInfo", "clCreateProgramWithBinary"};
    const bool vulkan = strcmp(getenv("GPUSPV_API"), "vulkan") == 0;
    for (size_t i = 0; i < sizeof functions / sizeof *functions; i++) {
        spy.failing = functions[i];
        spy.failed = NULL;
        for (int round = 0; round < 2 && !spy.failed && (i < 2) == vulkan; round++) {
            EXPECT(whole_program());
            gpuspv_close(ctx);
            ctx = NULL;
        }
        if (spy.failed) {
            printf("%s\n", spy.failed);
        }
    }
}

/* A failure before anything is queued leaves the context as it was. */
static void retry_after_failure(void)
{
    open_device();
    gpuspv_buffer *x = counting(1, 8);
    gpuspv_status status = GPUSPV_ERROR_MEMORY;
    for (long turn = 1; status == GPUSPV_ERROR_MEMORY; turn = turn % 40 + 1) {
        spy.countdown = turn;
        status = demo_k_step(ctx, ONE, 1, x, 8, x, 8);
    }
    spy.countdown = 0;
    OK(status);
    EXPECT(spy.failed && element(x, 0) == 3);
}

static void lost_device(void)
{
    int32_t value;
    open_device();
    gpuspv_buffer *x = counting(1, 8);
    OK(demo_k_step(ctx, ONE, 1, x, 8, x, 8));
    spy.failing = "vkWaitForFences";
    spy.code = -4; /* VK_ERROR_DEVICE_LOST */
    FAILS(gpuspv_read(ctx, x, 0, &value, sizeof value), GPUSPV_ERROR_DEVICE, "the device is lost");
    spy.failing = NULL;
    FAILS(gpuspv_wait(ctx), GPUSPV_ERROR_DEVICE, "the device is lost");
    FAILS(demo_k_step(ctx, ONE, 1, x, 8, x, 8), GPUSPV_ERROR_DEVICE, "can only be closed");
    OK(gpuspv_free(ctx, x));
}

/* For a PoCL that cannot find its linker: it accepts the kernel, and then fails its event. */
static void failed_event(void)
{
    int32_t value;
    open_device();
    gpuspv_buffer *x = counting(1, 8);
    OK(demo_k_step(ctx, ONE, 1, x, 8, x, 8));
    FAILS(gpuspv_read(ctx, x, 0, &value, sizeof value), GPUSPV_ERROR_DEVICE, "step failed");
    FAILS(gpuspv_wait(ctx), GPUSPV_ERROR_DEVICE, "can only be closed");
    puts(gpuspv_error(ctx));
}

const scenario fault_scenarios[] = {
    {"fail_each_call", fail_each_call},
    {"failing_cache", failing_cache},
    {"retry_after_failure", retry_after_failure},
    {"lost_device", lost_device},
    {"failed_event", failed_event},
    {NULL, NULL},
};
