/* What a Vulkan device offers, and creating one with all of that enabled.
 *
 * Libraries can be loaded after a context opens, so its device gets every feature that a kernel
 * could need. None of them slows a kernel that does not use it. */
#include "gpuspv_vulkan_features.h"

#include <stdio.h>

#define FEATURE_AT(structs, offset) (*(VkBool32 *)((char *)(structs) + (offset)))

enum {
    VENDOR_AMD = 0x1002,
    VENDOR_INTEL = 0x8086
};

/* Vulkan states no limit on a thread's private memory, but these drivers end the process beyond
 * one. Lavapipe's compiler takes 65,535 elements; SwiftShader's takes 512 KiB for four lanes. */
static const struct {
    const char *device;
    uint64_t bytes;
} private_memory_rows[] = {
    {"llvmpipe", 4 * 65535},
    {"SwiftShader", 125 << 10},
};

/* What a device supports, or what the application has enabled of that. */
typedef struct device_support {
    VkPhysicalDevice physical;
    uint32_t minor; /* of the Vulkan version that both instance and device have */
    bool has[COUNT_OF(extension_rows)];
    feature_structs features;
} device_support;

static void note_extension(device_support *found, const char *name)
{
    const size_t usable = found->minor >= 1 ? COUNT_OF(extension_rows) : 1;
    for (size_t i = 0; i < usable; i++) {
        found->has[i] = found->has[i] || strcmp(extension_rows[i].name, name) == 0;
    }
}

static bool has_extension(const device_support *found, const char *name)
{
    for (size_t i = 0; i < COUNT_OF(extension_rows); i++) {
        if (strcmp(extension_rows[i].name, name) == 0) {
            return found->has[i];
        }
    }
    return false;
}

static void query_version(vulkan_context *vk, VkPhysicalDevice physical, device_support *found)
{
    vk->api.vkGetPhysicalDeviceProperties(physical, &vk->properties);
    const uint32_t version = MIN_OF(vk->properties.apiVersion, vk->instance_version);
    *found = (device_support){.physical = physical, .minor = VULKAN_MINOR(version)};
    for (size_t i = 0; i < COUNT_OF(extension_rows); i++) {
        found->has[i] = found->minor >= extension_rows[i].core_since;
    }
}

/* Links, behind `core`, just the structs that this device knows. Only Vulkan 1.2's own struct has
 * subgroupBroadcastDynamicId, and it may not stand beside those that it took in. */
static void chain_features(const device_support *found, feature_structs *features)
{
    features->core.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2;
    if (found->minor >= 2) {
        features->v12.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES;
        features->core.pNext = &features->v12;
    }
    for (size_t i = 0; i < COUNT_OF(extension_rows); i++) {
        const feature_struct *row = &extension_rows[i].features;
        const bool taken_in = found->minor >= 2 && extension_rows[i].core_since == 2;
        if (found->has[i] && row->bytes && !taken_in) {
            char *link = (char *)features + row->offset;
            const VkBaseOutStructure head = {row->type, features->core.pNext};
            memcpy(link, &head, sizeof head);
            features->core.pNext = link;
        }
    }
}

static void merge_twins(feature_structs *features)
{
    for (size_t i = 0; i < COUNT_OF(feature_rows); i++) {
        FEATURE_AT(features, feature_rows[i].offset) |=
            FEATURE_AT(features, feature_rows[i].twin_offset);
    }
}

static gpuspv_status query_supported(vulkan_context *vk, device_support *found)
{
    uint32_t count = 0;
    TRY(VULKAN_CALL(vk, vkEnumerateDeviceExtensionProperties, found->physical, NULL, &count, NULL));
    VkExtensionProperties *extensions = calloc(count + 1, sizeof *extensions);
    if (!extensions) {
        return gpuspv_out_of_memory(&vk->base);
    }
    const gpuspv_status status = VULKAN_CALL(vk, vkEnumerateDeviceExtensionProperties,
                                             found->physical, NULL, &count, extensions);
    for (uint32_t i = 0; status == GPUSPV_OK && i < count; i++) {
        note_extension(found, extensions[i].extensionName);
    }
    free(extensions);
    TRY(status);

    feature_structs *features = &found->features;
    if (found->minor == 0) {
        vk->api.vkGetPhysicalDeviceFeatures(found->physical, &features->core.features);
        return GPUSPV_OK;
    }
    chain_features(found, features);
    vk->api.vkGetPhysicalDeviceFeatures2(found->physical, &features->core);
    merge_twins(features);
    /* Enabling the model without this would forbid every kernel's device-scope atomics. */
    if (!features->memory_model.vulkanMemoryModelDeviceScope) {
        features->memory_model.vulkanMemoryModel = VK_FALSE;
    }
    return GPUSPV_OK;
}

