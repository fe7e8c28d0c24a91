/* What an OpenCL device offers, and how to build programs for it. */
#include "gpuspv_opencl.h"

#include <stdio.h>

#define QUERY(cl, id, name, variable) \
    CL_CALL(cl, clGetDeviceInfo, id, name, sizeof(variable), &(variable), NULL)

/* From the OpenCL SPIR-V environment specification. */
static const struct {
    const char *extension, *offers;
} extension_offers[] = {
    {"cles_khr_int64", "Int64"},
    {"cl_khr_fp16", "Float16"},
    {"cl_khr_fp64", "Float64"},
    {"cl_khr_subgroups", "Groups subgroups"},
    {"cl_intel_subgroups", "Groups subgroups"},
    {"cl_intel_required_subgroup_size", "SubgroupDispatch"},
    {"cl_khr_subgroup_non_uniform_vote", "GroupNonUniform GroupNonUniformVote"},
    {"cl_khr_subgroup_ballot", "GroupNonUniform GroupNonUniformBallot"},
    {"cl_khr_subgroup_non_uniform_arithmetic", "GroupNonUniform GroupNonUniformArithmetic"},
    {"cl_khr_subgroup_shuffle", "GroupNonUniform GroupNonUniformShuffle"},
    {"cl_khr_subgroup_shuffle_relative", "GroupNonUniform GroupNonUniformShuffleRelative"},
    {"cl_khr_subgroup_clustered_reduce", "GroupNonUniform GroupNonUniformClustered"},
    {"cl_khr_subgroup_rotate", "GroupNonUniform GroupNonUniformRotateKHR SPV_KHR_subgroup_rotate"},
    {"cl_khr_spirv_no_integer_wrap_decoration", "SPV_KHR_no_integer_wrap_decoration"},
    {"cl_khr_expect_assume", "ExpectAssumeKHR SPV_KHR_expect_assume"},
};

static const struct {
    cl_device_info query;
    const char *add, *min_max;
} float_atomics[] = {
    {CL_DEVICE_HALF_FP_ATOMIC_CAPABILITIES_EXT,
     "AtomicFloat16AddEXT SPV_EXT_shader_atomic_float16_add", "AtomicFloat16MinMaxEXT"},
    {CL_DEVICE_SINGLE_FP_ATOMIC_CAPABILITIES_EXT, "AtomicFloat32AddEXT", "AtomicFloat32MinMaxEXT"},
    {CL_DEVICE_DOUBLE_FP_ATOMIC_CAPABILITIES_EXT, "AtomicFloat64AddEXT", "AtomicFloat64MinMaxEXT"},
};

/* Gives a value of any length, followed by a NUL, for the caller to free. */
static gpuspv_status query_whole(opencl_context *cl, cl_device_id id, cl_device_info name,
                                 void **value)
{
    size_t bytes = 0;
    TRY(CL_CALL(cl, clGetDeviceInfo, id, name, 0, NULL, &bytes));
    *value = calloc(bytes + 1, 1);
    if (!*value) {
        return gpuspv_out_of_memory(&cl->base);
    }
    return CL_CALL(cl, clGetDeviceInfo, id, name, bytes, *value, NULL);
}

/* Gives as much of a string as fits. */
static gpuspv_status query_text(opencl_context *cl, cl_device_id id, cl_device_info name,
                                char *text, size_t capacity)
{
    void *whole = NULL;
    const gpuspv_status status = query_whole(cl, id, name, &whole);
    snprintf(text, capacity, "%s", status == GPUSPV_OK ? (const char *)whole : "");
    free(whole);
    return status;
}

/* Gives 120 for OpenCL 1.2. */
static gpuspv_status query_version(opencl_context *cl, cl_device_id id, unsigned *version)
{
    char text[32];
    unsigned major = 1, minor = 0;
    TRY(query_text(cl, id, CL_DEVICE_VERSION, text, sizeof text));
    sscanf(text, "OpenCL %u.%u", &major, &minor);
    *version = 100 * major + 10 * minor;
    return GPUSPV_OK;
}

static gpuspv_status describe_limits(opencl_context *cl, cl_device_id id,
                                     gpuspv_device_info *device)
{
    size_t threads, parameter_bytes, block[32] = {0};
    cl_ulong workgroup_memory, allocation;
    TRY(QUERY(cl, id, CL_DEVICE_MAX_WORK_GROUP_SIZE, threads));
    TRY(QUERY(cl, id, CL_DEVICE_MAX_WORK_ITEM_SIZES, block));
    TRY(QUERY(cl, id, CL_DEVICE_LOCAL_MEM_SIZE, workgroup_memory));
    TRY(QUERY(cl, id, CL_DEVICE_MAX_MEM_ALLOC_SIZE, allocation));
    TRY(QUERY(cl, id, CL_DEVICE_MAX_PARAMETER_SIZE, parameter_bytes));
    for (int axis = 0; axis < 3; axis++) {
        /* OpenCL states no limit, but drivers count workgroups in 32 bits. */
        device->max_grid[axis] = INT32_MAX;
        device->max_block[axis] = (uint32_t)MIN_OF(block[axis], INT32_MAX);
    }
    device->max_threads = (uint32_t)MIN_OF(threads, INT32_MAX);
    device->max_workgroup_memory = (uint32_t)MIN_OF(workgroup_memory, INT32_MAX);
    device->max_buffers = (uint32_t)MIN_OF(parameter_bytes / 8, INT32_MAX);
    device->max_allocation = device->max_memref = MIN_OF(allocation, SIZE_MAX / 2);
    device->max_private_memory = UINT64_MAX;
    return GPUSPV_OK;
}

