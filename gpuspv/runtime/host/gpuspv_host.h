/* What the C of host functions calls: their memory, wherever its latest contents are. */
#ifndef GPUSPV_HOST_H
#define GPUSPV_HOST_H

#include "gpuspv.h"
#include "gpuspv_host_math.h"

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

typedef struct gpuspv_mirror gpuspv_mirror;
typedef struct gpuspv_global gpuspv_global;

/* What the host may do with a memory before it has to deal with the device. */
typedef enum gpuspv_access {
    GPUSPV_NO_ACCESS,
    GPUSPV_READ,
    GPUSPV_WRITE
} gpuspv_access;

typedef enum gpuspv_owner {
    GPUSPV_HEAP,     /* the call's, until it is deallocated or the call ends */
    GPUSPV_STACK,    /* the call's, until its scope ends */
    GPUSPV_EXTERNAL, /* came from an external function, and outlives a call that succeeds */
    GPUSPV_BORROWED, /* an argument or a global */
    GPUSPV_GIVEN,    /* goes to the caller as a result */
    GPUSPV_OWNERS
} gpuspv_owner;

/* One allocation. The record outlives it, so that a dangling memref can be recognised. */
typedef struct gpuspv_memory {
    struct gpuspv_memory *previous, *next;
    uint64_t generation; /* goes up when the allocation is freed */
    gpuspv_owner owner;
    gpuspv_access access;
    bool blank;       /* still all zeros */
    void *allocation; /* what to pass to free, or null */
    unsigned char *data;
    size_t bytes;
    const gpuspv_global *global;
    gpuspv_mirror *mirrors; /* its parts on the device, the most recently used first */
} gpuspv_memory;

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

/* One call of a public function, with all the functions that it calls. */
typedef struct gpuspv_call {
    gpuspv_context *ctx;
    gpuspv_memory *memories[GPUSPV_OWNERS];
    gpuspv_memory *spare;
    bool launched; /* since the last wait */
    bool printed;  /* since the last launch */
} gpuspv_call;

/* ---- Entering and leaving ---- */

gpuspv_call gpuspv_begin(gpuspv_context *ctx);

/* Attaches the caller's pointers to memrefs. Those that overlap share one memory. */
gpuspv_status gpuspv_borrow(gpuspv_call *call, size_t count, gpuspv_memref *const *memrefs,
                            void *const *pointers);

/* Makes a block for the caller to free, copying the memref unless its memory can be that block. */
gpuspv_status gpuspv_give(gpuspv_call *call, const gpuspv_memref *memref, void **pointer);

/* Brings what kernels wrote back to the memory that outlives the call, and frees the rest. */
gpuspv_status gpuspv_end(gpuspv_call *call, gpuspv_status status);

/* ---- Layouts ---- */

/* A row-major memref, as yet without memory. */
gpuspv_memref gpuspv_dense(size_t element_bytes, int64_t rank, const int64_t *sizes);

/* Another layout on the same memory. */
gpuspv_memref gpuspv_strided(gpuspv_memref base, int64_t offset, int64_t rank, const int64_t *sizes,
                             const int64_t *strides);

/* Puts `view` on the bytes of `source`, `shift` bytes in. */
gpuspv_status gpuspv_view_memref(gpuspv_call *call, gpuspv_memref *view,
                                 const gpuspv_memref *source, int64_t shift);

/* The size of a dimension, or zero if there is no such dimension. */
int64_t gpuspv_dim(const gpuspv_memref *memref, int64_t dimension);

int64_t gpuspv_address(const gpuspv_memref *memref);

/* ---- Allocation ---- */

struct gpuspv_global {
    void *data; /* null for a large constant of one value, which each call makes for itself */
    const void *splat; /* the value that every element has yet to be set to, or null */
};

/* New memory is all zeros. */
gpuspv_status gpuspv_allocate(gpuspv_call *call, gpuspv_memref *memref, gpuspv_owner owner,
                              size_t alignment);