static void copy_if_same(device_support *found, const feature_struct *row, VkStructureType type,
                         const void *link)
{
    if (row->bytes && row->type == type) {
        memcpy((char *)&found->features + row->offset, link, row->bytes);
    }
}

static void read_enabled(const VkDeviceCreateInfo *info, device_support *found)
{
    for (uint32_t i = 0; i < info->enabledExtensionCount; i++) {
        note_extension(found, info->ppEnabledExtensionNames[i]);
    }
    if (info->pEnabledFeatures) {
        found->features.core.features = *info->pEnabledFeatures;
    }
    VkBaseOutStructure head;
    for (const void *link = info->pNext; link; link = head.pNext) {
        memcpy(&head, link, sizeof head);
        for (size_t i = 0; i < COUNT_OF(extension_rows); i++) {
            copy_if_same(found, &extension_rows[i].features, head.sType, link);
        }
        for (size_t i = 0; i < COUNT_OF(version_structs); i++) {
            copy_if_same(found, &version_structs[i], head.sType, link);
        }
    }
    merge_twins(&found->features);
}

static gpuspv_device_kind kind_of(VkPhysicalDeviceType type)
{
    switch (type) {
    case VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU:
        return GPUSPV_DEVICE_DISCRETE_GPU;
    case VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU:
        return GPUSPV_DEVICE_INTEGRATED_GPU;
    case VK_PHYSICAL_DEVICE_TYPE_CPU:
        return GPUSPV_DEVICE_CPU;
    default:
        return GPUSPV_DEVICE_OTHER;
    }
}

static void describe_limits(vulkan_context *vk, const device_support *found,
                            gpuspv_device_info *device)
{
    const VkPhysicalDeviceLimits *limits = &vk->properties.limits;
    memcpy(device->max_grid, limits->maxComputeWorkGroupCount, sizeof device->max_grid);
    memcpy(device->max_block, limits->maxComputeWorkGroupSize, sizeof device->max_block);
    device->max_threads = limits->maxComputeWorkGroupInvocations;
    device->max_workgroup_memory = limits->maxComputeSharedMemorySize;
    device->max_buffers =
        MIN_OF(limits->maxPerStageDescriptorStorageBuffers, limits->maxDescriptorSetStorageBuffers);
    device->max_buffers = MIN_OF(device->max_buffers, limits->maxPerStageResources);
    device->max_sets = limits->maxBoundDescriptorSets;
    device->max_memref = limits->maxStorageBufferRange / 4 * 4;

    vk->api.vkGetPhysicalDeviceMemoryProperties(found->physical, &vk->memory);
    for (uint32_t i = 0; i < vk->memory.memoryHeapCount; i++) {
        device->max_allocation = MAX_OF(device->max_allocation, vk->memory.memoryHeaps[i].size);
    }
    device->max_private_memory = UINT64_MAX;
    for (size_t i = 0; i < COUNT_OF(private_memory_rows); i++) {
        if (strstr(device->name, private_memory_rows[i].device)) {
            device->max_private_memory = private_memory_rows[i].bytes;
        }
    }
}

