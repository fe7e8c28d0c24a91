/* What the files on the launch path share: loaded modules and kernels. */
#ifndef GPUSPV_LAUNCH_H
#define GPUSPV_LAUNCH_H

#include "gpuspv_internal.h"

/* ---- Objects. A back end extends each by making it the first member of its own. ---- */

typedef struct loaded_module {
    const gpuspv_module *table;
    const gpuspv_variant *variant;
    struct loaded_module *next;
} loaded_module;

/* A param as the driver takes it. */
typedef union param_value {
    gpuspv_buffer *buffer;
    size_t workgroup_bytes;
    int8_t i8;
    int16_t i16;
    int32_t i32;
    int64_t i64;
} param_value;

typedef struct loaded_kernel {
    loaded_module *module;
    const gpuspv_kernel *table;
    const gpuspv_entry *entry;
    uint32_t max_threads;
    uint32_t grid[3], block[3]; /* of the launch in progress, as are the values */
    param_value *values;
    struct loaded_kernel *next;
} loaded_kernel;

/* The half of a back end that runs kernels. It gets arguments that were checked, and objects that
 * start zeroed. Each `unload` also takes an object whose set-up failed half way. */
typedef struct launcher {
    size_t module_bytes, kernel_bytes;
    int64_t max_index;
    const char *unreported; /* needs that no query answers, so that only `load_module` can */

    /* GPUSPV_ERROR_UNSUPPORTED means that the driver rejects this variant. */
    gpuspv_status (*load_module)(gpuspv_context *ctx, loaded_module *module);
    void (*unload_module)(gpuspv_context *ctx, loaded_module *module);
    gpuspv_status (*load_kernel)(gpuspv_context *ctx, loaded_kernel *kernel);
    void (*unload_kernel)(gpuspv_context *ctx, loaded_kernel *kernel);
    gpuspv_status (*launch)(gpuspv_context *ctx, loaded_kernel *kernel);
} launcher;

/* ---- gpuspv_variant.c ---- */

/* What a block's x must be a multiple of: matrices need whole subgroups. */
uint32_t gpuspv_row_unit(const gpuspv_device_info *device, const gpuspv_entry *entry);

/* ---- gpuspv_load.c ---- */

gpuspv_status gpuspv_find_kernel(gpuspv_context *ctx, const gpuspv_module *table, const char *name,
                                 loaded_kernel **kernel);

#endif
