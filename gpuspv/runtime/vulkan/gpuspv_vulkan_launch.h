/* What the files that make Vulkan pipelines and dispatch them share. */
#ifndef GPUSPV_VULKAN_LAUNCH_H
#define GPUSPV_VULKAN_LAUNCH_H

#include "gpuspv_launch.h"
#include "gpuspv_vulkan.h"

/* ---- gpuspv_vulkan_pipeline.c ---- */

typedef struct vulkan_module {
    loaded_module base;
    VkShaderModule shader;
    uint64_t hash;
} vulkan_module;

typedef struct vulkan_binding {
    uint32_t set, binding;
    uint32_t staged_bytes; /* of the numbers in it; 0 if it is a memref's */
    char *mapped;
} vulkan_binding;

typedef struct vulkan_kernel {
    loaded_kernel base;
    uint32_t push_bytes, binding_count, set_count, constant_count;
    uint32_t *binding_of; /* for each param */
    vulkan_binding *bindings;
    VkDescriptorSetLayout *set_layouts;
    VkPipelineLayout layout;
    VkSpecializationMapEntry *constant_ids;

    /* Of the launch in progress. */
    uint32_t *constants; /* the block, then the words of each workgroup array */
    VkDescriptorBufferInfo *ranges;
    VkDescriptorSet *recorded_sets;

    struct vulkan_pipeline *pipelines;
    struct vulkan_sets *ring; /* at the newest */
    uint32_t ring_length;
} vulkan_kernel;

gpuspv_status gpuspv_vulkan_load_module(gpuspv_context *ctx, loaded_module *module);
void gpuspv_vulkan_unload_module(gpuspv_context *ctx, loaded_module *module);
gpuspv_status gpuspv_vulkan_load_kernel(gpuspv_context *ctx, loaded_kernel *kernel);
void gpuspv_vulkan_unload_kernel(gpuspv_context *ctx, loaded_kernel *kernel);
/* Gives the pipeline for `kernel->constants`, which it creates the first time. */
gpuspv_status gpuspv_vulkan_pipeline(vulkan_context *vk, vulkan_kernel *kernel,
                                     VkPipeline *pipeline);

/* ---- gpuspv_vulkan_dispatch.c ---- */

void gpuspv_vulkan_free_sets(vulkan_kernel *kernel);

#endif
