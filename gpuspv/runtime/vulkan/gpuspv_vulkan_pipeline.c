/* Vulkan shader modules, layouts and pipelines. */
#include "gpuspv_vulkan_launch.h"

typedef struct vulkan_pipeline {
    VkPipeline handle;
    struct vulkan_pipeline *next;
    uint32_t constants[];
} vulkan_pipeline;

gpuspv_status gpuspv_vulkan_load_module(gpuspv_context *ctx, loaded_module *base)
{
    vulkan_context *vk = (vulkan_context *)ctx;
    vulkan_module *module = (vulkan_module *)base;
    const VkShaderModuleCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
        .codeSize = base->variant->word_count * sizeof(uint32_t),
        .pCode = base->variant->words,
    };
    VkShaderModule shader;
    TRY(VULKAN_CALL(vk, vkCreateShaderModule, vk->device, &info, NULL, &shader));
    module->shader = shader;
    if (ctx->cache) {
        const VkPhysicalDeviceProperties *device = &vk->properties;
        const uint32_t identity[] = {device->vendorID, device->deviceID, device->driverVersion};
        module->hash = gpuspv_hash(HASH_START, identity, sizeof identity);
        module->hash = gpuspv_hash(module->hash, device->pipelineCacheUUID, VK_UUID_SIZE);
        module->hash = gpuspv_hash(module->hash, info.pCode, info.codeSize);
    }
    return GPUSPV_OK;
}

void gpuspv_vulkan_unload_module(gpuspv_context *ctx, loaded_module *base)
{
    vulkan_context *vk = (vulkan_context *)ctx;
    vk->api.vkDestroyShaderModule(vk->device, ((vulkan_module *)base)->shader, NULL);
}

/* ---- Layouts ---- */

static uint32_t find_binding(vulkan_kernel *kernel, const gpuspv_param *param)
{
    for (uint32_t i = 0; i < kernel->binding_count; i++) {
        const vulkan_binding *known = &kernel->bindings[i];
        if (known->set == param->set && known->binding == param->binding) {
            return i;
        }
    }
    kernel->bindings[kernel->binding_count] = (vulkan_binding){param->set, param->binding, 0, NULL};
    kernel->set_count = MAX_OF(kernel->set_count, param->set + 1);
    return kernel->binding_count++;
}

static void add_constant(vulkan_kernel *kernel, uint32_t id)
{
    const uint32_t index = kernel->constant_count++;
    kernel->constant_ids[index] = (VkSpecializationMapEntry){id, 4 * index, 4};
}

static void place_params(vulkan_kernel *kernel)
{
    const gpuspv_entry *entry = kernel->base.entry;
    for (uint32_t axis = 0; axis < 3; axis++) {
        add_constant(kernel, axis);
    }
    for (uint32_t i = 0; i < entry->param_count; i++) {
        const gpuspv_param *param = &entry->params[i];
        if (param->role >= GPUSPV_ROLE_WORKGROUP) {
            add_constant(kernel, param->offset);
        } else if (param->set == GPUSPV_PUSH) {
            kernel->push_bytes = MAX_OF(kernel->push_bytes, param->offset + param->bytes);
        } else {
            kernel->binding_of[i] = find_binding(kernel, param);
            vulkan_binding *binding = &kernel->bindings[kernel->binding_of[i]];
            binding->staged_bytes = MAX_OF(binding->staged_bytes, param->offset + param->bytes);
        }
    }
}

/* A set that the kernel skips gets an empty layout. `scratch` has room for every binding. */
static gpuspv_status create_set_layout(vulkan_context *vk, vulkan_kernel *kernel, uint32_t set,
                                       VkDescriptorSetLayoutBinding *scratch)
{
    VkDescriptorSetLayoutCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
        .pBindings = scratch,
    };
    for (uint32_t i = 0; i < kernel->binding_count; i++) {
        if (kernel->bindings[i].set == set) {
            scratch[info.bindingCount++] = (VkDescriptorSetLayoutBinding){
                .binding = kernel->bindings[i].binding,
                .descriptorType = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER,
                .descriptorCount = 1,
                .stageFlags = VK_SHADER_STAGE_COMPUTE_BIT,
            };
        }
    }
    VkDescriptorSetLayout layout;
    TRY(VULKAN_CALL(vk, vkCreateDescriptorSetLayout, vk->device, &info, NULL, &layout));
    kernel->set_layouts[set] = layout;
    return GPUSPV_OK;
}

