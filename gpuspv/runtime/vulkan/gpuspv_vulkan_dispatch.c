/* A Vulkan dispatch, and the descriptor sets that it binds.
 *
 * Each kernel keeps its sets in a ring, by last use. A launch on the same buffers as a recent one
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

void gpuspv_vulkan_free_sets(vulkan_kernel *kernel)
{
    for (; kernel->ring_length > 0; kernel->ring_length--) {
        vulkan_sets *sets = kernel->ring;
        kernel->ring = sets->older;
        free(sets);
    }
}

static gpuspv_status add_pool(vulkan_context *vk, const vulkan_kernel *kernel, vulkan_pool **pools)
{
    const VkDescriptorPoolSize size = {VK_DESCRIPTOR_TYPE_STORAGE_BUFFER,
                                       POOL_SETS * MAX_OF(kernel->binding_count, 4)};
    const VkDescriptorPoolCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO,
        .maxSets = POOL_SETS * kernel->set_count,
        .poolSizeCount = 1,
        .pPoolSizes = &size,
    };
    vulkan_pool *pool = malloc(sizeof *pool);
    if (!pool) {
        return gpuspv_out_of_memory(&vk->base);
    }
    *pool = (vulkan_pool){VK_NULL_HANDLE, info.maxSets, size.descriptorCount, *pools};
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
static gpuspv_status allocate_sets(vulkan_context *vk, const vulkan_kernel *kernel,
                                   vulkan_pool **pools, VkDescriptorSet *handles)
{
    if (!*pools || (*pools)->sets_left < kernel->set_count ||
        (*pools)->descriptors_left < kernel->binding_count) {
        TRY(add_pool(vk, kernel, pools));
    }
    (*pools)->sets_left -= kernel->set_count;
    (*pools)->descriptors_left -= kernel->binding_count;
    const VkDescriptorSetAllocateInfo info = {
        .sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO,
        .descriptorPool = (*pools)->handle,
        .descriptorSetCount = kernel->set_count,
        .pSetLayouts = kernel->set_layouts,
    };
    return VULKAN_CALL(vk, vkAllocateDescriptorSets, vk->device, &info, handles);
}

static void write_sets(vulkan_context *vk, const vulkan_kernel *kernel,
                       const VkDescriptorSet *handles)
{
    for (uint32_t i = 0; i < kernel->binding_count; i++) {
        const VkWriteDescriptorSet write = {
            .sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
            .dstSet = handles[kernel->bindings[i].set],
            .dstBinding = kernel->bindings[i].binding,
            .descriptorCount = 1,
            .descriptorType = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER,
            .pBufferInfo = &kernel->ranges[i],
        };
        vk->api.vkUpdateDescriptorSets(vk->device, 1, &write, 0, NULL);
    }
}

/* `sets` is in the ring already, or is a ring of its own. */
static void make_newest(vulkan_kernel *kernel, vulkan_sets *sets)
{
    vulkan_sets *newest = kernel->ring;
    if (newest && newest != sets) {
        sets->older->newer = sets->newer;
        sets->newer->older = sets->older;
        sets->older = newest;
        sets->newer = newest->newer;
        sets->older->newer = sets->newer->older = sets;
    }
    kernel->ring = sets;
}

static gpuspv_status grow_ring(vulkan_context *vk, vulkan_kernel *kernel, vulkan_sets **result)
{
    vulkan_sets *sets = malloc(sizeof *sets + kernel->binding_count * sizeof sets->ranges[0] +
                               kernel->set_count * sizeof *sets->handles);
    if (!sets) {
        return gpuspv_out_of_memory(&vk->base);
    }
    sets->handles = (VkDescriptorSet *)&sets->ranges[kernel->binding_count];
    const gpuspv_status status = allocate_sets(vk, kernel, &vk->pools, sets->handles);
    if (status != GPUSPV_OK) {
        free(sets);
        return status;
    }
    sets->older = sets->newer = sets;
    kernel->ring_length++;
    *result = sets;
    return GPUSPV_OK;
}

/* Gives sets that hold `kernel->ranges`. */
static gpuspv_status find_sets(vulkan_context *vk, vulkan_kernel *kernel,
                               const VkDescriptorSet **handles)
{
    if (vk->recording) {
        TRY(allocate_sets(vk, kernel, &vk->recordings->pools, kernel->recorded_sets));
        write_sets(vk, kernel, kernel->recorded_sets);
        *handles = kernel->recorded_sets;
        return GPUSPV_OK;
    }
    const size_t bytes = kernel->binding_count * sizeof *kernel->ranges;
    vulkan_sets *sets = kernel->ring;
    uint32_t left = MIN_OF(kernel->ring_length, RECENT_SETS);
    while (left && (sets->generation != vk->generation ||
                    memcmp(sets->ranges, kernel->ranges, bytes) != 0)) {
        sets = sets->older;
        left--;
    }
    if (!left) {
        sets = kernel->ring_length >= RECENT_SETS ? kernel->ring->newer : NULL;
        if (!sets || sets->last_use > vk->completed) {
            TRY(grow_ring(vk, kernel, &sets));
        }
        memcpy(sets->ranges, kernel->ranges, bytes);
        sets->generation = vk->generation;
        write_sets(vk, kernel, sets->handles);
    }
    make_newest(kernel, sets);
    sets->last_use = vk->submitted + 1;
    *handles = sets->handles;
    return GPUSPV_OK;
}

