/* What outlives a call: globals, and a context's state.
 *
 * A constant has a memory in each context, so that threads can share it. A mutable global has one
 * memory, whose mirrors are in the context that used it last. Another thread may fetch it from
 * there at any time, so that context locks itself for each of its calls. */
#include "gpuspv_host_internal.h"

/* ---- A context's state ---- */

static void free_constant(gpuspv_memory *memory)
{
    gpuspv_drop_mirrors(memory);
    free(memory->allocation);
    gpuspv_reset_runs(memory, ALL_ZEROS);
    free(memory);
}

static void free_state(gpuspv_host_state *state)
{
    for (size_t i = 0; i < state->constants.capacity; ++i) {
        if (state->constants.entries[i].value != NULL) {
            free_constant(state->constants.entries[i].value);
        }
    }
    gpuspv_map_free(&state->constants);
    free(state);
}

static void lock_context(gpuspv_context *ctx, bool takes)
{
    (takes ? gpuspv_lock_mutex : gpuspv_unlock_mutex)(&ctx->host->mutex);
}

static gpuspv_memory *first_variable(gpuspv_host_state *state)
{
    gpuspv_lock_mutex(&state->mutex);
    gpuspv_memory *memory = state->variables;
    gpuspv_unlock_mutex(&state->mutex);
    return memory;
}

static void bring_home(gpuspv_call *call, gpuspv_memory *memory)
{
    /* A kernel's failure that nobody waited for fails only the first read. */
    if (gpuspv_to_host(call, memory, gpuspv_whole(memory)) == GPUSPV_ERROR_PROGRAM) {
        gpuspv_to_host(call, memory, gpuspv_whole(memory));
    }
    /* If the device is lost, all that is left is what the host last had. */
    gpuspv_drop_mirrors(memory);
    gpuspv_reset_runs(memory, ONLY_ON_HOST);
}

static void close_state(gpuspv_context *ctx)
{
    gpuspv_call call = gpuspv_begin(ctx);
    gpuspv_pause_recording(ctx);
    for (gpuspv_memory *memory; (memory = first_variable(ctx->host)) != NULL;) {
        gpuspv_lock_mutex(memory->global->mutex);
        if (memory->ctx == ctx) { /* Another context may just have taken it. */
            bring_home(&call, memory);
        }
        gpuspv_unlock_mutex(memory->global->mutex);
    }
    ctx->lock = NULL;
    gpuspv_empty_pool(ctx);
    free_state(ctx->host);
    ctx->host = NULL;
    ctx->trim_host = NULL;
}

gpuspv_status gpuspv_need_state(gpuspv_call *call)
{
    gpuspv_context *ctx = call->ctx;
    if (call->state == NULL && ctx != NULL) {
        call->state = ctx->host;
    }
    if (call->state != NULL) {
        return GPUSPV_OK;
    }
    if ((call->state = calloc(1, sizeof *call->state)) == NULL) {
        return gpuspv_cannot_allocate(call, sizeof *call->state);
    }
    if (ctx != NULL) {
        ctx->host = call->state;
        ctx->close_host = close_state;
        ctx->trim_host = gpuspv_empty_pool;
    }
    return GPUSPV_OK;
}

void gpuspv_list_variable(gpuspv_context *ctx, gpuspv_memory *memory, bool is_held)
{
    gpuspv_host_state *state = ctx->host;
    gpuspv_lock_mutex(&state->mutex);
    if (ctx->lock == NULL) {
        ctx->lock = lock_context;
    }
    (is_held ? gpuspv_link : gpuspv_unlink)(&state->variables, memory);
    gpuspv_unlock_mutex(&state->mutex);
}

gpuspv_status gpuspv_allow_host_pointers(gpuspv_context *ctx)
{
    gpuspv_call call = gpuspv_begin(ctx);
    TRY(gpuspv_check_context(ctx));
    TRY(gpuspv_need_state(&call));
    call.state->allows_host_pointers = true;
    return GPUSPV_OK;
}

/* ---- Globals ---- */

