/* The layouts of host functions' memrefs, and checked access to their elements. */
#include "gpuspv_glue.h"
#include "gpuspv_host_internal.h"

/* No memref is larger, so that sums of two sizes cannot overflow. */
#define MAX_BYTES ((uint64_t)PTRDIFF_MAX / 2)

/* ---- Layouts ---- */

gpuspv_memref gpuspv_dense(size_t element_bytes, int64_t rank, const int64_t *sizes)
{
    gpuspv_memref memref = {.element_bytes = element_bytes, .rank = rank};
    for (int64_t d = 0; d < rank; ++d) {
        memref.sizes[d] = sizes[d];
    }
    gpuspv_row_major((uint32_t)rank, memref.sizes, memref.strides);
    return memref;
}

gpuspv_memref gpuspv_strided(gpuspv_memref base, int64_t offset, int64_t rank, const int64_t *sizes,
                             const int64_t *strides)
{
    base.offset = offset;
    base.rank = rank;
    for (int64_t d = 0; d < rank; ++d) {
        base.sizes[d] = sizes[d];
        base.strides[d] = strides[d];
    }
    return base;
}

gpuspv_memref gpuspv_described(size_t element_bytes, int64_t rank, const void *descriptor,
                               unsigned char **aligned)
{
    gpuspv_descriptor whole;
    const size_t shape_bytes = (size_t)(1 + 2 * rank) * sizeof *whole.shape;
    memcpy(&whole, descriptor, offsetof(gpuspv_descriptor, shape) + shape_bytes);
    *aligned = whole.aligned;
    return gpuspv_strided((gpuspv_memref){.element_bytes = element_bytes}, whole.shape[0], rank,
                          whole.shape + 1, whole.shape + 1 + rank);
}

int64_t gpuspv_dim(const gpuspv_memref *memref, int64_t dimension)
{
    return dimension >= 0 && dimension < memref->rank ? memref->sizes[dimension] : 0;
}

int64_t gpuspv_address(const gpuspv_memref *memref)
{
    return memref->memory ? (int64_t)((uintptr_t)memref->memory->data + memref->start) : 0;
}

bool gpuspv_is_empty(const gpuspv_memref *memref)
{
    for (int64_t d = 0; d < memref->rank; ++d) {
        if (memref->sizes[d] == 0) {
            return true;
        }
    }
    return false;
}

static bool is_contiguous(const gpuspv_memref *memref)
{
    int64_t stride = 1;
    for (int64_t d = memref->rank; d-- > 0;) {
        if (memref->sizes[d] != 1 && memref->strides[d] != stride) {
            return false;
        }
        stride = gpuspv_muli(stride, memref->sizes[d]);
    }
    return true;
}

static gpuspv_status too_large(gpuspv_call *call)
{
    return gpuspv_fail(call->ctx, GPUSPV_ERROR_ARGUMENT,
                       "a memref's sizes, strides and offset lead outside any memory");
}

gpuspv_status gpuspv_measure(gpuspv_call *call, const gpuspv_memref *memref, gpuspv_span *span)
{
    *span = (gpuspv_span){0, 0};
    for (int64_t d = 0; d < memref->rank; ++d) {
        if (memref->sizes[d] < 0) {
            return gpuspv_fail(call->ctx, GPUSPV_ERROR_ARGUMENT,
                               "a memref has the negative size %lld", (long long)memref->sizes[d]);
        }
    }
    if (gpuspv_is_empty(memref) || memref->element_bytes == 0) {
        return GPUSPV_OK;
    }
    const uint64_t limit = MAX_BYTES / memref->element_bytes;
    uint64_t lowest = (uint64_t)memref->offset, highest = lowest;
    if (highest >= limit) {
        return too_large(call);
    }
    for (int64_t d = 0; d < memref->rank; ++d) {
        const uint64_t steps = (uint64_t)memref->sizes[d] - 1;
        const uint64_t stride = (uint64_t)gpuspv_absi(memref->strides[d]);
        const bool backwards = memref->strides[d] < 0;
        const uint64_t room = backwards ? lowest : limit - 1 - highest;
        if (steps != 0 && stride > room / steps) {
            return too_large(call);
        }
        if (backwards) {
            lowest -= steps * stride;
        } else {
            highest += steps * stride;
        }
    }
    span->first = (size_t)lowest * memref->element_bytes;
    span->end = (size_t)(highest + 1) * memref->element_bytes;
    return GPUSPV_OK;
}

