/* What the files on the launch path share: loaded modules and kernels. */
#ifndef GPUSPV_LAUNCH_H
#define GPUSPV_LAUNCH_H

#include "gpuspv_internal.h"

BEGIN_HIDDEN

/* ---- Objects. A back end extends each by making it the first member of its own. ---- */

typedef struct loaded_module {
    const gpuspv_module *table;
    const gpuspv_variant *variant;
    struct loaded_module *next;
} loaded_module;

/* The memory that a kernel gets for a param. Positions are in bytes from the start of `root`. */
typedef struct buffer_range {
    gpuspv_buffer *root;
    size_t start, end;           /* the kernel counts from `start` */
    size_t used_start, used_end; /* where the memref's elements lie */
} buffer_range;

/* A param as the driver takes it. */
typedef union param_value {
    buffer_range buffer;
    size_t workgroup_bytes;
    int8_t i8;
    int16_t i16;
    int32_t i32;
    int64_t i64;
} param_value;

#define IS_NUMBER(param)                                                          \
    ((param)->role == GPUSPV_ROLE_VALUE || (param)->role == GPUSPV_ROLE_EXTENT || \
     (param)->role == GPUSPV_ROLE_SHARED_BYTES || (param)->role == GPUSPV_ROLE_CAPACITY)
#define IS_WORKGROUP(param) \
    ((param)->role == GPUSPV_ROLE_WORKGROUP || (param)->role == GPUSPV_ROLE_SHARED)
#define IS_BUFFER(param) (!IS_NUMBER(param) && !IS_WORKGROUP(param))

typedef struct loaded_kernel {
    loaded_module *module;
    const gpuspv_kernel *table;
    const gpuspv_entry *entry;
    const char *entry_point;
    struct loaded_kernel *specialized; /* null until a launch needs it */
    uint32_t max_threads;
    uint32_t grid[3], block[3]; /* of the launch in progress, as are the values */
    param_value *values;
    struct loaded_kernel *next;
} loaded_kernel;

#define IS_FOREIGN(variant) ((variant)->entries[0].foreign != NULL)
/* Its values are the argument's position, the view's start and the alignment. */
#define MISALIGNED_FOR_FOREIGN                                                               \
    "argument %" PRIu32 ": the view starts at byte %zu of its buffer, but on this device a " \
    "kernel from a .spv file needs a multiple of %" PRIu64

#define BLOCK_THREADS(block) ((uint64_t)(block)[0] * (block)[1] * (block)[2])

/* The half of a back end that runs kernels. It gets arguments that were checked, and objects that
 * start zeroed. Each `unload` also takes an object whose set-up failed half way. */
typedef struct launcher {
    size_t module_bytes, kernel_bytes;
    int64_t max_index;
    const char *unreported; /* needs that no query answers, so that only `load_module` can */

    /* Both are null if the driver sees kernels only one by one. GPUSPV_ERROR_UNSUPPORTED means
     * that it rejects this variant. */
    gpuspv_status (*load_module)(gpuspv_context *ctx, loaded_module *module);
    void (*unload_module)(gpuspv_context *ctx, loaded_module *module);
    gpuspv_status (*load_kernel)(gpuspv_context *ctx, loaded_kernel *kernel);
    void (*unload_kernel)(gpuspv_context *ctx, loaded_kernel *kernel);
    /* Compiles what loading leaves to the first launch. Null if that is nothing. */
    gpuspv_status (*prepare)(gpuspv_context *ctx, loaded_kernel *kernel);
    gpuspv_status (*launch)(gpuspv_context *ctx, loaded_kernel *kernel);
} launcher;

/* ---- gpuspv_arguments.c ---- */

/* Checks a launch's arguments, and fills in `kernel->values`. */
gpuspv_status gpuspv_pack_params(gpuspv_context *ctx, loaded_kernel *kernel, void **args);

#define VALUE_AT(type, slots, index) (*(type const *)(slots)[index])

/* Returns the product, or UINT64_MAX if that is smaller. */
static inline uint64_t saturating_product(uint64_t a, uint64_t b)
{
    const bool small = (a | b) <= UINT32_MAX;
    return small || b == 0 || a <= UINT64_MAX / b ? a * b : UINT64_MAX;
}

/* ---- gpuspv_faults.c ---- */

/* Gives a kernel the zeroed record to which it writes a failed check. */
gpuspv_status gpuspv_claim_fault_record(gpuspv_context *ctx, const loaded_kernel *kernel,
                                        buffer_range *record);
/* Once all work has ended, reports the checks that failed, and clears their records. */
gpuspv_status gpuspv_report_faults(gpuspv_context *ctx);
void gpuspv_free_fault_pages(gpuspv_context *ctx);

/* ---- gpuspv_variant.c ---- */

/* The size of subgroup that a kernel gets on Vulkan with this many threads in a block. It is 0 if
 * the device does not tell, or has none that is wide enough. */
uint32_t gpuspv_subgroup_size(const gpuspv_device_info *device, const gpuspv_entry *entry,
                              uint64_t threads);
/* What a block's x must be a multiple of: matrices need whole subgroups. */
uint32_t gpuspv_row_unit(const gpuspv_device_info *device, const gpuspv_entry *entry,
                         uint64_t threads);

/* ---- gpuspv_launch.c ---- */

/* Refuses a launch whose subgroups of `size` lanes lack some that the kernel reads. */
gpuspv_status gpuspv_check_subgroup_size(gpuspv_context *ctx, const loaded_kernel *kernel,
                                         uint64_t size);

/* ---- gpuspv_load.c ---- */

gpuspv_status gpuspv_find_kernel(gpuspv_context *ctx, const gpuspv_module *table, const char *name,
                                 loaded_kernel **kernel);
/* Loads `kernel->specialized`, unless it is there. */
gpuspv_status gpuspv_load_specialized(gpuspv_context *ctx, loaded_kernel *kernel);
/* Makes a buffer of the runtime's own that holds these bytes, and lasts as long as the context. */
gpuspv_status gpuspv_upload(gpuspv_context *ctx, const void *host, size_t bytes,
                            gpuspv_buffer **buffer);
/* Loads a module's kernels, and compiles those that need nothing of a launch for that. */
gpuspv_status gpuspv_prepare_module(gpuspv_context *ctx, const gpuspv_module *table);

END_HIDDEN

#endif
