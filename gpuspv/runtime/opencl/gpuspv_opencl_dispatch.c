/* OpenCL programs and kernels, and a dispatch. */
#include "gpuspv_launch.h"
#include "gpuspv_opencl.h"

typedef struct opencl_module {
    loaded_module base;
    cl_program program;
} opencl_module;

typedef struct opencl_kernel {
    loaded_kernel base;
    cl_kernel kernel;
    /* The kernel keeps its arguments, so only those that change are set again. */
    struct set_argument {
        bool known;
        uint64_t bits;
    } *arguments;
} opencl_kernel;

/* ---- Programs ---- */

static cl_program load_cached_program(opencl_context *cl, uint64_t key)
{
    size_t bytes;
    void *data = gpuspv_cache_load(&cl->base, key, &bytes);
    if (!data) {
        return NULL;
    }
    const unsigned char *binary = data;
    cl_program program =
        cl->api.clCreateProgramWithBinary(cl->context, 1, &cl->device, &bytes, &binary, NULL, NULL);
    free(data);
    if (program && cl->api.clBuildProgram(program, 1, &cl->device, "", NULL, NULL) != CL_SUCCESS) {
        cl->api.clReleaseProgram(program);
        return NULL;
    }
    return program;
}

/* An adopted context with several devices has several sizes to give, so it is not cached. */
static void store_program(opencl_context *cl, uint64_t key, cl_program program)
{
    size_t bytes = 0;
    cl->api.clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof bytes, &bytes, NULL);
    void *binary = bytes ? malloc(bytes) : NULL;
    if (binary && cl->api.clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof binary, &binary,
                                           NULL) == CL_SUCCESS) {
        gpuspv_cache_store(&cl->base, key, binary, bytes);
    }
    free(binary);
}

static gpuspv_status reject_program(opencl_context *cl, cl_program program, cl_int code)
{
    size_t bytes = 0;
    if (program) {
        cl->api.clGetProgramBuildInfo(program, cl->device, CL_PROGRAM_BUILD_LOG, 0, NULL, &bytes);
    }
    char *log = bytes ? calloc(bytes + 1, 1) : NULL;
    if (log) {
        cl->api.clGetProgramBuildInfo(program, cl->device, CL_PROGRAM_BUILD_LOG, bytes, log, NULL);
    }
    gpuspv_fail(&cl->base, GPUSPV_ERROR_UNSUPPORTED,
                "the driver cannot build it (OpenCL error %d) %s", (int)code, log ? log : "");
    free(log);
    return GPUSPV_ERROR_UNSUPPORTED;
}

static gpuspv_status load_module(gpuspv_context *ctx, loaded_module *base)
{
    opencl_context *cl = (opencl_context *)ctx;
    opencl_module *module = (opencl_module *)base;
    const uint32_t *words = base->variant->words;
    const size_t bytes = base->variant->word_count * sizeof *words;
    const uint64_t key = ctx->cache ? gpuspv_hash(cl->driver_hash, words, bytes) : 0;
    module->program = ctx->cache ? load_cached_program(cl, key) : NULL;
    if (module->program) {
        return GPUSPV_OK;
    }
    cl_int code;
    module->program = cl->create_program(cl->context, words, bytes, &code);
    if (code == CL_INVALID_VALUE) {
        return reject_program(cl, NULL, code);
    }
    TRY(gpuspv_opencl_check(cl, "clCreateProgramWithIL", code));
    code = cl->api.clBuildProgram(module->program, 1, &cl->device, "", NULL, NULL);
    if (code == CL_BUILD_PROGRAM_FAILURE) {
        return reject_program(cl, module->program, code);
    }
    TRY(gpuspv_opencl_check(cl, "clBuildProgram", code));
    if (ctx->cache) {
        store_program(cl, key, module->program);
    }
    return GPUSPV_OK;
}

static void unload_module(gpuspv_context *ctx, loaded_module *base)
{
    const opencl_module *module = (opencl_module *)base;
    if (module->program) {
        ((opencl_context *)ctx)->api.clReleaseProgram(module->program);
    }
}

