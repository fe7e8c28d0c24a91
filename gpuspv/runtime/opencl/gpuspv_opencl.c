/* The OpenCL back end: buffers, programs and the queue. */
#include "gpuspv_opencl.h"

typedef struct opencl_buffer {
    gpuspv_buffer base;
    cl_mem memory;
    uint64_t serial; /* unlike an address or a handle, it never comes back */
} opencl_buffer;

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

#define MEMORY(buffer) (((opencl_buffer *)(buffer))->memory)

/* ---- The queue ---- */

/* Waits for the `count` oldest commands, and looks at how each ended. */
static gpuspv_status retire(opencl_context *cl, size_t count)
{
    if (count == 0) {
        return GPUSPV_OK;
    }
    const cl_event *newest = &cl->pending[(cl->checked + count - 1) % OPENCL_PENDING].event;
    gpuspv_status status = CL_CALL(cl, clWaitForEvents, 1, newest);
    bool blamed = false;
    for (; count > 0; count--, cl->checked++) {
        const size_t place = cl->checked % OPENCL_PENDING;
        cl_int outcome = CL_COMPLETE;
        const cl_int code =
            cl->api.clGetEventInfo(cl->pending[place].event, CL_EVENT_COMMAND_EXECUTION_STATUS,
                                   sizeof outcome, &outcome, NULL);
        cl->api.clReleaseEvent(cl->pending[place].event);
        if (outcome < 0 && !blamed) {
            blamed = true;
            status = gpuspv_fail(&cl->base, GPUSPV_ERROR_DEVICE,
                                 "%s failed on the device, with OpenCL status %d",
                                 cl->pending[place].name, (int)outcome);
        } else if (code != CL_SUCCESS && status == GPUSPV_OK) {
            status = gpuspv_opencl_check(cl, "clGetEventInfo", code);
        }
    }
    return gpuspv_vital(&cl->base, status);
}

static cl_event *next_event(opencl_context *cl)
{
    return &cl->pending[cl->queued % OPENCL_PENDING].event;
}

/* Takes charge of the event that a command has just put in `next_event`. */
static gpuspv_status track(opencl_context *cl, const char *name)
{
    cl->pending[cl->queued++ % OPENCL_PENDING].name = name;
    return cl->queued - cl->checked == OPENCL_PENDING ? retire(cl, OPENCL_PENDING / 2) : GPUSPV_OK;
}

static gpuspv_status flush(gpuspv_context *ctx)
{
    opencl_context *cl = (opencl_context *)ctx;
    return CL_CALL(cl, clFlush, cl->queue);
}

static gpuspv_status wait_for_all(gpuspv_context *ctx)
{
    opencl_context *cl = (opencl_context *)ctx;
    cl->freed_bytes = cl->staged_bytes = 0;
    return retire(cl, cl->queued - cl->checked);
}

static void drain(gpuspv_context *ctx)
{
    opencl_context *cl = (opencl_context *)ctx;
    if (cl->queue) {
        cl->api.clFinish(cl->queue);
        wait_for_all(ctx);
    }
}

/* ---- Buffers ---- */

static gpuspv_status alloc(gpuspv_context *ctx, gpuspv_buffer *buffer)
{
    opencl_context *cl = (opencl_context *)ctx;
    if (cl->freed_bytes > MOST_FREED_BYTES) {
        TRY(wait_for_all(ctx));
    }
    /* Kernels may reach small elements through whole words. */
    const size_t bytes = ROUND_UP(MAX_OF(buffer->bytes, 1), 4);
    cl_int code;
    MEMORY(buffer) = cl->api.clCreateBuffer(cl->context, CL_MEM_READ_WRITE, bytes, NULL, &code);
    ((opencl_buffer *)buffer)->serial = ++cl->buffer_count;
    return gpuspv_opencl_check(cl, "clCreateBuffer", code);
}

/* OpenCL itself keeps the memory until the commands that use it have ended. */
static void release(gpuspv_context *ctx, gpuspv_buffer *buffer)
{
    opencl_context *cl = (opencl_context *)ctx;
    cl->freed_bytes += cl->queued != cl->checked ? buffer->bytes : 0;
    cl->api.clReleaseMemObject(MEMORY(buffer));
    free(buffer);
}

static gpuspv_status write_buffer(gpuspv_context *ctx, gpuspv_buffer *buffer, size_t offset,
                                  const void *host, size_t bytes)
{
    opencl_context *cl = (opencl_context *)ctx;
    const cl_bool blocking = bytes > SMALL_WRITE_BYTES;
    if (!blocking) {
        if (cl->staged_bytes + bytes > OPENCL_STAGING_BYTES) {
            TRY(wait_for_all(ctx));
        }
        host = memcpy(cl->staging + cl->staged_bytes, host, bytes);
        cl->staged_bytes += bytes;
    }
    TRY(CL_CALL(cl, clEnqueueWriteBuffer, cl->queue, MEMORY(buffer), blocking, offset, bytes, host,
                0, NULL, next_event(cl)));
    return track(cl, "a write");
}

