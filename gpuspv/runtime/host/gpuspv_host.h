/* What the C of host functions calls: their memory, wherever its latest contents are. */
#ifndef GPUSPV_HOST_H
#define GPUSPV_HOST_H

#include "gpuspv_glue.h"
#include "gpuspv_host_math.h"

/* Only glue calls these functions. GPUSPV_SHARED_RUNTIME says that it may lie in another library.
 */
#ifdef GPUSPV_SHARED_RUNTIME
#define GPUSPV_FOR_GLUE GPUSPV_EXPORT
#elif defined(__GNUC__) && !defined(_WIN32) && !defined(__CYGWIN__)
#define GPUSPV_FOR_GLUE __attribute__((visibility("hidden")))
#else
#define GPUSPV_FOR_GLUE
#endif

/* For a long function that mostly launches. GCC would take quadratic time, and gain nothing. */
#if defined(__GNUC__) && !defined(__clang__)
#define GPUSPV_UNOPTIMIZED __attribute__((optimize("O0")))
#else
#define GPUSPV_UNOPTIMIZED
#endif

#ifdef __cplusplus
extern "C" {
#endif

#define GPUSPV_MAX_RANK 12

/* Returning early leaks nothing, because the call owns all that is allocated. */
#define GPUSPV_TRY(expression)                    \
    do {                                          \
        const gpuspv_status tried = (expression); \
        if (tried != GPUSPV_OK)                   \
            return tried;                         \
    } while (0)

typedef struct gpuspv_memory gpuspv_memory;
typedef struct gpuspv_mirror gpuspv_mirror;
typedef struct gpuspv_global gpuspv_global;

/* Bytes from `first` up to `end`. */
typedef struct gpuspv_span {
    size_t first, end;
} gpuspv_span;

/* A member of a set of spans. */
typedef struct gpuspv_span_node {
    gpuspv_span span;
    size_t reach; /* the furthest end of this span and those below it */
    struct gpuspv_span_node *left, *right;
} gpuspv_span_node;

enum {
    GPUSPV_PATTERN_BYTES = 16
};

/* How to make some bytes without a transfer. Neither side gets them until it needs them. */
typedef enum gpuspv_origin {
    GPUSPV_WRITTEN, /* there is no way */
    GPUSPV_PATTERN,
    GPUSPV_CONSTANT,
    GPUSPV_ANYTHING /* nothing will read them */
} gpuspv_origin;

/* Where the latest value of some bytes is. */
typedef struct gpuspv_contents {
    bool on_host, on_device;
    gpuspv_origin origin;
    union {
        unsigned char pattern[GPUSPV_PATTERN_BYTES]; /* repeated from the memory's first byte */
        struct {
            gpuspv_memory *memory;
            size_t shift; /* to add to a position; it may wrap */
        } constant;
    } from;
} gpuspv_contents;

typedef struct gpuspv_run {
    gpuspv_span span;
    gpuspv_contents contents;
} gpuspv_run;

typedef struct gpuspv_run_node {
    gpuspv_span_node node;
    gpuspv_contents contents;
} gpuspv_run_node;

/* A memory's bytes in order, cut wherever their contents differ. */
typedef struct gpuspv_runs {
    size_t bytes_off_host, bytes_off_device;
    gpuspv_span_node *set;
    gpuspv_run_node first; /* the others are allocated */
} gpuspv_runs;

typedef enum gpuspv_owner {
    GPUSPV_HEAP,     /* the call's, until it is deallocated or the call ends */
    GPUSPV_STACK,    /* the call's, until its scope ends */
    GPUSPV_EXTERNAL, /* came from an external function, and outlives a call that succeeds */
    GPUSPV_BORROWED, /* the caller's host memory, or an external function's */
    GPUSPV_BUFFERS,  /* the caller's buffers */
    GPUSPV_GIVEN,    /* goes to the caller as a result */
    GPUSPV_GLOBAL,   /* belongs to no call */
    GPUSPV_OWNERS
} gpuspv_owner;

/* One allocation. The record outlives it, so that a dangling memref can be recognised. */
struct gpuspv_memory {
    uint64_t generation;            /* goes up when the allocation is freed */
    gpuspv_span readable, writable; /* what loads and stores can touch with no further work */
    unsigned char *data;            /* null until the host needs it */
    void *allocation;               /* what to pass to free, or null */
    size_t bytes, alignment;

    gpuspv_owner owner;
    gpuspv_memory *previous, *next;
    gpuspv_global *global;
    gpuspv_buffer *result; /* what the caller gets, if the call succeeds */
    bool address_taken;
    gpuspv_span_node **exposed; /* its call's set, or null for a global */
    gpuspv_span_node addresses; /* those of `data`, once it is in that set */

    gpuspv_context *ctx;    /* the one that holds the mirrors */
    gpuspv_mirror *mirrors; /* its parts on the device, the newest first */
    gpuspv_runs runs;

    /* What has been done piece by piece so far. The next piece is made to match. */
    size_t bytes_loaded, bytes_stored, bytes_filled, scattered_stores, slow_accesses;
};

/* A memref of any type. Casts between types change nothing in it. */
typedef struct gpuspv_memref {
    gpuspv_memory *memory;
    uint64_t generation;
    size_t start; /* where its aligned pointer is in the memory, in bytes */
    size_t reach; /* the bytes from there that it shares with its subviews */
    size_t element_bytes;
    int64_t rank, offset;
    int64_t sizes[GPUSPV_MAX_RANK], strides[GPUSPV_MAX_RANK];
} gpuspv_memref;

typedef struct gpuspv_list {
    void **items;
    size_t count, capacity;
} gpuspv_list;

/* One call of a public function, with all the functions that it calls. */
typedef struct gpuspv_call {
    gpuspv_context *ctx;
    struct gpuspv_host_state *state; /* the context's, or else the call's own; made on demand */
    gpuspv_memory *memories[GPUSPV_OWNERS];
    gpuspv_memory *spare;
    gpuspv_span_node *exposed; /* the memories whose addresses foreign code may know */
    gpuspv_list variables;     /* the mutable globals that it has used */
    gpuspv_list views;         /* those of the latest launch */
    bool only_queues;
    bool queued;  /* whether it has queued work since the last wait */
    bool printed; /* since the last launch */
} gpuspv_call;

/* ---- Entering and leaving ---- */

GPUSPV_FOR_GLUE gpuspv_call gpuspv_begin(gpuspv_context *ctx);

/* For the form that takes buffers, and does not wait for its work. */
GPUSPV_FOR_GLUE gpuspv_call gpuspv_begin_on_device(gpuspv_context *ctx);

/* Attach the caller's pointers or buffers to memrefs. Those that overlap share one memory. */
GPUSPV_FOR_GLUE gpuspv_status gpuspv_borrow(gpuspv_call *call, size_t count,
                                            gpuspv_memref *const *memrefs, void *const *pointers);
GPUSPV_FOR_GLUE gpuspv_status gpuspv_borrow_buffers(gpuspv_call *call, size_t count,
                                                    gpuspv_memref *const *memrefs,
                                                    gpuspv_buffer *const *buffers);

/* From now on, gpuspv_borrow_buffers takes what is not one of the context's buffers for a host
 * pointer. Python uses this to mix NumPy arrays with device arrays. */
GPUSPV_FOR_GLUE gpuspv_status gpuspv_allow_host_pointers(gpuspv_context *ctx);

/* Make a block or a buffer for the caller to free. They copy the memref unless its memory can be
 * that result. */
GPUSPV_FOR_GLUE gpuspv_status gpuspv_give(gpuspv_call *call, const gpuspv_memref *memref,
                                          void **pointer);
GPUSPV_FOR_GLUE gpuspv_status gpuspv_give_buffer(gpuspv_call *call, const gpuspv_memref *memref,
                                                 gpuspv_buffer **buffer);

/* Brings the caller's memory up to date, and frees the call's own. */
GPUSPV_FOR_GLUE gpuspv_status gpuspv_end(gpuspv_call *call, gpuspv_status status);

/* ---- Layouts ---- */

/* A row-major memref, as yet without memory. */
GPUSPV_FOR_GLUE gpuspv_memref gpuspv_dense(size_t element_bytes, int64_t rank,
                                           const int64_t *sizes);

/* Another layout on the same memory. */
GPUSPV_FOR_GLUE gpuspv_memref gpuspv_strided(gpuspv_memref base, int64_t offset, int64_t rank,
                                             const int64_t *sizes, const int64_t *strides);

/* Puts `view` on the bytes of `source`, `shift` bytes in. */
GPUSPV_FOR_GLUE gpuspv_status gpuspv_view_memref(gpuspv_call *call, gpuspv_memref *view,
                                                 const gpuspv_memref *source, int64_t shift);

/* The size of a dimension, or zero if there is no such dimension. */
GPUSPV_FOR_GLUE int64_t gpuspv_dim(const gpuspv_memref *memref, int64_t dimension);

GPUSPV_FOR_GLUE int64_t gpuspv_address(const gpuspv_memref *memref);

/* ---- Allocation ---- */

struct gpuspv_global {
    void *data;        /* null for a large constant of one value */
    const void *splat; /* the value of every element at first, if `data` does not hold it */
    bool zeros;        /* whether `data` starts as all zeros */
    bool constant;

    /* The rest is for a mutable global. A constant has a memory in each context instead. */
    gpuspv_mutex *mutex; /* one for a source's globals, so that no two calls wait for each other */
    gpuspv_memory memory;
    const gpuspv_call *user; /* the latest call that has listed it */
    bool used_by_recording, written_by_recording;
};

/* New memory is all zeros. */
GPUSPV_FOR_GLUE gpuspv_status gpuspv_allocate(gpuspv_call *call, gpuspv_memref *memref,
                                              gpuspv_owner owner, size_t alignment);

/* For a memref whose every byte is written before it is read. */
GPUSPV_FOR_GLUE gpuspv_status gpuspv_allocate_uninitialized(gpuspv_call *call,
                                                            gpuspv_memref *memref,
                                                            gpuspv_owner owner, size_t alignment);

GPUSPV_FOR_GLUE gpuspv_status gpuspv_deallocate(gpuspv_call *call, const gpuspv_memref *memref);
GPUSPV_FOR_GLUE gpuspv_status gpuspv_get_global(gpuspv_call *call, gpuspv_memref *memref,
                                                gpuspv_global *global);

/* Frees the stack memory that is newer than `top`, an earlier value of the stack's list. */
GPUSPV_FOR_GLUE void gpuspv_unwind(gpuspv_call *call, const gpuspv_memory *top);

/* ---- Access from the host ---- */

GPUSPV_FOR_GLUE gpuspv_status gpuspv_copy_memref(gpuspv_call *call, const gpuspv_memref *to,
                                                 const gpuspv_memref *from);

/* Sets each element to the `element_bytes` at `value`. */
GPUSPV_FOR_GLUE gpuspv_status gpuspv_fill_memref(gpuspv_call *call, const gpuspv_memref *memref,
                                                 const void *value);

/* The slow paths of a load and a store of `bytes` at byte `at` of the memory. */
GPUSPV_FOR_GLUE gpuspv_status gpuspv_prepare_load(gpuspv_call *call, const gpuspv_memref *memref,
                                                  uint64_t at, size_t bytes);
GPUSPV_FOR_GLUE gpuspv_status gpuspv_prepare_store(gpuspv_call *call, const gpuspv_memref *memref,
                                                   uint64_t at, size_t bytes);

static inline bool gpuspv_is_alive(const gpuspv_memref *memref)
{
    return memref->memory != NULL && memref->memory->generation == memref->generation;
}

static inline bool gpuspv_covers(gpuspv_span span, uint64_t at, size_t bytes)
{
    return span.first <= at && at < span.end && bytes <= span.end - at;
}

/* `position` counts scalars from the aligned pointer. Views make any alignment possible. */
static inline gpuspv_status gpuspv_load(gpuspv_call *call, const gpuspv_memref *memref,
                                        int64_t position, void *value, size_t bytes)
{
    const uint64_t at = memref->start + (uint64_t)position * bytes;
    if (!gpuspv_is_alive(memref) || !gpuspv_covers(memref->memory->readable, at, bytes)) {
        GPUSPV_TRY(gpuspv_prepare_load(call, memref, at, bytes));
    }
    memcpy(value, memref->memory->data + at, bytes);
    return GPUSPV_OK;
}

static inline gpuspv_status gpuspv_store(gpuspv_call *call, const gpuspv_memref *memref,
                                         int64_t position, const void *value, size_t bytes)
{
    const uint64_t at = memref->start + (uint64_t)position * bytes;
    if (!gpuspv_is_alive(memref) || !gpuspv_covers(memref->memory->writable, at, bytes)) {
        GPUSPV_TRY(gpuspv_prepare_store(call, memref, at, bytes));
    }
    memcpy(memref->memory->data + at, value, bytes);
    return GPUSPV_OK;
}

/* ---- Launches ---- */

typedef struct gpuspv_binding {
    const gpuspv_memref *memref;
    bool writes;          /* whether the kernel may */
    bool takes_offset;    /* whether the kernel's type has `offset: ?` */
    bool reaches_outside; /* whether the kernel may touch more than the memref's elements */

    /* The rest is set by gpuspv_bind. */
    gpuspv_buffer *buffer; /* valid until the next launch */
    int64_t offset;
    gpuspv_span touched; /* the bytes of the memory that the kernel may touch */
    gpuspv_span needed;  /* those that `buffer` has to span */
} gpuspv_binding;

/* Puts a launch's memrefs on the device, unless they are there already. */
GPUSPV_FOR_GLUE gpuspv_status gpuspv_bind(gpuspv_call *call, size_t count,
                                          gpuspv_binding *bindings);

/* Waits for kernels, so that their output and their failures come before what follows. A call
 * that only queues does not. */
GPUSPV_FOR_GLUE gpuspv_status gpuspv_synchronize(gpuspv_call *call);

/* ---- MLIR's C interface ---- */

/* `shape` is the offset, the sizes and then the strides. */
#define GPUSPV_DESCRIPTOR(rank)        \
    struct {                           \
        void *allocated, *aligned;     \
        int64_t shape[1 + 2 * (rank)]; \
    }

typedef GPUSPV_DESCRIPTOR(GPUSPV_MAX_RANK) gpuspv_descriptor;

typedef struct gpuspv_unranked {
    int64_t rank;
    void *descriptor;
} gpuspv_unranked;

/* Lets foreign code read and write a memref. */
GPUSPV_FOR_GLUE gpuspv_status gpuspv_expose(gpuspv_call *call, const gpuspv_memref *memref,
                                            gpuspv_descriptor *descriptor);

/* Takes over a memref that foreign code returned. An unranked one's descriptor is freed. */
GPUSPV_FOR_GLUE gpuspv_status gpuspv_adopt(gpuspv_call *call, gpuspv_memref *memref,
                                           size_t element_bytes, int64_t rank,
                                           const void *descriptor);
GPUSPV_FOR_GLUE gpuspv_status gpuspv_adopt_unranked(gpuspv_call *call, gpuspv_memref *memref,
                                                    size_t element_bytes, gpuspv_unranked unranked);

#ifdef __cplusplus
}
#endif

#endif
