/* Vulkan layouts and pipelines. */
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

/* ---- Bindings ---- */

/* Gives the binding's position, which is the plain form's `binding_count` if it has no such. */
static uint32_t find_binding(const vulkan_kernel *kernel, uint32_t set, uint32_t binding)
{
    uint32_t i = 0;
    while (i < kernel->plain.binding_count &&
           (kernel->bindings[i].set != set || kernel->bindings[i].binding != binding)) {
        i++;
    }
    return i;
}

static uint32_t add_binding(vulkan_kernel *kernel, const gpuspv_param *param)
{
    const uint32_t position = find_binding(kernel, param->set, param->binding);
    if (position == kernel->plain.binding_count) {
        kernel->bindings[position] = (vulkan_binding){param->set, param->binding, 0, NULL};
        kernel->plain.binding_count++;
        kernel->plain.set_count = MAX_OF(kernel->plain.set_count, param->set + 1);
    }
    return position;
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
        if (HAS_CONSTANT(param)) {
            add_constant(kernel, param->offset);
        }
        if (IS_BUFFER(param)) {
            kernel->binding_of[i] = add_binding(kernel, param);
        } else if (param->set == GPUSPV_PUSH) {
            kernel->push_bytes = MAX_OF(kernel->push_bytes, param->offset + param->bytes);
        } else if (IS_NUMBER(param)) {
            kernel->binding_of[i] = add_binding(kernel, param);
            vulkan_binding *binding = &kernel->bindings[kernel->binding_of[i]];
            binding->staged_bytes = MAX_OF(binding->staged_bytes, param->offset + param->bytes);
        }
    }
}

static void list_buffers(vulkan_kernel *kernel, uint32_t writes)
{
    const gpuspv_entry *entry = kernel->base.entry;
    for (uint32_t i = 0; i < entry->param_count; i++) {
        if (IS_BUFFER(&entry->params[i]) && entry->params[i].writes == writes) {
            kernel->buffers[kernel->buffer_count++] = (bound_buffer){
                &entry->params[i], &kernel->base.values[i].buffer, kernel->binding_of[i], 0};
        }
    }
}

/* They get the first free binding of set 0. */
static void place_shifts(vulkan_kernel *kernel)
{
    const uint32_t count = kernel->plain.binding_count;
    const uint32_t words = SHIFT_BUFFERS + CELL_SIZES * kernel->buffer_count;
    uint32_t binding = 0;
    while (find_binding(kernel, 0, binding) < count) {
        binding++;
    }
    kernel->bindings[count] = (vulkan_binding){0, binding, words * sizeof(uint32_t), NULL};
    kernel->shifted.is_shifted = true;
    kernel->shifted.binding_count = count + 1;
    kernel->shifted.set_count = MAX_OF(kernel->plain.set_count, 1);
}

gpuspv_status gpuspv_vulkan_load_kernel(gpuspv_context *ctx, loaded_kernel *base)
{
    vulkan_context *vk = (vulkan_context *)ctx;
    vulkan_kernel *kernel = (vulkan_kernel *)base;
    const size_t most = base->entry->param_count + 3;
    kernel->binding_of = calloc(most, sizeof *kernel->binding_of);
    kernel->bindings = calloc(most, sizeof *kernel->bindings);
    kernel->buffers = calloc(most, sizeof *kernel->buffers);
    kernel->ranges = calloc(most, sizeof *kernel->ranges);
    kernel->constant_ids = calloc(most, sizeof *kernel->constant_ids);
    kernel->constants = calloc(most, sizeof *kernel->constants);
    if (!kernel->binding_of || !kernel->bindings || !kernel->buffers || !kernel->ranges ||
        !kernel->constant_ids || !kernel->constants) {
        return gpuspv_out_of_memory(ctx);
    }
    place_params(kernel);
    list_buffers(kernel, true);
    kernel->written_count = kernel->buffer_count;
    list_buffers(kernel, false);
    place_shifts(kernel);
    if (base->entry->subgroup_size && vk->max_subgroups) {
        const uint64_t threads = (uint64_t)base->entry->subgroup_size * vk->max_subgroups;
        base->max_threads = (uint32_t)MIN_OF(base->max_threads, threads);
    }
    return GPUSPV_OK;
}

