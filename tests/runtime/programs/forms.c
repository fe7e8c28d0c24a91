/* Scenarios for what a kernel gets beside its arguments, and for the code that a driver gets. */
#include "checks.h"
#include "demo_forms.h"
#include "engine.h"
#include "gpuspv_interop.h"
#include "spy.h"

static void failed_checks(void)
{
    open_device();
    gpuspv_buffer *out = counting(0, 2), *tail;
    int32_t value;
    OK(gpuspv_view(ctx, counting(0, 3), 4, 8, &tail));
    OK(demo_forms_checks_pick(ctx, ONE, out, 1));
    EXPECT(element(out, 1) == 2);

    OK(demo_forms_checks_pick(ctx, ONE, out, -5));
    OK(demo_forms_checks_pick(ctx, ONE, out, 9));
    FAILS(gpuspv_wait(ctx), GPUSPV_ERROR_PROGRAM, "");
    puts(gpuspv_error(ctx));
    OK(gpuspv_wait(ctx));

    OK(demo_forms_checks_pick(ctx, ONE, tail, 0));
    EXPECT(element(tail, 0) == 2);
    OK(demo_forms_checks_fail(ctx, ONE));
    OK(demo_forms_checks_pick(ctx, ONE, tail, 7));
    FAILS(gpuspv_read(ctx, out, 0, &value, sizeof value), GPUSPV_ERROR_PROGRAM, "");
    puts(gpuspv_error(ctx));

    /* Other kernels do not make a wait read the records. */
    expect_usable();
    const long reads = spy_calls("clEnqueueReadBuffer") + spy_calls("vkQueueSubmit");
    OK(gpuspv_wait(ctx));
    EXPECT(spy_calls("clEnqueueReadBuffer") + spy_calls("vkQueueSubmit") == reads);
}

/* The application runs a recording when it likes, and as often. */
static void recorded_checks_and_tables(void)
{
    engine e = engine_start((VkDeviceCreateInfo){.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO});
    const gpuspv_vulkan_device device = {e.instance,     e.physical_device,  e.device, e.queue,
                                         e.queue_family, ENGINE_API_VERSION, NULL};
    gpuspv_recording *recording;
    OK(gpuspv_vulkan_adopt(&device, NULL, &ctx));
    gpuspv_buffer *out = counting(0, 1);
    engine_begin(&e);
    OK(gpuspv_vulkan_begin_recording(ctx, e.commands));
    OK(demo_forms_checks_fail(ctx, ONE));
    OK(demo_forms_tables_look_up(ctx, ONE, out, 3));
    OK(gpuspv_vulkan_end_recording(ctx, &recording));
    engine_end(&e);
    OK(demo_forms_tables_look_up(ctx, ONE, out, 4));
    EXPECT(element(out, 0) == 16);
    for (int run = 0; run < 2; run++) {
        engine_run(&e);
        FAILS(gpuspv_wait(ctx), GPUSPV_ERROR_PROGRAM, "always");
        EXPECT(element(out, 0) == 9);
    }
    gpuspv_close(ctx);
    ctx = NULL;
    engine_stop(&e);
}

static void tables(void)
{
    open_device();
    gpuspv_buffer *out = counting(0, 1);
    for (int32_t i = 0; i < 130; i += 43) {
        OK(demo_forms_tables_look_up(ctx, ONE, out, i));
        EXPECT(element(out, 0) == i * i);
        OK(demo_forms_same_table_look_up(ctx, ONE, out, 129 - i));
        EXPECT(element(out, 0) == (129 - i) * (129 - i));
    }
}

static void specialized_and_scaled(void)
{
    open_device();
    gpuspv_buffer *out = counting(0, 2);
    OK(demo_forms_shapes_store(ctx, ONE, out, -7, 0.5f, true));
    EXPECT(element(out, 0) == 1234);
    OK(demo_forms_shapes_store(ctx, ONE, out, 7, 0.5f, true));
    EXPECT(element(out, 0) == 7);
    OK(demo_forms_shapes_store(ctx, ONE, out, -7, -0.5f, true));
    EXPECT(element(out, 0) == -7);
    OK(demo_forms_shapes_store(ctx, ONE, out, -7, 0.5f, false));
    EXPECT(element(out, 0) == -7);
    REFUSED(demo_forms_shapes_store(ctx, ONE, NULL, -7, 0.5f, true), "shapes::store: argument 0");

    OK(demo_forms_shapes_scaled(ctx, ((gpuspv_dim3){10, 1, 1}), out));
    EXPECT(element(out, 0) == 7 && element(out, 1) == 7);
}

