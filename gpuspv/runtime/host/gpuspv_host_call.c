/* Who owns the memory of a host function, and when it is freed. */
#include <stdio.h>
#include <stdlib.h>

#include "gpuspv_host_internal.h"

/* What MLIR puts in the allocated pointer of a global. */
#define NOT_ALLOCATED ((uintptr_t)0xdeadbeef)

gpuspv_status gpuspv_cannot_allocate(gpuspv_call *call, size_t bytes)
{
    return gpuspv_fail(call->ctx, GPUSPV_ERROR_MEMORY, "cannot allocate %llu bytes on the host",
                       (unsigned long long)bytes);
}

static void enlist(gpuspv_call *call, gpuspv_memory *memory, gpuspv_owner owner)
{
    memory->owner = owner;
    memory->previous = NULL;
    memory->next = call->memories[owner];
    if (memory->next != NULL) {
        memory->next->previous = memory;
    }
    call->memories[owner] = memory;
}

static void delist(gpuspv_call *call, gpuspv_memory *memory)
{
    if (memory->next != NULL) {
        memory->next->previous = memory->previous;
    }
    if (memory->previous != NULL) {
        memory->previous->next = memory->next;
    } else {
        call->memories[memory->owner] = memory->next;
    }
}

/* Starts a record of the `bytes` at `data`. Null when the host has no memory for it. */
static gpuspv_memory *track(gpuspv_call *call, gpuspv_owner owner, void *data, size_t bytes)
{
    gpuspv_memory *memory = call->spare;
    if (memory != NULL) {
        call->spare = memory->next;
    } else if ((memory = calloc(1, sizeof *memory)) == NULL) {
        return NULL;
    }
    *memory = (gpuspv_memory){
        .generation = memory->generation, .access = GPUSPV_WRITE, .data = data, .bytes = bytes};
    enlist(call, memory, owner);
    return memory;
}

static void release(gpuspv_call *call, gpuspv_memory *memory)
{
    gpuspv_drop_mirrors(call, memory);
    free(memory->allocation);
    delist(call, memory);
    ++memory->generation;
    memory->next = call->spare;
    call->spare = memory;
}

static void attach(gpuspv_memref *memref, gpuspv_memory *memory, const void *aligned, size_t reach)
{
    memref->memory = memory;
    memref->generation = memory->generation;
    memref->start = (size_t)((uintptr_t)aligned - (uintptr_t)memory->data);
    memref->reach = reach;
}

static gpuspv_span addresses(const void *data, size_t bytes)
{
    return (gpuspv_span){(size_t)(uintptr_t)data, (size_t)(uintptr_t)data + bytes};
}

/* The memory that already holds the `bytes` at `data`, or null. */
static gpuspv_memory *holder(const gpuspv_call *call, const void *data, size_t bytes)
{
    const gpuspv_span wanted = addresses(data, bytes);
    for (int owner = 0; owner < GPUSPV_OWNERS; ++owner) {
        for (gpuspv_memory *memory = call->memories[owner]; memory; memory = memory->next) {
            const gpuspv_span held = addresses(memory->data, memory->bytes);
            if (held.first <= wanted.first && wanted.end <= held.end) {
                return memory;
            }
        }
    }
    return NULL;
}

gpuspv_status gpuspv_check_alive(gpuspv_call *call, const gpuspv_memref *memref)
{
    if (memref->memory != NULL && memref->memory->generation == memref->generation) {
        return GPUSPV_OK;
    }
    return gpuspv_fail(call->ctx, GPUSPV_ERROR_PROGRAM, "a memref is used after it was freed");
}

/* ---- Allocation ---- */

gpuspv_status gpuspv_allocate(gpuspv_call *call, gpuspv_memref *memref, gpuspv_owner owner,
                              size_t alignment)
{
    gpuspv_span span;
    GPUSPV_TRY(gpuspv_measure(call, memref, &span));
    if (alignment == 0) {
        alignment = 1;
    }
    unsigned char *allocation = calloc(1, span.end + alignment);
    if (allocation == NULL) {
        return gpuspv_cannot_allocate(call, span.end);
    }
    unsigned char *data = allocation + (alignment - (uintptr_t)allocation % alignment) % alignment;
    gpuspv_memory *memory = track(call, owner, data, span.end);
    if (memory == NULL) {
        free(allocation);
        return gpuspv_cannot_allocate(call, sizeof *memory);
    }
    memory->allocation = allocation;
    memory->blank = true;
    memory->access = GPUSPV_READ;
    attach(memref, memory, data, span.end);
    return GPUSPV_OK;
}

