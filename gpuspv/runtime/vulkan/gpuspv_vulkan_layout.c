/* Where a Vulkan kernel's params go, and the layouts that say so. */
#include "gpuspv_vulkan_launch.h"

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
        kernel->bindings[position] = (vulkan_binding){param->set, param->binding, 0, NULL,
                                                      VK_DESCRIPTOR_TYPE_STORAGE_BUFFER};
        kernel->plain.binding_count++;
        kernel->plain.set_count = MAX_OF(kernel->plain.set_count, param->set + 1);
    }
    return position;
}

static void add_constant(vulkan_kernel *kernel, uint32_t id)
{
    const uint32_t index = kernel->constant_count++;
    kernel->constant_ids[index] = (VkSpecializationMapEntry){id, 4 * index, 4};
    kernel->constant_id_count = kernel->constant_count;
}

static void place_params(vulkan_kernel *kernel)
{
    const gpuspv_entry *entry = kernel->base.entry;
    for (uint32_t axis = 0; axis < 3; axis++) {
        add_constant(kernel, axis);
    }
    add_constant(kernel, IS_CPU_SPEC_ID);
    for (uint32_t i = 0; i < entry->param_count; i++) {
        const gpuspv_param *param = &entry->params[i];
        for (uint32_t word = 0; word < constants_of(param); word++) {
            add_constant(kernel, param->offset + word);
        }
        if (IS_BUFFER(param)) {
            kernel->binding_of[i] = add_binding(kernel, param);
        } else if (param->set == GPUSPV_PUSH) {
            kernel->push_bytes = MAX_OF(kernel->push_bytes, param->offset + param->bytes);
        } else if (IS_NUMBER(param) && param->set != GPUSPV_SPECIALIZED) {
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
    kernel->bindings[count] = (vulkan_binding){0, binding, words * sizeof(uint32_t), NULL,
                                               VK_DESCRIPTOR_TYPE_STORAGE_BUFFER};
    kernel->shifted.is_shifted = true;
    kernel->shifted.binding_count = count + 1;
    kernel->shifted.set_count = MAX_OF(kernel->plain.set_count, 1);
}

gpuspv_status gpuspv_vulkan_load_kernel(gpuspv_context *ctx, loaded_kernel *base)
{
    vulkan_context *vk = (vulkan_context *)ctx;
    vulkan_kernel *kernel = (vulkan_kernel *)base;
    const size_t most = 2 * (size_t)base->entry->param_count + FIRST_PARAM_CONSTANT;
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
    kernel->constants[FIRST_PARAM_CONSTANT - 1] = ctx->device.kind == GPUSPV_DEVICE_CPU;
    list_buffers(kernel, true);
    kernel->written_count = kernel->buffer_count;
    list_buffers(kernel, false);
    place_shifts(kernel);
    if (base->entry->subgroup_size && vk->max_subgroups) {
        const uint64_t threads = (uint64_t)base->entry->subgroup_size * vk->max_subgroups;
        base->max_threads = (uint32_t)MIN_OF(base->max_threads, threads);
    }
    return base->entry->foreign ? gpuspv_vulkan_load_foreign(vk, kernel) : GPUSPV_OK;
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
                .descriptorType = kernel->bindings[i].type,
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
    gpuspv_vulkan_free_pipelines(vk, form);
    vk->api.vkDestroyPipelineLayout(vk->device, form->layout, NULL);
    for (uint32_t set = 0; form->set_layouts && set < form->set_count; set++) {
        vk->api.vkDestroyDescriptorSetLayout(vk->device, form->set_layouts[set], NULL);
    }
    gpuspv_vulkan_free_sets(form);
    free(form->set_layouts);
    free(form->recorded_sets);
    *form = (vulkan_form){form->is_shifted, form->binding_count, .set_count = form->set_count};
}

gpuspv_status gpuspv_vulkan_lay_out(vulkan_context *vk, const vulkan_kernel *kernel)
{
    const gpuspv_status status = kernel->form->layout ? GPUSPV_OK : create_layouts(vk, kernel);
    if (status != GPUSPV_OK) {
        clear_form(vk, kernel->form);
    }
    return status;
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
