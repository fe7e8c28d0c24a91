/* Writes, reads, copies and fills. Each is checked, and goes to the back end as one on a root. */
#include "gpuspv_internal.h"

enum {
    FILL_SEED_BYTES = 4096
};

static gpuspv_status write_unlocked(gpuspv_context *ctx, gpuspv_buffer *buffer, size_t offset,
                                    const void *host, size_t bytes)
{
    TRY(gpuspv_check_range(ctx, "gpuspv_write", buffer, offset, bytes));
    if (bytes == 0) {
        return GPUSPV_OK;
    }
    if (!host) {
        return REFUSE(ctx, "gpuspv_write: the host pointer is null");
    }
    offset += buffer->offset;
    return PROFILED(ctx, ACTIVITY_WRITE, bytes,
                    ctx->backend->write(ctx, buffer->root, offset, host, bytes));
}

gpuspv_status gpuspv_write(gpuspv_context *ctx, gpuspv_buffer *buffer, size_t offset,
                           const void *host, size_t bytes)
{
    return LOCKED(ctx, write_unlocked(ctx, buffer, offset, host, bytes));
}

gpuspv_status gpuspv_write_now(gpuspv_context *ctx, gpuspv_buffer *buffer, const void *host,
                               size_t bytes)
{
    if (!ctx->recording) {
        return gpuspv_write(ctx, buffer, 0, host, bytes);
    }
    gpuspv_pause_recording(ctx);
    const gpuspv_status written = gpuspv_write(ctx, buffer, 0, host, bytes);
    const gpuspv_status resumed = gpuspv_resume_recording(ctx);
    return written == GPUSPV_OK ? resumed : written;
}

static gpuspv_status read_unlocked(gpuspv_context *ctx, gpuspv_buffer *buffer, size_t offset,
                                   void *host, size_t bytes)
{
    TRY(gpuspv_check_range(ctx, "gpuspv_read", buffer, offset, bytes));
    if (bytes == 0) {
        return gpuspv_wait(ctx);
    }
    if (!host) {
        return REFUSE(ctx, "gpuspv_read: the host pointer is null");
    }
    offset += buffer->offset;
    if (ctx->profile && !ctx->recording) {
        TRY(ctx->backend->wait(ctx)); /* So that the kernels' time does not count as the read's. */
    }
    TRY(PROFILED(ctx, ACTIVITY_READ, bytes,
                 ctx->backend->read(ctx, buffer->root, offset, host, bytes)));
    return gpuspv_after_wait(ctx);
}

gpuspv_status gpuspv_read(gpuspv_context *ctx, gpuspv_buffer *buffer, size_t offset, void *host,
                          size_t bytes)
{
    return LOCKED(ctx, read_unlocked(ctx, buffer, offset, host, bytes));
}

static gpuspv_status copy_between_roots(gpuspv_context *ctx, gpuspv_buffer *to, size_t to_offset,
                                        gpuspv_buffer *from, size_t from_offset, size_t bytes)
{
    const uint64_t to_start = to->start + to_offset, from_start = from->start + from_offset;
    if (to->storage != from->storage || to_start >= from_start + bytes ||
        from_start >= to_start + bytes) {
        return PROFILED(ctx, ACTIVITY_COPY, bytes,
                        ctx->backend->copy(ctx, to, to_offset, from, from_offset, bytes));
    }
    /* Neither API copies between ranges that overlap. */
    gpuspv_buffer *between;
    TRY(gpuspv_alloc(ctx, bytes, &between));
    gpuspv_status status = ctx->backend->copy(ctx, between, 0, from, from_offset, bytes);
    if (status == GPUSPV_OK) {
        status = copy_between_roots(ctx, to, to_offset, between, 0, bytes);
    }
    gpuspv_free(ctx, between);
    return status;
}