static void gather_constants(vulkan_kernel *kernel)
{
    const loaded_kernel *base = &kernel->base;
    memcpy(kernel->constants, base->block, sizeof base->block);
    for (uint32_t i = 0, next = 3; next < kernel->constant_count; i++) {
        if (base->entry->params[i].role >= GPUSPV_ROLE_WORKGROUP) {
            kernel->constants[next++] = (uint32_t)(base->values[i].workgroup_bytes / 4);
        }
    }
}

/* Fills in `kernel->ranges`, and puts each number in `push` or in staged memory. */
static gpuspv_status gather_arguments(vulkan_context *vk, vulkan_kernel *kernel, char *push)
{
    for (uint32_t i = 0; i < kernel->binding_count; i++) {
        vulkan_binding *binding = &kernel->bindings[i];
        if (binding->staged_bytes) {
            TRY(gpuspv_vulkan_stage(vk, binding->staged_bytes, &kernel->ranges[i],
                                    &binding->mapped));
        }
    }
    const gpuspv_entry *entry = kernel->base.entry;
    for (uint32_t i = 0; i < entry->param_count; i++) {
        const gpuspv_param *param = &entry->params[i];
        const param_value *value = &kernel->base.values[i];
        const uint32_t binding = kernel->binding_of[i];
        if (param->role == GPUSPV_ROLE_BUFFER) {
            kernel->ranges[binding] = ((vulkan_buffer *)value->buffer)->range;
            gpuspv_vulkan_use(vk, value->buffer);
        } else if (param->role <= GPUSPV_ROLE_EXTENT) {
            char *block = param->set == GPUSPV_PUSH ? push : kernel->bindings[binding].mapped;
            memcpy(block + param->offset, value, param->bytes);
        }
    }
    return GPUSPV_OK;
}

static gpuspv_status launch(gpuspv_context *ctx, loaded_kernel *base)
{
    vulkan_context *vk = (vulkan_context *)ctx;
    vulkan_kernel *kernel = (vulkan_kernel *)base;
    VkPipeline pipeline;
    const VkDescriptorSet *sets = NULL;
    char push[VULKAN_PUSH_BYTES] = {0};
    gather_constants(kernel);
    TRY(gpuspv_vulkan_pipeline(vk, kernel, &pipeline));
    TRY(gpuspv_vulkan_open(vk));
    TRY(gather_arguments(vk, kernel, push));
    if (kernel->set_count) {
        TRY(find_sets(vk, kernel, &sets));
    }

    /* In a recording, the application may have bound its own since the last dispatch. */
    vulkan_batch *batch = vk->open;
    gpuspv_vulkan_order(vk);
    if (vk->recording || batch->bound_pipeline != pipeline) {
        vk->api.vkCmdBindPipeline(batch->commands, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline);
    }
    if (sets && (vk->recording || batch->bound_sets != sets)) {
        vk->api.vkCmdBindDescriptorSets(batch->commands, VK_PIPELINE_BIND_POINT_COMPUTE,
                                        kernel->layout, 0, kernel->set_count, sets, 0, NULL);
    }
    batch->bound_pipeline = pipeline;
    batch->bound_sets = sets;
    if (kernel->push_bytes) {
        vk->api.vkCmdPushConstants(batch->commands, kernel->layout, VK_SHADER_STAGE_COMPUTE_BIT, 0,
                                   kernel->push_bytes, push);
    }
    vk->api.vkCmdDispatch(batch->commands, base->grid[0], base->grid[1], base->grid[2]);
    return gpuspv_vulkan_commit(vk);
}

const launcher gpuspv_vulkan_launcher = {
    .module_bytes = sizeof(vulkan_module),
    .kernel_bytes = sizeof(vulkan_kernel),
    .max_index = INT32_MAX,
    .unreported = "",
    .load_module = gpuspv_vulkan_load_module,
    .unload_module = gpuspv_vulkan_unload_module,
    .load_kernel = gpuspv_vulkan_load_kernel,
    .unload_kernel = gpuspv_vulkan_unload_kernel,
    .launch = launch,
};
