/* Brings a range of a memory to the side that needs it. */
#include "gpuspv_host_internal.h"

enum {
    LEAST_FILL_BYTES = 64 << 10
};

/* A run's pattern as it starts at the run's first byte. Returns the length of its period. */
static size_t pattern_of(const gpuspv_run *run, unsigned char *pattern)
{
    for (size_t i = 0; i < GPUSPV_PATTERN_BYTES; ++i) {
        pattern[i] = run->contents.from.pattern[(run->span.first + i) % GPUSPV_PATTERN_BYTES];
    }
    size_t period = GPUSPV_PATTERN_BYTES;
    while (period > 1 && memcmp(pattern, pattern + period / 2, period / 2) == 0) {
        period /= 2;
    }
    return period;
}

static gpuspv_span span_in_constant(const gpuspv_run *run)
{
    const size_t shift = run->contents.from.constant.shift;
    return (gpuspv_span){run->span.first + shift, run->span.end + shift};
}

/* Shortens a run to the mirror that holds its first byte, and returns that. */
static const gpuspv_mirror *clip_to_mirror(gpuspv_memory *memory, gpuspv_run *run)
{
    const gpuspv_span first_byte = {run->span.first, run->span.first + 1};
    const gpuspv_mirror *mirror = gpuspv_find_mirror(memory, first_byte);
    run->span.end = MIN_OF(run->span.end, mirror->span.end);
    return mirror;
}

/* ---- To the host ---- */

static void fill_on_host(const gpuspv_run *run, unsigned char *to)
{
    const unsigned char *stored = run->contents.from.pattern;
    const size_t bytes = gpuspv_length(run->span);
    if (memcmp(stored, stored + 1, GPUSPV_PATTERN_BYTES - 1) == 0) {
        memset(to, stored[0], bytes);
        return;
    }
    unsigned char pattern[GPUSPV_PATTERN_BYTES];
    const size_t period = pattern_of(run, pattern);
    gpuspv_repeat(to, bytes, pattern, MIN_OF(period, bytes));
}

/* A mutable global may be in another context than the call's. */
static gpuspv_status download(gpuspv_call *call, gpuspv_memory *memory, gpuspv_run *run,
                              unsigned char *to)
{
    if (memory->ctx->recording) {
        return REFUSE(call->ctx, "host code reads memory that is on the device, but recorded work "
                                 "has not run yet");
    }
    const gpuspv_mirror *mirror = clip_to_mirror(memory, run);
    const gpuspv_status status =
        gpuspv_read(memory->ctx, mirror->buffer, gpuspv_mirror_offset(mirror, run->span.first), to,
                    gpuspv_length(run->span));
    if (status != GPUSPV_OK && memory->ctx != call->ctx) {
        return gpuspv_fail(call->ctx, status, "in the context that holds a global: %s",
                           gpuspv_error(memory->ctx));
    }
    return status;
}

gpuspv_status gpuspv_read_span(gpuspv_call *call, gpuspv_memory *memory, gpuspv_span span,
                               unsigned char *to)
{
    while (span.first < span.end) {
        gpuspv_run run = gpuspv_first_run(memory, span);
        if (run.contents.on_host) {
            memcpy(to, memory->data + span.first, gpuspv_length(run.span));
        } else if (run.contents.origin == GPUSPV_PATTERN) {
            fill_on_host(&run, to);
        } else if (run.contents.origin == GPUSPV_CONSTANT) {
            gpuspv_memory *constant = run.contents.from.constant.memory;
            TRY(gpuspv_read_span(call, constant, span_in_constant(&run), to));
        } else if (run.contents.origin == GPUSPV_WRITTEN) {
            TRY(download(call, memory, &run, to));
        }
        to += gpuspv_length(run.span);
        span.first = run.span.end;
    }
    return GPUSPV_OK;
}

gpuspv_status gpuspv_to_host(gpuspv_call *call, gpuspv_memory *memory, gpuspv_span span)
{
    while (memory->runs.bytes_off_host != 0 && span.first < span.end) {
        gpuspv_run run = gpuspv_first_run(memory, span);
        if (!run.contents.on_host) {
            TRY(gpuspv_allocate_on_host(call, memory));
            TRY(gpuspv_read_span(call, memory, run.span, memory->data + span.first));
            run.contents.on_host = true;
            TRY(gpuspv_mark(call, memory, run.span, run.contents));
        }
        span.first = run.span.end;
    }
    return GPUSPV_OK;
}

gpuspv_status gpuspv_open_for_host(gpuspv_call *call, gpuspv_memory *memory, gpuspv_span span)
{
    TRY(gpuspv_allocate_on_host(call, memory));
    TRY(gpuspv_to_host(call, memory, span));
    return gpuspv_mark(call, memory, span, ONLY_ON_HOST);
}

/* ---- To the device ---- */

