/* Entering and leaving a public function: its arguments and its results. */
#include "gpuspv_host_internal.h"

#include <stdio.h>

enum {
    FEW_ARGUMENTS = 16
};

gpuspv_call gpuspv_begin(gpuspv_context *ctx)
{
    /* The caller may have printed. */
    return (gpuspv_call){.ctx = ctx, .state = ctx ? ctx->host : NULL, .printed = true};
}

gpuspv_call gpuspv_begin_on_device(gpuspv_context *ctx)
{
    gpuspv_call call = gpuspv_begin(ctx);
    call.only_queues = true;
    return call;
}

/* ---- Arguments ---- */

typedef struct passed_memref {
    gpuspv_memref *memref;
    void *pointer;         /* to its bytes on the host */
    gpuspv_buffer *buffer; /* or else this holds them */
    uint64_t space;        /* the driver's buffer that it lies in, or zero for the host */
    gpuspv_span span;      /* its addresses in that space */
} passed_memref;

static int by_address(const void *first, const void *second)
{
    const passed_memref *a = first, *b = second;
    if (a->space != b->space) {
        return a->space < b->space ? -1 : 1;
    }
    return (a->span.first > b->span.first) - (a->span.first < b->span.first);
}

static gpuspv_status describe_pointer(gpuspv_call *call, void *pointer, size_t bytes,
                                      passed_memref *described)
{
    if (pointer == NULL && bytes > 0) {
        return REFUSE(call->ctx, "a memref's pointer is null");
    }
    described->pointer = pointer;
    described->span = gpuspv_addresses(pointer, bytes);
    return GPUSPV_OK;
}

static gpuspv_status describe_buffer(gpuspv_call *call, size_t position, gpuspv_buffer *buffer,
                                     size_t bytes, passed_memref *described)
{
    gpuspv_set_lock(call->ctx, true, GPUSPV_OK);
    const char *fault = gpuspv_buffer_fault(call->ctx, buffer);
    gpuspv_set_lock(call->ctx, false, GPUSPV_OK);
    if (fault != NULL && call->state->allows_host_pointers) {
        return describe_pointer(call, buffer, bytes, described);
    }
    if (fault != NULL) {
        return REFUSE(call->ctx, "memref argument %zu: %s", position, fault);
    }
    if (bytes > buffer->bytes) {
        return REFUSE(call->ctx,
                      "memref argument %zu: the buffer is too small: it has %zu bytes, and the "
                      "memref needs %zu",
                      position, buffer->bytes, bytes);
    }
    described->buffer = buffer;
    described->space = buffer->root->storage;
    const size_t first = (size_t)buffer->root->start + buffer->offset;
    described->span = (gpuspv_span){first, first + bytes};
    return GPUSPV_OK;
}

/* Gives one memory to arguments that together cover `span`. */
static gpuspv_status share_memory(gpuspv_call *call, const passed_memref *first,
                                  const passed_memref *end, gpuspv_span span)
{
    const bool on_device = first->buffer != NULL;
    gpuspv_memory *memory = NULL;
    TRY(gpuspv_track(call, on_device ? GPUSPV_BUFFERS : GPUSPV_BORROWED, first->pointer,
                     gpuspv_length(span), on_device ? ONLY_ON_DEVICE : ONLY_ON_HOST, &memory));
    gpuspv_note_exposed(memory);
    for (const passed_memref *each = first; each < end; ++each) {
        const gpuspv_span own = {each->span.first - span.first, each->span.end - span.first};
        gpuspv_attach(each->memref, memory, own.first, gpuspv_length(own));
        if (on_device) {
            TRY(gpuspv_add_callers_mirror(call, memory, each->buffer, own));
        }
    }
    return GPUSPV_OK;
}

static gpuspv_status attach_arguments(gpuspv_call *call, size_t count, passed_memref *arguments)
{
    qsort(arguments, count, sizeof *arguments, by_address);
    for (const passed_memref *first = arguments, *end; first < arguments + count; first = end) {
        gpuspv_span span = first->span;
        for (end = first + 1;
             end < arguments + count && end->space == first->space && end->span.first < span.end;
             ++end) {
            span = gpuspv_hull(span, end->span);
        }
        TRY(share_memory(call, first, end, span));
    }
    return GPUSPV_OK;
}

