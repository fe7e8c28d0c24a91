/* A context's life, its options and its errors. */
#include "gpuspv_internal.h"

#include <stdarg.h>
#include <stdio.h>

/* Kept apart from any context, so that a failed gpuspv_open leaves nothing to free. */
static THREAD_LOCAL char thread_error[MESSAGE_BYTES];

const char *gpuspv_error(const gpuspv_context *ctx)
{
    return ctx ? ctx->error : thread_error;
}

gpuspv_status gpuspv_fail(gpuspv_context *ctx, gpuspv_status status, const char *format, ...)
{
    char message[MESSAGE_BYTES]; /* An argument may be the message that this one replaces. */
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    memcpy(ctx ? ctx->error : thread_error, message, strlen(message) + 1);
    if (ctx) {
        ctx->failure_count++;
    }
    return status;
}

void gpuspv_append(char *text, size_t capacity, const char *format, ...)
{
    const size_t length = strlen(text);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text + length, capacity - length, format, arguments);
    va_end(arguments);
}

bool gpuspv_reserve(void *array, size_t *capacity, size_t count, size_t item_bytes)
{
    if (count > *capacity) {
        void *items;
        memcpy(&items, array, sizeof items);
        items = count <= SIZE_MAX / 2 / item_bytes ? realloc(items, 2 * count * item_bytes) : NULL;
        if (!items) {
            return false;
        }
        memcpy(array, &items, sizeof items);
        *capacity = 2 * count;
    }
    return true;
}

gpuspv_status gpuspv_out_of_memory(gpuspv_context *ctx)
{
    return gpuspv_fail(ctx, GPUSPV_ERROR_MEMORY, "out of host memory");
}

gpuspv_status gpuspv_vital(gpuspv_context *ctx, gpuspv_status status)
{
    if (status != GPUSPV_OK && !ctx->loss[0]) {
        memcpy(ctx->loss, ctx->error, sizeof ctx->loss);
    }
    return status;
}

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

static const char *text_option(const char *given, const char *variable)
{
    const char *text = given ? given : getenv(variable);
    return text && text[0] ? text : NULL;
}

static bool flag_option(bool given, const char *variable)
{
    const char *text = text_option(NULL, variable);
    return given || (text && strcmp(text, "0") != 0);
}

gpuspv_status gpuspv_resolve_options(const gpuspv_options *given, gpuspv_options *options)
{
    *options = given ? *given : (gpuspv_options){.api = GPUSPV_API_ANY};
    options->device = text_option(options->device, "GPUSPV_DEVICE");
    options->variant = text_option(options->variant, "GPUSPV_VARIANT");
    options->cache = text_option(options->cache, "GPUSPV_CACHE");
    options->staging = flag_option(options->staging, "GPUSPV_STAGING");
    options->verbose = flag_option(options->verbose, "GPUSPV_VERBOSE");
    options->profile = text_option(options->profile, "GPUSPV_PROFILE");

    const char *api = text_option(NULL, "GPUSPV_API");
    if (options->api != GPUSPV_API_ANY || !api || strcmp(api, "any") == 0) {
        return GPUSPV_OK;
    }
    if (strcmp(api, "vulkan") == 0) {
        options->api = GPUSPV_API_VULKAN;
    } else if (strcmp(api, "opencl") == 0) {
        options->api = GPUSPV_API_OPENCL;
    } else {
        return REFUSE(NULL, "GPUSPV_API is '%s'; it must be vulkan, opencl or any", api);
    }
    return GPUSPV_OK;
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

gpuspv_status gpuspv_flush(gpuspv_context *ctx)
{
    TRY(gpuspv_check_context(ctx));
    return ctx->backend->flush(ctx);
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

gpuspv_status gpuspv_wait(gpuspv_context *ctx)
{
    TRY(gpuspv_check_context(ctx));
    TRY(ctx->backend->wait(ctx));
    return gpuspv_after_wait(ctx);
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
