/* Vulkan pipelines. */
#include "gpuspv_vulkan_launch.h"

enum {
    MOST_PIPELINES = 64 /* of a form, so that launches with ever new sizes hold memory flat */
};

#define RECORDED UINT64_MAX

typedef struct vulkan_pipeline {
    VkPipeline handle;
    struct vulkan_pipeline *next;
    uint64_t last_use; /* the number of a batch, or RECORDED if the application may run it */
    uint64_t overwritten;
    uint32_t constants[];
} vulkan_pipeline;

/* Gives the subgroup size to ask for, or 0. A driver with a choice of sizes may otherwise run
 * narrower subgroups than the size that it tells the kernel. */
static uint32_t pinned_subgroup_size(const vulkan_context *vk, const loaded_kernel *kernel)
{
    if (!kernel->entry->subgroup_size && !gpuspv_vulkan_uses_subgroups(kernel->module->variant)) {
        return 0;
    }
    const uint64_t threads = BLOCK_THREADS(kernel->block);
    const uint32_t size = gpuspv_subgroup_size(&vk->base.device, kernel->entry, threads);
    return threads <= (uint64_t)size * vk->max_subgroups ? size : 0;
}

/* Subgroup ops count on every lane being there, which Vulkan promises only if asked, and only
 * for a block whose rows are whole subgroups. */
static bool wants_full_subgroups(const vulkan_context *vk, const loaded_kernel *kernel,
                                 uint32_t size)
{
    const gpuspv_variant *variant = kernel->module->variant;
    if (!gpuspv_lists(vk->base.device.offers, "computeFullSubgroups") ||
        !gpuspv_vulkan_uses_subgroups(variant)) {
        return false;
    }
    if (!size) {
        const bool may_vary = variant->words[SPIRV_VERSION] >= 0x10600;
        size = may_vary ? vk->largest_subgroup : vk->base.device.subgroup_size;
    }
    return kernel->block[0] % size == 0;
}

