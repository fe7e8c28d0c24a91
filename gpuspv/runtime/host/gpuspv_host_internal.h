/* What the files that support host functions share with each other. */
#ifndef GPUSPV_HOST_INTERNAL_H
#define GPUSPV_HOST_INTERNAL_H

#include "gpuspv_host.h"

/* Bytes from `first` up to `end`. */
typedef struct gpuspv_span {
    size_t first, end;
} gpuspv_span;

static inline bool gpuspv_overlap(gpuspv_span a, gpuspv_span b)
{
    return a.first < a.end && b.first < b.end && a.first < b.end && b.first < a.end;
}

/* ---- gpuspv_host_memref.c ---- */

/* Gives the bytes that hold a memref's elements, counted from its aligned pointer. */
gpuspv_status gpuspv_measure(gpuspv_call *call, const gpuspv_memref *memref, gpuspv_span *span);

/* Gives the same bytes within the memory, having checked that they are there. */
gpuspv_status gpuspv_locate(gpuspv_call *call, const gpuspv_memref *memref, gpuspv_span *span);

/* The layout in a descriptor, and its aligned pointer. */
gpuspv_memref gpuspv_described(size_t element_bytes, int64_t rank, const void *descriptor,
                               unsigned char **aligned);

/* Steps through a memref's indices in row-major order. False after the last. */
bool gpuspv_advance(const gpuspv_memref *memref, int64_t *indices);
bool gpuspv_is_empty(const gpuspv_memref *memref);
bool gpuspv_same_shape(const gpuspv_memref *a, const gpuspv_memref *b);
unsigned char *gpuspv_element(const gpuspv_memref *memref, unsigned char *aligned,
                              const int64_t *indices);

/* ---- gpuspv_host_call.c ---- */

gpuspv_status gpuspv_check_alive(gpuspv_call *call, const gpuspv_memref *memref);
gpuspv_status gpuspv_cannot_allocate(gpuspv_call *call, size_t bytes);

/* ---- gpuspv_host_mirror.c ---- */

/* Fetches what kernels wrote. After GPUSPV_WRITE, the device's copies count as out of date. */
gpuspv_status gpuspv_acquire(gpuspv_call *call, gpuspv_memory *memory, gpuspv_access access);

/* Frees the device's copies, and whatever kernels wrote there. */
void gpuspv_drop_mirrors(gpuspv_call *call, gpuspv_memory *memory);

/* For contiguous memrefs. These leave `*done` false where the work belongs on the host. */
gpuspv_status gpuspv_copy_on_device(gpuspv_call *call, const gpuspv_memref *to,
                                    const gpuspv_memref *from, bool *done);
gpuspv_status gpuspv_fill_on_device(gpuspv_call *call, const gpuspv_memref *memref,
                                    const void *value, bool *done);

#endif
