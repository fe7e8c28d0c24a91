/* What the files that make Vulkan pipelines and dispatch them share. */
#ifndef GPUSPV_VULKAN_LAUNCH_H
#define GPUSPV_VULKAN_LAUNCH_H

#include "gpuspv_spirv.h"
#include "gpuspv_vulkan.h"

BEGIN_HIDDEN

/* Vulkan cannot start a buffer at any byte, nor a grid at any workgroup. A launch that needs
 * either runs a shifted form of its kernel, which reads these words from one more binding. */
enum {
    SHIFT_WORKGROUP = 0, /* for each axis, the first of this dispatch */
    SHIFT_THREAD = 3,    /* likewise */
    SHIFT_GRID = 6,      /* for each axis, the workgroups of all dispatches */
    SHIFT_BUFFERS = 9,   /* for each buffer, its start in cells of 1, 2, 4, 8 and 16 bytes */
    CELL_SIZES = 5
};

enum {
    IS_CPU_SPEC_ID = 1023,
    FIRST_PARAM_CONSTANT = 4 /* after the block, and whether the device is a CPU */
};

typedef struct vulkan_binding {
    uint32_t set, binding;
    uint32_t staged_bytes; /* of the numbers in it; 0 if it is a buffer's */
    char *mapped;
    VkDescriptorType type;
} vulkan_binding;

/* A kernel's plain form, or its shifted one. */
typedef struct vulkan_form {
    bool is_shifted;
    uint32_t binding_count, set_count;
    VkDescriptorSetLayout *set_layouts;
    VkPipelineLayout layout; /* null until the form is first used */
    VkDescriptorSet *recorded_sets;
    struct vulkan_pipeline *pipelines;
    struct vulkan_sets *ring; /* at the newest */
    uint32_t ring_length;
} vulkan_form;

typedef struct bound_buffer {
    const gpuspv_param *param;
    const buffer_range *range;
    uint32_t binding; /* its place in the kernel's `bindings` */
    int64_t shift;    /* of the launch in progress: from its descriptor's offset to its start */
} bound_buffer;

/* A buffer's bit in `overwritten`. The last bit stands for all the rest. */
#define BUFFER_BIT(position) (UINT64_C(1) << MIN_OF(position, 63))

typedef struct vulkan_kernel {
    loaded_kernel base;
    uint32_t push_bytes, constant_count, constant_id_count, buffer_count, written_count;
    uint32_t *binding_of;     /* for each param */
    vulkan_binding *bindings; /* the plain form's, then that of the shifts */
    bound_buffer *buffers;    /* the written ones first */
    VkSpecializationMapEntry *constant_ids;
    vulkan_form plain, shifted;
    vulkan_pace pace;

    /* Of the launch in progress. The first three choose its pipeline. */
    vulkan_form *form;
    uint32_t *constants;  /* the values of `constant_ids` */
    uint64_t overwritten; /* the buffers that it only reads, but writes through another param */
    VkDescriptorBufferInfo *ranges;
} vulkan_kernel;

/* How many specialization constants a param has. Their ids start at its `offset`. */
static inline uint32_t constants_of(const gpuspv_param *param)
{
    if (!IS_NUMBER(param)) {
        return param->offset != 0;
    }
    return param->set == GPUSPV_SPECIALIZED ? (param->bytes + 3) / 4 : 0;
}

/* ---- gpuspv_vulkan_shader.c ---- */

bool gpuspv_vulkan_uses_subgroups(const gpuspv_variant *variant);
/* The name by which the driver knows the kernel. */
const char *gpuspv_vulkan_name(const vulkan_kernel *kernel);
/* Gives the SPIR-V for the launch in progress, whose words the caller frees. */
gpuspv_status gpuspv_vulkan_adapt(vulkan_context *vk, const vulkan_kernel *kernel,
                                  spirv_words *code);

/* ---- gpuspv_vulkan_foreign.c ---- */

/* Finishes loading a kernel from a `.spv` source. */
gpuspv_status gpuspv_vulkan_load_foreign(vulkan_context *vk, vulkan_kernel *kernel);
/* Fills in its buffers' `kernel->ranges`, or refuses a launch that would need a shift. */
gpuspv_status gpuspv_vulkan_place_foreign(vulkan_context *vk, vulkan_kernel *kernel);

/* ---- gpuspv_vulkan_shared.c ---- */

/* Refuses constants that give a kernel from a `.spv` source too much workgroup memory. */
gpuspv_status gpuspv_vulkan_check_shared(vulkan_context *vk, const vulkan_kernel *kernel);

/* ---- gpuspv_vulkan_layout.c ---- */

gpuspv_status gpuspv_vulkan_load_kernel(gpuspv_context *ctx, loaded_kernel *kernel);
void gpuspv_vulkan_unload_kernel(gpuspv_context *ctx, loaded_kernel *kernel);
/* Creates the layouts of `kernel->form`, unless it has them. */
gpuspv_status gpuspv_vulkan_lay_out(vulkan_context *vk, const vulkan_kernel *kernel);

/* ---- gpuspv_vulkan_pipeline.c ---- */

/* Finds the pipeline for the launch in progress, or creates it. */
gpuspv_status gpuspv_vulkan_choose_pipeline(vulkan_context *vk, vulkan_kernel *kernel);
/* Gives the chosen pipeline, for a command of the open batch. */
VkPipeline gpuspv_vulkan_use_pipeline(const vulkan_context *vk, const vulkan_kernel *kernel);
void gpuspv_vulkan_free_pipelines(vulkan_context *vk, vulkan_form *form);

/* ---- gpuspv_vulkan_descriptors.c ---- */

/* Gives descriptor sets that hold `kernel->ranges`. */
gpuspv_status gpuspv_vulkan_find_sets(vulkan_context *vk, vulkan_kernel *kernel,
                                      const VkDescriptorSet **handles);
void gpuspv_vulkan_free_sets(vulkan_form *form);

END_HIDDEN

#endif
