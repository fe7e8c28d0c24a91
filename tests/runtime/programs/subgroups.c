/* Scenarios for what the runtime changes in a kernel that has subgroup ops. */
#include "checks.h"
#include "demo_subgroups.h"
#include "gpuspv_opencl_api.h"
#include "gpuspv_vulkan_api.h"
#include "spy.h"

/* Returns the first instruction with this opcode, and with this second operand unless that is 0. */
static const uint32_t *find(const uint32_t *words, size_t bytes, uint32_t opcode, uint32_t operand)
{
    for (const uint32_t *at = words + 5; at < words + bytes / 4; at += *at >> 16) {
        if ((*at & 0xffff) == opcode && (!operand || at[2] == operand)) {
            return at;
        }
    }
    return NULL;
}

static bool reconverges;

POSE(VkResult, vkCreateShaderModule, VkDevice device, const VkShaderModuleCreateInfo *info,
     const VkAllocationCallbacks *allocator, VkShaderModule *shader)
{
    reconverges = find(info->pCode, info->codeSize, 16 /* OpExecutionMode */, 6023) != NULL;
    return real_vkCreateShaderModule(device, info, allocator, shader);
}

POSE(void, vkGetPhysicalDeviceFeatures2, VkPhysicalDevice device, VkPhysicalDeviceFeatures2 *all)
{
    real_vkGetPhysicalDeviceFeatures2(device, all);
    for (VkBaseOutStructure *link = all->pNext; link; link = link->pNext) {
        if (link->sType ==
            VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_MAXIMAL_RECONVERGENCE_FEATURES_KHR) {
            ((VkPhysicalDeviceShaderMaximalReconvergenceFeaturesKHR *)link)
                ->shaderMaximalReconvergence = VK_FALSE;
        }
    }
}

/* The validation layer sees to it that the feature is enabled wherever the mode is used. */
static void reconvergence_follows_the_device(void)
{
    USE(vkCreateShaderModule);
    open_device();
    OK(demo_subgroups_m_ragged(ctx, ONE, counting(0, 16), 16));
    EXPECT(reconverges);
    expect_usable(); /* That kernel has no subgroup op. */
    EXPECT(!reconverges);
    gpuspv_close(ctx);
    USE(vkGetPhysicalDeviceFeatures2);
    open_device();
    reconverges = true;
    OK(demo_subgroups_m_ragged(ctx, ONE, counting(0, 16), 16));
    EXPECT(!reconverges);
}

static cl_device_type device_type;
static uint32_t is_gpu;

POSE(cl_int, clGetDeviceInfo, cl_device_id device, cl_device_info name, size_t capacity,
     void *value, size_t *bytes)
{
    if (name == CL_DEVICE_TYPE) {
        memcpy(value, &device_type, sizeof device_type);
        return CL_SUCCESS;
    }
    return real_clGetDeviceInfo(device, name, capacity, value, bytes);
}

/* The real driver cannot run the form for GPUs, so it gets neither. */
POSE(cl_program, clCreateProgramWithIL, cl_context context, const void *code, size_t bytes,
     cl_int *result)
{
    is_gpu = find(code, bytes, 50 /* OpSpecConstant */, 0)[3];
    *result = CL_INVALID_VALUE;
    return NULL;
}

static void only_gpus_let_subgroups_part(void)
{
    USE(clGetDeviceInfo);
    USE(clCreateProgramWithIL);
    for (uint32_t expected = 0; expected <= 1; expected++) {
        device_type = expected ? CL_DEVICE_TYPE_GPU : CL_DEVICE_TYPE_CPU;
        is_gpu = 2;
        gpuspv_close(ctx);
        open_device();
        EXPECT(demo_subgroups_m_ragged(ctx, ONE, counting(0, 16), 16) != GPUSPV_OK);
        EXPECT(is_gpu == expected);
    }
}

const scenario subgroup_scenarios[] = {
    {"reconvergence_follows_the_device", reconvergence_follows_the_device},
    {"only_gpus_let_subgroups_part", only_gpus_let_subgroups_part},
    {NULL, NULL},
};
