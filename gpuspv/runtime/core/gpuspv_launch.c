/* The launch: checks the grid and the block, and hands the kernel to its back end.
 *
 * This is the steady path. It allocates nothing and compares no text. */
#include "gpuspv_launch.h"

enum {
    MAX_BLOCK_AXIS = 65536 /* the compiler counts on it, to keep indices narrow */
};

static const char axis_names[] = "xyz";

gpuspv_status gpuspv_check_subgroup_size(gpuspv_context *ctx, const loaded_kernel *kernel,
                                         uint64_t size)
{
    const uint64_t lanes = MIN_OF(kernel->entry->min_subgroup_size, BLOCK_THREADS(kernel->block));
    if (size >= lanes) {
        return GPUSPV_OK;
    }
    return gpuspv_fail(ctx, GPUSPV_ERROR_UNSUPPORTED,
                       "its subgroup ops need subgroups of at least %" PRIu64
                       " lanes, which the device does not have for this block",
                       lanes);
}

static gpuspv_status check_block(gpuspv_context *ctx, loaded_kernel *kernel, void **args)
{
    uint64_t threads = 1;
    for (int axis = 0; axis < 3; axis++) {
        const uint32_t fixed = kernel->entry->block[axis];
        /* A variant that scales the grid has a block of its own, which callers cannot know. */
        const int64_t size = kernel->entry->grid_scale[1]
                                 ? fixed
                                 : VALUE_AT(int64_t, args, GPUSPV_LAUNCH_BLOCK + axis);
        const uint32_t most = MIN_OF(ctx->device.max_block[axis], MAX_BLOCK_AXIS);
        if (fixed && size != fixed) {
            return REFUSE(ctx, "the block's %c is %" PRId64 ", but the kernel's is %" PRIu32,
                          axis_names[axis], size, fixed);
        }
        if (size < 1 || size > most) {
            return REFUSE(ctx, "the block's %c is %" PRId64 "; the device allows 1 to %" PRIu32,
                          axis_names[axis], size, most);
        }
        kernel->block[axis] = (uint32_t)size;
        threads = saturating_product(threads, (uint64_t)size);
    }
    if (threads > kernel->max_threads) {
        return REFUSE(ctx, "the block has %" PRIu64 " threads; the device's limit is %" PRIu32,
                      threads, kernel->max_threads);
    }
    const uint32_t unit = gpuspv_row_unit(&ctx->device, kernel->entry, threads);
    if (kernel->block[0] % unit != 0) {
        return REFUSE(ctx,
                      "for matrices, the block's x must be a multiple of the subgroup size, "
                      "which is %" PRIu32,
                      unit);
    }
    return GPUSPV_OK;
}

/* The device's own limits do not matter: a back end splits a grid that is past them. */
static gpuspv_status check_grid(gpuspv_context *ctx, loaded_kernel *kernel, void **args)
{
    const uint32_t *scale = kernel->entry->grid_scale;
    uint64_t total = 1;
    for (int axis = 0; axis < 3; axis++) {
        uint64_t size = (uint64_t)VALUE_AT(int64_t, args, GPUSPV_LAUNCH_GRID + axis);
        if (axis == 0 && scale[1]) {
            size = (saturating_product(size, scale[0]) - 1) / scale[1] + 1;
        }
        const uint64_t threads = saturating_product(size, kernel->block[axis]);
        if (threads > INT32_MAX) {
            return REFUSE(ctx,
                          "the grid's %c is %" PRIu64 ", for blocks of %" PRIu32
                          "; an axis can have %" PRId32 " threads",
                          axis_names[axis], size, kernel->block[axis], INT32_MAX);
        }
        total = saturating_product(total, threads);
        kernel->grid[axis] = (uint32_t)size;
    }
    return total > INT64_MAX ? REFUSE(ctx, "the grid has more threads than an index can count")
                             : GPUSPV_OK;
}

static bool has_constants_of(const gpuspv_entry *entry, const gpuspv_kernel *table, void **slots)
{
    for (uint32_t i = 0; slots && i < entry->constant_count; i++) {
        const gpuspv_constant *constant = &entry->constants[i];
        const void *given = slots[table->arguments[constant->argument].slot];
        if (memcmp(given, &constant->bits, constant->bytes) != 0) {
            return false;
        }
    }
    return slots != NULL;
}

static gpuspv_status launch(gpuspv_context *ctx, loaded_kernel *kernel, void **args)
{
    void **slots = VALUE_AT(void **, args, GPUSPV_LAUNCH_PARAMS);
    const gpuspv_entry *specialized = kernel->entry->specialized;
    if (specialized && has_constants_of(specialized, kernel->table, slots)) {
        TRY(gpuspv_load_specialized(ctx, kernel));
        kernel = kernel->specialized;
    }
    bool empty = false;
    for (int axis = 0; axis < 3; axis++) {
        const int64_t size = VALUE_AT(int64_t, args, GPUSPV_LAUNCH_GRID + axis);
        if (size < 0) {
            return REFUSE(ctx, "the grid's %c is negative (%" PRId64 ")", axis_names[axis], size);
        }
        empty = empty || size == 0;
    }
    TRY(gpuspv_pack_params(ctx, kernel, args));
    if (empty) {
        return GPUSPV_OK;
    }
    TRY(check_block(ctx, kernel, args));
    TRY(check_grid(ctx, kernel, args));
    if (kernel->entry->message_count) {
        ctx->after_wait = gpuspv_report_faults;
        ctx->recorded_checks |= ctx->recording;
    }
    if (ctx->profile) {
        return gpuspv_profile_launch(ctx, kernel, kernel->module->table->name, kernel->table->name);
    }
    return ctx->backend->launcher->launch(ctx, kernel);
}

static gpuspv_status ral_launch_unlocked(gpuspv_context *ctx, void **args, void *user)
{
    (void)user;
    TRY(gpuspv_check_context(ctx));
    const gpuspv_module *table = args ? VALUE_AT(gpuspv_module *, args, GPUSPV_LAUNCH_BLOB) : NULL;
    const char *name = args ? VALUE_AT(char *, args, GPUSPV_LAUNCH_NAME) : NULL;
    if (!table || !name) {
        return REFUSE(ctx, "a launch needs a blob and a kernel name");
    }
    loaded_kernel *kernel;
    TRY(gpuspv_find_kernel(ctx, table, name, &kernel));
    const gpuspv_status status = launch(ctx, kernel, args);
    if (status != GPUSPV_OK) {
        gpuspv_fail(ctx, status, "%s::%s: %s", table->name, name, ctx->error);
    }
    return status;
}

gpuspv_status gpuspv_ral_launch(gpuspv_context *ctx, void **args, void *user)
{
    return LOCKED(ctx, ral_launch_unlocked(ctx, args, user));
}
