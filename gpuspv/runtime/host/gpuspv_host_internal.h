/* What the files that support host functions share with each other.
 *
 * A memory can have bytes on the host and in a mirror, which is a device buffer. Its runs say,
 * range by range, which side has the latest value. A side gets a range only when it needs it. */
#ifndef GPUSPV_HOST_INTERNAL_H
#define GPUSPV_HOST_INTERNAL_H

#include "gpuspv_internal.h"

#include "gpuspv_host.h"

BEGIN_HIDDEN

static inline size_t gpuspv_length(gpuspv_span span)
{
    return span.end - span.first;
}

static inline bool gpuspv_overlap(gpuspv_span a, gpuspv_span b)
{
    return a.first < a.end && b.first < b.end && a.first < b.end && b.first < a.end;
}

static inline bool gpuspv_contains(gpuspv_span outer, gpuspv_span inner)
{
    return outer.first <= inner.first && inner.end <= outer.end;
}

/* The smallest span that contains both. */
static inline gpuspv_span gpuspv_hull(gpuspv_span a, gpuspv_span b)
{
    return (gpuspv_span){MIN_OF(a.first, b.first), MAX_OF(a.end, b.end)};
}

static inline gpuspv_span gpuspv_whole(const gpuspv_memory *memory)
{
    return (gpuspv_span){0, memory->bytes};
}

static inline gpuspv_span gpuspv_addresses(const void *data, size_t bytes)
{
    return (gpuspv_span){(size_t)(uintptr_t)data, (size_t)(uintptr_t)data + bytes};
}

static inline bool gpuspv_is_constant(const gpuspv_memory *memory)
{
    return memory->global != NULL && memory->global->constant;
}

static inline bool gpuspv_is_variable(const gpuspv_memory *memory)
{
    return memory->global != NULL && !memory->global->constant;
}

static inline bool gpuspv_is_recording(const gpuspv_call *call)
{
    return call->ctx != NULL && call->ctx->recording;
}

typedef enum gpuspv_mirror_source {
    GPUSPV_FROM_POOL,
    GPUSPV_LENT,        /* from the pool, and the caller has a view of it as a result */
    GPUSPV_FROM_DEVICE, /* allocated for this memory alone */
    GPUSPV_FROM_CALLER
} gpuspv_mirror_source;

/* A buffer that holds part of a memory. Only the caller's own buffers can overlap. */
struct gpuspv_mirror {
    gpuspv_mirror *next;
    gpuspv_buffer *buffer;
    gpuspv_mirror_source source;
    gpuspv_span span;   /* the bytes of the memory that it holds */
    size_t padding;     /* where they start in the buffer */
    uint64_t idle_from; /* in the pool, the number of the last call that used it */
};

enum {
    POOL_CLASSES = 4 * 64,
    MOST_LENT = 64
};

/* What a context keeps from one call to the next. */
typedef struct gpuspv_host_state {
    address_map constants;    /* a gpuspv_global leads to its memory here */
    gpuspv_memory *variables; /* the mutable globals that have mirrors here */
    gpuspv_mutex mutex;       /* guards that list and the context itself */
    gpuspv_buffer *empty;     /* what a kernel gets for a memref with no elements */
    bool allows_host_pointers;

    gpuspv_mirror *idle[POOL_CLASSES]; /* by size class */
    gpuspv_mirror *lent[MOST_LENT];    /* the latest results, which come back once they are freed */
    size_t lent_count;
    size_t idle_bytes, busy_bytes, most_busy_bytes;
    uint64_t call_count;
} gpuspv_host_state;

/* ---- gpuspv_host_memref.c ---- */

/* Gives the bytes that hold a memref's elements, counted from its aligned pointer. */
gpuspv_status gpuspv_measure(gpuspv_call *call, const gpuspv_memref *memref, gpuspv_span *span);

/* Gives the same bytes within the memory, having checked that they are there. */
gpuspv_status gpuspv_locate(gpuspv_call *call, const gpuspv_memref *memref, gpuspv_span *span);

gpuspv_status gpuspv_check_inside(gpuspv_call *call, const gpuspv_memory *memory, uint64_t at,
                                  size_t bytes);

