/* Gives a host function's memrefs to a kernel, as views of their mirrors. */
#include "gpuspv_host_internal.h"

#include <stdio.h>

void gpuspv_free_views(gpuspv_call *call)
{
    while (call->views.count > 0) {
        gpuspv_free(call->ctx, call->views.items[--call->views.count]);
    }
}

static gpuspv_status locate_binding(gpuspv_call *call, gpuspv_binding *binding)
{
    const gpuspv_memref *memref = binding->memref;
    TRY(gpuspv_locate(call, memref, &binding->touched));
    if (binding->reaches_outside) {
        const gpuspv_span base = {memref->start, memref->start + memref->reach};
        binding->touched = gpuspv_hull(binding->touched, base);
    }
    binding->needed = binding->touched;
    if (!binding->takes_offset) {
        binding->needed.first = memref->start;
    }
    binding->offset = memref->offset;
    return GPUSPV_OK;
}

static gpuspv_status bind_nothing(gpuspv_call *call, gpuspv_binding *binding)
{
    TRY(gpuspv_need_state(call));
    if (call->state->empty == NULL) {
        TRY(gpuspv_alloc(call->ctx, 0, &call->state->empty));
    }
    binding->buffer = call->state->empty;
    return GPUSPV_OK;
}

static gpuspv_status bind_view(gpuspv_call *call, gpuspv_binding *binding)
{
    const gpuspv_memref *memref = binding->memref;
    const gpuspv_mirror *mirror = gpuspv_find_mirror(memref->memory, binding->needed);
    /* A view starts at the aligned pointer, unless the mirror lacks that. */
    gpuspv_span span = binding->needed;
    if (memref->start >= mirror->span.first) {
        span.first = memref->start;
    } else {
        binding->offset -= (int64_t)((span.first - memref->start) / memref->element_bytes);
    }
    const size_t offset = gpuspv_mirror_offset(mirror, span.first);
    /* The pool rounds sizes up, and a kernel that reaches outside is checked against this one. */
    const bool has_size = !binding->reaches_outside || gpuspv_length(span) == mirror->buffer->bytes;
    if (offset == 0 && span.end == mirror->span.end && has_size) {
        binding->buffer = mirror->buffer;
        return GPUSPV_OK;
    }
    TRY(gpuspv_view(call->ctx, mirror->buffer, offset, gpuspv_length(span), &binding->buffer));
    const gpuspv_status status = gpuspv_add_to_list(call, &call->views, binding->buffer);
    if (status != GPUSPV_OK) {
        gpuspv_free(call->ctx, binding->buffer);
    }
    return status;
}

gpuspv_status gpuspv_bind(gpuspv_call *call, size_t count, gpuspv_binding *bindings)
{
    TRY(gpuspv_check_context(call->ctx));
    gpuspv_free_views(call);
    for (size_t i = 0; i < count; ++i) {
        TRY(locate_binding(call, &bindings[i]));
    }
    TRY(gpuspv_make_mirrors(call, count, bindings));
    for (size_t i = 0; i < count; ++i) {
        gpuspv_binding *binding = &bindings[i];
        if (gpuspv_length(binding->touched) == 0) {
            TRY(bind_nothing(call, binding));
        } else {
            TRY(gpuspv_to_device(call, binding->memref->memory, binding->touched));
            TRY(bind_view(call, binding));
        }
    }
    for (size_t i = 0; i < count; ++i) {
        if (bindings[i].writes) {
            TRY(gpuspv_mark_device_write(call, bindings[i].memref->memory, bindings[i].touched));
        }
    }
    /* A kernel's printf does not go through this process's buffer. */
    if (call->printed) {
        fflush(stdout);
    }
    call->printed = false;
    call->queued = true;
    return GPUSPV_OK;
}

gpuspv_status gpuspv_synchronize(gpuspv_call *call)
{
    const bool waits = call->queued && !call->only_queues;
    call->queued = false;
    call->printed = true;
    return waits ? gpuspv_wait(call->ctx) : GPUSPV_OK;
}
