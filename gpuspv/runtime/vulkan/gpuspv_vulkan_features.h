/* The Vulkan extensions and features that kernels can need, and what each offers to SPIR-V.
 * The rows follow the SPIR-V environment appendix of the Vulkan specification. */
#ifndef GPUSPV_VULKAN_FEATURES_H
#define GPUSPV_VULKAN_FEATURES_H

#include "gpuspv_vulkan.h"

typedef struct feature_structs {
    VkPhysicalDeviceFeatures2 core;
    VkPhysicalDevice16BitStorageFeatures storage16;
    VkPhysicalDevice8BitStorageFeatures storage8;
    VkPhysicalDeviceVariablePointersFeatures pointers;
    VkPhysicalDeviceShaderFloat16Int8Features small_types;
    VkPhysicalDeviceShaderAtomicInt64Features atomic64;
    VkPhysicalDeviceShaderSubgroupExtendedTypesFeatures subgroup_types;
    VkPhysicalDeviceVulkanMemoryModelFeatures memory_model;
    VkPhysicalDeviceSubgroupSizeControlFeatures size_control;
    VkPhysicalDeviceMaintenance4Features maintenance4;
    VkPhysicalDeviceShaderIntegerDotProductFeatures dot_product;
    VkPhysicalDeviceShaderSubgroupRotateFeatures rotate;
    VkPhysicalDeviceShaderFloatControls2Features float_controls2;
    VkPhysicalDeviceShaderAtomicFloatFeaturesEXT atomic_float;
    VkPhysicalDeviceShaderAtomicFloat2FeaturesEXT atomic_float2;
    VkPhysicalDeviceWorkgroupMemoryExplicitLayoutFeaturesKHR layout;
    VkPhysicalDeviceCooperativeMatrixFeaturesKHR matrix;
    VkPhysicalDeviceShaderMaximalReconvergenceFeaturesKHR reconvergence;
    /* An application may have enabled the same features through these. */
    VkPhysicalDeviceVulkan11Features v11;
    VkPhysicalDeviceVulkan12Features v12;
    VkPhysicalDeviceVulkan13Features v13;
    VkPhysicalDeviceVulkan14Features v14;
} feature_structs;

typedef struct feature_struct {
    VkStructureType type;
    size_t offset, bytes; /* no bytes: there is no such struct */
} feature_struct;

#define STRUCT(type, member) \
    {type, offsetof(feature_structs, member), sizeof(((feature_structs *)0)->member)}
#define NO_STRUCT {0, 0, 0}
#define NEVER_CORE 99

static const feature_struct version_structs[] = {
    STRUCT(VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2, core),
    STRUCT(VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_FEATURES, v11),
    STRUCT(VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES, v12),
    STRUCT(VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_FEATURES, v13),
    STRUCT(VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_4_FEATURES, v14),
};

static const struct extension_row {
    const char *name;
    uint32_t core_since; /* the minor version of Vulkan 1 */
    const char *offers;
    feature_struct features;
} extension_rows[] = {
    {"VK_KHR_storage_buffer_storage_class", 1, "SPV_KHR_storage_buffer_storage_class", NO_STRUCT},
    /* Those below are used only from Vulkan 1.1 on, which has all that they depend on. */
    {"VK_KHR_16bit_storage", 1, "SPV_KHR_16bit_storage",
     STRUCT(VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_16BIT_STORAGE_FEATURES, storage16)},
    {"VK_KHR_variable_pointers", 1, "SPV_KHR_variable_pointers",
     STRUCT(VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VARIABLE_POINTERS_FEATURES, pointers)},
    {"VK_KHR_8bit_storage", 2, "SPV_KHR_8bit_storage",
     STRUCT(VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_8BIT_STORAGE_FEATURES, storage8)},
    {"VK_KHR_shader_float16_int8", 2, "",
     STRUCT(VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_FLOAT16_INT8_FEATURES, small_types)},
    {"VK_KHR_shader_atomic_int64", 2, "",
     STRUCT(VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_ATOMIC_INT64_FEATURES, atomic64)},
    {"VK_KHR_shader_subgroup_extended_types", 2, "",
     STRUCT(VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_SUBGROUP_EXTENDED_TYPES_FEATURES,
            subgroup_types)},
    {"VK_KHR_vulkan_memory_model", 2, "SPV_KHR_vulkan_memory_model",
     STRUCT(VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_MEMORY_MODEL_FEATURES, memory_model)},
    {"VK_KHR_shader_float_controls", 2, "SPV_KHR_float_controls", NO_STRUCT},
    {"VK_KHR_spirv_1_4", 2, "", NO_STRUCT},
    {"VK_EXT_subgroup_size_control", 3, "",
     STRUCT(VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_FEATURES, size_control)},
    {"VK_KHR_maintenance4", 3, "",
     STRUCT(VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_4_FEATURES, maintenance4)},
    {"VK_KHR_shader_integer_dot_product", 3, "SPV_KHR_integer_dot_product",
     STRUCT(VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_INTEGER_DOT_PRODUCT_FEATURES, dot_product)},
    {"VK_KHR_shader_non_semantic_info", 3, "SPV_KHR_non_semantic_info", NO_STRUCT},
    {"VK_KHR_shader_subgroup_rotate", 4, "SPV_KHR_subgroup_rotate",
     STRUCT(VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_SUBGROUP_ROTATE_FEATURES, rotate)},
    {"VK_KHR_shader_float_controls2", 4, "SPV_KHR_float_controls2",
     STRUCT(VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_FLOAT_CONTROLS_2_FEATURES, float_controls2)},
    {"VK_EXT_shader_atomic_float", NEVER_CORE, "SPV_EXT_shader_atomic_float_add",
     STRUCT(VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_ATOMIC_FLOAT_FEATURES_EXT, atomic_float)},
    {"VK_EXT_shader_atomic_float2", NEVER_CORE,
     "SPV_EXT_shader_atomic_float_min_max SPV_EXT_shader_atomic_float16_add",
     STRUCT(VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_ATOMIC_FLOAT_2_FEATURES_EXT, atomic_float2)},
    {"VK_KHR_workgroup_memory_explicit_layout", NEVER_CORE,
     "SPV_KHR_workgroup_memory_explicit_layout",
     STRUCT(VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_WORKGROUP_MEMORY_EXPLICIT_LAYOUT_FEATURES_KHR,
            layout)},
    {"VK_KHR_cooperative_matrix", NEVER_CORE, "SPV_KHR_cooperative_matrix",
     STRUCT(VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_COOPERATIVE_MATRIX_FEATURES_KHR, matrix)},
    {"VK_KHR_shader_maximal_reconvergence", NEVER_CORE, "",
     STRUCT(VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_MAXIMAL_RECONVERGENCE_FEATURES_KHR,
            reconvergence)},
    /* It must be enabled wherever it exists. */
    {"VK_KHR_portability_subset", NEVER_CORE, "", NO_STRUCT},
};