static gpuspv_status describe_arguments(gpuspv_call *call, size_t count,
                                        gpuspv_memref *const *memrefs, void *const *pointers,
                                        gpuspv_buffer *const *buffers, passed_memref *arguments)
{
    for (size_t i = 0; i < count; ++i) {
        gpuspv_span span;
        arguments[i] = (passed_memref){.memref = memrefs[i]};
        TRY(gpuspv_measure(call, memrefs[i], &span));
        TRY(buffers != NULL ? describe_buffer(call, i, buffers[i], span.end, &arguments[i])
                            : describe_pointer(call, pointers[i], span.end, &arguments[i]));
    }
    return GPUSPV_OK;
}

/* One of `pointers` and `buffers` is null. */
static gpuspv_status borrow(gpuspv_call *call, size_t count, gpuspv_memref *const *memrefs,
                            void *const *pointers, gpuspv_buffer *const *buffers)
{
    passed_memref few[FEW_ARGUMENTS];
    passed_memref *arguments = count <= FEW_ARGUMENTS ? few : malloc(count * sizeof *arguments);
    if (arguments == NULL) {
        return gpuspv_cannot_allocate(call, count * sizeof *arguments);
    }
    gpuspv_status status = describe_arguments(call, count, memrefs, pointers, buffers, arguments);
    if (status == GPUSPV_OK) {
        status = attach_arguments(call, count, arguments);
    }
    if (arguments != few) {
        free(arguments);
    }
    return status;
}

gpuspv_status gpuspv_borrow(gpuspv_call *call, size_t count, gpuspv_memref *const *memrefs,
                            void *const *pointers)
{
    return borrow(call, count, memrefs, pointers, NULL);
}

gpuspv_status gpuspv_borrow_buffers(gpuspv_call *call, size_t count, gpuspv_memref *const *memrefs,
                                    gpuspv_buffer *const *buffers)
{
    TRY(gpuspv_check_context(call->ctx));
    TRY(gpuspv_need_state(call));
    return borrow(call, count, memrefs, NULL, buffers);
}

/* ---- Results ---- */

/* Starts the memory of a result that has to be a copy. */
static gpuspv_status new_result(gpuspv_call *call, const gpuspv_memref *memref, gpuspv_span span,
                                gpuspv_memory **copy)
{
    if (memref->memory->owner == GPUSPV_EXTERNAL) { /* Nobody else is left to free it. */
        gpuspv_change_owner(call, memref->memory, GPUSPV_HEAP);
    }
    return gpuspv_track(call, GPUSPV_GIVEN, NULL, span.end - memref->start, ALL_ZEROS, copy);
}

static bool can_be_block(const gpuspv_memref *memref, gpuspv_span span)
{
    const gpuspv_memory *memory = memref->memory;
    if ((memory->owner != GPUSPV_HEAP && memory->owner != GPUSPV_EXTERNAL) || memref->start != 0) {
        return false;
    }
    return memory->data == NULL ? span.end == memory->bytes : memory->allocation == memory->data;
}

gpuspv_status gpuspv_give(gpuspv_call *call, const gpuspv_memref *memref, void **pointer)
{
    gpuspv_span span;
    TRY(gpuspv_locate(call, memref, &span));
    gpuspv_memory *memory = memref->memory;
    if (can_be_block(memref, span)) {
        memory->alignment = 0;
        gpuspv_change_owner(call, memory, GPUSPV_GIVEN);
    } else {
        TRY(new_result(call, memref, span, &memory));
        TRY(gpuspv_copy_span(call, memory, span.first - memref->start, memref->memory, span));
    }
    TRY(gpuspv_allocate_on_host(call, memory));
    TRY(gpuspv_to_host(call, memory, (gpuspv_span){0, span.end - memref->start}));
    *pointer = memory->data;
    return GPUSPV_OK;
}

