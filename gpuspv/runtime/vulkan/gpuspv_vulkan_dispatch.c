/* A Vulkan dispatch. This is the steady path: it allocates nothing and compares no text. */
#include "gpuspv_vulkan_launch.h"

enum {
    WORD_BYTES = 4,
    WIDEST_CELL_BYTES = 16
};

/* A buffer's constant is its start within a word, for kernels that pick elements out of words. */
static void gather_constants(vulkan_kernel *kernel)
{
    const loaded_kernel *base = &kernel->base;
    memcpy(kernel->constants, base->block, sizeof base->block);
    for (uint32_t i = 0, next = FIRST_PARAM_CONSTANT; next < kernel->constant_count; i++) {
        const gpuspv_param *param = &base->entry->params[i];
        const param_value *value = &base->values[i];
        const uint32_t count = constants_of(param);
        if (IS_NUMBER(param)) {
            memcpy(&kernel->constants[next], value, count * sizeof *kernel->constants);
        } else if (count) {
            kernel->constants[next] =
                (uint32_t)(IS_WORKGROUP(param) ? value->workgroup_bytes / WORD_BYTES
                                               : value->buffer.start % WORD_BYTES);
        }
        next += count;
    }
}

/* A descriptor starts at the buffer if it can, or else just before it, or else at the elements. */
static gpuspv_status place_buffer(vulkan_context *vk, bound_buffer *buffer,
                                  VkDescriptorBufferInfo *descriptor)
{
    const buffer_range *range = buffer->range;
    const uint64_t limit = vk->base.device.max_memref;
    const uint64_t unit = MAX_OF(vk->properties.limits.minStorageBufferOffsetAlignment, WORD_BYTES);
    uint64_t start = range->start & ~(unit - 1);
    if (range->used_end - start > limit) {
        start = range->used_start & ~(MAX_OF(unit, WIDEST_CELL_BYTES) - 1);
    }
    if (range->used_end - start > limit) {
        return REFUSE(&vk->base,
                      "argument %" PRIu32 ": the memref's %" PRIu64 " bytes, from where a binding "
                      "can start, exceed the device's limit of %" PRIu64,
                      buffer->param->argument, range->used_end - start, limit);
    }
    /* Kernels may reach small elements through whole words, so a descriptor ends on one. */
    const uint64_t bytes = MIN_OF(ROUND_UP(MAX_OF(range->end - start, 1), WORD_BYTES), limit);
    const VkDescriptorBufferInfo *root = &((vulkan_buffer *)range->root)->range;
    *descriptor = (VkDescriptorBufferInfo){root->buffer, root->offset + start, bytes};
    buffer->shift = (int64_t)range->start - (int64_t)start;
    return GPUSPV_OK;
}

/* Two handles may lead to one VkBuffer. Words are shared whole. */
static bool overlap(const buffer_range *a, const buffer_range *b)
{
    const uint64_t a_root = a->root->start, b_root = b->root->start;
    return a->root->storage == b->root->storage &&
           a_root + a->start < ROUND_UP(b_root + b->end, WORD_BYTES) &&
           b_root + b->start < ROUND_UP(a_root + a->end, WORD_BYTES);
}

/* Fills in the buffers' `kernel->ranges`, and chooses the form. */
static gpuspv_status place_buffers(vulkan_context *vk, vulkan_kernel *kernel)
{
    const uint32_t *grid = kernel->base.grid, *most = vk->base.device.max_grid;
    bool is_shifted = grid[0] > most[0] || grid[1] > most[1] || grid[2] > most[2];
    kernel->overwritten = 0;
    for (uint32_t i = 0; i < kernel->buffer_count; i++) {
        bound_buffer *buffer = &kernel->buffers[i];
        TRY(place_buffer(vk, buffer, &kernel->ranges[buffer->binding]));
        is_shifted |= buffer->shift != 0;
        for (uint32_t j = 0; i >= kernel->written_count && j < kernel->written_count; j++) {
            if (overlap(buffer->range, kernel->buffers[j].range)) {
                kernel->overwritten |= BUFFER_BIT(i);
            }
        }
    }
    kernel->form = is_shifted ? &kernel->shifted : &kernel->plain;
    return GPUSPV_OK;
}

/* Puts each number in `push` or in staged memory. */
static gpuspv_status gather_numbers(vulkan_context *vk, vulkan_kernel *kernel, char *push)
{
    for (uint32_t i = 0; i < kernel->form->binding_count; i++) {
        vulkan_binding *binding = &kernel->bindings[i];
        if (binding->staged_bytes) {
            TRY(gpuspv_vulkan_stage(vk, binding->staged_bytes, &kernel->ranges[i],
                                    &binding->mapped));
        }
    }
    const gpuspv_entry *entry = kernel->base.entry;
    for (uint32_t i = 0; i < entry->param_count; i++) {
        const gpuspv_param *param = &entry->params[i];
        if (IS_NUMBER(param) && param->set != GPUSPV_SPECIALIZED) {
            char *block =
                param->set == GPUSPV_PUSH ? push : kernel->bindings[kernel->binding_of[i]].mapped;
            memcpy(block + param->offset, &kernel->base.values[i], param->bytes);
        }
    }
    return GPUSPV_OK;
}

