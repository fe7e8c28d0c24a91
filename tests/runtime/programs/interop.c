/* Scenarios on an application's own device. The engine is that of samples/engine_interop. */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include "checks.h"
#include "engine.h"
#include "gpuspv_interop.h"
#include "spy.h"

static const VkDeviceCreateInfo plain = {.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO};

static gpuspv_vulkan_device device_of(const engine *e, const VkDeviceCreateInfo *info)
{
    return (gpuspv_vulkan_device){e->instance,     e->physical_device, e->device, e->queue,
                                  e->queue_family, ENGINE_API_VERSION, info};
}

static void adopt(const engine *e, const VkDeviceCreateInfo *info)
{
    const gpuspv_vulkan_device device = device_of(e, info);
    OK(gpuspv_vulkan_adopt(&device, NULL, &ctx));
}

static void finish(engine *e)
{
    gpuspv_close(ctx);
    ctx = NULL;
    engine_stop(e);
}

static void adopted_features(void)
{
    VkPhysicalDeviceShaderAtomicFloatFeaturesEXT atomics = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_ATOMIC_FLOAT_FEATURES_EXT,
        .shaderBufferFloat32AtomicAdd = VK_TRUE,
    };
    VkPhysicalDeviceVulkan12Features version = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES,
        .pNext = &atomics,
        .shaderInt8 = VK_TRUE,
    };
    const VkPhysicalDeviceFeatures2 features = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2,
        .pNext = &version,
        .features.shaderInt64 = VK_TRUE,
    };
    const VkDeviceCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
        .pNext = &features,
        .enabledExtensionCount = 1,
        .ppEnabledExtensionNames = &(const char *){"VK_EXT_shader_atomic_float"},
    };
    engine e = engine_start(info);
    adopt(&e, &info);
    EXPECT(offers("Int8") && offers("Int64") && offers("AtomicFloat32AddEXT"));
    EXPECT(offers("SPV_EXT_shader_atomic_float_add"));
    EXPECT(!offers("Float64") && !offers("Float16") && !offers("SPV_KHR_cooperative_matrix"));
    EXPECT(gpuspv_device(ctx)->spirv_version == 0x10500);
    expect_usable();
    gpuspv_close(ctx);
    adopt(&e, NULL);
    EXPECT(!offers("Int64") && offers("GroupNonUniform"));
    finish(&e);
}

static void vulkan_wrapping(void)
{
    engine e = engine_start(plain);
    engine_buffer theirs = engine_make_buffer(&e, 1024, ENGINE_MAPPED);
    gpuspv_vulkan_device device = device_of(&e, NULL);
    gpuspv_buffer *wrapped;
    device.queue_family = 50;
    REFUSED(gpuspv_vulkan_adopt(&device, NULL, &ctx), "queue family 50");
    REFUSED(gpuspv_vulkan_adopt(NULL, NULL, &ctx), "null");
    adopt(&e, &plain);
    REFUSED(gpuspv_vulkan_wrap(ctx, theirs.handle, 1, 32, &wrapped), "multiple");
    REFUSED(gpuspv_vulkan_wrap(ctx, theirs.handle, 0, 30, &wrapped), "multiple");
    REFUSED(gpuspv_vulkan_wrap(ctx, theirs.handle, 256, 1 << 20, &wrapped), "past the end");
    REFUSED(gpuspv_opencl_wrap(ctx, (cl_mem)&e, &wrapped), "the context is for Vulkan");
    OK(gpuspv_vulkan_wrap(ctx, theirs.handle, 256, 32, &wrapped));

    /* The engine's commands come first, with no barrier of their own. */
    VkBuffer handle;
    uint64_t offset;
    counting(0, 8);
    gpuspv_buffer *ours = counting(0, 8);
    OK(gpuspv_vulkan_handle(ctx, ours, &handle, &offset));
    engine_begin(&e);
    vkCmdFillBuffer(e.commands, theirs.handle, 0, 1024, 5);
    vkCmdFillBuffer(e.commands, handle, offset, 32, 100);
    engine_end(&e);
    const VkSubmitInfo submit = {.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                                 .commandBufferCount = 1,
                                 .pCommandBuffers = &e.commands};
    engine_check(vkQueueSubmit(e.queue, 1, &submit, VK_NULL_HANDLE));
    OK(demo_k_step(ctx, ONE, 1, ours, 8, wrapped, 8));
    EXPECT(element(wrapped, 7) == 110);
    const int32_t *all = theirs.mapped;
    EXPECT(all[63] == 5 && all[64] == 110 && all[72] == 5);

    /* A view gives its own place. Two wrappings of one range overlap like any other two. */
    gpuspv_buffer *part, *again;
    uint64_t part_offset;
    OK(gpuspv_view(ctx, wrapped, 6, 8, &part));
    OK(gpuspv_vulkan_handle(ctx, part, &(VkBuffer){0}, &part_offset));
    EXPECT(part_offset == 262);
    OK(gpuspv_vulkan_wrap(ctx, theirs.handle, 0, 1024, &again));
    OK(gpuspv_copy(ctx, wrapped, 4, again, 252, 12));
    EXPECT(element(wrapped, 1) == 5 && element(wrapped, 2) == 110);
    OK(gpuspv_free(ctx, part));
    OK(gpuspv_free(ctx, again));

    /* Once it is freed and the device is idle, nothing of ours refers to the engine's buffer. */
    OK(demo_k_step(ctx, ONE, 0, ours, 8, wrapped, 8));
    OK(gpuspv_free(ctx, wrapped));
    engine_check(vkDeviceWaitIdle(e.device));
    EXPECT(all[64] == 220);
    engine_free_buffer(&e, &theirs);

    /* Memory that the engine may still be using is not written through its mapping. */
    engine_begin(&e);
    vkCmdFillBuffer(e.commands, handle, offset, 32, 100);
    engine_end(&e);
    engine_check(vkQueueSubmit(e.queue, 1, &submit, VK_NULL_HANDLE));
    OK(gpuspv_free(ctx, ours));
    const long copies = spy_calls("vkCmdCopyBuffer");
    EXPECT(element(counting(3, 8), 0) == 3 && spy_calls("vkCmdCopyBuffer") == copies + 1);
    finish(&e);
}

