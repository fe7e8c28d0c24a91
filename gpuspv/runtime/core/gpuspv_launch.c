/* The launch: checks every argument, and turns RAL slots into what the driver takes.
 *
 * This is the steady path. It allocates nothing and compares no text. */
#include "gpuspv_launch.h"

#define VALUE_AT(type, slots, index) (*(type const *)(slots)[index])

/* Refuses a launch because of one argument. `format` is a literal. */
#define REFUSE_ARGUMENT(ctx, index, format, ...) \
    REFUSE(ctx, "argument %" PRIu32 ": " format, index, __VA_ARGS__)

#define TARGET(kernel) ((kernel)->module->variant->target)
#define TOO_WIDE "does not fit the 32-bit index of %s"

static const char axis_names[] = "xyz";

void gpuspv_row_major(uint32_t rank, const int64_t *sizes, int64_t *strides)
{
    uint64_t stride = 1;
    for (uint32_t dim = rank; dim-- > 0;) {
        strides[dim] = (int64_t)(stride & INT64_MAX);
        stride *= (uint64_t)sizes[dim];
    }
}

/* Returns the product, or UINT64_MAX if that is smaller. */
static uint64_t times(uint64_t a, uint64_t b)
{
    const bool small = (a | b) <= UINT32_MAX;
    return small || b == 0 || a <= UINT64_MAX / b ? a * b : UINT64_MAX;
}

static uint64_t plus(uint64_t a, uint64_t b)
{
    return a <= UINT64_MAX - b ? a + b : UINT64_MAX;
}

/* What the type fixes is what the kernel was compiled with, whatever the slot says. */
static int64_t extent(const gpuspv_argument *memref, void **slots, uint32_t position)
{
    const int64_t fixed = memref->layout[position];
    if (fixed != GPUSPV_DYNAMIC) {
        return fixed;
    }
    return VALUE_AT(int64_t, slots, memref->slot + GPUSPV_SLOT_OFFSET + position);
}

/* Works out how many bytes, from the start of its buffer, a memref spans. */
static gpuspv_status measure(gpuspv_context *ctx, const loaded_kernel *kernel, uint32_t index,
                             void **slots, uint64_t *bytes)
{
    const gpuspv_argument *memref = &kernel->table->arguments[index];
    const int64_t offset = extent(memref, slots, 0);
    uint64_t count = 1, forward = 0, backward = 0;
    bool empty = false;
    for (uint32_t dim = memref->rank; dim-- > 0;) {
        const int64_t size = extent(memref, slots, 1 + dim);
        if (size < 0) {
            return REFUSE_ARGUMENT(ctx, index, "size %" PRIu32 " is negative (%" PRId64 ")", dim,
                                   size);
        }
        if (size == 0) {
            empty = true;
        } else if (memref->row_major) {
            forward = plus(forward, times((uint64_t)size - 1, count));
            count = times(count, (uint64_t)size);
        } else {
            const int64_t stride = extent(memref, slots, 1 + memref->rank + dim);
            if (stride >= 0) {
                forward = plus(forward, times((uint64_t)size - 1, (uint64_t)stride));
            } else {
                backward = plus(backward, times((uint64_t)size - 1, 0 - (uint64_t)stride));
            }
        }
    }
    if (offset < 0) {
        return REFUSE_ARGUMENT(ctx, index, "the offset is negative (%" PRId64 ")", offset);
    }
    *bytes = 0;
    if (empty) {
        return GPUSPV_OK;
    }
    if (backward > (uint64_t)offset) {
        return REFUSE_ARGUMENT(ctx, index, "%s", "negative strides reach before the buffer");
    }
    const uint64_t last = plus((uint64_t)offset, forward);
    *bytes = times(plus(last, 1), memref->element_bytes);
    if (*bytes > INT64_MAX) {
        return REFUSE_ARGUMENT(ctx, index, "%s", "the memref's size in bytes overflows");
    }
    if (last > (uint64_t)ctx->backend->launcher->max_index) {
        return REFUSE_ARGUMENT(ctx, index, "element %" PRIu64 " " TOO_WIDE, last, TARGET(kernel));
    }
    return GPUSPV_OK;
}

