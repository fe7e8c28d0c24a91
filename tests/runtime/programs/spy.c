/* Linked with --wrap for dlsym and the heap. The test writes spy_functions.h, which has a
 * WRAP_... line for each function in the runtime's generated declarations. */
#include "spy.h"

#include <string.h>

#include "gpuspv_opencl_api.h"
#include "gpuspv_vulkan_api.h"

_Thread_local spy_state spy;

static bool fails(const char *function)
{
    const bool named = spy.failing && strcmp(spy.failing, function) == 0;
    if (named || (spy.countdown > 0 && --spy.countdown == 0)) {
        spy.failed = function;
        return true;
    }
    return false;
}

/* ---- The heap ---- */

void *__real_malloc(size_t bytes);
void *__real_calloc(size_t count, size_t bytes);
void *__real_realloc(void *block, size_t bytes);
void __real_free(void *block);

static bool heap_fails(const char *function, bool is_new)
{
    spy.heap_calls++;
    const bool failed = fails(function);
    spy.live_blocks += is_new && !failed;
    return failed;
}

void *__wrap_malloc(size_t bytes)
{
    return heap_fails("malloc", true) ? NULL : __real_malloc(bytes);
}

void *__wrap_calloc(size_t count, size_t bytes)
{
    return heap_fails("calloc", true) ? NULL : __real_calloc(count, bytes);
}

void *__wrap_realloc(void *block, size_t bytes)
{
    return heap_fails("realloc", !block) ? NULL : __real_realloc(block, bytes);
}

void __wrap_free(void *block)
{
    spy.live_blocks -= block != NULL;
    __real_free(block);
}

/* ---- The drivers ---- */

#define STATE(name)                              \
    static _Thread_local PFN_##name real_##name; \
    static _Thread_local long calls_##name;

#define WRAP_PLAIN(type, name, parameters, arguments) \
    STATE(name)                                       \
    static type spy_##name parameters                 \
    {                                                 \
        calls_##name++;                               \
        return real_##name arguments;                 \
    }

#define WRAP_VOID(type, name, parameters, arguments) \
    STATE(name)                                      \
    static void spy_##name parameters                \
    {                                                \
        calls_##name++;                              \
        real_##name arguments;                       \
    }