#define OFFER_IF_SET(name) gpuspv_offer(device, floats->name ? #name : "")
#define OFFER_WIDTHS(mode) \
    (OFFER_IF_SET(mode##Float16), OFFER_IF_SET(mode##Float32), OFFER_IF_SET(mode##Float64))

static void offer_float_controls(const VkPhysicalDeviceFloatControlsProperties *floats,
                                 gpuspv_device_info *device)
{
    OFFER_WIDTHS(shaderDenormFlushToZero);
    OFFER_WIDTHS(shaderDenormPreserve);
    OFFER_WIDTHS(shaderRoundingModeRTE);
    OFFER_WIDTHS(shaderRoundingModeRTZ);
    if (floats->shaderSignedZeroInfNanPreserveFloat16) {
        gpuspv_offer(device, "SignedZeroInfNanPreserve shaderSignedZeroInfNanPreserveFloat16");
    }
    if (floats->shaderSignedZeroInfNanPreserveFloat32) {
        gpuspv_offer(device, "SignedZeroInfNanPreserve shaderSignedZeroInfNanPreserveFloat32");
    }
    if (floats->shaderSignedZeroInfNanPreserveFloat64) {
        gpuspv_offer(device, "SignedZeroInfNanPreserve shaderSignedZeroInfNanPreserveFloat64");
    }
}

/* For a device that cannot be asked for a size. MoltenVK reports a range for Apple's GPUs only
 * because Metal states no minimum; they always run 32 lanes. AMD's and Intel's really do vary. */
static bool has_one_subgroup_size(const vulkan_context *vk,
                                  const VkPhysicalDeviceSubgroupSizeControlProperties *sizes)
{
    const uint32_t vendor = vk->properties.vendorID;
    return sizes->minSubgroupSize == sizes->maxSubgroupSize ||
           (!sizes->requiredSubgroupSizeStages && vendor != VENDOR_AMD && vendor != VENDOR_INTEL);
}

/* Describes what only Vulkan 1.1 and later can tell. */
static void describe_properties(vulkan_context *vk, const device_support *found,
                                gpuspv_device_info *device)
{
    VkPhysicalDeviceMaintenance3Properties allocations = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_3_PROPERTIES};
    VkPhysicalDeviceSubgroupProperties subgroups = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_PROPERTIES, .pNext = &allocations};
    VkPhysicalDeviceProperties2 all = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2,
                                       .pNext = &subgroups};
    VkPhysicalDeviceFloatControlsProperties floats = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FLOAT_CONTROLS_PROPERTIES};
    VkPhysicalDeviceSubgroupSizeControlProperties sizes = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_PROPERTIES};
    VkPhysicalDeviceMaintenance4Properties buffers = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_4_PROPERTIES,
        .maxBufferSize = UINT64_MAX};
    if (has_extension(found, "VK_KHR_shader_float_controls")) {
        floats.pNext = all.pNext;
        all.pNext = &floats;
    }
    if (has_extension(found, "VK_EXT_subgroup_size_control")) {
        sizes.pNext = all.pNext;
        all.pNext = &sizes;
    }
    if (has_extension(found, "VK_KHR_maintenance4")) {
        buffers.pNext = all.pNext;
        all.pNext = &buffers;
    }
    vk->api.vkGetPhysicalDeviceProperties2(found->physical, &all);

    device->max_allocation = MIN_OF(device->max_allocation, allocations.maxMemoryAllocationSize);
    device->max_allocation = MIN_OF(device->max_allocation, buffers.maxBufferSize);
    offer_float_controls(&floats, device);
    vk->float_controls = floats;
    vk->float_controls.pNext = NULL;
    for (size_t i = 0; i < COUNT_OF(subgroup_rows); i++) {
        if ((subgroups.supportedStages & VK_SHADER_STAGE_COMPUTE_BIT) &&
            (subgroups.supportedOperations & subgroup_rows[i].bit)) {
            gpuspv_offer(device, subgroup_rows[i].offers);
        }
    }
    device->subgroup_size = subgroups.subgroupSize;
    vk->largest_subgroup = MAX_OF(sizes.maxSubgroupSize, subgroups.subgroupSize);
    if (found->features.size_control.subgroupSizeControl &&
        (sizes.requiredSubgroupSizeStages & VK_SHADER_STAGE_COMPUTE_BIT)) {
        vk->max_subgroups = sizes.maxComputeWorkgroupSubgroups;
        device->subgroup_sizes = 2 * sizes.maxSubgroupSize - sizes.minSubgroupSize;
    } else if (has_one_subgroup_size(vk, &sizes)) {
        device->subgroup_sizes = subgroups.subgroupSize;
    }
}

static const char *component_name(VkComponentTypeKHR type)
{
    return (uint32_t)type < COUNT_OF(component_names) ? component_names[type] : "?";
}

/* For kernels that load or store a matrix, whatever they multiply. MLIR's integers have no sign. */
static void offer_operand(gpuspv_device_info *device, char use, uint32_t rows, uint32_t columns,
                          VkComponentTypeKHR type)
{
    char name[64];
    const char *element = component_name(type);
    snprintf(name, sizeof name, "matrix%c:%" PRIu32 "x%" PRIu32 ":%c%s", use, rows, columns,
             element[0] == 'u' ? 'i' : element[0], element + 1);
    gpuspv_offer(device, name);
}

static gpuspv_status offer_matrices(vulkan_context *vk, const device_support *found,
                                    gpuspv_device_info *device)
{
    VkCooperativeMatrixPropertiesKHR shapes[256];
    uint32_t count = COUNT_OF(shapes);
    for (uint32_t i = 0; i < count; i++) {
        shapes[i] = (VkCooperativeMatrixPropertiesKHR){
            .sType = VK_STRUCTURE_TYPE_COOPERATIVE_MATRIX_PROPERTIES_KHR};
    }
    TRY(VULKAN_CALL(vk, vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR, found->physical, &count,
                    shapes));
    for (const VkCooperativeMatrixPropertiesKHR *shape = shapes; shape < shapes + count; shape++) {
        char name[96];
        snprintf(name, sizeof name,
                 "cooperativeMatrix:%" PRIu32 "x%" PRIu32 "x%" PRIu32 ":%s:%s:%s:%s", shape->MSize,
                 shape->NSize, shape->KSize, component_name(shape->AType),
                 component_name(shape->BType), component_name(shape->CType),
                 component_name(shape->ResultType));
        if (shape->scope == VK_SCOPE_SUBGROUP_KHR && !shape->saturatingAccumulation &&
            !strchr(name, '?')) {
            gpuspv_offer(device, name);
            offer_operand(device, 'A', shape->MSize, shape->KSize, shape->AType);
            offer_operand(device, 'B', shape->KSize, shape->NSize, shape->BType);
            offer_operand(device, 'C', shape->MSize, shape->NSize, shape->CType);
            offer_operand(device, 'C', shape->MSize, shape->NSize, shape->ResultType);
        }
    }
    return GPUSPV_OK;
}