static gpuspv_status check_inside(gpuspv_call *call, const gpuspv_memory *memory, uint64_t at,
                                  size_t bytes)
{
    if (at <= memory->bytes && bytes <= memory->bytes - at) {
        return GPUSPV_OK;
    }
    return gpuspv_fail(call->ctx, GPUSPV_ERROR_PROGRAM,
                       "out of bounds: %llu bytes at byte %lld of an allocation of %llu",
                       (unsigned long long)bytes, (long long)at, (unsigned long long)memory->bytes);
}

gpuspv_status gpuspv_locate(gpuspv_call *call, const gpuspv_memref *memref, gpuspv_span *span)
{
    GPUSPV_TRY(gpuspv_check_alive(call, memref));
    GPUSPV_TRY(gpuspv_measure(call, memref, span));
    span->first += memref->start;
    span->end += memref->start;
    return check_inside(call, memref->memory, span->first, span->end - span->first);
}

gpuspv_status gpuspv_view_memref(gpuspv_call *call, gpuspv_memref *view,
                                 const gpuspv_memref *source, int64_t shift)
{
    gpuspv_span span;
    GPUSPV_TRY(gpuspv_check_alive(call, source));
    GPUSPV_TRY(gpuspv_measure(call, view, &span));
    const uint64_t start = source->start + (uint64_t)shift;
    GPUSPV_TRY(check_inside(call, source->memory, start, span.end));
    view->memory = source->memory;
    view->generation = source->generation;
    view->start = (size_t)start;
    view->reach = span.end;
    return GPUSPV_OK;
}

/* ---- Elements ---- */

bool gpuspv_advance(const gpuspv_memref *memref, int64_t *indices)
{
    for (int64_t d = memref->rank; d-- > 0;) {
        if (++indices[d] < memref->sizes[d]) {
            return true;
        }
        indices[d] = 0;
    }
    return false;
}

unsigned char *gpuspv_element(const gpuspv_memref *memref, unsigned char *aligned,
                              const int64_t *indices)
{
    int64_t position = memref->offset;
    for (int64_t d = 0; d < memref->rank; ++d) {
        position += indices[d] * memref->strides[d];
    }
    return aligned + position * (int64_t)memref->element_bytes;
}

static unsigned char *aligned_pointer(const gpuspv_memref *memref)
{
    return memref->start ? memref->memory->data + memref->start : memref->memory->data;
}

gpuspv_status gpuspv_prepare(gpuspv_call *call, const gpuspv_memref *memref, uint64_t at,
                             size_t bytes, gpuspv_access access)
{
    GPUSPV_TRY(gpuspv_check_alive(call, memref));
    GPUSPV_TRY(check_inside(call, memref->memory, at, bytes));
    return gpuspv_acquire(call, memref->memory, access);
}

gpuspv_status gpuspv_expose(gpuspv_call *call, const gpuspv_memref *memref,
                            gpuspv_descriptor *descriptor)
{
    gpuspv_span span;
    GPUSPV_TRY(gpuspv_locate(call, memref, &span));
    gpuspv_memory *memory = memref->memory;
    GPUSPV_TRY(gpuspv_acquire(call, memory, GPUSPV_WRITE));
    descriptor->allocated = memory->allocation ? memory->allocation : memory->data;
    descriptor->aligned = aligned_pointer(memref);
    descriptor->shape[0] = memref->offset;
    for (int64_t d = 0; d < memref->rank; ++d) {
        descriptor->shape[1 + d] = memref->sizes[d];
        descriptor->shape[1 + memref->rank + d] = memref->strides[d];
    }
    return GPUSPV_OK;
}

/* ---- Copies and fills ---- */