gpuspv_status gpuspv_deallocate(gpuspv_call *call, const gpuspv_memref *memref)
{
    GPUSPV_TRY(gpuspv_check_alive(call, memref));
    const gpuspv_owner owner = memref->memory->owner;
    if (owner == GPUSPV_HEAP || owner == GPUSPV_EXTERNAL) {
        release(call, memref->memory);
    }
    return GPUSPV_OK;
}

void gpuspv_unwind(gpuspv_call *call, const gpuspv_memory *top)
{
    while (call->memories[GPUSPV_STACK] != top) {
        release(call, call->memories[GPUSPV_STACK]);
    }
}

gpuspv_status gpuspv_get_global(gpuspv_call *call, gpuspv_memref *memref, gpuspv_global *global)
{
    gpuspv_memory *memory = call->memories[GPUSPV_BORROWED];
    while (memory != NULL && memory->global != global) {
        memory = memory->next;
    }
    if (memory != NULL) {
        attach(memref, memory, memory->data, memory->bytes);
        return GPUSPV_OK;
    }
    if (global->data == NULL) {
        GPUSPV_TRY(gpuspv_allocate(call, memref, GPUSPV_BORROWED, 0));
    } else {
        gpuspv_span span;
        GPUSPV_TRY(gpuspv_measure(call, memref, &span));
        memory = track(call, GPUSPV_BORROWED, global->data, span.end);
        if (memory == NULL) {
            return gpuspv_cannot_allocate(call, sizeof *memory);
        }
        attach(memref, memory, memory->data, memory->bytes);
    }
    memref->memory->global = global;
    if (global->splat == NULL) {
        return GPUSPV_OK;
    }
    GPUSPV_TRY(gpuspv_fill_memref(call, memref, global->splat));
    if (global->data != NULL) {
        global->splat = NULL;
    }
    return GPUSPV_OK;
}

/* ---- Entering and leaving ---- */

gpuspv_call gpuspv_begin(gpuspv_context *ctx)
{
    /* The caller may have printed. */
    return (gpuspv_call){.ctx = ctx, .printed = true};
}

/* Grows a borrowed memory over the others that it overlaps, which no memref refers to yet. */
static void absorb_overlaps(gpuspv_call *call, gpuspv_memory *memory)
{
    gpuspv_memory *next;
    for (gpuspv_memory *other = memory->next; other != NULL; other = next) {
        next = other->next;
        const gpuspv_span own = addresses(memory->data, memory->bytes);
        const gpuspv_span theirs = addresses(other->data, other->bytes);
        if (!gpuspv_overlap(own, theirs)) {
            continue;
        }
        if (theirs.first < own.first) {
            memory->data = other->data;
        }
        memory->bytes = (own.end > theirs.end ? own.end : theirs.end) - (uintptr_t)memory->data;
        release(call, other);
    }
}

gpuspv_status gpuspv_borrow(gpuspv_call *call, size_t count, gpuspv_memref *const *memrefs,
                            void *const *pointers)
{
    for (size_t i = 0; i < count; ++i) {
        gpuspv_span span;
        GPUSPV_TRY(gpuspv_measure(call, memrefs[i], &span));
        if (pointers[i] == NULL && span.end > 0) {
            return gpuspv_fail(call->ctx, GPUSPV_ERROR_ARGUMENT, "a memref's pointer is null");
        }
        gpuspv_memory *memory = track(call, GPUSPV_BORROWED, pointers[i], span.end);
        if (memory == NULL) {
            return gpuspv_cannot_allocate(call, sizeof *memory);
        }
        absorb_overlaps(call, memory);
        memrefs[i]->reach = span.end;
    }
    for (size_t i = 0; i < count; ++i) {
        const size_t reach = memrefs[i]->reach;
        attach(memrefs[i], holder(call, pointers[i], reach), pointers[i], reach);
    }
    return GPUSPV_OK;
}

