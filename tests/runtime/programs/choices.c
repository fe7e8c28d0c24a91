/* Scenarios for the choice of API, device and variant. */
#include "checks.h"
#include "gpuspv_glue.h"
#include "spy.h"

static const gpuspv_module *built; /* vulkan1.1, vulkan1.0, opencl2.2 */
static gpuspv_module edited;

static void keep_module(const gpuspv_module *module, void *user)
{
    (void)user;
    built = module;
}

static void edited_program(gpuspv_module_visitor *visit, void *user)
{
    visit(&edited, user);
}

static gpuspv_status launch_edited(gpuspv_context *context, void **args, void *user)
{
    args[GPUSPV_LAUNCH_BLOB] = &(const gpuspv_module *){&edited};
    return gpuspv_ral_launch(context, args, user);
}

static void start_editing(const gpuspv_variant *variants, uint32_t count)
{
    edited = *built;
    edited.variants = variants;
    edited.variant_count = count;
}

/* Prints what opening gives: the choices, or the error. */
static void report_for(gpuspv_program *program)
{
    const char *target;
    if (gpuspv_open_program(program, GPUSPV_API_ANY, &ctx) != GPUSPV_OK ||
        gpuspv_chosen_variant(ctx, "k", &target) != GPUSPV_OK) {
        printf("%s\n", gpuspv_error(ctx));
        return;
    }
    printf("%s on device %u\n", target, gpuspv_device(ctx)->index);
    expect_usable();
}

static void report(void)
{
    report_for(GPUSPV_PROGRAM);
}

static void report_with_gpu(void)
{
    spy.second_device = true;
    report();
}

static void report_with_vulkan_1_0(void)
{
    spy.api_version = 1 << 22;
    report();
}

static void report_with_vulkan_1_1(void)
{
    spy.api_version = 1 << 22 | 1 << 12;
    report();
}

static void report_incomplete_table(void)
{
    GPUSPV_PROGRAM(keep_module, NULL);
    start_editing(built->variants, built->variant_count);
    edited.library = edited.source = NULL;
    report_for(edited_program);
}

static void report_opencl_only(void)
{
    GPUSPV_PROGRAM(keep_module, NULL);
    start_editing(&built->variants[2], 1);
    report_for(edited_program);
    EXPECT(spy_calls("vkCreateInstance") == 0);
}

static void report_opencl_first(void)
{
    GPUSPV_PROGRAM(keep_module, NULL);
    static gpuspv_variant variants[2];
    variants[0] = built->variants[2];
    variants[1] = built->variants[0];
    start_editing(variants, 2);
    report_for(edited_program);
}

static void report_opencl_first_with_gpu(void)
{
    spy.second_device = true;
    report_opencl_first();
}

/* Each variant but the last asks for one thing that the device lacks. */
static void report_variants(uint32_t count)
{
    static const char *const names[] = {"version",  "needs", "block",    "threads", "memory",
                                        "subgroup", "sets",  "matrices", "fits"};
    static const char *const needs[] = {"Shader", "AtomicFloat64AddEXT", "SPV_NV_unheard_of"};
    static gpuspv_variant variants[9];
    static gpuspv_entry entries[9][7];
    static const uint32_t header[] = {0x07230203, 0x10900};
    static const gpuspv_param far = {.role = GPUSPV_ROLE_BUFFER, .set = 99};
    GPUSPV_PROGRAM(keep_module, NULL);
    EXPECT(built->kernel_count == 7);
    for (int i = 0; i < 9; i++) {
        variants[i] = built->variants[0];
        variants[i].target = names[i];
        variants[i].entries = memcpy(entries[i], variants[i].entries, sizeof entries[i]);
    }
    variants[0].words = header;
    variants[1].needs = needs;
    variants[1].need_count = 3;
    entries[2][0].block[2] = 5000;
    entries[3][0].block[1] = 1000;
    entries[4][1].workgroup_memory = 1 << 30;
    entries[5][0].subgroup_size = 128;
    entries[6][2].params = &far;
    entries[6][2].param_count = 1;
    entries[7][2].has_matrices = 1;
    entries[8][0].subgroup_size = 8;
    entries[8][1].has_matrices = 1;
    start_editing(variants, count);
    report_for(edited_program);
}

static void report_last_fits(void)
{
    report_variants(9);
    gpuspv_buffer *out = counting(0, 2);
    OK(gpuspv_register(ctx, GPUSPV_LAUNCH_KEY, launch_edited, NULL));
    REFUSED(demo_k_report(ctx, ONE, ((gpuspv_dim3){4, 2, 1}), 0, out), "multiple of the subgroup");
    OK(demo_k_report(ctx, ONE, ((gpuspv_dim3){16, 1, 1}), 0, out));
    EXPECT(element(out, 0) == 16);
    expect_usable();
}