static gpuspv_status create_layouts(vulkan_context *vk, vulkan_kernel *kernel)
{
    kernel->set_layouts = calloc(kernel->set_count + 1, sizeof *kernel->set_layouts);
    VkDescriptorSetLayoutBinding *scratch = calloc(kernel->binding_count + 1, sizeof *scratch);
    kernel->recorded_sets = calloc(kernel->set_count + 1, sizeof *kernel->recorded_sets);
    const bool allocated = kernel->set_layouts && scratch && kernel->recorded_sets;
    gpuspv_status status = allocated ? GPUSPV_OK : gpuspv_out_of_memory(&vk->base);
    for (uint32_t set = 0; status == GPUSPV_OK && set < kernel->set_count; set++) {
        status = create_set_layout(vk, kernel, set, scratch);
    }
    free(scratch);
    TRY(status);
    const VkPushConstantRange push = {VK_SHADER_STAGE_COMPUTE_BIT, 0, kernel->push_bytes};
    const VkPipelineLayoutCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
        .setLayoutCount = kernel->set_count,
        .pSetLayouts = kernel->set_layouts,
        .pushConstantRangeCount = kernel->push_bytes ? 1 : 0,
        .pPushConstantRanges = &push,
    };
    VkPipelineLayout layout;
    TRY(VULKAN_CALL(vk, vkCreatePipelineLayout, vk->device, &info, NULL, &layout));
    kernel->layout = layout;
    return GPUSPV_OK;
}

gpuspv_status gpuspv_vulkan_load_kernel(gpuspv_context *ctx, loaded_kernel *base)
{
    vulkan_context *vk = (vulkan_context *)ctx;
    vulkan_kernel *kernel = (vulkan_kernel *)base;
    const size_t most = base->entry->param_count + 3;
    kernel->binding_of = calloc(most, sizeof *kernel->binding_of);
    kernel->bindings = calloc(most, sizeof *kernel->bindings);
    kernel->ranges = calloc(most, sizeof *kernel->ranges);
    kernel->constant_ids = calloc(most, sizeof *kernel->constant_ids);
    kernel->constants = calloc(most, sizeof *kernel->constants);
    if (!kernel->binding_of || !kernel->bindings || !kernel->ranges || !kernel->constant_ids ||
        !kernel->constants) {
        return gpuspv_out_of_memory(ctx);
    }
    place_params(kernel);
    if (base->entry->subgroup_size && vk->max_subgroups) {
        const uint64_t threads = (uint64_t)base->entry->subgroup_size * vk->max_subgroups;
        base->max_threads = (uint32_t)MIN_OF(base->max_threads, threads);
    }
    return create_layouts(vk, kernel);
}

void gpuspv_vulkan_unload_kernel(gpuspv_context *ctx, loaded_kernel *base)
{
    vulkan_context *vk = (vulkan_context *)ctx;
    vulkan_kernel *kernel = (vulkan_kernel *)base;
    while (kernel->pipelines) {
        vulkan_pipeline *pipeline = kernel->pipelines;
        kernel->pipelines = pipeline->next;
        vk->api.vkDestroyPipeline(vk->device, pipeline->handle, NULL);
        free(pipeline);
    }
    vk->api.vkDestroyPipelineLayout(vk->device, kernel->layout, NULL);
    for (uint32_t set = 0; kernel->set_layouts && set < kernel->set_count; set++) {
        vk->api.vkDestroyDescriptorSetLayout(vk->device, kernel->set_layouts[set], NULL);
    }
    gpuspv_vulkan_free_sets(kernel);
    free(kernel->set_layouts);
    free(kernel->recorded_sets);
    free(kernel->binding_of);
    free(kernel->bindings);
    free(kernel->ranges);
    free(kernel->constant_ids);
    free(kernel->constants);
}

/* ---- Pipelines ---- */

static bool uses_subgroups(const gpuspv_variant *variant)
{
    for (uint32_t i = 0; i < variant->need_count; i++) {
        const char *need = variant->needs[i];
        if (strstr(need, "GroupNonUniform") || strcmp(need, "CooperativeMatrixKHR") == 0) {
            return true;
        }
    }
    return false;
}

/* Gives the subgroup size to ask for, or 0. A driver with a choice of sizes may otherwise run
 * narrower subgroups than the size that it tells the kernel. */
static uint32_t pinned_subgroup_size(const vulkan_context *vk, const loaded_kernel *kernel)
{
    uint32_t size = kernel->entry->subgroup_size;
    if (!size && uses_subgroups(kernel->module->variant)) {
        size = vk->base.device.subgroup_size;
    }
    const uint32_t threads = kernel->block[0] * kernel->block[1] * kernel->block[2];
    return threads <= (uint64_t)size * vk->max_subgroups ? size : 0;
}

/* Subgroup ops count on every lane being there, which Vulkan promises only if asked, and only
 * for a block whose rows are whole subgroups. */