static void vulkan_recording(void)
{
    const int32_t lanes[16] = {1, 0, 0, 2}, ten = 10;
    int32_t value;
    gpuspv_recording *recording, *later;
    engine e = engine_start(plain);
    adopt(&e, &plain);
    gpuspv_buffer *x = counting(1, 8), *y = counting(0, 8);
    REFUSED(gpuspv_vulkan_end_recording(ctx, &recording), "not recording");

    engine_begin(&e);
    OK(gpuspv_vulkan_begin_recording(ctx, e.commands));
    REFUSED(gpuspv_vulkan_begin_recording(ctx, e.commands), "already");
    REFUSED(gpuspv_read(ctx, y, 0, &value, sizeof value), "recording");
    REFUSED(gpuspv_start_timer(ctx), "recording");
    OK(gpuspv_write(ctx, y, 4, &ten, sizeof ten));
    OK(demo_k_step(ctx, ONE, 1, x, 8, y, 8));
    for (int i = 0; i < 300; i++) {
        OK(demo_k_many(ctx, ONE, lanes, lanes, lanes, y));
    }
    OK(gpuspv_vulkan_end_recording(ctx, &recording));
    OK(gpuspv_free(ctx, x));
    OK(gpuspv_vulkan_begin_recording(ctx, e.commands));
    OK(gpuspv_vulkan_end_recording(ctx, &later));
    engine_end(&e);
    OK(gpuspv_vulkan_release_recording(ctx, later));

    counting(5000, 8); /* It must not get the memory of x. */
    EXPECT(element(y, 1) == 1);
    engine_run(&e);
    EXPECT(element(y, 0) == 901 && element(y, 1) == 22);
    engine_run(&e);
    EXPECT(element(y, 0) == 2 * 901 + 901 && element(y, 1) == 22);
    OK(gpuspv_vulkan_release_recording(ctx, recording));
    REFUSED(gpuspv_vulkan_release_recording(ctx, (gpuspv_recording *)&e), "no such recording");
    expect_usable();

    /* Closing releases a recording that is still open. */
    engine_begin(&e);
    OK(gpuspv_vulkan_begin_recording(ctx, e.commands));
    OK(demo_k_step(ctx, ONE, 1, y, 8, y, 8));
    finish(&e);
}

static bool record_program(engine *e, VkBuffer theirs)
{
    const gpuspv_vulkan_device device = device_of(e, &plain);
    const int32_t lanes[16] = {0};
    gpuspv_buffer *wrapped;
    gpuspv_recording *recording;
    engine_check(vkResetCommandBuffer(e->commands, 0));
    engine_begin(e);
    return !(gpuspv_vulkan_adopt(&device, NULL, &ctx) ||
             gpuspv_vulkan_wrap(ctx, theirs, 0, 32, &wrapped) ||
             gpuspv_vulkan_begin_recording(ctx, e->commands) ||
             demo_k_many(ctx, ONE, lanes, lanes, lanes, wrapped) ||
             gpuspv_vulkan_end_recording(ctx, &recording));
}

/* Ends a round in which a call was to fail, and says whether one did. */
static bool a_call_failed(bool succeeded)
{
    const bool failed = spy.countdown == 0;
    spy.countdown = 0;
    EXPECT(succeeded || failed);
    gpuspv_close(ctx);
    ctx = NULL;
    EXPECT(spy.live_blocks == 0 && spy.live_opencl_objects == 0);
    return failed;
}

