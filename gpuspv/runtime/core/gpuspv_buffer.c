/* Buffers: ownership and range checks, ahead of either back end. */
#include "gpuspv_internal.h"

enum {
    FILL_SEED_BYTES = 4096
};

static void drop_handle(gpuspv_context *ctx, gpuspv_buffer *buffer)
{
    gpuspv_buffer *root = buffer->root;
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

gpuspv_status gpuspv_alloc(gpuspv_context *ctx, size_t bytes, gpuspv_buffer **buffer)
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
    const gpuspv_status status = ctx->backend->alloc(ctx, made);
    if (status != GPUSPV_OK) {
        free(made);
        return status;
    }
    return gpuspv_own_buffer(ctx, made, buffer);
}

gpuspv_status gpuspv_free(gpuspv_context *ctx, gpuspv_buffer *buffer)
{
    if (!buffer) {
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

size_t gpuspv_size(const gpuspv_buffer *buffer)
{
    return buffer ? buffer->bytes : 0;
}

gpuspv_status gpuspv_write(gpuspv_context *ctx, gpuspv_buffer *buffer, size_t offset,
                           const void *host, size_t bytes)
{
    TRY(gpuspv_check_range(ctx, "gpuspv_write", buffer, offset, bytes));
    if (bytes == 0) {
        return GPUSPV_OK;
    }
    if (!host) {
        return REFUSE(ctx, "gpuspv_write: the host pointer is null");
    }
    return ctx->backend->write(ctx, buffer->root, buffer->offset + offset, host, bytes);
}

gpuspv_status gpuspv_read(gpuspv_context *ctx, gpuspv_buffer *buffer, size_t offset, void *host,
                          size_t bytes)
{
    TRY(gpuspv_check_range(ctx, "gpuspv_read", buffer, offset, bytes));
    if (bytes == 0) {
        return gpuspv_wait(ctx);
    }
    if (!host) {
        return REFUSE(ctx, "gpuspv_read: the host pointer is null");
    }
    TRY(ctx->backend->read(ctx, buffer->root, buffer->offset + offset, host, bytes));
    return gpuspv_after_wait(ctx);
}

gpuspv_status gpuspv_copy(gpuspv_context *ctx, gpuspv_buffer *to, size_t to_offset,
                          gpuspv_buffer *from, size_t from_offset, size_t bytes)
{
    TRY(gpuspv_check_range(ctx, "gpuspv_copy", to, to_offset, bytes));
    TRY(gpuspv_check_range(ctx, "gpuspv_copy", from, from_offset, bytes));
    if (bytes == 0) {
        return GPUSPV_OK;
    }
    to_offset += to->offset;
    from_offset += from->offset;
    to = to->root;
    from = from->root;
    if (to != from || to_offset >= from_offset + bytes || from_offset >= to_offset + bytes) {
        return ctx->backend->copy(ctx, to, to_offset, from, from_offset, bytes);
    }
    /* Neither API copies between ranges that overlap. */
    gpuspv_buffer *between;
    TRY(gpuspv_alloc(ctx, bytes, &between));
    gpuspv_status status = ctx->backend->copy(ctx, between, 0, from, from_offset, bytes);
    if (status == GPUSPV_OK) {
        status = ctx->backend->copy(ctx, to, to_offset, between, 0, bytes);
    }
    gpuspv_free(ctx, between);
    return status;
}

/* Each API's own fill takes only some sizes and alignments. So this writes the start of the
 * range, and then doubles it on the device. */
gpuspv_status gpuspv_fill(gpuspv_context *ctx, gpuspv_buffer *buffer, size_t offset, size_t bytes,
                          const void *pattern, size_t pattern_bytes)
{
    TRY(gpuspv_check_range(ctx, "gpuspv_fill", buffer, offset, bytes));
    if (!pattern || pattern_bytes == 0 || bytes % pattern_bytes != 0) {
        return REFUSE(ctx, "gpuspv_fill: %zu bytes need a pattern whose size divides them", bytes);
    }
    unsigned char seed[FILL_SEED_BYTES];
    const void *start = pattern;
    size_t done = MIN_OF(bytes, pattern_bytes);
    if (pattern_bytes <= sizeof seed) {
        for (done = 0; done < bytes && done + pattern_bytes <= sizeof seed; done += pattern_bytes) {
            memcpy(seed + done, pattern, pattern_bytes);
        }
        start = seed;
    }
    TRY(gpuspv_write(ctx, buffer, offset, start, done));
    offset += buffer->offset;
    while (done < bytes) {
        const size_t step = MIN_OF(done, bytes - done);
        TRY(ctx->backend->copy(ctx, buffer->root, offset + done, buffer->root, offset, step));
        done += step;
    }
    return GPUSPV_OK;
}