gpuspv_status gpuspv_deallocate(gpuspv_call *call, const gpuspv_memref *memref);
gpuspv_status gpuspv_get_global(gpuspv_call *call, gpuspv_memref *memref, gpuspv_global *global);

/* Frees the stack memory that is newer than `top`, an earlier value of the stack's list. */
void gpuspv_unwind(gpuspv_call *call, const gpuspv_memory *top);

/* ---- Access from the host ---- */

gpuspv_status gpuspv_copy_memref(gpuspv_call *call, const gpuspv_memref *to,
                                 const gpuspv_memref *from);

/* Sets each element to the `element_bytes` at `value`. */
gpuspv_status gpuspv_fill_memref(gpuspv_call *call, const gpuspv_memref *memref, const void *value);

/* The slow path of a load or a store of `bytes` at byte `at` of the memory. */
gpuspv_status gpuspv_prepare(gpuspv_call *call, const gpuspv_memref *memref, uint64_t at,
                             size_t bytes, gpuspv_access access);

static inline bool gpuspv_is_prepared(const gpuspv_memref *memref, uint64_t at, size_t bytes,
                                      gpuspv_access access)
{
    const gpuspv_memory *memory = memref->memory;
    return memory != NULL && memory->generation == memref->generation && memory->access >= access &&
           at < memory->bytes && bytes <= memory->bytes - at;
}

/* `position` counts scalars from the aligned pointer. Views make any alignment possible. */
static inline gpuspv_status gpuspv_load(gpuspv_call *call, const gpuspv_memref *memref,
                                        int64_t position, void *value, size_t bytes)
{
    const uint64_t at = memref->start + (uint64_t)position * bytes;
    if (!gpuspv_is_prepared(memref, at, bytes, GPUSPV_READ)) {
        GPUSPV_TRY(gpuspv_prepare(call, memref, at, bytes, GPUSPV_READ));
    }
    memcpy(value, memref->memory->data + at, bytes);
    return GPUSPV_OK;
}

static inline gpuspv_status gpuspv_store(gpuspv_call *call, const gpuspv_memref *memref,
                                         int64_t position, const void *value, size_t bytes)
{
    const uint64_t at = memref->start + (uint64_t)position * bytes;
    if (!gpuspv_is_prepared(memref, at, bytes, GPUSPV_WRITE)) {
        GPUSPV_TRY(gpuspv_prepare(call, memref, at, bytes, GPUSPV_WRITE));
    }
    memcpy(memref->memory->data + at, value, bytes);
    return GPUSPV_OK;
}

/* ---- Launches ---- */

typedef struct gpuspv_binding {
    const gpuspv_memref *memref;
    bool writes;           /* whether the kernel may */
    bool takes_offset;     /* whether the kernel's type has `offset: ?` */
    bool reaches_outside;  /* whether the kernel may touch more than the memref's elements */
    gpuspv_buffer *buffer; /* this member and the next are set by gpuspv_bind */
    int64_t offset;
    size_t start, end; /* the bytes of the memory that the buffer has to hold */
} gpuspv_binding;

/* Puts a launch's memrefs on the device, unless they are there already. */
gpuspv_status gpuspv_bind(gpuspv_call *call, size_t count, gpuspv_binding *bindings);

/* Waits for kernels, so that their output and their failures come before what follows. */
gpuspv_status gpuspv_synchronize(gpuspv_call *call);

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
gpuspv_status gpuspv_expose(gpuspv_call *call, const gpuspv_memref *memref,
                            gpuspv_descriptor *descriptor);

/* Takes over a memref that foreign code returned. An unranked one's descriptor is freed. */
gpuspv_status gpuspv_adopt(gpuspv_call *call, gpuspv_memref *memref, size_t element_bytes,
                           int64_t rank, const void *descriptor);
gpuspv_status gpuspv_adopt_unranked(gpuspv_call *call, gpuspv_memref *memref, size_t element_bytes,
                                    gpuspv_unranked unranked);

#ifdef __cplusplus
}
#endif

#endif