static gpuspv_status compile(vulkan_context *vk, const vulkan_kernel *kernel, VkShaderModule shader,
                             VkPipelineCache cache, VkPipeline *pipeline)
{
    const loaded_kernel *base = &kernel->base;
    const VkSpecializationInfo constants = {kernel->constant_id_count, kernel->constant_ids,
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
        .stage.module = shader,
        .stage.pName = gpuspv_vulkan_name(kernel),
        .stage.pSpecializationInfo = &constants,
        .layout = kernel->form->layout,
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

static uint64_t cache_key(const vulkan_context *vk, const vulkan_kernel *kernel,
                          const spirv_words *code)
{
    const VkPhysicalDeviceProperties *device = &vk->properties;
    const uint32_t identity[] = {device->vendorID, device->deviceID, device->driverVersion,
                                 pinned_subgroup_size(vk, &kernel->base)};
    uint64_t key = gpuspv_hash(HASH_START, identity, sizeof identity);
    key = gpuspv_hash(key, device->pipelineCacheUUID, VK_UUID_SIZE);
    key = gpuspv_hash(key, code->words, code->count * sizeof *code->words);
    key = gpuspv_hash(key, kernel->base.entry_point, strlen(kernel->base.entry_point));
    return gpuspv_hash(key, kernel->constants, kernel->constant_count * sizeof(uint32_t));
}

static gpuspv_status compile_cached(vulkan_context *vk, const vulkan_kernel *kernel,
                                    VkShaderModule shader, uint64_t key, VkPipeline *pipeline)
{
    VkPipelineCacheCreateInfo info = {.sType = VK_STRUCTURE_TYPE_PIPELINE_CACHE_CREATE_INFO};
    void *stored = gpuspv_cache_load(&vk->base, key, &info.initialDataSize);
    info.pInitialData = stored;
    VkPipelineCache cache;
    const VkResult result = vk->api.vkCreatePipelineCache(vk->device, &info, NULL, &cache);
    free(stored);
    if (result != VK_SUCCESS) {
        return compile(vk, kernel, shader, VK_NULL_HANDLE, pipeline);
    }
    const gpuspv_status status = compile(vk, kernel, shader, cache, pipeline);
    if (status == GPUSPV_OK && info.initialDataSize == 0) {
        store_cache(vk, key, cache);
    }
    vk->api.vkDestroyPipelineCache(vk->device, cache, NULL);
    return status;
}

static gpuspv_status create_pipeline(vulkan_context *vk, const vulkan_kernel *kernel,
                                     VkPipeline *pipeline)
{
    spirv_words code;
    TRY(gpuspv_vulkan_adapt(vk, kernel, &code));
    const VkShaderModuleCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
        .codeSize = code.count * sizeof *code.words,
        .pCode = code.words,
    };
    VkShaderModule shader;
    gpuspv_status status = VULKAN_CALL(vk, vkCreateShaderModule, vk->device, &info, NULL, &shader);
    if (status == GPUSPV_OK) {
        status = vk->base.cache
                     ? compile_cached(vk, kernel, shader, cache_key(vk, kernel, &code), pipeline)
                     : compile(vk, kernel, shader, VK_NULL_HANDLE, pipeline);
        vk->api.vkDestroyShaderModule(vk->device, shader, NULL);
    }
    free(code.words);
    return status;
}

/* The list is in order of use, the latest first. */
static gpuspv_status make_room(vulkan_context *vk, vulkan_form *form)
{
    vulkan_pipeline **oldest = NULL;
    uint32_t count = 0;
    for (vulkan_pipeline **link = &form->pipelines; *link; link = &(*link)->next) {
        if ((*link)->last_use != RECORDED || !vk->recordings) {
            oldest = link;
            count++;
        }
    }
    if (count < MOST_PIPELINES) {
        return GPUSPV_OK;
    }
    vulkan_pipeline *pipeline = *oldest;
    TRY(gpuspv_vulkan_wait_for(vk, MIN_OF(pipeline->last_use, vk->submitted + 1)));
    *oldest = pipeline->next;
    vk->api.vkDestroyPipeline(vk->device, pipeline->handle, NULL);
    free(pipeline);
    return GPUSPV_OK;
}

/* Puts a new pipeline first. */
static gpuspv_status add_pipeline(vulkan_context *vk, vulkan_kernel *kernel)
{
    const loaded_kernel *base = &kernel->base;
    vulkan_form *form = kernel->form;
    const uint32_t pinned = pinned_subgroup_size(vk, base);
    TRY(gpuspv_check_subgroup_size(&vk->base, base,
                                   pinned ? pinned : vk->base.device.subgroup_size));
    TRY(gpuspv_vulkan_check_shared(vk, kernel));
    TRY(gpuspv_vulkan_lay_out(vk, kernel));
    TRY(make_room(vk, form));
    const size_t bytes = kernel->constant_count * sizeof(uint32_t);
    vulkan_pipeline *pipeline = calloc(1, sizeof *pipeline + bytes);
    const gpuspv_status status =
        pipeline ? create_pipeline(vk, kernel, &pipeline->handle) : gpuspv_out_of_memory(&vk->base);
    if (status != GPUSPV_OK) {
        free(pipeline);
        return status;
    }
    pipeline->next = form->pipelines;
    pipeline->overwritten = kernel->overwritten;
    memcpy(pipeline->constants, kernel->constants, bytes);
    form->pipelines = pipeline;
    return GPUSPV_OK;
}

gpuspv_status gpuspv_vulkan_choose_pipeline(vulkan_context *vk, vulkan_kernel *kernel)
{
    vulkan_pipeline **const first = &kernel->form->pipelines, **link = first;
    const size_t bytes = kernel->constant_count * sizeof(uint32_t);
    while (*link && ((*link)->overwritten != kernel->overwritten ||
                     memcmp((*link)->constants, kernel->constants, bytes) != 0)) {
        link = &(*link)->next;
    }
    vulkan_pipeline *found = *link;
    if (!found) {
        return add_pipeline(vk, kernel);
    }
    *link = found->next;
    found->next = *first;
    *first = found;
    return GPUSPV_OK;
}

VkPipeline gpuspv_vulkan_use_pipeline(const vulkan_context *vk, const vulkan_kernel *kernel)
{
    vulkan_pipeline *pipeline = kernel->form->pipelines;
    pipeline->last_use =
        vk->base.recording ? RECORDED : MAX_OF(pipeline->last_use, vk->submitted + 1);
    return pipeline->handle;
}

void gpuspv_vulkan_free_pipelines(vulkan_context *vk, vulkan_form *form)
{
    while (form->pipelines) {
        vulkan_pipeline *pipeline = form->pipelines;
        form->pipelines = pipeline->next;
        vk->api.vkDestroyPipeline(vk->device, pipeline->handle, NULL);
        free(pipeline);
    }
}
