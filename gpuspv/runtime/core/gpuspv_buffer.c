/* Buffers and views: ownership and range checks, ahead of either back end. */
#include "gpuspv_internal.h"

static void drop_handle(gpuspv_context *ctx, gpuspv_buffer *buffer)
{
    gpuspv_buffer *root = buffer->root;
    if (buffer->sub_buffer) {
        ctx->backend->release_sub_buffer(ctx, buffer->sub_buffer);
    }
    if (buffer != root) {
        free(buffer);
    }
    if (--root->handle_count == 0) {
        ctx->backend->release(ctx, root);
    }
}

static gpuspv_status add_handle(gpuspv_context *ctx, gpuspv_buffer *buffer, gpuspv_buffer **result)
{
    buffer->root->handle_count++;
    if (!gpuspv_map_add(&ctx->buffers, buffer, NULL, buffer)) {
        drop_handle(ctx, buffer);
        return gpuspv_out_of_memory(ctx);
    }
    *result = buffer;
    return GPUSPV_OK;
}

gpuspv_status gpuspv_own_buffer(gpuspv_context *ctx, gpuspv_buffer *buffer, gpuspv_buffer **result)
{
    buffer->root = buffer;
    return add_handle(ctx, buffer, result);
}

void gpuspv_free_buffers(gpuspv_context *ctx)
{
    for (size_t i = 0; i < ctx->buffers.capacity; i++) {
        if (ctx->buffers.entries[i].value) {
            drop_handle(ctx, ctx->buffers.entries[i].value);
        }
    }
    gpuspv_map_free(&ctx->buffers);
}

const char *gpuspv_buffer_fault(const gpuspv_context *ctx, const gpuspv_buffer *buffer)
{
    if (!buffer) {
        return "the buffer is null";
    }
    const bool owned = gpuspv_map_find(&ctx->buffers, buffer, NULL) != NULL;
    return owned ? NULL : "the buffer belongs to another context, or was freed";
}

gpuspv_status gpuspv_check_range(gpuspv_context *ctx, const char *call, const gpuspv_buffer *buffer,
                                 size_t offset, size_t bytes)
{
    TRY(gpuspv_check_context(ctx));
    const char *fault = gpuspv_buffer_fault(ctx, buffer);
    if (fault) {
        return REFUSE(ctx, "%s: %s", call, fault);
    }
    if (offset > buffer->bytes || bytes > buffer->bytes - offset) {
        return REFUSE(ctx, "%s: %zu bytes at offset %zu go past the end of a buffer of %zu bytes",
                      call, bytes, offset, buffer->bytes);
    }
    return GPUSPV_OK;
}

static gpuspv_status allocate(gpuspv_context *ctx, gpuspv_buffer *buffer)
{
    const gpuspv_status status = ctx->backend->alloc(ctx, buffer);
    const bool freed = status == GPUSPV_ERROR_MEMORY && ctx->trim_host && ctx->trim_host(ctx);
    return freed ? ctx->backend->alloc(ctx, buffer) : status;
}

static gpuspv_status alloc_unlocked(gpuspv_context *ctx, size_t bytes, gpuspv_buffer **buffer)
{
    if (!buffer) {
        return REFUSE(ctx, "gpuspv_alloc: the place for the buffer is null");
    }
    *buffer = NULL;
    TRY(gpuspv_check_context(ctx));
    if (bytes > ctx->device.max_allocation) {
        return gpuspv_fail(ctx, GPUSPV_ERROR_MEMORY,
                           "gpuspv_alloc: %zu bytes exceed the device's limit of %" PRIu64, bytes,
                           ctx->device.max_allocation);
    }
    gpuspv_buffer *made = calloc(1, ctx->backend->buffer_bytes);
    if (!made) {
        return gpuspv_out_of_memory(ctx);
    }
    made->bytes = bytes;
    const gpuspv_status status = PROFILED(ctx, ACTIVITY_ALLOC, bytes, allocate(ctx, made));
    if (status != GPUSPV_OK) {
        free(made);
        return status;
    }
    return gpuspv_own_buffer(ctx, made, buffer);
}

gpuspv_status gpuspv_alloc(gpuspv_context *ctx, size_t bytes, gpuspv_buffer **buffer)
{
    return LOCKED(ctx, alloc_unlocked(ctx, bytes, buffer));
}

gpuspv_status gpuspv_make_view(gpuspv_context *ctx, gpuspv_buffer *root, size_t offset,
                               size_t bytes, gpuspv_buffer **view)
{
    gpuspv_buffer *made = malloc(sizeof *made);
    if (!made) {
        return gpuspv_out_of_memory(ctx);
    }
    *made = (gpuspv_buffer){.bytes = bytes, .root = root, .offset = offset};
    return add_handle(ctx, made, view);
}

static gpuspv_status view_unlocked(gpuspv_context *ctx, gpuspv_buffer *buffer, size_t offset,
                                   size_t bytes, gpuspv_buffer **view)
{
    if (!view) {
        return REFUSE(ctx, "gpuspv_view: the place for the view is null");
    }
    *view = NULL;
    TRY(gpuspv_check_range(ctx, "gpuspv_view", buffer, offset, bytes));
    return gpuspv_make_view(ctx, buffer->root, buffer->offset + offset, bytes, view);
}

gpuspv_status gpuspv_view(gpuspv_context *ctx, gpuspv_buffer *buffer, size_t offset, size_t bytes,
                          gpuspv_buffer **view)
{
    return LOCKED(ctx, view_unlocked(ctx, buffer, offset, bytes, view));
}

static gpuspv_status free_unlocked(gpuspv_context *ctx, gpuspv_buffer *buffer)
{
    if (!buffer || (ctx && gpuspv_is_inherited(ctx))) {
        return GPUSPV_OK;
    }
    const char *fault = ctx ? gpuspv_buffer_fault(ctx, buffer) : "the context is null";
    if (fault) {
        return REFUSE(ctx, "gpuspv_free: %s", fault);
    }
    gpuspv_map_remove(&ctx->buffers, buffer, NULL);
    drop_handle(ctx, buffer);
    return GPUSPV_OK;
}

gpuspv_status gpuspv_free(gpuspv_context *ctx, gpuspv_buffer *buffer)
{
    return LOCKED(ctx, free_unlocked(ctx, buffer));
}

size_t gpuspv_size(const gpuspv_buffer *buffer)
{
    return buffer ? buffer->bytes : 0;
}