static gpuspv_status read_buffer(gpuspv_context *ctx, gpuspv_buffer *buffer, size_t offset,
                                 void *host, size_t bytes)
{
    opencl_context *cl = (opencl_context *)ctx;
    const cl_int code = cl->api.clEnqueueReadBuffer(cl->queue, MEMORY(buffer), CL_TRUE, offset,
                                                    bytes, host, 0, NULL, next_event(cl));
    if (code == CL_SUCCESS) {
        TRY(track(cl, "a read"));
    }
    /* An earlier command's failure is the better explanation. */
    TRY(wait_for_all(ctx));
    return gpuspv_opencl_check(cl, "clEnqueueReadBuffer", code);
}

static gpuspv_status copy_buffer(gpuspv_context *ctx, gpuspv_buffer *to, size_t to_offset,
                                 gpuspv_buffer *from, size_t from_offset, size_t bytes)
{
    opencl_context *cl = (opencl_context *)ctx;
    TRY(CL_CALL(cl, clEnqueueCopyBuffer, cl->queue, MEMORY(from), MEMORY(to), from_offset,
                to_offset, bytes, 0, NULL, next_event(cl)));
    return track(cl, "a copy");
}

gpuspv_status gpuspv_opencl_wrap(gpuspv_context *ctx, cl_mem handle, gpuspv_buffer **buffer)
{
    TRY(gpuspv_check_interop(ctx, GPUSPV_API_OPENCL, "gpuspv_opencl_wrap", handle && buffer));
    opencl_context *cl = (opencl_context *)ctx;
    cl_context owner;
    cl_mem_object_type type;
    size_t bytes;
    *buffer = NULL;
    TRY(CL_CALL(cl, clGetMemObjectInfo, handle, CL_MEM_CONTEXT, sizeof owner, &owner, NULL));
    TRY(CL_CALL(cl, clGetMemObjectInfo, handle, CL_MEM_TYPE, sizeof type, &type, NULL));
    TRY(CL_CALL(cl, clGetMemObjectInfo, handle, CL_MEM_SIZE, sizeof bytes, &bytes, NULL));
    if (owner != cl->context || type != CL_MEM_OBJECT_BUFFER) {
        return REFUSE(ctx, "gpuspv_opencl_wrap: this is not a buffer of the adopted cl_context");
    }
    TRY(CL_CALL(cl, clRetainMemObject, handle));
    opencl_buffer *made = calloc(1, sizeof *made);
    if (!made) {
        cl->api.clReleaseMemObject(handle);
        return gpuspv_out_of_memory(ctx);
    }
    made->memory = handle;
    made->serial = ++cl->buffer_count;
    made->base.bytes = bytes;
    return gpuspv_own_buffer(ctx, &made->base, buffer);
}

gpuspv_status gpuspv_opencl_handle(gpuspv_context *ctx, gpuspv_buffer *buffer, cl_mem *handle)
{
    TRY(gpuspv_check_interop(ctx, GPUSPV_API_OPENCL, "gpuspv_opencl_handle", handle != NULL));
    TRY(gpuspv_check_range(ctx, "gpuspv_opencl_handle", buffer, 0, 0));
    *handle = MEMORY(buffer);
    return GPUSPV_OK;
}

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
                NULL, next_event(cl)));
    return track(cl, base->table->name);
}

const backend gpuspv_opencl_backend = {
    .api = GPUSPV_API_OPENCL,
    .context_bytes = sizeof(opencl_context),
    .buffer_bytes = sizeof(opencl_buffer),
    .module_bytes = sizeof(opencl_module),
    .kernel_bytes = sizeof(opencl_kernel),
    .max_index = INT64_MAX,
    .unreported = "SignedZeroInfNanPreserve SPV_KHR_float_controls",
    .connect = gpuspv_opencl_connect,
    .describe = gpuspv_opencl_describe,
    .start = gpuspv_opencl_start,
    .drain = drain,
    .stop = gpuspv_opencl_stop,
    .alloc = alloc,
    .release = release,
    .write = write_buffer,
    .read = read_buffer,
    .copy = copy_buffer,
    .load_module = load_module,
    .unload_module = unload_module,
    .load_kernel = load_kernel,
    .unload_kernel = unload_kernel,
    .launch = launch,
    .flush = flush,
    .wait = wait_for_all,
};
