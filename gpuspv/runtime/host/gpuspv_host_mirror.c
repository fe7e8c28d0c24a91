/* The device buffers that hold a host function's memory.
 *
 * A memory normally has one mirror of all its bytes. If the device has no room for that, or a
 * memref in it is misaligned, it has mirrors of just the parts that launches need. */
#include "gpuspv_host_internal.h"

enum {
    MOST_MIRRORS = 64, /* bounds the work of a loop that needs a new part each time */
    LARGEST_ALIGNMENT = 16
};

gpuspv_mirror *gpuspv_find_mirror(gpuspv_memory *memory, gpuspv_span span)
{
    gpuspv_mirror *mirror = memory->mirrors;
    while (mirror != NULL && !gpuspv_contains(mirror->span, span)) {
        mirror = mirror->next;
    }
    return mirror;
}

bool gpuspv_is_mirrored(const gpuspv_call *call, gpuspv_memory *memory, gpuspv_span span)
{
    return memory->ctx == call->ctx && gpuspv_find_mirror(memory, span) != NULL;
}

/* ---- Adding and dropping ---- */

static void add(gpuspv_call *call, gpuspv_memory *memory, gpuspv_mirror *mirror)
{
    if (memory->mirrors == NULL && gpuspv_is_variable(memory)) {
        gpuspv_list_variable(call->ctx, memory, true);
    }
    memory->ctx = call->ctx;
    mirror->next = memory->mirrors;
    memory->mirrors = mirror;
}

static void drop(gpuspv_memory *memory, gpuspv_mirror **link)
{
    gpuspv_context *ctx = memory->ctx;
    gpuspv_mirror *mirror = *link;
    *link = mirror->next;
    if (mirror->source == GPUSPV_FROM_POOL || mirror->source == GPUSPV_LENT) {
        gpuspv_return_to_pool(ctx, mirror);
    } else {
        gpuspv_free(ctx, mirror->source == GPUSPV_FROM_DEVICE ? mirror->buffer : NULL);
        free(mirror);
    }
    if (memory->mirrors == NULL) {
        memory->ctx = NULL;
        if (gpuspv_is_variable(memory)) {
            gpuspv_list_variable(ctx, memory, false);
            memory->global->used_by_recording = memory->global->written_by_recording = false;
        }
    }
}

void gpuspv_drop_mirrors(gpuspv_memory *memory)
{
    while (memory->mirrors != NULL) {
        drop(memory, &memory->mirrors);
    }
}

static gpuspv_status evict_mirror(gpuspv_call *call, gpuspv_memory *memory, gpuspv_mirror **link)
{
    for (gpuspv_span rest = (*link)->span; rest.first < rest.end;) {
        gpuspv_run run = gpuspv_first_run(memory, rest);
        if (gpuspv_needs_download(run.contents)) {
            TRY(gpuspv_to_host(call, memory, run.span));
            run.contents.on_host = true;
        }
        run.contents.on_device = false;
        TRY(gpuspv_mark(call, memory, run.span, run.contents));
        rest.first = run.span.end;
    }
    drop(memory, link);
    return GPUSPV_OK;
}

gpuspv_status gpuspv_evict(gpuspv_call *call, gpuspv_memory *memory)
{
    while (memory->mirrors != NULL) {
        TRY(evict_mirror(call, memory, &memory->mirrors));
    }
    return GPUSPV_OK;
}

static gpuspv_status add_buffer(gpuspv_call *call, gpuspv_memory *memory, gpuspv_mirror described)
{
    gpuspv_mirror *mirror = malloc(sizeof *mirror);
    if (mirror == NULL) {
        return gpuspv_cannot_allocate(call, sizeof *mirror);
    }
    *mirror = described;
    add(call, memory, mirror);
    return GPUSPV_OK;
}

gpuspv_status gpuspv_add_callers_mirror(gpuspv_call *call, gpuspv_memory *memory,
                                        gpuspv_buffer *buffer, gpuspv_span span)
{
    const gpuspv_mirror described = {.buffer = buffer, .source = GPUSPV_FROM_CALLER, .span = span};
    return add_buffer(call, memory, described);
}

/* A global gets a buffer of its own, and the rest borrows one from the pool. */
static gpuspv_status add_new(gpuspv_call *call, gpuspv_memory *memory, gpuspv_span span,
                             size_t padding)
{
    const size_t bytes = padding + gpuspv_length(span);
    if (memory->global == NULL && bytes <= call->ctx->device.max_allocation) {
        gpuspv_mirror *mirror = NULL;
        TRY(gpuspv_take_from_pool(call, bytes, &mirror));
        mirror->span = span;
        mirror->padding = padding;
        add(call, memory, mirror);
        return GPUSPV_OK;
    }
    gpuspv_mirror described = {.source = GPUSPV_FROM_DEVICE, .span = span, .padding = padding};
    TRY(gpuspv_alloc(call->ctx, bytes, &described.buffer));
    const gpuspv_status status = add_buffer(call, memory, described);
    if (status != GPUSPV_OK) {
        gpuspv_free(call->ctx, described.buffer);
    }
    return status;
}