/* Gives a global's memory its first contents. */
static gpuspv_status initialise(gpuspv_call *call, gpuspv_memref *memref, gpuspv_global *global,
                                gpuspv_memory *memory)
{
    gpuspv_span span;
    TRY(gpuspv_measure(call, memref, &span));
    *memory = (gpuspv_memory){
        .data = global->data, .bytes = span.end, .owner = GPUSPV_GLOBAL, .global = global};
    gpuspv_contents contents = global->zeros ? ALL_ZEROS : ONLY_ON_HOST;
    contents.on_host = global->data != NULL;
    gpuspv_reset_runs(memory, contents);
    gpuspv_attach(memref, memory, 0, span.end);
    return global->splat != NULL ? gpuspv_fill_memref(call, memref, global->splat) : GPUSPV_OK;
}

static gpuspv_status get_constant(gpuspv_call *call, gpuspv_memref *memref, gpuspv_global *global)
{
    TRY(gpuspv_need_state(call));
    gpuspv_memory *memory = gpuspv_map_find(&call->state->constants, global, NULL);
    if (memory != NULL) {
        gpuspv_attach(memref, memory, 0, memory->bytes);
        return GPUSPV_OK;
    }
    if ((memory = calloc(1, sizeof *memory)) == NULL) {
        return gpuspv_cannot_allocate(call, sizeof *memory);
    }
    gpuspv_status status = initialise(call, memref, global, memory);
    if (status == GPUSPV_OK && !gpuspv_map_add(&call->state->constants, global, NULL, memory)) {
        status = gpuspv_cannot_allocate(call, sizeof *memory);
    }
    if (status != GPUSPV_OK) {
        free_constant(memory);
    }
    return status;
}

/* The value that a global has now must not go into the recording, where each run of the command
 * buffer would put it back. */
static gpuspv_status prepare_for_recording(gpuspv_call *call, gpuspv_memory *memory)
{
    gpuspv_mirror *mirror;
    TRY(gpuspv_make_mirror(call, memory, gpuspv_whole(memory), &mirror));
    memory->global->used_by_recording = true;
    return gpuspv_to_device_now(call, memory, gpuspv_whole(memory));
}

gpuspv_status gpuspv_get_global(gpuspv_call *call, gpuspv_memref *memref, gpuspv_global *global)
{
    if (global->constant) {
        return get_constant(call, memref, global);
    }
    gpuspv_memory *memory = &global->memory;
    gpuspv_lock_mutex(global->mutex);
    const bool is_listed = global->user == call;
    const gpuspv_status status =
        is_listed ? GPUSPV_OK : gpuspv_add_to_list(call, &call->variables, global);
    if (is_listed || status != GPUSPV_OK) {
        gpuspv_unlock_mutex(global->mutex);
        TRY(status);
    }
    global->user = call;
    if (memory->global == NULL) {
        TRY(initialise(call, memref, global, memory));
    }
    gpuspv_attach(memref, memory, 0, memory->bytes);
    return !is_listed && gpuspv_is_recording(call) ? prepare_for_recording(call, memory)
                                                   : GPUSPV_OK;
}

/* The application runs a recording unseen, so the device must always have a global that one uses,
 * and only the device knows the value of one that it writes there. */
static gpuspv_status share_with_recordings(gpuspv_call *call, gpuspv_global *global)
{
    gpuspv_memory *memory = &global->memory;
    if (!global->used_by_recording || !gpuspv_is_mirrored(call, memory, gpuspv_whole(memory))) {
        return GPUSPV_OK;
    }
    TRY(gpuspv_to_device(call, memory, gpuspv_whole(memory)));
    if (global->written_by_recording) {
        gpuspv_reset_runs(memory, ONLY_ON_DEVICE);
    }
    return GPUSPV_OK;
}

gpuspv_status gpuspv_leave_globals(gpuspv_call *call)
{
    gpuspv_status status = GPUSPV_OK;
    for (size_t i = 0; i < call->variables.count; ++i) {
        gpuspv_global *global = call->variables.items[i];
        global->user = NULL;
        if (status == GPUSPV_OK) {
            status = share_with_recordings(call, global);
        }
        gpuspv_unlock_mutex(global->mutex);
    }
    free(call->variables.items);
    if (call->ctx == NULL && call->state != NULL) {
        free_state(call->state);
    }
    return status;
}