static gpuspv_status pack_buffer(gpuspv_context *ctx, const loaded_kernel *kernel, uint32_t index,
                                 void **slots, param_value *value)
{
    const uint32_t slot = kernel->table->arguments[index].slot + GPUSPV_SLOT_ALIGNED;
    gpuspv_buffer *buffer = VALUE_AT(gpuspv_buffer *, slots, slot);
    const char *fault = gpuspv_buffer_fault(ctx, buffer);
    if (fault) {
        return REFUSE_ARGUMENT(ctx, index, "%s", fault);
    }
    uint64_t bytes = 0;
    TRY(measure(ctx, kernel, index, slots, &bytes));
    if (bytes > buffer->bytes) {
        return REFUSE_ARGUMENT(ctx, index,
                               "the buffer is too small: it has %zu bytes, and the memref needs "
                               "%" PRIu64,
                               buffer->bytes, bytes);
    }
    if (bytes > ctx->device.max_memref) {
        return REFUSE_ARGUMENT(ctx, index,
                               "the memref's %" PRIu64 " bytes exceed the device's limit of "
                               "%" PRIu64,
                               bytes, ctx->device.max_memref);
    }
    value->buffer = buffer;
    return GPUSPV_OK;
}

static int64_t integer_lane(gpuspv_kind kind, const void *lanes, uint32_t lane)
{
    switch (kind) {
    case GPUSPV_KIND_BOOL:
        return ((const unsigned char *)lanes)[lane] != 0;
    case GPUSPV_KIND_INT8:
        return ((const int8_t *)lanes)[lane];
    case GPUSPV_KIND_INT16:
        return ((const int16_t *)lanes)[lane];
    case GPUSPV_KIND_INT32:
        return ((const int32_t *)lanes)[lane];
    default:
        return ((const int64_t *)lanes)[lane];
    }
}

static gpuspv_status pack_number(gpuspv_context *ctx, const loaded_kernel *kernel,
                                 const gpuspv_param *param, void **slots, param_value *value)
{
    const gpuspv_argument *argument = &kernel->table->arguments[param->argument];
    if (argument->kind == GPUSPV_KIND_FLOAT || argument->kind == GPUSPV_KIND_DOUBLE) {
        const char *lanes = slots[argument->slot];
        memcpy(value, lanes + (size_t)param->position * param->bytes, param->bytes);
        return GPUSPV_OK;
    }
    const int64_t number =
        param->role == GPUSPV_ROLE_EXTENT
            ? extent(argument, slots, param->position)
            : integer_lane(argument->kind, slots[argument->slot], param->position);
    if (param->bytes == 8) {
        value->i64 = number;
    } else if (number < INT32_MIN || number > INT32_MAX) {
        return REFUSE_ARGUMENT(ctx, param->argument, "%" PRId64 " " TOO_WIDE, number,
                               TARGET(kernel));
    } else if (param->bytes == 4) {
        value->i32 = (int32_t)number;
    } else if (param->bytes == 2) {
        value->i16 = (int16_t)number;
    } else {
        value->i8 = (int8_t)number;
    }
    return GPUSPV_OK;
}

/* Adds the memory that this param sizes to `*total`. */
static gpuspv_status pack_workgroup(gpuspv_context *ctx, const loaded_kernel *kernel,
                                    const gpuspv_param *param, void **args, param_value *value,
                                    uint64_t *total)
{
    uint64_t bytes = 0;
    if (param->role == GPUSPV_ROLE_SHARED) {
        bytes = (uint64_t)VALUE_AT(int32_t, args, GPUSPV_LAUNCH_SHARED_BYTES);
    } else {
        void **slots = VALUE_AT(void **, args, GPUSPV_LAUNCH_PARAMS);
        TRY(measure(ctx, kernel, param->argument, slots, &bytes));
    }
    bytes = ROUND_UP(MAX_OF(bytes, 1), 4); /* Neither API has empty arrays. */
    *total += bytes;
    if (*total > ctx->device.max_workgroup_memory) {
        return REFUSE(ctx,
                      "%" PRIu64 " bytes of workgroup memory exceed the device's limit of %" PRIu32,
                      *total, ctx->device.max_workgroup_memory);
    }
    value->workgroup_bytes = (size_t)bytes;
    return GPUSPV_OK;
}

