/* The Vulkan back end: the instance, and opening or adopting a device. */
#include "gpuspv_vulkan.h"

#define NO_FAMILY UINT32_MAX

gpuspv_status gpuspv_vulkan_check(vulkan_context *vk, const char *call, VkResult result)
{
    gpuspv_context *ctx = &vk->base;
    switch (result) {
    case VK_SUCCESS:
    case VK_INCOMPLETE:
        return GPUSPV_OK;
    case VK_ERROR_OUT_OF_HOST_MEMORY:
        return gpuspv_fail(ctx, GPUSPV_ERROR_MEMORY, "%s failed: out of host memory", call);
    case VK_ERROR_OUT_OF_DEVICE_MEMORY:
        return gpuspv_fail(ctx, GPUSPV_ERROR_MEMORY, "%s failed: out of device memory", call);
    case VK_ERROR_INCOMPATIBLE_DRIVER:
        return gpuspv_fail(ctx, GPUSPV_ERROR_NO_DEVICE, "the loader found no driver");
    case VK_ERROR_DEVICE_LOST:
        gpuspv_fail(ctx, GPUSPV_ERROR_DEVICE, "%s failed: the device is lost", call);
        return gpuspv_lose_if_failed(ctx, GPUSPV_ERROR_DEVICE);
    default:
        return gpuspv_fail(ctx, GPUSPV_ERROR_DEVICE, "%s failed with VkResult %d", call,
                           (int)result);
    }
}

static gpuspv_status check_loaded(vulkan_context *vk, const char *missing)
{
    if (missing) {
        return gpuspv_fail(&vk->base, GPUSPV_ERROR_NO_DEVICE, "the loader lacks %s", missing);
    }
    return GPUSPV_OK;
}

/* Used where `missing`, `get` and `owner` are defined. */
#define LOAD(name, required)                      \
    vk->api.name = (PFN_##name)get(owner, #name); \
    missing = (required) && !vk->api.name ? #name : missing;

static gpuspv_status load_global_functions(vulkan_context *vk)
{
    void *library;
    TRY(gpuspv_open_loader(&vk->base, &library));
    const PFN_vkGetInstanceProcAddr get =
        (PFN_vkGetInstanceProcAddr)gpuspv_symbol(library, "vkGetInstanceProcAddr");
    const VkInstance owner = NULL;
    const char *missing = NULL;
    TRY(check_loaded(vk, get ? NULL : "vkGetInstanceProcAddr"));
    vk->api.vkGetInstanceProcAddr = get;
    VULKAN_GLOBAL_FUNCTIONS(LOAD)
    return check_loaded(vk, missing);
}

static gpuspv_status load_instance_functions(vulkan_context *vk)
{
    const PFN_vkGetInstanceProcAddr get = vk->api.vkGetInstanceProcAddr;
    const VkInstance owner = vk->instance;
    const char *missing = NULL;
    VULKAN_INSTANCE_FUNCTIONS(LOAD)
    return check_loaded(vk, missing);
}

static gpuspv_status load_device_functions(vulkan_context *vk)
{
    const PFN_vkGetDeviceProcAddr get = vk->api.vkGetDeviceProcAddr;
    const VkDevice owner = vk->device;
    const char *missing = NULL;
    VULKAN_DEVICE_FUNCTIONS(LOAD)
    return check_loaded(vk, missing);
}

/* Loaders hide MoltenVK and its like from applications that do not ask for them. */
static gpuspv_status ask_for_portability(vulkan_context *vk, VkInstanceCreateInfo *info)
{
    static const char *const name = "VK_KHR_portability_enumeration";
    uint32_t count = 0;
    TRY(VULKAN_CALL(vk, vkEnumerateInstanceExtensionProperties, NULL, &count, NULL));
    VkExtensionProperties *extensions = calloc(count + 1, sizeof *extensions);
    if (!extensions) {
        return gpuspv_out_of_memory(&vk->base);
    }
    const gpuspv_status status =
        VULKAN_CALL(vk, vkEnumerateInstanceExtensionProperties, NULL, &count, extensions);
    for (uint32_t i = 0; status == GPUSPV_OK && i < count; i++) {
        if (strcmp(extensions[i].extensionName, name) == 0) {
            info->flags = VK_INSTANCE_CREATE_ENUMERATE_PORTABILITY_BIT_KHR;
            info->enabledExtensionCount = 1;
            info->ppEnabledExtensionNames = &name;
        }
    }
    free(extensions);
    return status;
}

static gpuspv_status create_instance(vulkan_context *vk)
{
    uint32_t version = VULKAN_VERSION(1, 0);
    if (vk->api.vkEnumerateInstanceVersion) {
        TRY(VULKAN_CALL(vk, vkEnumerateInstanceVersion, &version));
    }
    vk->instance_version = MIN_OF(version, VULKAN_VERSION(1, 4));
    const VkApplicationInfo application = {
        .sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
        .pEngineName = "gpuspv",
        .apiVersion = vk->instance_version,
    };
    VkInstanceCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
        .pApplicationInfo = &application,
    };
    TRY(ask_for_portability(vk, &info));
    /* A failed call leaves its output undefined, here and for every other object. */
    VkInstance instance;
    TRY(VULKAN_CALL(vk, vkCreateInstance, &info, NULL, &instance));
    vk->instance = instance;
    return load_instance_functions(vk);
}

