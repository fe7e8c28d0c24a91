/* What Python calls in a library that gpuspv/runner/build.py made, besides its own functions.
 * It is the same for all programs, so it is compiled once, with the runtime. */
#include "gpuspv_host_internal.h"

/* Python calls these too. Naming them here makes the linker take them from the runtime. */
any_function *const gpuspv_runner_functions[] = {
    (any_function *)gpuspv_alloc, (any_function *)gpuspv_close, (any_function *)gpuspv_error,
    (any_function *)gpuspv_flush, (any_function *)gpuspv_free,  (any_function *)gpuspv_read,
    (any_function *)gpuspv_wait,  (any_function *)gpuspv_write,
};

/* ---- Opening ---- */

typedef struct fit {
    const gpuspv_context *ctx;
    bool runs_all;
} fit;

static void check_fit(const gpuspv_module *module, void *user)
{
    fit *state = user;
    state->runs_all &= gpuspv_can_run(state->ctx, &state->ctx->device, module);
}

gpuspv_status gpuspv_runner_open_program(gpuspv_program *program, gpuspv_api api, int must_fit,
                                         gpuspv_context **result)
{
    gpuspv_context *ctx;
    TRY(gpuspv_open_program(program, api, &ctx));
    fit state = {ctx, true};
    if (must_fit) {
        program(check_fit, &state);
    }
    const gpuspv_status status =
        state.runs_all ? gpuspv_allow_host_pointers(ctx)
                       : gpuspv_fail(ctx, GPUSPV_ERROR_UNSUPPORTED, "no device runs every module");
    if (status != GPUSPV_OK) {
        gpuspv_fail(NULL, status, "%s", gpuspv_error(ctx));
        gpuspv_close(ctx);
        return status;
    }
    *result = ctx;
    return GPUSPV_OK;
}

gpuspv_api gpuspv_runner_api(const gpuspv_context *ctx)
{
    return gpuspv_device(ctx)->api;
}

void gpuspv_runner_free(void *block)
{
    free(block);
}

/* ---- Launching a kernel on arrays that are on the host ---- */

typedef struct staged_array {
    void *pointer;
    int64_t bytes;
    size_t element_bytes;
    size_t position; /* among the kernel's arguments */
    gpuspv_buffer *buffer;
} staged_array;

typedef struct module_search {
    int to_skip;
    const gpuspv_module *found;
} module_search;

static void count_module(const gpuspv_module *module, void *user)
{
    module_search *search = user;
    if (search->to_skip-- == 0) {
        search->found = module;
    }
}

static bool may_write(const gpuspv_module *module, int kernel, size_t position)
{
    for (uint32_t v = 0; v < module->variant_count; ++v) {
        const gpuspv_entry *entry = &module->variants[v].entries[kernel];
        for (const gpuspv_param *p = entry->params; p != entry->params + entry->param_count; ++p) {
            if (p->role == GPUSPV_ROLE_BUFFER && p->argument == position && p->writes) {
                return true;
            }
        }
    }
    return false;
}

/* A shader can ask for a buffer's length, and a mirror may be longer than its array. */
static gpuspv_status trim(gpuspv_call *call, staged_array *array)
{
    TRY(gpuspv_view(call->ctx, array->buffer, 0, (size_t)array->bytes, &array->buffer));
    const gpuspv_status status = gpuspv_add_to_list(call, &call->views, array->buffer);
    if (status != GPUSPV_OK) {
        gpuspv_free(call->ctx, array->buffer);
    }
    return status;
}

static gpuspv_status stage(gpuspv_call *call, const gpuspv_module *module, int kernel, size_t count,
                           staged_array *arrays)
{
    gpuspv_memref memrefs[count], *addresses[count];
    gpuspv_binding bindings[count];
    void *pointers[count];
    for (size_t i = 0; i < count; ++i) {
        const int64_t elements = arrays[i].bytes / (int64_t)arrays[i].element_bytes;
        memrefs[i] = gpuspv_dense(arrays[i].element_bytes, 1, &elements);
        addresses[i] = &memrefs[i];
        pointers[i] = arrays[i].pointer;
        bindings[i] = (gpuspv_binding){.memref = &memrefs[i],
                                       .writes = may_write(module, kernel, arrays[i].position),
                                       .reaches_outside = true};
    }
    TRY(gpuspv_borrow(call, count, addresses, pointers));
    TRY(gpuspv_bind(call, count, bindings));
    for (size_t i = 0; i < count; ++i) {
        arrays[i].buffer = bindings[i].buffer;
        if (module->variants->entries->foreign) {
            TRY(trim(call, &arrays[i]));
        }
    }
    return GPUSPV_OK;
}

/* Gives each array a buffer. Whatever it returns, gpuspv_runner_unstage comes next. */
gpuspv_status gpuspv_runner_stage(gpuspv_context *ctx, int module, int kernel, int count,
                                  staged_array *arrays, gpuspv_call **call)
{
    module_search search = {module, NULL};
    ctx->program(count_module, &search);
    if ((*call = malloc(sizeof **call)) == NULL) {
        return gpuspv_out_of_memory(ctx);
    }
    **call = gpuspv_begin_on_device(ctx);
    return stage(*call, search.found, kernel, (size_t)count, arrays);
}

/* Brings back what the kernel wrote. */
gpuspv_status gpuspv_runner_unstage(gpuspv_call *call, gpuspv_status status)
{
    if (call != NULL) {
        status = gpuspv_end(call, status);
        free(call);
    }
    return status;
}