static void report_none_fits(void)
{
    report_variants(8);
}

/* No query tells whether an OpenCL driver takes a module, so a failed build is the sign. */
static void report_after_failed_build(void)
{
    static gpuspv_variant variants[2];
    GPUSPV_PROGRAM(keep_module, NULL);
    variants[0] = variants[1] = built->variants[2];
    variants[0].target = "rejected";
    start_editing(variants, 2);
    OK(gpuspv_open_program(edited_program, GPUSPV_API_ANY, &ctx));
    const char *target;
    spy.code = -11; /* CL_BUILD_PROGRAM_FAILURE */
    spy.failing = "clBuildProgram";
    FAILS(gpuspv_chosen_variant(ctx, "k", &target), GPUSPV_ERROR_UNSUPPORTED, "cannot build it");
    spy.failing = NULL;
    /* The calls before clBuildProgram fail in turn, and those failures are reported. */
    long turn = 0;
    do {
        spy.countdown = ++turn;
    } while (gpuspv_chosen_variant(ctx, "k", &target) != GPUSPV_OK);
    printf("%s after %s failed\n", target, spy.failed);
}

/* A block of 4 x 2 has no whole row of subgroups, so only the pinned size keeps them whole. */
static void subgroup_size_is_pinned(void)
{
    static const char *const needs[] = {"GroupNonUniform"};
    static gpuspv_variant variant;
    GPUSPV_PROGRAM(keep_module, NULL);
    variant = built->variants[0];
    variant.needs = needs;
    variant.need_count = 1;
    start_editing(&variant, 1);
    open_device();
    expect_usable();
    EXPECT(spy.pinned_subgroup_size == 0);
    OK(gpuspv_register(ctx, GPUSPV_LAUNCH_KEY, launch_edited, NULL));
    OK(demo_k_report(ctx, ONE, ((gpuspv_dim3){4, 2, 1}), 0, counting(0, 2)));
    EXPECT(spy.pinned_subgroup_size == gpuspv_device(ctx)->subgroup_size);
}

static void report_opened_without_the_header(void)
{
    GPUSPV_PROGRAM(keep_module, NULL);
    start_editing(&built->variants[2], 1);
    OK((gpuspv_open)(GPUSPV_API_ANY, &ctx));
    OK(gpuspv_register(ctx, GPUSPV_LAUNCH_KEY, launch_edited, NULL));
    FAILS(demo_k_report(ctx, ONE, ONE, 0, counting(0, 2)), GPUSPV_ERROR_UNSUPPORTED, "OpenCL");
    puts(gpuspv_error(ctx));
}

static void options_beat_variables(void)
{
    const char *target;
    OK(gpuspv_open_with(&(gpuspv_options){.api = GPUSPV_API_VULKAN, .variant = "vulkan1.0"}, &ctx));
    OK(gpuspv_chosen_variant(ctx, "k", &target));
    EXPECT(strcmp(target, "vulkan1.0") == 0);
    REFUSED(gpuspv_chosen_variant(ctx, "absent", &target), "no module absent");
    gpuspv_close(ctx);
    REFUSED(gpuspv_open((gpuspv_api)9, &ctx), "not a gpuspv_api");
}

static void report_cache_use(void)
{
    open_device();
    expect_usable();
    const bool stored = spy_calls("vkGetPipelineCacheData") + spy_calls("clGetProgramInfo") > 0;
    printf(stored ? "compiled\n" : "loaded\n");
}

const scenario choice_scenarios[] = {
    {"report", report},
    {"report_with_gpu", report_with_gpu},
    {"report_with_vulkan_1_0", report_with_vulkan_1_0},
    {"report_with_vulkan_1_1", report_with_vulkan_1_1},
    {"report_incomplete_table", report_incomplete_table},
    {"report_opencl_only", report_opencl_only},
    {"report_opencl_first", report_opencl_first},
    {"report_opencl_first_with_gpu", report_opencl_first_with_gpu},
    {"report_last_fits", report_last_fits},
    {"report_none_fits", report_none_fits},
    {"report_after_failed_build", report_after_failed_build},
    {"subgroup_size_is_pinned", subgroup_size_is_pinned},
    {"report_opened_without_the_header", report_opened_without_the_header},
    {"options_beat_variables", options_beat_variables},
    {"report_cache_use", report_cache_use},
    {NULL, NULL},
};