static gpuspv_status pack_params(gpuspv_context *ctx, loaded_kernel *kernel, void **args)
{
    void **slots = VALUE_AT(void **, args, GPUSPV_LAUNCH_PARAMS);
    if (!slots && kernel->table->argument_count) {
        return REFUSE(ctx, "the params are null");
    }
    const int32_t shared_bytes = VALUE_AT(int32_t, args, GPUSPV_LAUNCH_SHARED_BYTES);
    if (shared_bytes < 0) {
        return REFUSE(ctx, "the shared bytes are negative (%" PRId32 ")", shared_bytes);
    }
    const gpuspv_entry *entry = kernel->entry;
    uint64_t workgroup_memory = entry->workgroup_memory;
    for (uint32_t i = 0; i < entry->param_count; i++) {
        const gpuspv_param *param = &entry->params[i];
        param_value *value = &kernel->values[i];
        if (param->role == GPUSPV_ROLE_BUFFER) {
            TRY(pack_buffer(ctx, kernel, param->argument, slots, value));
        } else if (param->role <= GPUSPV_ROLE_EXTENT) {
            TRY(pack_number(ctx, kernel, param, slots, value));
        } else {
            TRY(pack_workgroup(ctx, kernel, param, args, value, &workgroup_memory));
        }
    }
    return GPUSPV_OK;
}

static gpuspv_status check_block(gpuspv_context *ctx, loaded_kernel *kernel, void **args)
{
    uint64_t threads = 1;
    for (int axis = 0; axis < 3; axis++) {
        const int64_t size = VALUE_AT(int64_t, args, GPUSPV_LAUNCH_BLOCK + axis);
        const uint32_t fixed = kernel->entry->block[axis], most = ctx->device.max_block[axis];
        if (fixed && size != fixed) {
            return REFUSE(ctx, "the block's %c is %" PRId64 ", but the kernel's is %" PRIu32,
                          axis_names[axis], size, fixed);
        }
        if (size < 1 || size > most) {
            return REFUSE(ctx, "the block's %c is %" PRId64 "; the device allows 1 to %" PRIu32,
                          axis_names[axis], size, most);
        }
        kernel->block[axis] = (uint32_t)size;
        threads = times(threads, (uint64_t)size);
    }
    if (threads > kernel->max_threads) {
        return REFUSE(ctx, "the block has %" PRIu64 " threads; the device's limit is %" PRIu32,
                      threads, kernel->max_threads);
    }
    const uint32_t unit = gpuspv_row_unit(&ctx->device, kernel->entry);
    if (kernel->block[0] % unit != 0) {
        return REFUSE(ctx,
                      "for matrices, the block's x must be a multiple of the subgroup size, "
                      "which is %" PRIu32,
                      unit);
    }
    return GPUSPV_OK;
}

static gpuspv_status check_grid(gpuspv_context *ctx, loaded_kernel *kernel, void **args)
{
    uint64_t total = 1;
    for (int axis = 0; axis < 3; axis++) {
        const int64_t size = VALUE_AT(int64_t, args, GPUSPV_LAUNCH_GRID + axis);
        if (size > ctx->device.max_grid[axis]) {
            return REFUSE(ctx, "the grid's %c is %" PRId64 "; the device's limit is %" PRIu32,
                          axis_names[axis], size, ctx->device.max_grid[axis]);
        }
        const uint64_t threads = (uint64_t)size * kernel->block[axis];
        total = times(total, threads);
        if (threads - 1 > (uint64_t)ctx->backend->launcher->max_index || total > INT64_MAX) {
            return REFUSE(ctx, "the grid has more threads than the index of %s can count",
                          TARGET(kernel));
        }
        kernel->grid[axis] = (uint32_t)size;
    }
    return GPUSPV_OK;
}

static gpuspv_status launch(gpuspv_context *ctx, loaded_kernel *kernel, void **args)
{
    bool empty = false;
    for (int axis = 0; axis < 3; axis++) {
        const int64_t size = VALUE_AT(int64_t, args, GPUSPV_LAUNCH_GRID + axis);
        if (size < 0) {
            return REFUSE(ctx, "the grid's %c is negative (%" PRId64 ")", axis_names[axis], size);
        }
        empty = empty || size == 0;
    }
    TRY(pack_params(ctx, kernel, args));
    if (empty) {
        return GPUSPV_OK;
    }
    TRY(check_block(ctx, kernel, args));
    TRY(check_grid(ctx, kernel, args));
    return ctx->backend->launcher->launch(ctx, kernel);
}

gpuspv_status gpuspv_ral_launch(gpuspv_context *ctx, void **args, void *user)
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
