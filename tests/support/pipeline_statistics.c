/* pipeline_statistics ENTRY [ID=VALUE]... < kernel.spv
 *
 * Compiles a kernel on the first Vulkan device, with the given specialization constants. Prints the
 * driver's statistics as NAME=VALUE, an empty line, and the assembly. It never dispatches, so a
 * device without hardware will do. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <vulkan/vulkan.h>

enum {
    SETS = 4,
    BINDINGS = 64,
    PUSH_BYTES = 128,
    MAX_CONSTANTS = 16,
    MAX_REPORTS = 64
};

#define TYPE(name) .sType = VK_STRUCTURE_TYPE_##name
#define CHECK(call) check(call, #call)
#define LOAD(device, name) PFN_##name name = (PFN_##name)vkGetDeviceProcAddr(device, #name)

static void check(VkResult result, const char *call)
{
    if (result < 0) {
        fprintf(stderr, "%s gave %d\n", call, result);
        exit(EXIT_FAILURE);
    }
}

/* Turns on every feature but the bounds checks, which would add instructions. */
static VkDevice open_device(void)
{
    VkApplicationInfo application = {TYPE(APPLICATION_INFO), .apiVersion = VK_API_VERSION_1_3};
    VkInstanceCreateInfo instance_info = {TYPE(INSTANCE_CREATE_INFO),
                                          .pApplicationInfo = &application};
    VkInstance instance;
    CHECK(vkCreateInstance(&instance_info, NULL, &instance));
    VkPhysicalDevice physical;
    CHECK(vkEnumeratePhysicalDevices(instance, &(uint32_t){1}, &physical));

    VkPhysicalDevicePipelineExecutablePropertiesFeaturesKHR reports = {
        TYPE(PHYSICAL_DEVICE_PIPELINE_EXECUTABLE_PROPERTIES_FEATURES_KHR)};
    VkPhysicalDeviceVulkan12Features v12 = {TYPE(PHYSICAL_DEVICE_VULKAN_1_2_FEATURES), &reports};
    VkPhysicalDeviceVulkan11Features v11 = {TYPE(PHYSICAL_DEVICE_VULKAN_1_1_FEATURES), &v12};
    VkPhysicalDeviceFeatures2 features = {TYPE(PHYSICAL_DEVICE_FEATURES_2), &v11};
    vkGetPhysicalDeviceFeatures2(physical, &features);
    features.features.robustBufferAccess = VK_FALSE;

    const char *extension = VK_KHR_PIPELINE_EXECUTABLE_PROPERTIES_EXTENSION_NAME;
    VkDeviceQueueCreateInfo queue = {TYPE(DEVICE_QUEUE_CREATE_INFO), .queueCount = 1,
                                     .pQueuePriorities = &(float){1}};
    VkDeviceCreateInfo info = {
        TYPE(DEVICE_CREATE_INFO),   .pNext = &features,
        .queueCreateInfoCount = 1,  .pQueueCreateInfos = &queue,
        .enabledExtensionCount = 1, .ppEnabledExtensionNames = &extension,
    };
    VkDevice device;
    CHECK(vkCreateDevice(physical, &info, NULL, &device));
    return device;
}

/* A layout with a storage buffer wherever a kernel may look for one. */
static VkPipelineLayout create_layout(VkDevice device)
{
    VkDescriptorSetLayoutBinding bindings[BINDINGS];
    for (uint32_t i = 0; i < BINDINGS; i++) {
        bindings[i] = (VkDescriptorSetLayoutBinding){i, VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, 1,
                                                     VK_SHADER_STAGE_COMPUTE_BIT, NULL};
    }
    VkDescriptorSetLayoutCreateInfo set_info = {TYPE(DESCRIPTOR_SET_LAYOUT_CREATE_INFO),
                                                .bindingCount = BINDINGS, .pBindings = bindings};
    VkDescriptorSetLayout sets[SETS];
    for (int i = 0; i < SETS; i++) {
        CHECK(vkCreateDescriptorSetLayout(device, &set_info, NULL, &sets[i]));
    }
    VkPushConstantRange push = {VK_SHADER_STAGE_COMPUTE_BIT, 0, PUSH_BYTES};
    VkPipelineLayoutCreateInfo info = {
        TYPE(PIPELINE_LAYOUT_CREATE_INFO), .setLayoutCount = SETS,       .pSetLayouts = sets,
        .pushConstantRangeCount = 1,       .pPushConstantRanges = &push,
    };
    VkPipelineLayout layout;
    CHECK(vkCreatePipelineLayout(device, &info, NULL, &layout));
    return layout;
}

