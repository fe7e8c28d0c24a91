/* The slow paths of the host's loads and stores. Each opens up a span for the fast path.
 *
 * The first access moves or marks little, and each further one as much as all before it. So one
 * access costs little, and a loop over everything takes the slow path only a few times. */
#include "gpuspv_host_internal.h"

enum {
    LEAST_LOAD_BYTES = 4096,
    SMALL_MEMORY_BYTES = 1024,
    BYTES_PER_SLOW_ACCESS = 256, /* about as many as can be moved in the time of one */
    FEW_SLOW_ACCESSES = 64,
    /* After so many stores that were each marked alone, whole blocks are. */
    MOST_SCATTERED_STORES = 1024,
    BLOCKS = 64
};

static gpuspv_status locate_access(gpuspv_call *call, const gpuspv_memref *memref, uint64_t at,
                                   size_t bytes, gpuspv_span *span)
{
    *span = (gpuspv_span){(size_t)at, (size_t)at + bytes};
    TRY(gpuspv_check_alive(call, memref));
    return gpuspv_check_inside(call, memref->memory, at, bytes);
}

/* Widens a span by up to so many bytes on each side, as far as it stays within `limits`. */
static gpuspv_span widen(gpuspv_span span, size_t before, size_t after, gpuspv_span limits)
{
    limits = gpuspv_hull(limits, span);
    span.first -= MIN_OF(before, span.first - limits.first);
    span.end += MIN_OF(after, limits.end - span.end);
    return span;
}

/* Whether the slow paths have cost as much as the host's taking the whole memory will. */
static bool is_worth_taking_whole(const gpuspv_call *call, gpuspv_memory *memory)
{
    if (++memory->slow_accesses < FEW_SLOW_ACCESSES + memory->bytes / BYTES_PER_SLOW_ACCESS) {
        return false;
    }
    memory->slow_accesses = 0;
    return !call->only_queues || !gpuspv_any_needs_download(memory, gpuspv_whole(memory));
}

gpuspv_status gpuspv_prepare_load(gpuspv_call *call, const gpuspv_memref *memref, uint64_t at,
                                  size_t bytes)
{
    gpuspv_span span;
    TRY(locate_access(call, memref, at, bytes, &span));
    gpuspv_memory *memory = memref->memory;
    const gpuspv_run run = gpuspv_run_at(memory, span.first);
    if (is_worth_taking_whole(call, memory)) {
        span = gpuspv_whole(memory);
    } else if (!run.contents.on_host) {
        const size_t more = MAX_OF(memory->bytes_loaded, LEAST_LOAD_BYTES);
        span = widen(span, more, more, run.span);
        memory->bytes_loaded += gpuspv_length(span);
    }
    TRY(gpuspv_to_host(call, memory, span));
    memory->readable = memory->runs.bytes_off_host == 0
                           ? gpuspv_whole(memory)
                           : gpuspv_hull(span, gpuspv_run_at(memory, (size_t)at).span);
    return GPUSPV_OK;
}

static bool is_host_write(const gpuspv_run run)
{
    return !run.contents.on_device && run.contents.origin == GPUSPV_WRITTEN;
}

/* The length of what the host has already written at a byte, or zero. */
static size_t written_at(const gpuspv_memory *memory, size_t at)
{
    if (at >= memory->bytes) {
        return 0;
    }
    const gpuspv_run run = gpuspv_run_at(memory, at);
    return is_host_write(run) ? gpuspv_length(run.span) : 0;
}

/* The bytes to count as changed, when a store changes `span`. */
static gpuspv_span span_to_mark(const gpuspv_call *call, gpuspv_memory *memory, gpuspv_span span)
{
    const gpuspv_run run = gpuspv_run_at(memory, span.first);
    const size_t behind = written_at(memory, span.first - 1), ahead = written_at(memory, span.end);
    const bool continues = behind != 0 || ahead != 0;
    if (continues && !gpuspv_needs_download(run.contents)) {
        const size_t most = memory->bytes_stored;
        return widen(span, MIN_OF(ahead, most), MIN_OF(behind, most), run.span);
    }
    /* A block may need a download first, which a call that only queues avoids for longer. */
    memory->scattered_stores += !(continues && call->only_queues);
    if (memory->scattered_stores <= MOST_SCATTERED_STORES || gpuspv_is_recording(call)) {
        return span;
    }
    const size_t block = MAX_OF(memory->bytes / BLOCKS, LEAST_LOAD_BYTES);
    return widen(span, span.first % block, block - span.end % block, gpuspv_whole(memory));
}

static gpuspv_status take_whole(gpuspv_call *call, gpuspv_memory *memory)
{
    const gpuspv_span whole = gpuspv_whole(memory);
    if (memory->data != NULL) {
        TRY(gpuspv_to_host(call, memory, whole));
    } else {
        TRY(gpuspv_allocate_on_host(call, memory));
        TRY(gpuspv_read_span(call, memory, whole, memory->data));
    }
    gpuspv_reset_runs(memory, ONLY_ON_HOST);
    memory->readable = memory->writable = whole;
    return GPUSPV_OK;
}

gpuspv_status gpuspv_prepare_store(gpuspv_call *call, const gpuspv_memref *memref, uint64_t at,
                                   size_t bytes)
{
    gpuspv_span stored;
    TRY(locate_access(call, memref, at, bytes, &stored));
    gpuspv_memory *memory = memref->memory;
    const bool is_small = memory->bytes <= SMALL_MEMORY_BYTES && memory->mirrors == NULL;
    if (is_small || is_worth_taking_whole(call, memory)) {
        return take_whole(call, memory);
    }
    gpuspv_run run = gpuspv_run_at(memory, stored.first);
    if (!is_host_write(run) || run.span.end < stored.end) {
        const gpuspv_span span = span_to_mark(call, memory, stored);
        TRY(gpuspv_allocate_on_host(call, memory));
        if (!gpuspv_contains(stored, span)) {
            TRY(gpuspv_to_host(call, memory, span));
        }
        TRY(gpuspv_mark(call, memory, span, ONLY_ON_HOST));
        memory->bytes_stored += gpuspv_length(span);
        run = gpuspv_run_at(memory, stored.first);
    }
    memory->writable = run.span;
    return GPUSPV_OK;
}

/* Programs mostly compare addresses, which needs no contents. But foreign code may follow one, so
 * from now on a memory that is only on the host keeps all its bytes there. */
int64_t gpuspv_address(const gpuspv_memref *memref)
{
    if (!gpuspv_is_alive(memref)) {
        return 0;
    }
    gpuspv_memory *memory = memref->memory;
    gpuspv_call no_device = gpuspv_begin(NULL);
    gpuspv_allocate_on_host(&no_device, memory);
    gpuspv_note_exposed(memory);
    if (memory->mirrors == NULL && !gpuspv_is_constant(memory)) {
        gpuspv_open_for_host(&no_device, memory, gpuspv_whole(memory));
        memory->address_taken = true;
    } else if (memory->mirrors == NULL) {
        gpuspv_to_host(&no_device, memory, gpuspv_whole(memory));
    }
    /* Where the host has no room, the record still tells one memory from another. */
    const void *base = memory->data != NULL ? (const void *)memory->data : (const void *)memory;
    return (int64_t)((uintptr_t)base + memref->start);
}