static void copy_elements(const gpuspv_memref *to, unsigned char *to_aligned,
                          const gpuspv_memref *from, unsigned char *from_aligned)
{
    int64_t indices[GPUSPV_MAX_RANK] = {0};
    do {
        memcpy(gpuspv_element(to, to_aligned, indices), gpuspv_element(from, from_aligned, indices),
               to->element_bytes);
    } while (gpuspv_advance(to, indices));
}

static gpuspv_status copy_overlapping(gpuspv_call *call, const gpuspv_memref *to,
                                      const gpuspv_memref *from)
{
    gpuspv_memref between = gpuspv_dense(from->element_bytes, from->rank, from->sizes);
    GPUSPV_TRY(gpuspv_allocate(call, &between, GPUSPV_HEAP, 0));
    copy_elements(&between, aligned_pointer(&between), from, aligned_pointer(from));
    copy_elements(to, aligned_pointer(to), &between, aligned_pointer(&between));
    return gpuspv_deallocate(call, &between);
}

bool gpuspv_same_shape(const gpuspv_memref *a, const gpuspv_memref *b)
{
    return a->rank == b->rank && a->element_bytes == b->element_bytes &&
           memcmp(a->sizes, b->sizes, (size_t)a->rank * sizeof *a->sizes) == 0;
}

gpuspv_status gpuspv_copy_memref(gpuspv_call *call, const gpuspv_memref *to,
                                 const gpuspv_memref *from)
{
    gpuspv_span target, source;
    GPUSPV_TRY(gpuspv_locate(call, to, &target));
    GPUSPV_TRY(gpuspv_locate(call, from, &source));
    if (!gpuspv_same_shape(to, from)) {
        return gpuspv_fail(call->ctx, GPUSPV_ERROR_PROGRAM,
                           "a copy's source and target have different shapes");
    }
    if (gpuspv_is_empty(to)) {
        return GPUSPV_OK;
    }
    const bool contiguous = is_contiguous(to) && is_contiguous(from);
    bool done = false;
    if (contiguous) {
        GPUSPV_TRY(gpuspv_copy_on_device(call, to, from, &done));
    }
    if (done) {
        return GPUSPV_OK;
    }
    GPUSPV_TRY(gpuspv_acquire(call, from->memory, GPUSPV_READ));
    GPUSPV_TRY(gpuspv_acquire(call, to->memory, GPUSPV_WRITE));
    if (contiguous) {
        memmove(to->memory->data + target.first, from->memory->data + source.first,
                source.end - source.first);
    } else if (to->memory == from->memory && gpuspv_overlap(target, source)) {
        return copy_overlapping(call, to, from);
    } else {
        copy_elements(to, aligned_pointer(to), from, aligned_pointer(from));
    }
    return GPUSPV_OK;
}

static void repeat(unsigned char *to, size_t bytes, const void *pattern, size_t pattern_bytes)
{
    memcpy(to, pattern, pattern_bytes);
    for (size_t filled = pattern_bytes; filled < bytes; filled *= 2) {
        memcpy(to + filled, to, filled < bytes - filled ? filled : bytes - filled);
    }
}

gpuspv_status gpuspv_fill_memref(gpuspv_call *call, const gpuspv_memref *memref, const void *value)
{
    gpuspv_span span;
    GPUSPV_TRY(gpuspv_locate(call, memref, &span));
    if (gpuspv_is_empty(memref)) {
        return GPUSPV_OK;
    }
    const bool contiguous = is_contiguous(memref);
    bool done = false;
    if (contiguous) {
        GPUSPV_TRY(gpuspv_fill_on_device(call, memref, value, &done));
    }
    if (done) {
        return GPUSPV_OK;
    }
    GPUSPV_TRY(gpuspv_acquire(call, memref->memory, GPUSPV_WRITE));
    if (contiguous) {
        repeat(memref->memory->data + span.first, span.end - span.first, value,
               memref->element_bytes);
        return GPUSPV_OK;
    }
    unsigned char *aligned = aligned_pointer(memref);
    int64_t indices[GPUSPV_MAX_RANK] = {0};
    do {
        memcpy(gpuspv_element(memref, aligned, indices), value, memref->element_bytes);
    } while (gpuspv_advance(memref, indices));
    return GPUSPV_OK;
}
