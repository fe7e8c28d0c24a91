/* Listing devices, and choosing the one to open. */
#include "gpuspv_internal.h"

#include <ctype.h>
#include <stdio.h>

static const char *const kind_names[] = {
    [GPUSPV_DEVICE_DISCRETE_GPU] = "discrete GPU",
    [GPUSPV_DEVICE_INTEGRATED_GPU] = "integrated GPU",
    [GPUSPV_DEVICE_OTHER] = "other",
    [GPUSPV_DEVICE_CPU] = "CPU",
};

/* A search through the devices of one API or both. */
typedef struct search {
    gpuspv_program *program;
    gpuspv_options options;
    gpuspv_api apis[2]; /* in order of preference */
    size_t api_count;
    size_t module_count;

    gpuspv_device_visitor *visit; /* set when devices are only listed */
    void *user;
    size_t listed;

    gpuspv_context *best; /* its `device` is the best so far */
    size_t best_score;
    gpuspv_status failure;
    char reasons[MESSAGE_BYTES];
} search;

typedef struct score {
    const gpuspv_context *ctx;
    const gpuspv_device_info *device;
    size_t runnable;
} score;

void gpuspv_no_modules(gpuspv_module_visitor *visit, void *user)
{
    (void)visit;
    (void)user;
}

static void consider_api(search *state, gpuspv_api api)
{
    const bool known = state->api_count == 2 || (state->api_count == 1 && state->apis[0] == api);
    if (!known && (state->options.api == GPUSPV_API_ANY || state->options.api == api)) {
        state->apis[state->api_count++] = api;
    }
}

static void note_module_apis(const gpuspv_module *module, void *user)
{
    search *state = user;
    state->module_count++;
    for (uint32_t i = 0; i < module->variant_count; i++) {
        const gpuspv_variant *variant = &module->variants[i];
        if (gpuspv_allows(state->options.variant, variant)) {
            consider_api(state, variant->api);
        }
    }
}

static void score_module(const gpuspv_module *module, void *user)
{
    score *total = user;
    total->runnable += gpuspv_can_run(total->ctx, total->device, module);
}

static bool starts_with_any_case(const char *text, const char *start)
{
    while (*start && tolower((unsigned char)*text) == tolower((unsigned char)*start)) {
        text++;
        start++;
    }
    return !*start;
}

static bool is_wanted(const gpuspv_device_info *device, const char *wanted)
{
    /* Longer numbers are parts of names, such as 780 or 4090. */
    if (strlen(wanted) <= 2 && strspn(wanted, "0123456789") == strlen(wanted)) {
        return strtoul(wanted, NULL, 10) == device->index;
    }
    for (const char *rest = device->name; *rest; rest++) {
        if (starts_with_any_case(rest, wanted)) {
            return true;
        }
    }
    return false;
}

static void reject_device(search *state, const gpuspv_device_info *device, const char *reason)
{
    gpuspv_append(state->reasons, sizeof state->reasons, "\n  %s device %" PRIu32 " (%s): %s",
                  gpuspv_api_name(device->api), device->index, device->name, reason);
}

/* The best device runs the most modules. Among equals, a GPU comes before a CPU. */
static void rank_device(search *state, gpuspv_context *ctx, const gpuspv_device_info *device)
{
    score total = {ctx, device, 0};
    state->program(score_module, &total);
    if (ctx->verbose) {
        fprintf(stderr, "gpuspv: %s device %" PRIu32 ": %s (%s), runs %zu of %zu modules\n",
                gpuspv_api_name(device->api), device->index, device->name, kind_names[device->kind],
                total.runnable, state->module_count);
    }
    if (state->options.device && !is_wanted(device, state->options.device)) {
        reject_device(state, device, "it is not the device asked for");
    } else if (!device->spirv_version) {
        reject_device(state, device, "it cannot run SPIR-V kernels");
    } else if (!state->best || total.runnable > state->best_score ||
               (total.runnable == state->best_score && device->kind < state->best->device.kind)) {
        if (state->best != ctx) {
            gpuspv_close(state->best);
        }
        state->best = ctx;
        state->best_score = total.runnable;
        ctx->device = *device;
    }
}

static void note_failure(search *state, gpuspv_api api, gpuspv_context *ctx, gpuspv_status status)
{
    gpuspv_append(state->reasons, sizeof state->reasons, "\n  %s: %s", gpuspv_api_name(api),
                  gpuspv_error(ctx));
    if (status == GPUSPV_ERROR_MEMORY) {
        state->failure = status;
    }
}

