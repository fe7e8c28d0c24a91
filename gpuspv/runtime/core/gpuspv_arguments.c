/* Checks a launch's arguments, and turns their RAL slots into what the driver takes.
 *
 * This is the steady path. It allocates nothing and compares no text. */
#include "gpuspv_host_math.h"
#include "gpuspv_launch.h"

/* Refuses a launch because of one argument. `format` is a literal. */
#define REFUSE_ARGUMENT(ctx, index, format, ...) \
    REFUSE(ctx, "argument %" PRIu32 ": " format, index, __VA_ARGS__)

#define TARGET(kernel) ((kernel)->module->variant->target)
#define TOO_WIDE "does not fit the 32-bit index of %s"

enum {
    MAX_ALIGNMENT = 16, /* that a param can have */
    MAX_BINDING_ALIGNMENT = 256
};

/* Where a memref's elements lie, in bytes from the start of its buffer. */
typedef struct memref_span {
    uint64_t first, end;
} memref_span;

void gpuspv_row_major(uint32_t rank, const int64_t *sizes, int64_t *strides)
{
    uint64_t stride = 1;
    for (uint32_t dim = rank; dim-- > 0;) {
        strides[dim] = (int64_t)(stride & INT64_MAX);
        stride *= (uint64_t)sizes[dim];
    }
}

static uint64_t saturating_sum(uint64_t a, uint64_t b)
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

static gpuspv_status measure(gpuspv_context *ctx, const loaded_kernel *kernel, uint32_t index,
                             void **slots, memref_span *span)
{
    *span = (memref_span){0, 0};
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
            forward = saturating_sum(forward, saturating_product((uint64_t)size - 1, count));
            count = saturating_product(count, (uint64_t)size);
        } else {
            const int64_t stride = extent(memref, slots, 1 + memref->rank + dim);
            if (stride >= 0) {
                forward = saturating_sum(forward,
                                         saturating_product((uint64_t)size - 1, (uint64_t)stride));
            } else {
                backward = saturating_sum(
                    backward, saturating_product((uint64_t)size - 1, 0 - (uint64_t)stride));
            }
        }
    }
    if (offset < 0) {
        return REFUSE_ARGUMENT(ctx, index, "the offset is negative (%" PRId64 ")", offset);
    }
    if (empty) {
        return GPUSPV_OK;
    }
    if (backward > (uint64_t)offset) {
        return REFUSE_ARGUMENT(ctx, index, "%s", "negative strides reach before the buffer");
    }
    span->first = saturating_product((uint64_t)offset - backward, memref->element_bytes);
    span->end = saturating_product(saturating_sum(saturating_sum((uint64_t)offset, forward), 1),
                                   memref->element_bytes);
    if (span->end > INT64_MAX) {
        return REFUSE_ARGUMENT(ctx, index, "%s", "the memref's size in bytes overflows");
    }
    return GPUSPV_OK;
}

/* Moves a memref's start up to its elements, so that the kernel's index reaches them. */
static gpuspv_status skip_to_elements(gpuspv_context *ctx, const loaded_kernel *kernel,
                                      uint32_t index, const memref_span *span, uint64_t *skipped)
{
    const gpuspv_argument *memref = &kernel->table->arguments[index];
    const uint64_t unit = (uint64_t)memref->element_bytes * MAX_ALIGNMENT;
    *skipped = memref->layout[0] == GPUSPV_DYNAMIC ? span->first / unit * unit : 0;
    const uint64_t end = span->end - *skipped, last = end / memref->element_bytes - 1;
    if (last > INT32_MAX || end > UINT32_MAX) {
        return REFUSE_ARGUMENT(ctx, index, "element %" PRIu64 " " TOO_WIDE, last, TARGET(kernel));
    }
    return GPUSPV_OK;
}