/* The layout in a descriptor, and its aligned pointer. */
gpuspv_memref gpuspv_described(size_t element_bytes, int64_t rank, const void *descriptor,
                               unsigned char **aligned);

/* Steps through a memref's indices in row-major order. False after the last. */
bool gpuspv_advance(const gpuspv_memref *memref, int64_t *indices);
bool gpuspv_is_empty(const gpuspv_memref *memref);
bool gpuspv_same_shape(const gpuspv_memref *a, const gpuspv_memref *b);
unsigned char *gpuspv_element(const gpuspv_memref *memref, unsigned char *aligned,
                              const int64_t *indices);

/* ---- gpuspv_host_spans.c ---- */

/* Adds a node to a set, or takes note that the end of its span has changed. */
void gpuspv_put_span(gpuspv_span_node **set, gpuspv_span_node *node);
void gpuspv_remove_span(gpuspv_span_node **set, const gpuspv_span_node *node);

/* A node whose span contains `inner`, or null. */
gpuspv_span_node *gpuspv_find_span(gpuspv_span_node *set, gpuspv_span inner);

/* ---- gpuspv_host_runs.c ---- */

#define ONLY_ON_HOST ((gpuspv_contents){.on_host = true})
#define ONLY_ON_DEVICE ((gpuspv_contents){.on_device = true})
#define ALL_ZEROS ((gpuspv_contents){.origin = GPUSPV_PATTERN})

/* Gives all of a memory the same contents, after which its runs need no freeing. */
void gpuspv_reset_runs(gpuspv_memory *memory, gpuspv_contents contents);
gpuspv_status gpuspv_mark(gpuspv_call *call, gpuspv_memory *memory, gpuspv_span span,
                          gpuspv_contents contents);
gpuspv_run gpuspv_run_at(const gpuspv_memory *memory, size_t at);

/* The part of a run that starts a span, which is not empty. */
gpuspv_run gpuspv_first_run(const gpuspv_memory *memory, gpuspv_span span);

/* Whether the host can get these contents only by waiting for the device. */
bool gpuspv_needs_download(gpuspv_contents contents);
bool gpuspv_any_needs_download(const gpuspv_memory *memory, gpuspv_span span);

/* ---- gpuspv_host_memory.c ---- */

gpuspv_status gpuspv_check_alive(gpuspv_call *call, const gpuspv_memref *memref);
gpuspv_status gpuspv_cannot_allocate(gpuspv_call *call, size_t bytes);
gpuspv_status gpuspv_add_to_list(gpuspv_call *call, gpuspv_list *list, void *item);
void gpuspv_link(gpuspv_memory **list, gpuspv_memory *memory);
void gpuspv_unlink(gpuspv_memory **list, gpuspv_memory *memory);

/* Starts a record of a memory, whose `data` may be null. */
gpuspv_status gpuspv_track(gpuspv_call *call, gpuspv_owner owner, void *data, size_t bytes,
                           gpuspv_contents contents, gpuspv_memory **memory);
void gpuspv_change_owner(gpuspv_call *call, gpuspv_memory *memory, gpuspv_owner owner);
void gpuspv_release(gpuspv_call *call, gpuspv_memory *memory);
void gpuspv_attach(gpuspv_memref *memref, gpuspv_memory *memory, size_t start, size_t reach);

/* Notes that foreign code may know a memory's `data`, and may return a memref into it. */
void gpuspv_note_exposed(gpuspv_memory *memory);

/* Makes sure that a memory has `data`. */
gpuspv_status gpuspv_allocate_on_host(gpuspv_call *call, gpuspv_memory *memory);

/* ---- gpuspv_host_pool.c ---- */

/* Gives a mirror whose buffer has at least `bytes`. */
gpuspv_status gpuspv_take_from_pool(gpuspv_call *call, size_t bytes, gpuspv_mirror **mirror);
void gpuspv_return_to_pool(gpuspv_context *ctx, gpuspv_mirror *mirror);

/* Lets go of every buffer, and tells whether one was idle. */
bool gpuspv_empty_pool(gpuspv_context *ctx);

