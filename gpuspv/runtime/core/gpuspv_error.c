/* Failures and their messages. */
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

gpuspv_status gpuspv_out_of_memory(gpuspv_context *ctx)
{
    return gpuspv_fail(ctx, GPUSPV_ERROR_MEMORY, "out of host memory");
}

gpuspv_status gpuspv_lose_if_failed(gpuspv_context *ctx, gpuspv_status status)
{
    if (status != GPUSPV_OK && !ctx->loss[0]) {
        memcpy(ctx->loss, ctx->error, sizeof ctx->loss);
    }
    return status;
}