static gpuspv_status fill_on_device(gpuspv_call *call, const gpuspv_run *run, gpuspv_buffer *to,
                                    size_t offset)
{
    unsigned char pattern[GPUSPV_PATTERN_BYTES];
    const size_t period = pattern_of(run, pattern), bytes = gpuspv_length(run->span);
    const size_t whole = bytes - bytes % period;
    TRY(gpuspv_fill(call->ctx, to, offset, whole, pattern, period));
    return gpuspv_write(call->ctx, to, offset + whole, pattern, bytes - whole);
}

static gpuspv_status send_runs(gpuspv_call *call, gpuspv_memory *memory, gpuspv_span span,
                               gpuspv_buffer *to, size_t offset)
{
    call->queued = true;
    while (span.first < span.end) {
        gpuspv_run run = gpuspv_first_run(memory, span);
        if (run.contents.origin == GPUSPV_PATTERN) {
            TRY(fill_on_device(call, &run, to, offset));
        } else if (run.contents.on_device && run.contents.origin != GPUSPV_ANYTHING) {
            const gpuspv_mirror *mirror = clip_to_mirror(memory, &run);
            TRY(gpuspv_copy(call->ctx, to, offset, mirror->buffer,
                            gpuspv_mirror_offset(mirror, span.first), gpuspv_length(run.span)));
        } else if (run.contents.origin == GPUSPV_CONSTANT) {
            gpuspv_memory *constant = run.contents.from.constant.memory;
            TRY(gpuspv_send_span(call, constant, span_in_constant(&run), to, offset));
        } else if (run.contents.origin == GPUSPV_WRITTEN) {
            TRY(gpuspv_write(call->ctx, to, offset, memory->data + span.first,
                             gpuspv_length(run.span)));
        }
        offset += gpuspv_length(run.span);
        span.first = run.span.end;
    }
    return GPUSPV_OK;
}

gpuspv_status gpuspv_send_span(gpuspv_call *call, gpuspv_memory *memory, gpuspv_span span,
                               gpuspv_buffer *to, size_t offset)
{
    /* Later calls will want a global again, so it stays on the device. */
    if (memory->global != NULL) {
        TRY(gpuspv_offer_mirror(call, memory));
        if (gpuspv_is_mirrored(call, memory, span)) {
            TRY(gpuspv_to_device(call, memory, span));
        }
    }
    return send_runs(call, memory, span, to, offset);
}

static gpuspv_status update_mirrors(gpuspv_call *call, gpuspv_memory *memory, gpuspv_span span)
{
    while (span.first < span.end) {
        const gpuspv_span rest = {span.first, memory->bytes};
        gpuspv_run run = gpuspv_first_run(memory, rest);
        if (!run.contents.on_device) {
            /* Filling ahead gives the views of an arena a few commands, and not one each. */
            const bool fills = run.contents.origin == GPUSPV_PATTERN;
            const size_t ahead = fills ? MAX_OF(memory->bytes_filled, LEAST_FILL_BYTES) : 0;
            run.span.end = MIN_OF(run.span.end, span.end + ahead);
            const gpuspv_mirror *mirror = clip_to_mirror(memory, &run);
            TRY(send_runs(call, memory, run.span, mirror->buffer,
                          gpuspv_mirror_offset(mirror, span.first)));
            run.contents.on_device = true;
            TRY(gpuspv_mark(call, memory, run.span, run.contents));
            memory->bytes_filled += fills ? gpuspv_length(run.span) : 0;
        }
        span.first = run.span.end;
    }
    return GPUSPV_OK;
}

gpuspv_status gpuspv_to_device(gpuspv_call *call, gpuspv_memory *memory, gpuspv_span span)
{
    memory->bytes_stored = memory->scattered_stores = memory->slow_accesses = 0;
    if (memory->runs.bytes_off_device == 0) {
        return GPUSPV_OK;
    }
    if (gpuspv_is_recording(call) && gpuspv_is_constant(memory)) {
        return gpuspv_to_device_now(call, memory, span);
    }
    return update_mirrors(call, memory, span);
}

gpuspv_status gpuspv_to_device_now(gpuspv_call *call, gpuspv_memory *memory, gpuspv_span span)
{
    gpuspv_pause_recording(call->ctx);
    const gpuspv_status status = update_mirrors(call, memory, span);
    const gpuspv_status resumed = gpuspv_resume_recording(call->ctx);
    return status != GPUSPV_OK ? status : resumed;
}

gpuspv_status gpuspv_mark_device_write(gpuspv_call *call, gpuspv_memory *memory, gpuspv_span span)
{
    if (gpuspv_is_recording(call) && gpuspv_is_variable(memory)) {
        memory->global->written_by_recording = true;
    }
    return gpuspv_mark(call, memory, span, ONLY_ON_DEVICE);
}