static VkShaderModule read_module(VkDevice device)
{
    static uint32_t words[1 << 24];
    VkShaderModuleCreateInfo info = {TYPE(SHADER_MODULE_CREATE_INFO), .pCode = words,
                                     .codeSize = fread(words, 1, sizeof words, stdin)};
    VkShaderModule module;
    CHECK(vkCreateShaderModule(device, &info, NULL, &module));
    return module;
}

static VkPipeline compile(VkDevice device, const char *entry, char **constants)
{
    VkSpecializationMapEntry places[MAX_CONSTANTS];
    uint32_t values[MAX_CONSTANTS], count = 0;
    for (; constants[count]; count++) {
        uint32_t id;
        if (count == MAX_CONSTANTS ||
            sscanf(constants[count], "%" SCNu32 "=%" SCNu32, &id, &values[count]) != 2) {
            fprintf(stderr, "cannot take the constant %s\n", constants[count]);
            exit(EXIT_FAILURE);
        }
        places[count] = (VkSpecializationMapEntry){id, count * sizeof *values, sizeof *values};
    }
    VkSpecializationInfo specialization = {count, places, count * sizeof *values, values};
    VkComputePipelineCreateInfo info = {
        TYPE(COMPUTE_PIPELINE_CREATE_INFO),
        .flags = VK_PIPELINE_CREATE_CAPTURE_STATISTICS_BIT_KHR |
                 VK_PIPELINE_CREATE_CAPTURE_INTERNAL_REPRESENTATIONS_BIT_KHR,
        .stage = {TYPE(PIPELINE_SHADER_STAGE_CREATE_INFO), .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                  .module = read_module(device), .pName = entry,
                  .pSpecializationInfo = &specialization},
        .layout = create_layout(device),
    };
    VkPipeline pipeline;
    CHECK(vkCreateComputePipelines(device, VK_NULL_HANDLE, 1, &info, NULL, &pipeline));
    return pipeline;
}

static void print_statistics(VkDevice device, const VkPipelineExecutableInfoKHR *executable)
{
    LOAD(device, vkGetPipelineExecutableStatisticsKHR);
    VkPipelineExecutableStatisticKHR statistics[MAX_REPORTS];
    uint32_t count = MAX_REPORTS;
    for (uint32_t i = 0; i < count; i++) {
        statistics[i] = (VkPipelineExecutableStatisticKHR){TYPE(PIPELINE_EXECUTABLE_STATISTIC_KHR)};
    }
    CHECK(vkGetPipelineExecutableStatisticsKHR(device, executable, &count, statistics));
    for (uint32_t i = 0; i < count; i++) {
        printf("%s=%" PRIu64 "\n", statistics[i].name, statistics[i].value.u64);
    }
}

static void print_assembly(VkDevice device, const VkPipelineExecutableInfoKHR *executable)
{
    LOAD(device, vkGetPipelineExecutableInternalRepresentationsKHR);
    VkPipelineExecutableInternalRepresentationKHR forms[MAX_REPORTS];
    uint32_t count = MAX_REPORTS;
    for (uint32_t i = 0; i < count; i++) {
        forms[i] = (VkPipelineExecutableInternalRepresentationKHR){
            TYPE(PIPELINE_EXECUTABLE_INTERNAL_REPRESENTATION_KHR)};
    }
    /* The first call gives the sizes. */
    CHECK(vkGetPipelineExecutableInternalRepresentationsKHR(device, executable, &count, forms));
    for (uint32_t i = 0; i < count; i++) {
        forms[i].pData = calloc(forms[i].dataSize + 1, 1);
    }
    CHECK(vkGetPipelineExecutableInternalRepresentationsKHR(device, executable, &count, forms));
    for (uint32_t i = 0; i < count; i++) {
        if (strcmp(forms[i].name, "Assembly") == 0) {
            fputs(forms[i].pData, stdout);
        }
    }
}

int main(int argc, char **argv)
{
    if (argc < 2) {
        fputs("usage: pipeline_statistics ENTRY [ID=VALUE]... < kernel.spv\n", stderr);
        return EXIT_FAILURE;
    }
    VkDevice device = open_device();
    VkPipelineExecutableInfoKHR executable = {TYPE(PIPELINE_EXECUTABLE_INFO_KHR),
                                              .pipeline = compile(device, argv[1], &argv[2])};
    print_statistics(device, &executable);
    putchar('\n');
    print_assembly(device, &executable);
    return EXIT_SUCCESS;
}