static void search_api(search *state, gpuspv_api api)
{
    const backend *driver =
        api == GPUSPV_API_VULKAN ? &gpuspv_vulkan_backend : &gpuspv_opencl_backend;
    gpuspv_context *ctx;
    gpuspv_status status = gpuspv_create(driver, &state->options, &ctx);
    if (status == GPUSPV_OK) {
        status = gpuspv_start_driver(ctx, driver->connect);
    }
    const uint32_t count = status == GPUSPV_OK ? ctx->device_count : 0;
    if (status == GPUSPV_OK && count == 0) {
        status = gpuspv_fail(ctx, GPUSPV_ERROR_NO_DEVICE, "no installed driver has a device");
    }
    if (status != GPUSPV_OK) {
        note_failure(state, api, ctx, status);
    }
    for (uint32_t index = 0; index < count; index++) {
        gpuspv_device_info device = {.api = api, .index = index};
        status = driver->describe(ctx, &device);
        if (status != GPUSPV_OK) {
            note_failure(state, api, ctx, status);
        } else if (state->visit) {
            state->visit(&device, state->user);
            state->listed++;
        } else {
            rank_device(state, ctx, &device);
        }
    }
    if (state->best != ctx) {
        gpuspv_close(ctx);
    }
}

/* Whether the other API's loader is not worth opening. */
static bool is_settled(const search *state)
{
    return state->best && state->best_score == state->module_count &&
           state->best->device.kind <= GPUSPV_DEVICE_INTEGRATED_GPU;
}

static gpuspv_status run_search(search *state)
{
    state->failure = GPUSPV_ERROR_NO_DEVICE;
    state->program(note_module_apis, state);
    if (state->api_count == 0) {
        consider_api(state, GPUSPV_API_VULKAN);
        consider_api(state, GPUSPV_API_OPENCL);
    }
    if (state->api_count == 0) {
        return REFUSE(NULL, "%d is not a gpuspv_api", (int)state->options.api);
    }
    for (size_t i = 0; i < state->api_count && !is_settled(state); i++) {
        search_api(state, state->apis[i]);
    }
    if (state->best || state->listed) {
        return GPUSPV_OK;
    }
    if (state->options.device) {
        return gpuspv_fail(NULL, state->failure, "no usable device matches '%s':%s",
                           state->options.device, state->reasons);
    }
    return gpuspv_fail(NULL, state->failure, "no usable device:%s", state->reasons);
}

gpuspv_status gpuspv_list_devices(gpuspv_api api, gpuspv_device_visitor *visit, void *user)
{
    if (!visit) {
        return REFUSE(NULL, "gpuspv_list_devices: the visitor is null");
    }
    search state = {.program = gpuspv_no_modules, .options.api = api, .visit = visit, .user = user};
    return run_search(&state);
}

gpuspv_status gpuspv_best_device(const gpuspv_options *options, gpuspv_device_visitor *visit,
                                 void *user)
{
    if (!visit) {
        return REFUSE(NULL, "gpuspv_best_device: the visitor is null");
    }
    search state = {.program = gpuspv_no_modules};
    TRY(gpuspv_resolve_options(options, &state.options));
    TRY(run_search(&state));
    visit(&state.best->device, user);
    gpuspv_close(state.best);
    return GPUSPV_OK;
}

gpuspv_status gpuspv_open_program_with(gpuspv_program *program, const gpuspv_options *options,
                                       gpuspv_context **ctx)
{
    if (!ctx) {
        return REFUSE(NULL, "gpuspv_open: the place for the context is null");
    }
    *ctx = NULL;
    search state = {.program = program};
    TRY(gpuspv_resolve_options(options, &state.options));
    TRY(run_search(&state));
    gpuspv_context *best = state.best;
    best->program = program;
    best->was_chosen = true;
    if (best->verbose) {
        fprintf(stderr, "gpuspv: opening %s device %" PRIu32 ": %s\n",
                gpuspv_api_name(best->device.api), best->device.index, best->device.name);
    }
    const gpuspv_status status = gpuspv_start_driver(best, best->backend->start);
    return gpuspv_finish_opening(best, status, &state.options, ctx);
}

gpuspv_status gpuspv_open_program(gpuspv_program *program, gpuspv_api api, gpuspv_context **ctx)
{
    return gpuspv_open_program_with(program, &(gpuspv_options){.api = api}, ctx);
}

/* The parentheses keep the macros of the same names away. */

gpuspv_status(gpuspv_open)(gpuspv_api api, gpuspv_context **ctx)
{
    return gpuspv_open_program(gpuspv_no_modules, api, ctx);
}

gpuspv_status(gpuspv_open_with)(const gpuspv_options *options, gpuspv_context **ctx)
{
    return gpuspv_open_program_with(gpuspv_no_modules, options, ctx);
}
