/* Memrefs that go to foreign code, and those that it returns. */
#include "gpuspv_host_internal.h"

/* What MLIR puts in the allocated pointer of a global. */
#define NOT_ALLOCATED ((uintptr_t)0xdeadbeef)

/* Foreign code may have written a memref, or be about to. */
static gpuspv_status share(gpuspv_call *call, gpuspv_memory *memory, gpuspv_span span)
{
    TRY(gpuspv_allocate_on_host(call, memory));
    gpuspv_note_exposed(memory);
    return gpuspv_is_constant(memory) ? gpuspv_to_host(call, memory, span)
                                      : gpuspv_open_for_host(call, memory, span);
}

gpuspv_status gpuspv_expose(gpuspv_call *call, const gpuspv_memref *memref,
                            gpuspv_descriptor *descriptor)
{
    gpuspv_span span;
    TRY(gpuspv_locate(call, memref, &span));
    gpuspv_memory *memory = memref->memory;
    TRY(share(call, memory, span));
    descriptor->allocated = memory->allocation ? memory->allocation : memory->data;
    descriptor->aligned = memory->data + memref->start;
    descriptor->shape[0] = memref->offset;
    for (int64_t d = 0; d < memref->rank; ++d) {
        descriptor->shape[1 + d] = memref->sizes[d];
        descriptor->shape[1 + memref->rank + d] = memref->strides[d];
    }
    return GPUSPV_OK;
}

static bool holds(const gpuspv_memory *memory, gpuspv_span wanted)
{
    return memory != NULL && memory->data != NULL &&
           gpuspv_contains(gpuspv_addresses(memory->data, memory->bytes), wanted);
}

/* The memory that already holds these addresses, or null. */
static gpuspv_memory *holder(const gpuspv_call *call, gpuspv_span wanted)
{
    gpuspv_span_node *node = gpuspv_find_span(call->exposed, wanted);
    if (node != NULL) {
        return (gpuspv_memory *)(void *)((char *)node - offsetof(gpuspv_memory, addresses));
    }
    for (size_t i = 0; i < call->variables.count; ++i) {
        gpuspv_global *global = call->variables.items[i];
        if (holds(&global->memory, wanted)) {
            return &global->memory;
        }
    }
    for (size_t i = 0; call->state != NULL && i < call->state->constants.capacity; ++i) {
        if (holds(call->state->constants.entries[i].value, wanted)) {
            return call->state->constants.entries[i].value;
        }
    }
    return NULL;
}

gpuspv_status gpuspv_adopt(gpuspv_call *call, gpuspv_memref *memref, size_t element_bytes,
                           int64_t rank, const void *descriptor)
{
    if (rank < 0 || rank > GPUSPV_MAX_RANK) {
        return gpuspv_fail(call->ctx, GPUSPV_ERROR_PROGRAM,
                           "an external function returned a memref of rank %lld", (long long)rank);
    }
    unsigned char *aligned;
    void *allocated;
    gpuspv_span span;
    memcpy(&allocated, descriptor, sizeof allocated);
    *memref = gpuspv_described(element_bytes, rank, descriptor, &aligned);
    TRY(gpuspv_measure(call, memref, &span));
    if (aligned == NULL && span.end > 0) {
        return gpuspv_fail(call->ctx, GPUSPV_ERROR_PROGRAM,
                           "an external function returned a memref with a null pointer");
    }
    gpuspv_memory *memory = holder(call, gpuspv_addresses(aligned, span.end));
    if (memory == NULL) {
        if ((uintptr_t)allocated == NOT_ALLOCATED) {
            allocated = NULL;
        }
        const gpuspv_owner owner = allocated ? GPUSPV_EXTERNAL : GPUSPV_BORROWED;
        const gpuspv_status status =
            gpuspv_track(call, owner, aligned, span.end, ONLY_ON_HOST, &memory);
        if (status != GPUSPV_OK) {
            free(allocated);
            return status;
        }
        memory->allocation = allocated;
    }
    const size_t start = (size_t)((uintptr_t)aligned - (uintptr_t)memory->data);
    gpuspv_attach(memref, memory, start, span.end);
    /* It may be memory that the function has handed out before, and has just written again. */
    return share(call, memory, (gpuspv_span){start + span.first, start + span.end});
}

gpuspv_status gpuspv_adopt_unranked(gpuspv_call *call, gpuspv_memref *memref, size_t element_bytes,
                                    gpuspv_unranked unranked)
{
    if (unranked.descriptor == NULL) {
        return gpuspv_fail(call->ctx, GPUSPV_ERROR_PROGRAM,
                           "an external function returned a memref with no descriptor");
    }
    const gpuspv_status status =
        gpuspv_adopt(call, memref, element_bytes, unranked.rank, unranked.descriptor);
    free(unranked.descriptor);
    return status;
}
