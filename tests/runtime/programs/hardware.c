/* Scenarios in which a CPU driver poses as hardware that no test machine has. */
#include "checks.h"
#include "gpuspv_opencl_api.h"
#include "gpuspv_vulkan_api.h"
#include "spy.h"

#define MIB ((VkDeviceSize)1 << 20)

static void *find_link(void *chain, VkStructureType type)
{
    VkBaseOutStructure *link = chain;
    while (link && link->sType != type) {
        link = link->pNext;
    }
    return link;
}

/* ---- Memory: the heaps of an AMD integrated GPU on Windows ---- */

enum {
    LOCAL = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT,
    MAPPED = VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT,
    CACHED = VK_MEMORY_PROPERTY_HOST_CACHED_BIT
};

static const VkPhysicalDeviceMemoryProperties apu = {
    4,
    {{LOCAL, 0}, {MAPPED, 1}, {LOCAL | MAPPED, 2}, {MAPPED | CACHED, 1}},
    3,
    {{256 * MIB, 1}, {600 * MIB, 0}, {256 * MIB, 1}},
};

static VkDeviceSize heap_use[3];

static struct allocation {
    VkDeviceMemory memory;
    uint32_t heap;
    VkDeviceSize bytes;
} allocations[100];

static size_t allocation_count;

POSE(void, vkGetPhysicalDeviceMemoryProperties, VkPhysicalDevice device,
     VkPhysicalDeviceMemoryProperties *memory)
{
    *memory = apu;
}

POSE(void, vkGetBufferMemoryRequirements, VkDevice device, VkBuffer buffer,
     VkMemoryRequirements *needs)
{
    real_vkGetBufferMemoryRequirements(device, buffer, needs);
    needs->memoryTypeBits = 0xf;
}

POSE(VkResult, vkAllocateMemory, VkDevice device, const VkMemoryAllocateInfo *info,
     const VkAllocationCallbacks *allocator, VkDeviceMemory *memory)
{
    const uint32_t heap = apu.memoryTypes[info->memoryTypeIndex].heapIndex;
    if (heap_use[heap] + info->allocationSize > apu.memoryHeaps[heap].size) {
        return VK_ERROR_OUT_OF_DEVICE_MEMORY;
    }
    VkMemoryAllocateInfo real = *info;
    real.memoryTypeIndex = 0;
    const VkResult result = real_vkAllocateMemory(device, &real, allocator, memory);
    allocations[allocation_count++] = (struct allocation){*memory, heap, info->allocationSize};
    heap_use[heap] += info->allocationSize;
    return result;
}

POSE(void, vkFreeMemory, VkDevice device, VkDeviceMemory memory,
     const VkAllocationCallbacks *allocator)
{
    for (struct allocation *each = allocations; each < allocations + allocation_count; each++) {
        if (each->memory == memory) {
            heap_use[each->heap] -= each->bytes;
            each->bytes = 0;
        }
    }
    real_vkFreeMemory(device, memory, allocator);
}

static gpuspv_buffer *marked_buffer(size_t mebibytes, int32_t mark)
{
    gpuspv_buffer *buffer;
    OK(gpuspv_alloc(ctx, mebibytes * MIB, &buffer));
    OK(gpuspv_write(ctx, buffer, 0, &mark, sizeof mark));
    return buffer;
}

static void small_heaps(void)
{
    USE(vkGetPhysicalDeviceMemoryProperties);
    USE(vkGetBufferMemoryRequirements);
    USE(vkAllocateMemory);
    USE(vkFreeMemory);
    open_device();
    heap_use[0] = 100 * MIB; /* Another program holds this much. */
    gpuspv_buffer *buffers[8], *none;
    for (int32_t i = 0; i < 8; i++) {
        buffers[i] = marked_buffer(100, i);
        EXPECT((heap_use[1] >= 100 * MIB) == (i >= 3));
    }
    FAILS(gpuspv_alloc(ctx, 200 * MIB, &none), GPUSPV_ERROR_MEMORY, "no memory");
    OK(demo_k_step(ctx, ONE, 1, buffers[2], 8, buffers[7], 8));
    EXPECT(element(buffers[7], 0) == 2 * 7 + 2);
    for (int32_t i = 0; i < 8; i++) {
        EXPECT(i == 7 || element(buffers[i], 0) == i);
        OK(gpuspv_free(ctx, buffers[i]));
    }
    EXPECT(element(marked_buffer(400, 5), 0) == 5); /* more than any local heap holds */
    marked_buffer(101, 0);
    EXPECT(heap_use[1] < 420 * MIB);
}

/* ---- Features and properties ---- */

/* Navi 21 adds floats atomically only in workgroup memory. */
POSE(void, vkGetPhysicalDeviceFeatures2, VkPhysicalDevice device, VkPhysicalDeviceFeatures2 *all)
{
    real_vkGetPhysicalDeviceFeatures2(device, all);
    VkPhysicalDeviceShaderAtomicFloatFeaturesEXT *atomics =
        find_link(all, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_ATOMIC_FLOAT_FEATURES_EXT);
    atomics->shaderBufferFloat32AtomicAdd = VK_FALSE;
}

static void workgroup_only_atomics(void)
{
    open_device();
    EXPECT(offers("AtomicFloat32AddEXT"));
    gpuspv_close(ctx);
    USE(vkGetPhysicalDeviceFeatures2);
    open_device();
    EXPECT(offers("shaderSharedFloat32AtomicAdd") && !offers("AtomicFloat32AddEXT"));
}

static VkBool32 dynamic_broadcast;