/* ---- Layouts ---- */

/* A set that the kernel skips gets an empty layout. `scratch` has room for every binding. */
static gpuspv_status create_set_layout(vulkan_context *vk, const vulkan_kernel *kernel,
                                       uint32_t set, VkDescriptorSetLayoutBinding *scratch)
{
    VkDescriptorSetLayoutCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
        .pBindings = scratch,
    };
    for (uint32_t i = 0; i < kernel->form->binding_count; i++) {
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
    kernel->form->set_layouts[set] = layout;
    return GPUSPV_OK;
}

static gpuspv_status create_layouts(vulkan_context *vk, const vulkan_kernel *kernel)
{
    vulkan_form *form = kernel->form;
    if (form->binding_count > vk->base.device.max_buffers) {
        return gpuspv_fail(&vk->base, GPUSPV_ERROR_UNSUPPORTED,
                           "this grid or these views take one more buffer than the kernel's own, "
                           "and the device's limit is %" PRIu32,
                           vk->base.device.max_buffers);
    }
    form->set_layouts = calloc(form->set_count + 1, sizeof *form->set_layouts);
    VkDescriptorSetLayoutBinding *scratch = calloc(form->binding_count + 1, sizeof *scratch);
    form->recorded_sets = calloc(form->set_count + 1, sizeof *form->recorded_sets);
    const bool allocated = form->set_layouts && scratch && form->recorded_sets;
    gpuspv_status status = allocated ? GPUSPV_OK : gpuspv_out_of_memory(&vk->base);
    for (uint32_t set = 0; status == GPUSPV_OK && set < form->set_count; set++) {
        status = create_set_layout(vk, kernel, set, scratch);
    }
    free(scratch);
    TRY(status);
    const VkPushConstantRange push = {VK_SHADER_STAGE_COMPUTE_BIT, 0, kernel->push_bytes};
    const VkPipelineLayoutCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
        .setLayoutCount = form->set_count,
        .pSetLayouts = form->set_layouts,
        .pushConstantRangeCount = kernel->push_bytes ? 1 : 0,
        .pPushConstantRanges = &push,
    };
    VkPipelineLayout layout;
    TRY(VULKAN_CALL(vk, vkCreatePipelineLayout, vk->device, &info, NULL, &layout));
    form->layout = layout;
    return GPUSPV_OK;
}

/* Leaves the form as it was before its first use. */
static void clear_form(vulkan_context *vk, vulkan_form *form)
{
    while (form->pipelines) {
        vulkan_pipeline *pipeline = form->pipelines;
        form->pipelines = pipeline->next;
        vk->api.vkDestroyPipeline(vk->device, pipeline->handle, NULL);
        free(pipeline);
    }
    vk->api.vkDestroyPipelineLayout(vk->device, form->layout, NULL);
    for (uint32_t set = 0; form->set_layouts && set < form->set_count; set++) {
        vk->api.vkDestroyDescriptorSetLayout(vk->device, form->set_layouts[set], NULL);
    }
    gpuspv_vulkan_free_sets(form);
    free(form->set_layouts);
    free(form->recorded_sets);
    *form = (vulkan_form){form->is_shifted, form->binding_count, .set_count = form->set_count};
}

void gpuspv_vulkan_unload_kernel(gpuspv_context *ctx, loaded_kernel *base)
{
    vulkan_kernel *kernel = (vulkan_kernel *)base;
    clear_form((vulkan_context *)ctx, &kernel->plain);
    clear_form((vulkan_context *)ctx, &kernel->shifted);
    free(kernel->binding_of);
    free(kernel->bindings);
    free(kernel->buffers);
    free(kernel->ranges);
    free(kernel->constant_ids);
    free(kernel->constants);
}

/* ---- Pipelines ---- */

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
    gpuspv_status status = form->layout ? GPUSPV_OK : create_layouts(vk, kernel);
    if (status != GPUSPV_OK) {
        clear_form(vk, form);
        return status;
    }
    TRY(make_room(vk, form));
    const size_t bytes = kernel->constant_count * sizeof(uint32_t);
    vulkan_pipeline *pipeline = calloc(1, sizeof *pipeline + bytes);
    status =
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