static void vulkan_adoption_faults(void)
{
    engine e = engine_start(plain);
    engine_buffer theirs = engine_make_buffer(&e, 32, ENGINE_MAPPED);
    long turn = 0;
    do {
        spy.countdown = ++turn;
    } while (a_call_failed(record_program(&e, theirs.handle)));
    EXPECT(turn > 30);
    engine_free_buffer(&e, &theirs);
    finish(&e);
}

static void opencl_wrapping(void)
{
    cl_platform_id platform;
    cl_device_id device;
    clGetPlatformIDs(1, &platform, NULL);
    clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL);
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_context other = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
    cl_command_queue unordered =
        clCreateCommandQueue(context, device, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, NULL);
    int32_t values[8] = {4};
    cl_mem theirs = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof values, values, NULL);
    cl_mem foreign = clCreateBuffer(other, CL_MEM_READ_WRITE, sizeof values, NULL, NULL);

    gpuspv_buffer *wrapped;
    long turn = 0;
    do {
        spy.countdown = ++turn;
    } while (a_call_failed(!gpuspv_opencl_adopt(context, queue, NULL, &ctx) &&
                           !gpuspv_opencl_wrap(ctx, theirs, &wrapped)));
    EXPECT(turn > 30);

    REFUSED(gpuspv_opencl_adopt(context, unordered, NULL, &ctx), "in-order");
    REFUSED(gpuspv_opencl_adopt(other, queue, NULL, &ctx), "another cl_context");
    OK(gpuspv_opencl_adopt(context, queue, NULL, &ctx));
    REFUSED(gpuspv_opencl_wrap(ctx, foreign, &wrapped), "not a buffer of");
    OK(gpuspv_opencl_wrap(ctx, theirs, &wrapped));
    EXPECT(gpuspv_size(wrapped) == sizeof values);
    clReleaseMemObject(theirs);

    cl_mem handle;
    gpuspv_buffer *ours = counting(1, 8);
    OK(gpuspv_opencl_handle(ctx, ours, &handle));
    OK(demo_k_step(ctx, ONE, 10, wrapped, 8, ours, 8));
    clEnqueueReadBuffer(queue, handle, CL_TRUE, 0, sizeof values, values, 0, NULL, NULL);
    EXPECT(values[0] == 42);

    /* A view is a sub-buffer where the device has one, and always a buffer and an offset. */
    gpuspv_buffer *large = counting(0, 4096), *aligned, *odd;
    cl_mem whole;
    size_t offset;
    OK(gpuspv_view(ctx, large, 4096, 8192, &aligned));
    OK(gpuspv_view(ctx, aligned, 4, 8, &odd));
    OK(gpuspv_opencl_handle(ctx, aligned, &handle));
    REFUSED(gpuspv_opencl_handle(ctx, odd, &handle), "gpuspv_opencl_range");
    OK(gpuspv_opencl_range(ctx, odd, &whole, &offset));
    clEnqueueReadBuffer(queue, handle, CL_TRUE, 0, 4, &values[1], 0, NULL, NULL);
    clEnqueueReadBuffer(queue, whole, CL_TRUE, offset, 4, &values[2], 0, NULL, NULL);
    EXPECT(values[1] == 1024 && values[2] == 1025);
    OK(gpuspv_opencl_wrap(ctx, handle, &wrapped));
    OK(gpuspv_view(ctx, wrapped, 4096, 4, &aligned));
    OK(gpuspv_opencl_handle(ctx, aligned, &handle));
    clEnqueueReadBuffer(queue, handle, CL_TRUE, 0, 4, &values[1], 0, NULL, NULL);
    EXPECT(values[1] == 2048);
    OK(gpuspv_copy(ctx, wrapped, 4, large, 4096, 64));
    EXPECT(element(large, 1026) == 1025);
    FAILS(gpuspv_start_timer(ctx), GPUSPV_ERROR_UNSUPPORTED, "CL_QUEUE_PROFILING_ENABLE");

    /* The queue is held up, so a write that waited for it would never return. */
    cl_event gate = clCreateUserEvent(context, NULL);
    clEnqueueBarrierWithWaitList(queue, 1, &gate, NULL);
    OK(gpuspv_write(ctx, ours, 0, &values[0], sizeof values[0]));
    values[0] = 9;
    OK(gpuspv_fill(ctx, ours, 4, 28, &values[0], sizeof values[0]));
    clSetUserEventStatus(gate, CL_COMPLETE);
    EXPECT(element(ours, 0) == 42 && element(ours, 7) == 9);
    gpuspv_close(ctx);
    ctx = NULL;
    EXPECT(clFinish(queue) == CL_SUCCESS);
}

const scenario interop_scenarios[] = {
    {"adopted_features", adopted_features}, {"vulkan_wrapping", vulkan_wrapping},
    {"vulkan_recording", vulkan_recording}, {"vulkan_adoption_faults", vulkan_adoption_faults},
    {"opencl_wrapping", opencl_wrapping},   {NULL, NULL},
};