/* Memory that nothing touches costs nothing. */
static void use_far_memrefs(void)
{
    const gpuspv_device_info *device = gpuspv_device(ctx);
    const uint64_t wanted = UINT64_C(3) << 30, possible = device->max_allocation / 16 * 15;
    const size_t bytes = wanted < possible ? wanted : possible;
    gpuspv_buffer *all;
    OK(gpuspv_alloc(ctx, bytes, &all));
    const int64_t offsets[] = {3, 40000001, (int64_t)bytes / 4 - 2};
    for (int32_t i = 0; i < 3; i++) {
        const int32_t value = 21 + i;
        int8_t narrow;
        OK(gpuspv_write(ctx, all, (size_t)offsets[i] * 4, &value, sizeof value));
        OK(demo_forms_shapes_far(ctx, ONE, all, offsets[i], all));
        OK(gpuspv_read(ctx, all, 150000001, &narrow, sizeof narrow));
        EXPECT(element(all, (size_t)offsets[i] + 1) == 2 * value && narrow == 2 * value);
    }
    if (device->max_memref < bytes) {
        const int64_t most = (int64_t)device->max_memref;
        gpuspv_buffer *odd;
        OK(demo_forms_shapes_touch(ctx, ONE, all, most));
        REFUSED(demo_forms_shapes_touch(ctx, ONE, all, most + 1), "exceed the device's limit");
        OK(gpuspv_view(ctx, all, 1, (size_t)most, &odd));
        REFUSED(demo_forms_shapes_touch(ctx, ONE, odd, most), "exceed the device's limit");
    }
}

static void far_memrefs(void)
{
    open_device();
    use_far_memrefs();
}

/* Lavapipe reports 2 GiB, but allocates more. */
static void memrefs_past_2_gib(void)
{
    open_device();
    ((gpuspv_device_info *)gpuspv_device(ctx))->max_allocation = UINT32_MAX;
    use_far_memrefs();
}

/* Each call that can fail does so in turn, and the next attempt must then succeed. */
static void failures_on_the_way(void)
{
    bool has_failed = true;
    for (long turn = 1; has_failed; turn++) {
        open_device();
        gpuspv_buffer *all = counting(0, 4), *view;
        OK(gpuspv_view(ctx, all, 4, 8, &view));
        spy.countdown = turn;
        const bool succeeded = !demo_forms_tables_checked(ctx, ONE, view, 5);
        has_failed = spy.countdown == 0;
        spy.countdown = 0;
        EXPECT(succeeded || has_failed);
        OK(demo_forms_tables_checked(ctx, ONE, view, 6));
        EXPECT(element(all, 1) == 36);
        gpuspv_close(ctx);
        ctx = NULL;
        EXPECT(spy.live_blocks == 0 && spy.live_opencl_objects == 0);
    }
}

static void ever_new_blocks(void)
{
    open_device();
    gpuspv_buffer *out = counting(0, 2);
    for (int64_t threads = 1; threads <= 70; threads++) {
        OK(demo_k_report(ctx, ONE, ((gpuspv_dim3){threads, 1, 1}), 0, out));
        OK(demo_k_report(ctx, ONE, ONE, 0, out));
    }
    EXPECT(spy_calls("vkCreateComputePipelines") == 70 && spy_calls("vkDestroyPipeline") == 6);
    OK(demo_k_report(ctx, ONE, ((gpuspv_dim3){2, 1, 1}), 0, out));
    EXPECT(element(out, 0) == 2);
}

/* ---- What a Vulkan driver gets ---- */

static PFN_vkCreateShaderModule create_shader;
static PFN_vkGetPhysicalDeviceProperties2 get_properties;
static VkPhysicalDeviceFloatControlsProperties posed_floats;