POSE(VkResult, vkCreateDevice, VkPhysicalDevice physical, const VkDeviceCreateInfo *info,
     const VkAllocationCallbacks *allocator, VkDevice *device)
{
    const VkPhysicalDeviceVulkan12Features *version =
        find_link((void *)info, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES);
    dynamic_broadcast = version && version->subgroupBroadcastDynamicId && version->shaderInt8;
    return real_vkCreateDevice(physical, info, allocator, device);
}

static void dynamic_broadcast_is_a_feature(void)
{
    USE(vkCreateDevice);
    open_device();
    EXPECT(offers("subgroupBroadcastDynamicId") && offers("Int8") && dynamic_broadcast);
    EXPECT(offers("SPV_KHR_maximal_reconvergence"));
    gpuspv_close(ctx);
    spy.api_version = VULKAN_VERSION(1, 1);
    open_device();
    EXPECT(!offers("subgroupBroadcastDynamicId") && offers("Int8") && !dynamic_broadcast);
}

static uint32_t vendor;

POSE(void, vkGetPhysicalDeviceProperties, VkPhysicalDevice device, VkPhysicalDeviceProperties *all)
{
    real_vkGetPhysicalDeviceProperties(device, all);
    all->vendorID = vendor;
}

/* MoltenVK reports a range of sizes, and no stage that can require one. */
POSE(void, vkGetPhysicalDeviceProperties2, VkPhysicalDevice device,
     VkPhysicalDeviceProperties2 *all)
{
    real_vkGetPhysicalDeviceProperties2(device, all);
    VkPhysicalDeviceSubgroupProperties *subgroups =
        find_link(all, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_PROPERTIES);
    VkPhysicalDeviceSubgroupSizeControlProperties *sizes =
        find_link(all, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_PROPERTIES);
    subgroups->subgroupSize = sizes->maxSubgroupSize = 32;
    sizes->minSubgroupSize = 4;
    sizes->requiredSubgroupSizeStages = 0;
}

static void moltenvk_subgroups(void)
{
    USE(vkGetPhysicalDeviceProperties);
    USE(vkGetPhysicalDeviceProperties2);
    vendor = 0x106b; /* Apple */
    open_device();
    EXPECT(gpuspv_device(ctx)->subgroup_sizes == 32);
    gpuspv_close(ctx);
    vendor = 0x8086; /* Intel, whose width depends on the kernel */
    open_device();
    EXPECT(gpuspv_device(ctx)->subgroup_sizes == 0);
}

/* ---- OpenCL ---- */

static const char *version, *extensions, *spirv_versions;
static cl_device_fp_config floats;
static char build_options[100];

POSE(cl_int, clGetDeviceInfo, cl_device_id device, cl_device_info name, size_t capacity,
     void *value, size_t *bytes)
{
    const char *text = name == CL_DEVICE_VERSION      ? version
                       : name == CL_DEVICE_EXTENSIONS ? extensions
                       : name == CL_DEVICE_IL_VERSION ? spirv_versions
                                                      : NULL;
    if (name == CL_DEVICE_SINGLE_FP_CONFIG) {
        memcpy(value, &floats, sizeof floats);
    } else if (!text) {
        return real_clGetDeviceInfo(device, name, capacity, value, bytes);
    } else if (value) {
        strcpy(value, text);
    } else {
        *bytes = strlen(text) + 1;
    }
    return CL_SUCCESS;
}

POSE(cl_int, clBuildProgram, cl_program program, cl_uint count, const cl_device_id *devices,
     const char *options, void (*notify)(cl_program, void *), void *user)
{
    strcpy(build_options, options);
    return real_clBuildProgram(program, count, devices, options, notify, user);
}

static void keep_device(const gpuspv_device_info *device, void *kept)
{
    *(gpuspv_device_info *)kept = *device;
}

static gpuspv_device_info described(void)
{
    gpuspv_device_info device;
    OK(gpuspv_list_devices(GPUSPV_API_OPENCL, keep_device, &device));
    return device;
}

static void opencl_2_0_subgroups(void)
{
    USE(clGetDeviceInfo);
    version = "OpenCL 2.0 Example";
    extensions = "cl_khr_il_program";
    EXPECT(described().spirv_version && !strstr(described().offers, "roups"));
    extensions = "cl_khr_il_program cl_khr_subgroups";
    EXPECT(strstr(described().offers, " Groups subgroups "));
}

static void opencl_spirv_versions(void)
{
    USE(clGetDeviceInfo);
    spirv_versions = "SPIR-V_1.2 SPIR-V_1.0 SPIR-V_1.1";
    EXPECT(described().spirv_version == 0x10200);
    spirv_versions = "SPIR-V_1.0";
    EXPECT(described().spirv_version == 0x10000);
    spirv_versions = ""; /* OpenCL 3.0 allows this. */
    FAILS(gpuspv_open(GPUSPV_API_OPENCL, &ctx), GPUSPV_ERROR_NO_DEVICE, "cannot run SPIR-V");
}

static void opencl_rounded_division(void)
{
    USE(clGetDeviceInfo);
    USE(clBuildProgram);
    open_device();
    expect_usable();
    EXPECT(!strstr(build_options, "rounded"));
    gpuspv_close(ctx);
    floats = CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT;
    open_device();
    expect_usable();
    EXPECT(strstr(build_options, "-cl-fp32-correctly-rounded-divide-sqrt"));
}

const scenario hardware_scenarios[] = {
    {"small_heaps", small_heaps},
    {"workgroup_only_atomics", workgroup_only_atomics},
    {"dynamic_broadcast_is_a_feature", dynamic_broadcast_is_a_feature},
    {"moltenvk_subgroups", moltenvk_subgroups},
    {"opencl_2_0_subgroups", opencl_2_0_subgroups},
    {"opencl_spirv_versions", opencl_spirv_versions},
    {"opencl_rounded_division", opencl_rounded_division},
    {NULL, NULL},
};