static gpuspv_status describe_support(vulkan_context *vk, device_support *found,
                                      gpuspv_device_info *device)
{
    static const uint32_t spirv_versions[] = {0x10000, 0x10300, 0x10500, 0x10600};
    *device = (gpuspv_device_info){.api = GPUSPV_API_VULKAN, .index = device->index};
    snprintf(device->name, sizeof device->name, "%s", vk->properties.deviceName);
    device->kind = kind_of(vk->properties.deviceType);
    device->spirv_version = spirv_versions[MIN_OF(found->minor, COUNT_OF(spirv_versions) - 1)];
    if (has_extension(found, "VK_KHR_spirv_1_4")) {
        device->spirv_version = MAX_OF(device->spirv_version, 0x10400);
    }
    gpuspv_offer(device, "Shader Matrix");
    for (size_t i = 0; i < COUNT_OF(extension_rows); i++) {
        gpuspv_offer(device, found->has[i] ? extension_rows[i].offers : "");
    }
    for (size_t i = 0; i < COUNT_OF(feature_rows); i++) {
        const bool on = FEATURE_AT(&found->features, feature_rows[i].offset);
        gpuspv_offer(device, on ? feature_rows[i].offers : "");
    }
    describe_limits(vk, found, device);
    vk->max_subgroups = 0;
    memset(&vk->float_controls, 0, sizeof vk->float_controls);
    if (found->minor >= 1) {
        describe_properties(vk, found, device);
    }
    /* Sizes are rounded up to the alignment, and must still be within the limit then. */
    device->max_allocation = MIN_OF(device->max_allocation, SIZE_MAX / 2);
    device->max_allocation -= device->max_allocation % VULKAN_ALIGNMENT;
    return found->features.matrix.cooperativeMatrix ? offer_matrices(vk, found, device) : GPUSPV_OK;
}

gpuspv_status gpuspv_vulkan_describe(vulkan_context *vk, VkPhysicalDevice physical,
                                     const VkDeviceCreateInfo *enabled, gpuspv_device_info *device)
{
    device_support found;
    query_version(vk, physical, &found);
    if (enabled) {
        read_enabled(enabled, &found);
    } else {
        TRY(query_supported(vk, &found));
    }
    return describe_support(vk, &found, device);
}

gpuspv_status gpuspv_vulkan_create_device(vulkan_context *vk, uint32_t queue_family)
{
    device_support found;
    query_version(vk, vk->physical_device, &found);
    TRY(query_supported(vk, &found));
    TRY(describe_support(vk, &found, &vk->base.device));

    feature_structs wanted;
    memset(&wanted, 0, sizeof wanted);
    chain_features(&found, &wanted);
    for (size_t i = 0; i < COUNT_OF(feature_rows); i++) {
        const size_t offset = feature_rows[i].offset;
        FEATURE_AT(&wanted, offset) = FEATURE_AT(&found.features, offset);
        FEATURE_AT(&wanted, feature_rows[i].twin_offset) = FEATURE_AT(&found.features, offset);
    }
    const char *extensions[COUNT_OF(extension_rows)];
    uint32_t extension_count = 0;
    for (size_t i = 0; i < COUNT_OF(extension_rows); i++) {
        if (found.has[i] && found.minor < extension_rows[i].core_since) {
            extensions[extension_count++] = extension_rows[i].name;
        }
    }
    const float priority = 1.0f;
    const VkDeviceQueueCreateInfo queue = {
        .sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
        .queueFamilyIndex = queue_family,
        .queueCount = 1,
        .pQueuePriorities = &priority,
    };
    const VkDeviceCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
        .pNext = wanted.core.pNext,
        .queueCreateInfoCount = 1,
        .pQueueCreateInfos = &queue,
        .enabledExtensionCount = extension_count,
        .ppEnabledExtensionNames = extensions,
        .pEnabledFeatures = &wanted.core.features,
    };
    VkDevice device;
    TRY(VULKAN_CALL(vk, vkCreateDevice, vk->physical_device, &info, NULL, &device));
    vk->device = device;
    return GPUSPV_OK;
}