/* ---- Kernels ---- */

static gpuspv_status load_kernel(gpuspv_context *ctx, loaded_kernel *base)
{
    opencl_context *cl = (opencl_context *)ctx;
    opencl_kernel *kernel = (opencl_kernel *)base;
    kernel->arguments = calloc(base->entry->param_count + 1, sizeof *kernel->arguments);
    if (!kernel->arguments) {
        return gpuspv_out_of_memory(ctx);
    }
    cl_int code;
    kernel->kernel =
        cl->api.clCreateKernel(((opencl_module *)base->module)->program, base->table->name, &code);
    TRY(gpuspv_opencl_check(cl, "clCreateKernel", code));
    /* On a GPU, a kernel that needs many registers gets fewer threads than the device's limit. */
    size_t threads;
    TRY(CL_CALL(cl, clGetKernelWorkGroupInfo, kernel->kernel, cl->device, CL_KERNEL_WORK_GROUP_SIZE,
                sizeof threads, &threads, NULL));
    base->max_threads = (uint32_t)MIN_OF(threads, base->max_threads);
    return GPUSPV_OK;
}

static void unload_kernel(gpuspv_context *ctx, loaded_kernel *base)
{
    const opencl_kernel *kernel = (opencl_kernel *)base;
    if (kernel->kernel) {
        ((opencl_context *)ctx)->api.clReleaseKernel(kernel->kernel);
    }
    free(kernel->arguments);
}

static gpuspv_status set_arguments(opencl_context *cl, opencl_kernel *kernel)
{
    const gpuspv_entry *entry = kernel->base.entry;
    for (uint32_t i = 0; i < entry->param_count; i++) {
        const param_value *value = &kernel->base.values[i];
        const void *data = value;
        size_t bytes = entry->params[i].bytes;
        uint64_t bits = (uint64_t)value->i64;
        if (entry->params[i].role == GPUSPV_ROLE_BUFFER) {
            const opencl_buffer *buffer = (opencl_buffer *)value->buffer;
            data = &buffer->memory;
            bytes = sizeof buffer->memory;
            bits = buffer->serial;
        } else if (entry->params[i].role >= GPUSPV_ROLE_WORKGROUP) {
            data = NULL;
            bytes = value->workgroup_bytes;
        }
        struct set_argument *set = &kernel->arguments[i];
        if (!set->known || set->bits != bits) {
            set->known = false;
            TRY(CL_CALL(cl, clSetKernelArg, kernel->kernel, i, bytes, data));
            *set = (struct set_argument){true, bits};
        }
    }
    return GPUSPV_OK;
}

static gpuspv_status launch(gpuspv_context *ctx, loaded_kernel *base)
{
    opencl_context *cl = (opencl_context *)ctx;
    opencl_kernel *kernel = (opencl_kernel *)base;
    size_t global[3], local[3];
    uint64_t groups = 1;
    for (int axis = 0; axis < 3; axis++) {
        const uint64_t threads = (uint64_t)base->grid[axis] * base->block[axis];
        groups *= base->grid[axis];
        if (groups > UINT32_MAX || threads > SIZE_MAX / 2) {
            return REFUSE(ctx, "the grid has more workgroups than OpenCL drivers can count");
        }
        local[axis] = base->block[axis];
        global[axis] = (size_t)threads;
    }
    TRY(set_arguments(cl, kernel));
    TRY(CL_CALL(cl, clEnqueueNDRangeKernel, cl->queue, kernel->kernel, 3, NULL, global, local, 0,
                NULL, gpuspv_opencl_next_event(cl)));
    return gpuspv_opencl_track(cl, base->table->name);
}

const launcher gpuspv_opencl_launcher = {
    .module_bytes = sizeof(opencl_module),
    .kernel_bytes = sizeof(opencl_kernel),
    .max_index = INT64_MAX,
    .unreported = "SignedZeroInfNanPreserve SPV_KHR_float_controls",
    .load_module = load_module,
    .unload_module = unload_module,
    .load_kernel = load_kernel,
    .unload_kernel = unload_kernel,
    .launch = launch,
};
