/* What generated glue shares with the runtime: the constant table behind `<module>_blob`, and
 * the layout of a launch. gpuspv/abi/tables.py makes the same tables, member for member. */
#ifndef GPUSPV_GLUE_H
#define GPUSPV_GLUE_H

#include "gpuspv.h"

#ifdef __cplusplus
extern "C" {
#endif

/* A lock that its holder can take again. It starts as zeros, and needs no freeing. */
typedef struct gpuspv_mutex {
    uintptr_t holder;
    size_t depth;
    size_t forks; /* tells a forked child from the process in which it was last taken */
} gpuspv_mutex;

/* The `args` of a launch. Each points at a value of the type given here. */
enum {
    GPUSPV_LAUNCH_CONTEXT = 0,      /* gpuspv_context * */
    GPUSPV_LAUNCH_BLOB = 1,         /* const gpuspv_module * */
    GPUSPV_LAUNCH_NAME = 2,         /* const char * */
    GPUSPV_LAUNCH_GRID = 3,         /* three of int64_t */
    GPUSPV_LAUNCH_BLOCK = 6,        /* three of int64_t, also when the kernel fixes them */
    GPUSPV_LAUNCH_SHARED_BYTES = 9, /* int32_t */
    GPUSPV_LAUNCH_STREAM = 10,      /* int32_t, always 0 */
    GPUSPV_LAUNCH_PARAMS = 11,      /* void **, the slots of the kernel's arguments */
    GPUSPV_LAUNCH_ARGS = 12
};

/* A scalar takes one slot, and so does a vector, whose slot points at its lanes. A memref of
 * rank R takes 3 + 2R, with null for the buffers if it is workgroup memory. */
enum {
    GPUSPV_SLOT_ALLOCATED = 0, /* gpuspv_buffer * */
    GPUSPV_SLOT_ALIGNED = 1,   /* the same gpuspv_buffer * */
    GPUSPV_SLOT_OFFSET = 2,    /* int64_t, in elements */
    GPUSPV_SLOT_SIZES = 3      /* R sizes and then R strides, each an int64_t */
};

/* A `?` in a memref's type. */
#define GPUSPV_DYNAMIC INT64_MIN

/* What an argument's slots point at. */
typedef enum gpuspv_kind {
    GPUSPV_KIND_BOOL,
    GPUSPV_KIND_INT8,
    GPUSPV_KIND_INT16,
    GPUSPV_KIND_INT32,
    GPUSPV_KIND_INT64,
    GPUSPV_KIND_INDEX, /* int64_t */
    GPUSPV_KIND_FLOAT, /* also for f16 and bf16 */
    GPUSPV_KIND_DOUBLE,
    GPUSPV_KIND_MEMREF,
    GPUSPV_KIND_WORKGROUP_MEMREF
} gpuspv_kind;

typedef struct gpuspv_argument {
    gpuspv_kind kind;
    uint32_t slot; /* the first of its slots */
    uint32_t rank;
    uint32_t element_bytes;
    uint32_t row_major;    /* 1 if the strides follow from the sizes */
    const int64_t *layout; /* of a memref's type: the offset, R sizes and R strides */
} gpuspv_argument;

typedef enum gpuspv_role {
    GPUSPV_ROLE_BUFFER,
    GPUSPV_ROLE_VALUE,
    GPUSPV_ROLE_EXTENT,       /* a size, a stride or an offset */
    GPUSPV_ROLE_WORKGROUP,    /* workgroup memory that an argument sizes */
    GPUSPV_ROLE_SHARED,       /* workgroup memory that the launch's shared bytes size */
    GPUSPV_ROLE_TABLE,        /* a buffer that holds a constant table */
    GPUSPV_ROLE_FAULTS,       /* a buffer to which the kernel writes a failed check */
    GPUSPV_ROLE_SHARED_BYTES, /* the size of GPUSPV_ROLE_SHARED, as a number */
    GPUSPV_ROLE_CAPACITY      /* how many elements of an argument's buffer the kernel can reach */
} gpuspv_role;

/* The `set` of a param that travels in the push constants. */
#define GPUSPV_PUSH UINT32_MAX
/* The `set` of a value that is the specialization constant `offset`, and the next if it is wide. */
#define GPUSPV_SPECIALIZED (UINT32_MAX - 1)

/* One thing that a dispatch passes to the driver. */
typedef struct gpuspv_param {
    gpuspv_role role;
    uint32_t argument;
    uint32_t position; /* a value's lane, an extent's place in the layout, or a table's number */
    uint32_t bytes;    /* of a value or an extent, as it travels */
    uint32_t set;      /* this member and the next two are for Vulkan */
    uint32_t binding;
    uint32_t offset;    /* of a number, in bytes; for memory, its specialization constant or 0 */
    uint32_t writes;    /* 1 if the kernel may write this buffer */
    uint32_t alignment; /* in bytes, of where this buffer starts */
} gpuspv_param;

/* A kernel as callers see it, on any target. */
typedef struct gpuspv_kernel {
    const char *name;
    uint32_t argument_count;
    const gpuspv_argument *arguments;
} gpuspv_kernel;

/* The value that an entry takes for granted of a scalar argument. */
typedef struct gpuspv_constant {
    uint32_t argument;
    uint32_t bytes; /* of what its slot points at */
    uint64_t bits;
} gpuspv_constant;

/* A uniform buffer on Vulkan. On OpenCL, the struct or vector that is argument `binding`. */
typedef struct gpuspv_struct {
    uint32_t set, binding, bytes;
} gpuspv_struct;

/* More about a kernel from a `.spv` source. On OpenCL, each of its params has the position of its
 * argument as `binding`, and its place in a struct as `offset`. */
typedef struct gpuspv_foreign {
    uint32_t block_ids[3]; /* the specialization constant of each axis that the launch chooses */
    uint32_t push_bytes;
    uint32_t struct_count;
    const gpuspv_struct *structs;
    uint32_t shared_count;      /* zero unless specialization constants size its workgroup memory */
    const uint32_t *shared_ids; /* of all its variables there */
} gpuspv_foreign;

/* A kernel as one variant holds it. */
typedef struct gpuspv_entry {
    uint32_t block[3];      /* zeros when the launch chooses */
    uint32_t subgroup_size; /* 0 for any */
    uint32_t has_matrices;  /* 1 if it uses cooperative matrices */
    uint64_t workgroup_memory;
    uint32_t param_count;
    const gpuspv_param *params;
    uint64_t private_memory;    /* the bytes of one thread's arrays */
    uint32_t min_subgroup_size; /* the lanes that its subgroup ops read; 0 for any number */
    uint32_t float_widths;      /* ORed together: those that must keep NaN, infinity and -0 */
    uint32_t grid_scale[2];     /* a fraction by which to multiply the grid's x; zeros for none */
    uint32_t message_count;
    const char *const *messages; /* of its checks */

    /* A faster copy for launches whose arguments equal its constants, or null. Only such a copy
     * has the next three members. */
    const struct gpuspv_entry *specialized;
    const char *entry_point;
    uint32_t constant_count;
    const gpuspv_constant *constants;

    const gpuspv_foreign *foreign; /* null if gpuspv compiled the kernel */
} gpuspv_entry;

/* A constant table that is too large to be part of the SPIR-V. */
typedef struct gpuspv_table {
    size_t word_count;
    const uint32_t *words;
} gpuspv_table;

typedef struct gpuspv_variant {
    const char *target;
    gpuspv_api api;
    size_t word_count;
    const uint32_t *words;
    uint32_t need_count;
    const char *const *needs;    /* capabilities, extensions and features */
    const gpuspv_entry *entries; /* one for each of the module's kernels */
    uint32_t table_count;
    const gpuspv_table *tables;
} gpuspv_variant;

struct gpuspv_module {
    const char *name;
    uint32_t kernel_count;
    const gpuspv_kernel *kernels;
    uint32_t variant_count;
    const gpuspv_variant *variants; /* the preferred one first */
    const char *library, *source;
};

/* Fills in row-major strides. They wrap on overflow, which the launch then refuses. */
GPUSPV_EXPORT void gpuspv_row_major(uint32_t rank, const int64_t *sizes, int64_t *strides);

#ifdef __cplusplus
}
#endif

#endif