static gpuspv_status describe_kind(opencl_context *cl, cl_device_id id, gpuspv_device_info *device)
{
    cl_device_type type;
    cl_bool unified;
    TRY(QUERY(cl, id, CL_DEVICE_TYPE, type));
    TRY(QUERY(cl, id, CL_DEVICE_HOST_UNIFIED_MEMORY, unified));
    if (type & CL_DEVICE_TYPE_GPU) {
        device->kind = unified ? GPUSPV_DEVICE_INTEGRATED_GPU : GPUSPV_DEVICE_DISCRETE_GPU;
    } else {
        device->kind = type & CL_DEVICE_TYPE_CPU ? GPUSPV_DEVICE_CPU : GPUSPV_DEVICE_OTHER;
    }
    return GPUSPV_OK;
}

static gpuspv_status query_is_pocl(opencl_context *cl, cl_device_id id, gpuspv_device_kind kind,
                                   bool *is_pocl)
{
    char version[64];
    TRY(query_text(cl, id, CL_DEVICE_VERSION, version, sizeof version));
    *is_pocl = kind == GPUSPV_DEVICE_CPU && strstr(version, " PoCL ");
    return GPUSPV_OK;
}

static gpuspv_status describe_spirv(opencl_context *cl, cl_device_id id, gpuspv_device_info *device)
{
    char versions[256], profile[32];
    bool is_pocl;
    cl_uint address_bits;
    TRY(query_text(cl, id, CL_DEVICE_IL_VERSION, versions, sizeof versions));
    TRY(query_text(cl, id, CL_DEVICE_PROFILE, profile, sizeof profile));
    TRY(query_is_pocl(cl, id, device->kind, &is_pocl));
    TRY(QUERY(cl, id, CL_DEVICE_ADDRESS_BITS, address_bits));
    /* Artefacts use Physical64 addressing. */
    for (const char *rest = versions; address_bits == 64 && *rest; rest++) {
        unsigned minor;
        if (sscanf(rest, "SPIR-V_1.%u", &minor) == 1) {
            device->spirv_version = MAX_OF(device->spirv_version, 0x10000 | minor << 8);
        }
    }
    gpuspv_offer(device, "Kernel Addresses Linkage Int8 Int16 Vector16 Float16Buffer");
    if (strcmp(profile, "FULL_PROFILE") == 0) {
        gpuspv_offer(device, "Int64");
    }
    /* PoCL does not list cl_khr_fp16 because it lacks the half built-in functions. Artefacts call
     * none of those, and it runs the half instructions. */
    if (is_pocl) {
        gpuspv_offer(device, "Float16");
    }
    return GPUSPV_OK;
}

/* What OpenCL 2 demands, OpenCL 3 made optional. Artefacts use `Groups` on subgroups, which 2.0
 * lacks, though it has that capability for workgroups. */
static gpuspv_status offer_by_version(opencl_context *cl, cl_device_id id, unsigned version,
                                      gpuspv_device_info *device)
{
    cl_bool generic = version >= 200;
    cl_uint subgroups = version >= 210;
    if (version >= 300) {
        TRY(QUERY(cl, id, CL_DEVICE_GENERIC_ADDRESS_SPACE_SUPPORT, generic));
        TRY(QUERY(cl, id, CL_DEVICE_MAX_NUM_SUB_GROUPS, subgroups));
    }
    gpuspv_offer(device, generic ? "GenericPointer" : "");
    gpuspv_offer(device, subgroups ? "Groups subgroups" : "");
    gpuspv_offer(device, subgroups && version >= 220 ? "SubgroupDispatch" : "");
    return GPUSPV_OK;
}