static VkResult print_shader(VkDevice device, const VkShaderModuleCreateInfo *info,
                             const VkAllocationCallbacks *allocator, VkShaderModule *shader)
{
    enum {
        EXECUTION_MODE = 16,
        DECORATE = 71,
        NON_WRITABLE = 24,
        PRESERVE = 4461,
        ROUND_TO_EVEN = 4462
    };
    printf("shader:");
    for (const uint32_t *at = info->pCode + 5; at < info->pCode + info->codeSize / 4;
         at += *at >> 16) {
        const uint32_t opcode = *at & 0xffff;
        if (opcode == EXECUTION_MODE && (at[2] == PRESERVE || at[2] == ROUND_TO_EVEN)) {
            printf(" %s%u", at[2] == PRESERVE ? "preserve" : "round", at[3]);
        } else if (opcode == DECORATE && at[2] == NON_WRITABLE) {
            printf(" NonWritable");
        }
    }
    puts("");
    return create_shader(device, info, allocator, shader);
}

static void pose_floats(VkPhysicalDevice device, VkPhysicalDeviceProperties2 *properties)
{
    get_properties(device, properties);
    for (VkBaseOutStructure *link = properties->pNext; link; link = link->pNext) {
        if (link->sType == VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FLOAT_CONTROLS_PROPERTIES) {
            posed_floats.sType = link->sType;
            posed_floats.pNext = link->pNext;
            memcpy(link, &posed_floats, sizeof posed_floats);
        }
    }
}

static void watch_shaders(void)
{
    spy_replace("vkCreateShaderModule", (spy_function *)print_shader,
                (spy_function **)&create_shader);
}

static void shaders_for_buffers(void)
{
    watch_shaders();
    open_device();
    gpuspv_buffer *all = counting(0, 130), *low, *high, *near;
    OK(gpuspv_view(ctx, all, 0, 8, &low));
    OK(gpuspv_view(ctx, all, 256, 8, &high));
    for (int round = 0; round < 2; round++) {
        OK(demo_forms_shapes_swap(ctx, ONE, low, high));
        OK(demo_forms_shapes_swap(ctx, ONE, all, high));
    }
    EXPECT(element(all, 64) == 1 && element(all, 65) == 0);
    /* One more pipeline serves every other offset. */
    for (size_t offset = 9; offset < 64; offset += 2) {
        OK(gpuspv_view(ctx, all, 4 * offset, 8, &near));
        OK(demo_forms_shapes_swap(ctx, ONE, low, near));
        EXPECT(element(all, offset) == 1 && element(all, offset + 1) == 0);
    }
}

static void run_on(VkPhysicalDeviceFloatControlsProperties floats)
{
    posed_floats = floats;
    gpuspv_close(ctx);
    open_device();
    OK(demo_forms_floats_exact(ctx, ONE, counting(0, 1), 1.0f));
}

static void shaders_for_floats(void)
{
    watch_shaders();
    spy_replace("vkGetPhysicalDeviceProperties2", (spy_function *)pose_floats,
                (spy_function **)&get_properties);
    VkPhysicalDeviceFloatControlsProperties floats = {
        .roundingModeIndependence = VK_SHADER_FLOAT_CONTROLS_INDEPENDENCE_ALL};
    run_on(floats);
    floats.shaderSignedZeroInfNanPreserveFloat32 = VK_TRUE;
    floats.shaderRoundingModeRTEFloat16 = floats.shaderRoundingModeRTEFloat32 = VK_TRUE;
    run_on(floats);
    floats.roundingModeIndependence = VK_SHADER_FLOAT_CONTROLS_INDEPENDENCE_NONE;
    run_on(floats);
    OK(demo_forms_floats_fast(ctx, ONE, counting(0, 1), 1.0f));
}

const scenario form_scenarios[] = {
    {"failed_checks", failed_checks},
    {"recorded_checks_and_tables", recorded_checks_and_tables},
    {"tables", tables},
    {"specialized_and_scaled", specialized_and_scaled},
    {"far_memrefs", far_memrefs},
    {"memrefs_past_2_gib", memrefs_past_2_gib},
    {"failures_on_the_way", failures_on_the_way},
    {"ever_new_blocks", ever_new_blocks},
    {"shaders_for_buffers", shaders_for_buffers},
    {"shaders_for_floats", shaders_for_floats},
    {NULL, NULL},
};