/* `twin` is the version's struct that has the same member, or `home` again. */
#define FEATURE(home, twin, name, capability)                                    \
    {offsetof(feature_structs, home.name), offsetof(feature_structs, twin.name), \
     #name " " capability}
#define LONE_FEATURE(home, name, capability) FEATURE(home, home, name, capability)

static const struct feature_row {
    size_t offset, twin_offset;
    const char *offers;
} feature_rows[] = {
    LONE_FEATURE(core.features, shaderFloat64, "Float64"),
    LONE_FEATURE(core.features, shaderInt64, "Int64"),
    LONE_FEATURE(core.features, shaderInt16, "Int16"),
    FEATURE(storage16, v11, storageBuffer16BitAccess, "StorageBuffer16BitAccess"),
    FEATURE(storage16, v11, uniformAndStorageBuffer16BitAccess,
            "UniformAndStorageBuffer16BitAccess"),
    FEATURE(storage16, v11, storagePushConstant16, "StoragePushConstant16"),
    FEATURE(pointers, v11, variablePointersStorageBuffer, "VariablePointersStorageBuffer"),
    FEATURE(pointers, v11, variablePointers, "VariablePointers"),
    FEATURE(storage8, v12, storageBuffer8BitAccess, "StorageBuffer8BitAccess"),
    FEATURE(storage8, v12, uniformAndStorageBuffer8BitAccess, "UniformAndStorageBuffer8BitAccess"),
    FEATURE(storage8, v12, storagePushConstant8, "StoragePushConstant8"),
    FEATURE(small_types, v12, shaderFloat16, "Float16"),
    FEATURE(small_types, v12, shaderInt8, "Int8"),
    FEATURE(atomic64, v12, shaderBufferInt64Atomics, "Int64Atomics"),
    FEATURE(atomic64, v12, shaderSharedInt64Atomics, "Int64Atomics"),
    FEATURE(subgroup_types, v12, shaderSubgroupExtendedTypes, ""),
    FEATURE(memory_model, v12, vulkanMemoryModel, "VulkanMemoryModel"),
    FEATURE(memory_model, v12, vulkanMemoryModelDeviceScope, "VulkanMemoryModelDeviceScope"),
    FEATURE(size_control, v13, subgroupSizeControl, ""),
    FEATURE(size_control, v13, computeFullSubgroups, ""),
    FEATURE(maintenance4, v13, maintenance4, ""),
    FEATURE(dot_product, v13, shaderIntegerDotProduct, "DotProduct DotProductInput4x8BitPacked"),
    FEATURE(rotate, v14, shaderSubgroupRotate, "GroupNonUniformRotateKHR"),
    FEATURE(rotate, v14, shaderSubgroupRotateClustered, ""),
    FEATURE(float_controls2, v14, shaderFloatControls2, "FloatControls2"),
    LONE_FEATURE(v12, subgroupBroadcastDynamicId, ""),
    LONE_FEATURE(v12, scalarBlockLayout, ""),
    LONE_FEATURE(v12, uniformBufferStandardLayout, ""),
    LONE_FEATURE(reconvergence, shaderMaximalReconvergence, "SPV_KHR_maximal_reconvergence"),
    /* A kernel takes these capabilities to cover buffers. Some GPUs, such as Navi 21, have the
     * instructions only for workgroup memory. */
    LONE_FEATURE(atomic_float, shaderBufferFloat32Atomics, ""),
    LONE_FEATURE(atomic_float, shaderSharedFloat32Atomics, ""),
    LONE_FEATURE(atomic_float, shaderBufferFloat64Atomics, ""),
    LONE_FEATURE(atomic_float, shaderSharedFloat64Atomics, ""),
    LONE_FEATURE(atomic_float, shaderBufferFloat32AtomicAdd, "AtomicFloat32AddEXT"),
    LONE_FEATURE(atomic_float, shaderSharedFloat32AtomicAdd, ""),
    LONE_FEATURE(atomic_float, shaderBufferFloat64AtomicAdd, "AtomicFloat64AddEXT"),
    LONE_FEATURE(atomic_float, shaderSharedFloat64AtomicAdd, ""),
    LONE_FEATURE(atomic_float2, shaderBufferFloat16Atomics, ""),
    LONE_FEATURE(atomic_float2, shaderSharedFloat16Atomics, ""),
    LONE_FEATURE(atomic_float2, shaderBufferFloat16AtomicAdd, "AtomicFloat16AddEXT"),
    LONE_FEATURE(atomic_float2, shaderSharedFloat16AtomicAdd, ""),
    LONE_FEATURE(atomic_float2, shaderBufferFloat16AtomicMinMax, "AtomicFloat16MinMaxEXT"),
    LONE_FEATURE(atomic_float2, shaderSharedFloat16AtomicMinMax, ""),
    LONE_FEATURE(atomic_float2, shaderBufferFloat32AtomicMinMax, "AtomicFloat32MinMaxEXT"),
    LONE_FEATURE(atomic_float2, shaderSharedFloat32AtomicMinMax, ""),
    LONE_FEATURE(atomic_float2, shaderBufferFloat64AtomicMinMax, "AtomicFloat64MinMaxEXT"),
    LONE_FEATURE(atomic_float2, shaderSharedFloat64AtomicMinMax, ""),
    LONE_FEATURE(layout, workgroupMemoryExplicitLayout, "WorkgroupMemoryExplicitLayoutKHR"),
    LONE_FEATURE(layout, workgroupMemoryExplicitLayout8BitAccess,
                 "WorkgroupMemoryExplicitLayout8BitAccessKHR"),
    LONE_FEATURE(layout, workgroupMemoryExplicitLayout16BitAccess,
                 "WorkgroupMemoryExplicitLayout16BitAccessKHR"),
    LONE_FEATURE(matrix, cooperativeMatrix, "CooperativeMatrixKHR"),
};

static const struct subgroup_row {
    VkSubgroupFeatureFlags bit;
    const char *offers;
} subgroup_rows[] = {
    {VK_SUBGROUP_FEATURE_BASIC_BIT, "GroupNonUniform"},
    {VK_SUBGROUP_FEATURE_VOTE_BIT, "GroupNonUniformVote"},
    {VK_SUBGROUP_FEATURE_ARITHMETIC_BIT, "GroupNonUniformArithmetic"},
    {VK_SUBGROUP_FEATURE_BALLOT_BIT, "GroupNonUniformBallot"},
    {VK_SUBGROUP_FEATURE_SHUFFLE_BIT, "GroupNonUniformShuffle"},
    {VK_SUBGROUP_FEATURE_SHUFFLE_RELATIVE_BIT, "GroupNonUniformShuffleRelative"},
    {VK_SUBGROUP_FEATURE_CLUSTERED_BIT, "GroupNonUniformClustered"},
    {VK_SUBGROUP_FEATURE_QUAD_BIT, "GroupNonUniformQuad"},
};

static const char *const component_names[] = {
    [VK_COMPONENT_TYPE_FLOAT16_KHR] = "f16", [VK_COMPONENT_TYPE_FLOAT32_KHR] = "f32",
    [VK_COMPONENT_TYPE_FLOAT64_KHR] = "f64", [VK_COMPONENT_TYPE_SINT8_KHR] = "i8",
    [VK_COMPONENT_TYPE_SINT16_KHR] = "i16",  [VK_COMPONENT_TYPE_SINT32_KHR] = "i32",
    [VK_COMPONENT_TYPE_SINT64_KHR] = "i64",  [VK_COMPONENT_TYPE_UINT8_KHR] = "u8",
    [VK_COMPONENT_TYPE_UINT16_KHR] = "u16",  [VK_COMPONENT_TYPE_UINT32_KHR] = "u32",
    [VK_COMPONENT_TYPE_UINT64_KHR] = "u64",
};

#endif