static gpuspv_status offer_float_atomics(opencl_context *cl, cl_device_id id,
                                         gpuspv_device_info *device)
{
    const cl_bitfield add = CL_DEVICE_GLOBAL_FP_ATOMIC_ADD_EXT | CL_DEVICE_LOCAL_FP_ATOMIC_ADD_EXT;
    const cl_bitfield min_max =
        CL_DEVICE_GLOBAL_FP_ATOMIC_MIN_MAX_EXT | CL_DEVICE_LOCAL_FP_ATOMIC_MIN_MAX_EXT;
    for (size_t i = 0; i < COUNT_OF(float_atomics); i++) {
        cl_bitfield supported;
        TRY(QUERY(cl, id, float_atomics[i].query, supported));
        if ((supported & add) == add) {
            gpuspv_offer(device, float_atomics[i].add);
            gpuspv_offer(device, "SPV_EXT_shader_atomic_float_add");
        }
        if ((supported & min_max) == min_max) {
            gpuspv_offer(device, float_atomics[i].min_max);
            gpuspv_offer(device, "SPV_EXT_shader_atomic_float_min_max");
        }
    }
    return GPUSPV_OK;
}

static void describe_subgroup_sizes(opencl_context *cl, cl_device_id id, gpuspv_device_info *device)
{
    size_t sizes[32] = {0};
    if (cl->api.clGetDeviceInfo(id, CL_DEVICE_SUB_GROUP_SIZES_INTEL, sizeof sizes, sizes, NULL) !=
        CL_SUCCESS) {
        /* There is no standard query. A size that the device lacks makes the build fail. */
        device->subgroup_sizes = UINT32_MAX;
    }
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        device->subgroup_sizes |= (uint32_t)sizes[i];
    }
}

static gpuspv_status describe_offers(opencl_context *cl, cl_device_id id, const char *extensions,
                                     gpuspv_device_info *device)
{
    unsigned version;
    TRY(query_version(cl, id, &version));
    if (version < 210 && !gpuspv_lists(extensions, "cl_khr_il_program")) {
        return GPUSPV_OK;
    }
    TRY(describe_spirv(cl, id, device));
    TRY(offer_by_version(cl, id, version, device));
    for (size_t i = 0; i < COUNT_OF(extension_offers); i++) {
        if (gpuspv_lists(extensions, extension_offers[i].extension)) {
            gpuspv_offer(device, extension_offers[i].offers);
        }
    }
    if (gpuspv_lists(extensions, "cl_khr_int64_base_atomics") &&
        gpuspv_lists(extensions, "cl_khr_int64_extended_atomics")) {
        gpuspv_offer(device, "Int64Atomics");
    }
    if (gpuspv_lists(extensions, "cl_ext_float_atomics")) {
        TRY(offer_float_atomics(cl, id, device));
    }
    if (gpuspv_lists(device->offers, "SubgroupDispatch")) {
        describe_subgroup_sizes(cl, id, device);
    }
    return GPUSPV_OK;
}

gpuspv_status gpuspv_opencl_describe(opencl_context *cl, cl_device_id id,
                                     gpuspv_device_info *device)
{
    TRY(query_text(cl, id, CL_DEVICE_NAME, device->name, sizeof device->name));
    TRY(describe_kind(cl, id, device));
    TRY(describe_limits(cl, id, device));
    void *extensions = NULL;
    gpuspv_status status = query_whole(cl, id, CL_DEVICE_EXTENSIONS, &extensions);
    if (status == GPUSPV_OK) {
        status = describe_offers(cl, id, extensions, device);
    }
    free(extensions);
    return status;
}

gpuspv_status gpuspv_opencl_configure(opencl_context *cl, cl_platform_id *platform)
{
    unsigned version;
    char driver[256];
    cl_device_fp_config floats;
    TRY(query_is_pocl(cl, cl->device, cl->base.device.kind, &cl->has_stack_limit));
    TRY(QUERY(cl, cl->device, CL_DEVICE_SINGLE_FP_CONFIG, floats));
    /* Without this, f32 division and sqrt may be 2.5 and 3 ULP out. */
    cl->build_options = floats & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT
                            ? "-cl-fp32-correctly-rounded-divide-sqrt"
                            : "";
    TRY(QUERY(cl, cl->device, CL_DEVICE_PLATFORM, *platform));
    TRY(query_version(cl, cl->device, &version));
    TRY(query_text(cl, cl->device, CL_DRIVER_VERSION, driver, sizeof driver));
    cl->driver_hash = gpuspv_hash(HASH_START, driver, strlen(driver));
    const char *name = cl->base.device.name;
    cl->driver_hash = gpuspv_hash(cl->driver_hash, name, strlen(name));
    cl->driver_hash = gpuspv_hash(cl->driver_hash, cl->build_options, strlen(cl->build_options));
    cl->create_program = version >= 210 ? cl->api.clCreateProgramWithIL : NULL;
    if (!cl->create_program) {
        void *address =
            cl->api.clGetExtensionFunctionAddressForPlatform(*platform, "clCreateProgramWithILKHR");
        memcpy(&cl->create_program, &address, sizeof address);
    }
    if (!cl->create_program || !cl->base.device.spirv_version) {
        return gpuspv_fail(&cl->base, GPUSPV_ERROR_NO_DEVICE, "%s cannot run SPIR-V kernels", name);
    }
    return GPUSPV_OK;
}
