/* A context's life, and the calls that concern all of its work. */
#include "gpuspv_internal.h"

gpuspv_status gpuspv_check_context(gpuspv_context *ctx)
{
    if (!ctx) {
        return REFUSE(NULL, "the context is null");
    }
    if (gpuspv_is_inherited(ctx)) {
        return gpuspv_refuse_inherited(ctx, GPUSPV_ERROR_DEVICE);
    }
    if (ctx->loss[0]) {
        return gpuspv_fail(ctx, GPUSPV_ERROR_DEVICE,
                           "earlier work failed, so this context can only be closed: %s",
                           ctx->loss);
    }
    return GPUSPV_OK;
}

gpuspv_status gpuspv_check_interop(gpuspv_context *ctx, gpuspv_api api, const char *call,
                                   bool given)
{
    TRY(gpuspv_check_context(ctx));
    if (ctx->backend->api != api) {
        return REFUSE(ctx, "%s: the context is for %s", call, gpuspv_api_name(ctx->backend->api));
    }
    return given ? GPUSPV_OK : REFUSE(ctx, "%s: an argument is null", call);
}

static bool copy_text(const char *text, char **copy)
{
    if (text) {
        const size_t bytes = strlen(text) + 1;
        *copy = malloc(bytes);
        if (!*copy) {
            return false;
        }
        memcpy(*copy, text, bytes);
    }
    return true;
}

static gpuspv_status deliver(gpuspv_context *ctx, gpuspv_status status, gpuspv_context **result)
{
    *result = status == GPUSPV_OK ? ctx : NULL;
    if (status != GPUSPV_OK) {
        gpuspv_fail(NULL, status, "%s", ctx->error);
        gpuspv_close(ctx);
    }
    return status;
}

gpuspv_status gpuspv_create(const backend *driver, const gpuspv_options *options,
                            gpuspv_context **ctx)
{
    gpuspv_context *made = calloc(1, driver->context_bytes);
    *ctx = NULL;
    if (!made) {
        return gpuspv_out_of_memory(NULL);
    }
    made->backend = driver;
    gpuspv_retain_driver(made);
    made->program = gpuspv_no_modules;
    made->staging = options->staging;
    made->verbose = options->verbose;
    const bool copied =
        copy_text(options->variant, &made->variant) && copy_text(options->cache, &made->cache);
    return deliver(made, copied ? GPUSPV_OK : gpuspv_out_of_memory(made), ctx);
}

gpuspv_status gpuspv_finish_opening(gpuspv_context *ctx, gpuspv_status status,
                                    const gpuspv_options *options, gpuspv_context **result)
{
    if (status == GPUSPV_OK && options->profile && strcmp(options->profile, "0") != 0) {
        status = gpuspv_start_profile(ctx, options->profile);
    }
    return deliver(ctx, status, result);
}

void gpuspv_close(gpuspv_context *ctx)
{
    if (!ctx || gpuspv_is_inherited(ctx)) {
        return;
    }
    if (ctx->close_host) {
        ctx->close_host(ctx);
    }
    ctx->backend->drain(ctx);
    if (ctx->profile) {
        gpuspv_finish_profile(ctx);
    }
    gpuspv_free_buffers(ctx);
    gpuspv_unload_all(ctx);
    ctx->backend->stop(ctx);
    gpuspv_release_driver(ctx);
    while (ctx->registered) {
        ral_entry *entry = ctx->registered;
        ctx->registered = entry->next;
        free(entry);
    }
    gpuspv_map_free(&ctx->keys);
    free(ctx->variant);
    free(ctx->cache);
    free(ctx);
}

static gpuspv_status flush_unlocked(gpuspv_context *ctx)
{
    TRY(gpuspv_check_context(ctx));
    return ctx->backend->flush(ctx);
}

gpuspv_status gpuspv_flush(gpuspv_context *ctx)
{
    return LOCKED(ctx, flush_unlocked(ctx));
}

gpuspv_status gpuspv_after_wait(gpuspv_context *ctx)
{
    gpuspv_status (*const check)(gpuspv_context *) = ctx->after_wait;
    if (!check || ctx->recording) {
        return GPUSPV_OK;
    }
    ctx->after_wait = NULL;
    return check(ctx);
}

static gpuspv_status wait_unlocked(gpuspv_context *ctx)
{
    TRY(gpuspv_check_context(ctx));
    TRY(ctx->backend->wait(ctx));
    return gpuspv_after_wait(ctx);
}

gpuspv_status gpuspv_wait(gpuspv_context *ctx)
{
    return LOCKED(ctx, wait_unlocked(ctx));
}

void gpuspv_pause_recording(gpuspv_context *ctx)
{
    if (ctx->recording) {
        ctx->backend->set_recording(ctx, false);
        ctx->recording_is_paused = true;
    }
}

gpuspv_status gpuspv_resume_recording(gpuspv_context *ctx)
{
    if (!ctx->recording_is_paused) {
        return GPUSPV_OK;
    }
    ctx->recording_is_paused = false;
    /* The application may submit the recording to any queue, so a flush would not be enough. */
    const gpuspv_status waited = ctx->backend->wait(ctx);
    const gpuspv_status resumed = ctx->backend->set_recording(ctx, true);
    return waited == GPUSPV_OK ? resumed : waited;
}

gpuspv_status gpuspv_ral_status(const gpuspv_context *ctx)
{
    return ctx ? ctx->ral_status : GPUSPV_ERROR_ARGUMENT;
}

const gpuspv_device_info *gpuspv_device(const gpuspv_context *ctx)
{
    return ctx ? &ctx->device : NULL;
}