gpuspv_status gpuspv_offer_mirror(gpuspv_call *call, gpuspv_memory *memory)
{
    if (memory->ctx == call->ctx) {
        return GPUSPV_OK;
    }
    TRY(gpuspv_need_state(call));
    TRY(gpuspv_evict(call, memory));
    const gpuspv_status status = add_new(call, memory, gpuspv_whole(memory), 0);
    return status == GPUSPV_ERROR_MEMORY ? GPUSPV_OK : status;
}

/* ---- Mirrors of parts ---- */

/* What the offset of a kernel's view must be a multiple of. */
static size_t alignment_of(const gpuspv_binding *binding)
{
    const size_t bytes = binding->memref->element_bytes | LARGEST_ALIGNMENT;
    return bytes & (0 - bytes);
}

static bool has_mirror(const gpuspv_binding *binding)
{
    const gpuspv_mirror *mirror = gpuspv_find_mirror(binding->memref->memory, binding->needed);
    if (mirror == NULL) {
        return false;
    }
    /* The caller's buffer cannot move, so the launch is left to refuse it. */
    return mirror->source == GPUSPV_FROM_CALLER ||
           gpuspv_mirror_offset(mirror, binding->needed.first) % alignment_of(binding) == 0;
}

/* Gives the bytes of all the bindings that have to share a buffer with `binding`, and returns the
 * one among them that needs the largest alignment. */
static const gpuspv_binding *gather(size_t count, const gpuspv_binding *bindings,
                                    const gpuspv_binding *binding, gpuspv_span *span)
{
    const gpuspv_binding *strictest = NULL;
    gpuspv_span before;
    *span = binding->needed;
    do {
        before = *span;
        strictest = NULL;
        for (const gpuspv_binding *other = bindings; other < bindings + count; ++other) {
            if (other->memref->memory == binding->memref->memory &&
                gpuspv_overlap(other->needed, *span)) {
                *span = gpuspv_hull(*span, other->needed);
                if (strictest == NULL || alignment_of(other) > alignment_of(strictest)) {
                    strictest = other;
                }
            }
        }
    } while (!gpuspv_contains(before, *span));
    return strictest;
}

static gpuspv_status add_part(gpuspv_call *call, size_t count, const gpuspv_binding *bindings,
                              const gpuspv_binding *binding)
{
    gpuspv_memory *memory = binding->memref->memory;
    if (memory->owner == GPUSPV_BUFFERS) {
        return gpuspv_fail(call->ctx, GPUSPV_ERROR_PROGRAM,
                           "out of bounds: a view reaches past the argument that it is part of");
    }
    gpuspv_span span;
    const gpuspv_binding *strictest = gather(count, bindings, binding, &span);
    gpuspv_mirror **link = &memory->mirrors;
    for (size_t kept = 0; *link != NULL;) {
        if (gpuspv_overlap((*link)->span, span) || kept >= MOST_MIRRORS + count) {
            TRY(evict_mirror(call, memory, link));
        } else {
            link = &(*link)->next;
            ++kept;
        }
    }
    const size_t padding = (span.first - strictest->needed.first) % LARGEST_ALIGNMENT;
    TRY(add_new(call, memory, span, padding));
    if (!has_mirror(binding)) {
        return REFUSE(call->ctx, "two memrefs of a launch overlap, and one starts inside an "
                                 "element of the other");
    }
    return GPUSPV_OK;
}

gpuspv_status gpuspv_make_mirrors(gpuspv_call *call, size_t count, const gpuspv_binding *bindings)
{
    /* A new part may displace the mirror that an earlier binding had, but never another new one. */
    for (bool added = true; added;) {
        added = false;
        for (size_t i = 0; i < count; ++i) {
            const gpuspv_binding *binding = &bindings[i];
            if (gpuspv_length(binding->needed) == 0) {
                continue;
            }
            TRY(gpuspv_offer_mirror(call, binding->memref->memory));
            if (!has_mirror(binding)) {
                TRY(add_part(call, count, bindings, binding));
                added = true;
            }
        }
    }
    return GPUSPV_OK;
}

gpuspv_status gpuspv_make_mirror(gpuspv_call *call, gpuspv_memory *memory, gpuspv_span span,
                                 gpuspv_mirror **mirror)
{
    const gpuspv_memref bytes = {.memory = memory, .element_bytes = 1};
    TRY(gpuspv_make_mirrors(call, 1, &(gpuspv_binding){.memref = &bytes, .needed = span}));
    *mirror = gpuspv_find_mirror(memory, span);
    return GPUSPV_OK;
}
