/* The layouts of host functions' memrefs, and where their elements lie. */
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

bool gpuspv_is_empty(const gpuspv_memref *memref)
{
    for (int64_t d = 0; d < memref->rank; ++d) {
        if (memref->sizes[d] == 0) {
            return true;
        }
    }
    return false;
}

bool gpuspv_same_shape(const gpuspv_memref *a, const gpuspv_memref *b)
{
    return a->rank == b->rank && a->element_bytes == b->element_bytes &&
           memcmp(a->sizes, b->sizes, (size_t)a->rank * sizeof *a->sizes) == 0;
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

gpuspv_status gpuspv_check_inside(gpuspv_call *call, const gpuspv_memory *memory, uint64_t at,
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
    return gpuspv_check_inside(call, memref->memory, span->first, span->end - span->first);
}

gpuspv_status gpuspv_view_memref(gpuspv_call *call, gpuspv_memref *view,
                                 const gpuspv_memref *source, int64_t shift)
{
    gpuspv_span span;
    GPUSPV_TRY(gpuspv_check_alive(call, source));
    GPUSPV_TRY(gpuspv_measure(call, view, &span));
    const uint64_t start = source->start + (uint64_t)shift;
    GPUSPV_TRY(gpuspv_check_inside(call, source->memory, start, span.end));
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
