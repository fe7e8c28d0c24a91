/* The descriptor sets that a Vulkan dispatch binds.
 *
 * Each form keeps its sets in a ring, by last use. A launch on the same buffers as a recent one
 * writes no descriptor; any other takes over the oldest sets once no batch needs them. */
#include "gpuspv_vulkan_launch.h"

enum {
    RECENT_SETS = 16,
    POOL_SETS = 64
};

typedef struct vulkan_sets {
    struct vulkan_sets *older, *newer;
    uint64_t last_use, generation;
    VkDescriptorSet *handles; /* they lie behind the ranges */
    VkDescriptorBufferInfo ranges[];
} vulkan_sets;

void gpuspv_vulkan_free_pools(vulkan_context *vk, vulkan_pool *pools)
{
    while (pools) {
        vulkan_pool *pool = pools;
        pools = pool->next;
        vk->api.vkDestroyDescriptorPool(vk->device, pool->handle, NULL);
        free(pool);
    }
}

void gpuspv_vulkan_free_sets(vulkan_form *form)
{
    for (; form->ring_length > 0; form->ring_length--) {
        vulkan_sets *sets = form->ring;
        form->ring = sets->older;
        free(sets);
    }
}

static gpuspv_status add_pool(vulkan_context *vk, const vulkan_form *form, vulkan_pool **pools)
{
    const uint32_t count = POOL_SETS * MAX_OF(form->binding_count, 4);
    const VkDescriptorPoolSize sizes[] = {{VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, count},
                                          {VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER, count}};
    const VkDescriptorPoolCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO,
        .maxSets = POOL_SETS * form->set_count,
        .poolSizeCount = COUNT_OF(sizes),
        .pPoolSizes = sizes,
    };
    vulkan_pool *pool = malloc(sizeof *pool);
    if (!pool) {
        return gpuspv_out_of_memory(&vk->base);
    }
    *pool = (vulkan_pool){VK_NULL_HANDLE, info.maxSets, count, *pools};
    const gpuspv_status status =
        VULKAN_CALL(vk, vkCreateDescriptorPool, vk->device, &info, NULL, &pool->handle);
    if (status != GPUSPV_OK) {
        free(pool);
        return status;
    }
    *pools = pool;
    return GPUSPV_OK;
}

/* Vulkan 1.0 has no error for a full pool, so the room in each is counted here. */
static gpuspv_status allocate_sets(vulkan_context *vk, const vulkan_form *form, vulkan_pool **pools,
                                   VkDescriptorSet *handles)
{
    if (!*pools || (*pools)->sets_left < form->set_count ||
        (*pools)->descriptors_left < form->binding_count) {
        TRY(add_pool(vk, form, pools));
    }
    (*pools)->sets_left -= form->set_count;
    (*pools)->descriptors_left -= form->binding_count;
    const VkDescriptorSetAllocateInfo info = {
        .sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO,
        .descriptorPool = (*pools)->handle,
        .descriptorSetCount = form->set_count,
        .pSetLayouts = form->set_layouts,
    };
    return VULKAN_CALL(vk, vkAllocateDescriptorSets, vk->device, &info, handles);
}

static void write_sets(vulkan_context *vk, const vulkan_kernel *kernel,
                       const VkDescriptorSet *handles)
{
    for (uint32_t i = 0; i < kernel->form->binding_count; i++) {
        const VkWriteDescriptorSet write = {
            .sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
            .dstSet = handles[kernel->bindings[i].set],
            .dstBinding = kernel->bindings[i].binding,
            .descriptorCount = 1,
            .descriptorType = kernel->bindings[i].type,
            .pBufferInfo = &kernel->ranges[i],
        };
        vk->api.vkUpdateDescriptorSets(vk->device, 1, &write, 0, NULL);
    }
}

/* `sets` is in the ring already, or is a ring of its own. */
static void make_newest(vulkan_form *form, vulkan_sets *sets)
{
    vulkan_sets *newest = form->ring;
    if (newest && newest != sets) {
        sets->older->newer = sets->newer;
        sets->newer->older = sets->older;
        sets->older = newest;
        sets->newer = newest->newer;
        sets->older->newer = sets->newer->older = sets;
    }
    form->ring = sets;
}

static gpuspv_status grow_ring(vulkan_context *vk, vulkan_form *form, vulkan_sets **result)
{
    vulkan_sets *sets = malloc(sizeof *sets + form->binding_count * sizeof sets->ranges[0] +
                               form->set_count * sizeof *sets->handles);
    if (!sets) {
        return gpuspv_out_of_memory(&vk->base);
    }
    sets->handles = (VkDescriptorSet *)&sets->ranges[form->binding_count];
    const gpuspv_status status = allocate_sets(vk, form, &vk->pools, sets->handles);
    if (status != GPUSPV_OK) {
        free(sets);
        return status;
    }
    sets->older = sets->newer = sets;
    form->ring_length++;
    *result = sets;
    return GPUSPV_OK;
}

gpuspv_status gpuspv_vulkan_find_sets(vulkan_context *vk, vulkan_kernel *kernel,
                                      const VkDescriptorSet **handles)
{
    vulkan_form *form = kernel->form;
    if (vk->base.recording) {
        TRY(allocate_sets(vk, form, &vk->recordings->pools, form->recorded_sets));
        write_sets(vk, kernel, form->recorded_sets);
        *handles = form->recorded_sets;
        return GPUSPV_OK;
    }
    const size_t bytes = form->binding_count * sizeof *kernel->ranges;
    vulkan_sets *sets = form->ring;
    uint32_t left = MIN_OF(form->ring_length, RECENT_SETS);
    while (left && (sets->generation != vk->generation ||
                    memcmp(sets->ranges, kernel->ranges, bytes) != 0)) {
        sets = sets->older;
        left--;
    }
    if (!left) {
        sets = form->ring_length >= RECENT_SETS ? form->ring->newer : NULL;
        if (!sets || sets->last_use > vk->completed) {
            TRY(grow_ring(vk, form, &sets));
        }
        memcpy(sets->ranges, kernel->ranges, bytes);
        sets->generation = vk->generation;
        write_sets(vk, kernel, sets->handles);
    }
    make_newest(form, sets);
    sets->last_use = vk->submitted + 1;
    *handles = sets->handles;
    return GPUSPV_OK;
}