static gpuspv_status connect_to_loader(gpuspv_context *ctx)
{
    vulkan_context *vk = (vulkan_context *)ctx;
    uint32_t *device_count = &ctx->device_count;
    TRY(load_global_functions(vk));
    TRY(create_instance(vk));
    const VkResult result = vk->api.vkEnumeratePhysicalDevices(vk->instance, device_count, NULL);
    if (result == VK_ERROR_INITIALIZATION_FAILED) {
        *device_count = 0; /* This is how loaders say that their drivers found no hardware. */
        return GPUSPV_OK;
    }
    TRY(gpuspv_vulkan_check(vk, "vkEnumeratePhysicalDevices", result));
    vk->physical_devices = calloc(*device_count + 1, sizeof *vk->physical_devices);
    if (!vk->physical_devices) {
        return gpuspv_out_of_memory(ctx);
    }
    return VULKAN_CALL(vk, vkEnumeratePhysicalDevices, vk->instance, device_count,
                       vk->physical_devices);
}

/* Gives the first family from `start` on that supports compute, and so transfers too. */
static uint32_t compute_family(vulkan_context *vk, VkPhysicalDevice physical, uint32_t start)
{
    VkQueueFamilyProperties families[VULKAN_FAMILIES];
    uint32_t count = COUNT_OF(families);
    vk->api.vkGetPhysicalDeviceQueueFamilyProperties(physical, &count, families);
    for (uint32_t i = start; i < count; i++) {
        if (families[i].queueFlags & VK_QUEUE_COMPUTE_BIT) {
            return i;
        }
    }
    return NO_FAMILY;
}

static gpuspv_status describe(gpuspv_context *ctx, gpuspv_device_info *device)
{
    vulkan_context *vk = (vulkan_context *)ctx;
    const VkPhysicalDevice physical = vk->physical_devices[device->index];
    TRY(gpuspv_vulkan_describe(vk, physical, NULL, device));
    if (compute_family(vk, physical, 0) == NO_FAMILY) {
        device->spirv_version = 0;
    }
    return GPUSPV_OK;
}

static gpuspv_status start(gpuspv_context *ctx)
{
    vulkan_context *vk = (vulkan_context *)ctx;
    vk->physical_device = vk->physical_devices[ctx->device.index];
    const uint32_t family = compute_family(vk, vk->physical_device, 0);
    TRY(gpuspv_vulkan_create_device(vk, family));
    TRY(load_device_functions(vk));
    vk->api.vkGetDeviceQueue(vk->device, family, 0, &vk->queue);
    return gpuspv_vulkan_start_queue(vk, family);
}

static void stop(gpuspv_context *ctx)
{
    vulkan_context *vk = (vulkan_context *)ctx;
    gpuspv_vulkan_stop_queue(vk);
    gpuspv_vulkan_stop_timing(vk);
    gpuspv_vulkan_free_pools(vk, vk->pools);
    gpuspv_vulkan_free_slabs(vk, vk->slabs);
    if (!vk->adopted && vk->api.vkDestroyDevice) {
        vk->api.vkDestroyDevice(vk->device, NULL);
    }
    if (!vk->adopted && vk->api.vkDestroyInstance) {
        vk->api.vkDestroyInstance(vk->instance, NULL);
    }
    free(vk->physical_devices);
}

static gpuspv_status adopt(vulkan_context *vk, const gpuspv_vulkan_device *given)
{
    static const VkDeviceCreateInfo nothing = {.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO};
    vk->adopted = true;
    vk->instance_version = MAX_OF(given->api_version, VULKAN_VERSION(1, 0));
    vk->instance = given->instance;
    vk->physical_device = given->physical_device;
    vk->device = given->device;
    TRY(load_global_functions(vk));
    TRY(load_instance_functions(vk));
    TRY(load_device_functions(vk));
    const uint32_t family = given->queue_family;
    if (family == NO_FAMILY || compute_family(vk, vk->physical_device, family) != family) {
        return REFUSE(&vk->base, "gpuspv_vulkan_adopt: queue family %" PRIu32 " has no compute",
                      family);
    }
    TRY(gpuspv_vulkan_describe(vk, vk->physical_device,
                               given->create_info ? given->create_info : &nothing,
                               &vk->base.device));
    gpuspv_separate_llvms();
    vk->queue = given->queue;
    return gpuspv_vulkan_start_queue(vk, family);
}

gpuspv_status gpuspv_vulkan_adopt(const gpuspv_vulkan_device *device, const gpuspv_options *options,
                                  gpuspv_context **ctx)
{
    if (ctx) {
        *ctx = NULL;
    }
    if (!ctx || !device || !device->instance || !device->physical_device || !device->device ||
        !device->queue) {
        return REFUSE(NULL, "gpuspv_vulkan_adopt: an argument or a handle is null");
    }
    gpuspv_options resolved;
    gpuspv_context *made;
    TRY(gpuspv_resolve_options(options, &resolved));
    TRY(gpuspv_create(&gpuspv_vulkan_backend, &resolved, &made));
    return gpuspv_finish_opening(made, adopt((vulkan_context *)made, device), &resolved, ctx);
}

const backend gpuspv_vulkan_backend = {
    .api = GPUSPV_API_VULKAN,
    .context_bytes = sizeof(vulkan_context),
    .buffer_bytes = sizeof(vulkan_buffer),
    .launcher = &gpuspv_vulkan_launcher,
    .connect = connect_to_loader,
    .describe = describe,
    .start = start,
    .drain = gpuspv_vulkan_drain,
    .stop = stop,
    .alloc = gpuspv_vulkan_alloc,
    .release = gpuspv_vulkan_release,
    .write = gpuspv_vulkan_write,
    .read = gpuspv_vulkan_read,
    .copy = gpuspv_vulkan_copy,
    .fill = gpuspv_vulkan_fill,
    .flush = gpuspv_vulkan_flush,
    .wait = gpuspv_vulkan_wait,
    .enable_timing = gpuspv_vulkan_enable_timing,
    .begin_interval = gpuspv_vulkan_begin_interval,
    .end_interval = gpuspv_vulkan_end_interval,
    .set_recording = gpuspv_vulkan_set_recording,
};