#define WRAP_VULKAN(type, name, parameters, arguments)                              \
    STATE(name)                                                                     \
    static VkResult spy_##name parameters                                           \
    {                                                                               \
        calls_##name++;                                                             \
        const VkResult failure = spy.code ? spy.code : VK_ERROR_OUT_OF_HOST_MEMORY; \
        return fails(#name) ? failure : real_##name arguments;                      \
    }

static int references_taken(const char *function)
{
    return strstr(function, "Retain") || strstr(function, "Enqueue");
}

#define WRAP_OPENCL(type, name, parameters, arguments)                            \
    STATE(name)                                                                   \
    static cl_int spy_##name parameters                                           \
    {                                                                             \
        calls_##name++;                                                           \
        if (fails(#name)) {                                                       \
            return spy.code ? spy.code : CL_OUT_OF_HOST_MEMORY;                   \
        }                                                                         \
        const cl_int code = real_##name arguments;                                \
        spy.live_opencl_objects += code == CL_SUCCESS && references_taken(#name); \
        return code;                                                              \
    }

#define WRAP_RELEASE(type, name, parameters, arguments) \
    STATE(name)                                         \
    static cl_int spy_##name parameters                 \
    {                                                   \
        calls_##name++;                                 \
        spy.live_opencl_objects--;                      \
        return real_##name arguments;                   \
    }

#define WRAP_CREATE(type, name, parameters, arguments)                      \
    STATE(name)                                                             \
    static type spy_##name parameters                                       \
    {                                                                       \
        calls_##name++;                                                     \
        if (fails(#name)) {                                                 \
            if (errcode_ret) {                                              \
                *errcode_ret = spy.code ? spy.code : CL_OUT_OF_HOST_MEMORY; \
            }                                                               \
            return NULL;                                                    \
        }                                                                   \
        const type object = real_##name arguments;                          \
        spy.live_opencl_objects += object != NULL;                          \
        return object;                                                      \
    }

#include "spy_functions.h"

#define ALL_FUNCTIONS(X)         \
    VULKAN_GLOBAL_FUNCTIONS(X)   \
    VULKAN_INSTANCE_FUNCTIONS(X) \
    VULKAN_DEVICE_FUNCTIONS(X)   \
    OPENCL_FUNCTIONS(X)

long spy_calls(const char *function)
{
#define CALLS(name, required) strcmp(function, #name) == 0 ? calls_##name:
    return ALL_FUNCTIONS(CALLS) - 1;
}

/* ---- Other hardware ---- */

static _Thread_local int devices_described;

static VkResult pose_devices(VkInstance instance, uint32_t *count, VkPhysicalDevice *devices)
{
    const VkResult result = spy_vkEnumeratePhysicalDevices(instance, count, devices);
    if (spy.second_device && result == VK_SUCCESS) {
        if (devices) {
            devices[1] = devices[0];
        }
        *count = 2;
        devices_described = 0;
    }
    return result;
}

static void pose_properties(VkPhysicalDevice device, VkPhysicalDeviceProperties *properties)
{
    spy_vkGetPhysicalDeviceProperties(device, properties);
    if (spy.discrete) {
        properties->deviceType = VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU;
    }
    if (spy.second_device && devices_described++ > 0) {
        properties->deviceType = VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU;
        strcpy(properties->deviceName, "Posing GPU");
    }
    if (spy.max_allocations) {
        properties->limits.maxMemoryAllocationCount = spy.max_allocations;
    }
}

static VkResult pose_version(uint32_t *version)
{
    const VkResult result = spy_vkEnumerateInstanceVersion(version);
    *version = spy.api_version ? spy.api_version : *version;
    return result;
}

static VkResult watch_pipeline(VkDevice device, VkPipelineCache cache, uint32_t count,
                               const VkComputePipelineCreateInfo *info,
                               const VkAllocationCallbacks *allocator, VkPipeline *pipeline)
{
    const VkPipelineShaderStageRequiredSubgroupSizeCreateInfo *size = info->stage.pNext;
    spy.pinned_subgroup_size = size ? size->requiredSubgroupSize : 0;
    return spy_vkCreateComputePipelines(device, cache, count, info, allocator, pipeline);
}

static struct {
    const char *function;
    spy_function *replacement, **original;
} replaced[8];

static size_t replaced_count;

void spy_replace(const char *function, spy_function *replacement, spy_function **original)
{
    replaced[replaced_count].function = function;
    replaced[replaced_count].replacement = replacement;
    replaced[replaced_count++].original = original;
}

static PFN_vkVoidFunction stand_in(const char *function, PFN_vkVoidFunction real);

static PFN_vkVoidFunction instance_function(VkInstance instance, const char *function)
{
    return stand_in(function, spy_vkGetInstanceProcAddr(instance, function));
}

static PFN_vkVoidFunction device_function(VkDevice device, const char *function)
{
    return stand_in(function, spy_vkGetDeviceProcAddr(device, function));
}

static PFN_vkVoidFunction stand_in(const char *function, PFN_vkVoidFunction real)
{
    PFN_vkVoidFunction result = real;
#define COUNTED(name, required)                  \
    if (real && strcmp(function, #name) == 0) {  \
        real_##name = (PFN_##name)real;          \
        result = (PFN_vkVoidFunction)spy_##name; \
    }
#define REPLACED(name, replacement)               \
    if (real && strcmp(function, #name) == 0) {   \
        result = (PFN_vkVoidFunction)replacement; \
    }
    ALL_FUNCTIONS(COUNTED)
    REPLACED(vkGetInstanceProcAddr, instance_function)
    REPLACED(vkGetDeviceProcAddr, device_function)
    REPLACED(vkEnumerateInstanceVersion, pose_version)
    REPLACED(vkEnumeratePhysicalDevices, pose_devices)
    REPLACED(vkGetPhysicalDeviceProperties, pose_properties)
    REPLACED(vkCreateComputePipelines, watch_pipeline)
    for (size_t i = 0; real && i < replaced_count; i++) {
        if (strcmp(function, replaced[i].function) == 0) {
            *replaced[i].original = result;
            result = replaced[i].replacement;
        }
    }
    return result;
}

PFN_vkVoidFunction __real_dlsym(void *library, const char *function);

PFN_vkVoidFunction __wrap_dlsym(void *library, const char *function)
{
    return stand_in(function, __real_dlsym(library, function));
}