static bool wants_full_subgroups(const vulkan_context *vk, const loaded_kernel *kernel,
                                 uint32_t size)
{
    const gpuspv_variant *variant = kernel->module->variant;
    if (!gpuspv_lists(vk->base.device.offers, "computeFullSubgroups") || !uses_subgroups(variant)) {
        return false;
    }
    if (!size) {
        const bool may_vary = variant->words[1] >= 0x10600;
        size = may_vary ? vk->largest_subgroup : vk->base.device.subgroup_size;
    }
    return kernel->block[0] % size == 0;
}

static gpuspv_status compile(vulkan_context *vk, const vulkan_kernel *kernel, VkPipelineCache cache,
                             VkPipeline *pipeline)
{
    const loaded_kernel *base = &kernel->base;
    const VkSpecializationInfo constants = {kernel->constant_count, kernel->constant_ids,
                                            kernel->constant_count * sizeof(uint32_t),
                                            kernel->constants};
    VkPipelineShaderStageRequiredSubgroupSizeCreateInfo subgroups = {
        .sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_REQUIRED_SUBGROUP_SIZE_CREATE_INFO,
        .requiredSubgroupSize = pinned_subgroup_size(vk, base),
    };
    VkComputePipelineCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
        .stage.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
        .stage.pNext = subgroups.requiredSubgroupSize ? &subgroups : NULL,
        .stage.stage = VK_SHADER_STAGE_COMPUTE_BIT,
        .stage.module = ((vulkan_module *)base->module)->shader,
        .stage.pName = base->table->name,
        .stage.pSpecializationInfo = &constants,
        .layout = kernel->layout,
    };
    if (wants_full_subgroups(vk, base, subgroups.requiredSubgroupSize)) {
        info.stage.flags = VK_PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT;
    }
    return VULKAN_CALL(vk, vkCreateComputePipelines, vk->device, cache, 1, &info, NULL, pipeline);
}

static void store_cache(vulkan_context *vk, uint64_t key, VkPipelineCache cache)
{
    size_t bytes = 0;
    if (vk->api.vkGetPipelineCacheData(vk->device, cache, &bytes, NULL) != VK_SUCCESS) {
        return;
    }
    void *data = malloc(bytes);
    if (data && vk->api.vkGetPipelineCacheData(vk->device, cache, &bytes, data) == VK_SUCCESS) {
        gpuspv_cache_store(&vk->base, key, data, bytes);
    }
    free(data);
}

static gpuspv_status compile_cached(vulkan_context *vk, const vulkan_kernel *kernel,
                                    VkPipeline *pipeline)
{
    const char *name = kernel->base.table->name;
    uint64_t key = gpuspv_hash(((vulkan_module *)kernel->base.module)->hash, name, strlen(name));
    key = gpuspv_hash(key, kernel->constants, kernel->constant_count * sizeof(uint32_t));
    key = gpuspv_hash(key, &kernel->base.entry->subgroup_size, sizeof(uint32_t));

    VkPipelineCacheCreateInfo info = {.sType = VK_STRUCTURE_TYPE_PIPELINE_CACHE_CREATE_INFO};
    void *stored = gpuspv_cache_load(&vk->base, key, &info.initialDataSize);
    info.pInitialData = stored;
    VkPipelineCache cache;
    const VkResult result = vk->api.vkCreatePipelineCache(vk->device, &info, NULL, &cache);
    free(stored);
    if (result != VK_SUCCESS) {
        return compile(vk, kernel, VK_NULL_HANDLE, pipeline);
    }
    const gpuspv_status status = compile(vk, kernel, cache, pipeline);
    if (status == GPUSPV_OK && info.initialDataSize == 0) {
        store_cache(vk, key, cache);
    }
    vk->api.vkDestroyPipelineCache(vk->device, cache, NULL);
    return status;
}

gpuspv_status gpuspv_vulkan_pipeline(vulkan_context *vk, vulkan_kernel *kernel, VkPipeline *handle)
{
    const size_t bytes = kernel->constant_count * sizeof(uint32_t);
    for (const vulkan_pipeline *known = kernel->pipelines; known; known = known->next) {
        if (memcmp(known->constants, kernel->constants, bytes) == 0) {
            *handle = known->handle;
            return GPUSPV_OK;
        }
    }
    vulkan_pipeline *pipeline = malloc(sizeof *pipeline + bytes);
    if (!pipeline) {
        return gpuspv_out_of_memory(&vk->base);
    }
    const gpuspv_status status = vk->base.cache ? compile_cached(vk, kernel, handle)
                                                : compile(vk, kernel, VK_NULL_HANDLE, handle);
    if (status != GPUSPV_OK) {
        free(pipeline);
        return status;
    }
    pipeline->handle = *handle;
    memcpy(pipeline->constants, kernel->constants, bytes);
    pipeline->next = kernel->pipelines;
    kernel->pipelines = pipeline;
    return GPUSPV_OK;
}