gpuspv_status gpuspv_give(gpuspv_call *call, const gpuspv_memref *memref, void **pointer)
{
    gpuspv_span span;
    GPUSPV_TRY(gpuspv_locate(call, memref, &span));
    gpuspv_memory *memory = memref->memory;
    GPUSPV_TRY(gpuspv_acquire(call, memory, GPUSPV_READ));
    const bool owned = memory->owner == GPUSPV_HEAP || memory->owner == GPUSPV_EXTERNAL;
    if (owned && memref->start == 0 && memory->allocation == memory->data) {
        delist(call, memory);
        enlist(call, memory, GPUSPV_GIVEN);
        *pointer = memory->data;
        return GPUSPV_OK;
    }
    gpuspv_memref copy = *memref;
    GPUSPV_TRY(gpuspv_allocate(call, &copy, GPUSPV_GIVEN, 0));
    if (span.first < span.end) {
        memcpy(copy.memory->data + (span.first - memref->start), memory->data + span.first,
               span.end - span.first);
    }
    if (memory->owner == GPUSPV_EXTERNAL) { /* Nobody else is left to free it. */
        delist(call, memory);
        enlist(call, memory, GPUSPV_HEAP);
    }
    *pointer = copy.memory->data;
    return GPUSPV_OK;
}

static gpuspv_status fetch_survivors(gpuspv_call *call)
{
    static const gpuspv_owner survivors[] = {GPUSPV_BORROWED, GPUSPV_EXTERNAL};
    for (size_t i = 0; i < sizeof survivors / sizeof *survivors; ++i) {
        for (gpuspv_memory *memory = call->memories[survivors[i]]; memory; memory = memory->next) {
            GPUSPV_TRY(gpuspv_acquire(call, memory, GPUSPV_READ));
        }
    }
    return call->launched ? gpuspv_wait(call->ctx) : GPUSPV_OK;
}

gpuspv_status gpuspv_end(gpuspv_call *call, gpuspv_status status)
{
    /* What ran before a failure has still happened, unless the device is what failed. */
    if (status != GPUSPV_ERROR_DEVICE) {
        const gpuspv_status fetched = fetch_survivors(call);
        if (fetched != GPUSPV_OK) {
            status = fetched;
        }
    }
    if (call->printed) {
        fflush(stdout);
    }
    for (int owner = 0; owner < GPUSPV_OWNERS; ++owner) {
        const bool outlives = owner == GPUSPV_GIVEN || owner == GPUSPV_EXTERNAL;
        while (call->memories[owner] != NULL) {
            if (outlives && status == GPUSPV_OK) {
                call->memories[owner]->allocation = NULL;
            }
            release(call, call->memories[owner]);
        }
    }
    while (call->spare != NULL) {
        gpuspv_memory *record = call->spare;
        call->spare = record->next;
        free(record);
    }
    return status;
}

/* ---- Memrefs that foreign code returns ---- */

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
    GPUSPV_TRY(gpuspv_measure(call, memref, &span));
    if (aligned == NULL && span.end > 0) {
        return gpuspv_fail(call->ctx, GPUSPV_ERROR_PROGRAM,
                           "an external function returned a memref with a null pointer");
    }
    gpuspv_memory *memory = holder(call, aligned, span.end);
    if (memory == NULL) {
        if ((uintptr_t)allocated == NOT_ALLOCATED) {
            allocated = NULL;
        }
        memory = track(call, allocated ? GPUSPV_EXTERNAL : GPUSPV_BORROWED, aligned, span.end);
        if (memory == NULL) {
            free(allocated);
            return gpuspv_cannot_allocate(call, sizeof *memory);
        }
        memory->allocation = allocated;
    }
    attach(memref, memory, aligned, span.end);
    /* It may be memory that the function has handed out before, and has just written again. */
    return gpuspv_acquire(call, memory, GPUSPV_WRITE);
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
