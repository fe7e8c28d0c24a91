/* Hand-written Vulkan for unified memory: one descriptor set, bound once for each batch. */
#include <string.h>

#include "engine.h"
#include "race.h"

static engine e;
static engine_buffer x, y, big;
static VkPipelineLayout layout;
static VkPipeline pipeline;
static VkDescriptorSet set;

static const struct {
    float a;
    int32_t sizes[2];
} push = {1.0f, {THREADS, THREADS}};

static VkDescriptorSetLayout make_set(void)
{
    const VkDescriptorType type = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER;
    const VkDescriptorSetLayoutBinding bindings[] = {
        {1, type, 1, VK_SHADER_STAGE_COMPUTE_BIT, NULL},
        {2, type, 1, VK_SHADER_STAGE_COMPUTE_BIT, NULL},
    };
    const VkDescriptorSetLayoutCreateInfo layout_info = {
        .sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
        .bindingCount = 2,
        .pBindings = bindings,
    };
    VkDescriptorSetLayout set_layout;
    engine_check(vkCreateDescriptorSetLayout(e.device, &layout_info, NULL, &set_layout));
    const VkDescriptorPoolCreateInfo pool_info = {
        .sType = VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO,
        .maxSets = 1,
        .poolSizeCount = 1,
        .pPoolSizes = &(VkDescriptorPoolSize){type, 2},
    };
    VkDescriptorSetAllocateInfo allocation = {
        .sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO,
        .descriptorSetCount = 1,
        .pSetLayouts = &set_layout,
    };
    engine_check(vkCreateDescriptorPool(e.device, &pool_info, NULL, &allocation.descriptorPool));
    engine_check(vkAllocateDescriptorSets(e.device, &allocation, &set));
    const VkDescriptorBufferInfo ranges[] = {{x.handle, 0, VK_WHOLE_SIZE},
                                             {y.handle, 0, VK_WHOLE_SIZE}};
    const VkWriteDescriptorSet write = {
        .sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
        .dstSet = set,
        .dstBinding = 1,
        .descriptorCount = 2,
        .descriptorType = type,
        .pBufferInfo = ranges,
    };
    vkUpdateDescriptorSets(e.device, 1, &write, 0, NULL);
    return set_layout;
}

void peer_start(const void *spirv, size_t bytes)
{
    e = engine_start((VkDeviceCreateInfo){.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO});
    x = engine_make_buffer(&e, THREADS * sizeof(float), ENGINE_MAPPED);
    y = engine_make_buffer(&e, THREADS * sizeof(float), ENGINE_MAPPED);
    big = engine_make_buffer(&e, BIG_BYTES, ENGINE_MAPPED);
    for (int i = 0; i < THREADS; i++) {
        ((float *)x.mapped)[i] = 1;
        ((float *)y.mapped)[i] = 0;
    }
    const VkDescriptorSetLayout set_layout = make_set();
    const VkPipelineLayoutCreateInfo layout_info = {
        .sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
        .setLayoutCount = 1,
        .pSetLayouts = &set_layout,
        .pushConstantRangeCount = 1,
        .pPushConstantRanges = &(VkPushConstantRange){VK_SHADER_STAGE_COMPUTE_BIT, 0, sizeof push},
    };
    engine_check(vkCreatePipelineLayout(e.device, &layout_info, NULL, &layout));
    const VkShaderModuleCreateInfo module_info = {
        .sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO, .codeSize = bytes, .pCode = spirv};
    VkComputePipelineCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
        .stage.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
        .stage.stage = VK_SHADER_STAGE_COMPUTE_BIT,
        .stage.pName = "saxpy",
        .layout = layout,
    };
    engine_check(vkCreateShaderModule(e.device, &module_info, NULL, &info.stage.module));
    engine_check(vkCreateComputePipelines(e.device, VK_NULL_HANDLE, 1, &info, NULL, &pipeline));
}

static void barrier(VkPipelineStageFlags stage, VkAccessFlags access)
{
    const VkMemoryBarrier memory = {VK_STRUCTURE_TYPE_MEMORY_BARRIER, NULL,
                                    VK_ACCESS_SHADER_WRITE_BIT, access};
    vkCmdPipelineBarrier(e.commands, VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT, stage, 0, 1, &memory, 0,
                         NULL, 0, NULL);
}

void peer_dispatch(int count)
{
    engine_begin(&e);
    vkCmdBindPipeline(e.commands, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline);
    vkCmdBindDescriptorSets(e.commands, VK_PIPELINE_BIND_POINT_COMPUTE, layout, 0, 1, &set, 0,
                            NULL);
    for (int i = 0; i < count; i++) {
        if (i > 0) {
            barrier(VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT,
                    VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_SHADER_WRITE_BIT);
        }
        vkCmdPushConstants(e.commands, layout, VK_SHADER_STAGE_COMPUTE_BIT, 0, sizeof push, &push);
        vkCmdDispatch(e.commands, 1, 1, 1);
    }
    barrier(VK_PIPELINE_STAGE_HOST_BIT, VK_ACCESS_HOST_READ_BIT);
    engine_end(&e);
    engine_run(&e);
}

void peer_round_trip(const void *from, void *to)
{
    memcpy(big.mapped, from, BIG_BYTES);
    memcpy(to, big.mapped, BIG_BYTES);
}

float peer_first_result(void)
{
    return *(float *)y.mapped;
}
