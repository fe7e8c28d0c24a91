/* Who owns the memory of a host function, and when it is freed. */
#include "gpuspv_host_internal.h"

gpuspv_status gpuspv_cannot_allocate(gpuspv_call *call, size_t bytes)
{
    return gpuspv_fail(call->ctx, GPUSPV_ERROR_MEMORY, "cannot allocate %llu bytes on the host",
                       (unsigned long long)bytes);
}

gpuspv_status gpuspv_add_to_list(gpuspv_call *call, gpuspv_list *list, void *item)
{
    if (list->count == list->capacity) {
        const size_t capacity = MAX_OF(2 * list->capacity, 16);
        void **items = realloc(list->items, capacity * sizeof *items);
        if (items == NULL) {
            return gpuspv_cannot_allocate(call, capacity * sizeof *items);
        }
        list->items = items;
        list->capacity = capacity;
    }
    list->items[list->count++] = item;
    return GPUSPV_OK;
}

/* ---- Records ---- */

void gpuspv_link(gpuspv_memory **list, gpuspv_memory *memory)
{
    memory->previous = NULL;
    memory->next = *list;
    if (memory->next != NULL) {
        memory->next->previous = memory;
    }
    *list = memory;
}

void gpuspv_unlink(gpuspv_memory **list, gpuspv_memory *memory)
{
    if (memory->next != NULL) {
        memory->next->previous = memory->previous;
    }
    *(memory->previous != NULL ? &memory->previous->next : list) = memory->next;
}

gpuspv_status gpuspv_track(gpuspv_call *call, gpuspv_owner owner, void *data, size_t bytes,
                           gpuspv_contents contents, gpuspv_memory **result)
{
    gpuspv_memory *memory = call->spare;
    if (memory != NULL) {
        call->spare = memory->next;
    } else if ((memory = calloc(1, sizeof *memory)) == NULL) {
        return gpuspv_cannot_allocate(call, sizeof *memory);
    }
    *memory = (gpuspv_memory){
        .generation = memory->generation, .data = data, .bytes = bytes, .owner = owner};
    memory->exposed = &call->exposed;
    gpuspv_reset_runs(memory, contents);
    gpuspv_link(&call->memories[owner], memory);
    *result = memory;
    return GPUSPV_OK;
}

void gpuspv_change_owner(gpuspv_call *call, gpuspv_memory *memory, gpuspv_owner owner)
{
    gpuspv_unlink(&call->memories[memory->owner], memory);
    memory->owner = owner;
    gpuspv_link(&call->memories[owner], memory);
}

void gpuspv_release(gpuspv_call *call, gpuspv_memory *memory)
{
    gpuspv_drop_mirrors(memory);
    gpuspv_free(call->ctx, memory->result);
    free(memory->allocation);
    gpuspv_reset_runs(memory, ALL_ZEROS);
    if (memory->addresses.span.first != 0) {
        gpuspv_remove_span(memory->exposed, &memory->addresses);
    }
    gpuspv_unlink(&call->memories[memory->owner], memory);
    ++memory->generation;
    memory->next = call->spare;
    call->spare = memory;
}

void gpuspv_note_exposed(gpuspv_memory *memory)
{
    if (memory->exposed != NULL && memory->data != NULL && memory->addresses.span.first == 0) {
        memory->addresses.span = gpuspv_addresses(memory->data, memory->bytes);
        gpuspv_put_span(memory->exposed, &memory->addresses);
    }
}

void gpuspv_attach(gpuspv_memref *memref, gpuspv_memory *memory, size_t start, size_t reach)
{
    memref->memory = memory;
    memref->generation = memory->generation;
    memref->start = start;
    memref->reach = reach;
}

gpuspv_status gpuspv_check_alive(gpuspv_call *call, const gpuspv_memref *memref)
{
    if (gpuspv_is_alive(memref)) {
        return GPUSPV_OK;
    }
    return gpuspv_fail(call->ctx, GPUSPV_ERROR_PROGRAM, "a memref is used after it was freed");
}

/* ---- Allocation ---- */

static gpuspv_status allocate(gpuspv_call *call, gpuspv_memref *memref, gpuspv_owner owner,
                              size_t alignment, gpuspv_contents contents)
{
    gpuspv_span span;
    gpuspv_memory *memory = NULL;
    TRY(gpuspv_measure(call, memref, &span));
    TRY(gpuspv_track(call, owner, NULL, span.end, contents, &memory));
    memory->alignment = alignment;
    gpuspv_attach(memref, memory, 0, span.end);
    return GPUSPV_OK;
}

gpuspv_status gpuspv_allocate(gpuspv_call *call, gpuspv_memref *memref, gpuspv_owner owner,
                              size_t alignment)
{
    return allocate(call, memref, owner, alignment, ALL_ZEROS);
}

gpuspv_status gpuspv_allocate_uninitialized(gpuspv_call *call, gpuspv_memref *memref,
                                            gpuspv_owner owner, size_t alignment)
{
    return allocate(call, memref, owner, alignment, (gpuspv_contents){.origin = GPUSPV_ANYTHING});
}

gpuspv_status gpuspv_allocate_on_host(gpuspv_call *call, gpuspv_memory *memory)
{
    if (memory->data != NULL) {
        return GPUSPV_OK;
    }
    const size_t alignment = MAX_OF(memory->alignment, 1);
    unsigned char *allocation = malloc(memory->bytes + alignment);
    if (allocation == NULL) {
        return gpuspv_cannot_allocate(call, memory->bytes);
    }
    memory->allocation = allocation;
    memory->data = allocation + (alignment - (uintptr_t)allocation % alignment) % alignment;
    return GPUSPV_OK;
}

gpuspv_status gpuspv_deallocate(gpuspv_call *call, const gpuspv_memref *memref)
{
    TRY(gpuspv_check_alive(call, memref));
    const gpuspv_owner owner = memref->memory->owner;
    if (owner == GPUSPV_HEAP || owner == GPUSPV_EXTERNAL) {
        gpuspv_release(call, memref->memory);
    }
    return GPUSPV_OK;
}

void gpuspv_unwind(gpuspv_call *call, const gpuspv_memory *top)
{
    while (call->memories[GPUSPV_STACK] != top) {
        gpuspv_release(call, call->memories[GPUSPV_STACK]);
    }
}