static gpuspv_status copy_unlocked(gpuspv_context *ctx, gpuspv_buffer *to, size_t to_offset,
                                   gpuspv_buffer *from, size_t from_offset, size_t bytes)
{
    TRY(gpuspv_check_range(ctx, "gpuspv_copy", to, to_offset, bytes));
    TRY(gpuspv_check_range(ctx, "gpuspv_copy", from, from_offset, bytes));
    if (bytes == 0) {
        return GPUSPV_OK;
    }
    return copy_between_roots(ctx, to->root, to->offset + to_offset, from->root,
                              from->offset + from_offset, bytes);
}

gpuspv_status gpuspv_copy(gpuspv_context *ctx, gpuspv_buffer *to, size_t to_offset,
                          gpuspv_buffer *from, size_t from_offset, size_t bytes)
{
    return LOCKED(ctx, copy_unlocked(ctx, to, to_offset, from, from_offset, bytes));
}

/* Writes the start of the range, and then doubles it on the device. */
static gpuspv_status fill_by_copies(gpuspv_context *ctx, gpuspv_buffer *root, size_t offset,
                                    size_t bytes, const void *pattern, size_t pattern_bytes)
{
    unsigned char seed[FILL_SEED_BYTES] = {0};
    const void *start = pattern;
    size_t done = pattern_bytes;
    if (pattern_bytes <= sizeof seed) {
        for (done = 0; done < bytes && done + pattern_bytes <= sizeof seed; done += pattern_bytes) {
            memcpy(seed + done, pattern, pattern_bytes);
        }
        start = seed;
    }
    TRY(ctx->backend->write(ctx, root, offset, start, done));
    while (done < bytes) {
        const size_t step = MIN_OF(done, bytes - done);
        TRY(ctx->backend->copy(ctx, root, offset + done, root, offset, step));
        done += step;
    }
    return GPUSPV_OK;
}

/* The API fills the whole words. `cycle` is how the range starts, and repeats every 4 bytes. */
static gpuspv_status fill_by_words(gpuspv_context *ctx, gpuspv_buffer *root, size_t offset,
                                   size_t bytes, const unsigned char cycle[8])
{
    const size_t head = MIN_OF((4 - offset % 4) % 4, bytes), tail = (bytes - head) % 4;
    uint32_t word;
    memcpy(&word, cycle + head, sizeof word);
    if (head) {
        TRY(ctx->backend->write(ctx, root, offset, cycle, head));
    }
    if (bytes > head + tail) {
        TRY(ctx->backend->fill(ctx, root, offset + head, bytes - head - tail, word));
    }
    return tail ? ctx->backend->write(ctx, root, offset + bytes - tail, &word, tail) : GPUSPV_OK;
}

static bool repeats_every_word(const unsigned char *pattern, size_t bytes)
{
    for (size_t i = 0; i < bytes; i++) {
        if (pattern[i] != pattern[(i + 4) % bytes]) {
            return false;
        }
    }
    return true;
}

static gpuspv_status fill_unlocked(gpuspv_context *ctx, gpuspv_buffer *buffer, size_t offset,
                                   size_t bytes, const void *pattern, size_t pattern_bytes)
{
    TRY(gpuspv_check_range(ctx, "gpuspv_fill", buffer, offset, bytes));
    if (!pattern || pattern_bytes == 0 || bytes % pattern_bytes != 0) {
        return REFUSE(ctx, "gpuspv_fill: %zu bytes need a pattern whose size divides them", bytes);
    }
    if (bytes == 0) {
        return GPUSPV_OK;
    }
    offset += buffer->offset;
    if (!repeats_every_word(pattern, pattern_bytes)) {
        return fill_by_copies(ctx, buffer->root, offset, bytes, pattern, pattern_bytes);
    }
    unsigned char cycle[8];
    for (size_t i = 0; i < sizeof cycle; i++) {
        cycle[i] = ((const unsigned char *)pattern)[i % pattern_bytes];
    }
    return fill_by_words(ctx, buffer->root, offset, bytes, cycle);
}

gpuspv_status gpuspv_fill(gpuspv_context *ctx, gpuspv_buffer *buffer, size_t offset, size_t bytes,
                          const void *pattern, size_t pattern_bytes)
{
    return LOCKED(ctx, fill_unlocked(ctx, buffer, offset, bytes, pattern, pattern_bytes));
}
