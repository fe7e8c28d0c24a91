/* Shaders from `.spv` sources. The driver gets them unchanged, so they have no shifted form. */
#include "gpuspv_vulkan_launch.h"

/* Gives the first axis that has this one's specialization constant. */
static uint32_t first_axis_like(const gpuspv_entry *entry, uint32_t axis)
{
    const uint32_t *ids = entry->foreign->block_ids;
    uint32_t first = 0;
    while (entry->block[first] || ids[first] != ids[axis]) {
        first++;
    }
    return first;
}

/* The values lie where they do for any kernel, but the ids and the widths are the shader's. */
static void map_constants(vulkan_kernel *kernel)
{
    const gpuspv_entry *entry = kernel->base.entry;
    VkSpecializationMapEntry *next = kernel->constant_ids;
    for (uint32_t axis = 0; axis < 3; axis++) {
        if (!entry->block[axis] && first_axis_like(entry, axis) == axis) {
            *next++ = (VkSpecializationMapEntry){entry->foreign->block_ids[axis], 4 * axis, 4};
        }
    }
    for (uint32_t i = 0, word = FIRST_PARAM_CONSTANT; i < entry->param_count; i++) {
        const gpuspv_param *param = &entry->params[i];
        if (param->set == GPUSPV_SPECIALIZED) {
            *next++ = (VkSpecializationMapEntry){param->offset, 4 * word, param->bytes};
        }
        word += constants_of(param);
    }
    kernel->constant_id_count = (uint32_t)(next - kernel->constant_ids);
}

static void mark_uniform(vulkan_kernel *kernel, const gpuspv_struct *uniform)
{
    for (uint32_t i = 0; i < kernel->plain.binding_count; i++) {
        vulkan_binding *binding = &kernel->bindings[i];
        if (binding->set == uniform->set && binding->binding == uniform->binding) {
            binding->type = VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER;
            binding->staged_bytes = binding->staged_bytes ? uniform->bytes : 0;
        }
    }
}

static gpuspv_status check_limit(vulkan_context *vk, const vulkan_kernel *kernel, uint32_t count,
                                 const char *what, uint32_t limit)
{
    if (count <= limit) {
        return GPUSPV_OK;
    }
    return gpuspv_fail(&vk->base, GPUSPV_ERROR_UNSUPPORTED,
                       "%s has %" PRIu32 " %s; the device's limit is %" PRIu32,
                       kernel->base.entry_point, count, what, limit);
}

gpuspv_status gpuspv_vulkan_load_foreign(vulkan_context *vk, vulkan_kernel *kernel)
{
    const gpuspv_foreign *foreign = kernel->base.entry->foreign;
    const VkPhysicalDeviceLimits *limits = &vk->properties.limits;
    map_constants(kernel);
    kernel->push_bytes = foreign->push_bytes;
    for (uint32_t i = 0; i < foreign->struct_count; i++) {
        mark_uniform(kernel, &foreign->structs[i]);
    }
    TRY(check_limit(vk, kernel, foreign->push_bytes, "bytes of push constants",
                    MIN_OF(limits->maxPushConstantsSize, VULKAN_PUSH_BYTES)));
    return check_limit(vk, kernel, foreign->struct_count, "uniform buffers",
                       limits->maxPerStageDescriptorUniformBuffers);
}

/* A shader can ask for a buffer's length, so the descriptor is just the buffer. */
static gpuspv_status place_buffer(vulkan_context *vk, vulkan_kernel *kernel,
                                  const bound_buffer *buffer)
{
    const VkPhysicalDeviceLimits *limits = &vk->properties.limits;
    const buffer_range *range = buffer->range;
    const VkDescriptorBufferInfo *root = &((vulkan_buffer *)range->root)->range;
    uint64_t unit = limits->minStorageBufferOffsetAlignment, limit = limits->maxStorageBufferRange;
    uint64_t bytes = MAX_OF(range->end - range->start, 1);
    if (kernel->bindings[buffer->binding].type == VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER) {
        unit = limits->minUniformBufferOffsetAlignment;
        limit = limits->maxUniformBufferRange;
        bytes = MAX_OF(MIN_OF(bytes, limit), range->used_end - range->start);
    }
    if ((root->offset + range->start) % unit != 0) {
        return REFUSE(&vk->base, MISALIGNED_FOR_FOREIGN, buffer->param->argument, range->start,
                      unit);
    }
    if (bytes > limit) {
        return REFUSE(&vk->base,
                      "argument %" PRIu32 ": its %" PRIu64 " bytes exceed the device's limit of "
                      "%" PRIu64 " for one binding; pass a view of a part",
                      buffer->param->argument, bytes, limit);
    }
    kernel->ranges[buffer->binding] =
        (VkDescriptorBufferInfo){root->buffer, root->offset + range->start, bytes};
    return GPUSPV_OK;
}

gpuspv_status gpuspv_vulkan_place_foreign(vulkan_context *vk, vulkan_kernel *kernel)
{
    static const char axes[] = "xyz";
    const loaded_kernel *base = &kernel->base;
    for (uint32_t axis = 0; axis < 3; axis++) {
        const uint32_t most = vk->base.device.max_grid[axis];
        const uint32_t like = base->entry->block[axis] ? axis : first_axis_like(base->entry, axis);
        if (base->grid[axis] > most) {
            return REFUSE(&vk->base,
                          "the grid's %c is %" PRIu32
                          "; for a shader from a .spv file the device allows %" PRIu32,
                          axes[axis], base->grid[axis], most);
        }
        if (base->block[axis] != base->block[like]) {
            return REFUSE(&vk->base,
                          "the block's %c and %c must be equal, as the shader has one constant "
                          "for both",
                          axes[like], axes[axis]);
        }
    }
    for (uint32_t i = 0; i < kernel->buffer_count; i++) {
        TRY(place_buffer(vk, kernel, &kernel->buffers[i]));
    }
    kernel->form = &kernel->plain;
    return GPUSPV_OK;
}