/* `*skipped` becomes the bytes by which the memref's offset is to shrink. */
static gpuspv_status pack_buffer(gpuspv_context *ctx, const loaded_kernel *kernel,
                                 const gpuspv_param *param, void **slots, buffer_range *range,
                                 uint64_t *skipped)
{
    const uint32_t index = param->argument;
    const uint32_t slot = kernel->table->arguments[index].slot + GPUSPV_SLOT_ALIGNED;
    gpuspv_buffer *buffer = VALUE_AT(gpuspv_buffer *, slots, slot);
    const char *fault = gpuspv_buffer_fault(ctx, buffer);
    if (fault) {
        return REFUSE_ARGUMENT(ctx, index, "%s", fault);
    }
    memref_span span;
    TRY(measure(ctx, kernel, index, slots, &span));
    if (span.end > buffer->bytes) {
        return REFUSE_ARGUMENT(ctx, index,
                               "the buffer is too small: it has %zu bytes, and the memref needs "
                               "%" PRIu64,
                               buffer->bytes, span.end);
    }
    if (span.end - span.first > ctx->device.max_memref) {
        return REFUSE_ARGUMENT(ctx, index,
                               "the memref's %" PRIu64 " bytes exceed the device's limit of "
                               "%" PRIu64,
                               span.end - span.first, ctx->device.max_memref);
    }
    /* An empty view may lie at the very end of its root, where nothing can be bound. */
    const size_t start = buffer->bytes ? buffer->offset : 0;
    if (start & (param->alignment - 1)) {
        return REFUSE_ARGUMENT(ctx, index,
                               "the view starts at byte %zu of its buffer, but the kernel needs a "
                               "multiple of %" PRIu32,
                               start, param->alignment);
    }
    *skipped = 0;
    if (span.end > (uint64_t)ctx->backend->launcher->max_index) {
        TRY(skip_to_elements(ctx, kernel, index, &span, skipped));
    }
    *range = (buffer_range){buffer->root, start + (size_t)*skipped, start + buffer->bytes,
                            start + (size_t)span.first, start + (size_t)span.end};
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

/* A specialized copy has such an argument written into it, and does not read the param. */
static bool is_built_in(const gpuspv_entry *entry, uint32_t argument)
{
    for (uint32_t i = 0; i < entry->constant_count; i++) {
        if (entry->constants[i].argument == argument) {
            return true;
        }
    }
    return false;
}

static gpuspv_status pack_number(gpuspv_context *ctx, const loaded_kernel *kernel,
                                 const gpuspv_param *param, void **slots, uint64_t skipped,
                                 param_value *value)
{
    const gpuspv_argument *argument = &kernel->table->arguments[param->argument];
    if (argument->kind == GPUSPV_KIND_FLOAT && param->bytes == 2) {
        const float lane = ((const float *)slots[argument->slot])[param->position];
        const uint16_t half = (uint16_t)gpuspv_narrow(lane, 5, 10, GPUSPV_NEAREST_EVEN);
        memcpy(value, &half, sizeof half);
        return GPUSPV_OK;
    }
    if (argument->kind == GPUSPV_KIND_FLOAT || argument->kind == GPUSPV_KIND_DOUBLE) {
        const char *lanes = slots[argument->slot];
        memcpy(value, lanes + (size_t)param->position * param->bytes, param->bytes);
        return GPUSPV_OK;
    }
    int64_t number = param->role == GPUSPV_ROLE_EXTENT
                         ? extent(argument, slots, param->position)
                         : integer_lane(argument->kind, slots[argument->slot], param->position);
    if (skipped && param->role == GPUSPV_ROLE_EXTENT && param->position == 0) {
        number -= (int64_t)(skipped / argument->element_bytes);
    }
    if (param->bytes == 8) {
        value->i64 = number;
    } else if ((number < INT32_MIN || number > INT32_MAX) &&
               !is_built_in(kernel->entry, param->argument)) {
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

/* The memref has been checked. If it lies so far in that its binding may not start where its
 * buffer does, the capacity is zero. */
static void pack_capacity(gpuspv_context *ctx, const loaded_kernel *kernel,
                          const gpuspv_param *param, void **slots, param_value *value)
{
    const gpuspv_argument *memref = &kernel->table->arguments[param->argument];
    const gpuspv_buffer *buffer =
        VALUE_AT(gpuspv_buffer *, slots, memref->slot + GPUSPV_SLOT_ALIGNED);
    const uint64_t most = MIN_OF(ctx->device.max_memref - MAX_BINDING_ALIGNMENT,
                                 (uint64_t)ctx->backend->launcher->max_index);
    memref_span span;
    measure(ctx, kernel, param->argument, slots, &span);
    const uint64_t count =
        span.end > most ? 0 : MIN_OF(buffer->bytes, most) / memref->element_bytes;
    if (param->bytes == 8) {
        value->i64 = (int64_t)count;
    } else {
        value->i32 = (int32_t)count;
    }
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
        memref_span span;
        TRY(measure(ctx, kernel, param->argument, slots, &span));
        bytes = span.end;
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

gpuspv_status gpuspv_pack_params(gpuspv_context *ctx, loaded_kernel *kernel, void **args)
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
    uint64_t skipped = 0; /* of the latest memref, whose extents follow its memory */
    for (uint32_t i = 0; i < entry->param_count; i++) {
        const gpuspv_param *param = &entry->params[i];
        param_value *value = &kernel->values[i];
        if (param->role == GPUSPV_ROLE_BUFFER) {
            TRY(pack_buffer(ctx, kernel, param, slots, &value->buffer, &skipped));
        } else if (param->role == GPUSPV_ROLE_SHARED_BYTES && param->bytes == 8) {
            value->i64 = shared_bytes;
        } else if (param->role == GPUSPV_ROLE_SHARED_BYTES) {
            value->i32 = shared_bytes;
        } else if (param->role == GPUSPV_ROLE_CAPACITY) {
            pack_capacity(ctx, kernel, param, slots, value);
        } else if (IS_NUMBER(param)) {
            TRY(pack_number(ctx, kernel, param, slots, skipped, value));
        } else if (IS_WORKGROUP(param)) {
            skipped = 0;
            TRY(pack_workgroup(ctx, kernel, param, args, value, &workgroup_memory));
        }
    }
    return GPUSPV_OK;
}