/* A shift is negative if the descriptor starts at the elements. The kernel's sums then wrap. */
static void write_shifts(const vulkan_kernel *kernel, const uint32_t first[3])
{
    uint32_t *words = (uint32_t *)(void *)kernel->bindings[kernel->plain.binding_count].mapped;
    for (int axis = 0; axis < 3; axis++) {
        words[SHIFT_WORKGROUP + axis] = first[axis];
        words[SHIFT_THREAD + axis] = first[axis] * kernel->base.block[axis];
        words[SHIFT_GRID + axis] = kernel->base.grid[axis];
    }
    words += SHIFT_BUFFERS;
    for (uint32_t i = 0; i < kernel->buffer_count; i++) {
        for (int size = 0; size < CELL_SIZES; size++) {
            *words++ = (uint32_t)((uint64_t)kernel->buffers[i].shift >> size);
        }
    }
}

/* Dispatches as many workgroups, from `first` on, as the device allows. */
static gpuspv_status dispatch(vulkan_context *vk, vulkan_kernel *kernel, const uint32_t first[3])
{
    const vulkan_form *form = kernel->form;
    const VkDescriptorSet *sets = NULL;
    char push[VULKAN_PUSH_BYTES] = {0};
    TRY(gpuspv_vulkan_open(vk));
    TRY(gather_numbers(vk, kernel, push));
    if (form->is_shifted) {
        write_shifts(kernel, first);
    }
    for (uint32_t i = 0; i < kernel->buffer_count; i++) {
        gpuspv_vulkan_use(vk, kernel->buffers[i].range->root);
    }
    if (form->set_count) {
        TRY(gpuspv_vulkan_find_sets(vk, kernel, &sets));
    }

    /* In a recording, the application may have bound its own since the last dispatch. */
    vulkan_batch *batch = vk->open;
    const VkPipeline pipeline = gpuspv_vulkan_use_pipeline(vk, kernel);
    gpuspv_vulkan_order(vk);
    if (vk->base.recording || batch->bound_pipeline != pipeline) {
        vk->api.vkCmdBindPipeline(batch->commands, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline);
    }
    if (sets && (vk->base.recording || batch->bound_sets != sets)) {
        vk->api.vkCmdBindDescriptorSets(batch->commands, VK_PIPELINE_BIND_POINT_COMPUTE,
                                        form->layout, 0, form->set_count, sets, 0, NULL);
    }
    batch->bound_pipeline = pipeline;
    batch->bound_sets = sets;
    if (kernel->push_bytes) {
        vk->api.vkCmdPushConstants(batch->commands, form->layout, VK_SHADER_STAGE_COMPUTE_BIT, 0,
                                   kernel->push_bytes, push);
    }
    uint32_t counts[3];
    for (int axis = 0; axis < 3; axis++) {
        counts[axis] =
            MIN_OF(kernel->base.grid[axis] - first[axis], vk->base.device.max_grid[axis]);
    }
    vk->api.vkCmdDispatch(batch->commands, counts[0], counts[1], counts[2]);
    const double groups = (double)counts[0] * counts[1] * counts[2];
    return gpuspv_vulkan_commit_dispatch(vk, &kernel->pace,
                                         groups * (double)BLOCK_THREADS(kernel->base.block));
}

/* Moves on to the next part of a grid, and tells whether there is one. */
static bool advance(uint32_t first[3], const uint32_t grid[3], const uint32_t most[3])
{
    for (int axis = 0; axis < 3; axis++) {
        if (grid[axis] - first[axis] > most[axis]) {
            first[axis] += most[axis];
            return true;
        }
        first[axis] = 0;
    }
    return false;
}

static gpuspv_status launch(gpuspv_context *ctx, loaded_kernel *base)
{
    vulkan_context *vk = (vulkan_context *)ctx;
    vulkan_kernel *kernel = (vulkan_kernel *)base;
    uint32_t first[3] = {0, 0, 0};
    TRY(base->entry->foreign ? gpuspv_vulkan_place_foreign(vk, kernel) : place_buffers(vk, kernel));
    gather_constants(kernel);
    TRY(gpuspv_vulkan_choose_pipeline(vk, kernel));
    do {
        TRY(dispatch(vk, kernel, first));
    } while (advance(first, base->grid, ctx->device.max_grid));
    return GPUSPV_OK;
}

/* Makes the pipeline for whole and separate buffers, if nothing else of a launch matters. */
static gpuspv_status prepare(gpuspv_context *ctx, loaded_kernel *base)
{
    vulkan_kernel *kernel = (vulkan_kernel *)base;
    const gpuspv_entry *entry = base->entry;
    bool is_fixed = BLOCK_THREADS(entry->block) != 0;
    for (uint32_t i = 0; i < entry->param_count; i++) {
        const gpuspv_param *param = &entry->params[i];
        is_fixed = is_fixed && (IS_BUFFER(param) || !constants_of(param));
    }
    if (!is_fixed) {
        return GPUSPV_OK;
    }
    memcpy(base->block, entry->block, sizeof base->block);
    memset(kernel->constants + FIRST_PARAM_CONSTANT, 0,
           (kernel->constant_count - FIRST_PARAM_CONSTANT) * sizeof *kernel->constants);
    memcpy(kernel->constants, entry->block, sizeof entry->block);
    kernel->overwritten = 0;
    kernel->form = &kernel->plain;
    return gpuspv_vulkan_choose_pipeline((vulkan_context *)ctx, kernel);
}

const launcher gpuspv_vulkan_launcher = {
    .module_bytes = sizeof(loaded_module),
    .kernel_bytes = sizeof(vulkan_kernel),
    .max_index = INT32_MAX,
    .unreported = "",
    .load_kernel = gpuspv_vulkan_load_kernel,
    .unload_kernel = gpuspv_vulkan_unload_kernel,
    .prepare = prepare,
    .launch = launch,
};
