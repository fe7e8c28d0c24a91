/* OpenCL devices: finding them, what they offer, and opening or adopting one. */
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

gpuspv_status gpuspv_opencl_check(opencl_context *cl, const char *call, cl_int code)
{
    if (code == CL_SUCCESS) {
        return GPUSPV_OK;
    }
    const bool memory = code == CL_OUT_OF_HOST_MEMORY || code == CL_MEM_OBJECT_ALLOCATION_FAILURE;
    return gpuspv_fail(&cl->base, memory ? GPUSPV_ERROR_MEMORY : GPUSPV_ERROR_DEVICE,
                       "%s failed with OpenCL error %d%s", call, (int)code,
                       memory ? " (out of memory)" : "");
}

static gpuspv_status load_functions(opencl_context *cl)
{
    void *library;
    const char *missing = NULL;
    TRY(gpuspv_open_loader(&cl->base, &library));
#define LOAD(name, required)                                  \
    cl->api.name = (PFN_##name)gpuspv_symbol(library, #name); \
    missing = (required) && !cl->api.name ? #name : missing;
    OPENCL_FUNCTIONS(LOAD)
#undef LOAD
    if (missing) {
        return gpuspv_fail(&cl->base, GPUSPV_ERROR_NO_DEVICE, "the loader lacks %s", missing);
    }
    return GPUSPV_OK;
}

static gpuspv_status add_devices(opencl_context *cl, cl_platform_id platform, uint32_t *total)
{
    cl_uint count = 0;
    const cl_int code = cl->api.clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 0, NULL, &count);
    if (code == CL_DEVICE_NOT_FOUND || (code == CL_SUCCESS && count == 0)) {
        return GPUSPV_OK;
    }
    TRY(gpuspv_opencl_check(cl, "clGetDeviceIDs", code));
    cl_device_id *devices = realloc(cl->devices, (*total + count) * sizeof *devices);
    if (!devices) {
        return gpuspv_out_of_memory(&cl->base);
    }
    cl->devices = devices;
    TRY(CL_CALL(cl, clGetDeviceIDs, platform, CL_DEVICE_TYPE_ALL, count, devices + *total, NULL));
    *total += count;
    return GPUSPV_OK;
}

gpuspv_status gpuspv_opencl_connect(gpuspv_context *ctx)
{
    opencl_context *cl = (opencl_context *)ctx;
    uint32_t *device_count = &ctx->device_count;
    TRY(load_functions(cl));
    cl_platform_id platforms[64];
    cl_uint count = 0;
    const cl_int code = cl->api.clGetPlatformIDs(COUNT_OF(platforms), platforms, &count);
    if (code == CL_PLATFORM_NOT_FOUND_KHR) {
        return gpuspv_fail(ctx, GPUSPV_ERROR_NO_DEVICE, "the loader found no driver");
    }
    TRY(gpuspv_opencl_check(cl, "clGetPlatformIDs", code));
    gpuspv_status failure = GPUSPV_OK;
    for (size_t i = 0; i < MIN_OF(count, COUNT_OF(platforms)); i++) {
        const gpuspv_status status = add_devices(cl, platforms[i], device_count);
        failure = status == GPUSPV_OK ? failure : status;
    }
    /* One broken driver does not hide the others. */
    return *device_count ? GPUSPV_OK : failure;
}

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

static gpuspv_status describe(opencl_context *cl, cl_device_id id, gpuspv_device_info *device)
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

gpuspv_status gpuspv_opencl_describe(gpuspv_context *ctx, gpuspv_device_info *device)
{
    opencl_context *cl = (opencl_context *)ctx;
    return describe(cl, cl->devices[device->index], device);
}

/* Finds how `cl->device` takes SPIR-V, and what tells its compiled programs from others'. */
static gpuspv_status prepare(opencl_context *cl, cl_platform_id *platform)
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

gpuspv_status gpuspv_opencl_start(gpuspv_context *ctx)
{
    opencl_context *cl = (opencl_context *)ctx;
    cl_platform_id platform;
    cl_int code;
    cl->device = cl->devices[ctx->device.index];
    TRY(prepare(cl, &platform));
    const cl_context_properties properties[] = {CL_CONTEXT_PLATFORM,
                                                (cl_context_properties)platform, 0};
    cl->context = cl->api.clCreateContext(properties, 1, &cl->device, NULL, NULL, &code);
    TRY(gpuspv_opencl_check(cl, "clCreateContext", code));
    cl->queue = cl->api.clCreateCommandQueue(cl->context, cl->device, 0, &code);
    return gpuspv_opencl_check(cl, "clCreateCommandQueue", code);
}

void gpuspv_opencl_stop(gpuspv_context *ctx)
{
    opencl_context *cl = (opencl_context *)ctx;
    if (cl->queue) {
        cl->api.clReleaseCommandQueue(cl->queue);
    }
    if (cl->context) {
        cl->api.clReleaseContext(cl->context);
    }
    free(cl->devices);
}

static gpuspv_status adopt(opencl_context *cl, cl_context context, cl_command_queue queue)
{
    cl_context owner;
    cl_command_queue_properties properties;
    cl_platform_id platform;
    TRY(load_functions(cl));
    TRY(CL_CALL(cl, clGetCommandQueueInfo, queue, CL_QUEUE_CONTEXT, sizeof owner, &owner, NULL));
    TRY(CL_CALL(cl, clGetCommandQueueInfo, queue, CL_QUEUE_DEVICE, sizeof cl->device, &cl->device,
                NULL));
    TRY(CL_CALL(cl, clGetCommandQueueInfo, queue, CL_QUEUE_PROPERTIES, sizeof properties,
                &properties, NULL));
    if (owner != context) {
        return REFUSE(&cl->base, "gpuspv_opencl_adopt: the queue belongs to another cl_context");
    }
    if (properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) {
        return REFUSE(&cl->base, "gpuspv_opencl_adopt: the queue must be in-order");
    }
    cl->base.device.api = GPUSPV_API_OPENCL;
    TRY(describe(cl, cl->device, &cl->base.device));
    TRY(prepare(cl, &platform));
    gpuspv_separate_llvms();
    TRY(CL_CALL(cl, clRetainContext, context));
    cl->context = context;
    TRY(CL_CALL(cl, clRetainCommandQueue, queue));
    cl->queue = queue;
    cl->adopted = true;
    cl->has_timestamps = properties & CL_QUEUE_PROFILING_ENABLE;
    return GPUSPV_OK;
}

gpuspv_status gpuspv_opencl_adopt(cl_context context, cl_command_queue queue,
                                  const gpuspv_options *options, gpuspv_context **ctx)
{
    if (ctx) {
        *ctx = NULL;
    }
    if (!context || !queue || !ctx) {
        return REFUSE(NULL, "gpuspv_opencl_adopt: an argument is null");
    }
    gpuspv_options resolved;
    gpuspv_context *made;
    TRY(gpuspv_resolve_options(options, &resolved));
    TRY(gpuspv_create(&gpuspv_opencl_backend, &resolved, &made));
    const gpuspv_status status = adopt((opencl_context *)made, context, queue);
    return gpuspv_finish_opening(made, status, &resolved, ctx);
}