/* Ends a call: frees the buffers that have been idle for long. */
void gpuspv_age_pool(gpuspv_context *ctx);

/* ---- gpuspv_host_mirror.c ---- */

static inline size_t gpuspv_mirror_offset(const gpuspv_mirror *mirror, size_t at)
{
    return at - mirror->span.first + mirror->padding;
}

/* The mirror that holds all of a span, or null. */
gpuspv_mirror *gpuspv_find_mirror(gpuspv_memory *memory, gpuspv_span span);

/* Whether that mirror exists, and the call's context has it. */
bool gpuspv_is_mirrored(const gpuspv_call *call, gpuspv_memory *memory, gpuspv_span span);

gpuspv_status gpuspv_add_callers_mirror(gpuspv_call *call, gpuspv_memory *memory,
                                        gpuspv_buffer *buffer, gpuspv_span span);

/* Moves a memory to the call's context. If it has no mirror, it gets one of all its bytes, unless
 * the device has no room for that. */
gpuspv_status gpuspv_offer_mirror(gpuspv_call *call, gpuspv_memory *memory);

/* Gives each binding's `needed` bytes a mirror, all at the same time. */
gpuspv_status gpuspv_make_mirrors(gpuspv_call *call, size_t count, const gpuspv_binding *bindings);
gpuspv_status gpuspv_make_mirror(gpuspv_call *call, gpuspv_memory *memory, gpuspv_span span,
                                 gpuspv_mirror **mirror);

/* Frees a memory's mirrors, having brought what only they hold to the host. */
gpuspv_status gpuspv_evict(gpuspv_call *call, gpuspv_memory *memory);

/* Frees them, and whatever only they hold. */
void gpuspv_drop_mirrors(gpuspv_memory *memory);

/* ---- gpuspv_host_transfer.c ---- */

/* Bring a span up to date on the host, or in the mirrors that hold it. */
gpuspv_status gpuspv_to_host(gpuspv_call *call, gpuspv_memory *memory, gpuspv_span span);
gpuspv_status gpuspv_to_device(gpuspv_call *call, gpuspv_memory *memory, gpuspv_span span);

/* Does the same during a recording, through the context's own queue. */
gpuspv_status gpuspv_to_device_now(gpuspv_call *call, gpuspv_memory *memory, gpuspv_span span);

/* Brings a span up to date on the host, which may then change any of it. */
gpuspv_status gpuspv_open_for_host(gpuspv_call *call, gpuspv_memory *memory, gpuspv_span span);

/* Notes that queued work writes a span. */
gpuspv_status gpuspv_mark_device_write(gpuspv_call *call, gpuspv_memory *memory, gpuspv_span span);

/* Copy a span's latest value elsewhere, from whichever side has it. */
gpuspv_status gpuspv_read_span(gpuspv_call *call, gpuspv_memory *memory, gpuspv_span span,
                               unsigned char *to);
gpuspv_status gpuspv_send_span(gpuspv_call *call, gpuspv_memory *memory, gpuspv_span span,
                               gpuspv_buffer *to, size_t offset);

/* ---- gpuspv_host_copy.c ---- */

/* Copies a span of one memory to byte `at` of another, on the side that is cheaper. */
gpuspv_status gpuspv_copy_span(gpuspv_call *call, gpuspv_memory *to, size_t at, gpuspv_memory *from,
                               gpuspv_span span);

/* Fills `bytes` with a pattern that is no longer than that. */
void gpuspv_repeat(unsigned char *to, size_t bytes, const void *pattern, size_t pattern_bytes);

/* ---- gpuspv_host_global.c ---- */

/* Makes sure that the call has its `state`. */
gpuspv_status gpuspv_need_state(gpuspv_call *call);

/* Notes that a context has come to hold a mutable global's mirrors, or no longer does. */
void gpuspv_list_variable(gpuspv_context *ctx, gpuspv_memory *memory, bool is_held);

/* Ends a call's use of globals, and frees a state that no context holds. */
gpuspv_status gpuspv_leave_globals(gpuspv_call *call);

/* ---- gpuspv_host_launch.c ---- */

void gpuspv_free_views(gpuspv_call *call);

END_HIDDEN

#endif