static bool can_be_buffer(const gpuspv_memref *memref, gpuspv_span span)
{
    gpuspv_memory *memory = memref->memory;
    const gpuspv_mirror *mirror = gpuspv_find_mirror(memory, gpuspv_whole(memory));
    return memory->owner == GPUSPV_HEAP && memref->start == 0 && span.end == memory->bytes &&
           mirror != NULL && mirror->padding == 0;
}

gpuspv_status gpuspv_give_buffer(gpuspv_call *call, const gpuspv_memref *memref,
                                 gpuspv_buffer **buffer)
{
    gpuspv_span span;
    TRY(gpuspv_check_context(call->ctx));
    TRY(gpuspv_locate(call, memref, &span));
    gpuspv_memory *memory = memref->memory;
    if (can_be_buffer(memref, span)) {
        TRY(gpuspv_to_device(call, memory, gpuspv_whole(memory)));
        gpuspv_change_owner(call, memory, GPUSPV_GIVEN);
    } else {
        TRY(new_result(call, memref, span, &memory));
        TRY(gpuspv_offer_mirror(call, memory));
        if (memory->mirrors == NULL) {
            return GPUSPV_ERROR_MEMORY; /* The allocation has said why. */
        }
        TRY(gpuspv_send_span(call, memref->memory, span, memory->mirrors->buffer,
                             span.first - memref->start));
    }
    /* The pool rounds sizes up, so the caller gets a view that has the exact one. */
    TRY(gpuspv_view(call->ctx, memory->mirrors->buffer, 0, memory->bytes, &memory->result));
    memory->mirrors->source = GPUSPV_LENT;
    *buffer = memory->result;
    return GPUSPV_OK;
}

/* ---- Leaving ---- */

static gpuspv_status update_callers_memory(gpuspv_call *call)
{
    for (gpuspv_memory *memory = call->memories[GPUSPV_BUFFERS]; memory; memory = memory->next) {
        TRY(gpuspv_to_device(call, memory, gpuspv_whole(memory)));
    }
    static const gpuspv_owner on_host[] = {GPUSPV_BORROWED, GPUSPV_EXTERNAL};
    for (size_t i = 0; i < COUNT_OF(on_host); ++i) {
        for (gpuspv_memory *memory = call->memories[on_host[i]]; memory; memory = memory->next) {
            TRY(gpuspv_to_host(call, memory, gpuspv_whole(memory)));
        }
    }
    return call->queued && !call->only_queues ? gpuspv_wait(call->ctx) : GPUSPV_OK;
}

static void release_all(gpuspv_call *call, bool succeeded)
{
    for (int owner = 0; owner < GPUSPV_OWNERS; ++owner) {
        while (call->memories[owner] != NULL) {
            gpuspv_memory *memory = call->memories[owner];
            if (succeeded && memory->result != NULL) {
                memory->result = NULL;
            } else if (succeeded && (owner == GPUSPV_GIVEN || owner == GPUSPV_EXTERNAL)) {
                memory->allocation = NULL;
            }
            gpuspv_release(call, memory);
        }
    }
    while (call->spare != NULL) {
        gpuspv_memory *record = call->spare;
        call->spare = record->next;
        free(record);
    }
}

gpuspv_status gpuspv_end(gpuspv_call *call, gpuspv_status status)
{
    /* What ran before a failure has still happened, unless the device is what failed. */
    if (status != GPUSPV_ERROR_DEVICE) {
        const gpuspv_status updated = update_callers_memory(call);
        if (updated == GPUSPV_ERROR_PROGRAM) { /* A kernel's failure cuts the first read short. */
            update_callers_memory(call);
        }
        status = updated != GPUSPV_OK ? updated : status;
    }
    const gpuspv_status left = gpuspv_leave_globals(call);
    status = status != GPUSPV_OK ? status : left;
    if (call->printed) {
        fflush(stdout);
    }
    gpuspv_free_views(call);
    free(call->views.items);
    release_all(call, status == GPUSPV_OK);
    if (call->ctx != NULL && call->ctx->host != NULL) {
        gpuspv_age_pool(call->ctx);
    }
    return status;
}
